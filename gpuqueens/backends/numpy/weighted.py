"""A batch of restarts of the weighted search, on NumPy. `kernels/weighted.h` is the twin, and explains the method."""

import numpy as np

from gpuqueens.backends.host import collect_queens
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.core.arrays import Array, ranks
from gpuqueens.method import rng
from gpuqueens.method.diagonals import attacking_pairs
from gpuqueens.method.plans import REPAIRING, SOLVED, STUCK, Weighted

_SQUARE_BITS = 22  # plans.MAX_WEIGHTED_SQUARES
_SQUARE_MASK = (1 << _SQUARE_BITS) - 1
_CALL_COST = 1 << 11  # the fixed cost of a step, however small, measured in squares scored


class WeightedRestarts:
    def __init__(self, plan: Weighted, keys: Array, work: int) -> None:
        self._plan, self._work, self._squares = plan, work, plan.space.squares
        starts, count = self._squares.starts, len(keys)
        self._sizes = np.diff(starts)
        self._row_of = np.repeat(np.arange(plan.free), self._sizes)
        self.steps = 0
        self.phase = np.full(count, REPAIRING)
        self.moves = np.zeros(count, np.int64)
        self.choice = starts[:-1] + rng.below(rng.draw(keys[:, None], np.arange(plan.free), rng.PICK), self._sizes)
        # The arrays below have an entry only for each restart that is still running.
        self._live, self._keys = np.arange(count), keys
        self._minima = np.zeros(count, np.int64)
        self.weights = np.ones((count, self._squares.line_count), np.int32)
        self._locate()
        crowds = np.bincount(self._held.ravel(), minlength=self.weights.size).reshape(count, -1)
        self._counts = crowds.astype(np.int32)
        self._conflicts = attacking_pairs(crowds)
        self.fewest = self._conflicts.copy()
        self._retire()

    def advance(self) -> RestartStates:
        budget = self._work
        while budget > 0 and len(self._live):
            budget -= self._step() + self.weights.size // 4 + _CALL_COST
            self._retire()
        return RestartStates(self.phase, self.moves, self.fewest)

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        return collect_queens(self._plan.space, self.choice, into, count, slots, places)

    def _locate(self) -> None:
        """Finds the index of each queen's three lines in the flattened counts, as a (3, restarts * rows) array."""
        self._origins = np.arange(len(self._live)) * self._squares.line_count
        self._held = (self._squares.lines[:, self.choice[self._live]] + self._origins[:, None]).reshape(3, -1)

    def _step(self) -> int:
        plan, lines = self._plan, self._squares.lines
        counts, weights = self._counts.reshape(-1), self.weights.reshape(-1)
        bits = rng.draw(self._keys, self.steps, rng.TIE)
        crowds = counts.take(self._held)
        queens = self._capped(np.flatnonzero((crowds[0] | crowds[1] | crowds[2]) > 1), bits)
        owners = queens // plan.free
        rows = queens - owners * plan.free
        held = self._held.take(queens, axis=1)
        left = (weights.take(held) * (counts.take(held) - 1)).sum(axis=0)

        # A queen's own square scores above zero, so it needs no special case.
        sizes = self._sizes.take(rows)
        firsts = np.cumsum(sizes) - sizes
        squares = ranks(sizes, self._squares.starts.take(rows))
        entered = lines.take(squares, axis=1)
        entered += np.repeat(self._origins.take(owners), sizes)
        loads = (weights * counts).take(entered)
        # Ties between moves are broken by the square's number, XORed with bits that change at every step.
        ties = bits.view(np.int64) & _SQUARE_MASK
        scores = np.left_shift(loads[0] + loads[1] + loads[2], _SQUARE_BITS, dtype=np.int64)
        scores += squares ^ np.repeat(ties.take(owners), sizes)
        by_row = np.minimum.reduceat(scores, firsts) - (left << _SQUARE_BITS)
        best = np.minimum.reduceat(by_row, np.searchsorted(owners, np.arange(len(bits))))

        moving = np.flatnonzero(best < 0)
        if len(moving):
            self._move(moving, ((best ^ ties) & _SQUARE_MASK).take(moving))
        if len(moving) < len(best):
            self._reweigh(best >= 0)
        self.steps += 1
        return len(squares)

    def _capped(self, queens: Array, bits: Array) -> Array:
        """Keeps only the first few attacked queens of each restart, starting from a random row."""
        plan = self._plan
        owners = queens // plan.free
        totals = np.bincount(owners)
        if totals.max() <= plan.rows_per_step:
            return queens
        origins = np.arange(len(bits)) * plan.free + rng.below(bits, plan.free)
        skipped = np.searchsorted(queens, origins) - (np.cumsum(totals) - totals)
        chosen: Array = queens[(ranks(totals) - skipped[owners]) % totals[owners] < plan.rows_per_step]
        return chosen

    def _move(self, moving: Array, squares: Array) -> None:
        counts, rows, live = self._counts.reshape(-1), self._row_of.take(squares), self._live.take(moving)
        queens = moving * self._plan.free + rows
        old = self._held.take(queens, axis=1)
        new = self._squares.lines.take(squares, axis=1) + self._origins.take(moving)
        stay, meet = counts.take(old) - 1, counts.take(new)
        counts[old], counts[new] = stay, meet + 1
        self._held[:, queens] = new
        self._conflicts[moving] += (meet - stay).sum(axis=0)
        self.choice[live, rows] = squares
        self.moves[live] += 1
        self.fewest[live] = np.minimum(self.fewest.take(live), self._conflicts.take(moving))

    def _reweigh(self, stalled: Array) -> None:
        self.weights += (self._counts > 1) & stalled[:, None]
        self._minima += stalled
        decaying = np.flatnonzero(self._minima == self._plan.decay_period)
        if len(decaying):
            self._minima[decaying] = 0
            self.weights[decaying] = np.maximum(self.weights.take(decaying, axis=0) - 1, 1)

    def _retire(self) -> None:
        if self.steps < self._plan.step_budget and self._conflicts.all():
            return
        going = (self._conflicts > 0) & (self.steps < self._plan.step_budget)
        self.phase[self._live[~going]] = np.where(self._conflicts[~going] == 0, SOLVED, STUCK)
        self._live, self._keys, self._minima = self._live[going], self._keys[going], self._minima[going]
        self.weights, self._counts = self.weights[going], self._counts[going]
        self._conflicts = self._conflicts[going]
        self._locate()
