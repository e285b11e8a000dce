"""Gives a file's tokens to every parser, and takes the reading that accounts for all its numbers and queens."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from gpuqueens.core import memory
from gpuqueens.core.arrays import Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats import atoms, grids, headers, npy
from gpuqueens.formats.blocks import passed_over
from gpuqueens.formats.decoding import decode, named, simplify
from gpuqueens.formats.model import Reading, Request, Rival, noted
from gpuqueens.formats.npy_stream import NpyStream
from gpuqueens.formats.problems import meant_problem
from gpuqueens.formats.sequences import read_sequences
from gpuqueens.formats.tokens import Tokens, tokenize

INPUT_FORMATS = ("auto", "list", "boards", "pairs", "grid", "chess")

_BYTES_TO_READ = 3  # of memory, at the least, for each byte of a file that is read whole
_WAY_OUT = "save the board as a .npy of its columns, which `verify` and `show` read a piece at a time"

# With the format that each reads. Of two that explain a file equally well, the earlier is the more specific.
_PARSERS = {grids.read_grid: "grid", grids.read_fen: "chess", headers.read_columns: "pairs", atoms.read_atoms: "pairs"}
_PARSERS |= {atoms.read_squares: "chess", atoms.read_literals: "grid", headers.read_panels: "", read_sequences: ""}
_DECLARED = (re.compile(rb'"base" ?: ?0'), re.compile(rb"""(?i)(?<![\w.-])n["']? ?[=:] ?0(?![.,_]\d|[a-z])"""))
_SIZE_HINT = re.compile(rb'(?i)\b(?:(?:board|size|n|row|col)\((?:0\.\.)?0\)|size"? ?[=:] ?0|0[ -](?:queens|element)\b)')


def read_file(path: str | os.PathLike[str], *, tick: Tick = no_tick, **options: Any) -> Reading:
    """The boards in a file, given a `format` and a `base` or not. InputError names the file, place and cause."""
    with named(os.fspath(path)), open(path, "rb") as stream, _within_memory(os.fspath(path)):
        return _boards(_contents(*_begun(stream), request := Request(**options), tick), request)


def read_stream(stream: BinaryIO, name: str, *, tick: Tick = no_tick, **options: Any) -> Reading:
    """As `read_file`, for an open file or a pipe."""
    with named(name), _within_memory(name):
        return _boards(_contents(*_begun(stream), request := Request(**options), tick), request)


def read_answers(stream: BinaryIO, name: str, *, base: int | None = None, tick: Tick = no_tick) -> Reading:
    """One board a line, in int64 columns that keep any value off the board, so that each can be judged alone."""
    return read_stream(stream, name, format="boards", base=base, lenient=True, tick=tick)


def read_any(
    stream: BinaryIO, name: str, *, problems: bool = False, tick: Tick = no_tick, **options: Any
) -> Problem | Reading | NpyStream:
    """As `read_stream`, but a large .npy is left in the stream, which must then stay open.

    With `problems`, a file that states a problem gives that. A `format` or a `base` says that it holds boards.
    """
    with named(name), _within_memory(name):
        request, (stream, path, head) = Request(**options), _begun(stream)
        if request.base in (None, 0, 1) and (large := NpyStream.of(head, stream, name, request)):
            return large
        found = [_contents(stream, path, head, request, tick)]  # popped, so that a long text can be freed
        problem = (
            meant_problem(found[0]) if problems and isinstance(found[0], Tokens) and request == Request() else None
        )
        return problem or _boards(found.pop(), request)


def _begun(stream: BinaryIO) -> tuple[BinaryIO, str | None, bytes]:
    """The stream, its path if it is a file, and its first bytes."""
    return stream, _path(stream), stream.read(4096)


def _within_memory(name: str) -> contextlib.AbstractContextManager[None]:
    return memory.explained(f"reading {name}", _WAY_OUT)


def _contents(stream: BinaryIO, path: str | None, head: bytes, request: Request, tick: Tick) -> Reading | Tokens:
    """The boards of a .npy, or the tokens of a text."""
    if request.format not in INPUT_FORMATS:
        raise InputError(f"there is no input format {request.format!r}; choose one of {', '.join(INPUT_FORMATS)}")
    if request.base not in (None, 0, 1):
        raise InputError(f"the base must be 0 or 1, not {request.base!r}")
    if head.startswith(npy.MAGIC):
        return npy.read_npy(stream if path else io.BytesIO(_whole(stream, path, head)), path, request)
    if len(head) == 4096 and not any(head):  # an endless device, or a file that was never filled
        raise InputError("this holds zero bytes, not text; is it the right file?")
    return tokenize(simplify(decode(_whole(stream, path, head))), tick)


