"""Reads queens that are named one at a time: `queen(1,5)`, `q[1] = 5`, `row 1, column 5`, `e1`, and SAT literals."""

import math
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gpuqueens.formats.model import Claim, Request, from_squares, noted
from gpuqueens.formats.tables import Table, read_table
from gpuqueens.formats.tokens import NEWLINE, TITLE, Span, Tokens, quote

_FIELD = rb"""(?:_?index|_?id)?[ \t"':=#]{0,20}+-?\d\.?"""
_LINK = rb"""[\s"',;:=>-]{0,40}+(?:(?:at|in|is|and) ){0,2}"""
_NAME, _TWO = rb"\b([a-z][a-z_]{0,20}+)", rb"\( *+-?\d *+, *+-?\d *+\)"
_NOTATIONS = {
    "0/1 variable": _NAME + rb"[\[(]?\d(?:, ?|\]\[|_)\d[\])]?(?: *+[=:]| ) *+-?0\.?(?![\w.])",
    "queen fact": rb"\b(q|[a-z_]{0,20}queen[a-z_]{0,20})" + _TWO,
    "row first": rb"\b(row|y)" + _FIELD + _LINK + rb"(?:col(?:umn)?|x)" + _FIELD,
    "column first": rb"\b(col(?:umn)?|x)" + _FIELD + _LINK + rb"(?:row|y)" + _FIELD,
    "cell": rb"\b(r)0c0\b",
    "assignment": rb"""\b(queens?|q|x|row|col|column|board|pos)[_\[( ]?\d[\])"']? *+"""  # also CHR's and SMT-LIB's
    rb"(?:(?::|=|->) *+(?:col(?:umn)? )?-?\d(?![ \t,;]*+[\d(\[]|\w)|in *+\[-?\d\]|\(\) Int\s++\d)",
    "bare assignment": rb"(?<![\w\]])(\[)\d\] *+(?:=>?|:|->)\s*+(?:int\(|\x22)?-?\d(?![ \t,;]*+\d|\w)",  # PHP's
    "fact": _NAME + _TWO,
}
_TITLE = re.compile(rb"(?im)^[^\n]{0,80}?(?:answer|solution|model|board|\bsat\b)[^\n]{0,200}\n|^-{5,}$")
_AROUND = rb"""[][ \t,;|(){}"'.-]"""
_SQUARES = re.compile(rb"(?im)^(?:[^\n:=]{0,80}+[:=])?%s*+((?:q?[a-z]0%s*+(?:and )?)++)(.*+)" % (_AROUND, _AROUND))
_STRAY_SQUARES = re.compile(rb"(?i)\b(?:q?[a-z]0%s{1,9}+){2}q?[a-z]0\b|(?:[a-z]0){4}\b" % _AROUND)
_LITERALS = re.compile(rb"(?m)(?:^[ \t]*+(?:v[ \t]++)?[\[(]?(?:-?\d(?!-)[ \t,]*+)++[\])]?[ \t]*+\n++)++")


