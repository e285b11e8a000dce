"""Runs annealed restarts in batches that suit the back end and fit its memory."""

from gpuqueens.backends.annealer import Annealed
from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.method.annealing import Annealing

_MOST_QUEENS = 1 << 27  # on the boards of a batch, which all pass through the host
_HOST_COPIES = 4  # of each board: its free rows, itself, and those being verified and written


class Batches:
    def __init__(self, backend: Backend, clock: Clock, most: int | None = None) -> None:
        self._backend, self._clock, self._ceiling = backend, clock, most or _MOST_QUEENS

    def fitting(self, plan: Annealing, count: int) -> int:
        """As many of `count` restarts as are worth running at once and fit memory."""
        backend = self._backend
        count = min(count, self._ceiling, backend.annealer.best_batch(plan), _MOST_QUEENS // plan.n)
        each = backend.annealer.restart_bytes(plan) + 4 * plan.n * _HOST_COPIES
        if count > 1 and count * each > memory.SURELY_FREE:
            count = min(count, min(backend.memory.free_bytes(), memory.host_free_bytes()) // each)
        return max(1, count)

    def spare(self, plan: Annealing) -> int:
        return self.fitting(plan, self._backend.annealer.spare_batch(plan))

    def run(self, plan: Annealing, keys: Array) -> Annealed | None:
        """None if memory ran out. `fitting` then gives half as many."""
        with self._clock.phase("compile"):
            self._backend.annealer.prepare()
        try:
            with self._clock.phase("search") as tick:
                tick(0.0)
                return self._backend.annealer.anneal(plan, keys, tick)
        except MemoryError:
            self._ceiling = len(keys) // 2
        if self._ceiling == 0:
            raise OutOfMemoryError(
                f"n={plan.n} ran out of memory on the {self._backend.name} back end; "
                "stop other programs that use it, or choose a smaller n"
            )
        return None
