"""Reads tables whose headings say what their numbers are: a row and a column, or which columns of a matrix."""

import re
from dataclasses import replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.formats.model import Claim, Request
from gpuqueens.formats.tables import Table, read_pairs, read_table, split_boards
from gpuqueens.formats.tokens import Span, Tokens, quote, worded

_ROLES = rb"(?P<row>rows?%s|r|y|i|rank)|(?P<column>col(?:umn)?s?%s|c|x|j|file)|(?P<board>(?:board|solution)%s)"
_NAME = re.compile(_ROLES.replace(b"%s", rb"(?:[_ ]?(?:id|index|number|no))?"))
_HEADER = re.compile(rb"(?im)^(?=.{0,999}?\b(?:row|r\b|y\b|i\b|rank))(?:[^,;|\t\n]*+([,;|\t]))?.{0,999}+$")
_CELL = re.compile(rb"""[\s"']*+[-+]?\d\.?[\s"']*+""")
_LITERAL = re.compile(rb'\s*+(?:[(\[{]|"?0"? ?(?::|[=-]>) ?0,? *+$)')
_PANEL = re.compile(  # MATLAB, Octave and R print a wide matrix a few columns at a time
    rb"(?m)^ *+(?:Columns? \d(?: (?:through|and) \d)?:?|(?:\[,\d\] *+)++) *+$((?:\s++(?:\[\d,\])?[ \t\d]++$)++)"
)


def read_columns(tokens: Tokens, request: Request) -> Claim | None:
    """A table that names a row and a column. Its header explains the other fields, whatever they hold."""
    for header in _HEADER.finditer(shape := tokens.shape, 0, 1 << 16):
        cell = rb'(?:"[^"\n]*+"|[^%s\n])*+' % header[1] if header[1] else rb"\S++"
        gap = re.escape(header[1]) if header[1] else rb" ++"
        field = re.compile(rb"(?m)(?:^ *+|%s)(%s)" % (gap, cell))
        names = [name.strip(b" \"'").lower() for name in field.findall(b" " + header[0])]
        roles = [_NAME.fullmatch(name) if name[1:] or len(names) < 5 else None for name in names]  # not a, b, c, ...
        at = {str(role.lastgroup): place for place, role in reversed(list(enumerate(roles))) if role}
        if "row" in at and "column" in at:
            break
    else:
        return None
    # Lines that hold only whole numbers, in the header's fields, are taken many at a time.
    plain = rb"(?: *+0%s *+\n++)++" % (rb"%s *+0" % (gap if header[1] else b"") * (len(names) - 1))
    spans, cells, picks, order = list[Span](), [], [], sorted(at.values())
    for line in re.compile(rb"(?m)^(?:(%s)|.*\d.*+)" % plain).finditer(shape, header.end()):
        fields = [] if line[1] else list(field.finditer(shape, *line.span()))
        fields = fields[1:] if len(fields) == len(names) + 1 and fields[-1][1].strip() else fields  # an unnamed index
        fields *= bool(header[1]) or not worded(line[0]) or len(fields) == len(names)  # or else it is a sentence
        short = not line[1] and len(fields) <= order[-1] and not worded(line[0])
        if any(f[1].strip() for f in fields[len(names) :]) or (not spans and (short or _LITERAL.match(line[0]))):
            return None  # not the table that the header seemed to promise
        wanted = {key: fields[place].span(1) for key, place in at.items() if len(fields) > order[-1]}
        wrong = [key for key, span in wanted.items() if not _CELL.fullmatch(shape, *span)]
        if wrong and any(tokens.count(*span) for span in wanted.values()) and (header[1] or not worded(line[0])):
            text = tokens.spell(*wanted[wrong[0]]).strip(b" \t\"'")
            raise tokens.error(line.start(), f"the {wrong[0]} is {f'{quote(text)}, not a number' if text else 'empty'}")
        if short:
            raise tokens.error(line.start(), f"{len(fields)} of the header's {len(names)} fields are here")
        if line[1] or (wanted and not wrong):
            spans.append(line.span())
            cells += sorted(wanted.values()) or [line.span()]
            named = np.isin(range(len(names)), order) if line[1] else np.ones(len(at), bool)
            picks.append(np.tile(named, line[1].count(b"0") // len(names)) if line[1] else named)
    if not spans:
        return None
    board, picked = tokens.only(cells), np.concatenate(picks)
    table = dict(zip(sorted(at, key=at.__getitem__), board.whole()[picked].reshape(-1, len(at)).T, strict=True))

    def where(index: int) -> str:
        return board.where(int(np.flatnonzero(picked)[index * len(at)])).partition(",")[0]

    boards = table["board"] if "board" in at else split_boards(board.gaps()[picked][:: len(at)], table["row"], where)
    return replace(read_pairs(table["row"], table["column"], boards, request, where), many=boards is not None), spans


def read_panels(tokens: Tokens, request: Request) -> Claim | None:
    """A matrix that is printed a few columns at a time, under headings that say which."""
    panels = list(_PANEL.finditer(tokens.shape)) if any(tokens.find(re.compile(rb"Column|\[,0"))) else []
    board, matrices, done = tokens.only(spans := [panel.span() for panel in panels]), list[list[Array]](), 0
    for panel in panels:
        first = done + tokens.count(panel.start(), panel.start(1))
        low, high, indexed = int(board.values[done]), int(board.values[first - 1]), b"[" in panel[1]
        matrices += [[]] * (low == 1 or not matrices)
        widths = [width for line in panel[1].split(b"\n") if (width := line.count(b"0") + line.count(b"9"))]
        follows = low == 1 + sum(part.shape[1] for part in matrices[-1]) and set(widths) == {high - low + 1 + indexed}
        if not follows or any(len(part) != len(widths) for part in matrices[-1][:1]):
            raise tokens.error(panel.start(), f"the lines below are not columns {low} to {high} of one matrix")
        matrices[-1].append(np.arange(first, done := first + sum(widths)).reshape(len(widths), -1)[:, indexed:])
    if len({sum(part.shape[1] for part in parts) for parts in matrices}) != 1:
        return None
    order = np.vstack([np.hstack(parts) for parts in matrices])
    return read_table(Table(board.whole()[order], lambda index: board.where(int(order.flat[index]))), request), spans
