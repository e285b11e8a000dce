"""Tables whose header names a row and a column, and perhaps a board."""

import csv
import dataclasses
import io
import re

from gpuqueens.core.arrays import Array
from gpuqueens.formats.model import Reading, Request, Where
from gpuqueens.formats.pairs import read_pairs
from gpuqueens.formats.sheet import NUMERIC, Sheet, quote

_SUFFIX = rb"(?:_?(?:id|index|number|no))?"
_NAMES = {
    b"row": re.compile(rb"rows?%s|r|y|i|rank" % _SUFFIX),
    b"column": re.compile(rb"col(?:umn)?s?%s|c|x|j|file" % _SUFFIX),
    b"board": re.compile(rb"(?:board|solution)%s" % _SUFFIX),
}
_DELIMITER = re.compile(rb"[,;|\t]")
_NUMBER = re.compile(rb"[-+]?\d[\d.]*+(?:[eE][-+]?\d++)?")
_SEARCHED = 1 << 16  # bytes at the top of a file


def _positions(fields: list[bytes]) -> dict[bytes, int]:
    """Where the row, the column and any board stand; empty unless the first two are there."""
    names = [b"_".join(field.lower().split()) for field in fields]
    if len(names) > 4:  # lettered columns a, b, c, ... name no row and column
        names = [name if len(name) > 1 else b"" for name in names]
    found = {
        key: at
        for key, pattern in _NAMES.items()
        for at, name in reversed(list(enumerate(names)))
        if pattern.fullmatch(name)
    }
    return found if b"row" in found and b"column" in found else {}


def _fields(line: bytes, delimiter: bytes) -> list[bytes]:
    try:
        fields = next(csv.reader([line.decode("latin-1")], delimiter=delimiter.decode()), [])
    except csv.Error:  # a field of many kilobytes
        return [line]
    return [field.encode("latin-1").strip(b" \t\n\"'") for field in fields]


def drop_other_fields(sheet: Sheet) -> None:
    """Cuts a delimited table down to its named columns, and refuses a cell there that is no number."""
    start = 0
    for line in io.BytesIO(sheet.text[:_SEARCHED]):
        if (match := _DELIMITER.search(line)) and (positions := _positions(_fields(line, match[0]))):
            break
        start += len(line)
    else:
        return
    if len(sheet.text) > _SEARCHED and not sheet.text[start + len(line) :].translate(None, NUMERIC):
        return  # long and only numbers: the vectorised reader takes it as it is
    width = len(_fields(line, match[0]))
    lines, out = io.BytesIO(sheet.text), sheet.text[:start]
    lines.seek(start)
    for line in lines:
        fields = _fields(line, match[0])
        if fields and (fields[0].startswith((b"(", b"[", b"{")) or any(fields[width:])):
            return  # not the table that the header seemed to promise
        if len(fields) > max(positions.values()):
            cells = [fields[at] for at in positions.values()]
            wrong = [name for name, cell in zip(positions, cells, strict=True) if not _NUMBER.fullmatch(cell)]
            if wrong and re.search(rb"\d", b"".join(cells)):
                cell = fields[positions[wrong[0]]]
                cause = f"{quote(cell)}, not a number" if cell else "empty"
                raise sheet.error(start, f"the {wrong[0].decode()} is {cause}")
            kept = positions if _positions(fields) else [] if wrong else cells
            out += b",".join(kept) + b"\n"
        else:
            out += line
        start += len(line)
    sheet.replace(out)


def read_named(table: Array, header: bytes, request: Request, where: Where) -> Reading | None:
    """The pairs in a table of numbers, if this header is theirs."""
    width = table.shape[1]
    names = _DELIMITER.split(header) if _DELIMITER.search(header) else header.split()
    names = [name for name in names if name.strip()]
    if request.format not in ("auto", "pairs") or len(names) not in (width, width - 1):
        return None
    positions = _positions([b""] * (width - len(names)) + names)  # pandas leaves its index unnamed
    if not positions:
        return None
    rows, columns = table[:, positions[b"row"]], table[:, positions[b"column"]]
    boards = table[:, positions[b"board"]] if b"board" in positions else None
    reading = read_pairs(rows, columns, boards, "(row, column) pairs", request, lambda i: where(i * width))
    return dataclasses.replace(reading, many=boards is not None)
