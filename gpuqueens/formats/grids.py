"""Reads boards drawn in characters: bare, boxed, labelled, quoted, saved by a spreadsheet, or as FEN."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import MAX_GRID, Claim, Request, from_squares
from gpuqueens.formats.tokens import Tokens, quote

_SYMBOLS = b"QX*#@O&1._-0:~+/\\"
_PUNCTUATION = b" \t,;|[](){}\"'"
_HINTS = (*b"QqXxOo*#@&", b"..", b". .", b"001", b"010", b"100", b",,", b";;", b"\t\t", b",\n", b";\n")
_HINTS += (b"||", b"| |", b"|  ", b", ,")
_WRAPPING = re.compile(rb"^[^\[]{0,80}[A-Z][^\[]{0,20}[:=(]\s*+(?=\[)|(?<=\]),\s*+\"?[A-Z]{3}.*")
_COMMENT = re.compile(rb"(?:#|//|%).*")
_LABEL = rb"(?:(?:ROW|RANK|LINE|R)[ _]?(?=\d))?(?P<n>\d{1,4}|[A-P])(?!\w|\.\d)"
_LEFT = re.compile(rb'[\s|"]*+%s"?(?:[:)]|\.(?= ))?(?: *+[,;\t])?+(?P<row>.*)' % _LABEL)
_BOTH = re.compile(_LEFT.pattern + rb"(?<=[\s|,;])\1[\s|,;]*+")
_RIGHT = re.compile(rb"(?P<row>.*[\s|,;])(?P<n>\d{1,4})[\s|,;]*+")
_BLANK_CELL = re.compile(rb"""\[ ++\]|(?<=[\[,]) ?(?:' ?'|" ?")""")
_INDENTED_ROW = re.compile(rb'\[(?:\s++(?:"."|[01]),?)++\s++\]')  # JSON with a square a line
_SPARSE = re.compile(rb"(?: *+\d++ ++|[ ,;\t]*+(?=[QX]))([QX#*@O&])[ ,;\t]*+")
_ONES = re.compile(rb"([,;|\t]) *+\1|^\W*+[A-D](?:\W*+[01]){4}")  # among blank cells, or in a lettered row
_NUMERIC = re.compile(rb"[^\w#/%]*+\d[\d\W]*+")
_COLUMN_LABELS = re.compile(rb'[\s|,;"]*+(?:0[\s|,;"]++)?1[\s|,;"]++2(?:[\s|,;"]++\d++)*+[\s|,;"]*+')
_FEN = rb"(?i)(?<![\w/.])(?=[\d/]*+[qkrbnp])([qkrbnp\d]++(?:/[qkrbnp\d]++)++)(?![\w/])(?: [wb] [-kq]++ [-\w]++ 0 0)?"
Rows = list[tuple[int, bytes]]  # each row's line, and its squares


def read_fen(tokens: Tokens, request: Request) -> Claim | None:
    queens, spans, n = list[tuple[int, int, int]](), list[tuple[int, int]](), 0
    matches = list(tokens.find(re.compile(_FEN))) if b"/" in tokens.shape else []
    values = iter(tokens.only(match.span(1) for match in matches).signed().tolist())
    for match in matches:
        start, ranks = match.start(), match[1].lower().split(b"/")
        ends = [np.cumsum([next(values) if square in b"09" else 1 for square in rank]) for rank in ranks]
        if len(ranks) < 4 and (b"q" not in match[1].lower() or ends[0][-1] != len(ranks)):
            continue  # a path, or a quarter such as Q1/24
        if (n := n or len(ranks)) != len(ranks) or n > MAX_GRID:
            raise tokens.error(start, f"this FEN has {len(ranks)} ranks; all must have as many, up to {MAX_GRID}")
        for row, rank in enumerate(ranks):
            if (other := rank.strip(b"q0")) or ends[row][-1] != n:
                cause = "holds a piece that is not a queen" if other.strip(b"9") else f"is not {n} squares"
                raise tokens.error(start, f"the FEN's rank {quote(tokens.spell(start, start + len(rank)))} {cause}")
            queens += [(len(spans), row, ends[row][at] - 1) for at, square in enumerate(rank) if square == ord("q")]
            start += len(rank) + 1
        spans.append(match.span())
    if not spans:
        return None
    for left in (rest := tokens.without(spans)).find(re.compile(rb"(?i)(?=[/\d]{1,20}+q)(?:/[q\d]{1,9}+){2}")):
        raise rest.error(left.start(), "this looks like a FEN, but is damaged")
    reading = from_squares(*np.array(queens, np.int64).reshape(-1, 3).T, form="FEN", n=n, count=len(spans), base=1)
    return replace(reading, notation="fen" if n <= 26 else "numbers"), spans


def read_grid(tokens: Tokens, request: Request) -> Claim | None:
    if not (drawing := find_drawing(tokens.text, request.format != "auto")):
        return None
    squares, queen, lines, label = drawing
    (found, columns), n = np.nonzero(squares == ord(queen)), squares.shape[1]
    form = {b"Q": "grid", b"1": "0/1 matrix"}.get(queen, f"grid with {queen.decode()} for a queen")
    base = int(label != 0) if request.base is None else request.base
    reading = from_squares(found // n, found % n, columns, form=form, n=n, count=len(squares) // n, base=base)
    used = {*lines, *(at for at, line in enumerate(tokens.text.split(b"\n"), 1) if _COLUMN_LABELS.fullmatch(line))}
    shaped = tokens.shape.split(b"\n")  # rows that share their line with other keys of an object explain none of those
    taken = bytes(not line or (at in used and b'":' not in line) for at, line in enumerate(shaped))
    starts = np.cumsum([0, *map(len, shaped)]) + np.arange(len(shaped) + 1)
    spans = [(int(starts[run.start()]), int(starts[run.end()]) - 1) for run in re.finditer(rb"\x01++", taken)]
    return replace(reading, notation="fen" if n == label and 1 < n <= 26 else "numbers"), spans


def find_drawing(text: bytes, expected: bool, marks: bytes = b"") -> tuple[Array, bytes, list[int], int | None] | None:
    """All boards' rows, the symbols that fill a square (`marks`, or the queen's), each row's line, the first label."""
    text = _INDENTED_ROW.sub(lambda row: row[0].replace(b"\n", b"") + b"\n" * row[0].count(b"\n"), text)
    raw = text.split(b"\n") if marks or any(hint in text for hint in _HINTS) else []
    lines = {line: _clean(line) for line in dict.fromkeys(raw)}
    labels, hashes, delimiter = _style(list(lines.values()), sparse=bool(marks))
    rows_of = {line: _rows(clean, labels, hashes, delimiter) for line, clean in lines.items()}
    if not delimiter and len({m.start(1) for line in lines.values() if (m := _SPARSE.fullmatch(line))}) > 1:
        raise InputError("the grid's empty squares cannot be counted; draw each as a dot")
    drawn = [row for line in (raw if len(raw) < 1 << 16 else lines) for row in rows_of[line]]
    queen = marks or _queen(drawn)
    if not queen or (queen == b"1" and not delimiter and not labels and not _is_bitmap(rows_of)):
        return None
    filled = {row for row in drawn if len(row.translate(None, queen)) < len(row)}
    anchors = [row for row in drawn if row in filled and (b"Q" in row or row.strip(queen))]
    if not (anchors := anchors or [row for row in drawn if row in filled or not row.strip(b"._0" if marks else b".")]):
        return None
    n = Counter(map(len, anchors)).most_common(1)[0][0]
    symbols = bytes(set(b"".join(anchors)) - set(b"1")) + queen + b"." * bool(marks)  # a 1 is never an empty square

    def is_row(row: bytes) -> bool:
        dotted = b"." in row and (bool(marks) if delimiter else len(row) > 3 - bool(marks))
        ragged = b"Q" in row or bool(row.strip(queen)) if row in filled else dotted
        return not row.translate(None, symbols) and (len(row) == n or ragged)

    rows_of = {line: list(filter(is_row, rows)) for line, rows in rows_of.items()}
    found = [(at, row) for at, line in enumerate(raw, 1) for row in rows_of[line]]
    found, n = _trim_margins(found, n, b"" if marks else queen) if delimiter else (found, n)
    heading = found and n == 1 and not marks  # a lone "Q" above a board in numbers is not one itself
    below = b"\n".join(raw[found[-1][0] :]) if heading else b""
    if not found or (heading and (any(map(_NUMERIC.fullmatch, lines)) or re.match(rb"(?:\D*+\d++){4}", below))):
        return None
    if n > MAX_GRID and not marks:
        raise InputError(f"a grid may be up to {MAX_GRID} squares wide, not {n}; give the board as a list")
    if len(found) % n or any(len(row) != n for _, row in found):
        banner = len(found) < 3 if queen != b"Q" else len(found) == 1 and found[0][1].count(b".") < 2 and not expected
        if banner and not marks:
            return None
        raise _misshapen(raw, found, n, symbols)
    names = [labels.fullmatch(lines[raw[at - 1]]) for at, _ in found] if labels else []
    numbers = [int(name["n"]) for name in names if name and name["n"].isdigit()]
    for at in (at for at in range(len(numbers)) if at % n and abs(numbers[at] - numbers[at - 1]) != 1):
        raise InputError(f"line {found[at][0]}: row {numbers[at]} follows row {numbers[at - 1]}")
    squares = np.frombuffer(b"".join(row for _, row in found), np.uint8).reshape(-1, n)
    return squares, queen, [at for at, _ in found], next(iter(numbers), None)


