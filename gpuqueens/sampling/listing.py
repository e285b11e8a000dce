"""Every solution of a problem with a small search tree, on a board of any size. A choice among them is exactly uniform.

The whole frontier takes one row at a time, so a tree that is too large shows it within a few rows.
"""

import numpy as np

from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.free_space import FreeSpace

MAX_LISTED_ROWS = 64  # a mask is one word
_MOST_MASKS = 1 << 21  # in a frontier. It decides which problems are listed, and so which boards a seed gives.


def all_solutions(space: FreeSpace, tick: Tick) -> Array | None:
    """The columns of the free rows, in lexicographic order; or None if the tree is too large."""
    size = len(space.rows)
    if size > MAX_LISTED_ROWS:
        return None
    rows, columns = space.rows.astype(np.int64), space.columns.astype(np.int64)
    bits = np.uint64(1) << np.arange(size, dtype=np.uint64)
    gaps = abs(columns[:, None] - columns)
    # For each row that waits and each node, the free columns still open to it.
    masks = (space.is_usable(rows[:, None], columns) @ bits)[:, None]
    waiting, paths = np.arange(size), np.zeros((1, size), np.uint8)
    while len(waiting) and len(paths):
        tick(0.0)
        children = np.bitwise_count(masks).sum(axis=1)
        if children.min() * len(waiting) > _MOST_MASKS:
            return None
        others = np.arange(len(waiting)) != children.argmin()
        row, waiting = waiting[~others][0], waiting[others]
        parents, choices = _set_bits(masks[~others][0])
        spared = ((gaps != 0) & (gaps != abs(rows[waiting] - rows[row])[:, None, None])) @ bits
        masks = masks[others].take(parents, axis=1) & spared.take(choices, axis=1)
        alive = masks.all(axis=0) & (np.bitwise_count(np.bitwise_or.reduce(masks, axis=0)) == len(waiting))
        masks, paths = masks[:, alive], paths.take(parents[alive], axis=0)
        paths[:, row] = choices[alive]
    solutions: Array = space.columns[paths[np.lexsort(paths.T[::-1])]]
    return solutions


def _set_bits(masks: Array) -> tuple[Array, Array]:
    """For each bit that is set, the place of its mask and its place in it."""
    found = np.unpackbits(masks.astype("<u8").view(np.uint8), bitorder="little").view(bool).nonzero()[0]
    return found >> 6, found & 63
