"""Reads boards drawn in characters: bare, boxed, labelled, quoted or saved by a spreadsheet.

The lines that hold a queen show the drawing's style, which then tells its empty rows from its rules.
"""

import dataclasses
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import Claim, Request, from_squares
from gpuqueens.formats.tokens import Tokens, quote

_SYMBOLS = b"QX*#@O&1._-0:~+/\\"
_PUNCTUATION = b" \t,;|[](){}\"'"
_HINT = re.compile(rb"(?i)[qxo*#@&]|\. ?\.|\b[01]{3}|[,;\t]{2}")
_WRAPPING = re.compile(rb"^[^\[]{0,80}[A-Z][^\[]{0,20}[:=(]\s*+(?=\[)|(?<=\]),\s*+\"?[A-Z]{3}.*")
_COMMENT = re.compile(rb"(?:#|//|%).*")
_LEFT = re.compile(
    rb"""[\s|"]*+(?P<label>\d{1,4}|[A-P])(?!\w|\.\d)"?(?:[:)]|\.(?= ))?(?P<row>.*?)(?:(?<=[\s|])\1\s*+)?"""
)
_RIGHT = re.compile(rb"(?P<row>.*[\s|])(?P<label>\d{1,4})\s*+")
_BLANK_CELL = re.compile(rb"""\[ ++\]|(?<=[\[,]) ?(?:' ?'|" ?")""")
_NUMERIC = re.compile(rb"[^\w#/%]*+\d[\d\W]*+")
_COLUMN_LABELS = re.compile(rb'[\s|,;"]*+(?:0[\s|,;"]++)?1[\s|,;"]++2(?:[\s|,;"]++\d++)*+[\s|,;"]*+')


class Drawing(NamedTuple):
    squares: Array  # uint8, the rows of all its boards
    queen: bytes
    lines: list[int]  # each row's, from 1
    labels: list[int]  # each row's, if they are numbered


