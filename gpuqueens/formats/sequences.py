"""Reads boards that are written as numbers in a row: bare, in brackets, labelled, numbered or wrapped."""

import dataclasses
import functools
import re

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.blocks import SERIAL, Block, blocks, is_labelled, refuse_damage
from gpuqueens.formats.headers import read_named
from gpuqueens.formats.model import Claim, Reading, Request, Rival, Where, noted
from gpuqueens.formats.pairs import read_pairs
from gpuqueens.formats.tables import Table, counts_up, read_table
from gpuqueens.formats.tokens import (
    BRACKET,
    INSIDE,
    JOINED,
    LABEL,
    NEWLINE,
    SEMICOLON,
    TITLE,
    TWO_CLOSED,
    Tokens,
    quote,
)

_STRAY = re.compile(  # a dot or a dash that is no rule, bullet, arrow, sign or full stop
    rb"(?m)^[ \t\f]*+(?:[-=+|:*][-=+|:* \t]++$|(?:[-*] )++)|->|[-+]\d|\d/\d|(?<=[\d)\]])\.(?![.\d])|(\.\.\.|[-.+*/])"
)
_LAST_WORD = re.compile(rb"(?i)\s*+^(?!done|ok|yes|true|sat|end|valid|solved|finished|success)([a-z]++)\s*+\Z", re.M)
_SHORTENED = (
    "Prolog or NumPy shortened this printout with '...', so part of the board is missing; "
    "print it whole, or save it with numpy.save('board.npy', board)"
)


def read_sequences(tokens: Tokens, request: Request) -> Claim | None:
    found = list(blocks(tokens))
    refuse_damage(tokens, found)
    if not (kept := _choose(tokens, found)):
        return None
    spans = [(block.start, block.end) for block in kept]
    board = tokens.only(spans)
    if not kept[0].bracketed and re.match(rb"\s*+^" + SERIAL, board.shape, re.M):
        board = board.without(match.span() for match in re.finditer(rb"(?m)^" + SERIAL, board.shape))
    for stray in _STRAY.finditer(board.shape) if any(mark in board.shape for mark in b"-.+*/") else ():
        if stray[1]:
            raise board.error(stray.start(), _SHORTENED if stray[1] == b"..." else f"{quote(stray[1])} is not a number")
    if request.lenient:
        signs = (
            np.array([-1 if sign else 1 for sign in re.findall(rb"(-?)\d", board.shape)]) if b"-0" in board.shape else 1
        )
        values = dataclasses.replace(board, shape=board.shape.replace(b"-", b" ")).whole() * np.int64(signs)
        return Claim(_read(board, values, board.gaps(), [], request, board.where), spans)
    if digits := _digits(tokens, board, request):
        return Claim(digits, spans)
    above = tokens.shape[max(0, kept[0].start - 1000) : kept[0].start].rstrip(b" \t\n,;|=+:-").rpartition(b"\n")[2]
    labels = [above, *(block.label for block in kept[1:2])]
    if request.format == "auto" and request.base is not None and any(tokens.find(re.compile(rb'"boards"\s*+:\s*+\['))):
        request = request._replace(listed=True)
    reading = _read(board, board.whole(), board.gaps(), labels, request, board.where)
    if reading.count == 1 and not kept[-1].bracketed and (word := _LAST_WORD.match(tokens.shape, kept[-1].end)):
        reading = noted(reading, f"{quote(word[1])} on line {tokens.line(word.start(1))} was not taken as a number")
    return Claim(reading, spans)


