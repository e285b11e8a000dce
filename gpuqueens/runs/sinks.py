"""Where the boards of a run go."""

from collections.abc import Iterable

from gpuqueens.check.fingerprint import fingerprints
from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.formats.writing import BoardWriter
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.job import Block


class Sink:
    """This one only counts."""

    needs_boards = False  # without, workers send none
    takes_bands = True  # whether a large board may come as its bands; it may always come whole

    def __init__(self, count: int) -> None:
        self.count = count  # the boards that it is to hold
        self.resumed = 0  # those that it held before this run
        self.resumed_fingerprint = 0
        self.written = 0  # those that it holds, whole
        self.partial_file: str | None = None  # where `commit` put too few boards, if an older file had their name

    def missing(self, distinct: Distinct | None, tick: Tick) -> Iterable[range]:
        """The board numbers to search. A filter of repeats is told the boards that are already there."""
        return [range(self.count if distinct is None else ENDLESS)]

    def stored_bands(self, number: int) -> Iterable[Boards]:
        """The first bands of a missing board, if it holds any."""
        return ()

    def fingerprints_of(self, boards: Boards, held: int) -> Array:
        """Of these boards, if they are written next while it holds `held`."""
        return fingerprints(boards, held * boards.shape[1])

    def write(self, block: Block, tick: Tick) -> None:
        self.written += block.finished

    def unfinished_bands(self) -> str | None:
        """In words, the bands that it keeps of a board that is not whole."""
        return None

    def commit(self) -> None:
        """Makes what has been written valid and lasting. It is safe to repeat after an interrupt."""

    def close(self) -> None:
        """Lets other runs have the output."""


class FileSink(Sink):
    needs_boards = True

    def __init__(self, count: int, writer: BoardWriter) -> None:
        super().__init__(count)
        self._writer = writer

    def write(self, block: Block, tick: Tick) -> None:
        try:
            self._writer.write(block.boards, tick)
        finally:
            self.written = self._writer.written

    def commit(self) -> None:
        self.written = self._writer.written
        self._writer.commit(short=self.written < self.count)
        self.partial_file = self._writer.partial_file
