"""Chooses where `solve` and `count --list` send their boards. It refuses an output that cannot work."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from gpuqueens.cli.invocation import note
from gpuqueens.cli.json_output import JsonBoards
from gpuqueens.core.arrays import Boards
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.streams import open_output
from gpuqueens.formats.suffixes import suffix_of
from gpuqueens.formats.writing import BoardWriter, choose_format, misleading_suffix
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.job import Sink
from gpuqueens.runs.sinks import BoardSink, FileSink
from gpuqueens.search.spec import MAX_BOARDS, BoardPiece, BoardSpec

MOST_ON_TERMINAL = 10_000  # queens in a board that is printed there


def folder_of(output: str | None) -> str | None:
    """-o names a folder by ending in a slash."""
    return output if output and output.endswith(("/", os.sep)) else None


def board_sink(given: Mapping[str, Any], spec: BoardSpec, shard: Shard | None, must_fit: bool) -> BoardSink:
    """`must_fit` says that all the boards are sure to come."""
    n, count, output, format = spec.problem.n, spec.count or 1, given["output"], given["format"]
    if folder_of(output):
        from gpuqueens.runs.folder.boards import open_folder

        folder = open_folder(output, spec, shard, given["threads"], must_fit)
        folder.workers_may_write = not given["show"]
        if not given["quiet"] and (stored := folder.unfinished_bands()):
            folder.note = "; ".join(filter(None, [folder.note, f"{stored}, and the run goes on from them"]))
        return folder
    if output is None:
        if format == "none" or given["show"]:
            return BoardSink(count, needs_boards=given["show"])
        if n > MOST_ON_TERMINAL and sys.stdout.isatty():  # `-o -` insists
            advice = f"to save it, add: --seed {spec.seed} -o board.npy"
            note(f"the board is too long for a terminal, and will not be shown; {advice}", "warning")
            return BoardSink(count, needs_boards=False)
        if given["as_json"]:
            return JsonBoards(n, given["base"], spec.count)
    elif format is None and suffix_of(output) in (".png", ".svg"):
        if count > 1:
            raise InputError(f"{output} can show one board; save them first, then use `gpuqueens show`")
        return _PictureSink(output, spec.problem)
    writer = _open_writer(output, n, format, given["base"], spec.count, count if must_fit else 1)
    if (spec.distinct or spec.duration) and count > 1 and writer.promises_count:
        writer.close()
        raise InputError(
            "a .npy in a pipe begins with its number of boards, and --distinct or --duration may give fewer; "
            "write to a file, or use another format"
        )
    return FileSink(count, writer)


def rehearsal_sink(given: Mapping[str, Any], spec: BoardSpec, shard: Shard | None) -> BoardSink:
    """For a dry run. It encodes the boards as the real one would, and keeps nothing."""
    n, count, output, format = spec.problem.n, spec.count or 1, given["output"], given["format"]
    if folder_of(output):
        from gpuqueens.runs.folder.boards import FolderRehearsal

        return FolderRehearsal(output, spec, shard or Shard())
    if format == "none" or given["show"] or (format is None and suffix_of(output) in (".png", ".svg")):
        return BoardSink(count, needs_boards=format != "none")
    format = choose_format(output, format)
    return FileSink(
        count, BoardWriter(output or "a pipe", n, format=format, base=given["base"], count=spec.count, rehearse=True)
    )


def _open_writer(
    output: str | None, n: int, format: str | None, base: int, count: int | None, certain: int = 1
) -> BoardWriter:
    format = choose_format(output, format)
    writer = BoardWriter(output, n, format=format, base=base, count=count, certain=certain)
    if doubt := misleading_suffix(output, format):
        note(doubt, "warning")
    return writer


class _PictureSink(BoardSink):
    def __init__(self, path: str, problem: Problem) -> None:
        from gpuqueens.picture.scene import MOST_CELLS, Sketch

        super().__init__(1)
        self._sketch, self._file = Sketch(problem, MOST_CELLS), open_output(path)

    def write(self, piece: BoardPiece) -> None:
        self._sketch.add(piece.boards[0], piece.top)
        self.written = piece.finished

    def commit(self, complete: bool) -> None:
        from gpuqueens.picture import encode

        if not self.written:
            return
        if not self._file.stream.closed:
            if self._file.revocable:
                self._file.cut(0)  # an interrupted commit may have written some of it
            self._file.stream.write(encode(self._sketch.scene(), self._file.path))
        self._file.commit()

    def close(self) -> None:
        self._file.discard()


class ShownBoard:
    """Draws the board for --show as its bands come."""

    def __init__(self, problem: Problem) -> None:
        from gpuqueens.picture import scene, terminal

        self._screen, self._n = terminal.Screen.of(), problem.n
        self._sketch, self._rows = scene.Sketch(problem, terminal.map_side(self._screen)), 0

    def add(self, piece: BoardPiece) -> None:
        if piece.top == self._rows:  # the bands that a folder held already do not come again
            self._sketch.add(piece.boards[0], piece.top)
            self._rows += piece.boards.shape[1]

    def text(self) -> str | None:
        """None unless the whole board has come."""
        from gpuqueens.picture import terminal

        return terminal.render(self._sketch.scene(), self._screen) if self._rows == self._n else None


class ListSink(Sink[Boards]):
    """For all the solutions. A file appears only when it is whole, since one with some of them would pass for all."""

    def __init__(self, output: str | None, n: int, as_json: bool) -> None:
        super().__init__()
        self._output = output
        self._out = (
            JsonBoards(n, 1, MAX_BOARDS) if as_json and not output else _open_writer(output, n, None, 1, MAX_BOARDS)
        )

    def write(self, piece: Boards) -> None:
        if isinstance(self._out, JsonBoards):
            self._out.write_boards(piece)
        else:
            self._out.write(piece)

    def commit(self, complete: bool) -> None:
        if not complete or isinstance(self._out, JsonBoards):
            return
        self._out.commit()
        if not self._out.written and self._output not in (None, "-"):
            older = "; the file of that name is an older one" if os.path.isfile(self._output) else ""
            note(f"there is no solution, so {self._output} was not written{older}", "warning")

    def close(self) -> None:
        self._out.close()
