"""What an array of numbers means: n² squares, a list of columns, (row, column) pairs, or one board a line.

Text, .npy files and the fields of records all end here. The likeliest reading is taken. If that is invalid while
another likely one is a solution, there is no verdict.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import MAX_N, Array, first_where, slices
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import LEAST_MEANT, MAX_GRID, Reading, Request, Where, from_queens, in_doubt
from gpuqueens.formats.pairs import read_pairs
from gpuqueens.formats.text import WHOLE_WITHIN

BLANK = -(2**31)  # an empty row of a problem that is written `_` or null, and so tells nothing of the base


@dataclass(frozen=True, eq=False)
class Table:
    """A 2-D array of numbers."""

    values: Array
    where: Where
    binary: bool = False  # from an array, which is 0-based unless it shows otherwise
    bracketed: bool = False  # each line is closed off, as in an array

    @functools.cached_property
    def extent(self) -> tuple[int, int]:
        """The least and greatest value: one pass over a mapped file, in steps that let Ctrl-C through."""
        flat = self.values.ravel("K")
        ends = [int(end) for piece in slices(flat.size, 1 << 18) for end in (flat[piece].min(), flat[piece].max())]
        return min(ends), max(ends)

    @functools.cached_property
    def has_two_values(self) -> bool:
        """Whether it holds at most two different values, as squares do."""
        (low, high), flat = self.extent, self.values.ravel("K")
        return high - low < 2 or all(((flat[at] == low) | (flat[at] == high)).all() for at in slices(flat.size))

    def part(self, top: int, left: int) -> "Table":
        """Without its first lines and columns."""
        values, skipped, where = self.values[top:, left:], top * self.values.shape[1] + left, self.where
        return replace(self, values=values, where=lambda i: where(i + skipped + i // values.shape[1] * left))

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.where(index)}: {cause}")


def counts_up(values: Array) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return bool(values[0] in (0, 1) and (np.diff(values.astype(np.int64)) == 1).all())


def whole_numbers(values: Array, where: Where, request: Request) -> Array:
    if values.dtype.kind != "f":
        return values.view(np.uint8) if values.dtype.kind == "b" else values
    with np.errstate(invalid="ignore"):
        nearest = np.rint(values)
        whole = (np.abs(values - nearest) <= WHOLE_WITHIN) & (np.abs(values) <= np.float64(MAX_N))
    if not whole.all() and request.purpose != "answers":
        value = float(values.flat[index := int(whole.argmin())])
        raise InputError(
            f"{where(index)}: {value:g} is {'off any board' if abs(value) > MAX_N else 'not a whole number'}"
        )
    return np.where(whole, nearest, -1).astype(np.int64)


def read_array(values: Array, where: Where, request: Request, binary: bool = False) -> Reading:
    """An array of any shape: one line, many lines, a stack of matrices, or a stack of pairs."""
    if request.format == "chess":
        raise InputError("this holds numbers, not chess squares; leave out --input-format")
    shape, values = values.shape, whole_numbers(values, where, request)
    stacked = len(shape) == 3 and shape[2] in (shape[1], 2, 1)
    if not (len(shape) in (1, 2) or stacked) or not values.size or shape[-1] > MAX_N:
        raise InputError(f"an array of shape {shape} is not a board, boards or a stack of matrices")
    table = Table(values.reshape(-1, shape[-1]), where, binary, bracketed=len(shape) > 1)
    if stacked and shape[1] == shape[2] and (shape[2] != 2 or table.extent[1] < 2):
        return _matrices(table, request, shape[2])
    if stacked and shape[2] == 2:
        boards = np.repeat(np.arange(shape[0]) + (not binary), shape[1])
        return read_pairs(table.values[:, 0], table.values[:, 1], boards, request, lambda index: where(2 * index))
    reading = read_table(replace(table, values=values.reshape(shape[:2])) if stacked else table, request)
    return replace(reading, many=True) if shape == (1, reading.n) else reading


def read_table(table: Table, request: Request) -> Reading:
    if request.format != "auto":
        return _READERS[request.format](table, request)
    reading = _READERS[_likeliest(table, request)](table, request)
    for advice, format, other in _rivals(table) if request.purpose == "boards" and not request.listed else ():
        refuse_if_solution(reading, other, request._replace(format=format), advice)
    return reading


def refuse_if_solution(reading: Reading, table: Table, request: Request, advice: str) -> None:
    """Raises if the reading is invalid, and this other table is a solution."""
    try:
        other = read_table(table, request)
    except InputError:
        return
    if (other.n >= LEAST_MEANT or other.count > 1) and other.is_valid() and not reading.is_valid():
        raise in_doubt(table.where(0), reading, other, advice)


def _likeliest(table: Table, request: Request) -> str:
    (height, width), size, (low, high) = table.values.shape, table.values.size, table.extent
    if request.listed:
        return "grid" if _holds_squares(table, width, request) else "boards"
    if width == 1 and low == high and table.bracketed and request.purpose != "problem":
        return "boards"  # of n = 1
    if height == 1 or width == 1:
        return "grid" if _holds_squares(table, size, request) else "list"
    bits = low >= 0 and high <= 1
    if table.has_two_values and height % width == 0 and (bits or (width > 3 and low != high)):
        return "grid" if width > 2 or height == 2 else "pairs"
    if _holds_squares(table, width, request) or (bits and width > 2 and not table.binary):
        return "grid"
    return "pairs" if width == 2 else "boards"


def _holds_squares(table: Table, length: int, request: Request) -> bool:
    """Whether a line of this length is a whole board of squares. Raises if it is likely neither that nor a list."""
    (low, high), side = table.extent, math.isqrt(length)
    if length < 10 or request.n == length:
        return False
    if request.n:
        return request.n**2 == length and table.has_two_values
    if low == high:
        if request.purpose == "problem" and side**2 == length and low >= 0:
            raise table.error(0, f"these {length} values could be rows, or the squares of n = {side}; give N")
        return False
    if request.purpose == "problem" and (low < 0 or (low == 0 and high > 1) or side**2 != length):
        marks = table.values[table.values > (-1 if low < 0 else 0)]
        if len(np.unique(marks)) == len(marks):  # no two presets share a column
            return False
    if table.has_two_values and side**2 == length:
        return True
    few = 2 + (side**2 == length)  # different values, which are too few for a list of columns
    unlikely = length > 15 and request.purpose != "answers" and len(np.unique(table.values.ravel("K")[:4096])) <= few
    if unlikely and len(tokens := np.unique(table.values)) <= few:
        cause = f"{length} numbers that are all in {tokens.tolist()} are neither n² squares of two kinds nor likely"
        raise table.error(0, f"{cause} a list of columns; if they are a list, give --input-format list")
    return False


def _rivals(table: Table) -> Iterator[tuple[str, str, Table]]:
    """The less likely readings that the table's shape allows, each with advice and its format."""
    values, (height, width), size, (low, high) = table.values, table.values.shape, table.values.size, table.extent
    choose = "give --input-format {} for the first, or --input-format {} for the second".format
    if height == 1 or width == 1:
        if size % 2 == 0 and high <= size // 2:
            yield choose("list", "pairs"), "pairs", table
        if low == high and width == 1:
            yield choose("list", "boards"), "boards", table
        if size > 4 and (values[0, 0] == size - 1 or (values[0, 0] == 0 and width == 1)) and not table.binary:
            advice = "remove the first number if it is a size or a heading, or else give --input-format list"
            yield advice, "list", replace(table, values=values.reshape(1, -1)).part(0, 1)
        return
    taken = "pairs" if width == 2 else "boards"
    if height == 2 < width and (counts_up(values[0]) or counts_up(values[1]) or width > 7):
        yield choose("boards", "pairs"), "pairs", table
    if high >= size - 1:
        yield choose(taken, "list"), "list", table
    if width == 2 and not values[:, 1].any():
        yield "write whole numbers without a decimal comma", "list", replace(table, values=values[:, :1])
    if table.has_two_values and width > 15 and height % (side := math.isqrt(width)) == 0 and side**2 == width:
        beside = values.reshape(-1, side, side, side).swapaxes(1, 2).reshape(-1, side)
        yield "if these matrices are side by side, put one below the other", "grid", replace(table, values=beside)


