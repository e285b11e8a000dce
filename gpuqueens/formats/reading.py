"""Gives a file's tokens to every parser, and takes the reading that accounts for all its numbers and queens."""

import contextlib
import dataclasses
import io
import itertools
import os
import re
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO

from gpuqueens.core.arrays import Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats import npy
from gpuqueens.formats.atoms import read_atoms, read_literals
from gpuqueens.formats.blocks import passed_over
from gpuqueens.formats.chess import read_fen, read_squares
from gpuqueens.formats.decoding import decode, simplify
from gpuqueens.formats.grids import read_grid
from gpuqueens.formats.headers import read_columns, read_panels
from gpuqueens.formats.model import Claim, Reading, Request, Rival, noted
from gpuqueens.formats.problems import meant_problem
from gpuqueens.formats.sequences import read_sequences
from gpuqueens.formats.tokens import Tokens, tokenize

INPUT_FORMATS = ("auto", "list", "boards", "pairs", "grid", "chess")

# With the formats that each reads. Of two that explain a file equally well, the earlier is the more specific.
_PARSERS: dict[Callable[[Tokens, Request], Claim | None], tuple[str, ...]] = {
    read_grid: ("grid",),
    read_fen: ("chess",),
    read_columns: ("pairs",),
    read_atoms: ("pairs",),
    read_squares: ("chess",),
    read_literals: ("grid",),
    read_panels: ("list", "boards", "pairs", "grid"),
    read_sequences: ("list", "boards", "pairs", "grid"),
}
_DECLARED_SIZE = re.compile(rb"""(?i)(?<![\w.-])n["']? ?[=:] ?0(?![.,_]\d|[a-z])""")
_DECLARED_BASE = re.compile(rb'"base" ?: ?0')
_SMALLEST = 4  # fewer queens than this, beside other numbers, may be an accident of the words


def read_file(
    path: str | os.PathLike[str], *, format: str = "auto", base: int | None = None, tick: Tick = no_tick
) -> Reading:
    """The boards in a file. Raises InputError, naming the file, the place and the cause."""
    with opened(path) as stream:
        return read_stream(stream, os.fspath(path), format=format, base=base, tick=tick)


