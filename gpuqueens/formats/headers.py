"""Reads tables whose headings say what their numbers are: a row and a column, or which columns of a matrix."""

import dataclasses
import re

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.formats.model import Claim, Reading, Request, Where
from gpuqueens.formats.pairs import read_pairs, split_boards
from gpuqueens.formats.tables import Table, read_table
from gpuqueens.formats.tokens import NEWLINE, PLAIN, TITLE, Span, Tokens, quote

_SUFFIX = rb"(?:_?(?:id|index|number|no))?"
_NAMES = {
    "row": re.compile(rb"rows?%s|r|y|i|rank" % _SUFFIX),
    "column": re.compile(rb"col(?:umn)?s?%s|c|x|j|file" % _SUFFIX),
    "board": re.compile(rb"(?:board|solution)%s" % _SUFFIX),
}
_DELIMITER = re.compile(rb"[,;|\t]")
_SEARCHED = 1 << 16  # bytes at the top of a file
_PANEL = re.compile(  # MATLAB, Octave and R print a wide matrix a few columns at a time
    rb"(?m)^ *+(?:Columns? \d(?: (?:through|and) \d)?:?|(?:\[,\d\] *+)++) *+$((?:\s*+^(?: *+\[\d,\])?[ \t\d]++$)++)"
)


def _positions(fields: list[bytes]) -> dict[str, int]:
    """Where the row, the column and any board stand; empty unless the first two are there."""
    names = [b"_".join(field.strip(b" \t\"':=").lower().split()) for field in fields]
    if len(names) > 4:  # lettered columns a, b, c, ... name no row and column
        names = [name if len(name) > 1 else b"" for name in names]
    places = list(enumerate(names))[::-1]
    found = {key: at for key, pattern in _NAMES.items() for at, name in places if pattern.fullmatch(name)}
    return found if "row" in found and "column" in found else {}


def _pairs(table: Array, at: dict[str, int], boards: Array | None, request: Request, where: Where) -> Reading:
    boards = table[:, at["board"]] if "board" in at else boards
    reading = read_pairs(table[:, at["row"]], table[:, at["column"]], boards, "(row, column) pairs", request, where)
    return dataclasses.replace(reading, many=boards is not None)


def read_named(table: Array, labels: list[bytes], request: Request, where: Where) -> Reading | None:
    """The pairs in a table of numbers, if the header above it or the labels of its two lines say so."""
    height, width = table.shape
    if request.format not in ("auto", "pairs"):
        return None
    if height == 2 and (at := _positions(labels)):
        return _pairs(table.T, at, None, request, where)
    names = _DELIMITER.split(labels[0]) if _DELIMITER.search(labels[0]) else labels[0].split()
    names = [name for name in names if name.strip(b' "')]
    at = _positions([b""] * (width - len(names)) + names)  # pandas leaves its index unnamed
    return _pairs(table, at, None, request, lambda i: where(i * width)) if at and width - len(names) in (0, 1) else None


def read_columns(tokens: Tokens, request: Request) -> Claim | None:
    """A delimited table that names a row and a column. Its header explains the other fields, whatever they hold."""
    shape = tokens.shape
    for header in re.finditer(rb"(?m)^[^,;|\t\n]*+([,;|\t]).*+", shape[:_SEARCHED]):
        field = re.compile(rb'(?:^|[%s])((?:"[^"\n]*+"|[^%s\n])*+)' % (header[1], header[1]), re.M)
        if at := _positions(names := field.findall(b" " + header[0])):
            break
    else:
        return None
    if len(shape) > _SEARCHED and not shape[header.end() :].translate(None, PLAIN.replace(b"9", b"")):
        return None  # long and only numbers, which are read as a sequence far sooner
    cells: list[Span] = []
    lines = []
    for line in re.compile(rb"(?m)^.*\d.*+").finditer(shape, header.end()):
        fields = list(field.finditer(b" " + line[0]))
        if line[0].lstrip().startswith((b"(", b"[", b"{")) or any(f[1].strip() for f in fields[len(names) :]):
            return None  # not the table that the header seemed to promise
        if len(fields) <= max(at.values()):
            if not line[0].translate(None, PLAIN):
                raise tokens.error(line.start(), f"{len(fields)} of the header's {len(names)} fields are here")
            continue
        spans = {
            key: (line.start() + max(0, fields[i].start(1) - 1), line.start() + fields[i].end(1) - 1)
            for key, i in at.items()
        }
        wrong = [key for key, i in at.items() if not re.fullmatch(rb"[-+]?\d\.?", fields[i][1].strip(b" \t\"'"))]
        if wrong and any(tokens.count(*span) for span in spans.values()):
            cell = tokens.spell(*spans[wrong[0]]).strip(b" \t\"'")
            raise tokens.error(line.start(), f"the {wrong[0]} is {f'{quote(cell)}, not a number' if cell else 'empty'}")
        if not wrong:
            cells += sorted(spans.values())
            lines.append(line.span())
    if not cells:
        return None
    board, width = tokens.only(cells), len(at)
    at = {key: sorted(at.values()).index(place) for key, place in at.items()}
    table, gaps = board.whole().reshape(-1, width), board.gaps()[::width]

    def where(index: int) -> str:
        return board.where(index * width)

    boards = None if "board" in at else split_boards(gaps & TITLE > 0, gaps & NEWLINE > 0, table[:, at["row"]], where)
    return Claim(_pairs(table, at, boards, request, where), lines)


def read_panels(tokens: Tokens, request: Request) -> Claim | None:
    """Matrices printed a few columns at a time. Each panel's heading gives the columns that it holds."""
    panels = list(_PANEL.finditer(tokens.shape)) if b"Column" in tokens.shape or b"[,0]" in tokens.shape else []
    if not panels:
        return None
    board, labels = tokens.only(panel.span() for panel in panels), 0
    matrices: list[list[Array]] = []  # of indices into the values
    for panel in panels:
        first = labels + tokens.count(panel.start(), panel.start(1))
        low, high = int(board.values[labels]), int(board.values[first - 1])
        labels, indexed = first + tokens.count(*panel.span(1)), b"[" in panel[1]
        if {line.count(b"0") + line.count(b"9") for line in panel[1].split(b"\n")} - {0} != {high - low + 1 + indexed}:
            raise tokens.error(panel.start(), f"the lines below do not hold columns {low} to {high}")
        part = np.arange(first, labels).reshape(-1, high - low + 1 + indexed)[:, indexed:]
        if low == 1 or not matrices:
            matrices.append([])
        if low != 1 + sum(p.shape[1] for p in matrices[-1]) or any(len(p) != len(part) for p in matrices[-1][:1]):
            raise tokens.error(panel.start(), "these columns do not carry on from the ones before")
        matrices[-1].append(part)
    if len({sum(part.shape[1] for part in parts) for parts in matrices}) > 1:
        raise tokens.error(panels[-1].start(), "these matrices are not all of one width")
    order = np.vstack([np.hstack(parts) for parts in matrices])
    table = Table(board.whole()[order], lambda index: board.where(int(order.flat[index])))
    return Claim(read_table(table, request), [panel.span() for panel in panels])