def _lists(table: Table, request: Request, many: bool) -> Reading:
    """With no base given, a 0 or an n decides."""
    (low, high), base = table.extent, request.base
    count, n = (values := table.values if many else table.values.reshape(1, -1)).shape
    if request.purpose == "problem":
        return _partial_lists(replace(table, values=values.astype(np.int64)), request)
    if request.purpose == "answers":  # most boards hold either a 0 or an n, whatever a few wrong ones hold
        values, lead = values.astype(np.int64), np.count_nonzero(values == n) - np.count_nonzero(values == 0)
        low, high = int(lead >= 0), n * int(lead > 0)
    if base is None:
        base = 0 if low <= 0 else 1 if high >= n else int(not table.binary)
    if request.purpose == "boards" and (low < base or high > n - 1 + base):
        index = first_where(values, lambda part: (part < base) | (part > n - 1 + base))
        cause = f"{values.flat[index]} is off a board of n = {n}, whose columns run from {base} to {n - 1 + base}"
        if request.base is None and values.flat[index] == n and low == 0:
            cause += f" since there is a 0 ({table.where(first_where(values, lambda part: part == 0))})"
        raise table.error(index, cause)
    form = f"{base}-based {'.npy array' if table.binary else 'lists' if many else 'list'}"
    return Reading(form, n, count, base, values - values.dtype.type(1) if base else values, many=many)


