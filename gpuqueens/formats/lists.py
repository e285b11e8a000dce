"""Reads text whose board is written in numbers: finds its lines, and hands them on as a table."""

import dataclasses
import functools
import re

import numpy as np

from gpuqueens.core.arrays import Array, Tick
from gpuqueens.core.errors import InputError
from gpuqueens.formats import tokens
from gpuqueens.formats.headers import read_named
from gpuqueens.formats.model import Reading, Request, Rival, Where
from gpuqueens.formats.prose import isolate_numbers
from gpuqueens.formats.sheet import Sheet
from gpuqueens.formats.tables import Table, read_table
from gpuqueens.formats.tokens import BRACKET, COLON, INSIDE, NEWLINE, SEMICOLON, TITLE, TWO_CLOSED

_BOARDS_KEY = re.compile(rb'"boards"\s*:\s*\[')
_EMPTY_FIELD = re.compile(rb"\d *([,;]) *\1[ ,;]*\d")


def read_lists(sheet: Sheet, request: Request, tick: Tick) -> Reading | None:
    ours = sheet.has(_BOARDS_KEY)
    layout = isolate_numbers(sheet)
    if layout is None:
        return None
    values, gaps = tokens.tokenize(sheet, tick)
    where = functools.partial(tokens.locate, sheet)
    if ours and request.format == "auto":
        width = _width(_line_starts(gaps))
        if width and (width != 2 or request.n == 2) and (values.max() > 1 or request.base is not None):
            request = request._replace(format="boards")
    reading = _read(sheet, values, gaps, layout.header, request, where)
    return dataclasses.replace(reading, notes=layout.notes)


def _read(sheet: Sheet, values: Array, gaps: Array, header: bytes, request: Request, where: Where) -> Reading:
    if request.format == "list":
        return read_table(Table(values[None], where), request)
    colons = gaps[1:] & COLON > 0
    if colons.any() and request.format in ("auto", "pairs") and (len(values) == 2 or not colons.all()):
        return _dictionary(values, gaps, colons, request, where)
    starts = _line_starts(gaps)
    bracketed = bool(gaps[0] & INSIDE)
    if not starts[1:].any():
        starts = _inner_starts(values, gaps)
    width = _width(starts)
    if not bracketed and request.format == "auto":
        if (size := _size_line(values, starts)) is not None:
            return _read(sheet, values[1:], gaps[1:], header, request._replace(n=size), lambda i: where(i + 1))
        if width != 2 and _is_wrapped(values, starts, width):
            _refuse_titles(gaps, where)
            reading = read_table(Table(values[None], where), request)
            return dataclasses.replace(reading, form=f"{reading.form} over {starts.sum()} lines")
    if not width:
        raise _ragged(starts, where)
    table = values.reshape(-1, width)
    if named := read_named(table, header, request, where):
        return named
    firsts = gaps[::width]
    listed = bracketed and bool((firsts[1:] & NEWLINE).all()) and _is_flat(sheet)
    if 1 in table.shape and not listed:
        _refuse_titles(gaps, where)
    if len(table) == 1:
        _refuse_empty_fields(sheet)
    breaks = (firsts & (TITLE | TWO_CLOSED) > 0, firsts & NEWLINE > 0) if width == 2 else None
    reading = read_table(Table(table, where, listed=listed, breaks=breaks), request)
    if request.format == "auto" and 1 in table.shape and values[0] == len(values) - 1 > 3 and not bracketed:
        rest = functools.partial(read_table, Table(values[None, 1:], where), request)
        advice = "if the first number is the size, remove it; if not, give --input-format list"
        reading = dataclasses.replace(reading, rivals=(*reading.rivals, Rival(advice, rest)))
    return reading


def _line_starts(gaps: Array) -> Array:
    """Which numbers start a line of the table: after a bracket, or after a newline outside brackets."""
    starts: Array = (gaps & BRACKET > 0) | (gaps & (NEWLINE | INSIDE) == NEWLINE)
    starts[0] = True
    return starts


def _inner_starts(values: Array, gaps: Array) -> Array:
    """The same within a single list, as in `[1 0; 0 1]`."""
    for flag in (SEMICOLON, NEWLINE):
        starts: Array = gaps & flag > 0
        starts[0] = True
        width = _width(starts)
        if width > 1 and (flag == SEMICOLON or (width**2 == len(values) and values.max() == 1)):
            return starts
    starts[1:] = False
    return starts


def _width(starts: Array) -> int:
    """The length that all lines share, or 0."""
    lines = np.count_nonzero(starts)
    width, extra = divmod(len(starts), int(lines))
    return width if not extra and starts[::width].all() else 0


def _size_line(values: Array, starts: Array) -> int | None:
    """n, if it stands alone on the first line, above a list, a matrix or pairs of that size."""
    if len(values) < 4 or not starts[1] or starts[2]:
        return None
    size, rest = int(values[0]), len(values) - 1
    width = _width(starts[1:])
    return size if size in (width, rest // 2 if width == 2 else rest) else None


def _is_wrapped(values: Array, starts: Array, width: int) -> bool:
    """Whether these lines are one long list. Boards a line would repeat each other's values."""
    lines = int(np.count_nonzero(starts))
    if lines in (1, len(values)) or not len(values) // 2 + 1 < values.max() <= len(values):
        return False
    if width and values.max() <= width:
        return False
    seen = np.zeros(len(values) + 1, bool)
    seen[values] = True
    return bool(4 * np.count_nonzero(seen) > 3 * len(values))


def _is_flat(sheet: Sheet) -> bool:
    """Whether the first list is in plain square brackets, with none around them."""
    return re.match(rb"\s*+\[\s*+\d", sheet.text) is not None


def _ragged(starts: Array, where: Where) -> InputError:
    firsts = np.flatnonzero(starts)
    lengths = np.diff(firsts, append=len(starts))
    usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
    odd = int(np.flatnonzero(lengths != usual)[0])
    return InputError(
        f"{where(int(firsts[odd]))}: {lengths[odd]} number{'s' * int(lengths[odd] != 1)} here, where other "
        f"lines have {usual}; if they all make one list, give --input-format list"
    )


def _refuse_titles(gaps: Array, where: Where) -> None:
    if (titled := np.flatnonzero(gaps[1:] & TITLE)).size:
        raise InputError(
            f"{where(int(titled[0]) + 1)}: the text just above this breaks the list in two; "
            "remove it, or give --input-format list to skip it"
        )


def _refuse_empty_fields(sheet: Sheet) -> None:
    text = sheet.text
    if any(pair in text for pair in (b",,", b", ,", b";;")) and (match := _EMPTY_FIELD.search(text)):
        raise sheet.error(match.start(), f"a value is missing between two {match[1].decode()!r}")


def _dictionary(values: Array, gaps: Array, colons: Array, request: Request, where: Where) -> Reading:
    wrong = np.flatnonzero(colons != (np.arange(len(colons)) % 2 == 0))
    if wrong.size or len(values) % 2:
        index = int(wrong[0]) if wrong.size else len(values) - 1
        raise InputError(f"{where(index)}: expected `row: column`")
    firsts = gaps[::2]
    breaks = (firsts & (TITLE | TWO_CLOSED) > 0, firsts & (NEWLINE | BRACKET) > 0)
    return read_table(Table(values.reshape(-1, 2), where, breaks=breaks), request._replace(format="pairs"))
