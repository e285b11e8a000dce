"""One JSON object on stdout that holds boards."""

import sys
from collections.abc import Iterator, Mapping

from gpuqueens.cli import signals
from gpuqueens.cli.invocation import invocation
from gpuqueens.core.arrays import Boards
from gpuqueens.core.ticks import tick
from gpuqueens.formats.encoders import ENCODERS, BareList
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.spec import BoardPiece

_LIST_QUEENS = 1 << 15


def list_chunks(board: Boards, base: int) -> Iterator[bytes]:
    """One 0-based board as the text `[2,4,1,3]`, in chunks, with no newline."""
    encoder = BareList(len(board), base, None)
    for top in range(0, len(board), encoder.chunk):
        yield encoder.piece(board[None, top : top + encoder.chunk], 0, top)


class JsonBoards(BoardSink):
    """Boards come first, so that they stream, and the other keys after them. `count` is None for a single board."""

    def __init__(self, n: int, base: int, count: int | None) -> None:
        super().__init__(count or 1, takes_bands=False)  # a run that ends at a limit must be able to close the object
        self._n, self._base, self._many = n, base, count is not None
        self._begun = self._torn = False
        invocation().end_json = self._end

    def write(self, piece: BoardPiece) -> None:
        self.write_boards(piece.boards)

    def write_boards(self, boards: Boards) -> None:
        group = max(1, _LIST_QUEENS // self._n)
        for first in range(0, len(boards), group):
            with signals.held():
                self._write_group(boards[first : first + group])

    def _write_group(self, boards: Boards) -> None:
        out = sys.stdout.buffer
        opening = b",\n" if self._begun else b'{"boards":[\n' if self._many else b'{"board":'
        self._begun = self._torn = True
        if len(boards) > 1:
            lines = ENCODERS["list"](self._n, self._base, len(boards)).piece(boards, 0, 0)
            out.write(opening + lines.rstrip().replace(b"\n", b",\n"))
        else:
            for done, chunk in enumerate(list_chunks(boards[0], self._base)):
                out.write(chunk if done else opening + chunk)
                if self._n > _LIST_QUEENS:
                    tick()
        self._torn = False
        self.written += len(boards)

    def _end(self, fields: Mapping[str, object]) -> None:
        import json

        if self._torn:  # half a board must not pass for a whole one
            return
        if not self._begun and fields["status"] != "error":
            fields = {**fields, **({"boards": []} if self._many else {"board": None})}
        text = json.dumps(fields, separators=(",", ":"))
        if self._begun:
            text = ("\n]," if self._many else ",") + text[1:]
        sys.stdout.buffer.write(text.encode() + b"\n")
