"""One JSON object on stdout that holds boards."""

import sys
from collections.abc import Mapping

from gpuqueens.cli.invocation import invocation
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.formats.encoders import ENCODERS
from gpuqueens.formats.writing import list_chunks
from gpuqueens.runs.sinks import Sink
from gpuqueens.search.job import Block

_LIST_QUEENS = 1 << 15


class JsonObject(Sink):
    """Boards come first, so that they stream, and the verdict after them. `count` is None for a single board."""

    needs_boards = True

    def __init__(self, n: int, base: int, count: int | None) -> None:
        super().__init__(count or 1)
        self._n, self._base, self._many = n, base, count is not None
        self._begun = self._torn = False

    def write(self, block: Block, tick: Tick) -> None:
        self.write_boards(block.boards, tick)

    def write_boards(self, boards: Boards, tick: Tick) -> None:
        out, group = sys.stdout.buffer, max(1, _LIST_QUEENS // self._n)
        for first in range(0, len(boards), group):
            part = boards[first : first + group]
            opening = b",\n" if self._begun else b'{"boards":[\n' if self._many else b'{"board":'
            self._begun = self._torn = invocation().json_begun = True
            if len(part) > 1:
                lines = ENCODERS["list"](self._n, self._base, len(part)).piece(part, 0, 0)
                out.write(opening + lines.rstrip().replace(b"\n", b",\n"))
            else:
                for done, chunk in enumerate(list_chunks(part[0], self._base)):
                    out.write(chunk if done else opening + chunk)
                    if self._n > _LIST_QUEENS:
                        tick(0.0)
            self._torn = False
            self.written += len(part)

    def close(self, fields: Mapping[str, object], holds_boards: bool) -> None:
        import json

        if self._torn:  # half a board must not pass for a whole one
            return
        invocation().json_begun = True
        if holds_boards and not self._begun:
            fields = {**fields, **({"boards": []} if self._many else {"board": None})}
        text = json.dumps(fields, separators=(",", ":"))
        if self._begun:
            text = ("\n]," if self._many else ",") + text[1:]
        sys.stdout.buffer.write(text.encode() + b"\n")
