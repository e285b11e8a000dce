"""The one numbering of diagonals in the search. `Board` in `kernels/board.h` is the twin.

A square lies on the *sum* diagonal `row + column`, and on the *difference* diagonal `first_difference - row + column`.
Both rise with the column, so the diagonals through consecutive squares of a row are consecutive bits. The offset
`first_difference` is the number of the difference diagonal through row 0, column 0. Each layout in memory chooses it
so that its differences are not negative, and do not overlap any sums in the same array.

The verifier has a numbering of its own, in `check/conflicts.py`, because it shares no code with the search.
"""

from typing import Any

import numpy as np

from gpuqueens.core.arrays import Array


def first_difference_of(n: int) -> int:
    """The offset for a whole board, whose 2n sums are followed by its 2n differences."""
    return 3 * n - 1


def diagonals_of(row: Any, column: Any, first_difference: int) -> tuple[Any, Any]:
    """The sum and the difference diagonal of each square. Takes two ints, or two signed arrays that broadcast."""
    if isinstance(row, int) or row.size < column.size:  # the offset is added to the smaller array
        return row + column, first_difference - row + column
    return row + column, first_difference + column - row


def stacked_diagonals(rows: Array, columns: Array, first_difference: int, dtype: Any) -> Array:
    """`diagonals_of` as one (2, ...) array of this type, which may be unsigned. It makes no temporaries."""
    diagonals = np.empty((2, *np.broadcast(rows, columns).shape), dtype)
    np.add(rows, columns, out=diagonals[0], casting="unsafe")
    np.subtract(columns, rows, out=diagonals[1], casting="unsafe")  # this may wrap, and then wraps back
    diagonals[1] += dtype(first_difference)
    return diagonals


def attacking_pairs(counts: Array) -> Array:
    """The conflicts of each board, from a (boards, lines) array that counts the queens on each line."""
    pairs: Array = (counts * (counts - 1) // 2).sum(axis=1)
    return pairs