def _clean(line: bytes) -> bytes:
    line = re.sub(rb"<BR ?/?>", b"", line.upper().replace(b"Q!", b"Q ").replace(b"Q@", b"Q "))
    if line.count(b" & ") > 2 and re.search(rb"[01\\]", line):  # LaTeX
        line = line.replace(b"&", b" ").replace(b"\\HLINE", b"").rstrip(b"\\ ")
    return _BLANK_CELL.sub(b".", _WRAPPING.sub(b"", line)) if b"[" in line else line


def _is_drawn(line: bytes) -> bool:
    return not line.translate(None, _SYMBOLS + _PUNCTUATION)


def _style(lines: list[bytes], sparse: bool) -> tuple[re.Pattern[bytes] | None, bool, bytes]:
    """How rows are labelled; whether # is a square, not a comment; and what parts squares that may be left blank."""
    marked = [line for line in lines if b"Q" in line and _is_drawn(re.sub(rb"\d|\b[A-P]\b", b"", line))]
    marked = marked or [line for line in lines if re.search(rb"[X*@O&]|[._-] ?[#._-]|# ?\.|\| *+#", line)]
    marked = marked or [line for line in lines if b"1" in line and _ONES.search(line)]
    shown = lines if sparse else marked  # a problem's rows may hold no mark at all
    for labels in (_BOTH, _LEFT, _RIGHT, None):
        names = {m["n"] for line in shown if labels and (m := labels.fullmatch(line)) and _is_drawn(m["row"])}
        if sparse:
            counted = any(run <= names for run in ({b"2", b"3"}, {b"B", b"C"}))
        else:
            alone = b"1" in names and len(names) == len(marked) and b"Q" in marked[0]  # a board of n = 1 or 2
            counted = alone or len(names - {b"0", b"1"}) > 1
        if labels and counted:
            lines = [match["row"] for line in lines if (match := labels.fullmatch(line))]
            break
    hashes = any(_is_drawn(line) and re.search(rb"[.Q:_|] *+#", line) for line in lines)
    drawn = [line for line in lines if _is_drawn(line) and re.search(rb"[QX*1O@&]|\| *+#", line)]
    drawn = [line for line in drawn if b"Q" in line] or drawn
    for delimiter in (b"|", b";", b",", b"\t"):
        fields = [[field.strip(_PUNCTUATION) for field in line.split(delimiter)] for line in drawn]
        marks = {field for line in fields for field in line} - {b""}
        few = marks <= {b"Q", b"X", b"*"} or (len(b"".join(marks)) == 1 and (marks != {b"1"} or len(drawn) > 2))
        if few and any(b"" in (line[1:-1] if line[2:] else line) for line in fields):
            return labels, hashes, delimiter
    return labels, hashes, b""


