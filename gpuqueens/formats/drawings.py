"""Finds boards drawn in characters: bare, boxed, labelled, quoted, or saved by a spreadsheet.

Each line is first taken for a row, if it can be one. The rows that hold a queen then show how wide the board is and
which symbols it uses, and that tells its other rows from rules and titles.
"""

import math
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import MAX_GRID, Layout, Reading, Request, from_queens
from gpuqueens.formats.text import Text, quote

_QUEENS = "X*#@O&1"  # what may stand for a queen where there is no Q
_PROBLEM_MARKS = "QX*1"
_PUNCTUATION = " \t,;|[](){}\"'`"
_NO_PUNCTUATION = str.maketrans("", "", _PUNCTUATION)
_SYMBOL = r"[QX*#@O&1._0:~+/\\-]"
_DRAWN = re.compile(rf"(?:{_SYMBOL}|[{re.escape(_PUNCTUATION)}])*+")
_LABEL = r"(?:[^\W\d_]{3,12}+[ _]?(?=\d)|R(?=\d))?(?P<label>\d{1,4}|[A-P])(?!\w|\.\d)"
_LEFT = rf'[\s|"]*+{_LABEL}"?(?:[:)]|\.(?= ))?(?: *+[,;\t])?+(?P<row>.*)'
_LABEL_STYLES = [
    re.compile(rf"{_LEFT}(?<=[\s|,;])(?P=label)[\s|,;]*+"),
    re.compile(_LEFT),
    re.compile(r"(?P<row>.*[\s|,;])(?P<label>\d{1,4})[\s|,;]*+"),
]
_HEADING = re.compile(r"[A-Z]*?_? ?(\d++)|([A-Z])")  # of a column
_ONE_SQUARE = re.compile(r"(?:\d ?)?(?:\| ?)?(?:Q[!@]?|[.xX])(?: ?\|)? *|\[*\"Q\"\]*")  # a whole board of n = 1
_RULERS = ((5, 5), (0, 5), (10, 10), (0, 10))  # the first number of each, and its step
_UNCOUNTABLE = "the grid's empty squares cannot be counted; draw each as a dot"
_COMMENT = re.compile(r"(?:#|//|%).*")
_NO_DRAWING = re.compile(r"[A-Za-z](?:[\[(]|_\(?)\d|^(?=.*-1)(?:[][(), \t]*+-?\d++(?![-.]))++[][(), \t]*+$")  # x[0], -1
_SOFT_BREAK = "\r"  # parts rows that share a line of the file
_LISTED_SQUARES = re.compile(rf"""(?i)\[(?:\s*+(["'])(?:{_SYMBOL}| ?)\1\s*+,?)++\s*+\]""")  # ["_", "Q", " "]
_LISTED_ROWS = re.compile(rf"""(?i)\[{{0,9}}+(?:(["']){_SYMBOL}{{2,}}+\1[][, ]*+)++""")  # ".Q..", "...Q"
_BEFORE_A_ROW = re.compile(r"""(?im)\\n|(?<=[a-z]{2}[:=])(?=[ "'|]*+(?:[._QX-][ ,|]*+){3})""")


class _Row(NamedTuple):
    line: int  # its index among the lines
    label: int | None
    squares: str


class _Style(NamedTuple):
    """How a file draws its rows."""

    labels: re.Pattern[str] | None
    hashes: bool  # whether # is a square, and not the start of a comment
    delimiter: str  # what parts the squares, if they may be left blank

    def parse(self, line: str) -> tuple[int | None, str]:
        """A line's label and its squares, which are none if it is no row."""
        label = None
        if not (self.hashes and _DRAWN.fullmatch(line.strip(" 0123456789"))):
            line = _COMMENT.sub("", line)
        if self.labels:
            if not (match := self.labels.fullmatch(line)):
                return None, ""
            label, line = _position(match["label"]), match["row"]
        if not _DRAWN.fullmatch(line) or self.delimiter not in line:
            return None, ""
        if not self.delimiter:
            return label, line.translate(_NO_PUNCTUATION)
        if self.delimiter == "|":
            line = line.strip().removeprefix("|").removesuffix("|")
        cells = [cell.strip(_PUNCTUATION) or "." for cell in line.split(self.delimiter)]
        return label, "".join(cells) if all(len(cell) == 1 for cell in cells) else ""