def _partial_lists(table: Table, request: Request) -> Reading:
    """The presets of a problem. An empty row holds -1 in a 0-based list, 0 in a 1-based one, or BLANK in either."""
    (count, n), values = table.values.shape, table.values
    zeros, blanks = np.count_nonzero(values == 0), values == BLANK
    if -1 in values or request.base == 0 or (zeros and blanks.any()):
        base = 0
    elif zeros > count or n in values or request.base == 1 or blanks.all():
        base = 1
    elif zeros:
        raise table.error(0, "the 0 could be a column or an empty row; count from 0, with -1 for an empty row")
    else:
        raise table.error(0, "these columns could count from 0 or from 1; mark empty rows with -1, or with 0")
    filled = ~blanks & (values != base - 1)
    if (off := filled & ((values < base) | (values >= n + base))).any():
        cause = f"{values[off][0]} is off a board of n = {n}: use {base} to {n - 1 + base}"
        raise table.error(int(off.argmax()), cause)
    boards, rows = np.nonzero(filled)
    return from_queens(boards, rows, values[filled] - base, form="partial list", n=n, count=count, base=base)


def _squares(table: Table, request: Request) -> Reading:
    """Matrices one below the other, or each on a line of its own."""
    (height, width), side = table.values.shape, math.isqrt(table.values.shape[1])
    if 1 in (height, width) and math.isqrt(table.values.size) ** 2 == table.values.size:
        return _matrices(table, request, math.isqrt(table.values.size))
    queens = _queens_among(table)
    per_line = np.count_nonzero(queens) / height
    if side**2 == width > 4 and (
        request.listed or per_line > math.sqrt(side) or (height % width and abs(per_line - 1) > 0.1)
    ):
        return _matrices(table, request, side)
    if 1 < (across := round(per_line)) < width / 3 and width % across == 0 and height % (width // across) == 0:
        raise table.error(0, f"these look like {across} matrices side by side; put one below the other")
    if height % width:
        cause = f"the matrix ends after {height} rows of {width} squares, but a board is square"
        raise table.error((height - 1) * width, f"{cause}; --input-format boards reads one board a line")
    return _matrices(table, request, width)


def _queens_among(table: Table) -> Array:
    """Of two values, the rarer is the queen. Up to n = 3, where it may not be, the larger is."""
    (low, high), values = table.extent, table.values
    if not table.has_two_values:
        usual = np.unique(values)[np.unique(values, return_counts=True)[1].argsort()[-2:]]
        index = first_where(values, lambda part: ~np.isin(part, usual))
        raise table.error(index, f"a matrix of {min(usual)} and {max(usual)} cannot hold {values.flat[index]}")
    larger: Array = values == max(high, 1) if low == high else values == high
    is_commoner = low != high and values.size > 9 and 2 * np.count_nonzero(larger) > values.size
    return ~larger if is_commoner else larger


def _matrices(table: Table, request: Request, n: int) -> Reading:
    if n > MAX_GRID and not table.binary:
        raise InputError(f"a text matrix may be up to {MAX_GRID} wide, not {n}; give the board as a list")
    queens, (low, high) = _queens_among(table).reshape(-1, n, n), table.extent
    form = "0/1 matrix" if low >= 0 and high <= 1 else f"matrix of {low} and {high}"
    base = int(not table.binary) if request.base is None else request.base
    return from_queens(*np.nonzero(queens), form=form, n=n, count=len(queens), base=base)


def _pairs(table: Table, request: Request) -> Reading:
    values, (height, width) = table.values, table.values.shape
    if width != 2 and height == 2:
        return read_pairs(values[0], values[1], None, request, table.where)
    if width != 2 and (min(height, width) > 1 or values.size % 2):
        raise table.error(0, f"{height} by {width} numbers do not make (row, column) pairs")
    return read_pairs(values.ravel()[::2], values.ravel()[1::2], None, request, lambda index: table.where(2 * index))


def read_subscripted(rows: Array, values: Array, boards: Array | None, request: Request, where: Where) -> Reading:
    """A list whose entries carry subscripts, which may count from 0 while the values count from 1."""
    count = 1 if boards is None else len(np.unique(boards))
    order = np.lexsort([rows] if boards is None else [rows, boards])
    if len(rows) % count == 0 and request.n in (None, len(rows) // count, math.sqrt(len(rows) // count)):
        subscripts = rows[order].reshape(count, -1)
        if counts_up(subscripts[0]) and (subscripts == subscripts[0]).all():
            table = Table(values[order].reshape(count, -1), lambda index: where(int(order[index])))
            with contextlib.suppress(InputError):  # a value off this board shows that the last rows are missing
                return replace(read_table(table, request._replace(format="auto", listed=True)), many=count > 1)
    return read_pairs(rows, values, boards, request, where)


_READERS: dict[str, Callable[[Table, Request], Reading]] = {
    "list": functools.partial(_lists, many=False),
    "boards": functools.partial(_lists, many=True),
    "pairs": _pairs,
    "grid": _squares,
}
