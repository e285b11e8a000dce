"""Reads boards drawn in characters: bare, boxed, labelled, quoted or saved by a spreadsheet.

The lines that hold a queen show the drawing's style, which then tells its empty rows from its rules.
"""

import dataclasses
import io
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import Reading, Request, from_squares
from gpuqueens.formats.sheet import Sheet

_SYMBOLS = b"QX*#@O1._-0:~+/\\"
_OTHER_QUEENS = b"X*#@O1"
_PUNCTUATION = b" \t,;|[](){}\"'"
_HINT = re.compile(rb"(?i)[qxo*#@]|\. ?\.|\b[01]{3}|[,;\t]{2}")
_WRAPPING = re.compile(rb"^[^\[]{0,80}[A-Z][^\[]{0,20}[:=(]\s*+(?=\[)|(?<=\]),\s*+\"?[A-Z]{3}.*")
_COMMENT = re.compile(rb"(?:#|//|%).*")
_LABELS = re.compile(rb"""[\s|"]*+(\d{1,4}|[A-P])(?!\w)"?(?:[:)]|\.(?= ))?(.*?)(?:(?<=[\s|])\1\s*+)?""")
_BLANK_CELL = re.compile(rb"""\[ ++\]|(?<=[\[,]) ?(?:' ?'|" ?")""")
_NUMERIC = re.compile(rb"[^\w#/%]*+\d[\d\W]*+")
_COLUMN_LABELS = re.compile(rb"[\s|,;]*+(?:0[\s|,;]++)?1[\s|,;]++2(?:[\s|,;]++\d++)*+[\s|,;]*+")


class _Style(NamedTuple):
    labelled: bool  # rows start with their number
    hashes: bool  # "#" is a square, not a comment
    delimiter: bytes  # between squares, where an empty square is left blank


def read_grid(sheet: Sheet, request: Request) -> Reading | None:
    text = bytes(sheet.text) if sheet.has(_HINT) and not _mostly_digits(sheet) else b""
    lines = {line: _clean(line) for line in set(io.BytesIO(text))}
    style = _style(list(lines.values()))
    rows_of = {line: _rows(clean, style) for line, clean in lines.items()}
    drawn = [row for rows in rows_of.values() for row in rows]
    queen = _queen(drawn)
    if queen is None or (queen == b"1" and not style.delimiter and not _is_bitmap(lines, rows_of)):
        return None
    anchors = [row for row in drawn if queen in row and (queen == b"Q" or row.strip(queen))]
    anchors = anchors or [row for row in drawn if not row.strip(b".")]
    n = Counter(map(len, anchors)).most_common(1)[0][0]
    symbols = bytes(set(b"".join(anchors)) - set(b"1")) + queen  # a 1 is never an empty square

    def is_row(row: bytes) -> bool:
        if row.translate(None, symbols):
            return False
        if queen in row:
            return queen == b"Q" or bool(row.strip(queen)) or len(row) == n
        return len(row) == n or (len(row) > 3 and b"." in row and not style.delimiter)

    rows_of = {line: [row for row in rows if is_row(row)] for line, rows in rows_of.items()}
    rows = [row for line in io.BytesIO(text) for row in rows_of[line]]
    if style.delimiter:
        rows, n = _trim_margins(rows, n, queen)
    if n == 1 and any(_NUMERIC.fullmatch(line) for line in lines):
        return None  # a list under the heading "Q"
    if n == 1 and len({lines[line].rstrip() for line in lines if rows_of[line]}) > 1:
        raise InputError("the grid's empty squares cannot be counted; draw each as a dot")
    if len(rows) == 1 < n <= MAX_GRID and request.format == "auto" and rows[0].count(b".") < 2:
        return None
    if n > MAX_GRID:
        raise InputError(f"a grid may be up to {MAX_GRID} squares wide, not {n}; give the board as a list")
    if len(rows) % n or set(map(len, rows)) != {n}:
        if queen != b"Q" and len(rows) < 3:
            return None  # a banner
        raise _misshapen(text, rows_of, rows, n)
    found, columns = np.nonzero(np.frombuffer(b"".join(rows), np.uint8).reshape(-1, n) == ord(queen))
    form = {b"Q": "grid", b"1": "0/1 matrix"}.get(queen, f"grid with {queen.decode()} for a queen")
    first = _LABELS.fullmatch(next(lines[line] for line in io.BytesIO(text) if rows_of[line]))
    label = first[1] if first and style.labelled else b""
    base = int(label != b"0") if request.base is None else request.base
    reading = from_squares(found // n, found % n, columns, form=form, n=n, count=len(rows) // n, base=base)
    if label == b"%d" % n and 1 < n <= 26:
        reading = dataclasses.replace(reading, notation="fen")
    used = {line for line in lines if rows_of[line] or _COLUMN_LABELS.fullmatch(line)}
    sheet.replace(b"".join(b"\n" if line in used else line for line in io.BytesIO(text)))
    return reading


def _mostly_digits(sheet: Sheet) -> bool:
    """Keeps long lists of numbers from being split into lines."""
    middle = len(sheet.text) // 2
    sample = sheet.text[middle : middle + (1 << 16)]
    return middle > 1 << 16 and len(sample.translate(None, b"23456789")) < 0.9 * len(sample)


def _clean(line: bytes) -> bytes:
    line = line.upper().rstrip(b"\n").replace(b"Q!", b"Q ").replace(b"Q@", b"Q ")
    return _BLANK_CELL.sub(b".", _WRAPPING.sub(b"", line)) if b"[" in line else line


def _is_drawn(line: bytes) -> bool:
    return not line.translate(None, _SYMBOLS + _PUNCTUATION)


def _style(lines: list[bytes]) -> _Style:
    matches = [match for line in lines if b"Q" in line and (match := _LABELS.fullmatch(line))]
    labels = {match[1] for match in matches if _is_drawn(match[2])}
    labelled = len(labels) > 1 or (labels == {b"1"} and sum(b"Q" in line for line in lines) == 1)
    if labelled:
        lines = [match[2] for line in lines if (match := _LABELS.fullmatch(line))]
    hashes = any(_is_drawn(line) and re.search(rb"[.Q:_] *+#", line) for line in lines)
    drawn = [line for line in lines if _is_drawn(line) and re.search(rb"[QX*1]", line)]
    drawn = [line for line in drawn if b"Q" in line] or drawn
    for delimiter in (b"|", b";", b",", b"\t"):
        fields = [[field.strip(_PUNCTUATION) for field in line.split(delimiter)] for line in drawn]
        marks = {field for line in fields for field in line} - {b""}
        blanks = any(b"" in line[1:-1] for line in fields)
        if blanks and len(marks) == 1 == len(min(marks)) and (marks != {b"1"} or len(drawn) > 2):
            return _Style(labelled, hashes, delimiter)
    return _Style(labelled, hashes, b"")


def _rows(line: bytes, style: _Style) -> list[bytes]:
    """The rows that a line draws, a byte a square."""
    if not (style.hashes and _is_drawn(line.lstrip(b" 0123456789"))):
        line = _COMMENT.sub(b"", line)
    if style.labelled:
        match = _LABELS.fullmatch(line)
        line = match[2] if match else b""
    if not _is_drawn(line):
        return []
    if style.delimiter:
        if style.delimiter not in line:
            return []
        line = line.strip().removeprefix(b"|").removesuffix(b"|") if style.delimiter == b"|" else line
        cells = [cell.strip(_PUNCTUATION) or b"." for cell in line.split(style.delimiter)]
        return [b"".join(cells)] if all(len(cell) == 1 for cell in cells) else []
    words = line.translate(bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))).split()
    if len(words) > 1 and min(map(len, words)) > 1 and b"|" not in line:
        return words  # [".Q..", "...Q"]
    parts = re.split(rb"[\])}]\s*+,\s*+[\[({]", line)
    return [row for part in parts if (row := part.translate(None, _PUNCTUATION))]


