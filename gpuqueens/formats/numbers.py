"""Reads boards that are written as numbers, by cutting the numbers into the lines of a table.

Brackets, labels and line ends part them. A list may be wrapped over lines, and a table may have sizes and numbered
rows and columns around it, which are no part of any board.
"""

import re
from dataclasses import replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import MIXED_SIZES, Reading, Request, in_doubt
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.scanning import (
    BRACKET,
    INSIDE,
    JOINED,
    LABEL,
    NEWLINE,
    SEMICOLON,
    TITLE,
    TWO_CLOSED,
    Numbers,
    scan,
)
from gpuqueens.formats.tables import counts_up, read_subscripted, read_table, refuse_if_solution, whole_numbers
from gpuqueens.formats.text import Text

_INDEX_NAME = re.compile(r"""(?i)[\s"|]*+(?:no|nr|id|idx|index|unnamed)\b(?:\.|  |[": 0]*+[,;|\t])""")
_TUPLE_OF_ARRAYS = re.compile(r"\s*+\(\s*+\(\[")  # as from numpy.nonzero


def read_numbers(text: Text, request: Request, heading: str = "") -> Reading:
    """The boards in a text that has no words. `heading` is the line above them."""
    numbers = scan(text)
    if request.format != "list":
        numbers, request = _without_lone_numbers(numbers, request)
    numbers = replace(numbers, values=whole_numbers(numbers.values, numbers.where, request))
    values, size = numbers.values, len(numbers.values)
    if request.format == "list":
        return read_table(numbers.table(size), request)
    starts = _line_starts(numbers)
    width, joined = _width(starts), numbers.gaps[1:] & JOINED > 0
    if request.format != "boards" and joined.any() and (width == 2 or not (joined | starts[1:]).all()):  # not 2-4-1-3
        for wrong in np.flatnonzero(np.append(joined, False) != np.resize([True, False], size))[:1].tolist():
            raise InputError(f"{numbers.where(wrong)}: expected `row: column`")
        return _pairs(numbers, request, _boards_of_pairs(numbers, NEWLINE | BRACKET))
    is_bare = not numbers.gaps[0] & INSIDE and not request.listed
    if request.format == "auto" and is_bare and starts[1:].any():
        first = int(starts[1:].argmax()) + 1
        if _width(starts[first:]) == first + 1 and counts_up(values[:first]) and (first > 2 or values[0] == 0):
            return _indexed(numbers.only(slice(first, None)), first + 1, request)  # pandas's header has no corner
        if width != 2 and not _names_an_index(heading, width) and (length := _wrapped_length(numbers, starts)):
            return _unwrapped(numbers, starts, length, request, text)
    if not width:
        raise _ragged(numbers, starts)
    if width == size or (width == 1 and values.min() != values.max()):
        _require_unbroken(numbers, size)
    may_be_pairs = request.format in ("auto", "pairs")
    if is_bare and may_be_pairs and (reading := _numbered(numbers, width, request, heading, text)):
        return reading
    if width == 2 and may_be_pairs and (boards := _boards_of_pairs(numbers, NEWLINE)) is not None:
        return _pairs(numbers, request, boards)
    if _TUPLE_OF_ARRAYS.match(text.chars) and size == 2 * width and (values[: width - 1] <= values[1:width]).all():
        request = request._replace(format="pairs")
    return read_table(numbers.table(width), request)


def _line_starts(numbers: Numbers) -> Array:
    """Which numbers start a line: after a bracket or a label, on a new line outside brackets, or as in `[1 0; 0 1]`."""
    gaps = numbers.gaps
    starts: Array = (gaps & (BRACKET | LABEL) > 0) | (gaps & (NEWLINE | INSIDE) == NEWLINE)
    starts[0] = True
    for flag in (SEMICOLON, NEWLINE) if gaps[0] & INSIDE or not starts[1:].any() else ():
        width = _width(finer := starts | (gaps & flag > 0))
        is_matrix = width**2 == _width(starts) and numbers.values.max() <= 2 < width
        if 1 < width < _width(starts) and (flag == SEMICOLON or is_matrix):
            return np.asarray(finer)
    return starts


def _width(starts: Array) -> int:
    """The length that all lines share, or 0."""
    width, extra = divmod(len(starts), max(1, int(np.count_nonzero(starts))))
    return width if width and not extra and starts[::width].all() else 0


def _without_lone_numbers(numbers: Numbers, request: Request) -> tuple[Numbers, Request]:
    """Drops the numbers that stand alone on their lines, if they are sizes, counts, serial numbers or times."""
    values, gaps, starts = numbers.values, numbers.gaps, _line_starts(numbers)
    if starts.all() or not (alone := starts & np.append(starts[1:], True) & (gaps & INSIDE == 0)).any():
        return numbers, request
    at, lone, rest = np.flatnonzero(alone), values[alone].astype(float), numbers.only(~alone)
    below, width = np.diff(at, append=len(values)) - 1, _width(starts[~alone])
    lines = np.count_nonzero(starts & ~alone)
    are_sizes = (below == lone) | ((below == lone * width) & ((width == 2) | (width == lone)))
    if not at[0] and are_sizes.all() and below.all():
        rest.gaps[at - np.arange(len(at))] |= TITLE | LABEL
        return rest, request._replace(n=request.n or (int(lone[0]) if lone.min() == lone.max() else None))
    are_counts = not at[0] and width > 3 and (lone.tolist() == [lines] or (counts_up(lone) and (below == width).all()))
    cannot_be_column = lone[0] % 1 or (lines > 1 and lone[0] > width)
    is_total = at[0] == len(rest.values) and 3 < width >= rest.values.max() and cannot_be_column
    beside_brackets = (rest.gaps & INSIDE).all() and (gaps[at[at > 0]] & NEWLINE).all() and len(at) < 4 + lines
    return rest if are_counts or is_total or beside_brackets else numbers, request


