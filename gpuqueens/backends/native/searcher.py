"""The search in native code, as the `Searcher` protocol. A call reports to its tick, which may stop it."""

from gpuqueens.backends.host import collect_boards, collect_queens
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.protocol import Restarts, RestartStates
from gpuqueens.backends.structs import plan_struct
from gpuqueens.core.arrays import Array, Tick, no_tick
from gpuqueens.method.plans import Plan, Weighted

# Where a report's phase, swaps and conflicts are in `State` and in `WeightedState`.
_STATE, _WEIGHTED_STATE = (0, 6, 7), (0, 2, 5)


class NativeSearcher:
    queens_per_second = 3e7

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()

    @property
    def overlaps(self) -> bool:
        return self.tuning.threads > 1

    def prepare(self, plan: Plan) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return 8 * (plan.space.squares.line_count + plan.free) + 128
        bytewise = plan.space is not None or plan.classic or plan.n <= self.tuning.small_board
        # The board, the diagonals, two sets of slots, and lists of claims that many threads make longer.
        # The verifier needs less than these leave behind.
        work = (36 if bytewise else 4) * plan.taken_words + (26 + min(8, self.tuning.threads // 2)) * plan.words
        return 4 * plan.n + work + 32 * plan.suspect_capacity + 128

    def best_batch(self, plan: Plan) -> int:
        threads, queens = self.tuning.threads, self.tuning.batch_queens
        if isinstance(plan, Weighted):
            return 16 * threads
        if plan.classic:
            return threads * max(1, 16 * queens // (plan.n * (plan.n + 100)))
        if plan.n <= 4 * self.tuning.small_board:
            return threads * max(1, queens // (plan.n + 32))
        return max(1, threads * queens // plan.n)

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """After a failure, about as much work as one more pass through Python would cost."""
        if isinstance(plan, Weighted):
            return self.tuning.threads << min(failed_batches, 2)
        return max(1, min(failed_batches, 4) * 256 // plan.free)

    def start(self, plan: Plan, keys: Array, tick: Tick = no_tick) -> Restarts:
        call = self._code.weigh if isinstance(plan, Weighted) else self._code.descend
        return _Finished(plan, *call(plan_struct(plan), keys, vars(self.tuning), tick))


class _Finished:
    """Restarts that have all run to their end."""

    def __init__(self, plan: Plan, lines: Array, states: Array) -> None:
        self._plan, self.lines, self.states = plan, lines, states

    def advance(self) -> RestartStates:
        phase, swaps, conflicts = _WEIGHTED_STATE if isinstance(self._plan, Weighted) else _STATE
        return RestartStates(self.states[:, phase], self.states[:, swaps], self.states[:, conflicts])

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        if isinstance(self._plan, Weighted):
            return collect_queens(self._plan.space, self.lines, into, count, slots, places)
        return collect_boards(self.lines, into, count, slots, places)
