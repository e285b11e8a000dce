"""How many restarts to run at once, and the refusal of a board that cannot fit."""

from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.arrays import MAX_NARROW_N, column_type
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.problem import is_plain
from gpuqueens.method import plans
from gpuqueens.method.plans import Descent, Plan
from gpuqueens.search.spec import BoardSpec

_FREE_SPACE_BYTES = 25  # a queen, while a problem's free rows and columns are listed
_BOARDS_IN_FLIGHT = 5  # pieces that a stream holds at once: being searched, copied and written
_BANDS_IN_FLIGHT = 4  # likewise: being searched, verified, copied and written


def require_memory(spec: BoardSpec, backend: Backend, on_host: bool, whole: bool = True) -> None:
    """`on_host` and `whole` say how the caller will hold the boards."""
    n, extra = spec.problem.n, 0 if is_plain(spec.problem) else _FREE_SPACE_BYTES
    here, advice = backend.memory.on_host, ""
    if whole and spec.in_bands:
        advice = "; a board that goes to a file, a folder or `solve_bands` is not held whole, and may be larger"

    def searching(n: int) -> int:
        if spec.is_plain:
            return plain_bytes(n, backend) + _board_bytes(n) * (whole and (here or not on_host))
        return backend.searcher.restart_bytes(plans.descent(min(n, MAX_NARROW_N))) + extra * n

    def holding(n: int) -> int:
        return extra * n + on_host * (_board_bytes(n) if whole else _bands_bytes(n))

    memory.require(n, searching, backend.memory.free_bytes, "host" if here else "GPU", advice)
    if not here:
        memory.require(n, holding, memory.host_free_bytes, "host", advice)


def free_on_both_sides(backend: Backend) -> int:
    """The bytes that are free both in the back end's memory and on the host."""
    free = backend.memory.free_bytes()
    return free if backend.memory.on_host else min(free, memory.host_free_bytes())


def largest_plain_n(backend: Backend) -> int:
    """Of a board that is not held whole."""
    return memory.largest_n(lambda n: plain_bytes(n, backend), backend.memory.free_bytes())


def plain_bytes(n: int, backend: Backend) -> int:
    """The back end's memory that one plain board takes, if its bands are let go as they come."""
    if n <= plans.LARGEST_SINGLE_BAND:
        return backend.searcher.restart_bytes(plans.descent(n))
    from gpuqueens.backends.bands import BandPlacer
    from gpuqueens.method.bands import bands

    plan = bands(n)
    searching = BandPlacer.kept_bytes(plan) + backend.searcher.band_bytes(plan)
    return searching + backend.verifier.bytes_needed(n, plan.height) + _bands_bytes(n)


def _board_bytes(n: int) -> int:
    return n * column_type(n)().itemsize


def _bands_bytes(n: int) -> int:
    from gpuqueens.method.bands import band_count

    return _BANDS_IN_FLIGHT * _board_bytes(n) // band_count(n)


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
        self._ceiling = self._largest = min(self._ceiling, (failed or self._largest) // 2)
        if self._ceiling == 0:
            raise OutOfMemoryError.during(n, self._backend.name)

    def _room(self, each: int) -> int:
        if each not in self._rooms:
            self._rooms[each] = free_on_both_sides(self._backend) // each
        return self._rooms[each]

    def _bytes_each(self, plan: Plan) -> int:
        in_flight = 4 * plan.n * _BOARDS_IN_FLIGHT * isinstance(plan, Descent)
        return self._backend.searcher.restart_bytes(plan) + in_flight