def read_grid(tokens: Tokens, request: Request) -> Claim | None:
    if not (drawing := find_drawing(tokens.text, request.format != "auto")):
        return None
    squares, queen, lines, labels = drawing
    n = squares.shape[1]
    found, columns = np.nonzero(squares == ord(queen))
    form = {b"Q": "grid", b"1": "0/1 matrix"}.get(queen, f"grid with {queen.decode()} for a queen")
    base = int(0 not in labels[:1]) if request.base is None else request.base
    reading = from_squares(found // n, found % n, columns, form=form, n=n, count=len(squares) // n, base=base)
    if labels[:1] == [n] and 1 < n <= 26:
        reading = dataclasses.replace(reading, notation="fen")
    used = {*lines, *(at for at, line in enumerate(tokens.text.split(b"\n"), 1) if _COLUMN_LABELS.fullmatch(line))}
    ends = np.flatnonzero(np.frombuffer(tokens.shape, np.uint8) == ord("\n")).tolist()
    # Rows that share their line with other keys of an object explain none of those.
    spans = [(ends[at - 1] + 1, ends[at]) for at in sorted(used)]
    return Claim(reading, [span for span in spans if b'":' not in tokens.shape[slice(*span)]])


def find_drawing(text: bytes, expected: bool, marks: bytes = b"") -> Drawing | None:
    """The squares. `marks` are the symbols that fill one; by default that is the queen's, which is detected."""
    sample = text[len(text) // 2 :][: 1 << 16] if len(text) < 1 << 20 else text[len(text) // 2 : len(text) // 2 + 65536]
    if len(text) > 1 << 17 and len(sample.translate(None, b"23456789")) < 0.9 * len(sample):
        return None  # a long list of numbers
    raw = text.split(b"\n") if marks or _HINT.search(text) else []
    lines = {line: _clean(line) for line in set(raw)}
    if len({len(x.rstrip()) for x in lines.values() if re.fullmatch(rb" *+(?:\d++ ++[QX#*@O&]|[QX]) *+", x)}) > 1:
        raise InputError("the grid's empty squares cannot be counted; draw each as a dot")
    labels, hashes, delimiter = _style(list(lines.values()))
    rows_of = {line: _rows(clean, labels, hashes, delimiter) for line, clean in lines.items()}
    drawn = [row for rows in rows_of.values() for row in rows]
    queen = marks or _queen(drawn)
    if queen is None or (queen == b"1" and not delimiter and not labels and not _is_bitmap(rows_of)):
        return None
    filled = {row for row in drawn if len(row.translate(None, queen)) < len(row)}
    anchors = [row for row in drawn if row in filled and (b"Q" in row or row.strip(queen))]
    anchors = anchors or [row for row in drawn if row in filled or not row.strip(b"._0" if marks else b".")]
    if not anchors:
        return None
    n = Counter(map(len, anchors)).most_common(1)[0][0]
    symbols = bytes(set(b"".join(anchors)) - set(b"1")) + queen + b"." * bool(marks)  # a 1 is never an empty square

    def is_row(row: bytes) -> bool:
        if row in filled:
            return b"Q" in row or (not row.translate(None, symbols) and (len(row) == n or bool(row.strip(queen))))
        return not row.translate(None, symbols) and (len(row) == n or (len(row) > 2 and b"." in row and not delimiter))

    rows_of = {line: [row for row in rows if is_row(row)] for line, rows in rows_of.items()}
    found = [(at, row) for at, line in enumerate(raw, 1) for row in rows_of[line]]
    if delimiter:
        found, n = _trim_margins(found, n, b"" if marks else queen)
    if n == 1 and not marks and any(_NUMERIC.fullmatch(line) for line in lines):
        return None  # a list under the heading "Q"
    if len(found) == 1 < n <= MAX_GRID and not expected and found[0][1].count(b".") < 2:
        return None
    if n > MAX_GRID and not marks:
        raise InputError(f"a grid may be up to {MAX_GRID} squares wide, not {n}; give the board as a list")
    if len(found) % n or any(len(row) != n for _, row in found):
        if queen != b"Q" and len(found) < 3 and not marks:
            return None  # a banner
        raise _misshapen(raw, found, n, symbols)
    names = [labels.fullmatch(lines[raw[at - 1]]) for at, _ in found] if labels else []
    numbers = [int(name["label"]) for name in names if name and name["label"].isdigit()]
    for at in range(1, len(numbers)):
        if at % n and abs(numbers[at] - numbers[at - 1]) != 1:
            raise InputError(f"line {found[at][0]}: row {numbers[at]} follows row {numbers[at - 1]}")
    squares = np.frombuffer(b"".join(row for _, row in found), np.uint8).reshape(-1, n)
    return Drawing(squares, queen, [at for at, _ in found], numbers)


def _clean(line: bytes) -> bytes:
    line = re.sub(rb"<BR ?/?>", b"", line.upper().replace(b"Q!", b"Q ").replace(b"Q@", b"Q "))
    if line.count(b"&") > 2 and b"& &" not in line:  # LaTeX
        line = line.replace(b"&", b" ").replace(b"\\HLINE", b"").rstrip(b"\\ ")
    return _BLANK_CELL.sub(b".", _WRAPPING.sub(b"", line)) if b"[" in line else line


def _is_drawn(line: bytes) -> bool:
    return not line.translate(None, _SYMBOLS + _PUNCTUATION)


def _style(lines: list[bytes]) -> tuple[re.Pattern[bytes] | None, bool, bytes]:
    """How rows are labelled; whether # is a square, not a comment; and what parts squares that may be left blank."""
    marked = [line for line in lines if b"Q" in line and _is_drawn(re.sub(rb"\d|^\W*+[A-P]\b|\b[A-P]\W*+$", b"", line))]
    marked = marked or [line for line in lines if re.search(rb"[X*@O&]|[._-] ?[#._-]|# ?\.|\| *+#", line)]
    for labels in (_LEFT, _RIGHT, None):
        matches = [match for line in marked if labels and (match := labels.fullmatch(line)) and _is_drawn(match["row"])]
        names = {match["label"] for match in matches}
        if labels and (
            len(names - {b"0", b"1"}) > 1 or (len(names) == len(marked) and b"1" in names and b"Q" in marked[0])
        ):
            lines = [match["row"] for line in lines if (match := labels.fullmatch(line))]
            break
    hashes = any(_is_drawn(line) and re.search(rb"[.Q:_|] *+#", line) for line in lines)
    drawn = [line for line in lines if _is_drawn(line) and re.search(rb"[QX*1O@&]|\| *+#", line)]
    drawn = [line for line in drawn if b"Q" in line] or drawn
    for delimiter in (b"|", b";", b",", b"\t"):
        fields = [[field.strip(_PUNCTUATION) for field in line.split(delimiter)] for line in drawn]
        marks = {field for line in fields for field in line} - {b""}
        blanks = any(b"" in line[1:-1] for line in fields)
        if (
            blanks
            and (len(marks) == 1 == len(min(marks)) or marks <= {b"Q", b"X", b"*"})
            and (marks != {b"1"} or len(drawn) > 2)
        ):
            return labels, hashes, delimiter
    return labels, hashes, b""


def _rows(line: bytes, labels: re.Pattern[bytes] | None, hashes: bool, delimiter: bytes) -> list[bytes]:
    """The rows that a line draws, a byte a square."""
    if not (hashes and _is_drawn(line.strip(b" 0123456789"))):
        line = _COMMENT.sub(b"", line)
    if labels:
        line = match["row"] if (match := labels.fullmatch(line)) else b""
    if not _is_drawn(line) or delimiter not in line:
        return []
    if delimiter:
        line = line.strip().removeprefix(b"|").removesuffix(b"|") if delimiter == b"|" else line
        cells = [cell.strip(_PUNCTUATION) or b"." for cell in line.split(delimiter)]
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
    mixed = b"".join(row for row in rows if len(row) > 2 and row.strip(row[:1]) and b"+" not in row)
    if found := [symbol for symbol in b"X*#@O&1" if mixed.count(symbol) > 1]:
        return bytes([min(found, key=mixed.count)])
    return b"Q" if any(len(row) > 3 and not row.strip(b".") for row in rows) else None


def _is_bitmap(rows_of: dict[bytes, list[bytes]]) -> bool:
    """Whether 1 is drawn, as in `0100` or `. 1 . .`. Separate numbers are another parser's."""
    numeric = [line for line in rows_of if _NUMERIC.fullmatch(line)]
    drawn = any(re.search(rb"(?<![\d.])0[01]{2}|(?<!\d)[._-] ?[._-] ?1", line) for line in numeric)
    return drawn and all(rows_of[line] for line in numeric)


def _trim_margins(found: list[tuple[int, bytes]], n: int, queen: bytes) -> tuple[list[tuple[int, bytes]], int]:
    """Drops the empty rows and columns that a spreadsheet saves around a square board."""
    if len(found) == n or any(len(row) != n for _, row in found):
        return found, n
    if queen and (full := [(at, row) for at, row in found if queen in row]):
        left, right = min(row.find(queen) for _, row in full), max(row.rfind(queen) for _, row in full) + 1
        if len(full) % (right - left) == 0:
            return [(at, row[left:right]) for at, row in full], right - left
    if len(found) == n - 1 and all(row.endswith(b".") for _, row in found):  # a delimiter ends every row
        return [(at, row[:-1]) for at, row in found], n - 1
    return found, n


def _misshapen(raw: list[bytes], found: list[tuple[int, bytes]], n: int, symbols: bytes) -> InputError:
    for seen, (at, row) in enumerate(found):
        if len(row) != n:
            return InputError(f"line {at}: this row has {len(row)} squares, where others have {n}")
        for between in range(found[seen - 1][0] + 1, at) if seen % n else ():
            stray = _COMMENT.sub(b"", raw[between - 1]).translate(
                None, symbols + symbols.lower() + _PUNCTUATION + b"+-="
            )
            if stray:
                return InputError(f"line {between}: {quote(stray)} stands inside the grid, but is not a square of it")
    return InputError(
        f"line {found[-1][0]}: the grid ends after {len(found)} rows of {n} squares, but a board is square"
    )
