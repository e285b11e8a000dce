"""Launches `kernels/anneal.cu`, as the `Annealer` protocol."""

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.protocol import Annealed
from gpuqueens.backends.structs import annealing_struct, restart_words
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.annealing import Annealing

# How many blocks the registers of one multiprocessor hold, as compiled for an H100. A test checks these.
MOST_BLOCKS = {"anneal": 28, "anneal_tight": 16}
_BLOCK_SHARED = 1024  # the shared memory that the driver reserves for each block


class CudaAnnealer:
    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning

    def prepare(self) -> None:
        self.device.load("anneal")

    def restart_bytes(self, plan: Annealing) -> int:
        return 4 * (restart_words(plan) + 2 * plan.free) + 32

    def spare_batch(self, plan: Annealing) -> int:
        return self.device.multiprocessors * min(4, self._resident(plan))

    def best_batch(self, plan: Annealing) -> int:
        waves = min(16, max(1, self.tuning.anneal_offers // plan.offers))
        return self.device.multiprocessors * self._resident(plan) * waves

    def anneal(self, plan: Annealing, keys: Array, starts: Array | None = None) -> Annealed:
        device, count, shared = self.device, len(keys), self._shared(plan)
        state_type = device.load("anneal").dtype("AnnealState")
        batch = {
            "plan": device.upload_struct(annealing_struct(plan)),
            "keys": device.upload(keys, np.uint64),
            "starts": None if starts is None else device.upload(starts),
            "states": device.empty((count, state_type.itemsize // 4)),
            "work": device.empty((count, restart_words(plan))),
            "columns": device.empty((count, plan.free)),
            "in_shared": shared > 0,
        }
        waves = -(-count // (device.multiprocessors * self._resident(plan)))
        offers = self.tuning.anneal_offers // (1 if shared else 4)  # an offer takes longer in global memory
        stride = max(1, offers // (waves * max(32, plan.free + plan.tight_offers)))
        for first in range(0, plan.sweeps, stride):
            tick(first / plan.sweeps)
            end = min(first + stride, plan.sweeps)
            device.launch("anneal", _kernel(plan), count, 32, shared, batch=batch, first=first, end=end)
            device.download(batch["states"][0])  # This waits for the launch, so that a stop finds nothing queued.
        states = device.download(batch["states"]).view(state_type).ravel()
        return Annealed.from_states(device.download(batch["columns"]), states)

    def _shared(self, plan: Annealing) -> int:
        size = 4 * restart_words(plan)
        return size if size <= self.tuning.shared_limit(self.device) else 0

    def _resident(self, plan: Annealing) -> int:
        """How many restarts one multiprocessor runs at once."""
        by_memory = self.device.multiprocessor_shared_bytes // (self._shared(plan) + _BLOCK_SHARED)
        return max(1, min(MOST_BLOCKS[_kernel(plan)], self.device.multiprocessor_threads // 64, by_memory))


def _kernel(plan: Annealing) -> str:
    return "anneal_tight" if plan.tight_offers else "anneal"
