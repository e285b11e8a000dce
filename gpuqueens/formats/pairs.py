"""Makes boards of squares that are given by their rows and columns."""

from dataclasses import replace

import numpy as np

from gpuqueens.core.arrays import MAX_NARROW_N, Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import LEAST_MEANT, Reading, Request, Where, from_queens, in_doubt


def read_pairs(
    rows: Array, columns: Array, boards: Array | None, request: Request, where: Where, filled: Array | None = None
) -> Reading:
    """`boards` labels each square's board, and `filled` says which squares hold a queen, if not all do.

    The size is as declared, or else the least that holds all the squares, the empty ones too.
    """
    if request.purpose == "problem" and filled is None and not request.n:
        raise InputError(f"{where(0)}: pairs do not say how large the board is; give N, or a line such as n = 8")
    is_enumerated = boards is None and columns.min() > 0 and np.array_equal(rows, np.arange(len(rows)))
    if is_enumerated and request.base == 1:
        rows = rows.astype(np.int64) + 1
    low, high = min(int(rows.min()), int(columns.min())), max(int(rows.max()), int(columns.max()))
    base, limit = int(low > 0) if request.base is None else request.base, request.n or MAX_NARROW_N
    if low < base or high - base >= limit:
        off, board = (low, f"that is numbered from {base}") if low < base else (high, f"of n = {limit}")
        raise InputError(f"{where(int(((rows == off) | (columns == off)).argmax()))}: {off} is off a board {board}")
    labels, boards = (None, None) if boards is None else np.unique(boards, return_inverse=True)
    n, count = request.n or high + 1 - base, 1 if labels is None else len(labels)
    queens = slice(None) if filled is None else filled
    form = f"{base}-based {'(row, column) pairs' if filled is None else 'named squares'}"
    boards = None if boards is None else boards[queens]
    reading = from_queens(boards, rows[queens] - base, columns[queens] - base, form=form, n=n, count=count, base=base)
    if is_enumerated and request.base is None and len(rows) >= LEAST_MEANT and high == len(rows):
        advice = "give --base 0 for the first, or --base 1 if the rows count from 0 and the columns from 1"
        if (other := read_pairs(rows, columns, None, request._replace(base=1), where)).is_valid():
            raise in_doubt(where(0), reading, other, advice)
    return replace(reading, labels=labels)


def split_boards(rows: Array, titled: Array, on_new_line: Array, where: Where) -> Array | None:
    """Each queen's board, from 1, if titles or else new lines part them into boards; None for one board."""
    for starts in (titled, on_new_line):
        sizes = np.diff(np.flatnonzero(starts[1:]) + 1, prepend=0, append=len(rows))
        # Parts of one board hold its rows once between them; boards hold the same rows again.
        if len(sizes) > 1 and (starts is titled or sizes.min() > 3) and 2 * len(np.unique(rows)) <= len(rows) + 1:
            return np.repeat(np.arange(1, len(sizes) + 1), sizes)
        if len(sizes) > 1 and starts is titled:
            raise InputError(f"{where(int(sizes[0]))}: the text just above this breaks the board in two")
    return None
