"""The search on NumPy, as the `Searcher` protocol."""

from typing import TYPE_CHECKING

from gpuqueens.backends.numpy.descent import DescentRestarts
from gpuqueens.backends.protocol import Restarts
from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import Plan, Weighted

if TYPE_CHECKING:
    from gpuqueens.backends.bands import BandPlacer
    from gpuqueens.method.bands import Bands


class NumpySearcher:
    queens_per_second = 4e6
    overlaps = overlaps_verifier = False

    def __init__(self, work: int) -> None:
        self.work = work  # probes or scored swaps between two reports

    def prepare(self, plan: Plan) -> None:
        """There is nothing to compile."""

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            squares = plan.space.squares
            scored = plan.rows_per_step * squares.per_row
            return 16 * squares.line_count + 64 * plan.free + 64 * scored
        # For each queen, the board takes 4 bytes, the queue or histograms 4, and the bits and words about 2. The rest
        # is the temporaries of one chunk.
        return 10 * plan.n + 64 * min(plan.n, 1 << 15) + 64 * plan.most_left + 1024

    def best_batch(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return max(1, min(512, (1 << 24) // self.restart_bytes(plan)))
        if plan.classic:
            return max(1, min(8192, (1 << 23) // plan.free**2))
        return max(1, min(8192, (1 << 22) // plan.n))

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """It grows from 1 with each failure, until the fixed cost of a NumPy call no longer matters."""
        return min(1 << 3 * min(failed_batches, 3), max(1, self.best_batch(plan) // 4))

    def start(self, plan: Plan, keys: Array) -> Restarts:
        if isinstance(plan, Weighted):
            from gpuqueens.backends.numpy.weighted import WeightedRestarts

            return WeightedRestarts(plan, keys, self.work)
        return DescentRestarts(plan, keys, self.work)

    def band_bytes(self, plan: "Bands") -> int:
        """The queues, the last band's lists of words, and the temporaries of a wave."""
        return 48 * plan.height + (4 << 20)

    def band_placer(self, plan: "Bands") -> "BandPlacer":
        from gpuqueens.backends.numpy.bands import NumpyBands

        return NumpyBands(plan)