def find_drawings(text: Text, request: Request) -> tuple[Reading, int, Text] | None:
    """The boards, their first line, and the text without them. Unlabelled matrices are left to `find_numbers`."""
    if len(text.near_words) > 1:
        return None
    problem = request.purpose == "problem"
    parts = re.split(f"([\n{_SOFT_BREAK}])", _one_row_a_line(text.chars))
    lines, numbers = parts[::2], np.cumsum([1, *(end == "\n" for end in parts[1::2])]).tolist()
    cleaned = {line: _cleaned(line) for line in dict.fromkeys(lines)}
    style = _style(list(cleaned.values()), problem)
    parsed = {line: style.parse(clean) for line, clean in cleaned.items()}
    rows = [_Row(index, *parsed[line]) for index, line in enumerate(lines) if parsed[line][1]]
    marks = _PROBLEM_MARKS if problem else _queen_symbol([row.squares for row in rows])
    if not marks or not (rows := _board_rows(rows, marks, bool(style.delimiter))):
        return None
    n = Counter(len(row.squares) for row in rows).most_common(1)[0][0]
    headings = _column_labels(lines, rows[0].line, -1, style) or _column_labels(lines, rows[-1].line, 1, style)
    numeric = not style.delimiter and not any(row.squares.strip("01") for row in rows)
    if not numeric and len(rows) % n and (unfolded := _unfolded(rows, n, marks)):
        rows, n = unfolded, math.isqrt(n)
    if n > MAX_GRID and not numeric:
        raise InputError(f"a grid may be up to {MAX_GRID} squares wide, not {n}; give the board as a list")
    square = len(rows) % n == 0 and all(len(row.squares) == n for row in rows)
    lettered = headings is not None and bool(re.search("[A-Za-z]", lines[headings[0]]))
    if numeric and not (square and n > 2 and (style.labels or lettered)):
        return None
    if not square:
        is_banner = len(rows) < 2 or (len(rows) == 2 and not problem and marks != "Q")
        if is_banner and (problem or "Q" not in rows[0].squares or rows[0].squares.count(".") < 2):
            return None
        raise _misshapen(lines, numbers, rows, n)
    if n == 1 and not all(_ONE_SQUARE.fullmatch(lines[row.line]) for row in rows):
        if any(re.fullmatch(r"(?:  |\|)[ |]*+[Qq][ |]*+", lines[row.line]) for row in rows):
            raise InputError(_UNCOUNTABLE)
        return None  # a stray letter
    squares = np.frombuffer("".join(row.squares for row in rows).encode(), np.uint8).reshape(-1, n, n).copy()
    used = [row.line for row in rows]
    for board, first in zip(squares, range(0, len(rows), n), strict=True):
        if style.labels:
            board[_order([row.label for row in rows[first : first + n]], numbers[used[first]], "rows")] = board.copy()
        above, below = (
            _column_labels(lines, used[first], -1, style),
            _column_labels(lines, used[first + n - 1], 1, style),
        )
        if found := above or below:
            if len(found[1]) != n:
                raise InputError(
                    f"line {numbers[found[0]]}: {len(found[1])} columns are labelled, but the grid has {n} rows"
                )
            board[:, _order(found[1], numbers[found[0]], "columns")] = board.copy()
        used += [each[0] for each in (above, below) if each]
    if style.labels and used[0] and _is_ruler(lines[used[0] - 1], n):
        used.append(used[0] - 1)
    reading = _problem(squares, rows, numbers) if problem else _boards(squares, marks)
    labels = [row.label or 0 for row in rows[:n]]
    upward = n > 1 and labels[0] - labels[-1] == n - 1
    base = int(not style.labels or min(labels) > 0) if request.base is None else request.base
    layout: Layout = "chess" if upward else None if style.labels else "unlabelled"
    for index in used:
        parts[2 * index] = ""
    rest = Text("".join(parts).replace(_SOFT_BREAK, " "))
    return replace(reading, base=base, layout=layout, lettered=upward and base == 1 and n <= 26), numbers[used[0]], rest


def _one_row_a_line(chars: str) -> str:
    def row_of_squares(match: re.Match[str]) -> str:
        squares = (square.strip() or "." for _, square in re.findall(r"""(["'])(.?)\1""", match[0]))
        return f'"{"".join(squares)}"' + "\n" * match[0].count("\n")

    def rows(match: re.Match[str]) -> str:
        return _SOFT_BREAK.join(["", *re.findall(f"(?i){_SYMBOL}++", match[0]), ""])

    if "[" in chars:
        chars = _LISTED_ROWS.sub(rows, _LISTED_SQUARES.sub(row_of_squares, chars))
    return _BEFORE_A_ROW.sub(_SOFT_BREAK, chars) if any(mark in chars for mark in "\\:=") else chars


