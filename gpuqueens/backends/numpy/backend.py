"""The search on NumPy, as the `Backend` protocol. What a plain solve does not need is imported on use."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpuqueens.backends.host import HostBackend
from gpuqueens.backends.numpy.descent import DescentRestarts
from gpuqueens.backends.protocol import Restarts
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Array, Boards, Tick, no_tick
from gpuqueens.method.plans import Plan, Weighted

if TYPE_CHECKING:
    from gpuqueens.method.tree import Prefixes


class NumpyBackend(HostBackend):
    name = "numpy"
    overlaps = False

    def __init__(self, work: int = 1 << 19) -> None:
        self.work = work  # probes or scored swaps between two reports

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            squares = plan.openings.squares
            scored = plan.rows_per_step * squares.per_row
            return 16 * squares.line_count + 64 * plan.free + 64 * scored
        # The board 4, the histograms or a round's arrays 4, bits about 1; and the temporaries of one piece.
        return 9 * plan.n + 128 * min(plan.words, 1 << 15) + 64 * plan.most_left + 1024

    def best_batch(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return max(1, min(512, (1 << 24) // self.restart_bytes(plan)))
        if plan.classic:
            return max(1, min(8192, (1 << 23) // plan.free**2))
        return max(1, min(8192, (1 << 22) // plan.n))

    def spare_batch(self, plan: Plan, wave: int) -> int:
        """Grows from 1, until the fixed cost of a NumPy call no longer counts."""
        return min(1 << 3 * min(wave, 3), max(1, self.best_batch(plan) // 4))

    def start(self, plan: Plan, keys: Array, tick: Tick = no_tick) -> Restarts:
        if isinstance(plan, Weighted):
            from gpuqueens.backends.numpy.weighted import WeightedRestarts

            return WeightedRestarts(plan, keys, self.work)
        return DescentRestarts(plan, keys, self.work, tick)

    def valid(self, boards: Boards, tick: Tick) -> Array:
        return valid_boards(boards, tick)

    valid_host_boards = valid

    def count(self, roots: "Prefixes", tick: Tick) -> int:
        from gpuqueens.backends.numpy.backtrack import count_leaves

        return count_leaves(roots, tick)

    def complete(self, roots: "Prefixes", tick: Tick) -> Iterator[Boards]:
        from gpuqueens.backends.numpy.backtrack import list_leaves

        return list_leaves(roots, tick)
