"""Counts by colour, with the nodes of many splits in each NumPy call. `kernels/colours.h` is the twin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.colours import SHIFT_BITS, SQUARE_BITS, Splits

_CHUNK = 1 << 14  # nodes expanded at a time
_ENTRIES = 1 << 19  # the most table entries in use at once, unless a single table has more


@dataclass(frozen=True)
class Placements:
    """Nodes of one colour that have all reached row `level` of their split, and have an option there."""

    rows: Array  # (free, splits)
    level: int
    nodes: Array  # (5, count) uint32: columns, sums, differences, the split, and the options

    @classmethod
    def roots(cls, splits: Splits, colour: int) -> "Placements":
        rows, level = splits.rows[:, colour].T.copy(), splits.free - int(splits.lengths[:, colour].max())
        nodes = np.zeros((5, len(splits)), np.uint32)
        nodes[3] = np.arange(len(splits))
        return cls._with_options(rows, level, nodes)

    @classmethod
    def _with_options(cls, rows: Array, level: int, nodes: Array) -> "Placements":
        row = rows[level].take(nodes[3])
        taken = nodes[0] >> _shift(row, 0) | nodes[1] >> _shift(row, 1) | nodes[2] >> _shift(row, 2)
        nodes[4] = row & ~taken & (1 << SQUARE_BITS) - 1
        return cls(rows, level, nodes.take(np.flatnonzero(nodes[4] != 0), axis=1))

    def __len__(self) -> int:
        return int(self.nodes.shape[1])

    def __getitem__(self, some: slice | Array) -> "Placements":
        return Placements(self.rows, self.level, self.nodes[:, some])

    @property
    def last(self) -> bool:
        return self.level + 1 == len(self.rows)

    def _queens(self) -> tuple[Array, Array]:
        """Returns every option of every node as a bit, and the index of its node."""
        options, at, queens, parents = self.nodes[4], np.arange(len(self)), list[Array](), list[Array]()
        while not queens or len(at):
            rest = options & options - 1
            queens.append(options ^ rest)
            parents.append(at)
            live = np.flatnonzero(rest != 0)
            options, at = rest.take(live), at.take(live)
        return np.concatenate(queens), np.concatenate(parents)

    def children(self) -> "Placements":
        queens, parents = self._queens()
        nodes = self.nodes.take(parents, axis=1)
        row = self.rows[self.level].take(nodes[3])
        for kind in range(3):
            nodes[kind] |= queens << _shift(row, kind)
        return self._with_options(self.rows, self.level + 1, nodes)

    def leaves(self) -> tuple[Array, Array]:
        """For nodes at the last row, returns the columns of each finished placement, and its split."""
        queens, parents = self._queens()
        split = self.nodes[3].take(parents).astype(np.intp)
        return self.nodes[0].take(parents) | queens << _shift(self.rows[-1], 0).take(split), split


def table_bytes(entries: int) -> int:
    return 4 * max(entries, _ENTRIES)


def join(splits: Splits) -> Array:
    totals, ends, first = np.zeros(len(splits), np.uint64), np.cumsum(splits.sizes, dtype=np.int64), 0
    while first < len(splits):
        end = max(first + 1, int(np.searchsorted(ends, ends[first] - splits.sizes[first] + _ENTRIES, "right")))
        for done in _join_group(splits[first:end], totals[first:end]):
            tick((first + done * (end - first)) / len(splits))
        first = end
    return totals


def _join_group(splits: Splits, totals: Array) -> Iterator[float]:
    """Adds to `totals`, and yields the fraction done at short intervals."""
    ends = np.cumsum(splits.sizes, dtype=np.intp)
    table, starts, lasts = np.zeros(ends[-1], np.uint32), ends - splits.sizes, ends - 1

    def entry(columns: Array, split: Array, image: int) -> Array:
        even, odd = splits.ranks[2 * image].take(columns & 0xFFFF), splits.ranks[2 * image + 1].take(columns >> 16)
        found: Array = even * splits.widths.take(split) + odd
        return found

    for nodes, done in _walk(Placements.roots(splits, 0)):
        columns, split = nodes.leaves()
        np.add.at(table, starts.take(split) + entry(columns, split, 0), np.uint32(1))
        yield done / 2
    for nodes, done in _walk(Placements.roots(splits, 1)):
        columns, split = nodes.leaves()
        last = lasts.take(split)
        found = table.take(last - entry(columns, split, 0)).astype(np.uint64)
        if splits.mirrored.any():
            mirrored = splits.mirrored.take(split)
            found = (found + table.take(last - entry(columns, split, 1)) * mirrored) << mirrored
        np.add.at(totals, split, found)
        yield (1 + done) / 2


def _walk(nodes: Placements) -> Iterator[tuple[Placements, float]]:
    """Yields the nodes at the last row, or an empty set at a dead end, with the fraction of the walk that is done."""
    if nodes.last or not len(nodes):
        yield nodes, 1.0
        return
    chunks = -(-len(nodes) // _CHUNK)
    for chunk in range(chunks):  # Each chunk takes nodes from all over, so that all are about equal in work.
        for below, done in _walk(nodes[chunk::chunks].children()):
            yield below, (chunk + done) / chunks


def _shift(row: Array, kind: int) -> Array:
    return row >> SQUARE_BITS + kind * SHIFT_BITS & (1 << SHIFT_BITS) - 1
