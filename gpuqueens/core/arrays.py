"""Array types and limits that every layer shares."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Boards = NDArray[np.unsignedinteger[Any]]
"""`column[row]`, 0-based and of the `column_type`: one board of shape (n,), or k boards of shape (k, n)."""

MAX_N = 2**40
MAX_NARROW_N = 2**32 - 1  # the largest n with 32-bit columns, and so the largest that takes constraints or text input


def column_type(n: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if n <= MAX_NARROW_N else np.uint64


def slices(size: int, length: int = 1 << 15) -> Iterator[slice]:
    """Cuts a long array into slices whose temporaries stay in the cache."""
    return (slice(first, first + length) for first in range(0, size, length))


def ranks(counts: Array, firsts: Array | int = 0) -> Array:
    """first, first + 1, ... within each group, for groups of these sizes laid end to end."""
    index: Array = (firsts - counts.cumsum() + counts).repeat(counts)
    index += np.arange(len(index))
    return index


def wrap(values: Array, limit: int | np.uint32 | Array) -> None:
    """A quicker `values %= limit`, for values that are at least 0 and less than twice the limit."""
    # Read as unsigned, a negative difference is huge. So the minimum keeps a value that is below the limit.
    unsigned = values.view(f"u{values.itemsize}")
    np.minimum(unsigned, (values - limit).view(unsigned.dtype), out=unsigned)


def first_where(values: Array, test: Callable[[Array], Array]) -> int:
    """The flat index of the first value that passes, found without a mask of them all."""
    step = 1 << 16
    for start in range(0, values.size, step):
        if (hits := np.flatnonzero(test(values.flat[start : start + step]))).size:
            return start + int(hits[0])
    raise ValueError("no value passes")
