"""Cuts the columns of a board into words of up to 32. `first_word` in `kernels/place.h` is the twin.

Words differ in width by one at most, because a short last word would always be filled by the first few rows.
"""

import numpy as np

from gpuqueens.core.arrays import Array


def word_count(n: int) -> int:
    return -(-n // 32)


def diagonal_words(n: int) -> int:
    """The 32-bit words that hold a bit for each diagonal, with padding for a probe of the last one."""
    return n // 8 + 2


def all_words(n: int) -> tuple[Array, Array]:
    """The first column of each word, and its columns as bits."""
    narrow, wide_words = divmod(n, word_count(n))
    widths = np.full(word_count(n), narrow, np.uint32)
    widths[:wide_words] += 1
    return np.cumsum(widths, dtype=np.uint32) - widths, np.uint32(2**32 - 1) >> (32 - widths)


def open_words(n: int, used_columns: Array) -> tuple[Array, Array]:
    """Like `all_words`, but without the used columns, and without any word that has no other column."""
    firsts, bits = all_words(n)
    narrow, wide_words = divmod(n, word_count(n))
    words = np.maximum(used_columns // (narrow + 1), (used_columns - wide_words) // narrow)
    np.subtract.at(bits, words, np.uint32(1) << (used_columns - firsts[words]).astype(np.uint32))
    return firsts[bits != 0], bits[bits != 0]
