"""Whether a problem with few free rows has a solution, on a board of any size.

A node holds, for each free row, a mask of the free columns still open to it. The search branches on
the row with the fewest, and drops a node when a row or a column has none: on a tight problem, that
visits far fewer nodes than counting row by row does.
"""

import numpy as np

from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.free_space import FreeSpace

MAX_FREE_ROWS = 64  # a mask is one word
_CELLS = 1 << 14  # masks expanded at a time
_ONE = np.uint64(1)


def has_solution(space: FreeSpace, budget: int, tick: Tick) -> bool | None:
    """None if `budget` masks were not enough to tell."""
    size = len(space.rows)
    bits = _ONE << np.arange(size, dtype=np.uint64)
    spared = _spared(space, bits)
    masks = (space.is_usable(space.rows[:, None], space.columns) * bits).sum(axis=1, dtype=np.uint64)
    stack = [(0, masks[:, None], np.zeros(1, np.uint64))]  # depth, masks (rows, nodes), rows filled
    while stack:
        depth, masks, filled = stack.pop()
        if depth == size:
            return True
        if masks.size > _CELLS:
            keep = _CELLS // size
            stack.append((depth, masks[:, keep:], filled[keep:]))
            masks, filled = masks[:, :keep], filled[:keep]
        tick(0.0)
        options = np.bitwise_count(masks) + ((filled & bits[:, None]) != 0) * np.uint8(128)
        rows = options.argmin(axis=0)
        parents, columns = np.nonzero(masks[rows, np.arange(len(rows)), None] & bits)
        rows = rows[parents]
        masks = masks.take(parents, axis=1) & spared.take(rows * size + columns, axis=1)
        budget -= masks.size + _CELLS // 8
        if budget < 0:
            return None
        alive, masks = _narrowed(masks, bits.sum(dtype=np.uint64))
        if len(alive):
            stack.append((depth + 1, masks, (filled[parents] | bits[rows])[alive]))
    return False


def _spared(space: FreeSpace, bits: Array) -> Array:
    """(rows, squares): what a queen on each square leaves open in each row. Her own row keeps her square."""
    rows, columns, size = space.rows.astype(np.int64), space.columns.astype(np.int64), len(bits)
    hit = np.broadcast_to(bits, (size, size, size)).copy()
    for sign in (1, -1):
        targets = columns + sign * (rows[:, None] - rows)[:, :, None]
        at = np.searchsorted(columns, targets).clip(max=size - 1)
        hit |= (columns[at] == targets) * bits[at]
    spared = ~hit
    spared[np.arange(size), np.arange(size)] = bits
    return spared.reshape(size, -1)


def _narrowed(masks: Array, every_column: Array) -> tuple[Array, Array]:
    """The nodes still possible, with any column that only one row can take given to that row."""
    alive = np.flatnonzero(masks.all(axis=0) & (np.bitwise_or.reduce(masks, axis=0) == every_column))
    masks = masks.take(alive, axis=1)
    shared = np.bitwise_or.reduce(np.bitwise_or.accumulate(masks, axis=0)[:-1] & masks[1:], axis=0)
    own = masks & ~shared
    return alive, np.where(own != 0, own, masks)
