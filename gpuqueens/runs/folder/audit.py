"""Checks a whole folder of boards. It needs nothing of the search, so it reads any release's folder."""

import itertools
import os
from dataclasses import dataclass, field

import numpy as np

from gpuqueens.check.constraints import held_to
from gpuqueens.check.validity import Validity
from gpuqueens.core.arrays import Tick
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder
from gpuqueens.search.distinct import Distinct

MOST_LISTED = 10_000  # missing parts


@dataclass
class Audit:
    manifest: Manifest
    boards: int = 0
    missing: int = 0
    missing_parts: list[int] = field(default_factory=list)
    short_parts: list[int] = field(default_factory=list)
    damaged_parts: list[str] = field(default_factory=list)
    invalid_boards: list[int] = field(default_factory=list)  # places in the job's sequence, from 0
    repeats: int | None = None  # only a job of distinct boards is searched for them

    @property
    def valid(self) -> bool:
        return not (self.missing or self.short_parts or self.damaged_parts or self.invalid_boards or self.repeats)


def audit_boards(folder: Folder, manifest: Manifest, validity: Validity, tick: Tick) -> Audit:
    validity = held_to(folder.problem(manifest.n, manifest.problem_sha256), validity)
    parts, found = folder.parts(), Audit(manifest, repeats=0 if manifest.distinct else None)
    found.missing = manifest.parts - sum(number < manifest.parts for number in parts)
    absent = (number for number in range(manifest.parts) if number not in parts)
    found.missing_parts = list(itertools.islice(absent, MOST_LISTED))
    seen = Distinct(manifest.up_to_symmetry)
    for done, (number, (part, *_)) in enumerate(sorted(parts.items())):

        def within(fraction: float, done: int = done) -> None:
            tick((done + fraction) / len(parts))

        span, boards = manifest.span(number), manifest.boards(part)
        if boards is None or not part.intact(within):
            found.damaged_parts.append(os.path.basename(part.path))
            continue
        if len(boards) < len(span):
            found.short_parts.append(number)
        good = validity(boards, within)
        found.boards += len(boards)
        found.invalid_boards += (span.start + np.flatnonzero(~good)).tolist()
        if manifest.distinct:
            seen.remember(boards[good])
            found.repeats = found.boards - len(found.invalid_boards) - len(seen)
    return found