def _cleaned(line: str) -> str:
    if not line.strip("Q. "):
        return line
    if _NO_DRAWING.search(line):
        return ""
    line = line.upper().replace("Q!", "Q ").replace("Q@", "Q ")  # as `show` marks queens
    if line.count(" & ") > 2 and re.search(r"[01\\]", line):  # LaTeX
        line = line.replace("&", " ").replace("\\HLINE", "").rstrip("\\ ")
    if re.fullmatch(r"(?:[][\s,]*+[01]\.(?=[]\s,]))++[][\s,]*+", line):  # NumPy's floats
        line = line.replace(".", "")
    return re.sub(r"\[ ++\]", ".", line)


def _position(label: str) -> int:
    return int(label) if label.isdigit() else ord(label) - ord("A") + 1


def _style(lines: list[str], problem: bool) -> _Style:
    queens = [line for line in lines if "Q" in line]
    for labels in (*_LABEL_STYLES, None):
        rows = [row for line in lines if labels and (row := labels.fullmatch(line)) and _DRAWN.fullmatch(row["row"])]
        rows = [row for row in rows if len(row["row"].strip(" ")) > 2 or "Q" in row["row"]]
        names = {row["label"] for row in rows}
        tiny = "1" in names and len(names) == len(queens) == sum("Q" in row[0] for row in rows)  # n = 1 or 2
        if tiny or {"2", "3"} <= names or {"B", "C"} <= names or ("2" in names and queens and len(names) > 2):
            lines = [row["row"] for row in rows]
            break
    drawn = [line for line in lines if _DRAWN.fullmatch(line)]
    hashes = any(re.search(r"[.Q:_|] *+#", line) for line in drawn)
    marked = [line for line in drawn if "Q" in line] or [line for line in drawn if re.search(r"[X*1O@&]|\| *+#", line)]
    for delimiter in "|;,\t":
        table = [[cell.strip(_PUNCTUATION) for cell in line.split(delimiter)] for line in marked or drawn * problem]
        marks = {cell for cells in table for cell in cells} - {""}
        few = marks <= set("QX*") or (len("".join(marks)) == 1 and (marks != {"1"} or len(marked) > 2 or problem))
        if few and any("" in (cells[1:-1] if cells[2:] else cells) for cells in table if cells[1:]):
            return _Style(labels, hashes, delimiter)
    sparse = (re.fullmatch(r"(?: *+\d++ ++|[ ,;\t]*+(?=[QX]))([QX#*@O&])[ ,;\t]*+", line) for line in lines)
    if len({match.start(1) for match in sparse if match}) > 1:
        raise InputError(_UNCOUNTABLE)
    return _Style(labels, hashes, "")


def _queen_symbol(rows: list[str]) -> str:
    """Q, or else the rarest symbol that could be a queen. Nothing if this is no drawing."""
    if any("Q" in row for row in rows):
        return "Q"
    mixed = "".join(row for row in rows if len(row) > 2 and row.strip(row[0]) and "+" not in row)
    symbols = [symbol for symbol in _QUEENS if mixed.count(symbol) > 1]
    empty_board = any(len(row) > 3 and not row.strip(".") for row in rows)
    return min(symbols, key=mixed.count, default="Q" if empty_board else "")


def _board_rows(rows: list[_Row], marks: str, blank_cells: bool) -> list[_Row]:
    """Those that are rows of the board, or damaged ones, and not rules or margins."""
    marked = {row.squares for row in rows if set(row.squares) & set(marks)}
    typical = [
        row.squares for row in rows if row.squares in marked and ("Q" in row.squares or row.squares.strip(marks))
    ]
    typical = typical or [row.squares for row in rows if row.squares in marked or not row.squares.strip("._0")]
    if not typical:
        return []
    n = Counter(map(len, typical)).most_common(1)[0][0]
    problem = marks == _PROBLEM_MARKS
    symbols = set("".join(set(typical))) - {"1"} | set(marks) | set("." * problem)  # a 1 is never an empty square

    def is_row(squares: str) -> bool:
        if squares in marked:
            damaged = "Q" in squares or bool(squares.strip(marks))
        else:
            damaged = "." in squares and (problem if blank_cells else len(squares) > 3 - problem)
        return set(squares) <= symbols and (len(squares) == n or damaged)

    verdicts = {squares: is_row(squares) for squares in {row.squares for row in rows}}
    rows = [row for row in rows if verdicts[row.squares]]
    if not blank_cells or len(rows) == n or any(len(row.squares) != n for row in rows):
        return rows
    # A spreadsheet saves empty rows and columns around a board, and may end each row with a delimiter.
    ended = len(rows) == n - 1 and all(row.squares.endswith(".") for row in rows)
    left, right = 0, n - ended
    if not problem and (full := [row for row in rows if marks in row.squares]):
        first, last = min(row.squares.find(marks) for row in full), max(row.squares.rfind(marks) for row in full) + 1
        if len(full) == last - first or (len(full) % (last - first) == 0 and last - first > 3 and not ended):
            rows, left, right = full, first, last
    return [row._replace(squares=row.squares[left:right]) for row in rows]


