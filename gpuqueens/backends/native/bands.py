"""The bands of a large board, in native code."""

from gpuqueens.backends.bands import BandPlacer
from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.structs import bands_struct
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.bands import Bands
from gpuqueens.method.plans import SOLVED


class NativeBands(BandPlacer):
    def __init__(self, plan: Bands, tuning: Tuning) -> None:
        super().__init__(plan, HostMemory())
        self._code, self._tuning = compiled(), vars(tuning)
        self._struct = bands_struct(plan) | self.kept()

    def _search(self, band: int, key: int, columns: Array) -> int | None:
        attempt = band, self.plan.offset(band), key
        phase, swaps = self._code.search_band(columns, self._struct, attempt, self._tuning, tick)
        return swaps if phase == SOLVED else None

    def _flip(self, band: int, columns: Array) -> None:
        self._code.flip_band(columns, self._struct, (band, self.plan.offset(band), 0), self._tuning, tick)
