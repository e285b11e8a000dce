"""Every solution of a problem with a small search tree, on a board of any size. A choice among them is exactly uniform.

The whole frontier goes down a level at a time, so a tree that is too large shows it within a few levels. Each node
branches on its row with the fewest squares, which keeps the trees of tight problems small: those anneal worst.
"""

import functools

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method.free_space import FreeSpace

_MOST_ROWS = 64  # a mask is one word
_MOST_MASKS = 1 << 22  # in a frontier. It decides which problems are listed, and so which boards a seed gives.
_PLACED = 128  # more squares than any row has


def all_solutions(space: FreeSpace) -> Array | None:
    """The columns of the free rows, in lexicographic order; or None if the tree is too large. Takes under a second."""
    if len(space.rows) > _MOST_ROWS:
        return None
    usable = space.is_usable(space.rows[:, None], space.columns)
    return _listed(tuple(space.rows.tolist()), tuple(space.columns.tolist()), usable.tobytes())


@functools.lru_cache(1)  # a worker is asked again with each task
def _listed(rows: tuple[int, ...], columns: tuple[int, ...], usable: bytes) -> Array | None:
    size = len(rows)
    bits = np.uint64(1) << np.arange(size, dtype=np.uint64)
    spared = _spared(np.array(rows), np.array(columns), bits)
    # For each row and node, the free columns still open to it.
    masks = (np.frombuffer(usable, bool).reshape(size, size) @ bits)[:, None]
    placed = np.zeros((size, 1), np.uint8)
    for _ in range(size):
        options = np.bitwise_count(masks) | placed
        chosen = options.argmin(axis=0), np.arange(masks.shape[1])
        if int(options[chosen].sum()) * size > _MOST_MASKS:
            return None
        placed[chosen] = _PLACED
        squares = np.unpackbits(masks[chosen].astype("<u8").view(np.uint8), bitorder="little").view(bool)
        parents, choices = np.divmod(squares.nonzero()[0], 64)
        masks = masks.take(parents, axis=1)
        masks &= spared.take(chosen[0][parents] * size + choices, axis=1)
        alive, masks = _narrowed(masks)
        placed = placed.take(parents[alive], axis=1)
    places = np.bitwise_count(masks - np.uint64(1))
    solutions: Array = np.array(columns, np.uint32)[places.T[np.lexsort(places[::-1])]]
    return solutions


def _spared(rows: Array, columns: Array, bits: Array) -> Array:
    """(rows, squares): what a queen on each square leaves open in each row. Her own row keeps her square."""
    across, down = abs(columns[:, None] - columns), abs(rows[:, None] - rows)
    spared: Array = ((across != 0) & (across != down[:, :, None, None])) @ bits
    spared[np.diag_indices(len(rows))] = bits
    return spared.reshape(len(rows), -1)


def _narrowed(masks: Array) -> tuple[Array, Array]:
    """The nodes with a square in every row and column. A column that only one row can take is given to it."""
    once, twice = np.zeros((2, masks.shape[1]), np.uint64)
    for row in masks:
        twice |= once & row
        once |= row
    alive = np.flatnonzero(masks.all(axis=0) & (np.bitwise_count(once) == len(masks)))
    masks = masks.take(alive, axis=1)
    own = masks & ~twice[alive]
    return alive, np.where(own != 0, own, masks)
