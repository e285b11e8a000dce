"""How many restarts to run at once, and the refusal of a board that cannot fit."""

from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.method import plans
from gpuqueens.method.plans import Descent, Plan

_FREE_SPACE_BYTES = 25  # a queen, while a problem's free rows and columns are listed
_BOARDS_IN_FLIGHT = 4  # blocks that a stream holds at once: being searched, copied and written


def require_memory(problem: Problem, backend: Backend, on_host: bool) -> None:
    extra = 0 if is_plain(problem) else _FREE_SPACE_BYTES

    def searching(n: int) -> int:
        return backend.searcher.restart_bytes(plans.descent(n)) + extra * n

    if backend.memory.on_host:
        memory.require(problem.n, searching, backend.memory.free_bytes, "host")
    else:
        memory.require(problem.n, searching, backend.memory.free_bytes, "GPU")
        memory.require(problem.n, lambda n: (4 * on_host + extra) * n, memory.host_free_bytes, "host")


class BatchSizer:
    def __init__(self, backend: Backend, most: int | None) -> None:
        self._backend, self._ceiling, self._largest = backend, most or 2**31, 1
        self._rooms: dict[int, int] = {}

    def fitting(self, plan: Plan, count: int) -> int:
        """As many of `count` restarts as are worth running at once and fit memory."""
        return self.within(min(count, self._backend.searcher.best_batch(plan)), self._bytes_each(plan))

    def within(self, count: int, bytes_each: int) -> int:
        """As many of `count` restarts as are allowed and fit memory, and at least one."""
        count = min(count, self._ceiling)
        if count > 1 and count * bytes_each > memory.SURELY_FREE:
            count = min(count, self._room(bytes_each))
        count = max(1, count)
        self._largest = max(self._largest, count)
        return count

    def room(self, plan: Plan) -> int:
        """The restarts that memory holds."""
        return self._room(self._bytes_each(plan))

    def halve(self, n: int, failed: int | None = None) -> None:
        """After memory has run out for a batch of `failed` restarts, or else for the largest so far."""
        self._ceiling = self._largest = (failed or self._largest) // 2
        if self._ceiling == 0:
            raise OutOfMemoryError(
                f"n={n} ran out of memory on the {self._backend.name} back end; "
                "stop other programs that use it, or choose a smaller n"
            )

    def _room(self, each: int) -> int:
        if each not in self._rooms:
            self._rooms[each] = min(self._backend.memory.free_bytes(), memory.host_free_bytes()) // each
        return self._rooms[each]

    def _bytes_each(self, plan: Plan) -> int:
        in_flight = 4 * plan.n * _BOARDS_IN_FLIGHT * isinstance(plan, Descent)
        return self._backend.searcher.restart_bytes(plan) + in_flight
