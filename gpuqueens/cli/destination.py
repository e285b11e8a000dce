"""Chooses where `solve` sends its boards. It refuses an output that cannot work before any search."""

import contextlib
import os
import sys
from types import SimpleNamespace

from gpuqueens.cli.invocation import note
from gpuqueens.cli.json_output import JsonObject
from gpuqueens.cli.workers import folder_of
from gpuqueens.core.arrays import Tick
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.writing import BoardWriter, choose_format, misleading_suffix
from gpuqueens.runs.sinks import FileSink, Sink
from gpuqueens.search.job import Block, Job

MOST_ON_TERMINAL = 10_000  # queens in a board that is printed there


class _PictureSink(Sink):
    needs_boards = True

    def __init__(self, file: AtomicFile, problem: Problem) -> None:
        from gpuqueens.picture.scene import MOST_CELLS, Sketch

        super().__init__(1)
        self._file, self._sketch = file, Sketch(problem, MOST_CELLS)

    def write(self, block: Block, tick: Tick) -> None:
        self._sketch.add(block.boards[0], block.top)
        self.written = block.finished

    def commit(self) -> None:
        from gpuqueens.picture import encode

        if not self.written:
            return
        if not self._file.stream.closed:
            if self._file.temporary:
                self._file.stream.seek(0)  # an interrupted commit may have written some of it
            self._file.stream.write(encode(self._sketch.scene(), self._file.path))
        self._file.commit()


def open_sink(options: SimpleNamespace, job: Job, json: JsonObject, stack: contextlib.ExitStack, tick: Tick) -> Sink:
    """`tick` is told how the check of a folder's earlier boards goes."""
    n, count, output = job.problem.n, options.count or 1, options.output
    if folder_of(output):
        from gpuqueens.runs.folder.boards import open_folder
        from gpuqueens.runs.folder.parts import Shard

        folder = open_folder(output, job, count, Shard.of(options.shard), options.threads, tick)
        stack.callback(folder.close)
        if folder.note:
            note(folder.note)
        if not options.quiet and (stored := folder.unfinished_bands()):
            note(f"{stored}, and the run goes on from them")
        return folder
    if output is None:
        if options.format == "none" or options.show:
            return Sink(count)
        if n > MOST_ON_TERMINAL and sys.stdout.isatty():  # `-o -` insists
            advice = f"to save it, add: --seed {job.seed} -o board.npy"
            note(f"the board is too long for a terminal, and will not be shown; {advice}", "warning")
            return Sink(count)
        if options.as_json:
            return json
    elif options.format is None and os.path.splitext(output)[1].lower() in (".png", ".svg"):
        if count > 1:
            raise InputError(f"{output} can show one board; save them first, then use `gpuqueens show`")
        return _PictureSink(stack.enter_context(AtomicFile(output)), job.problem)
    writer = open_writer(output, n, options.format, options.base, options.count, stack)
    if job.distinct and count > 1 and writer.promises_count:
        raise InputError(
            "a .npy in a pipe begins with its number of boards, and --distinct may find fewer; "
            "write to a file, or use another format"
        )
    return FileSink(count, writer)


def open_writer(
    output: str | None, n: int, format: str | None, base: int, count: int | None, stack: contextlib.ExitStack
) -> BoardWriter:
    format = choose_format(output, format)
    writer = stack.enter_context(BoardWriter(output, n, format=format, base=base, count=count))
    if doubt := misleading_suffix(output, format):
        note(doubt, "warning")
    return writer
