"""A batch of restarts that place and then repair."""

import numpy as np

from gpuqueens.backends.host import collect_boards
from gpuqueens.backends.numpy.diagonals import Diagonals
from gpuqueens.backends.numpy.place import Placement
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.plans import PLACING, REPAIRING, UNKNOWN, Descent

_CALL_COST = 1 << 12  # what a step costs however small, in probes
_PIECE = 1 << 18  # diagonals counted at a time


class DescentRestarts:
    def __init__(self, plan: Descent, keys: Array, work: int, tick: Tick) -> None:
        self._plan, self._keys, self._work = plan, keys, work
        self.boards = np.empty((len(keys), plan.n), np.uint32)
        if plan.space is not None:
            self.boards[:] = plan.space.board
        self.stage: Placement | Repair = Placement(plan, keys, self.boards, tick)
        self._histograms: Array | None = None
        self._counted = 0

    def advance(self) -> RestartStates:
        budget = self._work
        while budget > 0:
            if isinstance(self.stage, Repair):
                if not (self.stage.phase == REPAIRING).any():
                    break
                budget -= self.stage.step() + _CALL_COST
            elif len(self.stage.boards):
                budget -= self.stage.step() + _CALL_COST
            else:
                budget -= self._count_diagonals(self.stage) + _CALL_COST
        if isinstance(self.stage, Repair):
            return RestartStates(self.stage.phase, self.stage.swaps, self.stage.conflicts)
        count = len(self._keys)
        placed = 1 - float(self.stage.waiting.mean()) / self._plan.free
        return RestartStates(np.full(count, PLACING), np.zeros(count, int), np.full(count, UNKNOWN), placed)

    def _count_diagonals(self, placed: Placement) -> int:
        """Spreads some more bits into the histograms, and begins the repair when they are whole."""
        plan = self._plan
        if self._histograms is None:
            self._histograms = np.empty((2, 2 * self.boards.size), np.uint8)
        first, end = self._counted, self._counted + _PIECE
        for histogram, taken in zip(self._histograms, (placed.sums, placed.differences), strict=True):
            histogram[first:end] = taken.counts(first, end)
        self._counted = end
        if end >= 2 * self.boards.size:
            sums, differences = self._histograms
            diagonals = Diagonals(plan.n, sums, differences, plan.space)
            self.stage = Repair(plan, self._keys, self.boards, diagonals, placed.leftovers, placed.waiting)
        return _PIECE // 8

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        return collect_boards(self.boards, into, count, slots, places)
