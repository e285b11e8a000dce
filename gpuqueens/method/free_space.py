"""The search's view of a problem: its free rows, its free columns, and the squares where a queen may stand."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuqueens.core.arrays import Array, ranks, slices
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import tick
from gpuqueens.method.diagonals import diagonals_of
from gpuqueens.method.words import diagonal_words, open_words

MOST_IN_ROW = 2048
_PROBES = 1 << 17  # squares tried at a time


@dataclass(frozen=True, eq=False)
class UsableSquares:
    """Every usable square, row by row. Rows and columns are numbered among the free ones."""

    starts: Array  # row r owns the squares starts[r] to starts[r + 1]
    lines: Array  # (3, squares): each square's column and two diagonals, with all lines numbered without gaps
    line_count: int

    @property
    def per_row(self) -> int:
        """The average number of usable squares in a row, rounded down."""
        return int(self.starts[-1]) // (len(self.starts) - 1)


class FreeSpace:
    """What a problem leaves open.

    Several methods take a `side`, which is 0 for rows and 1 for columns. Their `lines` are then rows or columns,
    numbered among the free ones, and `crossing` holds lines of the other side.
    """

    def __init__(self, problem: Problem) -> None:
        n = self.n = problem.n
        self.problem = problem
        # If every queen is preset, the last is left to the search, which then has one square for it.
        rows, columns = problem.queens[: n - 1].T
        self.board = np.zeros(n, np.uint32)  # only the preset rows are filled in
        self.board[rows] = columns
        self.rows = _others(rows, n)
        # The diagonals that the problem uses up: the sums, and then the differences. See `diagonals.py`.
        self.taken = np.zeros((2, 2 * n), np.uint8)
        sums, differences = self.taken
        preset_sums, preset_differences = diagonals_of(rows, columns, n - 1)
        sums[preset_sums] = sums[problem.excluded_sums] = 1
        # A problem names a difference diagonal by `row - column`.
        differences[preset_differences] = differences[(n - 1) - problem.excluded_differences] = 1
        self.blocked = _square_keys(*problem.blocked.T)  # sorted

    def is_blocked(self, rows: Array, columns: Array) -> Array:
        keys = _square_keys(rows, columns)
        if not len(self.blocked):
            return np.zeros(keys.shape, bool)
        found: Array = self.blocked.take(np.searchsorted(self.blocked, keys), mode="clip") == keys
        return found

    def blocked_bits(self, rows: Array, firsts: Array) -> Array:
        """A bit for each of the 32 squares of a row from column `firsts` on, which is set if the square is blocked."""
        keys = _square_keys(rows, firsts)
        ends = keys + np.minimum(32, self.n - firsts.astype(np.int64)).astype(np.uint64)
        starts = np.searchsorted(self.blocked, keys)
        counts = np.searchsorted(self.blocked, ends) - starts
        owners, bits = np.repeat(np.arange(len(keys)), counts), np.zeros(len(keys), np.uint32)
        offsets = self.blocked.take(ranks(counts, starts)) - keys.take(owners)
        np.add.at(bits, owners, np.uint32(1) << offsets.astype(np.uint32))
        return bits

    def is_usable(self, rows: Array, columns: Array) -> Array:
        """Whether a queen may stand on these squares of free rows and columns; broadcasts."""
        rows, columns = rows.astype(np.int64), columns.astype(np.int64)
        sums, differences = diagonals_of(rows, columns, self.n - 1)
        taken = self.taken[0].take(sums) | self.taken[1].take(differences)
        usable: Array = (taken == 0) & ~self.is_blocked(rows, columns)
        return usable

    def squares_at(self, side: int, lines: Array, crossing: Array) -> tuple[Array, Array]:
        """The row and the column where lines of one side meet lines of the other."""
        return self.rows.take(crossing if side else lines), self.columns.take(lines if side else crossing)

    def crosses(self, side: int, lines: Array, crossing: Array) -> Array:
        """Whether these lines meet the crossing ones in a usable square; broadcasts."""
        return self.is_usable(*self.squares_at(side, lines, crossing))

    def probe_order(self, lines: Array, attempts: Array) -> Array:
        """The crossing line that each attempt tries. A line's attempts are scattered, and try each crossing once."""
        size = np.uint64(len(self.columns))
        order: Array = (attempts.astype(np.uint64) * self._stride + lines.astype(np.uint64)) % size
        return order.view(np.int64)

    def sample(self, side: int, lines: Array, probes: int) -> Array:
        """For each line, how many of its first `probes` attempts find a usable square."""
        hits = np.empty(len(lines), np.int64)
        for chunk in slices(len(lines), _PROBES // probes):
            tick()
            crossing = self.probe_order(lines[chunk], np.arange(probes)[:, None])
            hits[chunk] = self.crosses(side, lines[chunk], crossing).sum(axis=0)
        return hits

    def density(self) -> float:
        """An estimate of the share of squares in free rows and columns that are usable."""
        lines = np.arange(0, len(self.rows), len(self.rows) // 4096 + 1)
        return float(self.sample(0, lines, 64).sum()) / (64 * len(lines))

    def only(self, rows: Array) -> "FreeSpace":
        """A copy with only these free rows, and at most MOST_IN_ROW squares in each. Only the weighted search can use
        it.
        """
        subset = copy.copy(self)
        subset.rows = rows.astype(np.uint32)
        row, column = subset._usable(MOST_IN_ROW)
        # The weighted search loops over every line, so unused columns are dropped.
        used, column = np.unique(column, return_inverse=True)
        vars(subset)["columns"] = self.columns[used]
        vars(subset)["squares"] = subset._numbered(row, column)
        return subset

    @cached_property
    def columns(self) -> Array:
        return _others(self.problem.queens[: self.n - 1, 1], self.n)

    @cached_property
    def _stride(self) -> np.uint64:
        size = len(self.columns)
        return np.uint64(next(step for step in range(int(size * 0.618) + 1, 2 * size + 1) if math.gcd(step, size) == 1))

    @cached_property
    def words(self) -> tuple[Array, Array]:
        """The first column and the free columns of each word that has a free column."""
        return open_words(self.n, self.problem.queens[: self.n - 1, 1])

    @cached_property
    def taken_bits(self) -> Array:
        """`taken` as uint32 words."""
        bits = np.zeros(4 * diagonal_words(self.n), np.uint8)
        for chunk in slices(self.taken.size, 1 << 22):
            tick()
            packed = np.packbits(self.taken.ravel()[chunk], bitorder="little")
            bits[chunk.start // 8 :][: len(packed)] = packed
        return bits.view("<u4")

    @cached_property
    def squares(self) -> UsableSquares:
        """Every usable square. Listing them takes time in the square of the number of free rows."""
        return self._numbered(*self._usable(len(self.columns)))

    def _usable(self, most_in_row: int) -> tuple[Array, Array]:
        found = []
        for chunk in slices(len(self.rows), max(1, _PROBES // len(self.columns))):
            tick()
            row, column = np.nonzero(self.is_usable(self.rows[chunk, None], self.columns))
            if len(self.columns) > most_in_row:  # keep an evenly spaced choice of each row's squares
                counts = np.bincount(row)
                kept = ranks(counts) % -(-counts[row] // most_in_row) == 0
                row, column = row[kept], column[kept]
            found.append((row + chunk.start, column))
        row, column = map(np.concatenate, zip(*found, strict=True))
        return row, column

    def _numbered(self, row: Array, column: Array) -> UsableSquares:
        real_row, real_column = self.rows[row].astype(np.int64), self.columns[column].astype(np.int64)
        lines, line_count = [column], len(self.columns)
        sums, differences = diagonals_of(real_row, real_column, 0)
        for diagonal in (sums, -differences):  # this is the order of CP-SAT's constraints, which decides its board
            tick()
            distinct, dense = np.unique(diagonal, return_inverse=True)
            lines.append(line_count + dense)
            line_count += len(distinct)
        return UsableSquares(np.searchsorted(row, np.arange(len(self.rows) + 1)), np.stack(lines), line_count)


def whole_boards(space: FreeSpace | None, columns: Array) -> Array:
    """Whole boards, from the columns of their free rows."""
    if space is None:
        return columns
    boards = np.tile(space.board, (len(columns), 1))
    boards[:, space.rows] = columns
    return boards


def _others(used: Array, n: int) -> Array:
    taken, others, done = np.zeros(n, bool), np.empty(n, np.uint32), 0
    taken[used] = True
    for chunk in slices(n, 1 << 15):
        tick()
        free = np.flatnonzero(~taken[chunk])
        np.add(free, chunk.start, out=others[done : done + len(free)], casting="unsafe")
        done += len(free)
    return others[:done]


def _square_keys(rows: Array, columns: Array) -> Array:
    keys: Array = rows.astype(np.uint64) << np.uint64(32) | columns.astype(np.uint64)
    return keys
