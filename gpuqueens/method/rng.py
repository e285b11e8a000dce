"""Counter-based randomness: every random number is a hash of a key, a step and a purpose.

So no result depends on the order in which threads run. `kernels/rng.h` holds the twins of these functions.
"""

import numpy as np

from gpuqueens.core.arrays import Array, slices, wrap
from gpuqueens.core.ticks import tick

U32, U64 = np.uint32, np.uint64

# The purposes of a draw. Two draws with the same key and step differ only by their purpose.
JOIN, SHUFFLE, SHIFT, ORIGIN, PICK, TIE, BAND, ZONE = range(8)

MIX_FIRST = U32(0x9E3779B1)

_GOLDEN, _FIRST, _SECOND, _ALL_64 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 2**64 - 1
_SHUFFLE_STAGES = 16
# These are 0-d arrays, which NumPy accepts faster than scalars. That matters, since most calls are on a few elements.
_FIRST_64, _SECOND_64, _27, _30, _31 = (np.array(x, U64) for x in (_FIRST, _SECOND, 27, 30, 31))


def mix64(x: Array) -> Array:
    """SplitMix64's finaliser, a bijection of uint64."""
    x = (x ^ x >> _30) * _FIRST_64
    x = (x ^ x >> _27) * _SECOND_64
    mixed: Array = x ^ x >> _31
    return mixed


def _mix_one(x: int) -> int:
    """`mix64` of a Python integer, modulo 2^64."""
    x &= _ALL_64
    x = (x ^ x >> 30) * _FIRST & _ALL_64
    x = (x ^ x >> 27) * _SECOND & _ALL_64
    return x ^ x >> 31


def mix32(x: Array, salt: Array) -> Array:
    """A cheap hash of uint32, for use on every element. Its high bits are the good ones."""
    x = (x ^ salt) * MIX_FIRST
    x ^= x >> U32(15)
    x *= U32(0x85EBCA6B)
    return x


def restart_keys(seed: int, numbers: Array, restarts: Array) -> Array:
    """The key of each restart of each board number; broadcasts. All of a restart's randomness comes from its key."""
    key = _mix_one(seed + _GOLDEN)
    if numbers.size == restarts.size == 1:  # Python's integers are quicker for one key
        key = _mix_one((_mix_one((key ^ numbers.item()) + _GOLDEN) ^ restarts.item()) + _GOLDEN)
        return np.array(key, U64, ndmin=max(1, numbers.ndim, restarts.ndim))
    keys = mix64((numbers.astype(U64) ^ U64(key)) + U64(_GOLDEN))
    return mix64((keys ^ restarts.astype(U64)) + U64(_GOLDEN))


def draw(keys: Array, step: int | Array, purpose: int) -> Array:
    """64 random bits for each key; broadcasts."""
    if isinstance(step, int):
        return mix64(keys + U64((step * 8 + purpose) * _GOLDEN % 2**64))
    return mix64(keys + (step * 8 + purpose).astype(U64) * U64(_GOLDEN))


def below(bits: Array, limit: int | Array) -> Array:
    """An int64 in range(limit), from the high half of a draw."""
    scaled: Array = (bits >> U64(32)) * np.asarray(limit, U64) >> U64(32)
    return scaled.view(np.int64)


def hash_below(x: Array, salt: Array, limit: int | np.uint32 | Array) -> Array:
    """A uint32 below a limit of at most 2^16, for each x."""
    return scaled(mix32(x, salt), limit)


def scaled(x: Array, limit: int | np.uint32 | Array) -> Array:
    """Turns each hash, in place, into a number below a limit of at most 2^16."""
    x >>= U32(16)
    x *= limit
    x >>= U32(16)
    return x


def shuffled(size: int, keys: Array) -> Array:
    """A permutation of range(size) for each key, by the swap-or-not shuffle of Hoang, Morris and Rogaway.

    It is slower than `scattered`, but unbiased even for a small size.
    """
    x = np.tile(np.arange(size, dtype=U32), (len(keys), 1))
    bits = draw(keys[:, None], np.arange(_SHUFFLE_STAGES), SHUFFLE)
    pivots, salts = below(bits, size).astype(U32), bits.astype(U32)
    for stage in range(_SHUFFLE_STAGES):
        partner = pivots[:, stage, None] + U32(size) - x
        wrap(partner, size)
        moves = mix32(np.maximum(x, partner), salts[:, stage, None]) >> U32(31)
        x += (partner - x) * moves
    return x


def scatter_shift(size: int) -> int:
    """A scatter arranges its numbers in a grid that is 2^shift wide, and at most 2^16 high. Returns that shift."""
    return (size.bit_length() - 1) // 2 + (size >> 31)


def scattered(size: int, bits: Array) -> Array:
    """A (draws, size) array with a cheap permutation of range(size) for each draw. The twin is `Scatter`."""
    shift = scatter_shift(size)
    width, height = 1 << shift, ((size - 1) >> shift) + 1
    grid, places = (U32(shift), U32(height)), np.arange(width, dtype=U32)
    salts = np.stack([bits, bits >> U64(32)]).astype(U32)
    orders = np.empty((len(bits), height * width), U32)
    for draws in slices(len(bits), max(1, (1 << 15) // size)):
        for chunk in slices(height, max(1, (1 << 15) // width)):
            if chunk.start:
                tick()
            grid_rows = np.arange(chunk.start, min(chunk.stop, height), dtype=U32)[:, None]
            if width < 128 < len(bits):  # NumPy is quick only along a long last axis
                moved = _scatter_step(grid_rows[..., None], places[:, None], *grid, *salts[:, draws]).transpose(2, 0, 1)
            else:
                moved = _scatter_step(grid_rows, places, *grid, *salts[:, draws, None, None])
            orders[draws, chunk.start * width : chunk.stop * width] = moved.reshape(len(moved), -1)
    orders = orders[:, :size]
    owners, outside = np.divmod(np.flatnonzero(orders >= size if size < height * width else False), size)
    while len(outside):
        x = orders[owners, outside]
        orders[owners, outside] = moved = _scatter_step(x >> grid[0], x & U32(width - 1), *grid, *salts[:, owners])
        owners, outside = owners[moved >= size], outside[moved >= size]
    return orders


def scattered_at(places: Array, size: int, bits: Array) -> Array:
    """`scattered(size, bits)[0, places]` for one draw, without making the whole permutation."""
    shift = np.uint32(scatter_shift(size))
    grid_rows = np.uint32(((size - 1) >> int(shift)) + 1)
    salts = np.stack([bits, bits >> U64(32)]).astype(U32)
    values, moving = places.astype(np.uint32), np.arange(len(places))
    while len(moving):
        grid_row, place = np.divmod(values[moving], np.uint32(1) << shift)
        values[moving] = _scatter_step(grid_row, place, shift, grid_rows, *salts)
        moving = moving[values[moving] >= size]
    return values


def _scatter_step(
    grid_row: Array, place: Array, shift: np.uint32, grid_rows: np.uint32, first_salt: Array, last_salt: Array
) -> Array:
    """Permutes the grid by three Feistel rounds, and returns where these of its cells go; broadcasts."""
    grid_row = grid_row + hash_below(place, first_salt, grid_rows)
    wrap(grid_row, grid_rows)
    moved = mix32(grid_row, first_salt + last_salt)
    moved >>= U32(16)
    moved &= (U32(1) << shift) - U32(1)
    moved ^= place
    grid_row += hash_below(moved, last_salt, grid_rows)
    wrap(grid_row, grid_rows)
    grid_row <<= shift
    grid_row |= moved
    return grid_row
