"""Annealing in native code, as the `Annealer` protocol."""

import numpy as np

from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.protocol import Annealed
from gpuqueens.backends.structs import annealing_struct, restart_words
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.annealing import Annealing

_BATCH_OFFERS = 1 << 25  # for each thread; they take about a fifth of a second


class NativeAnnealer:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()

    def prepare(self) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Annealing) -> int:
        return 4 * (restart_words(plan) + plan.free) + 32

    def spare_batch(self, plan: Annealing) -> int:
        return self.tuning.threads

    def best_batch(self, plan: Annealing) -> int:
        return self.tuning.threads * max(1, _BATCH_OFFERS // (plan.offers + plan.n + 256))

    def anneal(self, plan: Annealing, keys: Array, starts: Array | None = None) -> Annealed:
        starts = np.empty(0, np.uint32) if starts is None else starts
        columns, states = self._code.anneal(annealing_struct(plan), keys, starts, vars(self.tuning), tick)
        return Annealed.from_states(columns, states.view(self._code.ANNEAL_STATE).ravel())
