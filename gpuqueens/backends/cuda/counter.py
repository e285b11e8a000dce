"""Counting on one GPU, as the `Counter` protocol."""

from collections.abc import Iterator

from gpuqueens.backends.cuda import backtrack, colours
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.colours import Splits
from gpuqueens.method.tree import Prefixes


class CudaCounter:
    busy_splits = 1

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning

    def join(self, splits: Splits) -> Array:
        return colours.join(self.device, self.tuning, splits)

    def table_bytes(self, entries: int) -> int:
        return colours.table_bytes(self.device, self.tuning, entries)

    def count(self, roots: Prefixes) -> int:
        return backtrack.count_leaves(self.device, self.tuning, roots)

    def complete(self, roots: Prefixes) -> Iterator[Boards]:
        return backtrack.list_leaves(self.device, self.tuning, roots)