def _queen(rows: list[bytes]) -> bytes | None:
    """The symbol for a queen: Q, or else the rarest that could be one. None if this is no drawing."""
    if any(b"Q" in row for row in rows):
        return b"Q"
    mixed = [row for row in rows if len(row) > 2 and len(set(row)) > 1 and b"+" not in row]
    counts = Counter(b"".join(mixed))
    found = [symbol for symbol in _OTHER_QUEENS if counts[symbol] > 1]
    if found:
        return bytes([min(found, key=counts.__getitem__)])
    return b"Q" if any(len(row) > 3 and not row.strip(b".") for row in rows) else None


def _is_bitmap(lines: dict[bytes, bytes], rows_of: dict[bytes, list[bytes]]) -> bool:
    """Whether 1 is drawn, as in `0100` or `. 1 . .`. Separate numbers are another parser's."""
    numeric = [line for line in lines if _NUMERIC.fullmatch(line)]
    if any(not rows_of[line] for line in numeric):
        return False
    return any(re.search(rb"(?<![\d.])0[01]{2}|(?<!\d)[._-] ?[._-] ?1", line) for line in numeric)


def _trim_margins(rows: list[bytes], n: int, queen: bytes) -> tuple[list[bytes], int]:
    """Drops the empty rows and columns that a spreadsheet saves around a square board."""
    full = [row for row in rows if queen in row]
    if not full or set(map(len, rows)) != {n} or (len(rows) == n and len(full) == n):
        return rows, n
    left, right = min(row.find(queen) for row in full), max(row.rfind(queen) for row in full) + 1
    if len(rows) == n or len(full) % (right - left):
        return rows, n
    return [row[left:right] for row in full], right - left


def _misshapen(text: bytes, rows_of: dict[bytes, list[bytes]], rows: list[bytes], n: int) -> InputError:
    seen = last = 0
    stray = None
    for number, line in enumerate(io.BytesIO(text), 1):
        for row in rows_of[line]:
            if len(row) != n:
                return InputError(f"line {number}: this row has {len(row)} squares, where others have {n}")
            seen, last = seen + 1, number
        if stray is None and seen % n and not rows_of[line] and re.search(rb"[\w?]", _COMMENT.sub(b"", line)):
            stray = number
    if stray is not None and stray < last:
        return InputError(f"line {stray}: this stands inside the grid, but is not a row of it")
    return InputError(f"line {last}: the grid ends after {len(rows)} rows of {n} squares, but a board is square")
