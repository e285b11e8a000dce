"""Opens a file of boards or of a problem, tells by its first bytes what kind it is, and hands it to that reader."""

import contextlib
import io
import os
from typing import Any, BinaryIO

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.errors import InputError
from gpuqueens.formats import containers
from gpuqueens.formats.decoding import decode, named
from gpuqueens.formats.fields import full_name
from gpuqueens.formats.free_text import read_text
from gpuqueens.formats.model import NoBoard, Reading, Request
from gpuqueens.formats.npy_stream import NpyStream
from gpuqueens.formats.records import read_records
from gpuqueens.formats.streams import open_input
from gpuqueens.formats.tables import read_array

INPUT_FORMATS = ("auto", "list", "boards", "pairs", "grid", "chess")

_HEAD = 4096  # bytes that are read before the kind of file is known
_BYTES_TO_READ = 3  # of memory, at the least, for each byte of a file that is read whole

Contents = np.ndarray | containers.Fields | str  # of a .npy, of a .npz or a Parquet file, or of a text


def read_file(path: str | os.PathLike[str], **options: Any) -> Reading:
    """The boards in a file, for a Request with these options. InputError names the file, the place and the cause."""
    with named(name := os.fspath(path)):
        stream = open_input(name)
    with stream:
        return read_stream(stream, name, **options)


def read_stream(stream: BinaryIO, name: str, **options: Any) -> Reading:
    """As `read_file`, for an open file or a pipe."""
    with reading_of(name):
        contents = open_contents(stream)
        return read_contents(contents, Request(**options))


def reading_of(name: str) -> contextlib.ExitStack:
    """Within this, an error names the file, and a lack of memory gives the way out."""
    stack = contextlib.ExitStack()
    stack.enter_context(memory.explained(f"reading {name}", containers.WAY_OUT))
    stack.enter_context(named(name))
    return stack


def open_or_stream(stream: BinaryIO, name: str, request: Request) -> Contents | NpyStream:
    """As `open_contents`, but a large .npy of columns is left in the stream, which must then stay open."""
    path, head = _path(stream), stream.read(_HEAD)
    return NpyStream.of(head, stream, name, request) or _contents(stream, path, head)


def open_contents(stream: BinaryIO) -> Contents:
    return _contents(stream, _path(stream), stream.read(_HEAD))


def open_file_or_stdin(name: str) -> Contents:
    with open(0, "rb", closefd=False) if name == "-" else open_input(name) as file:
        return open_contents(file)


def _contents(stream: BinaryIO, path: str | None, head: bytes) -> Contents:
    if len(head) == _HEAD and not any(head):  # an endless device, or a file that was never filled
        raise InputError("this holds zero bytes, not text; is it the right file?")
    if not head.startswith((containers.NPY_MAGIC, containers.ZIP_MAGIC, containers.PARQUET_MAGIC)):
        text = decode(_whole(stream, path, head))
        if not text or text.isspace():
            raise InputError("the file is empty")
        return text
    stream = stream if path else io.BytesIO(_whole(stream, path, head))
    stream.seek(0)
    if head.startswith(containers.NPY_MAGIC):
        return containers.load_npy(stream, path)
    return containers.npz_fields(stream) if head.startswith(containers.ZIP_MAGIC) else containers.parquet_fields(stream)


def _whole(stream: BinaryIO, path: str | None, head: bytes) -> bytes:
    """All the bytes, or a refusal as soon as it is clear that reading them would not fit memory."""
    if path is not None:
        memory.require_bytes(_BYTES_TO_READ * os.path.getsize(path), f"reading {path}", containers.WAY_OUT)
        return head + stream.read()
    data = io.BytesIO(head)
    data.seek(0, io.SEEK_END)
    while len(head) == _HEAD and data.write(stream.read(1 << 24)):
        memory.require_bytes(
            (_BYTES_TO_READ - 1) * data.tell(), f"reading {data.tell()} bytes or more", containers.WAY_OUT
        )
    return data.getvalue()


def _path(stream: BinaryIO) -> str | None:
    """The name of the regular file at whose start the stream stands, even if it is stdin."""
    with contextlib.suppress(OSError, ValueError):
        path = os.path.realpath(str(stream.name) if stream.fileno() else "/dev/stdin")
        same = os.path.isfile(path) and os.path.samestat(os.fstat(stream.fileno()), os.stat(path))
        return path if same and not stream.tell() else None
    return None


def read_contents(contents: Contents, request: Request) -> Reading:
    """If the file has no fields, `request.field` is passed over, and the reading's `field` is None."""
    if request.format not in INPUT_FORMATS:
        raise InputError(f"there is no input format {request.format!r}; choose one of {', '.join(INPUT_FORMATS)}")
    if isinstance(contents, dict):
        if (reading := read_records(contents, request)) is None:
            raise NoBoard(f"found no board in the fields {', '.join(contents)[:200]}")
        return reading
    if isinstance(contents, str):
        return _read_records_or_text(contents, request)
    if contents.dtype.kind == "U":
        return read_text(str(contents.tolist()), request)

    def where(index: int) -> str:
        return f"index {[int(part) for part in np.unravel_index(index, contents.shape)]}"

    return read_array(contents, where, request, binary=True)


def _read_records_or_text(chars: str, request: Request) -> Reading:
    records, rest = containers.json_records(chars)
    fields, rest, ragged = (containers.record_fields(records), rest, None) if records else containers.csv_fields(chars)
    reading = read_records(fields, request) if fields else None
    if reading is None:
        return read_text(chars, request)
    if ragged:
        raise ragged
    if request.field or request.format != "auto":
        return reading
    return read_text(rest, request, (reading, next(iter(fields.values())).places[0]))


def require_field(reading: Reading | NpyStream, field: str | None) -> None:
    """Raises if a field was named, and the file has none."""
    if field is not None and (isinstance(reading, NpyStream) or reading.field is None):
        full_name(field, [])