def _unfolded(lines: list[_Row], length: int, marks: str) -> list[_Row]:
    """The rows of boards that each have all their squares on one line; none if these are no such lines."""
    n, queens = math.isqrt(length), sum(map(lines[0].squares.count, marks))
    if n < 4 or any(len(line.squares) != n * n or line.label for line in lines) or (len(lines) > 1 and queens < 2):
        return []
    return [line._replace(squares=line.squares[at : at + n]) for line in lines for at in range(0, length, n)]


def _column_labels(lines: list[str], row: int, step: int, style: _Style) -> tuple[int, list[int]] | None:
    """The line next to this row that labels the columns, past any rule, and the position that each label names."""
    index = row + step
    while 0 <= index < len(lines) and abs(index - row) < 5 and not lines[index].strip(" \t-+=|:,;"):
        index += step
    line = lines[index].upper() if 0 <= index < len(lines) else ""
    if not line.strip("Q.:_| "):
        return None
    delimiter = "[,;|\t]" if re.search(r"\w\"? *[,;|\t] *\"?\w", line) else r"[\s|]"
    cells = [cell for cell in (cell.strip(' "') for cell in re.split(delimiter, line)) if cell]
    for corner in (0, 1):  # the cell above the rows' labels may hold anything
        labels = [_HEADING.fullmatch(cell) for cell in cells[corner:]]
        places = [_position(label[1] or label[2]) for label in labels if label]
        if len(labels) == len(places) > 1 and sorted(places) == list(range(min(places), min(places) + len(places))):
            # Shuffled numbers beside a grid are its list of columns, unless they leave room for the rows' labels.
            indented = style.labels and step < 0 and (corner or not line[0].isalnum())
            in_order = places in (sorted(places), sorted(places, reverse=True))
            if min(places) < 2 and (in_order or indented or not cells[-1].isdigit()):
                return index, places
    return None


def _is_ruler(line: str, n: int) -> bool:
    """Whether it numbers every fifth or tenth column, as `show` does above a wide board."""
    return any(line.split() == list(map(str, range(first, n + (first > 0), step))) for first, step in _RULERS)


def _order(labels: list[int | None] | list[int], line: int, what: str) -> list[int]:
    """The 0-based position that each label names."""
    first = min(label or 0 for label in labels)
    order = [(label or 0) - first for label in labels]
    if sorted(order) != list(range(len(order))):
        raise InputError(f"line {line}: the labels of the grid's {what} skip or repeat one")
    return order


def _boards(squares: np.ndarray, queen: str) -> Reading:
    form = {"Q": "grid", "1": "0/1 matrix"}.get(queen, f"grid with {queen} for a queen")
    return from_queens(*np.nonzero(squares == ord(queen)), form=form, n=squares.shape[1], count=len(squares), base=1)


def _problem(squares: np.ndarray, rows: list[_Row], numbers: list[int]) -> Reading:
    queen = "Q" if ord("Q") in squares else "1"
    for row in rows:
        if stray := set(row.squares) - set(f"{queen}X*._-0"):
            cause = "is not a square; use Q (preset), x (blocked) or . (free)"
            raise InputError(f"line {numbers[row.line]}: {min(stray).lower()!r} {cause}")
    return replace(_boards(squares, queen), blocked=np.argwhere(np.isin(squares[0], list(b"X*"))))


def _misshapen(lines: list[str], numbers: list[int], rows: list[_Row], n: int) -> InputError:
    for seen, row in enumerate(rows):
        if len(row.squares) != n:
            return InputError(
                f"line {numbers[row.line]}: this row has {len(row.squares)} squares, where others have {n}"
            )
        for index in range(rows[seen - 1].line + 1, row.line) if seen % n else ():
            if _COMMENT.sub("", lines[index]).strip("+-=" + _PUNCTUATION):
                return InputError(
                    f"line {numbers[index]}: {quote(lines[index])} is inside the grid, but is no row of it"
                )
    cause = f"the grid ends after {len(rows)} rows of {n} squares, but a board is square"
    return InputError(f"line {numbers[rows[-1].line]}: {cause}")
