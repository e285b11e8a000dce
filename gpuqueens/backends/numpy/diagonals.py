"""The histograms that count the queens on the diagonals of a batch of boards. `kernels/board.h` is the twin."""

from typing import NamedTuple

import numpy as np

from gpuqueens.backends.numpy.taken import Taken, flip
from gpuqueens.core.arrays import Array
from gpuqueens.method.diagonals import diagonals_of
from gpuqueens.method.free_space import FreeSpace

_ONE = np.uint8(1)  # np.add.at is fast only with an operand of the array's own type


class Queens(NamedTuple):
    """Two int64 arrays that broadcast. A row is stored as `2n * board + row`, which selects its board's histograms."""

    row: Array
    column: Array


class Diagonals:
    def __init__(self, n: int, sums: Array, differences: Array, space: FreeSpace | None = None) -> None:
        """The histograms are uint8, with 2n counts for each board.

        Differences fall as the row rises, so the boards lie in reverse order in `differences`.
        """
        self.n, self.sums, self.differences = n, sums, differences
        self._first_difference = len(differences) - n - 1
        self._blocking = space if space is not None and len(space.blocked) else None

    def load(self, row: Array, column: Array) -> Array:
        """Queens on the two diagonals through each square."""
        sums, differences = diagonals_of(row, column, self._first_difference)
        load: Array = np.add(
            self.sums.take(sums, mode="wrap"), self.differences.take(differences, mode="wrap"), dtype=np.int16
        )
        return load

    def add(self, queens: Queens) -> None:
        diagonals = diagonals_of(queens.row, queens.column, self._first_difference)
        for counts, index in zip((self.sums, self.differences), diagonals, strict=True):
            np.add.at(counts, index, _ONE)

    def remove(self, queens: Queens) -> None:
        diagonals = diagonals_of(queens.row, queens.column, self._first_difference)
        for counts, index in zip((self.sums, self.differences), diagonals, strict=True):
            np.subtract.at(counts, index, _ONE)

    def cost(self, row: Array, column: Array) -> Array:
        """The load of each square, and one more if it is blocked."""
        load = self.load(row, column)
        if self._blocking is not None:
            load += self._blocking.is_blocked(row % (2 * self.n), column)
        return load


class BitDiagonals:
    """The histograms of one band: its bits, and a `crowded` entry for each further queen. The twin is `BitCounts`."""

    def __init__(self, taken: Taken, offset: int) -> None:
        self._taken, self._offset = taken, offset
        self.crowded: list[int] = []

    def cost(self, row: Array, column: Array) -> Array:
        lines = self._taken.lines(self._offset + row, column)
        counts = self._taken.holds(lines) + (lines[..., None] == np.array(self.crowded, np.int64)).sum(axis=-1)
        cost: Array = counts[0] + counts[1]
        return cost

    def add(self, queens: Queens) -> None:
        for line in self._lines(queens):
            if self._taken.holds(line):
                self.crowded.append(line.item())
            else:
                flip(self._taken.words, line)

    def remove(self, queens: Queens) -> None:
        for line in self._lines(queens):
            if line.item() in self.crowded:
                self.crowded.remove(line.item())
            else:
                flip(self._taken.words, line)

    def _lines(self, queens: Queens) -> Array:
        return self._taken.lines(self._offset + queens.row, queens.column).reshape(-1, 1)


Histograms = Diagonals | BitDiagonals


def attacked(diagonals: Histograms, queens: Queens) -> Array:
    return diagonals.cost(*queens) > 2


def share_diagonal(a: Queens, b: Queens) -> Array:
    shared: Array = (a.row + a.column == b.row + b.column) | (a.row - a.column == b.row - b.column)
    return shared


def swap_delta(diagonals: Histograms, a: Queens, b: Queens) -> Array:
    """Change in conflicts if queens `a` and `b` trade columns; broadcasts."""
    entered = diagonals.cost(a.row, b.column) + diagonals.cost(b.row, a.column)
    left = diagonals.cost(*a) + diagonals.cost(*b)
    # Each queen counted itself twice in `left`. Two that share a diagonal share one afterwards too.
    delta: Array = entered - left + 4 + 2 * share_diagonal(a, b).view(np.int8)
    return delta
