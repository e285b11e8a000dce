"""Counter-based randomness. `kernels/rng.h` holds the twin of every function but `restart_keys`."""

import numpy as np

from gpuqueens.core.arrays import Array, Tick, no_tick, pieces

U32, U64 = np.uint32, np.uint64

# What a draw is for. Draws of one key and step differ by this alone.
JOIN, SHUFFLE, TURN, ORIGIN, PICK, TIE, BAND, ZONE = range(8)

MIX_FIRST = U32(0x9E3779B1)

_GOLDEN = 0x9E3779B97F4A7C15
_SHUFFLE_STAGES = 16
# Arrays of no dimension, which NumPy takes in faster than scalars: most calls here are on a few elements.
_FIRST_64, _SECOND_64, _27, _30, _31 = (np.array(x, U64) for x in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 27, 30, 31))


def mix64(x: Array) -> Array:
    """SplitMix64's finaliser, a bijection of uint64."""
    x = (x ^ x >> _30) * _FIRST_64
    x = (x ^ x >> _27) * _SECOND_64
    mixed: Array = x ^ x >> _31
    return mixed


def mix32(x: Array, salt: Array) -> Array:
    """A cheap hash of uint32, for use on every element. Its high bits are the good ones."""
    x = (x ^ salt) * MIX_FIRST
    x ^= x >> U32(15)
    x *= U32(0x85EBCA6B)
    return x


def restart_keys(seed: int, numbers: Array, restarts: Array) -> Array:
    """The key of each restart of each board number; broadcasts. All its randomness comes from this."""
    key: Array = np.array([seed], U64)
    for counter in (numbers, restarts):
        key = mix64(key + U64(_GOLDEN)) ^ counter.astype(U64)
    return mix64(key + U64(_GOLDEN))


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
    """A permutation of range(size) for each key, by the swap-or-not shuffle: slow, and even at any size."""
    x = np.tile(np.arange(size, dtype=U32), (len(keys), 1))
    bits = draw(keys[:, None], np.arange(_SHUFFLE_STAGES), SHUFFLE)
    pivots, salts = below(bits, size).astype(U32), bits.astype(U32)
    for stage in range(_SHUFFLE_STAGES):
        partner = pivots[:, stage, None] - x
        np.minimum(partner, partner + U32(size), out=partner)  # modulo size
        moves = mix32(np.maximum(x, partner), salts[:, stage, None]) >> U32(31)
        x += (partner - x) * moves
    return x


def scatter_shift(size: int) -> int:
    """The numbers stand in a grid that is 2^shift wide, and at most 2^16 high."""
    return (size.bit_length() - 1) // 2 + (size >> 31)


def scattered(size: int, bits: Array, tick: Tick = no_tick) -> Array:
    """A cheap permutation of range(size) for each draw, a line each. `Scatter` in the kernels."""
    shift = scatter_shift(size)
    grid = U32(shift), U32(((size - 1) >> shift) + 1)
    salts = np.stack([bits, bits >> U64(32)]).astype(U32)
    orders = np.empty((len(bits), size), U32)
    for lines in pieces(len(bits), max(1, (1 << 15) // size)):
        for part in pieces(size):
            if part.start:
                tick(0.0)
            places = np.arange(part.start, min(part.stop, size), dtype=U32)
            x = _scatter_step(places, *grid, *salts[:, lines, None]).ravel()
            outside = np.flatnonzero(x >= size)
            while len(outside):
                x[outside] = moved = _scatter_step(x[outside], *grid, *salts[:, lines.start + outside // len(places)])
                outside = outside[moved >= size]
            orders[lines, part] = x.reshape(-1, len(places))
    return orders


def _scatter_step(x: Array, shift: np.uint32, lines: np.uint32, first_salt: Array, last_salt: Array) -> Array:
    mask = (U32(1) << shift) - U32(1)
    place = x & mask
    line: Array = (x >> shift) + hash_below(place, first_salt, lines)
    np.minimum(line, line - lines, out=line)  # modulo lines
    place = place ^ mix32(line, first_salt + last_salt) >> U32(16) & mask
    line += hash_below(place, last_salt, lines)
    np.minimum(line, line - lines, out=line)
    line <<= shift
    line |= place
    return line
