"""Placing queens in rounds, on a batch of boards. Twin of `kernels/place.cuh`.

The windows of all boards that still place lie end to end in one array, so that a round is a fixed
number of NumPy calls whatever the batch.
"""

import numpy as np

from gpuqueens.backends.numpy.diagonals import diagonals_of
from gpuqueens.backends.numpy.rings import Rings
from gpuqueens.backends.numpy.taken import CHUNK, Taken
from gpuqueens.core.arrays import Array, ranks
from gpuqueens.method import rng
from gpuqueens.method.plans import Descent

NARROW_DIAGONALS = 2**32  # up to this many in a batch, 32-bit indices halve the memory traffic


class Placement:
    def __init__(self, plan: Descent, keys: Array, boards: Array) -> None:
        count = len(keys)
        self._plan, self._keys, self._columns = plan, keys, boards.reshape(-1)
        taken = (None, None) if plan.openings is None else plan.openings.taken
        self.sums, self.differences = (Taken(count * 2 * plan.n, kind) for kind in taken)
        self._index = np.uint32 if count * 2 * plan.n <= NARROW_DIAGONALS else np.int64
        self.rings = Rings(plan, keys)
        self._dealing = True
        sizes = (min(plan.window, plan.in_windows), plan.free % plan.window)
        self._order = np.concatenate([rng.shuffled(size, keys) for size in sizes], axis=1).ravel()
        self.rounds = 0
        self.waiting = np.full(count, plan.free)
        self.leftovers = np.empty((count, plan.suspect_capacity), np.uint32)
        # These have an entry for each board that still places.
        self.boards = np.arange(count)
        self.head, self._idle = np.zeros((2, count), np.int64)
        self.rows = self._joining(np.zeros(count, np.int64), np.minimum(self.waiting, plan.window))

    def step(self, budget: int) -> int:
        """Deals some columns or plays one round, and returns the work done."""
        if self._dealing:
            self._dealing = not self.rings.deal(budget)
            work = budget if self._dealing else 0
        else:
            work = len(self.rows)
            self._round()
        if not self._dealing:
            self._retire()
        return work

    def _round(self) -> None:
        plan, boards = self._plan, self.boards
        waiting = self.waiting[boards]
        widths = np.minimum(waiting, plan.window)
        turn = rng.below(rng.draw(self._keys[boards], self.rounds, rng.TURN), widths)
        starts, lengths = np.empty((2, len(boards), 2), np.int64)
        starts[:, 0], lengths[:, 0] = self.head + turn, widths - turn
        starts[:, 1], lengths[:, 1] = self.head, turn
        columns = self.rings.read(boards[:, None], starts, lengths).astype(self._index, copy=False)

        winners = self._claim(self.rows, columns)
        placed = np.searchsorted(winners, np.cumsum(widths))
        placed[1:] -= placed[:-1].copy()
        self._write(self.rows.take(winners), columns.take(winners), placed)
        lost = np.ones(len(columns), bool)
        lost[winners] = False
        self.rings.write(boards, self.head + waiting, widths - placed, columns.take(np.flatnonzero(lost)))

        # A winner's slot goes to the next fresh row. When there is none, the slots close up.
        joining = np.minimum(placed, waiting - widths)
        if joining.sum() == len(winners):
            self.rows[winners] = self._joining(plan.free - waiting + widths, joining)
        else:
            if joining.any():
                refilled = winners[ranks(placed) < np.repeat(joining, placed)]
                self.rows[refilled] = self._joining(plan.free - waiting + widths, joining)
                lost[refilled] = True
            self.rows = self.rows.take(np.flatnonzero(lost))
        self.waiting[boards] = waiting - placed
        self.head = (self.head + widths) % plan.free
        self._idle = (self._idle + 1) * (placed == 0)
        self.rounds += 1

    def _claim(self, rows: Array, columns: Array) -> Array:
        """The slots whose two diagonals are empty and wanted by no other slot. They are now taken."""
        n, openings = self._plan.n, self._plan.openings
        found = []
        for first in range(0, len(rows), CHUNK):
            s, d = diagonals_of(n, rows[first : first + CHUNK], columns[first : first + CHUNK])
            free = np.flatnonzero((self.sums.test(s) | self.differences.test(d)) == 0)
            found.append((free + first, s.take(free), d.take(free)))
        claims, s, d = found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        if openings is not None and len(openings.blocked):
            usable = ~openings.is_blocked(rows.take(claims).astype(np.int64) % (2 * n), columns.take(claims))
            claims, s, d = claims[usable], s[usable], d[usable]
        sum_clashes, difference_clashes = self.sums.claim(s), self.differences.claim(d)
        if not len(sum_clashes) + len(difference_clashes):
            return claims
        self.sums.release(s.take(difference_clashes))
        self.differences.release(d.take(sum_clashes))
        alone = np.ones(len(claims), bool)
        alone[sum_clashes] = alone[difference_clashes] = False
        return claims[alone]

    def _joining(self, joined: Array, counts: Array) -> Array:
        """The next `counts` rows of each board, of which `joined` have entered the window before."""
        plan = self._plan
        turn = np.arange(counts.sum(), dtype=self._index)
        turn += self._repeat(joined - np.cumsum(counts) + counts, counts)
        entry = turn & (plan.window - 1)
        rows: Array = turn - entry
        if plan.in_windows and (joined + counts).max() > plan.in_windows:
            entry[rows == plan.in_windows] += plan.window
        entry += self._repeat(self.boards * plan.order_size, counts)
        rows += self._order.take(entry, mode="clip")
        if plan.openings is not None:
            rows = plan.openings.rows.take(rows).astype(self._index, copy=False)
        rows += self._repeat(self.boards * (2 * plan.n), counts)
        return rows

    def _repeat(self, values: Array, counts: Array) -> Array:
        """np.repeat as indices, or for one board a value that broadcasts. Negative values wrap."""
        values = values.astype(self._index)
        return values if len(values) == 1 else np.repeat(values, counts)

    def _write(self, rows: Array, columns: Array, counts: Array) -> None:
        self._columns[(rows - self._repeat(self.boards * self._plan.n, counts)).astype(np.intp)] = columns

    def _retire(self) -> None:
        """On boards that have stopped placing, the rows left take the columns left."""
        plan, waiting = self._plan, self.waiting[self.boards]
        ending = (waiting == 0) | (self._idle >= plan.patience)
        if not ending.any():
            return
        widths = np.minimum(waiting, plan.window)
        leaving, counts = np.repeat(ending, widths), widths * ending
        rows = self.rows[leaving]
        self._write(rows, self.rings.read(self.boards, self.head, counts), counts)
        owners = np.repeat(self.boards, counts)
        self.leftovers[owners, ranks(counts)] = rows - owners * (2 * plan.n)
        self.rows = self.rows[~leaving]
        self.boards, self.head, self._idle = self.boards[~ending], self.head[~ending], self._idle[~ending]
