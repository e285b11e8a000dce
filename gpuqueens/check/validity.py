"""The check that every board passes before it leaves. It shares no code with the search."""

import numpy as np
from numpy.typing import NDArray

from gpuqueens.core.arrays import Array, Tick, no_tick

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache


def valid_boards(boards: Array, tick: Tick = no_tick) -> NDArray[np.bool_]:
    """Which lines of a (count, n) integer array are solutions, in 5 bits a queen."""
    count, n = boards.shape
    valid = np.empty(count, bool)
    group = max(1, _CHUNK // n)
    for first in range(0, count, group):
        valid[first : first + group] = _valid_group(boards[first : first + group], tick, first / count, group / count)
    return valid


def _valid_group(boards: Array, tick: Tick, done: float, share: float) -> NDArray[np.bool_]:
    # Each queen adds one bit for its column and one for each diagonal. Adding to a bit that is set
    # carries, which never raises the number of set bits: 3n are set only if no line is used twice.
    count, n = boards.shape
    size = -(-5 * n // 64) * 8
    bits = np.zeros(count * size, np.uint8)
    origins = np.arange(count)[:, None] * (8 * size)
    inside = np.ones(count, bool)
    for top in range(0, n, _CHUNK):
        tick(min(1.0, done + share * top / n))
        columns = boards[:, top : top + _CHUNK].astype(np.int64)
        if columns.view(np.uint64).max() >= n:
            inside &= (columns.view(np.uint64) < n).all(axis=1)
            columns[~inside] = 0
        rows = np.arange(top, top + columns.shape[1])
        for lines in (
            columns + origins,
            columns + (origins + n + rows),
            columns + (origins + 4 * n - 1 - rows),
        ):
            flat = lines.ravel()
            masks = np.uint8(1) << (flat.astype(np.uint8) & np.uint8(7))
            flat >>= 3
            np.add.at(bits, flat, masks)
    used = np.bitwise_count(bits.view(np.uint64).reshape(count, -1)).sum(axis=1)
    inside &= used == 3 * n
    return inside
