"""The detector: gives a file to each parser in turn, and picks among the boards that they find."""

import dataclasses
import io
import os
import re
import stat
from collections.abc import Callable
from typing import BinaryIO

from gpuqueens.core.arrays import MAX_N, Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.formats import npy
from gpuqueens.formats.atoms import read_atoms
from gpuqueens.formats.chess import read_fen, read_squares
from gpuqueens.formats.decoding import to_utf8
from gpuqueens.formats.grids import read_grid
from gpuqueens.formats.headers import drop_other_fields
from gpuqueens.formats.lists import read_lists
from gpuqueens.formats.model import Reading, Request, Rival
from gpuqueens.formats.sheet import Sheet

INPUT_FORMATS = ("auto", "list", "boards", "pairs", "grid", "chess")

_DECLARED_SIZE = re.compile(rb"""(?i)(?<![\w.-])n["']? ?[=:] ?(\d{1,10})(?![.,_e]?\d|[a-z])""")
_DECLARED_BASE = re.compile(rb'"base" ?: ?([01])\b')
_SMALLEST = 4  # fewer queens than this, beside other numbers, may be an accident of the words


def read_file(
    path: str | os.PathLike[str], *, format: str = "auto", base: int | None = None, tick: Tick = no_tick
) -> Reading:
    """The boards in a file. Raises InputError, naming the file, the place and the cause."""
    try:
        with open(path, "rb") as stream:
            return read_stream(stream, os.fspath(path), format=format, base=base, tick=tick)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {os.fspath(path)}: {str(error.strerror).lower()}") from None


def read_stream(
    stream: BinaryIO, name: str, *, format: str = "auto", base: int | None = None, tick: Tick = no_tick
) -> Reading:
    """As `read_file`, for an open file or a pipe."""
    if format not in INPUT_FORMATS:
        raise InputError(f"there is no input format {format!r}; choose one of {', '.join(INPUT_FORMATS)}")
    if base not in (None, 0, 1):
        raise InputError(f"the base must be 0 or 1, not {base!r}")
    request = Request(format, base)
    try:
        head = stream.read(4096)
        if _is_regular_file(stream):
            stream.seek(-len(head), io.SEEK_CUR)
            if head.startswith(npy.MAGIC):
                return npy.read_npy(stream, request)
            head = b""
        elif head.startswith(npy.MAGIC):
            return npy.read_npy(io.BytesIO(head + stream.read()), request)
        elif len(head) == 4096 and not any(head):  # an endless device, or a file that was never filled
            raise InputError("this holds zero bytes, not text; is it the right file?")
        return _read_text(Sheet(to_utf8(head + stream.read())), request, tick)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _is_regular_file(stream: BinaryIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError):
        return False


def _declared(sheet: Sheet, pattern: re.Pattern[bytes]) -> int | None:
    values = {int(match[1]) for match in sheet.find(pattern)}
    return values.pop() if len(values) == 1 and max(values) <= MAX_N else None


def _read_text(sheet: Sheet, request: Request, tick: Tick) -> Reading:
    if not sheet.text or sheet.text.isspace():
        raise InputError("the file is empty")
    found: list[tuple[str, Reading]] = []
    notes: list[str] = []

    def attempt(format: str, parser: Callable[[Sheet, Request], Reading | None]) -> None:
        wanted = request.format in ("auto", format)  # if not, the parser still clears its part away
        try:
            reading = parser(sheet, request)
        except InputError as error:
            if wanted and all(earlier.n < _SMALLEST for _, earlier in found):
                raise
            notes.extend([f"part of the file was passed over: {error}"] * wanted)
            return
        if wanted and reading is not None:
            found.append((format, reading))

    attempt("grid", read_grid)
    sheet.blank_comments()
    if request.base is None:
        request = request._replace(base=_declared(sheet, _DECLARED_BASE))
    request = request._replace(n=_declared(sheet, _DECLARED_SIZE) or None)
    if request.format in ("auto", "pairs"):
        drop_other_fields(sheet)
    attempt("chess", read_fen)
    attempt("pairs", read_atoms)
    attempt("chess", read_squares)
    if request.format == "auto" or (request.format != "chess" and not found):
        attempt(request.format, lambda sheet, request: read_lists(sheet, request, tick))
    if not found:
        what = "board" if request.format == "auto" else f"board in the format {request.format!r}"
        raise InputError(f"found no {what}; a board is a list such as [2,4,1,3], a grid, pairs or a .npy")
    best = _choose(found, request)
    return dataclasses.replace(best, notes=(*best.notes, *notes))


def _choose(found: list[tuple[str, Reading]], request: Request) -> Reading:
    """The first find that is large enough to be meant. A file may show its board in two ways."""
    real = [(format, reading) for format, reading in found if reading.queens >= _SMALLEST * reading.count]
    first = found[0][1]
    best = first if first.n >= _SMALLEST and found[0][0] == "grid" else (real or found)[0][1]
    if request.format == "auto" and request.n not in (None, best.n):
        raise InputError(
            f"the file says n = {request.n}, but it reads as: {best}; "
            "mend the file, or give --input-format to go by the board alone"
        )
    rivals = [_rival(format, reading) for format, reading in real if reading is not best]
    return dataclasses.replace(best, rivals=(*best.rivals, *rivals))


def _rival(format: str, reading: Reading) -> Rival:
    if format == "auto":
        format = "pairs" if "pairs" in reading.form else "boards" if reading.many else "list"
    return Rival(f"the file holds both, and --input-format {format} picks that one", lambda: reading, False)