def _rows(line: bytes, labels: re.Pattern[bytes] | None, hashes: bool, delimiter: bytes) -> list[bytes]:
    """The rows that a line draws, a byte a square."""
    line = line if hashes and _is_drawn(line.strip(b" 0123456789")) else _COMMENT.sub(b"", line)
    line = line if not labels else match["row"] if (match := labels.fullmatch(line)) else b""
    if not _is_drawn(line) or delimiter not in line:
        return []
    if delimiter:
        line = line.strip().removeprefix(b"|").removesuffix(b"|") if delimiter == b"|" else line
        cells = [cell.strip(_PUNCTUATION) or b"." for cell in line.split(delimiter)]
        return [b"".join(cells)] if all(len(cell) == 1 for cell in cells) else []
    words = line.translate(bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))).split()
    if len(words) > 1 and min(map(len, words)) > 1 and b"|" not in line:
        return words  # [".Q..", "...Q"]
    return [row for part in re.split(rb"[\])}]\s*+,\s*+[\[({]", line) if (row := part.translate(None, _PUNCTUATION))]


def _queen(rows: list[bytes]) -> bytes:
    """The symbol for a queen: Q, or else the rarest that could be one. Nothing if this is no drawing."""
    mixed = b"".join(row for row in rows if len(row) > 2 and row.strip(row[:1]) and b"+" not in row)
    found = [symbol for symbol in (b"X", b"*", b"#", b"@", b"O", b"&", b"1") if mixed.count(symbol) > 1]
    empty = b"Q" * any(len(row) > 3 and not row.strip(b".") for row in rows)
    return b"Q" if any(b"Q" in row for row in rows) else min(found, key=mixed.count, default=empty)


