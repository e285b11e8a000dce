"""Reads chess notation: squares such as `a1 e2 h3`, and FEN."""

import dataclasses
import re

import numpy as np

from gpuqueens.formats.limits import MAX_GRID
from gpuqueens.formats.model import Reading, Request, from_squares
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.sheet import Sheet, quote

_FEN = re.compile(
    rb"(?i)(?<![\w/.])(?=[\d/]*+[qkrbnp])[qkrbnp\d]++(?:/[qkrbnp\d]++)++(?![\w/])"
    rb"(?: [wb] [-kq]{1,4} [-a-h\d]{1,2}(?: \d++ \d++)?)?"
)
_SQUARE = re.compile(rb"(?i)\bq?([a-z])(\d\d?)\b")
_BETWEEN = rb"""[][ \t,;|(){}"'.-]"""
_SQUARES = re.compile(
    rb"(?im)^(?:[^\n:=]{0,80}+[:=])?%s*+((?:q?[a-z]\d\d?\b%s*+(?:and )?)++)(?P<rest>[^\n]*+)" % (_BETWEEN, _BETWEEN)
)
_NUMBERS = re.compile(rb"(?m)^[ \t\[(]*+\d[\d \t,;\])]*+$")
_BROKEN_FEN = re.compile(rb"(?i)(?:/[q\d]{1,9}+){2}")
_BROKEN_SQUARES = re.compile(rb"(?i)(?:\bq?[a-z]\d\d?\b%s{1,9}+){2}q?[a-z]\d\d?\b" % _BETWEEN)
_LETTERS = 26


def read_fen(sheet: Sheet, request: Request) -> Reading | None:
    queens: list[tuple[int, int, int]] = []
    count = n = 0
    for match in sheet.find(_FEN):
        ranks = bytes(match[0]).split()[0].lower().split(b"/")
        if len(ranks) < 4 and (b"q" not in b"".join(ranks) or _width(ranks[0]) != len(ranks)):
            continue  # a path, or a quarter such as Q1/24
        start = match.start()
        if count and len(ranks) != n:
            raise sheet.error(start, f"this FEN has {len(ranks)} ranks, and the one before has {n}")
        n = len(ranks)
        if n > MAX_GRID:
            raise sheet.error(start, f"a FEN may have up to {MAX_GRID} ranks, not {n}")
        for row, rank in enumerate(ranks):
            if other := re.search(rb"[krbnp]", rank):
                raise sheet.error(start, f"the FEN holds {quote(other[0])}, a piece that is not a queen")
            if _width(rank) != n:
                raise sheet.error(start, f"the FEN has {n} ranks, but {quote(rank.upper())} is not {n} squares")
            column = -1
            for gap in rank.split(b"q")[:-1]:
                column += int(gap or 0) + 1
                queens.append((count, row, column))
        count += 1
        sheet.blank(start, match.end())
    if not count:
        return None
    for left in sheet.find(_BROKEN_FEN):
        if b"q" in left[0].lower():
            raise sheet.error(left.start(), "this looks like a FEN, but is damaged")
    boards, rows, columns = np.array(queens, np.int64).reshape(-1, 3).T
    reading = from_squares(boards, rows, columns, form="FEN", n=n, count=count, base=1)
    return dataclasses.replace(reading, notation="fen") if n <= _LETTERS else reading


def _width(rank: bytes) -> int:
    gaps = re.findall(rb"\d+", rank)
    return -1 if any(len(gap) > 9 for gap in gaps) else sum(map(int, gaps)) + rank.count(b"q")


def read_squares(sheet: Sheet, request: Request) -> Reading | None:
    queens: list[tuple[int, int, int, bool, bool]] = []
    done = 0
    lines = []
    for line in sheet.find(_SQUARES):
        squares = list(_SQUARE.finditer(sheet.text, *line.span(1)))
        if line["rest"]:
            if len(squares) + len(_SQUARE.findall(line["rest"])) > 2:
                raise sheet.error(line.start(), f"{quote(line['rest'].split()[0])} is not a chess square")
            continue
        titled = re.search(rb"\w", sheet.text[done : line.start()]) is not None
        for square in squares:
            first = square is squares[0]
            column = ord(square[1].lower()) - ord("a") + 1
            queens.append((int(square[2]), column, square.start(), titled and first, first))
        lines.append(line.span())
        done = line.end()
    if not queens:
        return None
    rows, columns, offsets, titles, newlines = np.array(queens).T
    # One letter throughout is a header such as q1,q2,q3, unless it is a small board's only column.
    if columns.min() == columns.max() > max(rows.max(), 8) or rows.max() > _LETTERS:
        return None

    def where(index: int) -> str:
        return f"line {sheet.line(int(offsets[index]))}"

    if columns.min() == columns.max() and _NUMBERS.search(sheet.text, done):
        return None
    if rows.min() == 0:
        raise sheet.error(int(offsets[rows.argmin()]), "chess ranks start at 1, not 0")
    boards = split_boards(titles > 0, newlines > 0, rows, where)
    size = request.n if request.n and request.n <= _LETTERS else None
    reading = read_pairs(rows, columns, boards, "", Request(base=1, n=size), where)
    for span in lines:
        sheet.blank(*span)
    if left := next(sheet.find(_BROKEN_SQUARES), None):
        raise sheet.error(left.start(), "these chess squares share their line with something else")
    return dataclasses.replace(reading, form="chess squares", notation="chess")
