"""The check that every board passes before it leaves. It shares no code with the search."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from gpuqueens.core.arrays import Array, Tick, no_tick, pieces

Validity = Callable[[Array, Tick], NDArray[np.bool_]]
"""Which lines of a (count, n) array pass. It may be memory-mapped, and of any integer type."""

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache
_UNSORTED = 1 << 25  # the marks of a larger board outgrow the cache


def valid_boards(boards: Array, tick: Tick = no_tick) -> NDArray[np.bool_]:
    """Which lines of a (count, n) integer array are solutions, in under a byte a queen."""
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
    for rows, columns, fraction in _in_order(boards) if n <= _UNSORTED or count > 1 else _by_columns(boards[0]):
        tick(min(1.0, done + share * fraction))
        if columns.view(np.uint64).max() >= n:
            inside &= (columns.view(np.uint64) < n).all(axis=1)
            columns[~inside] = 0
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


def _in_order(boards: Array) -> Iterator[tuple[Array, Array, float]]:
    """Rows, their int64 columns on each board, and the fraction done, a chunk at a time."""
    for top in range(0, boards.shape[1], _CHUNK):
        columns = boards[:, top : top + _CHUNK].astype(np.int64)
        yield np.arange(top, top + columns.shape[1]), columns, top / boards.shape[1]


def _by_columns(board: Array) -> Iterator[tuple[Array, Array, float]]:
    """The same for one board, with each band of rows sorted by column: then all three kinds of mark are a sweep."""
    n = len(board)
    for band in pieces(n, min(n // 64 + 1, 1 << 23)):
        queens = np.minimum(board[band].astype(np.uint64), n)  # a negative column is off the board too
        queens <<= np.uint64(32)
        queens += np.arange(band.start, band.start + len(queens), dtype=np.uint32)
        queens.sort()
        for part in pieces(len(queens), _CHUNK):
            rows, columns = queens[part] & np.uint64(2**32 - 1), queens[None, part] >> np.uint64(32)
            yield rows.view(np.int64), columns.view(np.int64), band.start / n
