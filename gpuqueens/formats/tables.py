"""What a table of whole numbers means: a list, a 0/1 matrix, pairs, or one board a line."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import (
    Reading,
    Request,
    Rival,
    Where,
    extent,
    from_columns,
    from_squares,
)
from gpuqueens.formats.pairs import read_pairs, split_boards


@dataclass(frozen=True, eq=False)
class Table:
    """A 2-D array of integers, and what its file's layout says about it."""

    values: Array
    where: Where
    binary: bool = False  # from a .npy
    listed: bool = False  # laid out as we write many boards
    breaks: tuple[Array, Array] | None = None  # the lines that may start a board: after a title, or a newline

    @functools.cached_property
    def _extent(self) -> tuple[int, int]:
        return extent(self.values)

    @property
    def low(self) -> int:
        return self._extent[0]

    @property
    def high(self) -> int:
        return self._extent[1]


def read_table(table: Table, request: Request) -> Reading:
    if request.format != "auto":
        return _READERS[request.format](table, request)
    first, *others = _formats(table)
    reading = _READERS[first](table, request)
    rivals = [
        Rival(f"--input-format {name} reads it that way", functools.partial(_READERS[name], table, request))
        for name in others
    ]
    return dataclasses.replace(reading, rivals=(*reading.rivals, *rivals))


def _formats(table: Table) -> list[str]:
    """The readings that the table's shape allows, best first."""
    height, width = table.values.shape
    size = height * width
    bits = table.low >= 0 and table.high <= 1
    if size == 1:
        return ["list"]
    if width == 1 and bits and table.low == table.high:
        return ["boards"] if table.listed or table.binary else ["list", "boards"]
    if height == 1 or width == 1:
        square = bits and math.isqrt(size) ** 2 == size
        paired = size % 2 == 0 and table.high <= size // 2 and not table.binary
        return ["list"] + ["grid"] * square + ["pairs"] * paired
    if table.listed and table.high <= width - (table.low == 0) and not (bits and height == width > 2):
        formats = ["boards"]
    elif bits and (height == width or (width > 2 and not table.binary)):
        formats = ["grid"]
    elif width == 2:
        formats = ["pairs"]
    else:
        formats = ["boards"]
    return formats + ["pairs"] * (height == 2 and width > 2) + ["list"] * (table.high >= size - 1)


def _list(table: Table, request: Request) -> Reading:
    form = ".npy array" if table.binary else "list"
    return from_columns(table.values.reshape(1, -1), form, request.base, int(not table.binary), table.where)


def _boards(table: Table, request: Request) -> Reading:
    form = ".npy array" if table.binary else "lists"
    reading = from_columns(table.values, form, request.base, int(not table.binary), table.where)
    return dataclasses.replace(reading, many=True)


def _pairs(table: Table, request: Request) -> Reading:
    values, where = table.values, table.where
    height, width = values.shape
    if width != 2 and height == 2:
        return read_pairs(values[0], values[1], None, "rows and columns", request, where)
    if width != 2 and (min(height, width) > 1 or values.size % 2):
        raise InputError(f"{where(0)}: {height} by {width} numbers do not make (row, column) pairs")

    def where_pair(index: int) -> str:
        return where(2 * index)

    rows, columns = values.reshape(-1, 2).T
    boards = split_boards(*table.breaks, rows, where_pair) if table.breaks and width == 2 else None
    return read_pairs(rows, columns, boards, "(row, column) pairs", request, where_pair)


def _matrix(table: Table, request: Request) -> Reading:
    values = table.values
    if table.low < 0 or table.high > 1:
        index = first_where(values, lambda part: (part < 0) | (part > 1))
        raise InputError(f"{table.where(index)}: a 0/1 matrix cannot hold {values.flat[index]}")
    if 1 in values.shape and math.isqrt(values.size) ** 2 == values.size:
        values = values.reshape(math.isqrt(values.size), -1)
    height, n = values.shape
    if n > MAX_GRID and not table.binary:
        raise InputError(f"a text matrix may be up to {MAX_GRID} wide, not {n}; give the board as a list")
    if height % n:
        raise InputError(
            f"{table.where((height - 1) * n)}: the 0/1 matrix ends after {height} rows of {n} squares, "
            "but a board is square; --input-format boards reads one board a line"
        )
    lines, columns = np.nonzero(values)
    base = int(not table.binary) if request.base is None else request.base
    return from_squares(lines // n, lines % n, columns, form="0/1 matrix", n=n, count=height // n, base=base)


_READERS = {"list": _list, "boards": _boards, "pairs": _pairs, "grid": _matrix}
