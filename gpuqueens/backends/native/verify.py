"""The verifier in native code."""

from functools import cached_property

import numpy as np

from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.check.marks import Marks
from gpuqueens.check.validity import Checked, Verifier
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick


class NativeVerifier(Verifier):
    gpu_pays_from = float(1 << 28)

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code, self.largest_whole = tuning, compiled(), tuning.whole_board

    def marks(self, n: int, place: int = 0, height: int | None = None) -> Marks:
        return _NativeMarks(self.tuning, n, place, height)

    def _check_whole(self, boards: Array, first: int | None) -> Checked:
        if not boards.dtype.isnative:
            return super()._check_whole(boards, first)
        return Checked(*self._code.verify(boards, first or 0, vars(self.tuning), tick))


class _NativeMarks(Marks):
    def __init__(self, tuning: Tuning, n: int, place: int, height: int | None) -> None:
        super().__init__(n, place, height)
        self._tuning = vars(tuning)
        # Narrower buckets gain nothing while all their lines fit the cache of one core.
        self.shift = max(self.shift, min(17, n.bit_length() - 4))

    @cached_property
    def _sorted(self) -> Array:
        return np.empty(self.height, np.uint64)

    def _mark(self, columns: Array, place: int, ring_offset: int) -> None:
        compiled().mark_band(columns, self.struct(), (self._sorted, place, ring_offset), self._tuning, tick)
