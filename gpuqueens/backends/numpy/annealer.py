"""Annealing on NumPy, as the `Annealer` protocol. `kernels/anneal.h` is the twin.

One NumPy call scores the next few swaps of every restart at once. If a swap touches a diagonal of an earlier swap that
was accepted, it is scored again, together with all after it. So the result is the same as if the swaps had been tried
one after another. The offers to tight lines are also scored a few at a time, and those after a restart's first accepted
offer are scored again.
"""

import math

import numpy as np

from gpuqueens.backends.protocol import Annealed
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.annealing import Annealing
from gpuqueens.method.diagonals import attacking_pairs, diagonals_of, first_difference_of
from gpuqueens.method.rng import U32, U64

_CALL = 1 << 12  # swaps scored at once: enough to repay a NumPy call, and few enough for the cache
_BATCH_OFFERS = 1 << 26
_TIGHT_WINDOW = 128  # offers to the tight lines of one restart that are scored at once
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]  # for each of the three seats of a cycle, the next one and the one after that
_UNTOUCHED = np.iinfo(np.int32).max


class NumpyAnnealer:
    def prepare(self) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Annealing) -> int:
        return 32 * plan.n + 64 * plan.free + 512

    def spare_batch(self, plan: Annealing) -> int:
        return max(1, min(64, 4096 // plan.free))

    def best_batch(self, plan: Annealing) -> int:
        return max(self.spare_batch(plan), min(_CALL, _BATCH_OFFERS // (plan.offers + plan.n)))

    def anneal(self, plan: Annealing, keys: Array, starts: Array | None = None) -> Annealed:
        chains, weight_loss = _Chains(plan, keys, starts), np.zeros(len(keys), np.int64)
        for number in range(plan.sweeps):
            tick(number / plan.sweeps)
            weight_loss += int(plan.rises[number]) * chains.conflicts
            if plan.free > 1:
                chains.sweep(number)
                chains.offer_tight(number)
        return Annealed(chains.columns.T.astype(U32, order="C"), weight_loss, chains.swaps, chains.conflicts)


def luck(indices: Array, salts: Array) -> Array:
    """The random number that decides whether the swap offered to each free row is accepted."""
    x = rng.mix32(indices.astype(U32), salts.astype(U32))
    return rng.mix32(x ^ x >> U32(16), (salts >> U64(32)).astype(U32))


def accepts(lucks: Array, changes: Array, thresholds: list[int]) -> Array:
    """Metropolis's rule. `thresholds` begins as [2^32, odds], and is extended up to the largest change so far."""
    while len(thresholds) <= changes.max():
        thresholds.append(thresholds[-1] * thresholds[1] >> 32)
    accepted: Array = lucks < np.array(thresholds).take(changes, mode="clip")
    return accepted


def accepts_at_rates(lucks: Array, changes: Array, odds: int, forth: Array, back: Array) -> Array:
    """Hastings's rule, for moves offered at the rate `forth` whose reverses are offered at the rate `back`."""
    powers, sizes = [1 << 32], np.abs(changes)
    for _ in range(sizes.max()):
        powers.append(powers[-1] * odds >> 32)
    power = np.array(powers, U64).take(sizes)
    return np.where(changes < 0, (lucks * power >> U64(32)) * forth < back << U64(32), lucks * forth < power * back)


class _Chains:
    """The Markov chains of a batch of restarts.

    A seat is one free row of one restart, and has the number `index * restarts + restart`.
    """

    def __init__(self, plan: Annealing, keys: Array, starts: Array | None) -> None:
        self._plan, self._keys, space, count = plan, keys, plan.space, len(keys)
        self._indices, self._restarts = np.arange(plan.free)[:, None], np.arange(count)
        self._has_blocked = space is not None and len(space.blocked) > 0
        self.columns = self._dealt() if starts is None else starts.T.astype(np.int64, order="C")
        # Adding a column to `_bases` gives the two diagonals through that square of each seat's row.
        self._rows = np.repeat(self._indices if space is None else space.rows.astype(np.int64), count)
        origins = np.tile(self._restarts * 4 * plan.n, plan.free)
        self._bases = np.stack(diagonals_of(self._rows, origins, first_difference_of(plan.n)))

        taken = np.zeros(4 * plan.n, np.int64) if space is None else space.taken.ravel()
        crowds = np.bincount((self._bases + self.columns.ravel()).ravel(), minlength=count * 4 * plan.n)
        crowds = crowds.reshape(count, -1) + taken
        self._counts = crowds.astype(np.int16).ravel()
        self.conflicts = attacking_pairs(crowds)
        if self._has_blocked:
            self.conflicts += self._blocked(self._rows, self.columns.ravel()).reshape(-1, count).sum(axis=0)
        self.swaps, self._accepted_share = np.zeros(count, np.int64), 1.0
        self._first_touch = np.full(len(self._counts), _UNTOUCHED, np.int32)

    def _dealt(self) -> Array:
        plan, restarts = self._plan, self._restarts
        others = rng.below(rng.draw(self._keys, self._indices, rng.SHUFFLE), self._indices + 1)
        columns = np.zeros((plan.free, len(restarts)), np.int64)
        for index, column in enumerate(range(plan.free) if plan.space is None else plan.space.columns):
            if index % 4096 == 0:
                tick()
            columns[index] = columns[others[index], restarts]
            columns[others[index], restarts] = column
        return columns

    def _blocked(self, rows: Array, columns: Array) -> Array:
        assert self._plan.space is not None
        return self._plan.space.is_blocked(rows, columns).view(np.int8)

    def sweep(self, number: int) -> None:
        free, count, before = self._plan.free, len(self._keys), self.swaps.sum()
        shifts = 1 + rng.below(rng.draw(self._keys, number, rng.SHIFT), free - 1)
        pairs = np.tile(np.arange(free * count), (2, 1))
        pairs[1] += np.tile(shifts * count, free)
        pairs[1] -= (pairs[1] >= free * count) * (free * count)
        lucks = luck(self._indices, rng.draw(self._keys, number, rng.TIE)).ravel()
        thresholds = [1 << 32, int(self._plan.odds[number])]
        # A restart makes about this many offers before one touches a diagonal of an accepted swap.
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
        """Which swaps must be scored again, because they or an earlier one touch a diagonal of an accepted swap.

        That includes any swap of a queen that has moved, since it touches the diagonals that she left.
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

    def offer_tight(self, number: int) -> None:
        plan, count = self._plan, len(self._keys)
        if not plan.tight_offers:
            return
        holders = np.empty((plan.n, count), np.int64)  # the free row in each column
        holders[self.columns, self._restarts] = self._indices
        salts, firsts = rng.draw(self._keys, number, rng.TIE), np.zeros(count, np.int64)
        while len(waiting := np.flatnonzero(firsts < plan.tight_offers)):
            width = min(plan.tight_offers, max(1, min(_TIGHT_WINDOW, _CALL // len(waiting))))
            offers = firsts[waiting, None] + np.arange(width)
            seats, changes, accepted = self._score_tight(waiting[:, None], offers, salts, holders, number)
            accepted &= offers < plan.tight_offers
            moves, lowest = accepted.any(axis=1), accepted.argmax(axis=1)
            firsts[waiting] += np.where(moves, lowest + 1, width)
            if moves.any():
                a, b, c = seats[:, moves, lowest[moves]]
                self._trade(a, b, holders)
                self._trade(b, c, holders)
                self.conflicts[waiting[moves]] += changes[moves, lowest[moves]]
                self.swaps[waiting[moves]] += 1

    def _score_tight(
        self, restarts: Array, offers: Array, salts: Array, holders: Array, number: int
    ) -> tuple[Array, Array, Array]:
        """Returns the three seats of each cycle, its change in conflicts, and whether it is accepted."""
        plan, space, tight, salts = self._plan, self._plan.space, self._plan.tight, salts[restarts]
        assert space is not None
        assert tight is not None
        line_bits, square_bits = rng.draw(salts, offers, rng.PICK), rng.draw(salts, offers, rng.JOIN)
        at = rng.below(line_bits, len(tight))
        first, size = tight.starts[at], tight.starts[at + 1] - tight.starts[at]
        is_row, line, anywhere = at < tight.rows, tight.lines[at], rng.below(square_bits, plan.free)
        listed = tight.crossings[first + rng.below(square_bits, size)]
        target = np.where(square_bits & U64(3), listed, np.where(is_row, space.columns[anywhere], anywhere))
        a, b = np.where(is_row, line, target), holders[np.where(is_row, target, line), restarts]
        c = np.where(offers % 2, rng.below(rng.draw(salts, offers, rng.ORIGIN), plan.free), b)
        seats = np.stack([a, b, np.where(c == a, b, c)]) * len(self._keys) + restarts

        rows, columns = self._rows.take(seats), self.columns.take(seats)
        changes = self._cycle_changes(seats, rows, columns)
        offered, held = (rows[0], columns[1]), np.where(is_row, [rows[0], columns[0]], [rows[1], columns[1]])
        forth, back = ((size + 3 * plan.free * space.is_usable(*square)).astype(U64) for square in (offered, held))
        accepted = accepts_at_rates(line_bits & U64(2**32 - 1), changes, int(plan.odds[number]), forth, back)
        return seats, changes, accepted & (a != b)

    def _cycle_changes(self, seats: Array, rows: Array, columns: Array) -> Array:
        """The change in conflicts if each of three seats takes the next one's column. Two equal seats make a swap."""
        is_swap = seats[1] == seats[2]
        taken = np.stack([columns[1], np.where(is_swap, columns[0], columns[2]), columns[0]])
        bases = self._bases.take(seats, axis=1)
        left, entered = bases + columns, bases + taken
        terms = (self._counts.take(entered) - self._counts.take(left) + 1).sum(axis=0)
        if self._has_blocked:
            terms += self._blocked(rows, taken) - self._blocked(rows, columns)
        # Correct for diagonals that two of the queens share. A swap has one pair, and enters no diagonal that it
        # leaves.
        pairs = (left == left[:, _NEXT]).sum(axis=0) + (entered == entered[:, _NEXT]).sum(axis=0)
        crossed = (entered == left[:, _LAST]).sum(axis=0)
        changes: Array = np.where(is_swap, terms[0] + terms[1] + pairs[0], (terms + pairs - crossed).sum(axis=0))
        return changes

    def _trade(self, a: Array, b: Array, holders: Array) -> None:
        """Swaps the columns of seats, at most one pair for each restart."""
        seats, flat, count = np.stack([a, b]), self.columns.reshape(-1), len(self._keys)
        columns, bases = flat.take(seats), self._bases.take(seats, axis=1)
        np.subtract.at(self._counts, (bases + columns).ravel(), np.int16(1))
        np.add.at(self._counts, (bases + columns[::-1]).ravel(), np.int16(1))
        flat[seats] = columns[::-1]
        holders[columns[::-1], seats % count] = seats // count
