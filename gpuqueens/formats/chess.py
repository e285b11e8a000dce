"""Reads chess notation: squares such as `a1 e2 h3`, and FEN."""

import dataclasses
import itertools
import re

import numpy as np

from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import Claim, Request, from_squares
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.tokens import Tokens, quote

_FEN = re.compile(
    rb"(?i)(?<![\w/.])(?=[\d/]*+[qkrbnp])([qkrbnp\d]++(?:/[qkrbnp\d]++)++)(?![\w/])"
    rb"(?: [wb] [-kq]{1,4} [-a-h\d]{1,2}(?: \d \d)?)?"
)
_SQUARE = re.compile(rb"(?i)(?<![a-z_])q?([a-z])0")
_BETWEEN = rb"""[][ \t,;|(){}"'.-]"""
_SQUARES = re.compile(rb"(?im)^(?:[^\n:=]{0,80}+[:=])?%s*+((?:q?[a-z]0%s*+(?:and )?)++)(.*+)" % (_BETWEEN, _BETWEEN))
_BROKEN_SQUARES = re.compile(rb"(?i)(?:\bq?[a-z]0%s{1,9}+){2}q?[a-z]0\b" % _BETWEEN)
_LETTERS = 26


def read_fen(tokens: Tokens, request: Request) -> Claim | None:
    queens: list[tuple[int, int, int]] = []
    matches = list(tokens.find(_FEN)) if b"/" in tokens.shape else []
    values = iter(tokens.only(match.span(1) for match in matches).values.tolist())
    spans, n = [], 0
    for match in matches:
        start, ranks = match.start(), match[1].lower().split(b"/")
        widths = [[next(values) if square in b"09" else 1 for square in rank] for rank in ranks]
        if len(ranks) < 4 and (b"q" not in match[1].lower() or sum(widths[0]) != len(ranks)):
            continue  # a path, or a quarter such as Q1/24
        if spans and len(ranks) != n:
            raise tokens.error(start, f"this FEN has {len(ranks)} ranks, and the one before has {n}")
        if (n := len(ranks)) > MAX_GRID:
            raise tokens.error(start, f"a FEN may have up to {MAX_GRID} ranks, not {n}")
        for row, (rank, steps) in enumerate(zip(ranks, widths, strict=True)):
            if other := re.search(rb"[krbnp]", rank):
                raise tokens.error(start, f"the FEN holds {quote(other[0])}, a piece that is not a queen")
            if sum(steps) != n or b"9" in rank:
                spelled = quote(tokens.spell(start, start + len(rank)).upper())
                raise tokens.error(start, f"the FEN has {n} ranks, but {spelled} is not {n} squares")
            ends = zip(rank, itertools.accumulate(steps), strict=True)
            queens += [(len(spans), row, end - 1) for square, end in ends if square == ord("q")]
            start += len(rank) + 1
        spans.append(match.span())
    if not spans:
        return None
    rest = tokens.without(spans)
    for left in rest.find(re.compile(rb"(?i)(?:/[q\d]{1,9}+){2}")):
        if b"q" in left[0].lower():
            raise rest.error(left.start(), "this looks like a FEN, but is damaged")
    boards, rows, columns = np.array(queens, np.int64).reshape(-1, 3).T
    reading = from_squares(boards, rows, columns, form="FEN", n=n, count=len(spans), base=1)
    return Claim(dataclasses.replace(reading, notation="fen") if n <= _LETTERS else reading, spans)


def read_squares(tokens: Tokens, request: Request) -> Claim | None:
    queens: list[tuple[int, int, bool, bool]] = []
    spans, done = [], 0
    for line in tokens.find(_SQUARES):
        squares = list(_SQUARE.finditer(tokens.shape, *line.span(1)))
        if line[2]:
            if len(squares) + len(re.findall(rb"(?i)\bq?[a-z]0\b", line[2])) > 2:
                word = quote(tokens.spell(*line.span(2)).split()[0])
                raise tokens.error(line.start(), f"{word} is not a chess square")
            continue
        titled = re.search(rb"\w", tokens.shape[done : line.start()]) is not None
        for at, square in enumerate(squares):
            queens.append((ord(square[1].lower()) - ord("a") + 1, square.start(), titled and not at, not at))
        spans.append(line.span(1))
        done = line.end()
    if not queens:
        return None
    rows, (columns, offsets, titles, newlines) = tokens.only(spans).values, np.array(queens).T
    # One letter throughout is a header such as q1,q2,q3, unless it is a small board's only column.
    numbers = re.compile(rb"(?m)^[ \t\[(]*+\d[\d \t,;\])]*+$").search(tokens.shape, done)
    if rows.max() > _LETTERS or (columns.min() == columns.max() and (numbers or columns[0] > max(rows.max(), 8))):
        return None

    def where(index: int) -> str:
        return f"line {tokens.line(int(offsets[index]))}"

    if rows.min() == 0:
        raise tokens.error(int(offsets[rows.argmin()]), "chess ranks start at 1, not 0")
    boards = split_boards(titles > 0, newlines > 0, rows, where)
    size = request.n if request.n and request.n <= _LETTERS else None
    reading = read_pairs(rows, columns, boards, "", Request(base=1, n=size), where)
    rest = tokens.without(spans)
    for left in rest.find(_BROKEN_SQUARES):
        raise rest.error(left.start(), "these chess squares share their line with something else")
    return Claim(dataclasses.replace(reading, form="chess squares", notation="chess"), spans)
