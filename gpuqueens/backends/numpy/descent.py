"""A batch of restarts that place and then repair, on NumPy."""

import numpy as np

from gpuqueens.backends.host import collect_boards
from gpuqueens.backends.numpy.diagonals import Diagonals
from gpuqueens.backends.numpy.place import Placement, Queues, Words
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.backends.numpy.taken import Taken
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.core.arrays import Array, ranks, slices
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.plans import PLACING, REPAIRING, UNKNOWN, Descent
from gpuqueens.method.words import all_words

_CALL_COST = 1 << 12  # the fixed cost of a step, however small, measured in probes
_CHUNK = 1 << 18  # diagonals counted at a time


class DescentRestarts:
    def __init__(self, plan: Descent, keys: Array, work: int) -> None:
        self._plan, self._keys, self._work = plan, keys, work
        self.boards = np.empty((len(keys), plan.n), np.uint32)
        if plan.space is not None:
            self.boards[:] = plan.space.board
        self._size = -(-2 * self.boards.size // 32) * 32  # the diagonals of one kind, rounded up to whole words
        self.stage: Placement | Repair = self._dealt()

    def advance(self) -> RestartStates:
        budget = self._work
        while budget > 0:
            if isinstance(self.stage, Repair):
                if not (self.stage.phase == REPAIRING).any():
                    break
                budget -= self.stage.step() + _CALL_COST
            elif len(self.stage.playing):
                budget -= self.stage.play_round() + _CALL_COST
            else:
                self.stage = self._seated(self.stage)
                budget -= _CALL_COST
        if isinstance(self.stage, Repair):
            return RestartStates(self.stage.phase, self.stage.swaps, self.stage.conflicts)
        count = len(self._keys)
        return RestartStates(np.full(count, PLACING), np.zeros(count, int), np.full(count, UNKNOWN), self.stage.placed)

    def _dealt(self) -> Placement:
        """Sets up the placement. The sums of all boards come first in the bits, and then all the differences."""
        plan, keys, space, boards = self._plan, self._keys, self._plan.space, np.arange(len(self._keys))
        taken = Taken(np.zeros(self._size // 16 + 2, "<u4"), self._size + 2 * self.boards.size - plan.n - 1)
        for kind, preset in enumerate(() if space is None else space.taken):
            bits = np.packbits(np.tile(preset, len(keys)), bitorder="little")
            taken.words.view(np.uint8)[kind * self._size // 8 :][: len(bits)] = bits
        rows = (self._middle_outwards() if plan.idle_rounds else rng.shuffled(plan.free, keys)).ravel()
        if space is not None:
            for chunk in slices(len(rows), _CHUNK):
                tick()
                rows[chunk] = space.rows.take(rows[chunk])
        queues = Queues(rows, boards * plan.free, np.full(len(keys), plan.free), keys, boards * (2 * plan.n))
        firsts, columns = (np.tile(each, len(keys)) for each in (space.words if space else all_words(plan.n)))
        words = Words(columns, firsts, boards * plan.words, np.full(len(keys), plan.words))
        return Placement(plan, taken, queues, words, self.boards.reshape(-1))

    def _middle_outwards(self) -> Array:
        """A queue for each key; see `Stage` in `kernels/place.h`."""
        free, stages = self._plan.free, self._plan.stages
        bits = rng.draw(self._keys[:, None], np.arange(stages), rng.JOIN)
        shift = rng.scatter_shift(free // stages)
        size, rows = free // stages >> shift << shift, np.empty((len(self._keys), free), np.uint32)
        groups = [*(range(stages - 1)[chunk] for chunk in slices(stages - 1, max(1, (1 << 15) // size))), [stages - 1]]
        for group in groups:
            tick()
            first, each = group[0] * size, size if group[0] < stages - 1 else free - (stages - 1) * size
            places = rows[:, first : first + len(group) * each]
            places[:] = rng.scattered(each, bits[:, group].ravel()).reshape(places.shape)
            places += np.arange(first, first + places.shape[1], each, dtype=np.uint32).repeat(each)
            odd = places & np.uint32(1)
            places >>= np.uint32(1)
            odd *= np.uint32(free - 1) - places - places
            places += odd
        return rows

    def _seated(self, placed: Placement) -> Repair:
        """Gives the rows that are left the columns that are left, and expands the bits into histograms."""
        plan, waiting = self._plan, placed.queues.waiting
        whole = np.flatnonzero(waiting <= plan.most_left)
        owners, rows = np.repeat(whole, waiting[whole]), placed.queues.leftovers(whole)
        self.boards[owners, rows] = placed.words.free_columns(whole)
        suspects = np.empty((len(waiting), plan.suspect_capacity), np.uint32)
        suspects[owners, ranks(waiting[whole])] = rows
        del placed.queues.rows  # the histograms need its memory
        counts = np.empty(2 * self._size, np.uint8)
        for chunk in slices(len(counts), _CHUNK):
            tick(1.0)
            counts[chunk] = placed.taken.counts(chunk.start, min(chunk.stop, len(counts)))
        sums, differences = counts.reshape(2, -1)[:, : 2 * self.boards.size]
        diagonals = Diagonals(plan.n, sums, differences, plan.space)
        return Repair(plan, self._keys, self.boards, diagonals, suspects, waiting)

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        return collect_boards(self.boards, into, count, slots, places)
