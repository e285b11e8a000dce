"""The min-conflicts repair of a batch of boards, on NumPy. `kernels/repair.h` is the twin, and explains it.

Every conflict involves a suspect: a row that placement left over, or one that a swap has moved since. So a step finds
an attacked row without scanning the board.
"""

import numpy as np

from gpuqueens.backends.numpy.diagonals import Histograms, Queens, attacked, swap_delta
from gpuqueens.core.arrays import Array, ranks, slices, wrap
from gpuqueens.method import rng
from gpuqueens.method.plans import REPAIRING, SOLVED, STUCK, UNKNOWN, Descent

_CHUNK = 1 << 15  # swaps scored at a time, so that temporaries stay in cache


class Repair:
    def __init__(
        self, plan: Descent, keys: Array, boards: Array, diagonals: Histograms, suspects: Array, counts: Array
    ) -> None:
        self._plan, self._keys, self._columns, self.diagonals = plan, keys, boards.reshape(-1), diagonals
        whole = counts <= plan.most_left
        self.suspects, self.count = suspects, counts * whole
        self.steps, self.swaps, self._cursor, self._idle = np.zeros((4, len(keys)), np.int64)

        owners = np.repeat(np.arange(len(keys)), self.count)
        queens = self._queens(owners, suspects[owners, ranks(self.count)])
        before = diagonals.cost(*queens)
        diagonals.add(queens)
        # Summed over before and after, a queen counts each placed attacker twice, each other leftover that attacks her
        # once, and herself twice.
        met = np.bincount(owners, before + diagonals.cost(*queens) - 2, len(keys)).astype(np.int64)
        self.conflicts = np.where(whole, met // 2, UNKNOWN)
        self.phase = np.where(whole, np.where(self.conflicts == 0, SOLVED, REPAIRING), STUCK)

    def step(self) -> int:
        """Makes one step on every board that is still being repaired. Returns the number of swaps scored."""
        plan = self._plan
        boards = np.flatnonzero(self.phase == REPAIRING)
        origin = rng.below(rng.draw(self._keys[boards], self.steps[boards], rng.ORIGIN), plan.free)
        if plan.partners < plan.free:
            origin = np.minimum(np.maximum(origin - plan.partners // 2, 0), plan.free - plan.partners)
        owner = np.arange(len(boards))
        if not plan.classic:
            rows = self._next_suspects(boards)
            delta, partners = self._best_partners(boards, rows, origin)
        else:
            owner, index = np.nonzero(self._attacked_rows(boards))
            rows = self._real(index)
            delta, partners = self._best_partners(boards[owner], rows, origin[owner])
            # Among equal deltas, the lowest row wins.
            best = np.lexsort((delta, owner))[np.searchsorted(owner, np.arange(len(boards)))]
            delta, rows, partners = delta[best], rows[best], partners[best]

        made = delta < (0 if plan.classic else 1)
        self._swap(boards[made], rows[made], partners[made], delta[made])
        self._idle[boards] = idle = (self._idle[boards] + 1) * (delta >= 0)
        self._cursor[boards] = (self._cursor[boards] + (delta >= 0)) % self.count[boards]
        self.steps[boards] += 1
        self.phase[boards[(idle >= plan.idle_steps) | (self.steps[boards] >= plan.step_budget)]] = STUCK
        self.phase[boards[self.conflicts[boards] == 0]] = SOLVED
        return len(owner) * plan.partners

    def _real(self, index: Array) -> Array:
        return index if self._plan.space is None else self._plan.space.rows.take(index)

    def _queens(self, boards: Array, rows: Array) -> Queens:
        first = boards * self._plan.n
        at = first + rows
        return Queens(at + first, self._columns.take(at, mode="wrap").astype(np.int64))

    def _attacked_rows(self, boards: Array) -> Array:
        """A (boards, free rows) mask of the queens that are attacked."""
        every, group = self._real(np.arange(self._plan.free)), max(1, _CHUNK // self._plan.free)
        chunks = (boards[chunk, None] for chunk in slices(len(boards), group))
        return np.concatenate([attacked(self.diagonals, self._queens(chunk, every)) for chunk in chunks])

    def _next_suspects(self, boards: Array) -> Array:
        """The suspect at each cursor, after dropping those that are no longer attacked."""
        suspects, width = self.suspects.reshape(-1), self.suspects.shape[1]
        unsure, cursor, count = boards, self._cursor[boards], self.count[boards]
        while len(unsure):
            queens = self._queens(unsure, suspects.take(unsure * width + cursor))
            calm = (~attacked(self.diagonals, queens)).nonzero()[0]
            unsure, cursor, count = unsure.take(calm), cursor.take(calm), count.take(calm) - 1
            suspects[unsure * width + cursor] = suspects.take(unsure * width + count)
            cursor *= cursor < count
            self._cursor[unsure], self.count[unsure] = cursor, count
        rows: Array = suspects.take(boards * width + self._cursor[boards])
        return rows

    def _best_partners(self, boards: Array, rows: Array, origins: Array) -> tuple[Array, Array]:
        """For each row, the lowest delta in its window of partners, and the first partner that gives it."""
        plan = self._plan
        delta, partners = np.empty((2, len(rows)), np.int64)
        for chunk in slices(len(rows), max(1, _CHUNK // plan.partners)):
            # NumPy is quick only along a long last axis, so that axis is the rows or the partners, whichever are more.
            offsets, axis = np.arange(plan.partners), int(len(rows[chunk]) < plan.partners)
            offsets, own = (offsets, (chunk, None)) if axis else (offsets[:, None], (chunk,))
            suspects = self._queens(boards[own], rows[own])
            others = self._queens(boards[own], self._partners(origins[own], offsets))
            ranked = np.left_shift(swap_delta(self.diagonals, suspects, others), 16, dtype=np.int32)
            ranked |= offsets.astype(np.int32)
            best = ranked.min(axis=axis)
            delta[chunk], partners[chunk] = best >> 16, self._partners(origins[chunk], best & 0xFFFF)
        return delta, partners

    def _partners(self, origins: Array, offsets: Array) -> Array:
        index = origins + offsets
        if self._plan.partners == self._plan.free:
            wrap(index, self._plan.free)
        return self._real(index)

    def _swap(self, boards: Array, rows: Array, partners: Array, delta: Array) -> None:
        plan, pairs = self._plan, np.stack([rows, partners])
        old = self._queens(boards, pairs)
        new = Queens(old.row, old.column[::-1])
        self.diagonals.remove(old)
        self.diagonals.add(new)
        self._columns[boards * plan.n + pairs] = new.column
        self.conflicts[boards] += delta
        self.swaps[boards] += 1
        if plan.classic:
            return
        exposed = attacked(self.diagonals, Queens(new.row[1], new.column[1]))
        full = self.count[boards] == plan.suspect_capacity
        self.phase[boards[exposed & full]] = STUCK
        boards, partners = boards[exposed & ~full], partners[exposed & ~full]
        self.suspects[boards, self.count[boards]] = partners
        self.count[boards] += 1
