"""Batches of restarts and their winners, written once for all back ends.

A board is the result of its lowest restart that reaches zero conflicts. How restarts are cut into
batches, and where they run, therefore never shows in it.
"""

import collections

import numpy as np

from gpuqueens.backends.protocol import Searcher
from gpuqueens.core.arrays import Array, pieces
from gpuqueens.core.clock import Clock
from gpuqueens.method import rng
from gpuqueens.method.plans import SOLVED, STUCK, UNKNOWN, Plan
from gpuqueens.search.sizing import BatchSizer
from gpuqueens.search.wanted import Wanted


class RestartRunner:
    """Runs the restarts of one `Wanted`."""

    def __init__(self, wanted: Wanted, seed: int, searcher: Searcher, sizer: BatchSizer, clock: Clock) -> None:
        self._wanted, self._seed, self._searcher, self._sizer, self._clock = wanted, seed, searcher, sizer, clock
        self._failed_batches = collections.Counter[Plan]()

    def run(self, plan: Plan, end: float) -> None:
        """The restarts before number `end` that the pending boards have not had yet."""
        wanted, sizer = self._wanted, self._sizer
        while wanted.failures < end and len(pending := wanted.pending):
            spare = sizer.fitting(plan, self._searcher.spare_batch(plan, self._failed_batches[plan]))
            width = int(max(1, min(spare // len(pending), end - wanted.failures)))
            for part in pieces(len(pending), sizer.fitting(plan, len(pending))):
                self.batch(plan, pending[part], np.arange(wanted.failures, wanted.failures + width))
            wanted.failures += width
            self._failed_batches[plan] += 1

    def tick(self, fraction: float) -> None:
        fewest = self._wanted.fewest_conflicts
        self._clock.tick("search", *((None, f"fewest conflicts {fewest}") if fewest else (fraction, "")))

    def batch(self, plan: Plan, places: Array, restarts: Array) -> None:
        wanted = self._wanted
        with self._clock.phase("compile"):
            self._searcher.prepare(plan)
        keys = rng.restart_keys(self._seed, wanted.numbers[places, None], restarts)
        self.tick(0.0)
        batch = self._searcher.start(plan, keys.ravel(), self.tick)
        while True:
            states = batch.advance()
            # A board is settled when its lowest restart that is not stuck is solved, or all are stuck.
            slots = np.arange(0, keys.size, len(restarts))
            slots += (states.phase.reshape(keys.shape) != STUCK).argmax(axis=1)
            phases = states.phase[slots]
            if plan.space is not None and (fewest := int(states.conflicts[: len(restarts)].min())) != UNKNOWN:
                wanted.reached(fewest)
            if (phases >= SOLVED).all():
                break
            self.tick(states.placed)
        if (won := phases == SOLVED).any():
            slots = slots[won]
            wanted.take_restarts(places[won], batch, slots, restarts[slots % len(restarts)], states.swaps[slots])