def _whole(stream: BinaryIO, path: str | None, head: bytes) -> bytes:
    """All the bytes, or a refusal as soon as it is clear that reading them would not fit memory."""
    if path is not None:
        memory.require_bytes(_BYTES_TO_READ * os.path.getsize(path), f"reading {path}", _WAY_OUT)
        return head + stream.read()
    data = io.BytesIO(head)
    data.seek(0, io.SEEK_END)
    while len(head) == 4096 and data.write(stream.read(1 << 24)):
        memory.require_bytes((_BYTES_TO_READ - 1) * data.tell(), f"reading {data.tell()} bytes or more", _WAY_OUT)
    return data.getvalue()


def _path(stream: BinaryIO) -> str | None:
    """The name of the regular file at whose start the stream stands, even if it is stdin."""
    with contextlib.suppress(OSError, ValueError):
        path = os.path.realpath(str(stream.name) if stream.fileno() else "/dev/stdin")
        same = os.path.isfile(path) and os.path.samestat(os.fstat(stream.fileno()), os.stat(path))
        return path if same and not stream.tell() else None
    return None


def _outcomes(tokens: Tokens, request: Request) -> Iterator[tuple[str, Reading | InputError, Tokens]]:
    """For each parser that knows its notation here: its format, its reading or objection, and what it leaves."""
    for parser, format in _PARSERS.items():
        try:
            wanted = request.format in ("auto", format) or (not format and request.format != "chess")
            if wanted and (claim := parser(tokens, request)):
                yield format, claim[0], replace(tokens.without(claim[1]), text=tokens.text * (format != "grid"))
        except InputError as error:
            yield format, error, tokens


def _is_meant(found: Reading) -> bool:
    """Fewer than four queens, beside other numbers, may be an accident of the words."""
    queens = found.columns.size + (0 if found.loose is None else len(found.loose.rows))
    return queens >= 4 * found.count or ("grid" in found.form and found.n > 3)


def _boards(tokens: Reading | Tokens, request: Request) -> Reading:
    if isinstance(tokens, Reading):
        return tokens
    sample = tokens.text[(middle := len(tokens.text) // 2) : middle + (1 << 16)]
    if middle > 1 << 16 and len(sample.translate(None, b"23456789")) < 0.9 * len(sample):
        tokens = replace(tokens, text=b"")  # a long list of numbers is no drawing, and needs the memory
    bases, sizes = (set(tokens.only(m.span() for m in tokens.find(key)).values.tolist()) for key in _DECLARED)
    base = bases.pop() if request.base is None and bases in ({0}, {1}) else request.base
    request = request._replace(base=base, n=(sizes.pop() or None) if len(sizes) == 1 else None)
    if request.format in ("list", "boards", "pairs"):  # a drawing's labels are not the numbers that were asked for
        with contextlib.suppress(InputError):
            tokens = tokens.without(claim[1]) if (claim := grids.read_grid(tokens, Request())) else tokens
    best: Reading | None = None
    for format, found, rest in _outcomes(tokens, request):
        if isinstance(found, InputError):  # damage to a notation is not mended by a vaguer reading
            if best and _is_meant(best):
                break
            raise found
        doubts = _doubts(format, rest, request) if request.format == "auto" else []
        if not doubts:
            best = found  # it explains everything
            break
        best = max(filter(None, [best, noted(found, *doubts)]), key=_is_meant)
    if best is None:
        what = "board" if request.format == "auto" else f"board in the format {request.format!r}"
        raise InputError(f"found no {what}; a board is a list such as [2,4,1,3], a grid, pairs or a .npy")
    if request.format == "auto" and request.n not in (None, best.n):
        advice = "mend the file, or give --input-format to go by the board alone"
        raise InputError(f"the file says n = {request.n}, but it reads as: {best}; {advice}")
    hinted = int(tokens.only(match.span() for match in tokens.find(_SIZE_HINT)).values.max(initial=0))
    larger = best.count == 1 and best.n < hinted != best.n**2
    return noted(best, *[f"the file speaks of a size of {hinted}, and the board has n = {best.n}"] * larger)


def _doubts(taken: str, rest: Tokens, request: Request) -> list[str | Rival]:
    """What a reading left that could belong to a board: a board in another notation, damage, numbers or queens."""
    for format, other, beyond in _outcomes(rest, request):
        if isinstance(other, InputError) and format:
            return [f"part of the file was passed over: {other}"]
        if isinstance(other, Reading) and _is_meant(other) and format != taken:
            format = format or ("pairs" if "pairs" in other.form else "boards" if other.many else "list")
            advice = f"the file holds both, and --input-format {format} picks that one"
            return [Rival(advice, lambda: other, remote=False), *passed_over(beyond)]  # noqa: B023
    return [*passed_over(rest)]
