"""The boards that a search is looking for at one time, and those of them that it has."""

import numpy as np

from gpuqueens.backends.protocol import BackendBoards, Memory, Restarts
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.search.spec import BoardPiece


class Wanted:
    """Engines take turns at the `pending` ones. A place is an index into `numbers`."""

    def __init__(self, first: int, count: int) -> None:
        self.numbers = np.arange(first, first + count)
        self._found = np.zeros(count, bool)
        self._restarts, self._swaps = np.zeros((2, count), np.int64)
        self._boards: BackendBoards | None = None
        self._from_host: list[tuple[Array, Boards]] = []
        self._engine = "search"
        # Of the first pending board: the restarts that have failed, and the fewest conflicts reached.
        self.failures = 0
        self.fewest_conflicts: int | None = None

    @property
    def pending(self) -> Array:
        return (~self._found).nonzero()[0]

    def reached(self, conflicts: int) -> None:
        if conflicts and (self.fewest_conflicts is None or conflicts < self.fewest_conflicts):
            self.fewest_conflicts = conflicts

    def take_restarts(self, places: Array, batch: Restarts, winners: Array, restarts: Array, swaps: Array) -> None:
        """`winners` are indices into the batch, and `restarts` the numbers of those restarts."""
        self._boards = batch.collect(self._boards, len(self.numbers), winners, places)
        self._found[places], self._restarts[places], self._swaps[places] = True, restarts, swaps

    def take_boards(self, places: Array, boards: Boards, engine: str) -> None:
        """Takes boards that were found on the host, and not by restarts."""
        if len(places):
            self._from_host.append((places, boards))
            self._found[places], self._restarts[places], self._swaps[places] = True, self.failures, 0
            self._engine = engine

    def piece(self, memory: Memory) -> BoardPiece:
        """The boards before the first pending one, not yet verified."""
        boards = self._boards
        if self._from_host:
            shape = len(self.numbers), self._from_host[0][1].shape[1]
            boards = np.empty(shape, np.uint32) if boards is None else memory.fetch(boards)
            for places, found in self._from_host:
                boards[places] = found
            boards = memory.from_host(boards)
        piece = BoardPiece(self.numbers, boards, self._restarts, self._swaps, self._engine)
        return piece if self._found.all() else piece[: self.pending[0]]
