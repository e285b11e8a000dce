"""Runs the complete search in rounds. `method/branching.py` explains the search, and defines a step.

During a round, each stack makes its steps independently. Between rounds, the dead ends are added to the weights, and
idle stacks take over the lowest frames of the deepest ones. So no result depends on the threads or the back end.
"""

from typing import NamedTuple

import numpy as np

from gpuqueens.backends.protocol import Brancher
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.branching import Stacks, Tables

_POOL_BYTES = 1 << 25
_FIRST_STEPS, _SHORT_ROUNDS, _STEPS = 64, 9, 256  # the first rounds are short, so that all stacks get work sooner


class Findings(NamedTuple):
    total: int
    searches: Array  # for each solution that was kept, the search that found it
    solutions: Array  # bitsets


def stacks_that_fit(tables: Tables, most: int = 512) -> int:
    return min(most, _POOL_BYTES // tables.stack_bytes)


def first_weights(tables: Tables, keys: Array) -> Array:
    """The weights that a search begins with: 1 for each line, plus a little noise from the key to break ties."""
    noise = rng.below(rng.draw(keys[:, None], np.arange(tables.width), rng.TIE), 64)
    weights: Array = (1 + noise / 512).astype(np.float32)
    return weights


class Exploration:
    """One search for each key. It starts from its bitset in `roots`, or by default from all usable squares.

    The searches share `spare` extra stacks. With none, each search keeps to one stack, and does not depend on the
    others.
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
        self._stacks = stacks = Stacks(
            np.empty((size, tables.rows + 1, tables.words), np.uint64),
            np.empty((size, tables.rows + 1, tables.width), np.uint16),
            np.zeros(size, np.uint32),
            np.ones(size, np.uint32),
            np.arange(size, dtype=np.uint32),
            np.resize(keys, size),
            self.weights,
        )
        roots = tables.everything()[None] if roots is None else roots
        stacks.bitsets[:count, 0], stacks.entries[:count, 0] = roots, tables.entries(roots)
        self._running = np.arange(count, dtype=np.uint32)
        self.rounds = 0
        self.solutions, self.dead_ends = np.zeros((2, count), np.int64)  # that each search has met so far

    @property
    def finished(self) -> bool:
        return not len(self._running)

    def unfinished(self) -> Array:
        """The searches that have more to explore."""
        return np.flatnonzero(np.bincount(self._stacks.search[self._running]))

    def stop_those(self, is_enough: Array) -> Array:
        """Ends the searches in this mask, and returns those of them that had more to explore."""
        owners = self._stacks.search[self._running]
        self._running, stopped = self._running[~is_enough[owners]], owners[is_enough[owners]]
        return np.asarray(stopped)

    def play(self, room: int, *, first_only: bool = False) -> Findings:
        """Plays one round. A stack stops early once it has `room` solutions. If `room` is 0, they are only counted.

        With `first_only`, a search ends as soon as it has found a solution.
        """
        stacks, running = self._stacks, self._running
        tick()
        steps = _FIRST_STEPS if self.rounds < _SHORT_ROUNDS else _STEPS
        result = self._brancher(self._tables, stacks, running, steps, room)
        self.rounds += 1
        owners = stacks.search[running]
        np.add.at(self.solutions, owners, result.found.astype(np.int64))
        np.add.at(self.dead_ends, owners, result.dead_ends.sum(axis=1, dtype=np.int64))
        if len(self.weights) == 1:
            self.weights += result.dead_ends.sum(axis=0, dtype=np.uint32)
        else:
            at = np.flatnonzero(result.dead_ends)
            flat = owners[at // self._tables.width] * self._tables.width + at % self._tables.width
            np.add.at(self.weights.reshape(-1), flat, result.dead_ends.take(at).astype(np.float32))
        places, numbers = np.nonzero(np.arange(room) < result.found[:, None])
        going = stacks.top[running] > stacks.bottom[running]
        if first_only and len(places):
            going &= ~np.isin(owners, owners[places])
        self._running = running[going]
        if self._sharing:
            self._share()
        return Findings(int(result.found.sum()), owners[places], result.solutions[places, numbers])

    def _share(self) -> None:
        """Moves the lowest frame of each of the deepest stacks to an idle stack."""
        stacks, running = self._stacks, self._running
        idle = np.ones(len(stacks.top), bool)
        idle[running] = False
        depths = stacks.top[running].astype(np.int64) - stacks.bottom[running]
        givers = running[
            np.argsort(-depths, kind="stable")[: min(np.count_nonzero(depths > 1), np.count_nonzero(idle))]
        ]
        takers, given = np.flatnonzero(idle)[: len(givers)].astype(np.uint32), stacks.bottom[givers]
        stacks.bitsets[takers, 0] = stacks.bitsets[givers, given]
        stacks.entries[takers, 0] = stacks.entries[givers, given]
        stacks.bottom[givers] += 1
        stacks.bottom[takers], stacks.top[takers], stacks.search[takers] = 0, 1, stacks.search[givers]
        stacks.bits[takers] = rng.mix64(~stacks.bits[givers]) + np.uint64(self.rounds)
        self._running = np.concatenate([running, takers])