def _choose(tokens: Tokens, found: list[Block]) -> list[Block]:
    """The blocks that make up the boards. The others are sizes, counts, times, subscripts and serial numbers."""
    found = [
        block
        for block in found
        if block.alone
        or ((block.size > 2 or not block.label[-1:].isalpha()) if block.bracketed else is_labelled(block))
    ]
    sure = [block for block in found if (block.alone and block.size > 1) or (block.size > 2 and block.named)]
    sure = sure or [block for block in found if block.size > 3]
    sure = sure or [block for block in found if block.bracketed and block.size > 1]
    sure = sure or [block for block in found if block.alone or (block.bracketed and block.named)]
    chosen, sizes = set(sure), {block.size for block in sure}
    bare = any(block.alone and not block.bracketed for block in sure)
    labelled = any(block.named for block in sure)
    kept: list[Block] = []
    for block in found:
        if block.alone and not block.bracketed:  # a lone number is a count or a time, unless it carries a list on
            last = kept[-1] if kept and tokens.shape.find(b"0", block.start, block.end) >= 0 else None
            belongs = bare or (
                last and not last.bracketed and not tokens.shape[last.end : block.start].strip(b" \t\n,")
            )
        elif block.alone:
            belongs = bare or 1 in sizes
        else:
            belongs = block.size > 3 and (block.size in sizes or (block.bracketed and not labelled and not bare))
        if belongs or block in chosen:
            kept.append(block)
    return kept


