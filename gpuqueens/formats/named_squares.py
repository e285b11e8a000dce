"""Finds squares that are named one at a time: a solver's variables and facts, SAT literals, chess squares and FEN.

Each finder returns the boards, their first line, and the text without them.
"""

import itertools
import math
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import LEAST_MEANT, MAX_GRID, Reading, Request, from_queens
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.tables import read_subscripted, whole_numbers
from gpuqueens.formats.text import Text, quote

Found = tuple[Reading, int, Text]

_NAME = r"\b(?P<name>[a-z][a-z_]{0,20}?)"
_ROW, _COLUMN = r"(?P<row>-?\d++)\.?", r"(?P<column>-?\d++(?:\.\d++)?)\.?"
_IN_BRACKETS = rf"\( *+{_ROW} *+, *+{_COLUMN} *+\)"
_IS = r"""(?:_?index|_?id)?[ \t"':=#]{0,20}+"""
_THEN = r"""[\s"',;:=>-]{0,40}+(?:(?:at|in|is|and) ){0,2}"""
_PATTERNS = {  # the first that occurs is the file's notation
    # x[0,3] 1, x_0_3 = true, and the same in SMT-LIB, in CPLEX's XML and in Gurobi's JSON
    "Boolean": rf"{_NAME}[\[(_#]{{0,2}}(?P<row>\d++)(?:, ?|\]\[|,?_|#)(?P<column>\d++)[\])]?"
    r"""(?:["']? *+(?:[=:*]|->)| \(\) Bool\s|"(?: index="\d++")? value="|",\s*+"X":|[ \t])[ \t]*+"""
    r"(?P<value>-?\d++(?:\.\d*+)?|true|false)(?!\w)",
    "queen fact": rf"\b(?P<name>q|[a-z_]{{0,20}}queen[a-z_]{{0,20}}){_IN_BRACKETS}",
    "row first": rf"\b(?P<name>row|y){_IS}{_ROW}{_THEN}(?:col(?:umn)?|x){_IS}{_COLUMN}",
    "column first": rf"\b(?P<name>col(?:umn)?|x){_IS}{_COLUMN}{_THEN}(?:row|y){_IS}{_ROW}",
    "cell": r"\b(?P<name>r)(?P<row>\d++)c(?P<column>\d++)\b",
    # q[1] = 5, Q_1=5 and q[1] 5, and the same in CHR and in SMT-LIB
    "subscript": r"""\b(?P<name>queens?|q|x|row|col|column|board|pos)(?:(?P<opened>[_\[(])| )?(?P<row>\d++)[\])"']?"""
    rf"(?: *+(?::|=|->|in *+\[|\(\) Int)\s*?(?:col(?:umn)? )?|(?(opened)[ \t]++|(?!))){_COLUMN}(?![ \t,;]*+[\d(\[]|\w)",
    "bare subscript": rf"""(?<![\w\]])(?P<name>\[)(?P<row>\d++)\] *+(?:=>?|:|->)\s*+(?:int\(|")?{_COLUMN}"""
    r"(?![ \t,;]*+\d|\w)",  # PHP's and bash's
    "fact": _NAME + _IN_BRACKETS,
}
_NOTATIONS = {notation: re.compile(pattern, re.IGNORECASE) for notation, pattern in _PATTERNS.items()}
_TITLE = re.compile(r"(?im)^[^\n]{0,80}?(?:answer|solution|model|board|\bsat\b)[^\n]{0,200}\n|^-{5,}$")
_AROUND = r"""[][ \t,;|(){}"'.-]"""
_SQUARE = re.compile(r"(?i)([a-z])(\d{1,2})(?!\d)")
_SQUARES = re.compile(
    rf"(?im)^(?:[^\n:=]{{0,80}}+[:=])?{_AROUND}*+(?P<squares>(?:q?[a-z]\d\d?(?!\d){_AROUND}*+(?:and )?)++)(?P<rest>.*+)"
)
_FEN = re.compile(
    r"(?i)(?<![\w/.])(?=[\d/]*+[qkrbnp])([qkrbnp\d]++(?:/[qkrbnp\d]++)++)(?![\w/])(?: [wb] [-kq]++ [-\w]++ \d+ \d+)?"
)
_MODEL_OF_1 = "v 1 0"  # it has no negative literal to be known by
_MODEL = re.compile(
    r"(?<![\w.-])(?=-?1[ ,]++-?2[ ,]++-?3\b)-?1(?:[\s,v]++-?+(?!1\b)[1-9]\d*+)++(?:[\s,v]++0\b)?"
    rf"|(?m:^{_MODEL_OF_1}$)"
)


