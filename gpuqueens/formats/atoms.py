"""Reads queens that are named one at a time: `queen(1,5)`, `q[1] = 5`, `row 1, column 5`."""

import array
import re
from collections import Counter

import numpy as np

from gpuqueens.core.arrays import MAX_N
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.sheet import Sheet, quote

_ROW, _COLUMN = rb"(?P<row>-?\d[\d.]{0,30}+)", rb"(?P<column>-?\d[\d.]{0,30}+)"
_GAP = rb"""[ \t"':=#]{0,20}+"""
_LINK = rb"""[\s"',;:=>-]{0,40}+(?:(?:at|in|is|and) ){0,2}"""
_NAME = rb"\b(?P<name>[a-z][a-z_]{0,20}+)"
_NOTATIONS = [
    re.compile(pattern, re.I)
    for pattern in (
        # 0/1 variables of an integer program: x[1,5] = 1
        _NAME
        + rb"[\[(]?"
        + _ROW
        + rb"(?:, ?|\]\[|_)"
        + _COLUMN
        + rb"[\])]? *+[=: ] *+(?P<set>-?[01])(?:\.0*)?(?![\w.])",
        rb"\b(?P<name>q|[a-z_]{0,20}queen[a-z_]{0,20})\( *" + _ROW + rb" *, *" + _COLUMN + rb" *\)",
        rb"\b(?P<name>row|y)" + _GAP + _ROW + _LINK + rb"(?:col(?:umn)?|x)" + _GAP + _COLUMN,
        rb"\b(?P<name>col(?:umn)?|x)" + _GAP + _COLUMN + _LINK + rb"(?:row|y)" + _GAP + _ROW,
        rb"\b(?P<name>queens?|q|x|row|col|column|board|pos)[_\[( ]?" + _ROW + rb"""[\])"']? *+(?::|=|->) *+"""
        rb"(?:col(?:umn)? )?" + _COLUMN + rb"(?![ \t,;]*+[\d(\[]|\w)",
        _NAME + rb"\( *" + _ROW + rb" *, *" + _COLUMN + rb" *\)",
    )
]
_TITLE = re.compile(rb"(?im)^[^\n]{0,80}?(?:answer|solution|model|board)[^\n]{0,200}\n|^-{5,}$")


def read_atoms(sheet: Sheet, request: Request) -> Reading | None:
    for pattern in _NOTATIONS:
        names = Counter(match["name"].lower() for match in map(_frozen, sheet.find(pattern)))
        if not names:
            continue
        name, count = names.most_common(1)[0]
        if count > 1 or pattern is _NOTATIONS[1]:
            return _read(sheet, pattern, name, request)
    return None


def _frozen(match: re.Match[bytes]) -> dict[str, bytes]:
    return {key: bytes(value) for key, value in match.groupdict().items()}


def _read(sheet: Sheet, pattern: re.Pattern[bytes], name: bytes, request: Request) -> Reading | None:
    text = sheet.text
    queens = array.array("q")
    done = 0
    for match in sheet.find(pattern):
        fields = _frozen(match)
        if fields["name"].lower() != name:
            continue
        start = match.start()
        if int(fields.get("set", 1)):
            newline = text.find(b"\n", done, start)
            titled = newline >= 0 and _TITLE.search(text, newline, start) is not None
            row, column = (_coordinate(sheet, start, fields[key]) for key in ("row", "column"))
            queens.extend((row, column, start, titled, newline >= 0))
            done = match.end()
        sheet.blank(start, match.end())
    if left := next(sheet.find(re.compile(rb"(?i)\b%s\([^)\s]{0,30}\)?" % re.escape(name))), None):
        raise sheet.error(left.start(), f"{quote(left[0])} is not a row and a column")
    if not queens:
        return None
    rows, columns, offsets, titles, newlines = np.frombuffer(queens, np.int64).reshape(-1, 5).T

    def where(index: int) -> str:
        return f"line {sheet.line(int(offsets[index]))}"

    boards = split_boards(titles > 0, newlines > 0, rows, where)
    return read_pairs(rows, columns, boards, "(row, column) pairs", request, where)


def _coordinate(sheet: Sheet, offset: int, token: bytes) -> int:
    whole, _, fraction = token.partition(b".")
    if fraction.strip(b"0."):
        raise sheet.error(offset, f"{token.decode()} is not a whole number")
    if not 0 <= int(whole) <= MAX_N:
        raise sheet.error(offset, f"{token.decode()} is off any board")
    return int(whole)
