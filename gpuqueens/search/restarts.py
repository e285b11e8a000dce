"""Batches of restarts and their winners, written once for all back ends.

A board is the result of its lowest restart that reaches zero conflicts. How restarts are cut into
batches, and where they run, therefore never shows in it.
"""

import collections
from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

import numpy as np

from gpuqueens.backends.protocol import Restarts, Searcher
from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.clock import Clock
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.plans import SOLVED, STUCK, UNKNOWN, Plan
from gpuqueens.search.sizing import BatchSizer
from gpuqueens.search.wanted import Wanted


class _Plan(Protocol):
    @property
    def space(self) -> object:
        """None on a plain board."""


AnyPlan = TypeVar("AnyPlan", bound=_Plan)


class RestartRunner(ABC, Generic[AnyPlan]):
    """Runs the restarts of one `Wanted`. A subclass says how restarts of its kind of plan are sized and started."""

    def __init__(self, wanted: Wanted, seed: int) -> None:
        self._wanted, self._seed = wanted, seed
        self._failed_batches = collections.Counter[AnyPlan]()

    @abstractmethod
    def _fitting(self, plan: AnyPlan, count: int) -> int:
        """As many of `count` restarts as are worth running at once and fit memory."""

    @abstractmethod
    def _spare(self, plan: AnyPlan, failed_batches: int) -> int:
        """The restarts that are worth running at once when only a few boards are wanted."""

    @abstractmethod
    def _start(self, plan: AnyPlan, keys: Array) -> Restarts: ...

    def run(self, plan: AnyPlan, end: float) -> None:
        """Runs the restarts before number `end` that the pending boards have not had yet."""
        wanted = self._wanted
        while wanted.failures < end and len(pending := wanted.pending):
            spare = self._fitting(plan, self._spare(plan, self._failed_batches[plan]))
            width = int(max(1, min(spare // len(pending), end - wanted.failures)))
            for part in slices(len(pending), self._fitting(plan, len(pending))):
                self.batch(plan, pending[part], np.arange(wanted.failures, wanted.failures + width))
            wanted.failures += width
            self._failed_batches[plan] += 1

    def batch(self, plan: AnyPlan, places: Array, restarts: Array) -> None:
        """Runs these restarts of the boards at these places, all at once."""
        wanted = self._wanted
        keys = rng.restart_keys(self._seed, wanted.numbers[places, None], restarts)
        tick()
        batch = self._start(plan, keys.ravel())
        while True:
            states = batch.advance()
            # A board is settled when its lowest restart that is not stuck is solved, or when all are stuck.
            lowest = np.arange(0, keys.size, len(restarts))
            if len(restarts) > 1:
                lowest += (states.phase.reshape(keys.shape) != STUCK).argmax(axis=1)
            phases = states.phase[lowest]
            if plan.space is not None and (fewest := int(states.conflicts[: len(restarts)].min())) != UNKNOWN:
                wanted.reached(fewest)
            if phases.min() >= SOLVED:
                break
            tick(states.placed)
        if len(won := (phases == SOLVED).nonzero()[0]):
            lowest = lowest[won]
            winning = restarts[lowest - won * len(restarts)]
            wanted.take_restarts(places[won], batch, lowest, winning, states.swaps[lowest])


class PlacingRestarts(RestartRunner[Plan]):
    """For the plans of a back end's searcher: placing and repairing, the classic method, and weighted moves."""

    def __init__(self, wanted: Wanted, seed: int, searcher: Searcher, sizer: BatchSizer, clock: Clock) -> None:
        super().__init__(wanted, seed)
        self._searcher, self._sizer, self._clock = searcher, sizer, clock

    def _fitting(self, plan: Plan, count: int) -> int:
        return self._sizer.fitting(plan, count)

    def _spare(self, plan: Plan, failed_batches: int) -> int:
        return self._searcher.spare_batch(plan, failed_batches)

    def _start(self, plan: Plan, keys: Array) -> Restarts:
        with self._clock.phase("compile"):
            self._searcher.prepare(plan)
        return self._searcher.start(plan, keys)
