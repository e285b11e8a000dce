"""Annealing on NumPy, as the `Annealer` protocol. Twin of `kernels/anneal.h`.

A call scores the next few swaps of every restart at once. A swap that touches a diagonal of an accepted swap
before it is scored again, with those after it, so the result is that of one swap after another.
"""

import math

import numpy as np

from gpuqueens.backends.annealer import Annealed
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method import rng
from gpuqueens.method.annealing import Annealing
from gpuqueens.method.rng import U32, U64

_CALL = 1 << 12  # swaps scored at once: enough to repay a NumPy call, and few enough for the cache
_BATCH_OFFERS = 1 << 26
_UNTOUCHED = np.iinfo(np.int32).max


class NumpyAnnealer:
    def prepare(self) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Annealing) -> int:
        return 24 * plan.n + 64 * plan.free + 512

    def spare_batch(self, plan: Annealing) -> int:
        return max(1, min(64, 4096 // plan.free))

    def best_batch(self, plan: Annealing) -> int:
        return max(self.spare_batch(plan), min(_CALL, _BATCH_OFFERS // (plan.offers + plan.n)))

    def anneal(self, plan: Annealing, keys: Array, tick: Tick) -> Annealed:
        chains, paid = _Chains(plan, keys, tick), np.zeros(len(keys), np.int64)
        for number in range(plan.sweeps):
            tick(number / plan.sweeps)
            paid += int(plan.rises[number]) * chains.conflicts
            if plan.free > 1:
                chains.sweep(number)
        return Annealed(chains.columns.T.astype(U32, order="C"), paid, chains.swaps, chains.conflicts)


def luck(indices: Array, salts: Array) -> Array:
    x = rng.mix32(indices.astype(U32), salts.astype(U32))
    return rng.mix32(x ^ x >> U32(16), (salts >> U64(32)).astype(U32))


def accepts(lucks: Array, changes: Array, thresholds: list[int]) -> Array:
    """`thresholds` begins as [2^32, odds], and grows to the largest change that has been met."""
    while len(thresholds) <= changes.max():
        thresholds.append(thresholds[-1] * thresholds[1] >> 32)
    accepted: Array = lucks < np.array(thresholds).take(changes, mode="clip")
    return accepted


class _Chains:
    """A seat is a free row of one restart, numbered `index * restarts + restart`."""

    def __init__(self, plan: Annealing, keys: Array, tick: Tick) -> None:
        self._plan, self._keys, space, count = plan, keys, plan.space, len(keys)
        self._indices, self._restarts = np.arange(plan.free)[:, None], np.arange(count)
        self._has_blocked = space is not None and len(space.blocked) > 0
        self.columns = self._dealt(tick)
        # Add a column to these, for the two diagonals of that square of each seat.
        self._rows = np.repeat(self._indices if space is None else space.rows.astype(np.int64), count)
        origins = np.tile(self._restarts * 4 * plan.n, plan.free)
        self._bases = np.stack([origins + self._rows, origins + (3 * plan.n - 1) - self._rows])

        taken = np.zeros(4 * plan.n, np.int64) if space is None else space.taken.ravel()
        crowds = np.bincount((self._bases + self.columns.ravel()).ravel(), minlength=count * 4 * plan.n)
        crowds = crowds.reshape(count, -1) + taken
        self._counts = crowds.astype(np.int16).ravel()
        self.conflicts = (crowds * (crowds - 1) // 2).sum(axis=1)
        if self._has_blocked:
            self.conflicts += self._blocked(self._rows, self.columns.ravel()).reshape(-1, count).sum(axis=0)
        self.swaps, self._accepted_share = np.zeros(count, np.int64), 1.0
        self._first_touch = np.full(len(self._counts), _UNTOUCHED, np.int32)

    def _dealt(self, tick: Tick) -> Array:
        plan, restarts = self._plan, self._restarts
        others = rng.below(rng.draw(self._keys, self._indices, rng.SHUFFLE), self._indices + 1)
        columns = np.zeros((plan.free, len(restarts)), np.int64)
        for index, column in enumerate(range(plan.free) if plan.space is None else plan.space.columns):
            if index % 4096 == 0:
                tick(0.0)
            columns[index] = columns[others[index], restarts]
            columns[others[index], restarts] = column
        return columns

    def _blocked(self, rows: Array, columns: Array) -> Array:
        assert self._plan.space is not None
        return self._plan.space.is_blocked(rows, columns).view(np.int8)

    def sweep(self, number: int) -> None:
        free, count, before = self._plan.free, len(self._keys), self.swaps.sum()
        shifts = 1 + rng.below(rng.draw(self._keys, number, rng.TURN), free - 1)
        pairs = np.tile(np.arange(free * count), (2, 1))
        pairs[1] += np.tile(shifts * count, free)
        pairs[1] -= (pairs[1] >= free * count) * (free * count)
        lucks = luck(self._indices, rng.draw(self._keys, number, rng.TIE)).ravel()
        thresholds = [1 << 32, int(self._plan.odds[number])]
        # About this many swaps of one restart go by before one touches an accepted one.
        rows = min(_CALL // count, math.isqrt(int(free / (8 * self._accepted_share))))
        step = count * (rows if rows > 2 and (count < 256 or rows > 8) else 1)
        for first in range(0, free * count, step):
            seats, waiting = pairs[:, first : first + step], lucks[first : first + step]
            while len(late := self._offer(seats, waiting, thresholds, step > count)):
                seats, waiting = seats.take(late, axis=1), waiting.take(late)
        self._accepted_share = (self.swaps.sum() - before + 1) / (free * count)

    def _offer(self, seats: Array, lucks: Array, thresholds: list[int], may_clash: bool) -> Array:
        """Makes those of the swaps that are accepted. Returns the places of any that must be scored again."""
        flat, count = self.columns.reshape(-1), len(self._keys)
        columns, bases = flat.take(seats), self._bases.take(seats, axis=1)
        left, entered = bases + columns, bases + columns[::-1]
        changes = (self._counts.take(entered) - self._counts.take(left)).reshape(4, -1).sum(axis=0, dtype=np.int16)
        # Each queen counted itself twice in `left`. Two that share a diagonal share one afterwards too.
        shared = left[:, 0] == left[:, 1]
        changes += 4 + 2 * (shared[0] | shared[1]).view(np.int8)
        if self._has_blocked:
            rows = self._rows.take(seats)
            changes += (self._blocked(rows, columns[::-1]) - self._blocked(rows, columns)).sum(axis=0, dtype=np.int16)
        made = accepts(lucks, changes, thresholds).nonzero()[0]
        late = made[:0]
        if not len(made):
            return late
        if may_clash:
            is_late = self._late(np.concatenate([left, entered]).reshape(8, -1), made, seats[0])
            made, late = made[~is_late.take(made)], is_late.nonzero()[0]
        np.subtract.at(self._counts, left.take(made, axis=2).ravel(), np.int16(1))
        np.add.at(self._counts, entered.take(made, axis=2).ravel(), np.int16(1))
        moved = seats.take(made, axis=1)
        flat[moved] = columns.take(made, axis=1)[::-1]
        restarts = moved[0] % count
        np.add.at(self.conflicts, restarts, changes.take(made).astype(np.int64))
        np.add.at(self.swaps, restarts, 1)
        return late

    def _late(self, diagonals: Array, accepted: Array, seats: Array) -> Array:
        """Which swaps are, or follow, the first of their restart to touch a diagonal of an earlier accepted one.

        A swap of a queen that has moved touches the diagonals that she left.
        """
        count, places = len(self._keys), np.arange(len(seats), dtype=np.int32)
        touched = diagonals.take(accepted, axis=1).T.ravel()
        np.minimum.at(self._first_touch, touched, np.repeat(accepted.astype(np.int32), 8))
        stale = (self._first_touch.take(diagonals).min(axis=0) < places).nonzero()[0]
        self._first_touch[touched] = _UNTOUCHED
        cuts = np.full(count, len(seats))
        np.minimum.at(cuts, seats.take(stale) % count, stale)
        late: Array = places >= (cuts if count == 1 else cuts.take(seats % count))
        return late
