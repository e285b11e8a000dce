"""One JSON object on stdout that holds boards."""

import sys
from collections.abc import Iterator, Mapping

from gpuqueens.cli import signals
from gpuqueens.cli.invocation import invocation
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.formats.encoders import ENCODERS, BareList
from gpuqueens.runs.sinks import Sink
from gpuqueens.search.job import Block

_LIST_QUEENS = 1 << 15


def list_chunks(board: Boards, base: int) -> Iterator[bytes]:
    """One 0-based board as the text `[2,4,1,3]`, in chunks, with no newline."""
    encoder = BareList(len(board), base, None)
    for top in range(0, len(board), encoder.chunk):
        yield encoder.piece(board[None, top : top + encoder.chunk], 0, top)


class JsonObject(Sink):
    """Boards come first, so that they stream, and the verdict after them. `count` is None for a single board."""

    needs_boards = True
    takes_bands = False  # a run that ends at a limit must still be able to close the object

    def __init__(self, n: int, base: int, count: int | None) -> None:
        super().__init__(count or 1)
        self._n, self._base, self._many = n, base, count is not None
        self._invocation, self._begun, self._torn = invocation(), False, False

    def write(self, block: Block, tick: Tick) -> None:
        self.write_boards(block.boards, tick)

    def write_boards(self, boards: Boards, tick: Tick) -> None:
        group = max(1, _LIST_QUEENS // self._n)
        for first in range(0, len(boards), group):
            with signals.held():
                self._write_group(boards[first : first + group], tick)

    def _write_group(self, boards: Boards, tick: Tick) -> None:
        out = sys.stdout.buffer
        opening = b",\n" if self._begun else b'{"boards":[\n' if self._many else b'{"board":'
        self._begun = self._torn = self._invocation.json_begun = True
        self._invocation.end_json = self.end
        if len(boards) > 1:
            lines = ENCODERS["list"](self._n, self._base, len(boards)).piece(boards, 0, 0)
            out.write(opening + lines.rstrip().replace(b"\n", b",\n"))
        else:
            for done, chunk in enumerate(list_chunks(boards[0], self._base)):
                out.write(chunk if done else opening + chunk)
                if self._n > _LIST_QUEENS:
                    tick(0.0)
        self._torn = False
        self.written += len(boards)

    def end(self, fields: Mapping[str, object], holds_boards: bool = True) -> None:
        import json

        self._invocation.json_begun, self._invocation.end_json = True, None
        if self._torn:  # half a board must not pass for a whole one
            return
        if holds_boards and not self._begun:
            fields = {**fields, **({"boards": []} if self._many else {"board": None})}
        text = json.dumps(fields, separators=(",", ":"))
        if self._begun:
            text = ("\n]," if self._many else ",") + text[1:]
        sys.stdout.buffer.write(text.encode() + b"\n")
