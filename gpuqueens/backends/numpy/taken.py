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

    def claim(self, index: Array, pause: Callable[[], None]) -> Array:
        """Takes the free diagonals that `index` holds once, and returns the positions of the others."""
        ordered = np.sort(index)  # finds the repeats, and makes the writes a sweep
        twins = np.flatnonzero(ordered[1:] == ordered[:-1])
        alone = np.ones(len(index), bool)
        alone[twins] = alone[twins + 1] = False
        for part in pieces(len(index)):
            pause()
            word, shift = _places(ordered[part])
            np.add.at(self._words, word, np.left_shift(alone[part], shift, out=shift))
        return _positions(ordered.take(twins), index, pause) if len(twins) else twins

    def release(self, index: Array) -> None:
        """Frees those of these diagonals that are taken. A taken one must be there only once."""
        word, shift = _places(index)
        np.subtract.at(self._words, word, self._words.take(word) & _ONE << shift)

    def counts(self, first: int = 0, end: int | None = None) -> Array:
        """A byte for each diagonal from `first`, a multiple of 8, up to `end`."""
        size = min(self._size, end or self._size) - first
        return np.unpackbits(self._words.view(np.uint8)[first // 8 :][: -(-size // 8)], count=size, bitorder="little")


def _places(index: Array) -> tuple[Array, Array]:
    return (index >> _FIVE).astype(np.intp, copy=False), index.astype(np.uint32, copy=False) & _LOW


def _positions(few: Array, index: Array, pause: Callable[[], None]) -> Array:
    """Where `index` holds one of a few sorted values, which a table of their low bits picks out."""
    found = []
    for part in pieces(len(index), max(1 << 17, len(index) // 16)):
        pause()
        values = index[part]
        near = few[np.searchsorted(few, values.min()) : np.searchsorted(few, values.max(), "right")]
        if not len(near):
            continue
        low = (1 << (32 * len(near)).bit_length()) - 1
        table = np.zeros(low + 1, bool)
        table[near & low] = True
        maybe = np.flatnonzero(table.take(values & low, mode="wrap"))
        values = values.take(maybe)
        found.append(part.start + maybe[near.take(np.searchsorted(near, values), mode="clip") == values])
    return np.concatenate(found)