def _wrapped_length(numbers: Numbers, starts: Array) -> int:
    """The length of the lists, if each takes several lines; else 0. Boards a line would repeat each other's values."""
    values, labels, firsts = numbers.values, numbers.gaps & LABEL > 0, np.flatnonzero(starts)
    lines_are_boards = (np.maximum.reduceat(values, firsts) <= np.diff(firsts, append=len(values))).all()
    if starts.all() or values.min() < 0 or lines_are_boards:
        return 0
    high, labelled = int(values.max()), _width(labels)
    for length in (labelled, len(values), high + int(values.min() == 0)):
        fits = length // 2 + 1 < high <= length and len(values) % length == 0
        if fits and starts[::length].all() and not labels.reshape(-1, length)[:, 1:].any():
            seen = np.zeros((len(values) // length, length + 1), bool)
            seen[np.arange(len(seen))[:, None], values.reshape(-1, length)] = True
            if length == labelled or 4 * np.count_nonzero(seen) > 3 * len(values):
                return length
    return 0


def _unwrapped(numbers: Numbers, starts: Array, length: int, request: Request, text: Text) -> Reading:
    _require_unbroken(numbers, length)
    reading = read_table(numbers.table(length), request)
    if starts[-1] and reading.count == 1 and not re.search(r",\s*+\d++\W*+\Z", text.chars[-200:]):
        advice = "remove the last number if it is a count, or else give --input-format list"
        refuse_if_solution(reading, numbers.only(slice(-1)).table(length - 1), request, advice)
    return replace(reading, form=f"{reading.form} over {starts.sum()} lines")


def _require_unbroken(numbers: Numbers, length: int) -> None:
    """No list of this length may have a line of words in it."""
    for board, index in np.argwhere(numbers.gaps.reshape(-1, length)[:, 1:] & TITLE)[:1].tolist():
        cause = "the text just above this breaks the list in two; remove it, or give --input-format list to skip it"
        raise InputError(f"{numbers.where(board * length + index + 1)}: {cause}")


def _ragged(numbers: Numbers, starts: Array) -> InputError:
    lengths = np.diff(firsts := np.flatnonzero(starts), append=len(starts))
    usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
    odd = int((lengths != usual).argmax())
    count = "1 number" if lengths[odd] == 1 else f"{lengths[odd]} numbers"
    return InputError(f"{numbers.where(int(firsts[odd]))}: {count} here, where other lines have {usual}; {MIXED_SIZES}")


def _boards_of_pairs(numbers: Numbers, line_breaks: int) -> Array | None:
    rows = numbers.only(slice(None, None, 2))
    return split_boards(rows.values, rows.gaps & (TITLE | TWO_CLOSED) > 0, rows.gaps & line_breaks > 0, rows.where)


def _pairs(numbers: Numbers, request: Request, boards: Array | None) -> Reading:
    rows = numbers.only(slice(None, None, 2))
    return read_pairs(rows.values, numbers.values[1::2], boards, request, rows.where)


def _names_an_index(heading: str, width: int) -> bool:
    """Whether the first cell of a table's header is empty, or a word such as `id`."""
    cells = re.split("[,;\t]", heading)
    return bool(_INDEX_NAME.match(heading)) or (len(cells) >= max(2, width) and not cells[0].strip(' "'))


def _indexed(numbers: Numbers, width: int, request: Request) -> Reading:
    """A table whose first column numbers its lines."""
    index, rest = numbers.values[::width], numbers.table(width).part(0, 1)
    if width == 2:
        return read_subscripted(index, rest.values[:, 0], None, request, rest.where)
    if rest.has_two_values and len(index) == width - 1 and counts_up(np.sort(index)):
        return read_table(replace(rest, values=rest.values[index.argsort()]), request)  # the rows of a matrix
    reading = read_table(rest, request)
    return replace(reading, labels=index) if reading.count == len(index) else reading


def _numbered(numbers: Numbers, width: int, request: Request, heading: str, text: Text) -> Reading | None:
    """The reading, if the first line numbers the columns or the first column numbers the lines."""
    table, named = numbers.table(width), _names_an_index(heading, width)
    header, index, body = table.values[0], table.values[:, 0], numbers.only(slice(width, None))
    if width == 2 and named and counts_up(np.sort(index)):
        return _indexed(numbers, width, request)
    if width < 4 or request.format != "auto":
        return None
    if len(index) > 3 and counts_up(header[1:]) and table.part(1, 1).has_two_values:  # a matrix
        return _numbered(body, width, request, heading, text) or read_table(body.table(width), request)
    if len(index) > 1 and counts_up(header) and not heading and "," in text.chars[:4096]:
        advice = "remove this line if it is a header, or else give --input-format boards"
        if (below := read_table(body.table(width), request)).is_valid():
            raise in_doubt(numbers.where(0), below, read_table(table, request), advice)
    if not named and not (len(index) > 1 and (counts_up(index) or counts_up(index[::-1]))):
        return None
    rest = table.part(0, 1)
    low, high = rest.extent
    if not (rest.has_two_values or (low < 2 and high - low == width - 2) or (named and low < 2 and high < width)):
        return None  # the other columns are no boards by themselves
    if named or len(index) > 2:
        return _indexed(numbers, width, request)
    advice = "remove the first column if it numbers the lines, or else give --input-format boards"
    refuse_if_solution(reading := read_table(table, request), rest, request, advice)
    return reading
