"""One bit for each diagonal of a batch of boards: all that placement needs, in an eighth of the memory."""

import numpy as np

from gpuqueens.arrays import Array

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
        """Non-zero where the diagonal is taken. Overwrites `index`."""
        masks = _masks(index)
        index >>= 3
        masks &= self._bytes.take(index, mode="clip")
        return masks

    def add(self, index: Array) -> None:
        """Takes diagonals that are free and distinct. Overwrites `index`."""
        masks = _masks(index)
        index >>= 3
        np.add.at(self._bytes, index, masks)

    def counts(self, first: int = 0, end: int | None = None) -> Array:
        """A byte for each diagonal from `first`, a multiple of 8, up to `end`."""
        size = min(self._size, end or self._size) - first
        return np.unpackbits(self._bytes[first // 8 :][: -(-size // 8)], count=size, bitorder="little")

    def repeats(self, index: Array) -> Array:
        """The positions in `index` whose value is there more than once."""
        ordered = index.astype(np.uint32 if self._size <= 2**32 else np.int64)
        ordered.sort()
        repeated = ordered.take(np.flatnonzero(ordered[1:] == ordered[:-1])).astype(np.int64)
        if not len(repeated):
            return repeated
        # Repeats are rare. A small table of their low bits clears most positions without a search.
        low = (1 << (32 * len(repeated)).bit_length()) - 1
        table = np.zeros(low + 1, bool)
        table[repeated & low] = True
        maybe = np.flatnonzero(table.take(index & low, mode="clip"))
        values = index.take(maybe)
        found: Array = maybe[repeated.take(np.searchsorted(repeated, values), mode="clip") == values]
        return found


def _masks(index: Array) -> Array:
    masks = index.astype(np.uint8)
    masks &= _SEVEN
    return np.left_shift(_ONE, masks, out=masks)