def find_variables(text: Text, request: Request) -> Found | None:
    notation, matches = "", list[re.Match[str]]()
    for other, pattern in _NOTATIONS.items():
        if matches and (notation, other) != ("row first", "column first"):
            break
        by_name = defaultdict(list)
        for match in text.find(pattern):
            by_name[match["name"].lower()].append(match)
        commonest = max(by_name.values(), key=len, default=[])
        if other == "Boolean" and 2 * sum(_value(match) > 1 for match in commonest) > len(commonest):
            continue  # these are no Booleans
        if len(commonest) > max(len(matches), other != "queen fact"):
            notation, matches = other, commonest
    if not matches:
        return None

    def where(index: int) -> str:
        return f"line {text.line(matches[index].start())}"

    strict = request._replace(purpose="boards")
    rows, columns = (
        whole_numbers(np.array([float(match[name]) for match in matches]), where, strict) for name in ("row", "column")
    )
    gaps = [text.chars[before.end() : after.start()] for before, after in itertools.pairwise(matches)]
    titled = np.array([False, *(bool(_TITLE.search(gap.partition("\n")[2])) for gap in gaps)])
    on_new_line = np.array([False, *("\n" in gap for gap in gaps)])
    if notation == "Boolean":
        values = np.array([_value(match) for match in matches])
        for index in np.flatnonzero((values != 0) & (values != 1))[:1].tolist():
            raise InputError(f"{where(index)}: {values[index]:g} is neither 0 nor 1")
        # If empty squares are named too, a board repeats its rows, and only another board repeats a square.
        places = rows if values.all() else rows * (columns.max() + 1) + columns
        reading = read_pairs(
            rows, columns, split_boards(places, titled, on_new_line, where), request, where, values == 1
        )
    else:
        boards = split_boards(rows, titled, on_new_line, where)
        reading = (read_subscripted if "subscript" in notation else read_pairs)(rows, columns, boards, request, where)
    rest = text.without(match.span() for match in matches)
    start = re.match(r"\D*", matches[0][0].lstrip("("))[0]  # type: ignore[index]
    start = r"(?:row|col|column)[\s\"':=]*" if notation.endswith("first") else re.escape(start).replace("\\[", " ?\\[")
    for left in rest.find(re.compile(rf"(?i)(?<![\w\]])(?:{start})(?:\d|(?<=\())[^)\]\s]{{0,30}}[)\]]?")):
        raise rest.error(left.start(), f"{quote(left[0])} is not a row and a column")
    return reading, text.line(matches[0].start()), rest


def _value(match: re.Match[str]) -> float:
    return float(match["value"].lower().replace("true", "1").replace("false", "0"))


def find_literals(text: Text, request: Request) -> Found | None:
    """A SAT solver's models: the variables 1 to n² in order, negative where there is no queen."""
    found = _MODEL.finditer(text.chars) if "-" in text.chars or _MODEL_OF_1 in text.chars else ()
    if not (matches := [match for match in found if match[0].count("-") > 1 or match[0] == _MODEL_OF_1]):
        return None
    models = [np.array(re.findall(r"-?[1-9]\d*", match[0]), float) for match in matches]
    size, start = len(models[0]), matches[0].start()
    for match, model in zip(matches, models, strict=True):
        if not np.array_equal(abs(model), np.arange(1, size + 1)):
            raise text.error(match.start(), f"these SAT literals do not run from 1 to {size} in order")
    n, true = request.n or math.isqrt(size), np.array(models) > 0

    def board_of(n: int) -> Reading:
        queens = np.nonzero(true[:, : n * n].reshape(-1, n, n))
        return from_queens(*queens, form="SAT literals", n=n, count=len(true), base=1)

    # An encoding may add variables of its own behind the board's, and their number may happen to be a square.
    advice = "if those after the board's are auxiliary, add a line such as `n = 8`"
    if size < n * n or (size > n * n and not request.n):
        raise text.error(start, f"{size} SAT variables make no square board; {advice}")
    smaller = (board_of(side).is_valid() for side in range(LEAST_MEANT, n))
    if not request.n and not board_of(n).is_valid() and (true[0].sum() > 2 * n or any(smaller)):
        raise text.error(start, f"these {size} SAT variables are not likely a board of n = {n}; {advice}")
    return board_of(n), text.line(start), text.without(match.span() for match in matches)


