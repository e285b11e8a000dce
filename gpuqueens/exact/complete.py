"""The complete search, in rounds: it finds solutions, counts them, or proves that there are none.

Lanes step on their own during a round. Between rounds their dead ends join the weights, and idle lanes take
over the lowest frames of the deepest stacks. So no result depends on threads, or on the back end.
"""

from typing import NamedTuple

import numpy as np

from gpuqueens.backends.brancher import Brancher
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.branching import Lanes, Tables

_POOL_BYTES = 1 << 25
_FIRST_STEPS, _SHORT_ROUNDS, _STEPS = 64, 9, 256  # short rounds fill the pool sooner


class Findings(NamedTuple):
    total: int
    searches: Array  # whose each of the solutions kept is
    solutions: Array  # bitsets


def lanes_that_fit(tables: Tables, most: int = 512) -> int:
    return min(most, _POOL_BYTES // tables.lane_bytes)


def first_weights(tables: Tables, keys: Array) -> Array:
    """1, and a little that breaks ties by the key."""
    noise = rng.below(rng.draw(keys[:, None], np.arange(tables.width), rng.TIE), 64)
    weights: Array = (1 + noise / 512).astype(np.float32)
    return weights


class Exploration:
    """One search for each key, from the bitset `roots` or from every usable square.

    With no `spare` lanes, each keeps to one, and its course does not depend on the others.
    """

    def __init__(
        self,
        tables: Tables,
        brancher: Brancher,
        keys: Array,
        *,
        spare: int = 0,
        roots: Array | None = None,
        weights: Array | None = None,
    ) -> None:
        self._tables, self._brancher, self._sharing = tables, brancher, spare > 0
        count, size = len(keys), len(keys) + spare
        self.weights = first_weights(tables, keys) if weights is None else weights.copy()
        self._lanes = lanes = Lanes(
            np.empty((size, tables.rows + 1, tables.words), np.uint64),
            np.empty((size, tables.rows + 1, tables.width), np.uint16),
            np.zeros(size, np.uint32),
            np.ones(size, np.uint32),
            np.arange(size, dtype=np.uint32),
            np.resize(keys, size),
            self.weights,
        )
        roots = tables.everything()[None] if roots is None else roots
        lanes.bitsets[:count, 0], lanes.entries[:count, 0] = roots, tables.entries(roots)
        self._running = np.arange(count, dtype=np.uint32)
        self.rounds = 0

    @property
    def finished(self) -> bool:
        return not len(self._running)

    def unfinished(self) -> Array:
        """The searches that have more to explore."""
        return np.flatnonzero(np.bincount(self._lanes.search[self._running]))

    def play(self, room: int, *, first_only: bool = False) -> Findings:
        """One round. It keeps all the solutions that it finds unless `room`, a lane's share of them, is 0."""
        lanes, running = self._lanes, self._running
        tick()
        steps = _FIRST_STEPS if self.rounds < _SHORT_ROUNDS else _STEPS
        met = self._brancher(self._tables, lanes, running, steps, room)
        self.rounds += 1
        owners = lanes.search[running]
        if len(self.weights) == 1:
            self.weights += met.dead_ends.sum(axis=0, dtype=np.uint32)
        else:
            at = np.flatnonzero(met.dead_ends)
            flat = owners[at // self._tables.width] * self._tables.width + at % self._tables.width
            np.add.at(self.weights.reshape(-1), flat, met.dead_ends.take(at).astype(np.float32))
        places, numbers = np.nonzero(np.arange(room) < met.found[:, None])
        going = lanes.top[running] > lanes.bottom[running]
        if first_only and len(places):
            going &= ~np.isin(owners, owners[places])
        self._running = running[going]
        if self._sharing:
            self._share()
        return Findings(int(met.found.sum()), owners[places], met.solutions[places, numbers])

    def _share(self) -> None:
        lanes, running = self._lanes, self._running
        idle = np.ones(len(lanes.top), bool)
        idle[running] = False
        depths = lanes.top[running].astype(np.int64) - lanes.bottom[running]
        givers = running[
            np.argsort(-depths, kind="stable")[: min(np.count_nonzero(depths > 1), np.count_nonzero(idle))]
        ]
        takers, given = np.flatnonzero(idle)[: len(givers)].astype(np.uint32), lanes.bottom[givers]
        lanes.bitsets[takers, 0], lanes.entries[takers, 0] = lanes.bitsets[givers, given], lanes.entries[givers, given]
        lanes.bottom[givers] += 1
        lanes.bottom[takers], lanes.top[takers], lanes.search[takers] = 0, 1, lanes.search[givers]
        lanes.bits[takers] = rng.mix64(~lanes.bits[givers]) + np.uint64(self.rounds)
        self._running = np.concatenate([running, takers])
