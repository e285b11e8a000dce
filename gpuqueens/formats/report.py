"""Checks every board that was read from a file."""

import contextlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from gpuqueens.check.conflicts import EXAMPLES, KINDS, batch_totals, board_conflicts, loose_conflicts
from gpuqueens.check.validity import Validity, valid_boards
from gpuqueens.check.verdict import Verdict
from gpuqueens.core.arrays import Array, Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import LooseQueens, Reading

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

    @property
    def valid(self) -> bool:
        return not self.bad.size

    @property
    def conflicts(self) -> int:
        return sum(self.by_kind.values())


def check(reading: Reading, validity: Validity = valid_boards, tick: Tick = no_tick) -> FileVerdict:
    """Lets `validity` judge the boards with one queen a row, and explains the ones that fail."""
    n, columns = reading.n, reading.columns
    failed = np.flatnonzero(~validity(columns, tick)) if len(columns) else np.empty(0, np.int64)
    bad = places = failed
    totals = Counter(dict.fromkeys(KINDS, 0))
    if reading.regular is not None and reading.loose is not None:
        places = np.flatnonzero(reading.regular)[failed]
        bad = np.union1d(places, np.flatnonzero(~reading.regular))
        totals.update(loose_conflicts(*reading.loose, n)[0])
    faults = tuple(_fault(reading, index, tick) for index in bad[:_EXPLAINED].tolist())
    for fault in faults:
        if fault.index in places[:_EXPLAINED]:
            totals.update(fault.verdict.by_kind)
    rest = failed[places > faults[-1].index] if faults else failed
    group = max(1, _BATCH // n)
    for first in range(0, len(rest), group):
        tick(first / len(rest))
        part = rest[first : first + group]
        totals.update(board_conflicts(columns[part[0]])[0] if n > _BATCH else batch_totals(columns[part]))
    # A board may have failed for a constraint alone, which is no reason to doubt the reading.
    return FileVerdict(reading, bad, dict(totals), faults, doubts(reading, None if bad.size else True))


def _fault(reading: Reading, index: int, tick: Tick) -> Fault:
    board, n = reading.board(index), reading.n
    if isinstance(board, LooseQueens):
        by_kind, attacks = loose_conflicts(*board, n)
        queens = len(board.rows)
        empty = np.setdiff1d(np.arange(min(n, queens + EXAMPLES)), board.rows)[:EXAMPLES].tolist()
    else:
        by_kind, attacks = board_conflicts(board, tick)
        queens, empty = n, []
    return Fault(index, Verdict(False, n, sum(by_kind.values()), by_kind, attacks), queens, tuple(empty))


def _all_valid(reading: Reading) -> bool:
    return reading.loose is None and bool(valid_boards(reading.columns).all())


def doubts(reading: Reading, valid: bool | None = None) -> tuple[str, ...]:
    """What the reader left out, and every other reading that gives another verdict than `valid`."""
    notes, valid = list(reading.notes), _all_valid(reading) if valid is None and reading.rivals else valid
    for rival in reading.rivals:
        with contextlib.suppress(InputError):  # it cannot be read that way after all
            if not (valid and rival.remote) and _all_valid(other := rival.read()) != valid:
                notes.append(f"read another way ({other}), this is {'in' * bool(valid)}valid; {rival.advice}")
    return tuple(notes)
