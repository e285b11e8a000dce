"""Checks every board that was read from a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.check import fingerprint
from gpuqueens.check.conflicts import EXAMPLES, KINDS, batch_totals, board_conflicts, loose_conflicts
from gpuqueens.check.constraints import obeys
from gpuqueens.check.large import EachBand, LargeBoard, examine
from gpuqueens.check.validity import Verifier
from gpuqueens.check.verdict import Verdict
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import share, tick
from gpuqueens.formats.model import LooseQueens, Reading
from gpuqueens.formats.npy_stream import NpyStream

_EXPLAINED = 10  # bad boards
_BATCH = 1 << 15  # queens


@dataclass(frozen=True)
class Fault:
    """One bad board. Only a grid or a set of pairs can have other than n queens."""

    index: int
    verdict: Verdict
    queens: int
    empty_rows: tuple[int, ...] = ()  # the first few


@dataclass(frozen=True, eq=False)
class FileVerdict:
    reading: Reading
    bad: Array  # the indices of all bad boards
    by_kind: dict[str, int]  # attacking pairs, over all boards
    faults: tuple[Fault, ...]  # the first few bad boards
    notes: tuple[str, ...]
    fingerprint: int | None  # None if some row has no queen, or several
    exact: bool = True  # if not, the counts of attacking pairs are lower bounds

    @property
    def valid(self) -> bool:
        return not self.bad.size

    @property
    def conflicts(self) -> int:
        return sum(self.by_kind.values())


def check(
    reading: Reading,
    verifier: Verifier | None = None,
    problem: Problem | None = None,
    first: int = 0,
) -> FileVerdict:
    """Judges the boards with one queen a row, and explains the ones that fail. The first has this place in its file."""
    n, columns = reading.n, reading.columns
    failed, terms = np.empty(0, np.int64), np.empty(0, np.uint64)
    if len(columns):
        valid, terms = (verifier or Verifier()).check(columns, first)
        failed = np.flatnonzero(~valid if problem is None else ~(valid & obeys(problem, columns)))
    bad = places = failed
    totals = Counter(dict.fromkeys(KINDS, 0))
    if reading.regular is not None and reading.loose is not None:
        places = np.flatnonzero(reading.regular)[failed]
        bad = np.union1d(places, np.flatnonzero(~reading.regular))
        totals.update(loose_conflicts(*reading.loose, n)[0])
    faults = tuple(_fault(reading, index) for index in bad[:_EXPLAINED].tolist())
    for fault in faults:
        if fault.index in places[:_EXPLAINED]:
            totals.update(fault.verdict.by_kind)
    rest = failed[places > faults[-1].index] if faults else failed
    group = max(1, _BATCH // n)
    for done in range(0, len(rest), group):
        tick(done / len(rest))
        part = rest[done : done + group]
        totals.update(board_conflicts(columns[part[0]])[0] if n > _BATCH else batch_totals(columns[part]))
    return FileVerdict(
        reading, bad, dict(totals), faults, reading.notes, fingerprint.total(terms) if reading.loose is None else None
    )


def check_large(
    reading: Reading,
    board: LargeBoard,
    verifier: Verifier,
    place: int = 0,
    each: EachBand | None = None,
) -> FileVerdict:
    """The same for a reading of one board, which does not hold it."""
    verdict, terms, note, exact = examine(board, place, verifier, each)
    bad, notes = np.flatnonzero([not verdict.valid]), (*reading.notes, *filter(None, [note]))
    faults = (Fault(0, verdict, board.n),) * len(bad)
    return FileVerdict(reading, bad, dict(verdict.by_kind), faults, notes, terms, exact)


def check_stream(stream: NpyStream, verifier: Verifier) -> FileVerdict:
    """The same for all the boards of a large .npy."""

    def check_all(pieces: Iterator[Array | LargeBoard]) -> FileVerdict:
        bad, totals, faults, notes = [], Counter(dict.fromkeys(KINDS, 0)), list[Fault](), dict[str, None]()
        done, terms, exact = 0, 0, True
        for piece in pieces:
            count = 1 if isinstance(piece, LargeBoard) else len(piece)
            with share(done, count, stream.count):
                tick()
                if isinstance(piece, LargeBoard):
                    found = check_large(stream.reading(), piece, verifier, done)
                else:
                    found = check(stream.reading(piece), verifier, None, done)
            bad.append(done + found.bad)
            totals.update(found.by_kind)
            faults += [replace(fault, index=done + fault.index) for fault in found.faults[: _EXPLAINED - len(faults)]]
            notes |= dict.fromkeys(found.notes)
            exact &= found.exact
            done, terms = done + count, fingerprint.total(found.fingerprint or 0, terms)
        all_bad = np.concatenate(bad)
        return FileVerdict(stream.reading(), all_bad, dict(totals), tuple(faults), tuple(notes), terms, exact)

    return stream.consume(check_all)


def _fault(reading: Reading, index: int) -> Fault:
    board, n = reading.board(index), reading.n
    if isinstance(board, LooseQueens):
        by_kind, attacks = loose_conflicts(*board, n)
        queens = len(board.rows)
        empty = np.setdiff1d(np.arange(min(n, queens + EXAMPLES)), board.rows)[:EXAMPLES].tolist()
    else:
        by_kind, attacks = board_conflicts(board)
        queens, empty = n, []
    return Fault(index, Verdict(False, n, sum(by_kind.values()), by_kind, attacks), queens, tuple(empty))