def read_atoms(tokens: Tokens, request: Request) -> Claim | None:
    """By the first notation that occurs, and its commonest name. Records go by the order that explains more."""
    kind, spans = "", list[Span]()
    for notation, pattern in _NOTATIONS.items() if tokens.values.size else ():
        if spans and (kind, notation) != ("row first", "column first"):
            break
        names = defaultdict(list)
        for match in tokens.find(re.compile(pattern, re.I)):
            names[match[1].lower()].append(match.span())
        most = max(names.values(), key=len, default=[])
        bits = notation != "0/1 variable" or tokens.only(most).values[2::3].max(initial=0) < 2
        if bits and len(most) > max(len(spans), notation != "queen fact"):
            kind, spans = notation, most
    table = tokens.only(spans).whole().reshape(len(spans), 2 + (kind == "0/1 variable"))
    if not (queens := np.flatnonzero(table[:, 2:].all(1)).tolist()):
        return None
    gaps, done = [], 0
    for start, end in (spans[index] for index in queens):
        newline, done = tokens.shape.find(b"\n", done, start), end
        gaps.append(newline >= 0 and NEWLINE | TITLE * bool(_TITLE.search(tokens.shape, newline, start)))
    pairs = table[queens][:, [1, 0] if kind == "column first" else [0, 1]]
    found = Table(pairs, lambda i: f"line {tokens.line(spans[queens[i // 2]][0])}", gaps=np.array(gaps, np.uint8))
    reading = read_table(replace(found, subscripts="assignment" in kind), request._replace(format="pairs"))
    (name, other, *_), rest = re.split(rb"-?\d\W*+", tokens.shape[slice(*spans[0])]), tokens.without(spans)
    either = b"|".join(map(re.escape, [name, other] if kind.endswith("first") else [name]))
    for left in rest.find(re.compile(rb"(?i)(?<!\w)(?:%s)(?:(?<=[(\[])|\d)[^)\]\s]{0,30}[)\]]?" % either)):
        error = rest.error(left.start(), f"{quote(rest.spell(*left.span()))} is not a row and a column")
        if name.endswith(b"("):
            raise error
        return noted(reading, f"part of the file was passed over: {error}"), spans
    return reading, spans


def read_squares(tokens: Tokens, request: Request) -> Claim | None:
    spans, files, gaps = list[Span](), list[int](), list[int]()
    for line in tokens.find(_SQUARES):
        letters = re.findall(rb"([a-z])0", line[1].lower())
        if line[2] and len(letters) + len(re.findall(rb"(?i)\bq?[a-z]0\b", line[2])) > 2:
            raise tokens.error(line.start(), f"{quote(tokens.spell(*line.span(2)).split()[0])} is not a chess square")
        if not line[2]:
            titled = re.search(rb"\w", tokens.shape[spans[-1][1] if spans else 0 : line.start()])
            gaps += [NEWLINE | TITLE * bool(titled)] + [0] * (len(letters) - 1)
            files += [ord(letter) - ord("a") + 1 for letter in letters]
            spans.append(line.span(1))
    if not spans or (ranks := (board := tokens.only(spans)).values).max() > 26:
        return None
    # One letter throughout is a header such as q1,q2,q3, unless it is a small board's only column.
    numbers = re.compile(rb"(?m)^[ \t\[(]*+\d[\d \t,;\])]*+$").search(tokens.shape, spans[-1][1])
    if len(set(files)) == 1 and (numbers or files[0] > max(ranks.max(), 8)):
        return None
    table = Table(np.column_stack([ranks, files]), lambda index: board.where(index // 2), gaps=np.array(gaps))
    reading = read_table(table, Request("pairs", 1, request.n if request.n and request.n <= 26 else None))
    for left in (rest := tokens.without(spans)).find(_STRAY_SQUARES):
        raise rest.error(left.start(), "these chess squares share their line with something else")
    return replace(reading, form="chess squares", notation="chess"), spans


def read_literals(tokens: Tokens, request: Request) -> Claim | None:
    """A SAT solver's models: the variables 1 to n * n in order, negative where there is no queen."""
    found = _LITERALS.finditer(tokens.shape) if b"-0" in tokens.shape else ()
    spans = [match.span() for match in found if match[0].count(b"-") > max(1, match[0].count(b"0") // 2 - 1)]
    literals = (signed := tokens.only(spans).signed())[signed != 0]  # a 0 ends a model
    if abs(literals[:3]).tolist() != [1, 2, 3]:
        return None
    size = int(abs(literals).max())
    n = request.n or math.isqrt(size)  # a stated n allows further variables behind the board's
    if len(literals) % size or (abs(literals).reshape(-1, size) != np.arange(1, size + 1)).any():
        raise tokens.error(spans[0][0], f"these SAT literals do not run from 1 to {size} in order")
    if size < n * n or (size > n * n and not request.n):
        raise tokens.error(spans[0][0], f"{size} SAT variables make no square board; if some are extra, add `n = ...`")
    true = literals.reshape(-1, size)[:, : n * n].reshape(-1, n, n) > 0
    return from_squares(*np.nonzero(true), form="SAT literals", n=n, count=len(true), base=1), spans
