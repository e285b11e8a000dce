"""Counting by colour, as every back end does it. The idea is ColorSplit's (SergeyChere/colorsplit-nqueens).

Queens on white and on black squares share no diagonal. A *split* says which rows have their queen on white. Its
solutions are the pairs of a white and a black placement that use no column twice. So the placements of one colour are
tallied in a table, by their set of columns, and each placement of the other colour looks up the set of columns that it
leaves free. That is called joining the split. It is fast because it walks two trees of half the depth.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import Array

# The squares of one colour in one row lie on columns of one parity. Such a row is packed into one word: 17 bits of
# usable squares, and then three shifts of 5 bits. The shifts align a node's columns, sums and differences with those
# squares. See `Row` in kernels/colours.h.
SQUARE_BITS, SHIFT_BITS = 17, 5
# A padding row. It has one square, whose queen is shifted out of the columns, sums and differences.
NO_ROW = 1 << 16 | (16 | 16 << 5 | 16 << 10) << SQUARE_BITS


@dataclass(frozen=True)
class Splits:
    """Some splits of one problem, ready to be joined."""

    rows: Array  # (count, 2, free) uint32: the rows to tally and those to probe with, each padded in front by NO_ROW
    lengths: Array  # (count, 2): without the padding, but at least 1
    sizes: Array  # the entries of each table: one for each pair of a set of even columns and a set of odd ones
    widths: Array  # the number of sets of odd columns
    # 1 if one row of each colour keeps only its left half, so that a probe must also look up its mirror image.
    mirrored: Array
    # (4, 2^half): the rank of each set among the sets of its size. The four tables are for even columns, odd columns,
    # and the mirror images of both.
    ranks: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: slice | Array) -> "Splits":
        return replace(self, **{name: array[some] for name, array in vars(self).items() if name != "ranks"})

    @property
    def free(self) -> int:
        return int(self.rows.shape[2])

    def prefix_depth(self, nodes_a_ticket: int) -> int:
        """How many rows a prefix of `kernels/colours.h` should fill. Each row multiplies the tickets by 16.

        This only divides the work, and does not change a count.
        """
        squares = np.bitwise_count(self.rows[self.rows != NO_ROW] & 0xFFFF).sum() / (len(self) * self.free)
        nodes = max(1.0, 0.36 * squares) ** (self.free / 2)  # in one colour's tree; fitted to plain boards
        return min(max(round(math.log(nodes / nodes_a_ticket, 16)), 0), 7)


class Colouring:
    """The numbered splits of an (n, n) mask of usable squares.

    If a row has only one usable square, no other usable square may attack it. The numbering and the weights define the
    parts of a stored count: see `exact.parts.COUNT_VERSION`.
    """

    def __init__(self, usable: Array) -> None:
        n = self._n = len(usable)
        free = usable.sum(axis=1) > 1
        free[0] |= not free.any()  # a split needs a row
        free_columns = usable[free].any(axis=0)
        self._free_mask = _mask(free)
        self._order = np.array(sorted(np.flatnonzero(free), key=lambda row: abs(2 * row - n + 1)), np.uint32)
        self._words = _row_words(usable)[:, self._order]
        self._left_words = _row_words(usable & (np.arange(n) < n // 2))[:, self._order]
        self._ranks = _ranks(free_columns)
        self._columns = int(free_columns[::2].sum()), int(free_columns[1::2].sum())
        self._mirror, self._flip, self._rotation = (
            np.array_equal(usable, image) for image in (usable[:, ::-1], usable[::-1], usable[::-1, ::-1])
        )

        # White's even rows and black's odd rows must fill the even columns.
        evens, odds = (_white_rows(usable, free, parity) for parity in (0, 1))
        excess = int(free[1::2].sum()) - self._columns[0]
        self._groups = [(evens[size], odds[size + excess]) for size in evens if size + excess in odds]
        if sum(self._columns) != free.sum():  # a column has no usable square
            self._groups = []
        self._starts = np.cumsum([0, *(len(even) * len(odd) for even, odd in self._groups)])
        self.count = int(self._starts[-1])
        self.largest_table = max((int(self._tables(even[:1] | odd[:1])[0][0]) for even, odd in self._groups), default=0)

    def whites(self, numbers: Array) -> Array:
        """The splits of these numbers, each as the mask of its white rows."""
        whites = np.empty(len(numbers), np.uint32)
        groups = np.searchsorted(self._starts, numbers, "right") - 1
        for group, (even, odd) in enumerate(self._groups):
            members = np.flatnonzero(groups == group)
            high, low = np.divmod(numbers[members] - self._starts[group], len(odd))
            whites[members] = even[high] | odd[low]
        return whites

    def weights(self, whites: Array) -> Array:
        """How many splits each one stands for.

        Splits that a symmetry of the problem maps to each other have equal counts. The lowest of them stands for all,
        and the others get 0.
        """
        swap = 0 if self._n % 2 else self._free_mask  # on an even board, a reflection swaps the colours
        upside_down = _reversed(whites, self._n)
        images = np.stack([whites, whites ^ swap, upside_down ^ swap, upside_down])
        images = images[[True, self._mirror, self._flip, self._rotation]]
        return np.where(images.min(axis=0) == whites, len(images) // (images == whites).sum(axis=0), 0)

    def splits(self, whites: Array) -> Splits:
        """The tables for these splits. The colour with fewer rows is tallied, so that an entry fits 32 bits.

        That colour has at most 16 rows, so an entry is at most 8! x 8!.
        """
        black = (whites[:, None] >> self._order & 1) == 0
        colours = (2 * black.sum(axis=1) < len(self._order))[:, None] ^ np.array([False, True])
        members = black[:, None] == colours[:, :, None]
        words = self._words[colours.astype(np.intp)]

        mirrored = np.zeros(len(whites), bool)
        # On an odd board the mirror keeps the colours, and it moves every queen that is off the middle column.
        if self._mirror and self._n % 2:
            aside = members & ((self._order + colours[:, :, None] + self._n // 2) % 2 == 1)
            mirrored = aside.any(axis=2).all(axis=1)
            halved = aside & (aside.cumsum(axis=2) == 1) & mirrored[:, None, None]
            words = np.where(halved, self._left_words[colours.astype(np.intp)], words)

        rows = np.take_along_axis(np.where(members, words, NO_ROW), members.argsort(axis=2, kind="stable"), axis=2)
        arrays = (rows, np.maximum(members.sum(axis=2), 1), *self._tables(whites), mirrored, self._ranks)
        return Splits(*(np.ascontiguousarray(array, np.uint32) for array in arrays))

    def _tables(self, whites: Array) -> tuple[Array, Array]:
        """The size and width of each split's table. White's even rows take even columns, and its odd rows odd ones."""
        even, odd = (
            np.array([math.comb(columns, size) for size in range(17)])[np.bitwise_count(whites & np.uint32(rows))]
            for columns, rows in zip(self._columns, (0x55555555, 0xAAAAAAAA), strict=True)
        )
        return even * odd, odd


def _mask(bits: Array) -> int:
    return sum(1 << int(at) for at in np.flatnonzero(bits))


def _reversed(masks: Array, width: int) -> Array:
    image = np.zeros_like(masks)
    for bit in range(width):
        image |= (masks >> bit & 1) << width - 1 - bit
    return image


def _row_words(usable: Array) -> Array:
    """A (2, n) array of packed rows: each row's white squares, and its black ones."""
    n = len(usable)
    words = np.empty((2, n), np.uint32)
    for colour, row in np.ndindex(2, n):
        parity = (row + colour) % 2
        shifts = 16 * parity | (row + parity) // 2 << SHIFT_BITS | (n - 1 - row + parity) // 2 << 2 * SHIFT_BITS
        words[colour, row] = _mask(usable[row, parity::2]) | shifts << SQUARE_BITS
    return words


