"""Checks a whole folder of parts. It needs nothing of the search, so it reads any release's folder."""

import itertools
import os
from dataclasses import dataclass, field

import numpy as np

from gpuqueens.check.constraints import held_to
from gpuqueens.check.validity import Validity
from gpuqueens.core.arrays import Tick
from gpuqueens.core.errors import InputError
from gpuqueens.runs.folder import layout
from gpuqueens.runs.folder.layout import Manifest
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
    repeats: int = 0

    @property
    def valid(self) -> bool:
        return not (self.missing or self.short_parts or self.damaged_parts or self.invalid_boards or self.repeats)


def manifest_of(folder: str) -> Manifest:
    manifest = layout.read_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is a directory with no {layout.MANIFEST}; give a file, or a folder of parts")
    return manifest


def audit(folder: str, manifest: Manifest, validity: Validity, tick: Tick) -> Audit:
    validity = held_to(layout.read_problem(folder, manifest), validity)
    parts, found = layout.list_parts(folder), Audit(manifest)
    found.missing = manifest.parts - sum(number < manifest.parts for number in parts)
    absent = (number for number in range(manifest.parts) if number not in parts)
    found.missing_parts = list(itertools.islice(absent, MOST_LISTED))
    seen = Distinct()
    for done, (number, (part, *_)) in enumerate(sorted(parts.items())):

        def within(fraction: float, done: int = done) -> None:
            tick((done + fraction) / len(parts))

        span, boards = manifest.span(number), part.boards(manifest.n)
        if boards is None or len(boards) > len(span) or not part.intact(within):
            found.damaged_parts.append(os.path.basename(part.path))
            continue
        if len(boards) < len(span):
            found.short_parts.append(number)
        good = validity(boards, within)
        found.boards += len(boards)
        found.invalid_boards += (span.start + np.flatnonzero(~good)).tolist()
        if manifest.distinct:
            seen.remember(boards)
            found.repeats = found.boards - len(seen)
    return found
