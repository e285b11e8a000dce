"""What a table of whole numbers means: a list, a 0/1 matrix, pairs, or one board a line, perhaps numbered."""

import functools
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import MAX_NARROW_N, Array, first_where, pieces
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import MAX_GRID, Reading, Request, Rival, Where, from_squares, noted
from gpuqueens.formats.tokens import NEWLINE, TITLE, TWO_CLOSED

LABELLED = b":"  # the header of lines whose labels have ended, so that no serial number can follow
_INDEX_NAME = re.compile(rb'(?i) *+(?:"")?[,;\t]|[\s"|]*+(?:no|nr|id|idx|index|unnamed)\b(\.|  |[": 0]*+[,;|\t])?')


@dataclass(frozen=True, eq=False)
class Table:
    """A 2-D array of integers, and what its file's layout says about it."""

    values: Array
    where: Where
    binary: bool = False  # from a .npy
    listed: bool = False  # laid out as we write many boards
    gaps: Array | None = None  # the flags of each line's first number
    header: bytes | None = None  # the words above text with no brackets, whose rows and columns may be numbered
    commas: bool = False
    paired: int = 0  # two lines are the rows and the columns (1), or the columns and the rows (-1)
    subscripts: bool = False  # the first of two columns is an index, which need not count from the second's base

    @functools.cached_property
    def extent(self) -> tuple[int, int]:
        """The least and greatest value: one pass over a mapped file, in steps that let Ctrl-C through."""
        flat = self.values.ravel("K")
        ends = [int(end) for piece in pieces(flat.size, 1 << 18) for end in (flat[piece].min(), flat[piece].max())]
        return min(ends), max(ends)

    def part(self, top: int, left: int) -> "Table":
        """Without its first lines and columns."""
        values, skipped, where = self.values[top:, left:], top * self.values.shape[1] + left, self.where
        return replace(self, values=values, where=lambda i: where(i + skipped + i // values.shape[1] * left), gaps=None)


def counts_up(values: Array) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return bool(values[0] < 2 and values[-1] == values[0] + len(values) - 1 and (np.diff(values) == 1).all())


def read_table(table: Table, request: Request) -> Reading:
    if request.format != "auto":
        return _READERS[request.format](table, request)
    if table.header not in (None, LABELLED) and (reading := _numbered(table, request)):
        return reading
    (first, *others), values, size = _formats(table), table.values, table.values.size
    read = {name: functools.partial(read_table, table, request._replace(format=name)) for name in (first, *others)}
    doubts: list[str | Rival] = [Rival(f"--input-format {name} reads it that way", read[name]) for name in others]
    if first == "list" and "grid" in others and _is_flat(values.reshape(1, -1)):
        doubts = ["this may be a 0/1 matrix on one line; --input-format grid reads it that way"]
    elif first == "list" and table.header is not None and size > 4 and values[0, 0] in (size - 1, values.shape[1] - 1):
        rest = Table(values.reshape(1, -1)[:, 1:], table.where)
        advice = f"if the first number is {'the size' if values[0, 0] else 'a heading'}, remove it"
        doubts.append(Rival(f"{advice}; if not, give --input-format list", lambda: read_table(rest, request)))
        if values[0, 0] == 0 == rest.extent[0] and rest.extent[1] == size - 2:
            doubts[-1] = f"the other numbers make a list of n = {size - 1}; {advice}"
    return noted(read[first](), *doubts)


def _numbered(table: Table, request: Request) -> Reading | None:
    """The reading, if the first line numbers the columns or the first column numbers the lines."""
    values, (height, width) = table.values, table.values.shape
    index, named, rest = values[:, 0], _INDEX_NAME.match(table.header or b""), replace(table.part(0, 1), header=None)
    named = named if named and (named[1] or len(re.split(rb"[\s,;|]++", named.string)) >= width) else None  # no title
    if width == 2 and named and counts_up(np.sort(index)):
        return _pairs(replace(table, subscripts=True), request)
    if width < 4 or (table.paired and height == 2):
        return None
    if width - height in (1, 2) and height > 3 and counts_up(np.sort(values[:, -1])) and values[:, 1:-1].max() < 2:
        return read_table(replace(table, values=values[:, :-1]), request)  # a matrix, numbered on the right
    if height > 1 and counts_up(values[0, 1:]) and table.header != b",":
        if height > 3 and values[1:, 1:].max() < 2:
            return read_table(table.part(1, 0), request)
        if table.commas and not table.header and values[0, :2].tolist() == [0, 1]:
            advice = "was taken as a header; if it is a board, give --input-format boards"
            return noted(read_table(replace(table.part(1, 0), commas=False), request), f"{table.where(0)} {advice}")
    if table.header != b"," and not ((named or height > 1) and (counts_up(index) or counts_up(index[::-1]))):
        return None
    low, high = rest.extent
    if high < 2 and height == width - 1:
        return read_table(rest, request._replace(base=int(index.min() > 0) if request.base is None else request.base))
    if table.header == b"," or (low < 2 and (high - low == width - 2 or (named and high - low < width - 2))):
        reading = read_table(rest, request)
        if table.header != b"," and not named and height <= width:
            reading = noted(reading, "the first column was taken as serial numbers; if not, give --input-format boards")
        return replace(reading, labels=index) if reading.count == height else reading
    return None


def _formats(table: Table) -> list[str]:
    """The readings that the table's shape allows, best first."""
    (height, width), size, (low, high) = table.values.shape, table.values.size, table.extent
    bits = low >= 0 and high <= 1
    if width == 1 and (size == 1 or (bits and low == high)):
        return ["list"] if size == 1 else ["boards"] if table.listed or table.binary else ["list", "boards"]
    if bits and not table.binary and _is_flat(table.values) and (height > 1 or table.header is not None):
        return ["grid"]
    if height == 1 or width == 1:
        paired = size % 2 == 0 and high <= size // 2 and not table.binary
        return ["list"] + ["grid"] * (bits and math.isqrt(size) ** 2 == size) + ["pairs"] * paired
    if table.paired and height == 2 < width:
        return ["pairs"]
    listed = table.listed and high <= width - (low == 0) and not (bits and height == width > 2)
    grid = bits and (height == width or (width > 2 and not table.binary))
    first = "boards" if listed else "grid" if grid else "pairs" if width == 2 else "boards"
    return [first] + ["pairs"] * (height == 2 < width) + ["list"] * (high >= size - 1)


def _is_flat(bits: Array) -> bool:
    """Whether each line is a whole 0/1 matrix, with about n ones in its n * n numbers."""
    return bool(bits.shape[1] > 9 and round(np.count_nonzero(bits) / len(bits)) ** 2 == bits.shape[1])


def _lists(table: Table, request: Request) -> Reading:
    """With no base given, a 0 or an n decides."""
    many, (low, high), base = request.format == "boards", table.extent, request.base
    count, n = (values := table.values if many else table.values.reshape(1, -1)).shape
    if request.lenient:  # most boards hold either a 0 or an n, whatever a few wrong ones hold
        values, lead = values.astype(np.int64), np.count_nonzero(values == n) - np.count_nonzero(values == 0)
        low, high = int(lead >= 0), n * int(lead > 0)
    base = (0 if low <= 0 else 1 if high >= n else int(not table.binary)) if base is None else base
    if not request.lenient and (low < base or high > n - 1 + base):
        index = first_where(values, lambda part: (part < base) | (part > n - 1 + base))
        cause = f"{values.flat[index]} is off a board of n = {n}, whose columns run from {base} to {n - 1 + base}"
        if request.base is None and values.flat[index] == n and low == 0:
            cause += f" since there is a 0 ({table.where(first_where(values, lambda part: part == 0))})"
        raise InputError(f"{table.where(index)}: {cause}")
    form = f"{base}-based {'.npy array' if table.binary else 'list' + 's' * many}"
    return Reading(form, n, count, base, values - values.dtype.type(1) if base else values, many=many)


def _matrix(table: Table, request: Request) -> Reading:
    values = table.values
    if table.extent[0] < 0 or table.extent[1] > 1:
        index = first_where(values, lambda part: (part < 0) | (part > 1))
        raise InputError(f"{table.where(index)}: a 0/1 matrix cannot hold {values.flat[index]}")
    size = values.size if 1 in values.shape else values.shape[1] * (not table.binary and _is_flat(values))
    values = values.reshape(-1, math.isqrt(size)) if size and math.isqrt(size) ** 2 == size else values
    (height, n), (lines, columns) = values.shape, np.nonzero(values)
    if n > MAX_GRID and not table.binary:
        raise InputError(f"a text matrix may be up to {MAX_GRID} wide, not {n}; give the board as a list")
    across = len(lines) // height  # matrices side by side have a queen in every part of every line
    if 1 < across < n / 3 and n % across == 0 and values.reshape(height, across, -1).any(2).all():
        raise InputError(f"{table.where(0)}: these look like {across} matrices side by side; put one below the other")
    if height % n:
        cause = f"the 0/1 matrix ends after {height} rows of {n} squares, but a board is square"
        raise InputError(f"{table.where((height - 1) * n)}: {cause}; --input-format boards reads one board a line")
    base = int(not table.binary) if request.base is None else request.base
    reading = from_squares(lines // n, lines % n, columns, form="0/1 matrix", n=n, count=height // n, base=base)
    either = table.values.shape == (n, n * n) != values.shape
    return noted(
        reading, *["each line was taken as a matrix; put any that are side by side one below the other"] * either
    )


def _pairs(table: Table, request: Request) -> Reading:
    values, (height, width) = table.values, table.values.shape
    if width != 2 and height == 2:
        rows, columns = values[:: table.paired or 1]
        return read_pairs(rows, columns, None, request, table.where, "rows and columns")
    if width != 2 and (min(height, width) > 1 or values.size % 2):
        raise InputError(f"{table.where(0)}: {height} by {width} numbers do not make (row, column) pairs")
    rows, columns = values.reshape(-1, 2).T
    if table.subscripts:
        shift = int(columns.max() > rows.max()) if rows.min() == 0 else -int(columns.min() == 0)
        if int(rows.min()) + shift <= columns.min() and columns.max() <= int(rows.max()) + shift:
            rows = rows.astype(np.int64) + shift
    boards = None if table.gaps is None or width != 2 else split_boards(table.gaps, rows, lambda i: table.where(2 * i))
    return read_pairs(rows, columns, boards, request, lambda i: table.where(2 * i))


def read_pairs(
    rows: Array, columns: Array, boards: Array | None, request: Request, where: Where, form: str = "(row, column) pairs"
) -> Reading:
    """`boards` labels each pair's board. The size is as declared, or else the least that holds them."""
    low, high = min(int(rows.min()), int(columns.min())), max(int(rows.max()), int(columns.max()))
    base, limit = int(low > 0) if request.base is None else request.base, request.n or MAX_NARROW_N
    running = boards is None and columns.min() > 0 and rows[0] == 0 and counts_up(rows)  # as from enumerate()
    if running and base == 1:
        return read_pairs(rows.astype(np.int64) + 1, columns, None, request, where, form)
    if low < base or high - base >= limit:
        off, board = (low, f"that is numbered from {base}") if low < base else (high, f"of n = {limit}")
        raise InputError(f"{where(int(((rows == off) | (columns == off)).argmax()))}: {off} is off a board {board}")
    labels, boards = (None, None) if boards is None else np.unique(boards, return_inverse=True)
    n, count = request.n or high + 1 - base, 1 if labels is None else len(labels)
    name = f"{base}-based {form}"
    reading = from_squares(boards, rows - base, columns - base, form=name, n=n, count=count, base=base)
    advice = "if the rows count from 0 and the columns from 1, give --base 1"
    rival = Rival(advice, lambda: read_pairs(rows, columns, None, request._replace(base=1), where, form))
    doubt = (
        advice if running and high == len(rows) and not valid_boards(columns[None] - 1)[0] else rival
    )  # which speaks if valid
    return noted(replace(reading, labels=labels), *[doubt] * bool(running and request.base is None))


def split_boards(gaps: Array, rows: Array, where: Where) -> Array | None:
    """Each pair's board, from 1, if titles or else newlines part them into boards; None for one board."""
    for flag in (TITLE | TWO_CLOSED, NEWLINE):
        sizes = np.diff(np.concatenate([[-1], np.flatnonzero(gaps[1:] & flag), [len(rows) - 1]]))
        # Parts of one board hold its rows once between them; boards hold the same rows again.
        if len(sizes) > 1 and (flag != NEWLINE or sizes.min() > 3) and 2 * len(np.unique(rows)) <= len(rows) + 1:
            return np.repeat(np.arange(1, len(sizes) + 1), sizes)
        if len(sizes) > 1 and flag != NEWLINE:
            raise InputError(f"{where(int(sizes[0]))}: the text just above this breaks the board in two")
    return None


_READERS = {"list": _lists, "boards": _lists, "pairs": _pairs, "grid": _matrix}
