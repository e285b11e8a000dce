"""The search on one GPU, as the `Searcher` protocol."""

from gpuqueens.backends.cuda.bands import CudaBands, band_bytes
from gpuqueens.backends.cuda.descent import DescentRestarts, fits_shared, layout, module_of, queue_bytes
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.cuda.weighted import WeightedRestarts, upload_tables
from gpuqueens.backends.protocol import Restarts
from gpuqueens.backends.structs import Struct, per_plan, plan_struct
from gpuqueens.core.arrays import Array
from gpuqueens.method.bands import Bands
from gpuqueens.method.plans import Plan, Weighted


class CudaSearcher:
    queens_per_second = 1e9
    overlaps = overlaps_verifier = True

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning
        self._uploaded = per_plan(self._upload)

    def prepare(self, plan: Plan) -> None:
        self.device.load("weighted" if isinstance(plan, Weighted) else module_of(plan))

    def restart_bytes(self, plan: Plan) -> int:
        if isinstance(plan, Weighted):
            return 4 * (plan.space.squares.line_count + plan.free) + 64
        work = layout(plan)["work_bytes"] + queue_bytes(plan)
        return 4 * plan.n + work + plan.n // 64 + 128  # the verifier reuses the work's room

    def best_batch(self, plan: Plan) -> int:
        multiprocessors = self.device.multiprocessors
        if isinstance(plan, Weighted):
            return 32 * multiprocessors
        if plan.classic:
            return max(multiprocessors, min(1 << 18, (self.tuning.batch_queens << 8) // plan.free**3))
        return max(1, min(1 << 20, self.tuning.batch_queens // plan.n))

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """A block or two on each multiprocessor take no longer than one block alone."""
        if isinstance(plan, Weighted):
            return 16 * self.device.multiprocessors << min(failed_batches, 1)
        if fits_shared(self.device, self.tuning, plan) and (failed_batches or plan.free < 64 or plan.classic):
            return self.device.multiprocessors << min(failed_batches, 5)
        return 1 << min(failed_batches, 5)  # a board this large hardly ever needs a second restart

    def start(self, plan: Plan, keys: Array) -> Restarts:
        if isinstance(plan, Weighted):
            return WeightedRestarts(self.device, self.tuning, plan, self._uploaded(plan), keys)
        return DescentRestarts(self.device, self.tuning, plan, self._uploaded(plan), keys)

    def band_bytes(self, plan: Bands) -> int:
        return band_bytes(plan)

    def band_placer(self, plan: Bands) -> CudaBands:
        return CudaBands(self.device, self.tuning, plan)

    def _upload(self, plan: Plan) -> Struct:
        if isinstance(plan, Weighted):
            return upload_tables(self.device, plan)
        return self.device.upload_struct(plan_struct(plan))
