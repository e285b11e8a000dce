"""What a problem leaves open: its free rows, free columns and usable squares. The search's view of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuqueens.core.arrays import Array, ranks
from gpuqueens.core.problem import Problem
from gpuqueens.method.words import diagonal_words, open_words


@dataclass(frozen=True, eq=False)
class UsableSquares:
    """Every usable square, row by row. Rows and columns are numbered among the free ones."""

    starts: Array  # row r owns the squares starts[r] to starts[r + 1]
    lines: Array  # (3, squares): the column and the two diagonals of each, in one dense numbering
    line_count: int

    @property
    def per_row(self) -> int:
        """On average, rounded down."""
        return int(self.starts[-1]) // (len(self.starts) - 1)


class FreeSpace:
    def __init__(self, problem: Problem) -> None:
        n = self.n = problem.n
        # A board that is wholly preset leaves its last queen to the search, which has one square for it.
        rows, columns = problem.queens[: n - 1].T
        self.board = np.zeros(n, np.uint32)  # right in the preset rows only
        self.board[rows] = columns
        self.rows, self.columns = _others(rows, n), _others(columns, n)
        # Diagonals that the problem uses up: `row + column`, then `column - row + n - 1`.
        self.taken = np.zeros((2, 2 * n), np.uint8)
        sums, differences = self.taken
        sums[rows + columns] = sums[problem.excluded_sums] = 1
        differences[columns - rows + (n - 1)] = differences[(n - 1) - problem.excluded_differences] = 1
        self.blocked = _square_keys(*problem.blocked.T)  # sorted

    def is_blocked(self, rows: Array, columns: Array) -> Array:
        keys = _square_keys(rows, columns)
        if not len(self.blocked):
            return np.zeros(keys.shape, bool)
        found: Array = self.blocked.take(np.searchsorted(self.blocked, keys), mode="clip") == keys
        return found

    def blocked_bits(self, rows: Array, firsts: Array) -> Array:
        """Which of the 32 squares of each row from a column on are blocked, as a uint32."""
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
        taken = self.taken[0].take(rows + columns) | self.taken[1].take(columns - rows + (self.n - 1))
        usable: Array = (taken == 0) & ~self.is_blocked(rows, columns)
        return usable

    @cached_property
    def words(self) -> tuple[Array, Array]:
        """The first column and the free columns of each word that has any."""
        return open_words(self.n, self.columns)

    @cached_property
    def taken_bits(self) -> Array:
        """`taken` as uint32 words."""
        bits = np.packbits(self.taken.ravel(), bitorder="little")
        return np.pad(bits, (0, 4 * diagonal_words(self.n) - len(bits))).view("<u4")

    @cached_property
    def squares(self) -> UsableSquares:
        """Takes time and memory in the square of the number of free rows."""
        row, column = np.nonzero(self.is_usable(self.rows[:, None], self.columns))
        real_row, real_column = self.rows[row].astype(np.int64), self.columns[column].astype(np.int64)
        lines, line_count = [column], len(self.rows)
        for diagonal in (real_row + real_column, real_row - real_column):
            distinct, dense = np.unique(diagonal, return_inverse=True)
            lines.append(line_count + dense)
            line_count += len(distinct)
        return UsableSquares(np.searchsorted(row, np.arange(len(self.rows) + 1)), np.stack(lines), line_count)


def _others(used: Array, n: int) -> Array:
    free = np.ones(n, bool)
    free[used] = False
    return np.flatnonzero(free).astype(np.uint32)


def _square_keys(rows: Array, columns: Array) -> Array:
    keys: Array = rows.astype(np.uint64) << np.uint64(32) | columns.astype(np.uint64)
    return keys
