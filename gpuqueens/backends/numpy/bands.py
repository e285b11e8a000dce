"""The bands of a large board, on NumPy. Twin of `kernels/bands.h`."""

import numpy as np

from gpuqueens.backends.bands import BandPlacer
from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.numpy.diagonals import BitDiagonals
from gpuqueens.backends.numpy.place import Placement, Queues, Words
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.backends.numpy.taken import Taken, flip
from gpuqueens.core.arrays import Array, ranks, slices
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.bands import Bands
from gpuqueens.method.plans import REPAIRING, SOLVED

_ZONES_AT_ONCE = 16  # the diagonals of more would not stay in the cache
_FIRST = np.zeros(1, np.int64)  # the index of the only queue


class NumpyBands(BandPlacer):
    def __init__(self, plan: Bands) -> None:
        super().__init__(plan, HostMemory())
        self._diagonals = Taken(self.taken, plan.first_difference)

    def _search(self, band: int, key: int, columns: Array) -> int | None:
        plan, keys, last = self.plan, np.array([key], np.uint64), band + 1 == self.plan.count
        order = rng.scattered(len(columns), rng.draw(keys, 0, rng.JOIN))[0]
        shares, origin = plan.shares[band].astype(np.int64), np.array([plan.offset(band)])
        waiting, spared = np.diff(shares), plan.last.most_left if last else 0
        words = self._listed_words() if last else self._runs_of_words()
        step = 2 * _ZONES_AT_ONCE
        groups = [slice(first + odd, first + step, 2) for odd in (0, 1) for first in range(0, plan.zones, step)]
        for zones in groups:  # The queues and words get views, so the placement updates `waiting` and `words.live`.
            zone_keys = rng.draw(keys, np.arange(plan.zones)[zones], rng.ZONE)
            queues = Queues(order, shares[:-1][zones], waiting[zones], zone_keys, origin, spared)
            own = Words(words.columns, words.firsts, words.starts[zones], words.live[zones])
            Placement(plan.last, self._diagonals, queues, own, columns).finish()
            tick()
        if waiting.max() > spared:
            return None
        if not last:
            return 0
        rows, kept = order.take(ranks(waiting, shares[:-1])), ranks(words.live, words.starts)
        queue = Queues(rows, _FIRST, np.array([len(rows)]), keys, origin)
        words = Words(words.columns[kept], words.first_columns(kept), _FIRST, np.array([len(kept)]))
        Placement(plan.last, self._diagonals, queue, words, columns).finish()
        return self._repair(queue, words, columns)

    def _runs_of_words(self) -> Words:
        edges = self.plan.zone_words
        return Words(self.free_columns, self.plan.first_columns, edges[:-1], np.diff(edges))

    def _listed_words(self) -> Words:
        found = []
        for chunk in slices(self.plan.words, 1 << 20):
            tick()
            found.append(chunk.start + np.flatnonzero(self.free_columns[chunk]))
        live = np.concatenate(found)
        edges = np.searchsorted(live, self.plan.zone_words)
        firsts = self.plan.first_columns(live).astype(self._diagonals.index)
        return Words(self.free_columns[live], firsts, edges[:-1], np.diff(edges))

    def _repair(self, queue: Queues, words: Words, columns: Array) -> int | None:
        plan = self.plan.last
        if queue.waiting[0] > plan.most_left:
            return None
        suspects, rows = np.empty((1, plan.suspect_capacity), np.uint32), queue.leftovers(_FIRST)
        suspects[0, : len(rows)], columns[rows] = rows, words.free_columns(_FIRST)
        diagonals = BitDiagonals(self._diagonals, int(queue.origins[0]))
        repair = Repair(plan, queue.keys, columns, diagonals, suspects, queue.waiting)
        while repair.phase[0] == REPAIRING:
            tick(1.0)
            repair.step()
        self.crowded[: 1 + len(diagonals.crowded)] = [len(diagonals.crowded), *diagonals.crowded]
        return int(repair.swaps[0]) if repair.phase[0] == SOLVED else None

    def _flip(self, band: int, columns: Array) -> None:
        plan = self.plan
        for chunk in slices(len(columns)):
            tick(chunk.start / len(columns))
            rows = np.flatnonzero(columns[chunk] < plan.n)
            own = columns[chunk][rows].astype(np.int64)
            flip(self.taken, self._diagonals.lines(plan.offset(band) + chunk.start + rows, own))
            if band + 1 < plan.count:
                flip(self.free_columns, own + np.maximum(own - 32 * plan.wide_words, 0) // 31)
        flip(self.taken, self.crowded[1 : 1 + int(self.crowded[0])].astype(np.int64))