def find_chess_squares(text: Text, request: Request) -> Found | None:
    lines = []
    for line in text.find(_SQUARES):
        if not line["rest"]:
            lines.append(line)
        elif len(_SQUARE.findall(line["squares"])) + len(re.findall(r"(?i)\bq?[a-z]\d\d?\b", line["rest"])) > 2:
            raise text.error(line.start(), f"{quote(line['rest'].split()[0])} is not a chess square")
    squares = [
        (index, ord(file) - ord("a") + 1, int(rank))
        for index, line in enumerate(lines)
        for file, rank in _SQUARE.findall(line["squares"].lower())
    ]
    if not squares:
        return None
    on_line, files, ranks = np.array(squares).T
    # One letter throughout is a header such as q1,q2,q3, unless it is a small board's only column.
    if ranks.max() > 26 or (len(set(files)) == 1 and (files[0] > max(ranks.max(), 8) or len(files) < 2 < ranks[0])):
        return None
    if len(set(files)) == 1 and re.compile(r"(?m)^[ \t\[(]*+\d[\d \t,;\])]*+$").search(text.chars, lines[-1].end()):
        return None

    def where(index: int) -> str:
        return f"line {text.line(lines[on_line[index]].start())}"

    gaps = zip([0, *(line.end() for line in lines)], (line.start("squares") for line in lines), strict=False)
    titled = np.array([bool(re.search(r"\w", text.chars[start:end])) for start, end in gaps])
    firsts = np.diff(on_line, prepend=-1) > 0
    boards = split_boards(ranks, firsts & titled[on_line], firsts, where)
    reading = read_pairs(ranks, files, boards, request._replace(base=1), where)
    rest = text.without(line.span("squares") for line in lines)
    for left in rest.find(
        re.compile(rf"(?i)\b(?:q?[a-z]\d\d?{_AROUND}{{1,9}}+){{2}}q?[a-z]\d\d?\b|\b(?:[a-z]\d++){{4}}")
    ):
        raise rest.error(left.start(), "these chess squares share their line with something else")
    reading = replace(reading, form="chess squares", lettered=reading.n <= 26, layout="chess")
    return reading, text.line(lines[0].start()), rest


def find_fen(text: Text, request: Request) -> Found | None:
    queens, matches, n = [], list[re.Match[str]](), 0
    for match in text.find(_FEN) if "/" in text.chars else ():
        ranks = match[1].lower().split("/")
        rows = [re.sub(r"\d{1,4}", lambda empty: "." * int(empty[0]), rank[:MAX_GRID]) for rank in ranks[:MAX_GRID]]
        if len(ranks) < 4 and ("q" not in match[1].lower() or len(rows[0]) != len(ranks)):
            continue  # a path, or a quarter such as Q1/24
        if (n := n or len(ranks)) != len(ranks) or n > MAX_GRID:
            raise text.error(match.start(), f"this FEN has {len(ranks)} ranks; all must have as many, up to {MAX_GRID}")
        for rank, row in zip(match[1].split("/"), rows, strict=True):
            if row.strip("q.") or len(row) != n:
                cause = "holds a piece that is not a queen" if row.strip("q.") else f"is not {n} squares"
                raise text.error(match.start(), f"the FEN's rank {quote(rank)} {cause}")
        for index, row in enumerate(reversed(rows)):
            queens += [(len(matches), index, queen.start()) for queen in re.finditer("q", row)]
        matches.append(match)
    if not matches:
        return None
    rest = text.without(match.span() for match in matches)
    for left in rest.find(re.compile(r"(?i)(?=[/\d]{1,20}+q)(?:/[q\d]{1,9}+){2}")):
        raise rest.error(left.start(), "this looks like a FEN, but is damaged")
    reading = from_queens(*np.array(queens, np.int64).reshape(-1, 3).T, form="FEN", n=n, count=len(matches), base=1)
    return replace(reading, lettered=n <= 26, layout="chess"), text.line(matches[0].start()), rest