def _digits(tokens: Tokens, board: Tokens, request: Request) -> Reading | None:
    """Boards of one digit a queen, such as 2413, where the numbers are too large to be one list."""
    if request.format == "pairs" or len(board.values) > 4e6 or re.search(rb"\d.*\d", board.shape[:1000]):
        return None
    if b"9" not in board.shape and board.values.max() <= max(len(board.values), 99):
        return None
    rows = re.findall(rb"""(?m)^[ \t"']*+(\d{4,10})[ \t"',]*+$""", tokens.text)
    if len(rows) != len(board.values) or len(set(map(len, rows))) > 1:
        return None
    digits = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1) - ord("0")
    table = Table(digits, lambda index: board.where(index // digits.shape[1]), listed=True)
    return read_table(table, request) if digits.max() <= digits.shape[1] else None


def _read(board: Tokens, values: Array, gaps: Array, labels: list[bytes], request: Request, where: Where) -> Reading:
    """`labels` are the words before the first two lines of numbers."""
    if request.format == "list":
        return read_table(Table(values[None], where), request)
    starts = _line_starts(values, gaps)
    if request.format in ("auto", "pairs") and (pairs := _joined(values, gaps, starts, request, where)):
        return pairs
    width, bare, heading = _width(starts), not gaps[0] & INSIDE, 0

    def part(start: int, end: int | None, request: Request = request) -> Reading:
        return _read(board, values[start:end], gaps[start:end], labels, request, lambda index: where(index + start))

    if bare and request.format == "auto" and starts[1:].any():
        first, last = int(starts[1:].argmax()) + 1, len(values) - 1
        below, above = _width(starts[first:]), _width(starts[:-1]) * starts[-1]
        if first == 1 and last > 2 and below != 1 and values[0] in (below, last // 2 if below == 2 else last):
            return part(1, None, request._replace(n=int(values[0])))
        if below == first + 1 and counts_up(values[:first]) and (first > 2 or values[0] == 0):
            heading, width = first, below  # over all but an index, as pandas prints it
        elif first == 1 and below > 3 and values[0] * below == last:
            return part(1, None)  # the number of boards
        elif width != 2 and (size := _wrapped(values, gaps, starts, width)):
            _refuse_titles(gaps.reshape(-1, size), where)
            reading = read_table(Table(values.reshape(-1, size), where), request)
            if size == len(values) and above and not re.search(rb",\s*+\d\W*+\Z", board.shape[-200:]):
                rival = Rival("if the last number is a count, remove it", functools.partial(part, 0, -1))
                reading = dataclasses.replace(reading, rivals=(*reading.rivals, rival))
            return dataclasses.replace(reading, form=f"{reading.form} over {starts.sum()} lines")
        elif above > 3 and (values[-1] > above + 1 or values[-1] * above == last):
            if not re.search(rb",\s*+\d\W*+\Z", board.shape[-200:]):
                return noted(part(0, -1), f"the {values[-1]} on {where(last)} was taken as a count, not as a column")
    if not width:
        raise _ragged(starts, where)
    table, firsts = values[heading:].reshape(-1, width), gaps[heading::width]
    if labels and not heading and (named := read_named(table, labels, request, where)):
        return named
    if len(table) == 2 < width and request.format == "auto" and re.match(rb"[\s(]*?\(\s*+\(?\[", board.shape[:999]):
        if (table[0, 1:] >= table[0, :-1]).all():  # as from numpy.nonzero
            return read_pairs(table[0], table[1], None, "rows and columns", request, where)
    square = re.match(rb"\s*+\[\s*+\d", board.shape) is not None
    listed = request.listed or (square and bool((firsts[1:] & NEWLINE).all()))
    if 1 in table.shape and not listed:
        _refuse_titles(gaps[None], where)
    if len(table) == 1 and any(pair in board.shape for pair in (b",,", b", ,", b";;")):
        if match := re.search(rb"\d *+([,;]) *+\1[ ,;]*+\d", board.shape):
            raise board.error(match.start(), f"a value is missing between two {match[1].decode()!r}")
    breaks = (firsts & (TITLE | TWO_CLOSED) > 0, firsts & NEWLINE > 0) if width == 2 else None
    header = b"," if heading else labels[0] if labels else b""
    shifted = Table(table, lambda index: where(index + heading), listed=listed, breaks=breaks)
    return read_table(
        dataclasses.replace(shifted, header=header if bare else None, commas=b"," in board.shape), request
    )


def _line_starts(values: Array, gaps: Array) -> Array:
    """Which numbers start a line: after a bracket, after a newline outside brackets, or as in `[1 0; 0 1]`."""
    starts: Array = (gaps & BRACKET > 0) | (gaps & (NEWLINE | INSIDE) == NEWLINE)
    starts[0] = True
    for flag in (SEMICOLON, NEWLINE) if gaps[0] & INSIDE or not starts[1:].any() else ():
        finer: Array = starts | (gaps & flag > 0)
        width = _width(finer)
        if width > 1 and (
            width**2 == _width(starts) and values.max() == 1 if flag == NEWLINE else width < _width(starts)
        ):
            return finer
    return starts


def _width(starts: Array) -> int:
    """The length that all lines share, or 0."""
    width, extra = divmod(len(starts), max(1, int(np.count_nonzero(starts))))
    return width if width and not extra and starts[::width].all() else 0


def _wrapped(values: Array, gaps: Array, starts: Array, width: int) -> int:
    """The length of the lists, if each takes several lines; else 0. Boards a line would repeat each other's values."""
    high = int(values.max())
    if width == 1 or high <= width:
        return 0
    labelled = _width(gaps & LABEL > 0) if gaps[0] & LABEL else 0
    for size in (labelled, len(values), high + int(values.min() == 0), _width(gaps & TITLE > 0)):
        if size // 2 + 1 < high <= size and len(values) % size == 0 and starts[::size].all():
            seen = np.zeros((len(values) // size, size + 1), bool)
            np.put_along_axis(seen, values.reshape(-1, size), True, 1)
            if size == labelled or 4 * np.count_nonzero(seen) > 3 * len(values):
                return size
    return 0


def _joined(values: Array, gaps: Array, starts: Array, request: Request, where: Where) -> Reading | None:
    """Pairs such as `1: 2`, `1 -> 2` and `1/2`. Numbers that are all joined, as in `2-4-1-3`, are a list."""
    joined = gaps[1:] & JOINED > 0
    if not joined.any() or ((joined | starts[1:]).all() and _width(starts) != 2):
        return None
    wrong = np.flatnonzero(joined != np.resize([True, False], len(joined)))
    if wrong.size or len(values) % 2:
        raise InputError(f"{where(int(wrong[0]) if wrong.size else len(values) - 1)}: expected `row: column`")
    breaks = (gaps[::2] & (TITLE | TWO_CLOSED) > 0, gaps[::2] & (NEWLINE | BRACKET) > 0)
    return read_table(Table(values.reshape(-1, 2), where, breaks=breaks), request._replace(format="pairs"))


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
    """`gaps` has a line for each list."""
    if (titled := np.argwhere(gaps[:, 1:] & TITLE)).size:
        raise InputError(
            f"{where(int(titled[0, 0] * gaps.shape[1] + titled[0, 1] + 1))}: the text just above this breaks the "
            "list in two; remove it, or give --input-format list to skip it"
        )
