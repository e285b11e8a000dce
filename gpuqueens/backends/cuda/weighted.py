"""Launches `kernels/weighted.cu`: a batch of restarts of the weighted search."""

from typing import Any

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.protocol import RestartStates
from gpuqueens.backends.structs import Struct, plan_struct
from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import Weighted

_MOST_SHARED = 16 << 10  # with more for each one-warp block, a multiprocessor would run too few warps


def upload_tables(device: Device, plan: Weighted) -> Struct:
    """Uploads the plan's struct, and the tables that convert a restart's squares to a board."""
    space = plan.space
    tables = {"preset": space.board, "free_rows": space.rows, "free_columns": space.columns}
    return device.upload_struct(tables) | {"plan": device.upload_struct(plan_struct(plan))}


class WeightedRestarts:
    def __init__(self, device: Device, tuning: Tuning, plan: Weighted, tables: Struct, keys: Array) -> None:
        self._device, self._tuning, self._plan, self._tables = device, tuning, plan, tables
        self._count, self._begun = len(keys), False
        self._state_type = device.load("weighted").dtype("WeightedState")
        squares = plan.space.squares
        words, per_row = squares.line_count + plan.free, squares.per_row
        self._shared = 4 * words if 4 * words <= min(_MOST_SHARED, tuning.shared_limit(device)) else 0
        self._budget = max(1, min(tuning.block_budget // 4, (1 << 22) // (32 * per_row + words)))
        self.batch: dict[str, Any] = {
            "keys": device.upload(keys, np.uint64),
            "states": device.empty((len(keys), self._state_type.itemsize // 4)),
            "work": device.empty((len(keys), words)),
            "plan": tables["plan"],
            "lanes_per_row": min(32, 1 << per_row.bit_length() >> 1),
            "in_shared": self._shared > 0,
        }

    def advance(self) -> RestartStates:
        grid = self._count, 32, self._shared
        self._device.launch(
            "weighted", "search_weighted", *grid, batch=self.batch, resume=self._begun, budget=self._budget
        )
        self._begun = True
        states = self._device.download(self.batch["states"]).view(self._state_type).ravel()
        return RestartStates(states["phase"], states["moves"], states["fewest"])

    def collect(self, into: DeviceArray | None, count: int, slots: Array, places: Array) -> DeviceArray:
        device, tables, n, threads = self._device, self._tables, self._plan.n, self._tuning.team_threads
        into = device.empty((count, n)) if into is None else into
        target = {"into": into, "places": device.upload(places), "n": n}
        blocks = self._tuning.team_blocks(device, len(slots), n)
        device.launch(
            "weighted",
            "preset_boards",
            len(slots) * blocks,
            threads,
            preset=tables["preset"],
            blocks=blocks,
            **target,
        )
        device.launch(
            "weighted",
            "collect_queens",
            len(slots),
            threads,
            batch=self.batch,
            slots=device.upload(slots),
            free_rows=tables["free_rows"],
            free_columns=tables["free_columns"],
            **target,
        )
        return into
