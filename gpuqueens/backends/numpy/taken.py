"""One bit for each diagonal of a batch of boards: all that placement needs, in an eighth of the memory."""

import numpy as np

from gpuqueens.core.arrays import Array

CHUNK = 1 << 14  # elements at a time, so that temporaries stay in cache
_ONE, _SEVEN = np.uint8(1), np.uint8(7)


class Taken:
    """A set of diagonals of one kind."""

    def __init__(self, size: int, repeated: Array | None = None) -> None:
        """`size` diagonals, all free or as in copies of the 0/1 array `repeated`."""
        self._size = size
        if repeated is None:
            self._bytes = np.zeros(-(-size // 8), np.uint8)
        else:
            self._bytes = np.packbits(np.tile(repeated, size // len(repeated)), bitorder="little")

    def test(self, index: Array) -> Array:
        """Non-zero where the diagonal is taken."""
        masks = _masks(index)
        masks &= self._bytes.take(index >> 3, mode="clip")
        return masks

    def claim(self, index: Array) -> Array:
        """Takes the free diagonals that `index` holds once, and returns the positions of the others."""
        ordered = np.sort(index)  # finds the repeats, and makes the writes a sweep
        twins = np.flatnonzero(ordered[1:] == ordered[:-1])
        masks = _masks(ordered)
        masks[twins] = masks[twins + 1] = 0
        for first in range(0, len(index), CHUNK):
            np.add.at(self._bytes, ordered[first : first + CHUNK] >> 3, masks[first : first + CHUNK])
        return _positions(ordered.take(twins), index) if len(twins) else twins

    def release(self, index: Array) -> None:
        """Frees those of these diagonals that are taken. A taken one must be there only once."""
        np.subtract.at(self._bytes, index >> 3, self.test(index))

    def counts(self, first: int = 0, end: int | None = None) -> Array:
        """A byte for each diagonal from `first`, a multiple of 8, up to `end`."""
        size = min(self._size, end or self._size) - first
        return np.unpackbits(self._bytes[first // 8 :][: -(-size // 8)], count=size, bitorder="little")


def _positions(few: Array, index: Array) -> Array:
    """Where `index` holds one of a few sorted values. A table of their low bits spares most a search."""
    low = min((1 << (64 * len(few)).bit_length()) - 1, 2**32 - 1)
    table = np.zeros(low + 1, bool)
    table[few & low] = True
    maybe = np.flatnonzero(table.take(index & low, mode="clip"))
    values = index.take(maybe)
    found: Array = maybe[few.take(np.searchsorted(few, values), mode="clip") == values]
    return found


def _masks(index: Array) -> Array:
    masks = index.astype(np.uint8)
    masks &= _SEVEN
    return np.left_shift(_ONE, masks, out=masks)
