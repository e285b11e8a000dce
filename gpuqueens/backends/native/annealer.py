"""Annealing in native code, as the `Annealer` protocol."""

from gpuqueens.backends.annealer import Annealed, annealing_struct
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.annealing import Annealing

_BATCH_OFFERS = 1 << 25  # for each thread: a fifth of a second


class NativeAnnealer:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()

    def prepare(self) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Annealing) -> int:
        return 4 * plan.n + 9 * plan.free + 32

    def spare_batch(self, plan: Annealing) -> int:
        return self.tuning.threads

    def best_batch(self, plan: Annealing) -> int:
        return self.tuning.threads * max(1, _BATCH_OFFERS // (plan.offers + plan.n + 256))

    def anneal(self, plan: Annealing, keys: Array, tick: Tick) -> Annealed:
        columns, states = self._code.anneal(annealing_struct(plan), keys, vars(self.tuning), tick)
        return Annealed(columns, *states.view("i8").T)
