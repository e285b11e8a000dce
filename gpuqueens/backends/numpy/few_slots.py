"""One round of one queue in plain Python, as `kernels/place.h` describes it.

A round in NumPy takes over a hundred calls, however few slots it has, and most rounds have few. For those, plain Python
is quicker.
"""

from collections.abc import Callable

from gpuqueens.backends.numpy.taken import Taken
from gpuqueens.core.arrays import Array
from gpuqueens.method import rng
from gpuqueens.method.diagonals import diagonals_of

FRACTION = 6  # the fractional bits in the stride of a round over a run of words
_WORD, _MIX = 2**32 - 1, int(rng.MIX_FIRST)

Pick = Callable[[int, int], int]


def words_met(bits: int, slots: int, live: int) -> list[int]:
    """The word of each slot, from the round's random bits."""
    start, stride = (bits >> 32) * live >> 32, (live << FRACTION) // slots
    return [(start + (slot * stride >> FRACTION)) % live for slot in range(slots)]


def play_wave(
    taken: Taken, origin: int, rows: list[int], words: list[int], firsts: list[int], columns: Array, pick: Pick
) -> list[int | None]:
    """Takes the winners' diagonals and columns. Returns each row's column, or None if it was not placed."""
    bits, free, claims = taken.words.data, columns.data, []
    claimants: dict[int, int] = {}
    top_sum, top_difference = diagonals_of(origin, 0, taken.first_difference)
    for row, word, first in zip(rows, words, firsts, strict=True):
        rising, falling = top_sum + row + first, top_difference - row + first
        sums = (bits[rising >> 5] | bits[(rising >> 5) + 1] << 32) >> (rising & 31)
        differences = (bits[falling >> 5] | bits[(falling >> 5) + 1] << 32) >> (falling & 31)
        if options := free[word] & ~(sums | differences):
            offset = pick(row, options)
            claims.append((offset, rising + offset, falling + offset))
            for line in claims[-1][1:]:
                claimants[line] = claimants.get(line, 0) + 1
        else:
            claims.append((0, -1, -1))
    placed: list[int | None] = []
    for (offset, rising, falling), word, first in zip(claims, words, firsts, strict=True):
        if won := claimants.get(rising) == claimants.get(falling) == 1:
            bits[rising >> 5] |= 1 << (rising & 31)
            bits[falling >> 5] |= 1 << (falling & 31)
            free[word] ^= 1 << offset
        placed.append(first + offset if won else None)
    return placed


def picker(bits: int, word_width: int) -> Pick:
    """Returns a function that picks a row's first option at or after a random column of the word, wrapping round."""
    salt = bits & _WORD

    def pick(row: int, options: int) -> int:
        start = (((row ^ salt) * _MIX & _WORD) >> 16) * word_width >> 16
        shifted = (options | options << 32) >> start
        return (shifted & -shifted).bit_length() - 1 + start & 31

    return pick
