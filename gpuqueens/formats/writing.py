"""Writes boards to a file or to stdout, in bounded memory."""

import sys
from typing import BinaryIO, NamedTuple, Self

from gpuqueens.core.arguments import first_number
from gpuqueens.core.arrays import Boards
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.ticks import tick
from gpuqueens.formats.encoders import ENCODERS, Encoder
from gpuqueens.formats.files import AtomicFile, require_disk
from gpuqueens.formats.model import MAX_GRID
from gpuqueens.formats.streams import open_nowhere, open_output
from gpuqueens.formats.suffixes import well_known_suffix

FORMATS = (*ENCODERS, "none")
_FORMAT_OF_SUFFIX = {".json": "json", ".csv": "csv", ".npy": "npy", ".jsonl": "list", ".ndjson": "list"}


def choose_format(path: str | None, format: str | None) -> str:
    """The format asked for, or else the one that the path's suffix names. A name that promises nothing gets a list."""
    if format is not None:
        if format not in FORMATS:
            raise InputError(f"there is no format {format!r}; choose one of {', '.join(FORMATS)}")
        return format
    suffix = well_known_suffix(path)
    if suffix is None:
        return "list"
    if suffix in (".png", ".svg"):
        raise InputError(f"{path} names a picture; save the board first, then: gpuqueens show FILE -o {path}")
    if suffix not in _FORMAT_OF_SUFFIX:
        raise InputError(
            f"{path} names a {suffix} file, which gpuqueens does not write; "
            "boards are saved as .txt, .json, .jsonl, .csv or .npy, and pictures as .png or .svg"
        )
    return _FORMAT_OF_SUFFIX[suffix]


def misleading_suffix(path: str | None, format: str) -> str | None:
    """A warning, if a format was asked for under a name that promises a kind of file that no format gives."""
    suffix = well_known_suffix(path)
    if suffix is None or suffix in _FORMAT_OF_SUFFIX:
        return None
    kind = "a bare .npy array" if format == "npy" else "plain text"
    return f"{path} gets {kind}, not the {suffix} file that its name suggests; a .npy is the compact form"


class _Mark(NamedTuple):
    """How far the output has got. It is replaced in one step, so an interrupt never finds it torn."""

    boards: int = 0
    size: int = 0  # the bytes that hold those boards
    rows: int = 0  # those of an unfinished board
    beyond: int = 0  # and their bytes