def _is_bitmap(rows_of: dict[bytes, list[bytes]]) -> bool:
    """Whether 1 is drawn, as in `0100` or `. 1 . .`. Separate numbers are another parser's."""
    numeric = [line for line in rows_of if _NUMERIC.fullmatch(line)]
    drawn = any(re.search(rb"(?<![\d.])0[01]{2}|(?<!\d)[._-] ?[._-] ?1", line) for line in numeric)
    return drawn and all(rows_of[line] for line in numeric)


def _trim_margins(found: Rows, n: int, queen: bytes) -> tuple[Rows, int]:
    """Drops the empty rows and columns that a spreadsheet saves around a square board."""
    if len(found) == n or any(len(row) != n for _, row in found):
        return found, n
    ended = len(found) == n - 1 and all(row.endswith(b".") for _, row in found)  # by a delimiter
    if queen and (full := [(at, row) for at, row in found if queen in row]):
        left, right = min(row.find(queen) for _, row in full), max(row.rfind(queen) for _, row in full) + 1
        if len(full) == right - left or (len(full) % (right - left) == 0 and right - left > 3 and not ended):
            return [(at, row[left:right]) for at, row in full], right - left
    return [(at, row[: n - ended]) for at, row in found], n - ended


def _misshapen(raw: list[bytes], found: Rows, n: int, symbols: bytes) -> InputError:
    for seen, (at, row) in enumerate(found):
        if len(row) != n:
            return InputError(f"line {at}: this row has {len(row)} squares, where others have {n}")
        for line in range(found[seen - 1][0] + 1, at) if seen % n else ():
            if odd := _COMMENT.sub(b"", raw[line - 1]).translate(None, symbols + b"qx+-=" + _PUNCTUATION):
                return InputError(f"line {line}: {quote(odd)} stands inside the grid, but is not a square of it")
    return InputError(f"line {at}: the grid ends after {len(found)} rows of {n} squares, but a board is square")
