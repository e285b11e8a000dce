"""The verdict on a board that is read a band at a time, and never held whole."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuqueens.check.conflicts import (
    FIRST_LINES,
    KINDS,
    BandReader,
    Conflicts,
    lines_of,
    loose_conflicts,
    scanned_conflicts,
)
from gpuqueens.check.marks import Marks
from gpuqueens.check.validity import Verifier
from gpuqueens.check.verdict import Verdict
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.ticks import standing_at, tick

EachBand = Callable[[Array, int], object]
"""A function that is called once with every band, and the number of its first row."""


class LargeBoard(NamedTuple):
    n: int
    bands: BandReader  # its columns are 0-based, and all on the board
    rereadable: bool  # whether `bands` may be called again


class Examined(NamedTuple):
    verdict: Verdict
    fingerprint: int
    note: str | None = None  # tells the user what the verdict lacks
    exact: bool = True  # if not, there are more attacking pairs than the verdict counts


def examine(board: LargeBoard, place: int, verifier: Verifier, each: EachBand | None = None) -> Examined:
    """Verifies a large board, and explains its faults as far as possible. `place` is its index in its file."""
    n, marks = board.n, _marked(board, place, verifier, each)
    if marks.sound:
        return Examined(Verdict(True, n), marks.fingerprint)
    lines, fingerprint, all_listed = marks.repeated(), marks.fingerprint, marks.all_listed
    del marks  # explaining the faults may need its memory
    if not board.rereadable:
        note = "a pipe cannot be read twice, so the queens that attack are not named"
        note += "" if all_listed else ", and there are more pairs than were counted"
        note += "; for the rest, save the board and verify the file"
        by_kind = _counted(lines, n)
        return Examined(Verdict(False, n, sum(by_kind.values()), by_kind), fingerprint, note, all_listed)
    if not all_listed:
        what = f"counting the attacks on this invalid board of n = {n}"
        memory.require_bytes(3 * n // 4, what, "use a machine with more memory")
    by_kind, attacks = _named(board, lines) if all_listed else scanned_conflicts(n, board.bands)
    return Examined(Verdict(False, n, sum(by_kind.values()), by_kind, attacks), fingerprint)


def _marked(board: LargeBoard, place: int, verifier: Verifier, each: EachBand | None) -> Marks:
    marks = verifier.checked_marks(board.n, place)
    for band in board.bands():
        if each is not None:
            each(band, marks.rows)
        with standing_at(marks.rows / board.n):
            marks.add(band)
    return marks


def _of_kind(lines: Array, kind: str, n: int) -> Array:
    """Selects the lines of one kind, and numbers them as `conflicts.lines_of` does."""
    lines = lines - FIRST_LINES[kind] * n
    own: Array = lines[(lines >= 0) & (lines < (n if kind == "column" else 2 * n))]
    return own


def _counted(lines: Array, n: int) -> dict[str, int]:
    """A line that was marked again k times has k + 1 queens."""
    totals = dict.fromkeys(KINDS, 0)
    for kind in FIRST_LINES:
        again = np.unique(_of_kind(lines, kind, n), return_counts=True)[1]
        totals[kind] = int((again * (again + 1) // 2).sum())
    return totals


def _among(lines: Array, wanted: Array) -> Array:
    """Like np.isin, for a sorted `wanted`. np.isin itself would make a table as long as their range."""
    if len(wanted) <= 16:
        return np.isin(lines, wanted, kind="sort")
    found: Array = wanted.take(np.searchsorted(wanted, lines), mode="clip") == lines
    return found


def _named(board: LargeBoard, lines: Array) -> Conflicts:
    """Reads the board once more to gather the queens on these lines. Every attack is between two of them."""
    n, top = board.n, 0
    crowded = {kind: np.unique(_of_kind(lines, kind, n)) for kind in FIRST_LINES}
    found = []
    for band in board.bands():
        for chunk in slices(len(band), 1 << 18):
            tick((top + chunk.start) / n)
            columns = band[chunk].astype(np.int64)
            rows = np.arange(top + chunk.start, top + chunk.start + len(columns))
            on_any = [_among(lines_of(kind, rows, columns, n), own) for kind, own in crowded.items()]
            found.append(np.stack([rows, columns])[:, np.logical_or.reduce(on_any)])
        top += len(band)
    rows, columns = np.concatenate(found, axis=1)
    return loose_conflicts(np.zeros_like(rows), rows, columns, n)
