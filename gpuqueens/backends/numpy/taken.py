"""One bit for each diagonal of a batch of boards: all that placement needs, in an eighth of the memory."""

from collections.abc import Callable

import numpy as np

from gpuqueens.core.arrays import Array, pieces

_ONE, _FIVE, _LOW, _WORD = (np.uint32(value) for value in (1, 5, 31, 32))


class Taken:
    """A set of diagonals of one kind."""

    def __init__(self, size: int, repeated: Array | None = None) -> None:
        """`size` diagonals, all free or as in copies of the 0/1 array `repeated`."""
        self._size, self._words = size, np.zeros(size // 32 + 2, "<u4")
        if repeated is not None:
            bits = np.packbits(np.tile(repeated, size // len(repeated)), bitorder="little")
            self._words.view(np.uint8)[: len(bits)] = bits

    def bits_from(self, index: Array) -> Array:
        """The 32 bits that start at each index."""
        word, shift = _places(index)
        bits: Array = self._words.take(word, mode="wrap")
        high = self._words[1:].take(word, mode="wrap")
        bits >>= shift
        high <<= np.subtract(_WORD, shift, out=shift)  # NumPy shifts all 32 bits out
        bits |= high
        return bits

    def holds(self, index: Array) -> Array:
        """1 where the diagonal is taken, else 0."""
        word, shift = _places(index)
        bits: Array = self._words.take(word, mode="wrap")
        bits >>= shift
        bits &= _ONE
        return bits

    def claim(self, index: Array, pause: Callable[[], None]) -> None:
        """Takes the free diagonals that `index` holds only once. It sorts `index`, which finds the repeats."""
        index.sort()
        alone = np.ones(len(index) + 1, bool)
        np.not_equal(index[1:], index[:-1], out=alone[1:-1])
        alone = alone[1:] & alone[:-1]
        for part in pieces(len(index)):
            pause()
            word, shift = _places(index[part])
            np.add.at(self._words, word, np.left_shift(alone[part], shift, out=shift))

    def release(self, index: Array, held: Array) -> None:
        """Frees those of these diagonals where `held` is 1."""
        word, shift = _places(index)
        np.subtract.at(self._words, word, held << shift)

    def counts(self, first: int = 0, end: int | None = None) -> Array:
        """A byte for each diagonal from `first`, a multiple of 8, up to `end`."""
        size = min(self._size, end or self._size) - first
        return np.unpackbits(self._words.view(np.uint8)[first // 8 :][: -(-size // 8)], count=size, bitorder="little")


def _places(index: Array) -> tuple[Array, Array]:
    return (index >> _FIVE).astype(np.intp, copy=False), index.astype(np.uint32, copy=False) & _LOW