class BoardWriter:
    """Writes one board (`count` None) or up to `count` boards of size n. No path, or "-", is stdout.

    The constructor refuses whatever it can foresee, such as a disk with no room for the `certain` boards that are sure
    to come. To `rehearse` is to encode and compress them, and write nothing. A file appears only at `commit`.
    """

    def __init__(
        self,
        path: str | None,
        n: int,
        *,
        format: str,
        base: int = 1,
        count: int | None = None,
        certain: int = 1,
        rehearse: bool = False,
    ) -> None:
        path = None if path == "-" else path
        base = first_number(base)
        _check_request(path, n, choose_format(path, format), count)
        self._n = n
        self._most = 1 if count is None else count
        self._mark = _Mark()
        self._finished = False
        self._encoder = None if format == "none" else ENCODERS[format](n, base, count)
        self.board_bytes = 0 if self._encoder is None else self._encoder.size()
        self._certain_bytes, size = certain * self.board_bytes, self._most * self.board_bytes
        self._file = None
        if path is not None:
            self._file = (
                open_nowhere(path) if rehearse else open_output(path, size if size < 1 << 42 else None, self._most > 1)
            )
        self._revocable = self._file is not None and self._file.revocable
        self._in_place = self._file is not None and self._file.in_place
        self.promises_count = format == "npy" and not self._revocable  # its header cannot be put right afterwards
        try:
            self._check_destination(format)
        except BaseException:
            self.close()
            raise

    @property
    def written(self) -> int:
        """The number of whole boards so far."""
        return self._mark.boards

    @property
    def partial_file(self) -> str | None:
        """Where `commit` put too few boards, if an older file had the path."""
        return None if self._file is None else self._file.partial_file

    @property
    def _stream(self) -> BinaryIO:
        return sys.stdout.buffer if self._file is None else self._file.stream

    def _check_destination(self, format: str) -> None:
        if format == "npy" and self._stream.isatty():
            raise InputError("a .npy board is binary, and this is a terminal; save it with -o FILE.npy")
        if isinstance(self._file, AtomicFile) and self._file.temporary:
            require_disk(self._file.path, self._file.temporary, self._certain_bytes)

    def write(self, boards: Boards) -> None:
        """Adds a (k, n) array of 0-based boards, or in a (1, h) array the next rows of one board.

        After a failure, only commit or leave.
        """
        n, start = self._n, self._mark.rows
        count, width = boards.shape if boards.ndim == 2 else (0, 0)
        if not (0 < width <= n - start and (width == n or count == 1)) or self.written + count > self._most:
            raise ValueError(f"no room for boards of shape {boards.shape} in this output")
        encoder = self._encoder
        if encoder is None:
            self._mark = _Mark(self.written + count * (start + width == n), rows=(start + width) % n)
            return
        group = max(1, encoder.chunk // n)
        for first in range(0, count, group):
            for row in range(0, width, encoder.chunk):
                if first or row:
                    tick((first + row / width) / count)
                columns, top = boards[first : first + group, row : row + encoder.chunk], start + row
                try:
                    self._send(encoder, columns, top)
                except UnavailableError:
                    if self._in_place and len(columns) > 1:
                        self._fill_disk(encoder, columns)
                    raise
        self._stream.flush()

    def _fill_disk(self, encoder: Encoder, boards: Boards) -> None:
        """Writes as many of these boards as still fit."""
        size = len(boards) // 2
        while size and len(boards):
            self._stream.seek(self._stream.truncate(self._mark.size))
            try:
                self._send(encoder, boards[:size], 0)
                boards = boards[size:]
            except UnavailableError:
                size //= 2

    def _send(self, encoder: Encoder, columns: Boards, top: int) -> None:
        before, stream = self._mark, self._stream
        data = encoder.piece(columns, self.written, top)
        if self.written == top == 0:
            data = encoder.head(self._most) + data
        if top + columns.shape[1] == self._n:
            after = _Mark(before.boards + len(columns), before.size + before.beyond + len(data))
        else:
            after = before._replace(rows=top + columns.shape[1], beyond=before.beyond + len(data))
        if self._revocable and not self._in_place:
            stream.write(data)
            self._mark = after
            return
        if self._in_place:
            stream.write(data + encoder.tail())  # so that the file has room for its end, wherever that comes
            stream.seek(after.size + after.beyond)
            self._mark = after
            return
        # These bytes cannot be taken back, and a signal that arrives during a write is handled
        # after it. So they are counted first.
        try:
            self._mark = after
            stream.write(data)
        except Exception:
            self._mark = before._replace(beyond=before.beyond + len(data))
            raise

    def commit(self, *, short: bool = False) -> None:
        """Makes a valid file of the whole boards written so far; of none, no file. `short` is as for `AtomicFile`.

        What went to a pipe cannot be cut off: a board interrupted there stays visibly unfinished, and a .npy
        that ends short holds less than its header says.
        """
        mark, encoder = self._mark, self._encoder
        if encoder is None or not mark.boards:
            return
        if not self._finished:
            self._finish(mark, encoder)
        if self._file is not None:
            self._file.commit(short=short)

    def _finish(self, mark: _Mark, encoder: Encoder) -> None:
        if self._file is not None and self._revocable:
            self._file.cut(mark.size, encoder.head(mark.boards), encoder.tail())
        elif not mark.beyond:
            self._stream.write(encoder.tail())
        self._stream.flush()
        self._finished = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops what was not committed."""
        if self._file is not None:
            self._file.discard()


def _check_request(path: str | None, n: int, format: str, count: int | None) -> None:
    if format == "none" and path is not None:
        raise InputError(f"--format none writes nothing, so {path} would not appear; leave out one of them")
    if format == "grid" and n > MAX_GRID:
        raise InputError(f"a grid holds up to n = {MAX_GRID}, not {n}; use --format list or npy")
    if format == "lines" and count is not None and count > 1:
        raise InputError("--format lines holds one board only; use list, grid, json, csv or npy for many")
