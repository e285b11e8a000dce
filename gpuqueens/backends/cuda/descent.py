"""Launches `kernels/descent.cu`: a batch of restarts that place and then repair."""

from typing import Any

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning, whole_warps
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.backends.structs import Struct
from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import PLACING, Descent

_BYTE_COUNTS = 1 << 13  # up to this n, a byte for each diagonal barely reduces the blocks that run at once
_ALIGNMENT = 16


def module_of(plan: Descent) -> str:
    """Chooses the build of the kernels. The builds differ in their histograms, and in whether they have constraints."""
    if plan.space is not None:
        return "constrained"
    return "small" if plan.classic or plan.n <= _BYTE_COUNTS else "large"


def layout(plan: Descent) -> dict[str, int]:
    """The byte offsets of the arrays in a restart's work memory, which `Work` in `kernels/descent.cu` reads.

    The bits of the diagonals come first, at offset 0.
    """
    sizes = {
        "at_counts": 8 * (2 * plan.suspect_capacity + 8) if module_of(plan) == "large" else 32 * plan.taken_words,
        "at_suspects": 4 * plan.suspect_capacity,
        "at_words": 8 * plan.words,
    }
    members, end = {}, 4 * plan.taken_words
    for name, size in {**sizes, "work_bytes": 0}.items():
        members[name] = end = -(-end // _ALIGNMENT) * _ALIGNMENT
        end += size
    return members


def queue_bytes(plan: Descent) -> int:
    """The memory that a restart's queue needs in addition to its work memory."""
    return 4 * plan.free if module_of(plan) == "large" else 0


def fits_shared(device: Device, tuning: Tuning, plan: Descent) -> bool:
    return layout(plan)["work_bytes"] <= tuning.shared_limit(device)


class DescentRestarts:
    def __init__(self, device: Device, tuning: Tuning, plan: Descent, struct: Struct, keys: Array) -> None:
        self._device, self._tuning, self._plan, self._count = device, tuning, plan, len(keys)
        self._module, members = module_of(plan), layout(plan)
        self._state_type = device.load(self._module).dtype("State")
        self.in_shared = fits_shared(device, tuning, plan)
        self.batch: dict[str, Any] = {
            "plan": struct,
            "keys": device.upload(keys, np.uint64),
            "states": device.empty((len(keys), self._state_type.itemsize // 4)),
            "boards": device.empty((len(keys), plan.n)),
            "queues": device.empty((len(keys), plan.free)) if queue_bytes(plan) else None,
            "work": device.empty((len(keys), members["work_bytes"]), np.uint8),
            **members,
        }
        kernel, shared = ("search_in_shared", members["work_bytes"]) if self.in_shared else ("search_in_global", 0)
        grid, budgets = (len(keys), self._threads(), shared), self._budgets()
        self._search = device.bind(self._module, kernel, *grid, batch=self.batch, **budgets)
        self._begun = False

    def advance(self) -> RestartStates:
        with self._device.current():
            self._search(self._begun)
        self._begun = True
        states = self.states()
        placed = 1 - float((states["waiting"] * (states["phase"] == PLACING)).mean()) / self._plan.free
        return RestartStates(states["phase"], states["swaps"], states["conflicts"], placed)

    def states(self) -> Array:
        return self._device.download(self.batch["states"]).view(self._state_type).ravel()

    def collect(self, into: DeviceArray | None, count: int, slots: Array, places: Array) -> DeviceArray:
        device, n = self._device, self._plan.n
        if into is None:
            if count == self._count and np.array_equal(slots, places):
                return self.batch["boards"]
            into = device.empty((count, n))
        blocks = self._tuning.team_blocks(device, len(slots), n)
        arrays = {
            "from": self.batch["boards"],
            "slots": device.upload(slots),
            "places": device.upload(places),
        }
        grid = len(slots) * blocks, self._tuning.team_threads
        device.launch(self._module, "collect_boards", *grid, into=into, n=n, blocks=blocks, **arrays)
        return into

    def _threads(self) -> int:
        """A block has a thread for each slot of a wave, and by default one for each partner of a step."""
        plan = self._plan
        scoring = self._tuning.block_threads or min(plan.partners, 1024 if self._count < 1024 else 256)
        return whole_warps(max(min(plan.wave_slots, plan.words), scoring))

    def _budgets(self) -> dict[str, int]:
        plan, budget = self._plan, self._tuning.block_budget
        waves, scored = -(-plan.words // plan.wave_slots), plan.partners * (plan.free if plan.classic else 1)
        return {"round_budget": max(1, budget // waves), "step_budget": max(1, min(budget, (1 << 26) // scored))}
