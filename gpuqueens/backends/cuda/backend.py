"""The search on one GPU, as the `Backend` protocol."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.cuda import backtrack
from gpuqueens.backends.cuda.descent import DescentRestarts, fits_block, layout_on
from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.layout import module_of
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.cuda.verify import valid_on_device
from gpuqueens.backends.cuda.weighted import WeightedRestarts, upload_tables
from gpuqueens.backends.protocol import Restarts
from gpuqueens.backends.structs import Struct, per_plan, plan_struct
from gpuqueens.core.arrays import Array, Boards, Tick, no_tick
from gpuqueens.method.plans import Plan, Weighted
from gpuqueens.method.tree import Prefixes


class CudaBackend:
    name = "cuda"
    on_host = False
    overlaps = True

    def __init__(self, device: Device, tuning: Tuning | None = None) -> None:
        self.device, self.tuning = device, tuning or Tuning()
        self._uploaded = per_plan(self._upload)

    def works(self) -> bool:
        """Whether a kernel compiles, runs, and tells a solution from an attacked board."""
        return list(self.valid_host_boards(np.array([[1, 3, 0, 2], [1, 3, 2, 0]]))) == [True, False]

    def prepare(self, plan: Plan) -> None:
        self.device.load("weighted" if isinstance(plan, Weighted) else module_of(plan))

    def free_bytes(self) -> int:
        return self.device.free_bytes()

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return 4 * (plan.openings.squares.line_count + plan.free) + 64
        work = layout_on(self.device, self.tuning, plan)["work_bytes"]
        return 4 * plan.n + work + plan.n // 64 + 128  # the verifier reuses the work's room

    def best_batch(self, plan: Plan) -> int:
        multiprocessors = self.device.multiprocessors
        if isinstance(plan, Weighted):
            return 32 * multiprocessors
        if plan.classic:
            return max(multiprocessors, min(1 << 18, (self.tuning.batch_queens << 8) // plan.free**3))
        return max(1, min(1 << 20, self.tuning.batch_queens // plan.n))

    def spare_batch(self, plan: Plan, wave: int) -> int:
        """A block or two on each multiprocessor take no longer than one block alone."""
        if isinstance(plan, Weighted):
            return 16 * self.device.multiprocessors << min(wave, 1)
        if fits_block(self.device, self.tuning, plan) and (wave or plan.free < 64 or plan.classic):
            return self.device.multiprocessors << min(wave, 5)
        return 1 << min(wave, 5)  # a board this large hardly ever needs a second restart

    def start(self, plan: Plan, keys: Array, tick: Tick = no_tick) -> Restarts:
        if isinstance(plan, Weighted):
            return WeightedRestarts(self.device, self.tuning, plan, self._uploaded(plan), keys)
        return DescentRestarts(self.device, self.tuning, plan, self._uploaded(plan), keys)

    def _upload(self, plan: Plan) -> Struct:
        if isinstance(plan, Weighted):
            return upload_tables(self.device, plan)
        return self.device.upload_struct(plan_struct(plan))

    def valid(self, boards: DeviceArray, tick: Tick) -> Array:
        return valid_on_device(self.device, self.tuning, boards, tick)

    def valid_host_boards(self, boards: Array, tick: Tick = no_tick) -> Array:
        count, n = boards.shape
        group = max(1, self.tuning.batch_queens // n)
        valid = np.empty(count, bool)
        for first in range(0, count, group):
            part = boards[first : first + group]
            valid[first : first + group] = self.valid(self.device.upload(part, np.uint32, tick), tick)
            if part.dtype != np.uint32:  # the conversion may have wrapped a value onto the board
                valid[first : first + group] &= (part.min(axis=1) >= 0) & (part.max(axis=1) < n)
        return valid

    def to_host(self, boards: DeviceArray, tick: Tick) -> Boards:
        return self.device.copy_out(boards, tick)

    def from_host(self, boards: Boards) -> DeviceArray:
        return self.device.upload(boards)

    def count(self, roots: Prefixes, tick: Tick) -> int:
        return backtrack.count_leaves(self.device, self.tuning, roots, tick)

    def complete(self, roots: Prefixes, tick: Tick) -> Iterator[Boards]:
        return backtrack.list_leaves(self.device, self.tuning, roots, tick)
