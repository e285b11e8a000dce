"""One bit for each diagonal. That is all that placement needs, and takes an eighth of the memory of the histograms."""

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method.diagonals import stacked_diagonals

NARROW_WORDS = 2**27  # below this many, 32-bit indices halve the memory traffic
# These are 0-d arrays, which NumPy accepts faster than scalars.
_ONE, _FIVE, _LOW, _WORD = (np.array(value, np.uint32) for value in (1, 5, 31, 32))


class Taken:
    """The bits of the diagonals that are taken, numbered by `diagonals_of` with this `first_difference`."""

    def __init__(self, words: Array, first_difference: int) -> None:
        self.words, self.first_difference = words, first_difference
        self.index = np.uint32 if len(words) < NARROW_WORDS else np.int64

    def lines(self, rows: Array, columns: Array) -> Array:
        """The two diagonals of each square, stacked along a new first axis."""
        return stacked_diagonals(rows, columns, self.first_difference, self.index)

    def bits_from(self, index: Array) -> Array:
        """The 32 bits that start at each index."""
        word, shift = _places(index)
        bits: Array = self.words.take(word, mode="wrap")
        high = self.words[1:].take(word, mode="wrap")
        bits >>= shift
        high <<= np.subtract(_WORD, shift, out=shift)  # NumPy shifts all 32 bits out
        bits |= high
        return bits

    def holds(self, index: Array) -> Array:
        """1 where the diagonal is taken, else 0."""
        word, shift = _places(index)
        bits: Array = self.words.take(word, mode="wrap")
        bits >>= shift
        bits &= _ONE
        return bits

    def claim(self, lines: Array) -> Array:
        """Takes the diagonals of the queens that share none with another claim. Returns the indices of the others."""
        lines = lines.ravel()
        ordered = np.sort(lines)
        shared = ordered.take((ordered[1:] == ordered[:-1]).nonzero()[0])
        word, shift = _places(lines)
        masks = np.left_shift(_ONE, shift, out=shift)
        lost: Array = np.empty(0, np.intp)
        if len(shared):  # the shared diagonals are marked for a moment, so that their claimants can see them
            marked, shift = _places(shared)
            marks = _ONE << shift
            marks[1:] *= shared[1:] != shared[:-1]
            np.add.at(self.words, marked, marks)
            clashes = self.words.take(word, mode="wrap")
            np.subtract.at(self.words, marked, marks)
            clashes &= masks
            count = len(lines) // 2
            lost = (clashes[:count] | clashes[count:]).astype(bool).nonzero()[0]
            masks[lost] = masks[count:][lost] = 0
        np.add.at(self.words, word, masks)
        return lost

    def counts(self, first: int, end: int) -> Array:
        """A byte for each diagonal from `first`, a multiple of 8, up to `end`."""
        return np.unpackbits(self.words.view(np.uint8)[first // 8 : -(-end // 8)], count=end - first, bitorder="little")


def flip(words: Array, index: Array) -> None:
    word, shift = _places(index.ravel())
    np.bitwise_xor.at(words, word, _ONE << shift)


def _places(index: Array) -> tuple[Array, Array]:
    return (index >> _FIVE).astype(np.intp, copy=False), index.astype(np.uint32, copy=False) & _LOW
