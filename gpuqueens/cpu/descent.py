"""A batch of restarts that place and then repair."""

import numpy as np

from gpuqueens.arrays import Array
from gpuqueens.backend import Report
from gpuqueens.cpu.diagonals import Diagonals
from gpuqueens.cpu.place import Placement
from gpuqueens.cpu.repair import Repair
from gpuqueens.plans import PLACING, REPAIRING, UNKNOWN, Descent

_CALL_COST = 1 << 12  # what a step costs however small, in probes


class DescentRestarts:
    def __init__(self, plan: Descent, keys: Array, work: int) -> None:
        self._plan, self._keys, self._work = plan, keys, work
        self.boards = np.empty((len(keys), plan.n), np.uint32)
        if plan.openings is not None:
            self.boards[:] = plan.openings.board
        self.stage: Placement | Repair = Placement(plan, keys, self.boards)

    def advance(self) -> Report:
        budget = self._work
        while budget > 0:
            if isinstance(self.stage, Repair):
                if not (self.stage.phase == REPAIRING).any():
                    break
                budget -= self.stage.step() + _CALL_COST
            elif len(self.stage.boards):
                budget -= self.stage.step(8 * self._work) + _CALL_COST
            else:
                self.stage = self._repair(self.stage)
                budget -= _CALL_COST
        if isinstance(self.stage, Repair):
            return Report(self.stage.phase, self.stage.swaps, self.stage.conflicts)
        count = len(self._keys)
        placed = 1 - float(self.stage.waiting.mean()) / self._plan.free
        return Report(np.full(count, PLACING), np.zeros(count, int), np.full(count, UNKNOWN), placed)

    def _repair(self, placed: Placement) -> Repair:
        plan = self._plan
        del placed.rings  # the histograms take its room
        diagonals = Diagonals(plan.n, placed.sums.counts(), placed.differences.counts(), plan.openings)
        return Repair(plan, self._keys, self.boards, diagonals, placed.leftovers, placed.waiting)

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        if into is None:
            if count == len(self.boards) and np.array_equal(slots, places):
                return self.boards
            into = np.empty((count, self._plan.n), np.uint32)
        into[places] = self.boards[slots]
        return into
