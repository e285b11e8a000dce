"""Reads a large .npy of boards a piece at a time, from a file or a pipe, so that it need not fit memory."""

import io
import math
from collections.abc import Callable, Iterator
from typing import BinaryIO, Self, TypeVar

import numpy as np

from gpuqueens.check.large import LargeBoard
from gpuqueens.check.marks import default_height
from gpuqueens.core.arrays import MAX_N, Array, column_type, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.formats.containers import npy_header
from gpuqueens.formats.decoding import named
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.tables import counts_up

Outcome = TypeVar("Outcome")

LEAST_STREAMED = 1 << 20  # values; a smaller array is read whole
_GROUP = 1 << 21  # queens that are read at once, as whole boards. A larger board comes in bands,
_HELD_FROM_PIPE = 1 << 24  # but from a pipe only above this n: its attacks can be named only if it is held


class _CountsFromOne(Exception):
    """The boards of a file have turned out to be 1-based."""


class NpyStream:
    """An array that can only be one board, or one board a line. Its boards come once, unless it is a file."""

    def __init__(self, head: bytes, stream: BinaryIO, name: str, request: Request) -> None:
        """`head` is what has been read of the stream. Raises ValueError if that is not the start of such an array."""
        header = io.BytesIO(head)
        self._shape, by_columns, self._type = npy_header(header)
        self._unread = header.read()
        self._stream, self._name, self._seekable = stream, name, stream.seekable()
        self._origin = stream.tell() - len(self._unread) if self._seekable else 0
        self.many, size = len(self._shape) == 2, math.prod(self._shape)
        if len(self._shape) not in (1, 2) or self._type.kind not in "iuf" or size < LEAST_STREAMED:
            raise ValueError("it is small, or is no array of columns")
        self._size = size * self._type.itemsize
        self.count, self.n = size // self._shape[-1], self._shape[-1]
        first = np.frombuffer(self._unread, self._type, len(self._unread) // self._type.itemsize)
        formats = ("auto", "boards") if self.many else ("auto", "list")
        if request.format not in formats or (by_columns and self.count > 1) or not 4 <= self.n <= MAX_N:
            raise ValueError("it is not a board a line")
        if len(np.unique(first)) <= 3 or (self.count == 2 and counts_up(first[:64].astype(np.int64))):
            raise ValueError("it may hold squares, or rows and columns")
        self.base, self._base_given = request.base or 0, request.base is not None
        self._base_known, self._next = self._base_given, 0

    @classmethod
    def of(cls, head: bytes, stream: BinaryIO, name: str, request: Request) -> Self | None:
        try:
            return cls(head, stream, name, request)
        except Exception:  # NumPy lets through whatever a damaged header raises, and the whole reader explains it
            return None

    def reading(self, columns: Array | None = None) -> Reading:
        """How the array is understood, with just these of its boards or with none."""
        count = self.count if columns is None else len(columns)
        columns = np.empty((0, self.n), column_type(self.n)) if columns is None else columns
        return Reading(f"{self.base}-based .npy array", self.n, count, self.base, columns, many=self.many)

    def consume(self, work: Callable[[Iterator[Array | LargeBoard]], Outcome]) -> Outcome:
        """Gives `work` all the boards, 0-based: small ones in (k, n) arrays, and large ones one by one.

        They are taken to be 0-based until a 0 or an n shows. If an n comes first, `work` is begun again.
        """
        try:
            return work(self._boards())
        except _CountsFromOne:
            self.base = 1
            return work(self._boards())

    def _boards(self) -> Iterator[Array | LargeBoard]:
        n = self.n
        if n <= (_GROUP if self._seekable else _HELD_FROM_PIPE):
            group = max(1, _GROUP // n)
            for first in range(0, self.count, group):
                yield self._read(first * n, min(group, self.count - first) * n).reshape(-1, n)
        else:
            for first in range(0, self.count * n, n):
                yield LargeBoard(n, lambda first=first: self._bands(first), self._seekable)  # type: ignore[misc]
        with named(self._name):
            if self._seekable and self._stream.seek(0, io.SEEK_END) < self._origin + self._size:
                raise self._incomplete()
            self._skip_to(self.count * n)
            if self._stream.read(1):
                raise InputError("more bytes follow the .npy's array; save one array a file")

    def _bands(self, first: int) -> Iterator[Array]:
        height = default_height(self.n)
        return (self._read(first + top, min(height, self.n - top)) for top in range(0, self.n, height))

    def _read(self, first: int, size: int) -> Array:
        with named(self._name):
            self._skip_to(first)
            values = self._take(size)
            if values.dtype.kind == "f" and (values != np.floor(values)).any():
                index = first_where(values, lambda part: part != np.floor(part))
                raise InputError(f"{self._where(first + index)}: {values[index]} is not a column number")
            self._require_on_board(values, first)
        if self.base:
            values -= 1
        return values.astype(column_type(self.n), copy=False)

    def _require_on_board(self, values: Array, first: int) -> None:
        n, low, high = self.n, values.min().item(), values.max().item()
        if not self._base_known and (low <= 0 or high >= n):
            self._base_known = True
            if low > 0 and not first:
                self.base = 1
            elif low > 0 and self._seekable:
                raise _CountsFromOne
            elif low > 0:
                raise InputError(f"there is a column {n}, so this pipe counts from 1; give --base 1")
        if low < self.base or high > n - 1 + self.base:
            index = first_where(values, lambda part: (part < self.base) | (part > n - 1 + self.base))
            cause = (
                f"{values[index]} is off a board of n = {n}, whose columns run from {self.base} to {n - 1 + self.base}"
            )
            since = f" since there is a {n * self.base}" if not self._base_given and values[index] in (0, n) else ""
            raise InputError(f"{self._where(first + index)}: {cause}{since}")

    def _incomplete(self) -> InputError:
        return InputError(f"the .npy is incomplete: it ends before the {self._size:,} bytes that its header announces")

    def _where(self, index: int) -> str:
        return f"index {list(divmod(index, self.n)) if self.many else [index]}"

    def _skip_to(self, index: int) -> None:
        if self._seekable:
            self._stream.seek(self._origin + index * self._type.itemsize)
            self._unread, self._next = b"", index
        while self._next < index:
            self._take(min(_GROUP, index - self._next))

    def _take(self, size: int) -> Array:
        values = np.empty(size, self._type)
        room = values.view(np.uint8).data
        done = min(len(room), len(self._unread))
        room[:done], self._unread = self._unread[:done], self._unread[done:]
        while done < len(room):
            if not (count := self._stream.readinto(room[done:])):  # type: ignore[attr-defined]
                raise self._incomplete()
            done += count
        self._next += size
        return values
