"""Counting on one GPU, as the `Counter` protocol."""

from collections.abc import Iterator

from gpuqueens.backends.cuda import backtrack
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.method.tree import Prefixes


class CudaCounter:
    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning

    def count(self, roots: Prefixes, tick: Tick) -> int:
        return backtrack.count_leaves(self.device, self.tuning, roots, tick)

    def complete(self, roots: Prefixes, tick: Tick) -> Iterator[Boards]:
        return backtrack.list_leaves(self.device, self.tuning, roots, tick)
