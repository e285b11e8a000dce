"""Checks a whole folder of boards. It needs nothing of the search, so it reads any release's folder."""

import itertools
import os
from dataclasses import dataclass, field

import numpy as np

from gpuqueens.check import fingerprint
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Tick
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.runs.folder.bands import BandFiles
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder
from gpuqueens.runs.folder.reading import StoredBoards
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
    fingerprint: int = 0  # of the boards that are solutions

    @property
    def valid(self) -> bool:
        return not (self.missing or self.short_parts or self.damaged_parts or self.invalid_boards or self.repeats)


def audit_boards(folder: Folder, manifest: Manifest, asked: Problem, verifier: Verifier, tick: Tick) -> Audit:
    """The boards must keep the constraints of `asked` as well as the job's own."""
    parts, found = folder.parts(), Audit(manifest, repeats=0 if manifest.distinct else None)
    found.missing = manifest.parts - sum(number < manifest.parts for number in parts)
    absent = (number for number in range(manifest.parts) if number not in parts)
    found.missing_parts = list(itertools.islice(absent, MOST_LISTED))
    (_audit_whole_boards if manifest.band_rows is None else _audit_bands)(found, folder, asked, verifier, tick)
    return found


def _audit_whole_boards(found: Audit, folder: Folder, asked: Problem, verifier: Verifier, tick: Tick) -> None:
    manifest, parts = found.manifest, folder.parts()
    problem, seen = folder.problem(manifest.n, manifest.problem_sha256), Distinct(manifest.up_to_symmetry)
    for done, (number, (part, *_)) in enumerate(sorted(parts.items())):

        def within(fraction: float, done: int = done) -> None:
            tick((done + fraction) / len(parts))

        span, boards = manifest.span(number), manifest.boards(part)
        if boards is None or not part.intact(within):
            found.damaged_parts.append(os.path.basename(part.path))
            continue
        if len(boards) < len(span):
            found.short_parts.append(number)
        good, fingerprints = verifier.check(boards, span.start, within)
        good &= obeys(problem, boards) & obeys(asked, boards)
        found.boards += len(boards)
        found.invalid_boards += (span.start + np.flatnonzero(~good)).tolist()
        found.fingerprint = fingerprint.total(fingerprints[good], found.fingerprint)
        if manifest.distinct:
            seen.remember(boards[good])
            found.repeats = found.boards - len(found.invalid_boards) - len(seen)


def _audit_bands(found: Audit, folder: Folder, asked: Problem, verifier: Verifier, tick: Tick) -> None:
    """After a gap, the bands of a board are only held to their checksums."""
    manifest = found.manifest
    files = BandFiles(folder, manifest)
    for done, board in enumerate(begun := files.begun()):
        marks, unbroken = verifier.checked_marks(manifest.n, board, manifest.band_rows), True
        for band, number in enumerate(files.numbers(board)):

            def within(fraction: float, so_far: float = done + band / manifest.bands) -> None:
                tick(so_far / len(begun))

            columns = files.band(number, within)
            unbroken &= columns is not None
            if columns is None:
                found.damaged_parts += [os.path.basename(part.path) for part in files.parts.get(number, ())]
            elif unbroken:
                marks.add(columns, within)
        sound, terms = marks.sound, marks.fingerprint
        del marks
        if unbroken and sound and not is_plain(asked):
            sound = bool(obeys(asked, StoredBoards(folder.path).board(board)[1][None])[0])
        found.boards += unbroken
        found.invalid_boards += [] if sound else [board]
        if unbroken and sound:
            found.fingerprint = fingerprint.total(terms, found.fingerprint)
