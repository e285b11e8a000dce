"""Boards from (row, column) pairs, in whatever notation they were found."""

import dataclasses

import numpy as np

from gpuqueens.core.arrays import MAX_N, Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request, Rival, Where, from_squares


def read_pairs(
    rows: Array, columns: Array, boards: Array | None, form: str, request: Request, where: Where, indexed: bool = False
) -> Reading:
    """`boards` labels each pair's board. The size is as declared, or else the least that holds them.

    `indexed` rows are subscripts, which may count from 0 while the columns count from 1, or the other way round.
    """
    if indexed and (shift := int(columns.max() > rows.max()) if rows.min() == 0 else -int(columns.min() == 0)):
        if rows.min() + shift <= columns.min() and columns.max() <= rows.max() + shift:
            rows = rows.astype(np.int64) + shift
    lowest = np.minimum(rows, columns)
    base = request.base
    if base is None:
        base = int(lowest.min() > 0)
    # A running index beside 1-based columns, as from enumerate() or pandas.
    running = boards is None and columns.min() > 0 and rows[0] == 0 and rows[-1] == len(rows) - 1
    running = running and np.array_equal(rows, np.arange(len(rows)))
    if running and base == 1:
        return read_pairs(rows.astype(np.int64) + 1, columns, None, form, request, where)
    if lowest.min() < base:
        index = int(lowest.argmin())
        raise InputError(f"{where(index)}: {lowest[index]} is off a board that is numbered from {base}")
    del lowest
    n = max(int(rows.max()), int(columns.max())) + 1 - base
    if n > (request.n or MAX_N):
        index = int(np.maximum(rows, columns).argmax())
        raise InputError(f"{where(index)}: {n - 1 + base} is off a board of n = {request.n or MAX_N}")
    labels = None
    if boards is not None:
        labels, boards = np.unique(boards, return_inverse=True)
    count, name = 1 if labels is None else len(labels), f"{base}-based {form}"
    reading = from_squares(boards, rows - base, columns - base, form=name, n=request.n or n, count=count, base=base)
    rivals: tuple[Rival, ...] = ()
    if running and request.base is None:
        advice = "if the rows count from 0 and the columns from 1, give --base 1"
        rivals = (Rival(advice, lambda: read_pairs(rows, columns, None, form, request._replace(base=1), where)),)
    return dataclasses.replace(reading, labels=labels, rivals=rivals)


def split_boards(titled: Array, new_line: Array, rows: Array, where: Where) -> Array | None:
    """Each pair's board, from 1, given which pairs follow a title and which start a line; None for one."""
    for starts in (titled, new_line):
        firsts = np.flatnonzero(np.concatenate([[True], starts[1:]]))
        if len(firsts) == 1:
            continue
        sizes = np.diff(firsts, append=len(rows))
        # Parts of one board hold its rows once between them; boards hold the same rows again.
        if 2 * len(np.unique(rows)) <= len(rows) + 1 and (starts is titled or sizes.min() >= 4):
            return np.repeat(np.arange(1, len(firsts) + 1), sizes)
        if starts is titled:
            raise InputError(f"{where(int(firsts[1]))}: the text just above this breaks the board in two")
    return None
