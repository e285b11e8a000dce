"""The search in native code, as the `Searcher` protocol. A native call reports to `tick`, which may stop it."""

from typing import TYPE_CHECKING

from gpuqueens.backends.host import collect_boards, collect_queens
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.protocol import Restarts, RestartStates
from gpuqueens.backends.structs import plan_struct
from gpuqueens.core.arrays import Array
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.ticks import tick
from gpuqueens.method.plans import Plan, Weighted

if TYPE_CHECKING:
    from gpuqueens.backends.bands import BandPlacer
    from gpuqueens.method.bands import Bands


class NativeSearcher:
    queens_per_second = 5e7

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()

    @property
    def overlaps(self) -> bool:
        return self.tuning.threads > 1

    @property
    def overlaps_verifier(self) -> bool:
        """The search and the verifier each use all the threads, so they overlap only if every core may be used."""
        return self.tuning.threads >= max(2, usable_cores())

    def prepare(self, plan: Plan) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return 8 * (plan.space.squares.line_count + plan.free) + 128
        # This is the board, the diagonals, the words, and the queue or the histograms. The verifier needs less.
        return 4 * plan.n + 36 * plan.taken_words + 12 * plan.words + 32 * plan.suspect_capacity + 128

    def best_batch(self, plan: Plan) -> int:
        threads, queens = self.tuning.threads, self.tuning.batch_queens
        if isinstance(plan, Weighted):
            return 16 * threads
        if plan.classic:
            return threads * max(1, 16 * queens // (plan.n * (plan.n + 100)))
        return threads * max(1, queens // (plan.n + 32))

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """After a failure, it runs about as much work as one more pass through Python would cost."""
        if isinstance(plan, Weighted):
            return self.tuning.threads << min(failed_batches, 2)
        return max(1, min(failed_batches, 4) * 256 // plan.free)

    def start(self, plan: Plan, keys: Array) -> Restarts:
        code, arguments = self._code, (plan_struct(plan), keys, vars(self.tuning), tick)
        if isinstance(plan, Weighted):
            choices, words = code.search_weighted(*arguments)
            states = words.view(code.WEIGHTED_STATE).ravel()
            return _Finished(plan, choices, RestartStates(states["phase"], states["moves"], states["fewest"]))
        boards, words = code.search_descent(*arguments)
        states = words.view(code.STATE).ravel()
        return _Finished(plan, boards, RestartStates(states["phase"], states["swaps"], states["conflicts"]))

    def band_bytes(self, plan: "Bands") -> int:
        """Each thread has the queue and the listed words of a zone, in vectors that may grow to twice their size."""
        return min(self.tuning.threads, plan.zones // 2) * 48 * plan.height // plan.zones

    def band_placer(self, plan: "Bands") -> "BandPlacer":
        from gpuqueens.backends.native.bands import NativeBands

        return NativeBands(plan, self.tuning)


class _Finished:
    """Restarts that have all run to their end. A result is a board, or the squares of a weighted restart."""

    def __init__(self, plan: Plan, results: Array, states: RestartStates) -> None:
        self._plan, self.results, self.states = plan, results, states

    def advance(self) -> RestartStates:
        return self.states

    def collect(self, into: Array | None, count: int, slots: Array, places: Array) -> Array:
        if isinstance(self._plan, Weighted):
            return collect_queens(self._plan.space, self.results, into, count, slots, places)
        return collect_boards(self.results, into, count, slots, places)
