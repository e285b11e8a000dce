"""What a table of whole numbers means: a list, a 0/1 matrix, pairs, or one board a line."""

import dataclasses
import functools
import math
import re
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import Reading, Request, Rival, Where, extent, from_columns, from_squares, noted
from gpuqueens.formats.pairs import read_pairs, split_boards

_INDEX_NAME = re.compile(rb'(?i)\s*+(?:"")?[,;]|[\s"|]*+(?:no|nr|#|id|idx|index|unnamed)\b')


@dataclass(frozen=True, eq=False)
class Table:
    """A 2-D array of integers, and what its file's layout says about it."""

    values: Array
    where: Where
    binary: bool = False  # from a .npy
    listed: bool = False  # laid out as we write many boards
    breaks: tuple[Array, Array] | None = None  # the lines that may start a board: after a title, or a newline
    header: bytes | None = None  # the words above a table with no brackets, which may have numbered rows and columns
    commas: bool = False

    def part(self, top: int, left: int) -> "Table":
        """Without its first lines and columns."""
        width = self.values.shape[1]

        def where(index: int) -> str:
            return self.where((index // (width - left) + top) * width + index % (width - left) + left)

        return Table(self.values[top:, left:], where, header=self.header if top else None)


def counts_up(values: Array) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return bool(values[0] < 2 and values[-1] == values[0] + len(values) - 1 and (np.diff(values) == 1).all())


def read_table(table: Table, request: Request) -> Reading:
    if request.format != "auto":
        return _READERS[request.format](table, request)
    if table.header is not None and (reading := _numbered(table, request)):
        return reading
    first, *others = _formats(table)
    reading = _READERS[first](table, request)
    rivals = [
        Rival(f"--input-format {name} reads it that way", functools.partial(_READERS[name], table, request))
        for name in others
    ]
    values = table.values.ravel("K") if table.header is not None and 1 in table.values.shape else ()
    if len(values) > 4 and values[0] in (0, len(values) - 1) and (values[0] or table.values.shape[1] == 1):
        advice = f"if the first number is {'the size' if values[0] else 'a heading'}, remove it"
        rest = Table(values[None, 1:], table.where)
        rivals.append(Rival(f"{advice}; if not, give --input-format list", lambda: read_table(rest, request)))
        if not values[0] and not values[1:].all() and values.max() < len(values) - 1:
            return noted(reading, f"the numbers also make a list of n = {len(values) - 1}; {advice}")
    if first == "list" and "grid" in others and np.count_nonzero(table.values) ** 2 == table.values.size > 9:
        return noted(reading, "this may be a 0/1 matrix on one line; --input-format grid reads it that way")
    return dataclasses.replace(reading, rivals=(*reading.rivals, *rivals))


def _numbered(table: Table, request: Request) -> Reading | None:
    """The reading, if the first line numbers the columns or the first column numbers the lines."""
    values, (height, width) = table.values, table.values.shape
    named = bool(_INDEX_NAME.match(table.header or b""))
    if width == 2 and named and counts_up(np.sort(values[:, 0])):  # a series
        return read_pairs(values[:, 0], values[:, 1], None, "list", request, lambda i: table.where(2 * i), True)
    if width < 4:
        return None
    index = values[:, 0]
    if height > 1 and counts_up(values[0, 1:] if height == width else values[0]):
        if height > 2 and values[1:, 1:].max() < 2:
            return read_table(table.part(1, 0), request)
        if table.commas and values[0, 0] == 0 and values[0, 1] == 1 and not table.header:
            advice = "was taken as a header; if it is a board, give --input-format boards"
            return noted(read_table(table.part(1, 0), request), f"{table.where(0)} {advice}")
    if table.header != b"," and not ((named or height > 1) and (counts_up(index) or counts_up(index[::-1]))):
        return None
    low, high = int(values[:, 1:].min()), int(values[:, 1:].max())
    if high < 2 and height == width - 1:
        return read_table(
            table.part(0, 1), request._replace(base=int(index.min() > 0) if request.base is None else request.base)
        )
    if table.header == b"," or (low < 2 and (high - low == width - 2 or (named and high - low < width - 2))):
        reading = read_table(table.part(0, 1), request)
        return dataclasses.replace(reading, labels=index) if reading.count == height else reading
    return None


def _formats(table: Table) -> list[str]:
    """The readings that the table's shape allows, best first."""
    height, width = table.values.shape
    size = height * width
    low, high = extent(table.values)
    bits = low >= 0 and high <= 1
    if size == 1:
        return ["list"]
    if width == 1 and bits and low == high:
        return ["boards"] if table.listed or table.binary else ["list", "boards"]
    if bits and not table.binary and _is_flat(table.values) and (height > 1 or table.header is not None):
        return ["grid"]
    if height == 1 or width == 1:
        square = bits and math.isqrt(size) ** 2 == size
        paired = size % 2 == 0 and high <= size // 2 and not table.binary
        return ["list"] + ["grid"] * square + ["pairs"] * paired
    if table.listed and high <= width - (low == 0) and not (bits and height == width > 2):
        formats = ["boards"]
    elif bits and (height == width or (width > 2 and not table.binary)):
        formats = ["grid"]
    elif width == 2:
        formats = ["pairs"]
    else:
        formats = ["boards"]
    return formats + ["pairs"] * (height == 2 and width > 2) + ["list"] * (high >= size - 1)


def _is_flat(bits: Array) -> bool:
    """Whether each line is a whole 0/1 matrix, with about n ones in its n * n numbers."""
    return bits.shape[1] > 9 and round(np.count_nonzero(bits) / len(bits)) ** 2 == bits.shape[1]


def _list(table: Table, request: Request) -> Reading:
    form = ".npy array" if table.binary else "list"
    return from_columns(table.values.reshape(1, -1), form, request.base, int(not table.binary), table.where)


def _boards(table: Table, request: Request) -> Reading:
    form = ".npy array" if table.binary else "lists"
    if request.lenient:  # most boards hold either a 0 or an n, whatever a few wrong ones hold
        (count, n), base = table.values.shape, request.base
        if base is None:
            lead = np.count_nonzero(table.values == n) - np.count_nonzero(table.values == 0)
            base = int(lead > 0 if lead else not table.binary)
        return Reading(f"{base}-based {form}", n, count, base, table.values.astype(np.int64) - base, many=True)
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
    if values.min() < 0 or values.max() > 1:
        index = first_where(values, lambda part: (part < 0) | (part > 1))
        raise InputError(f"{table.where(index)}: a 0/1 matrix cannot hold {values.flat[index]}")
    if not table.binary and _is_flat(values):
        values = values.reshape(-1, math.isqrt(values.shape[1]))
    elif 1 in values.shape and math.isqrt(values.size) ** 2 == values.size:
        values = values.reshape(math.isqrt(values.size), -1)
    height, n = values.shape
    across = 1 if table.binary else round(np.count_nonzero(values) / height)
    if across > 1 and n % across == 0 and n > 3 * across and height % (n // across) == 0:
        size = n // across  # matrices side by side, if each has a queen in every row
        if (parts := values.reshape(-1, size, across, size).swapaxes(1, 2)).any(3).all():
            reading = _matrix(Table(parts.reshape(-1, size), table.where), request)
            return noted(reading, f"this was taken as matrices side by side, {across} across")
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