def _white_rows(usable: Array, free: Array, parity: int) -> dict[int, Array]:
    """Every set of free rows of one parity that can be the white ones. They are grouped by size, and ascend."""
    sets = np.zeros(1, np.uint32)
    for row in range(parity, len(usable), 2):
        if free[row]:
            choices = [(sets, usable[row, 1 - parity :: 2]), (sets | 1 << row, usable[row, parity::2])]
            sets = np.concatenate([chosen if squares.any() else chosen[:0] for chosen, squares in choices])
    sizes = np.bitwise_count(sets)
    return {size: sets[sizes == size] for size in np.flatnonzero(np.bincount(sizes)).tolist()}


def _ranks(free_columns: Array) -> Array:
    """Ranks the sets of each size in ascending order. A set's complement then has the same rank, from the end."""
    sets = np.arange(1 << (len(free_columns) + 1) // 2, dtype=np.uint32)
    sizes, ranks = np.bitwise_count(sets), np.zeros((4, len(sets)), np.uint32)
    for parity in (0, 1):
        columns = free_columns[parity::2]
        within = sets | _mask(columns) == _mask(columns)
        for size in range(len(columns) + 1):
            members = np.flatnonzero(within & (sizes == size))
            ranks[parity, members] = np.arange(len(members))
        ranks[2 + parity] = ranks[parity, _reversed(sets, len(columns))]
    return ranks
