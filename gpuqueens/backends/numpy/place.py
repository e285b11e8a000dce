"""Placing queens by words, on a batch of boards. Twin of `kernels/place.h`, which describes a round.

The slots of all boards that still place lie end to end, so that a round is a fixed number of NumPy
calls whatever the batch.
"""

import numpy as np

from gpuqueens.backends.numpy.diagonals import diagonals_of
from gpuqueens.backends.numpy.taken import Taken
from gpuqueens.core.arrays import Array, Tick, pieces, ranks
from gpuqueens.method import rng
from gpuqueens.method.plans import Descent
from gpuqueens.method.words import all_words

NARROW_DIAGONALS = 2**32  # up to this many in a batch, 32-bit indices halve the memory traffic
_LONG_ROUND = 1 << 20  # slots; a round of more ticks as it goes
_ONE, _LOW = np.uint32(1), np.uint32(31)


class Placement:
    def __init__(self, plan: Descent, keys: Array, boards: Array, tick: Tick) -> None:
        count, space = len(keys), plan.space
        self._plan, self._keys, self._board, self._tick = plan, keys, boards.reshape(-1), tick
        self._size = count * 2 * plan.n
        taken = (None, None) if space is None else space.taken
        self.sums, self.differences = (Taken(self._size, kind) for kind in taken)
        self._index = np.uint32 if self._size <= NARROW_DIAGONALS else np.int64
        self.rounds = 0
        self.waiting = np.full(count, plan.free)
        self.leftovers = np.empty((count, plan.suspect_capacity), np.uint32)
        # These have an entry for each board that still places,
        self.boards, self.live, self._idle = np.arange(count), np.full(count, plan.words), np.zeros(count, np.int64)
        # and these for each of their slots. A row is `2n * board + row`.
        self.firsts, self.columns = (np.tile(part, count) for part in (space.words if space else all_words(plan.n)))
        self.rows = self._joining(self.boards, np.zeros(count, np.int64), self.live, 0)

    def step(self) -> int:
        """Plays one round, and returns its slots."""
        slots = len(self.rows)
        if self._plan.idle_rounds:
            self._round()
        self._retire()
        return slots

    def _round(self) -> None:
        plan, boards, live = self._plan, self.boards, self.live
        bits = rng.draw(self._keys[boards], self.rounds, rng.TURN)
        self.rows = _turned(self.rows, live, np.where(self._idle, 1, rng.below(bits, live)))
        won = np.empty(len(self.rows), bool)
        claims = self._probe(_spread(bits.astype(np.uint32), live), won)
        lines = zip(*(diagonals_of(plan.n, self._size, rows, columns) for _, rows, columns in claims), strict=True)
        for taken, parts in zip((self.sums, self.differences), lines, strict=True):
            taken.claim(np.concatenate(parts), self._pause)
        for claim in claims:
            self._pause()
            self._settle(*claim, won)

        ends, remaining = np.cumsum(live), self.columns != 0
        refills, fills = np.flatnonzero(won & remaining), np.flatnonzero(~remaining)
        refilled, filled = _counts(refills, ends), _counts(fills, ends)
        self.rounds += 1
        if len(refills):
            self.rows[refills] = self._joining(boards, plan.free - self.waiting[boards] + live, refilled, self.rounds)
        if len(fills):
            self._keep(remaining)
        self.waiting[boards] -= refilled + filled
        self.live = live - filled
        self._idle = (self._idle + 1) * (refilled + filled == 0)

    def _probe(self, salts: Array, claiming: Array) -> list[tuple[Array, Array, Array]]:
        """The slots that have an option, their rows and their picks, a piece at a time.

        Most will win, so each takes its column at once, and `claiming` is set for it.
        """
        plan, claims = self._plan, []
        for part in pieces(len(self.rows)):
            self._pause()
            rows, firsts, own = self.rows[part], self.firsts[part], self._own(self.rows[part])
            sums, differences = diagonals_of(plan.n, self._size, rows, firsts)
            options = self.sums.bits_from(sums)
            options |= self.differences.bits_from(differences)
            np.invert(options, out=options)
            options &= self.columns[part]
            if plan.space is not None and len(plan.space.blocked):
                options &= ~plan.space.blocked_bits(own, firsts)
            slots = np.flatnonzero(np.not_equal(options, 0, out=claiming[part]))
            picks = _pick(options, rng.hash_below(own, salts if len(salts) == 1 else salts[part], plan.word_width))
            options &= _ONE << picks
            self.columns[part] ^= options
            picks += firsts
            claims.append((slots + part.start, rows.take(slots, mode="wrap"), picks.take(slots, mode="wrap")))
        return claims

    def _settle(self, slots: Array, rows: Array, columns: Array, won: Array) -> None:
        """Those who do not hold both diagonals give back what they took. Their rows will be written again."""
        self._write(rows, columns)
        sums, differences = diagonals_of(self._plan.n, self._size, rows, columns)
        has_sum, has_difference = self.sums.holds(sums), self.differences.holds(differences)
        lost = np.flatnonzero((has_sum & has_difference) == 0)
        if len(lost):
            self.sums.release(sums.take(lost), has_sum.take(lost))
            self.differences.release(differences.take(lost), has_difference.take(lost))
            slots = slots.take(lost)
            self.columns[slots] ^= _ONE << (columns.take(lost) - self.firsts.take(slots)).astype(np.uint32)
            won[slots] = False

    def _joining(self, boards: Array, joined: Array, counts: Array, round: int) -> Array:
        """The next `counts` rows of each board, shuffled."""
        rows = rng.scattered(counts, rng.draw(self._keys[boards], round, rng.JOIN))
        rows += _spread(joined.astype(np.uint32), counts)
        return self._in_batch(boards, counts, rows)

    def _in_batch(self, boards: Array, counts: Array, indices: Array) -> Array:
        """The free rows of these numbers, `counts` of each board, as the slots hold them."""
        space = self._plan.space
        rows: Array = (indices if space is None else space.rows.take(indices)).astype(self._index, copy=False)
        if len(self._keys) > 1:
            rows += _spread((boards * (2 * self._plan.n)).astype(self._index), counts)
        return rows

    def _own(self, rows: Array) -> Array:
        """Rows as their own board numbers them."""
        if len(self._keys) > 1:
            rows = rows - rows // (2 * self._plan.n) * (2 * self._plan.n)  # NumPy divides faster than it takes %
        return rows.astype(np.uint32, copy=False)

    def _write(self, rows: Array, columns: Array) -> None:
        if len(self._keys) > 1:
            rows = rows - rows // (2 * self._plan.n) * self._plan.n
        self._board[rows.astype(np.intp)] = columns

    def _keep(self, slots: Array) -> None:
        kept = np.flatnonzero(slots)
        self.firsts, self.columns, self.rows = (
            values.take(kept, mode="wrap") for values in (self.firsts, self.columns, self.rows)
        )

    def _pause(self) -> None:
        if len(self.rows) > _LONG_ROUND:
            self._tick(1 - float(self.waiting.mean()) / self._plan.free)

    def _retire(self) -> None:
        """On boards that have stopped placing, the rows left take the columns left."""
        plan = self._plan
        ending = self._idle >= np.minimum(plan.idle_rounds, self.live)
        if not ending.any():
            return
        whole = ending & (self.waiting[self.boards] <= plan.most_left)
        boards, live, slots = self.boards[whole], self.live[whole], np.repeat(whole, self.live)
        waiting = self.waiting[boards]
        owners, places = np.repeat(boards, waiting), ranks(waiting)
        if not plan.idle_rounds:
            rows = self._in_batch(boards, waiting, rng.shuffled(plan.free, self._keys[boards]).ravel())
        else:
            rows, seated = np.empty(len(owners), self._index), places < np.repeat(live, waiting)
            rows[seated] = self.rows[slots]
            rows[~seated] = self._joining(boards, plan.free - waiting + live, waiting - live, self.rounds + 1)
        free = np.flatnonzero(np.unpackbits(self.columns[slots].astype("<u4").view(np.uint8), bitorder="little"))
        self._write(rows, self.firsts[slots].take(free >> 5) + (free & 31))
        self.leftovers[owners, places] = self._own(rows)
        self._keep(np.repeat(~ending, self.live))
        self.boards, self.live, self._idle = self.boards[~ending], self.live[~ending], self._idle[~ending]


def _pick(options: Array, start: Array) -> Array:
    """The first set bit of each word at or after bit `start`, going round."""
    turned = options >> start
    turned |= options << (np.uint32(32) - start)
    turned ^= turned - _ONE
    start += np.bitwise_count(turned) - np.uint8(1)
    start &= _LOW
    return start


def _turned(rows: Array, sizes: Array, turns: Array) -> Array:
    """Each board's rows, from the one at its turn on and then round."""
    if len(sizes) == 1:
        return np.concatenate([rows[turns[0] :], rows[: turns[0]]])
    starts = np.cumsum(sizes) - sizes
    runs = np.column_stack([sizes - turns, turns]).ravel(), np.column_stack([starts + turns, starts]).ravel()
    return rows.take(ranks(*runs), mode="wrap")


def _spread(values: Array, counts: Array) -> Array:
    """np.repeat, or for one board a value that broadcasts."""
    return values if len(values) == 1 else np.repeat(values, counts)


def _counts(slots: Array, ends: Array) -> Array:
    """How many of these sorted slots each board has."""
    counts = np.searchsorted(slots, ends)
    counts[1:] -= counts[:-1].copy()
    return counts
