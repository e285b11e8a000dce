"""Numbers to decimal text, four characters a table look-up.

A number becomes a few 32-bit cells of text, padded with zero bytes that `squeeze` drops.
"""

import functools

import numpy as np

from gpuqueens.core.arrays import Array


@functools.cache
def _table(separator: bytes) -> Array:
    """Cells of digits that end in `separator`: those that lead a number, then the zero-filled ones."""
    width = 4 - len(separator)
    values = np.arange(10**width)[:, None]
    powers = 10 ** np.arange(width - 1, -1, -1)
    text = np.empty((2, len(values), 4), np.uint8)
    text[:, :, :width] = values // powers % 10 + ord("0")
    text[0, :, :width] *= values >= powers
    if separator:
        text[:, :, width] = ord(separator)
        text[0, 0, width - 1] = ord("0")
    return text.view(np.uint32).ravel()


def cell(text: bytes) -> np.uint32:
    """Up to four characters as one cell."""
    return np.uint32(np.frombuffer(text.ljust(4, b"\0"), np.uint32)[0])


def cells_for(largest: int) -> int:
    """How many cells hold any number up to `largest` and a separator."""
    return len(str(largest)) // 4 + 1


def spell(values: Array, separator: bytes, out: Array) -> None:
    """Fills the last axis of `out` with each value's digits and a one-byte separator; broadcasts."""
    for place in range(out.shape[-1] - 1, 0, -1):
        table = _table(separator)
        span = len(table) // 2
        higher = values // span
        # A value below `span` indexes itself; any other takes the zero-filled half of the table.
        out[..., place] = table.take(np.minimum(values, values - higher * span + span))
        values, separator = higher, b""
    out[..., 0] = _table(separator).take(values)


def squeeze(cells: Array) -> bytes:
    """The text that the cells hold."""
    return cells.tobytes().translate(None, b"\0")


def total_digits(n: int) -> int:
    """The digits in 0 to n - 1, written out."""
    return n + sum(max(0, n - 10**power) for power in range(1, len(str(n))))
