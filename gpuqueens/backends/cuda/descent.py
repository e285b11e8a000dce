"""Launches `kernels/descent.cu`: a batch of restarts that place and then repair."""

from typing import Any

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.layout import layout
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.protocol import Report
from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import EVERY_ROW, PLACING, Descent

_ROUND = ("probe_round", "claim_round", "settle_round", "close_round")
_PRESETS = ("preset_board", "preset_taken", "free_rows", "free_columns", "blocked")


def module_of(plan: Descent) -> str:
    return "descent" if plan.openings is None else "constrained"


def fits_block(device: Device, tuning: Tuning, plan: Descent) -> bool:
    return plan.n <= 1 << 16 and layout(plan, True)["work_bytes"] <= tuning.shared_limit(device)


def upload_presets(device: Device, plan: Descent) -> dict[str, Any]:
    """The constraint members of a `Batch`."""
    openings = plan.openings
    if openings is None:
        return {**dict.fromkeys(_PRESETS), "blocked_count": 0}
    taken = np.packbits(openings.taken.ravel(), bitorder="little")
    return {
        "preset_board": device.upload(openings.board),
        "preset_taken": device.upload(np.pad(taken, (0, -len(taken) % 4)).view("<u4")),
        "free_rows": device.upload(openings.rows),
        "free_columns": device.upload(openings.columns),
        "blocked": device.upload(openings.blocked, np.uint64),
        "blocked_count": len(openings.blocked),
    }


class DescentRestarts:
    def __init__(self, device: Device, tuning: Tuning, plan: Descent, presets: dict[str, Any], keys: Array) -> None:
        self._device, self._tuning, self._plan, self._count = device, tuning, plan, len(keys)
        self._module = module_of(plan)
        abi = device.load(self._module)
        self._state_type = abi.dtype("State")
        self.in_block = fits_block(device, tuning, plan)
        self._width = min(plan.window, plan.free) if plan.patience else 0  # of the widest round to come
        warps = self._blocks(self._width) * tuning.team_threads // 32
        members = layout(plan, self.in_block, 32 if self.in_block else max(32, warps))
        words = (len(keys), self._state_type.itemsize // 4)
        self.batch: dict[str, Any] = {
            "keys": device.upload(keys, np.uint64),
            "states": device.empty(words),
            "frozen": None if self.in_block else device.empty(words),
            "boards": device.empty((len(keys), plan.n)),
            "work": device.empty((len(keys), members["work_bytes"]), np.uint8),
            **members,
            **presets,
        }
        self.batch |= {name: getattr(plan, name) for name in abi.structs["Batch"] if name not in self.batch}
        self._begun = False

    def advance(self) -> Report:
        if self.in_block:
            self._launch_blocks(
                "search_in_block",
                self.batch["work_bytes"],
                resume=self._begun,
                round_budget=self._tuning.block_budget,
                step_budget=self._step_budget(),
            )
        else:
            if not self._begun:
                self._team_launch("deal_boards", self._plan.n)()
            if self._width > self._tuning.narrow:
                self.play_rounds(self._tuning.rounds_per_report)
            else:
                self._launch_blocks("finish_placing", budget=self._tuning.block_budget)
                self._team_launch("expand_boards", 2 * self.batch["words"])()
                self._launch_blocks("repair_boards", budget=self._step_budget())
        self._begun = True
        states = self.states()
        waiting = states["waiting"] * ((states["phase"] == PLACING) & (states["idle"] < self._plan.patience))
        self._width = min(self._plan.window, int(waiting.max()))
        placed = 1 - float(waiting.mean()) / self._plan.free
        return Report(states["phase"], states["swaps"], states["conflicts"], placed)

    def states(self) -> Array:
        return self._device.download(self.batch["states"]).view(self._state_type).ravel()

    def play_rounds(self, rounds: int) -> None:
        phases = [self._team_launch(name, self._width) for name in _ROUND]
        for _ in range(rounds):
            for launch in phases:
                launch()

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

    def _team_launch(self, name: str, items: int) -> Any:
        blocks = self._blocks(items)
        grid = self._count * blocks, self._tuning.team_threads
        return self._device.bind(self._module, name, *grid, batch=self.batch, blocks=blocks)

    def _launch_blocks(self, name: str, shared: int = 0, **values: int) -> None:
        plan = self._plan
        # Many boards fill the GPU with small blocks, whose barriers are cheap. A few need large ones.
        if self._count > self._device.multiprocessors:
            wanted = min(256, plan.free if plan.focus == EVERY_ROW else min(plan.window, plan.free))
        else:
            wanted = min(1024, max(plan.partners, min(plan.window, plan.free)))
        threads = self._tuning.block_threads or -(-wanted // 32) * 32
        self._device.launch(self._module, name, self._count, threads, shared, batch=self.batch, **values)

    def _step_budget(self) -> int:
        scored = self._plan.partners * (self._plan.free if self._plan.focus == EVERY_ROW else 1)
        return max(1, min(self._tuning.block_budget, (1 << 26) // scored))