def opened(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        return open(path, "rb")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {os.fspath(path)}: {str(error.strerror).lower()}") from None


def read_stream(
    stream: BinaryIO, name: str, *, format: str = "auto", base: int | None = None, tick: Tick = no_tick
) -> Reading:
    """As `read_file`, for an open file or a pipe."""
    with _named(name):
        return _boards(_contents(stream, request := Request(format, base), tick), request)


def read_answers(stream: BinaryIO, name: str, *, base: int | None = None, tick: Tick = no_tick) -> Reading:
    """One board a line, in int64 columns that keep any value off the board, so that each can be judged alone."""
    with _named(name):
        return _boards(_contents(stream, request := Request("boards", base, lenient=True), tick), request)


def read_either(
    stream: BinaryIO, name: str, *, format: str = "auto", base: int | None = None, tick: Tick = no_tick
) -> Problem | Reading:
    """The problem that a file states, or else its boards. A format or a base says that it holds boards."""
    with _named(name):
        contents = _contents(stream, request := Request(format, base), tick)
        problem = meant_problem(contents) if isinstance(contents, Tokens) and request == Request() else None
        return problem or _boards(contents, request)


@contextlib.contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _contents(stream: BinaryIO, request: Request, tick: Tick) -> Reading | Tokens:
    """The boards of a .npy, or the tokens of a text."""
    if request.format not in INPUT_FORMATS:
        raise InputError(f"there is no input format {request.format!r}; choose one of {', '.join(INPUT_FORMATS)}")
    if request.base not in (None, 0, 1):
        raise InputError(f"the base must be 0 or 1, not {request.base!r}")
    path, head = _path(stream), stream.read(4096)
    if head.startswith(npy.MAGIC):
        return npy.read_npy(stream if path else io.BytesIO(head + stream.read()), path, request)
    if len(head) == 4096 and not any(head):  # an endless device, or a file that was never filled
        raise InputError("this holds zero bytes, not text; is it the right file?")
    return tokenize(simplify(decode(head + stream.read())), tick)


def _path(stream: BinaryIO) -> str | None:
    """The name of the regular file at whose start the stream stands, even if it is stdin."""
    with contextlib.suppress(OSError, ValueError):
        status = os.fstat(stream.fileno())
        path = os.path.realpath(str(stream.name) if stream.fileno() else "/dev/stdin")
        if stat.S_ISREG(status.st_mode) and not stream.tell() and os.path.samestat(status, os.stat(path)):
            return path
    return None


def _declared(tokens: Tokens, pattern: re.Pattern[bytes]) -> int | None:
    values = set(tokens.only(match.span() for match in tokens.find(pattern)).values.tolist())
    return values.pop() if len(values) == 1 else None


def _outcomes(tokens: Tokens, request: Request) -> Iterator[tuple[str, Reading | InputError, Tokens]]:
    """For each parser that knows its notation here: its format, its reading or objection, and what it leaves."""
    for parser, formats in _PARSERS.items():
        try:
            if request.format in ("auto", *formats) and (claim := parser(tokens, request)):
                rest = tokens.without(claim.spans)
                format = "pairs" if "pairs" in claim.reading.form else "boards" if claim.reading.many else "list"
                rest = rest if parser is read_grid else dataclasses.replace(rest, text=tokens.text)
                yield formats[0] if len(formats) == 1 else format, claim.reading, rest
        except InputError as error:
            yield "", error, tokens


def _is_meant(found: Reading | InputError) -> bool:
    if isinstance(found, InputError):
        return True
    return found.queens >= _SMALLEST * found.count or ("grid" in found.form and found.n >= _SMALLEST)


def _boards(tokens: Reading | Tokens, request: Request) -> Reading:
    if isinstance(tokens, Reading):
        return tokens
    base = _declared(tokens, _DECLARED_BASE) if request.base is None else request.base
    request = request._replace(base=base if base in (0, 1) else None, n=_declared(tokens, _DECLARED_SIZE) or None)
    if request.format in ("list", "boards", "pairs"):  # a drawing's labels are not the numbers that were asked for
        drawn = (rest for _, found, rest in _outcomes(tokens, Request("grid")) if "grid" in getattr(found, "form", ""))
        tokens = next(drawn, tokens) if re.search(rb"[QqXx*]", tokens.shape) else tokens
    candidates: list[tuple[bool, Reading | InputError]] = []
    for _, found, rest in _outcomes(tokens, request):
        best = found if isinstance(found, InputError) else _accounted(found, rest, request)
        if best is found and isinstance(best, Reading) and _is_meant(best):
            break  # it explains everything
        candidates.append((not _is_meant(found), best))
    else:
        if not candidates:
            what = "board" if request.format == "auto" else f"board in the format {request.format!r}"
            raise InputError(f"found no {what}; a board is a list such as [2,4,1,3], a grid, pairs or a .npy")
        best = min(candidates, key=lambda candidate: candidate[0])[1]
    if isinstance(best, InputError):
        raise best
    if request.format == "auto" and request.n not in (None, best.n):
        raise InputError(
            f"the file says n = {request.n}, but it reads as: {best}; "
            "mend the file, or give --input-format to go by the board alone"
        )
    return best


def _accounted(reading: Reading, rest: Tokens, request: Request) -> Reading:
    """The very same reading if it leaves nothing that could belong to a board; else with notes and rivals."""
    if request.format != "auto":
        return reading
    for format, other, beyond in _outcomes(rest, request):
        if isinstance(other, InputError):
            return noted(reading, f"part of the file was passed over: {other}")
        if _is_meant(other) and (
            format in ("grid", "chess", "pairs") or reading.form.split()[-1] not in ("list", "lists")
        ):
            rival = Rival(f"the file holds both, and --input-format {format} picks that one", lambda: other, False)  # noqa: B023
            return noted(
                dataclasses.replace(reading, rivals=(*reading.rivals, rival)), *itertools.islice(passed_over(beyond), 3)
            )
    notes = list(itertools.islice(passed_over(rest), 3))
    return noted(reading, *notes) if notes else reading
