"""Where boards and tables go. `runs/folder/` has the sinks that keep boards in a folder of parts."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from gpuqueens.check.fingerprint import fingerprints
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.formats.writing import BoardWriter
from gpuqueens.runs.job import Piece, Sink, Stage
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.spec import BoardPiece
from gpuqueens.search.stream import BoardWork

if TYPE_CHECKING:
    from gpuqueens.formats.table_writer import Columns, TableWriter


class BoardSink(Sink[Any]):
    """This one only counts the boards. Its flags say how they are to be handed over, to it or to a Python caller."""

    def __init__(
        self, count: int, *, needs_boards: bool = True, takes_bands: bool = True, on_host: bool = True
    ) -> None:
        super().__init__()
        self.count = count  # the boards that it is to hold
        self.needs_boards = needs_boards  # if not, they are neither copied from a GPU nor sent by workers
        self.takes_bands = takes_bands  # whether a large board may come as its bands; it may always come whole
        self.on_host = on_host  # if not, they stay in the back end's memory
        self.workers_may_write = True  # false if this process must see the boards

    def held_fingerprint(self) -> int | None:
        """That of all the boards that it holds, if it knows."""
        return None if self.written else 0

    def stage_for_workers(self, work: BoardWork) -> Stage:
        """A folder has the workers write the boards themselves."""
        return Stage(work, self.missing(None))

    def missing(self, distinct: Distinct | None) -> Iterable[range]:
        """The numbers of the boards to search for. A filter of repeats is told the boards that are already there."""
        return [range(self.count if distinct is None else ENDLESS)]

    def stored_bands(self, number: int) -> Iterable[Boards]:
        """The first bands of a missing board, if it holds any."""
        return ()

    def fingerprints_of(self, boards: Boards, held: int) -> Array:
        """The fingerprints that these boards have if they are written next, after the `held` boards so far."""
        return fingerprints(boards, held * boards.shape[1])

    def write(self, piece: Any) -> None:
        """Takes a `BoardPiece`, or its `Receipt` if it does not need the boards or a worker has stored them."""
        self.written += piece.finished

    def unfinished_bands(self) -> str | None:
        """Says in words which bands it keeps of a board that is not whole."""
        return None


class FileSink(BoardSink):
    def __init__(self, count: int, writer: BoardWriter) -> None:
        super().__init__(count)
        self._writer, self.expected_bytes = writer, count * writer.board_bytes

    def write(self, piece: BoardPiece) -> None:
        try:
            self._writer.write(piece.boards)
        finally:
            self.written = self._writer.written

    def commit(self, complete: bool) -> None:
        self.written = self._writer.written
        self._writer.commit(short=not complete and self.written < self.count)
        self.partial_file = self._writer.partial_file

    def close(self) -> None:
        self._writer.close()


class TableSink(Sink[Piece]):
    """For any job whose results are the records of a table."""

    def __init__(self, writer: "TableWriter", columns_of: Callable[[Piece], "Columns"]) -> None:
        super().__init__()
        self._writer, self._columns_of = writer, columns_of

    def write(self, piece: Piece) -> None:
        self._writer.write(self._columns_of(piece))

    def commit(self, complete: bool) -> None:
        self._writer.commit()
        self.written, self.partial_file = self._writer.kept, self._writer.partial_file

    def close(self) -> None:
        self._writer.close()
