"""Launches `kernels/descent.cu`: a batch of restarts that place and then repair."""

from typing import Any

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray, Launch
from gpuqueens.backends.cuda.layout import layout, module_of
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.backends.structs import Struct
from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import PLACING, Descent


def fits_block(device: Device, tuning: Tuning, plan: Descent) -> bool:
    return layout(plan, True)["work_bytes"] <= tuning.shared_limit(device)


def layout_on(device: Device, tuning: Tuning, plan: Descent) -> dict[str, int]:
    if fits_block(device, tuning, plan):
        return layout(plan, True)
    return layout(plan, False, max(32, tuning.round_blocks(plan.words) * tuning.team_threads // 32))


class DescentRestarts:
    def __init__(self, device: Device, tuning: Tuning, plan: Descent, struct: Struct, keys: Array) -> None:
        self._device, self._tuning, self._plan, self._count = device, tuning, plan, len(keys)
        self._module = module_of(plan)
        self._state_type = device.load(self._module).dtype("State")
        self.in_block = fits_block(device, tuning, plan)
        self._live = plan.words if plan.idle_rounds else 0  # slots in the widest round to come
        members = layout_on(device, tuning, plan)
        words = (len(keys), self._state_type.itemsize // 4)
        self.batch: dict[str, Any] = {
            "plan": struct,
            "keys": device.upload(keys, np.uint64),
            "states": device.empty(words),
            "frozen": None if self.in_block else device.empty(words),
            "boards": device.empty((len(keys), plan.n)),
            "work": device.empty((len(keys), members["work_bytes"]), np.uint8),
            **members,
        }
        self._begun = False

    def advance(self) -> RestartStates:
        plan = self._plan
        self._device.queue(self._in_block() if self.in_block else self._spread())
        self._begun = True
        states = self.states()
        placing = (states["phase"] == PLACING) & (states["idle"] < np.minimum(plan.idle_rounds, states["live"]))
        self._live = int((states["live"] * placing).max())
        placed = 1 - float((states["waiting"] * placing).mean()) / plan.free
        return RestartStates(states["phase"], states["swaps"], states["conflicts"], placed)

    def states(self) -> Array:
        return self._device.download(self.batch["states"]).view(self._state_type).ravel()

    def wide_round(self, slots: int) -> list[Launch]:
        blocks = self._tuning.round_blocks(slots)
        threads = blocks * self._tuning.team_threads
        phases = [self._bind_team(f"{phase}_round", blocks) for phase in ("probe", "claim", "yield", "settle")]
        tallying = self._tuning.block_threads or min(1024, _whole_warps(-(-threads // 1024)))
        return [
            *phases,
            self._bind_blocks("tally_round", tallying, threads=threads),
            self._bind_team("close_round", blocks),
        ]

    def _in_block(self) -> list[Launch]:
        values = {"resume": self._begun, "round_budget": self._tuning.block_budget, "step_budget": self._step_budget()}
        return [self._bind_blocks("search_in_block", self._threads(), self.batch["work_bytes"], **values)]

    def _spread(self) -> list[Launch]:
        plan, tuning = self._plan, self._tuning
        deal = [] if self._begun else [self._bind_team("deal_boards", self._blocks(plan.taken_words))]
        if self._live > tuning.narrow:
            return deal + self.wide_round(self._live) * tuning.rounds_per_report
        repairing = min(256, tuning.block_threads or _whole_warps(plan.partners))
        return [
            *deal,
            self._bind_blocks("finish_placing", self._threads(), budget=tuning.block_budget),
            self._bind_team("count_diagonals", self._blocks(1 if self._module == "large" else plan.n)),
            self._bind_blocks("repair_boards", repairing, budget=self._step_budget()),
        ]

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

    def _blocks(self, items: int) -> int:
        return self._tuning.team_blocks(self._device, self._count, items)

    def _bind_team(self, name: str, blocks: int) -> Launch:
        grid = self._count * blocks, self._tuning.team_threads
        return self._device.bind(self._module, name, *grid, batch=self.batch, blocks=blocks)

    def _bind_blocks(self, name: str, size: int, shared: int = 0, **values: int) -> Launch:
        """A block of `size` threads for each board."""
        return self._device.bind(self._module, name, self._count, size, shared, batch=self.batch, **values)

    def _threads(self) -> int:
        """Many small boards fill the GPU with small blocks, whose barriers are cheap. Else a thread a slot."""
        plan, device = self._plan, self._device
        roomy = not self.in_block or 4 * self.batch["work_bytes"] <= device.multiprocessor_shared_bytes
        most = 256 if roomy and self._count > device.multiprocessors else 1024
        return self._tuning.block_threads or min(most, _whole_warps(max(plan.words, plan.partners)))

    def _step_budget(self) -> int:
        scored = self._plan.partners * (self._plan.free if self._plan.classic else 1)
        return max(1, min(self._tuning.block_budget, (1 << 26) // scored))


def _whole_warps(threads: int) -> int:
    return -(-threads // 32) * 32
