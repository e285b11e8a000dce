"""Launches `kernels/bands.cu`: the bands of one large board."""

import numpy as np

from gpuqueens.backends.bands import BandPlacer
from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.memory import DeviceMemory
from gpuqueens.backends.cuda.tuning import Tuning, whole_warps
from gpuqueens.backends.structs import bands_struct
from gpuqueens.core.arrays import MAX_NARROW_N
from gpuqueens.method.bands import Bands
from gpuqueens.method.plans import SOLVED


def band_bytes(plan: Bands) -> int:
    return 12 * plan.height + plan.zones * (16 * plan.last.most_left + 4 * plan.count + 64) + 8192


def _module_of(plan: Bands) -> str:
    """Chooses the build with the narrowest integer types that hold this board's columns and diagonals."""
    return "wide bands" if plan.n > MAX_NARROW_N else "long bands" if 64 * plan.set_words > 2**32 else "bands"


class CudaBands(BandPlacer):
    def __init__(self, device: Device, tuning: Tuning, plan: Bands) -> None:
        super().__init__(plan, DeviceMemory(device))
        module, left = _module_of(plan), plan.zones * plan.last.most_left
        self._device, self._state_type = device, device.load(module).dtype("State")
        self.work = {
            "bands": device.upload_struct(bands_struct(plan)) | self.kept(),
            "states": device.empty((plan.zones + 1, self._state_type.itemsize // 4)),
            **{name: device.empty(plan.height) for name in ("queues", "word_columns", "word_offsets")},
            "left_rows": device.empty(left),
            "left_columns": device.empty(left),
            "left_firsts": device.empty(left, np.uint64),
            "suspects": device.empty(plan.last.suspect_capacity),
        }
        threads, flipping = whole_warps(plan.last.wave_slots), tuning.team_blocks(device, 1, plan.height)
        self._place, self._place_last, self._finish, self._flip_band = (
            device.bind(module, name, grid, block, work=self.work)
            for name, grid, block in (
                ("place_zones", plan.zones // 2, threads),
                ("place_last_zones", plan.zones // 2, threads),
                ("finish_band", 1, threads),
                ("flip_band", flipping, tuning.team_threads),
            )
        )

    def _search(self, band: int, key: int, columns: DeviceArray) -> int | None:
        last, attempt = band + 1 == self.plan.count, (columns, band, self.plan.offset(band), key)
        with self._device.current():
            for odd in (0, 1):
                (self._place_last if last else self._place)(*attempt, odd)
            if last:
                self._finish(*attempt)
        states = self._device.download(self.work["states"]).view(self._state_type).ravel()
        if last:
            return int(states["swaps"][-1]) if states["phase"][-1] == SOLVED else None
        return None if states["waiting"][:-1].any() else 0

    def _flip(self, band: int, columns: DeviceArray) -> None:
        with self._device.current():
            self._flip_band(columns, band, self.plan.offset(band))
        self._device.wait()  # so that the caller may free the columns
