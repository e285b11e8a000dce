"""Where a command's boards go: a file or stdout in some format, or into the one JSON object."""

import sys
from collections.abc import Mapping
from typing import Protocol

from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.formats.encoders import ENCODERS
from gpuqueens.formats.writing import BoardWriter, list_chunks
from gpuqueens.search.job import Block

_LIST_QUEENS = 1 << 15


class Sink(Protocol):
    @property
    def written(self) -> int:
        """Whole boards so far."""

    def write(self, block: Block, tick: Tick) -> None: ...

    def commit(self) -> None:
        """Makes what has been written valid and lasting."""


class FileSink:
    def __init__(self, writer: BoardWriter) -> None:
        self._writer = writer

    @property
    def written(self) -> int:
        return self._writer.written

    def write(self, block: Block, tick: Tick) -> None:
        self._writer.write(block.boards, tick)

    def commit(self) -> None:
        self._writer.commit()


class NullSink:
    """Only counts. Workers then send no boards."""

    def __init__(self) -> None:
        self.written = 0

    def write(self, block: Block, tick: Tick) -> None:
        self.written += len(block)

    def commit(self) -> None:
        """There is nothing to keep."""


class JsonObject:
    """One JSON object on stdout. Boards come first, so that they stream, and the verdict after them."""

    def __init__(self, n: int, base: int, many: bool) -> None:
        self._n, self._base, self._many = n, base, many
        self.written = 0
        self._begun = self._torn = False

    def write(self, block: Block, tick: Tick) -> None:
        self.write_boards(block.boards, tick)

    def write_boards(self, boards: Boards, tick: Tick) -> None:
        out, group = sys.stdout.buffer, max(1, _LIST_QUEENS // self._n)
        for first in range(0, len(boards), group):
            part = boards[first : first + group]
            opening = b",\n" if self._begun else b'{"boards":[\n' if self._many else b'{"board":'
            if len(part) > 1:
                lines = ENCODERS["list"](self._n, self._base, len(part)).piece(part, 0, 0)
                self._begun = True
                out.write(opening + lines.rstrip().replace(b"\n", b",\n"))
            else:
                self._begun = self._torn = True
                for done, chunk in enumerate(list_chunks(part[0], self._base)):
                    out.write(chunk if done else opening + chunk)
                    if self._n > _LIST_QUEENS:
                        tick(0.0)
                self._torn = False
            self.written += len(part)

    def commit(self) -> None:
        """`close` ends the object."""

    def close(self, fields: Mapping[str, object], holds_boards: bool) -> None:
        import json

        if self._torn:  # half a board must not pass for a whole one
            return
        if holds_boards and not self._begun:
            fields = {**fields, **({"boards": []} if self._many else {"board": None})}
        text = json.dumps(fields, separators=(",", ":"))
        if self._begun:
            text = ("\n]," if self._many else ",") + text[1:]
        sys.stdout.buffer.write(text.encode() + b"\n")
