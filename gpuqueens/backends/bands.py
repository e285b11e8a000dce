"""The state that is carried from one band to the next, and the steps between bands that all back ends share."""

from abc import ABC, abstractmethod

import numpy as np

from gpuqueens.backends.protocol import BackendArray, Memory
from gpuqueens.core.arrays import column_type
from gpuqueens.method.bands import Bands


class BandPlacer(ABC):
    """Makes the bands of one board, from the top down. Each band must be placed or adopted before the next."""

    def __init__(self, plan: Bands, memory: Memory) -> None:
        self.plan, self.memory = plan, memory
        self.taken = memory.zeros(2 * plan.set_words, np.uint32)
        self.crowded = memory.zeros(plan.crowded_room, np.uint64)
        self.free_columns = memory.fill(memory.empty(plan.words, np.uint32), 0xFF)
        if narrow := plan.words - plan.wide_words:
            memory.copy(self.free_columns[plan.wide_words :], memory.from_host(np.full(narrow, 2**31 - 1, np.uint32)))

    @staticmethod
    def kept_bytes(plan: Bands) -> int:
        """The memory that outlives a band."""
        return 8 * plan.set_words + 4 * plan.words + 8 * plan.crowded_room

    def kept(self) -> dict[str, BackendArray]:
        """The arrays that outlive a band, by their names in the `Bands` struct."""
        return {"taken": self.taken, "free_columns": self.free_columns, "crowded": self.crowded}

    def place(self, band: int, key: int) -> tuple[BackendArray, int] | None:
        """Searches for a band. Returns its columns and the swaps of its repair, or None if it stuck and was undone."""
        plan, memory = self.plan, self.memory
        columns = memory.fill(memory.empty(len(plan.rows(band)), column_type(plan.n)), 0xFF)  # off the board
        swaps = self._search(band, key, columns)
        if swaps is None:
            self._flip(band, columns)
            memory.fill(self.crowded, 0)
            return None
        self._leave(band)
        return columns, swaps

    def adopt(self, band: int, columns: BackendArray) -> None:
        """Takes the verified columns of a stored band in place of searching for it."""
        self._flip(band, columns)
        self._leave(band)

    def can_go_on(self, band: int) -> bool:
        """Whether each zone has a free column for each row that it will get, from this band on."""
        plan = self.plan
        wanted = np.diff(plan.shares[band:].sum(axis=0, dtype=np.int64))
        zones = (self.free_columns[first:end] for first, end in zip(plan.zone_words, plan.zone_words[1:], strict=False))
        return np.array_equal([np.bitwise_count(self.memory.fetch(zone)).sum() for zone in zones], wanted)

    def _leave(self, band: int) -> None:
        """Finishes a band. At the bottom of the frame, it shifts the sums down and the differences up by one frame."""
        plan, memory = self.plan, self.memory
        if band + 1 == plan.count or plan.offset(band + 1):
            return
        size, step = plan.set_words, plan.frame // 32
        sums, differences = self.taken[:size], self.taken[size:]
        for first in range(0, size - step, step):  # no copy overlaps itself
            end = min(first + step, size - step)
            memory.copy(sums[first:end], sums[first + step : end + step])
            memory.copy(differences[size - end : size - first], differences[size - end - step : size - first - step])
        memory.fill(sums[size - step :], 0)
        memory.fill(differences[:step], 0)

    @abstractmethod
    def _search(self, band: int, key: int, columns: BackendArray) -> int | None:
        """Fills in the columns and returns the swaps made, or None if the band is stuck."""

    @abstractmethod
    def _flip(self, band: int, columns: BackendArray) -> None:
        """Flips the bits of the band's queens and of the crowded diagonals; see `flip_queen` in `kernels/bands.h`."""
