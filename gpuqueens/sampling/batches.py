"""Runs annealed restarts in batches that suit the back end and fit its memory."""

import numpy as np

from gpuqueens.backends.protocol import Annealed, Backend
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.ticks import tick
from gpuqueens.method.annealing import Annealing
from gpuqueens.search.sizing import BatchSizer

_MOST_QUEENS = 1 << 27  # on the boards of a batch, which all pass through the host
_HOST_COPIES = 4  # of each board: its free rows, itself, and those being verified and written


class Batches:
    def __init__(self, backend: Backend, clock: Clock, most: int | None = None) -> None:
        self._backend, self._clock, self._sizer = backend, clock, BatchSizer(backend, most)

    def fitting(self, plan: Annealing, count: int) -> int:
        """As many of `count` restarts as are worth running at once and fit memory."""
        annealer = self._backend.annealer
        count = min(count, annealer.best_batch(plan), _MOST_QUEENS // plan.n)
        return self._sizer.within(count, annealer.restart_bytes(plan) + 4 * plan.n * _HOST_COPIES)

    def spare(self, plan: Annealing) -> int:
        return self.fitting(plan, self._backend.annealer.spare_batch(plan))

    def run(self, plan: Annealing, keys: Array, starts: Array | None = None) -> Annealed:
        """Runs a restart for each key. If memory runs out, it goes on in batches of half the size."""
        with self._clock.phase("compile"):
            self._backend.annealer.prepare()
        batches, done = list[Annealed](), 0
        while done < len(keys):
            part = slice(done, done + self.fitting(plan, len(keys) - done))
            try:
                tick()
                batches.append(
                    self._backend.annealer.anneal(plan, keys[part], None if starts is None else starts[part])
                )
                done = part.stop
            except MemoryError:
                self._sizer.halve(plan.n, len(keys[part]))
        if len(batches) == 1:
            return batches[0]
        return Annealed(*map(np.concatenate, zip(*(vars(each).values() for each in batches), strict=True)))
