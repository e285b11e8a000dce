"""Reads queens that are named one at a time: facts `queen(1,5)`, assignments `q[1] = 5`, records, and SAT literals."""

import math
import re
from collections import defaultdict

import numpy as np

from gpuqueens.formats.model import Claim, Request, from_squares, noted
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.tokens import Span, Tokens, quote

_GAP = rb"""(?:_?index|_?id)?[ \t"':=#]{0,20}+(?:\{\s*+"(?:index|id)": ?)?-?\d\.?(?:\s*+\}(?=,\s*+"\w++": ?\{))?"""
_LINK = rb"""[\s"',;:=>-]{0,40}+(?:(?:at|in|is|and) ){0,2}"""
_NAME = rb"\b([a-z][a-z_]{0,20}+)"
_TWO = rb"\( *+-?\d *+, *+-?\d *+\)"
_VARIABLE = rb"\b(queens?|q|x|row|col|column|board|pos)"
_NOTATIONS = {
    kind: re.compile(pattern, re.I)
    for kind, pattern in {
        "0/1 variable": _NAME + rb"[\[(]?\d(?:, ?|\]\[|_)\d[\])]? *+[=: ] *+-?0\.?(?![\w.])",
        "queen fact": rb"\b(q|[a-z_]{0,20}queen[a-z_]{0,20})" + _TWO,
        "row first": rb"\b(row|y)" + _GAP + _LINK + rb"(?:col(?:umn)?|x)" + _GAP,
        "column first": rb"\b(col(?:umn)?|x)" + _GAP + _LINK + rb"(?:row|y)" + _GAP,
        "assignment": _VARIABLE
        + rb"""[_\[( ]?\d[\])"']? *+(?:(?::|=|->) *+(?:col(?:umn)? )?-?\d(?![ \t,;]*+[\d(\[]|\w)"""
        rb"|in *+\[-?\d\]|\(\) Int\s++\d)",
        "fact": _NAME + _TWO,
    }.items()
}
_TITLE = re.compile(rb"(?im)^[^\n]{0,80}?(?:answer|solution|model|board|\bsat\b)[^\n]{0,200}\n|^-{5,}$")
_LITERALS = re.compile(rb"(?m)(?:^[ \t]*+(?:v[ \t]++)?[\[(]?(?:-?\d[ \t,]*+)++[\])]?[ \t]*+\n\s*)++")


def read_atoms(tokens: Tokens, request: Request) -> Claim | None:
    """By the first notation that occurs, and its commonest name. Records go by the order that explains more."""
    found: dict[str, list[Span]] = {}
    for kind, pattern in _NOTATIONS.items() if tokens.values.size else ():
        names = defaultdict(list)
        for match in tokens.find(pattern):
            names[match[1].lower()].append(match.span())
        spans = max(names.values(), key=len, default=[])
        if len(spans) > (kind != "queen fact") and (
            kind != "0/1 variable" or tokens.only(spans).values[2::3].max() < 2
        ):
            found[kind] = spans
        if found and kind != "row first":
            return _read(tokens, *max(found.items(), key=lambda item: len(item[1])), request)
    return None


def _read(tokens: Tokens, kind: str, spans: list[Span], request: Request) -> Claim | None:
    shape, board, rest = tokens.shape, tokens.only(spans), tokens.without(spans)
    table = board.whole().reshape(len(spans), -1)
    queens = np.flatnonzero(table[:, 2]) if kind == "0/1 variable" else np.arange(len(spans))
    if not queens.size:
        return None
    rows, columns = table[queens, :2].T[:: -1 if kind == "column first" else 1]
    titled, new_line, done = [], [], 0
    for start, end in (spans[index] for index in queens.tolist()):
        newline = shape.find(b"\n", done, start)
        titled.append(newline >= 0 and _TITLE.search(shape, newline, start) is not None)
        new_line.append(newline >= 0)
        done = end

    def where(index: int) -> str:
        return f"line {tokens.line(spans[queens[index]][0])}"

    boards = split_boards(np.array(titled), np.array(new_line), rows, where)
    reading = read_pairs(rows, columns, boards, "(row, column) pairs", request, where, indexed=kind == "assignment")
    name = re.split(rb"-?\d", shape[slice(*spans[0])])[0]
    closed = name.endswith((b"(", b"["))
    for left in rest.find(
        re.compile(rb"(?i)\b%s%s[^)\]\s]{0,30}[)\]]?" % (re.escape(name), b"" if closed else rb"\d"))
    ):
        cause = rest.error(left.start(), f"{quote(rest.spell(*left.span()))} is not a row and a column")
        if name.endswith(b"("):
            raise cause
        return Claim(noted(reading, f"part of the file was passed over: {cause}"), spans)
    return Claim(reading, spans)


def read_literals(tokens: Tokens, request: Request) -> Claim | None:
    """A SAT solver's models: the variables 1 to n * n in order, negative where there is no queen."""
    found = _LITERALS.finditer(tokens.shape) if b"-0" in tokens.shape else ()
    spans = [match.span() for match in found if match[0].count(b"-") > max(1, match[0].count(b"0") // 2 - 1)]
    board = tokens.only(spans)
    variables = board.values[board.values > 0]  # a 0 ends a model
    if b"9" in board.shape or variables[:3].tolist() != [1, 2, 3]:
        return None
    size = int(variables.max())
    n = request.n or math.isqrt(size)  # a stated n allows helper variables behind the board's
    if len(variables) % size or (variables.reshape(-1, size) != np.arange(1, size + 1)).any():
        raise tokens.error(spans[0][0], f"these SAT literals do not run from 1 to {size} in order")
    if size < n * n or (size > n * n and not request.n):
        raise tokens.error(spans[0][0], f"{size} SAT variables make no square board; if some are extra, add `n = ...`")
    signs = np.frombuffer(board.shape, np.uint8)
    true = (signs[np.flatnonzero(signs == ord("0")) - 1] != ord("-"))[board.values > 0].reshape(-1, size)
    boards, rows, columns = np.nonzero(true[:, : n * n].reshape(-1, n, n))
    return Claim(from_squares(boards, rows, columns, form="SAT literals", n=n, count=len(true), base=1), spans)
