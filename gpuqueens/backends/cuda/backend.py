"""One GPU, as the `Backend` protocol."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.cuda.verify import CudaVerifier
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.arrays import Boards, Tick

if TYPE_CHECKING:
    from gpuqueens.backends.annealer import Annealer
    from gpuqueens.backends.brancher import Brancher
    from gpuqueens.backends.counter import Counter
    from gpuqueens.backends.protocol import Backend, Searcher


class DeviceMemory:
    on_host = False

    def __init__(self, device: Device) -> None:
        self.device = device

    def free_bytes(self) -> int:
        return self.device.free_bytes()

    def to_host(self, boards: DeviceArray, tick: Tick) -> Boards:
        return self.device.copy_out(boards, tick)

    def fetch(self, boards: DeviceArray) -> Boards:
        return self.device.download(boards)

    def from_host(self, boards: Boards) -> DeviceArray:
        return self.device.upload(boards)

    @contextlib.contextmanager
    def peak(self) -> Iterator[list[int]]:
        peak, before = list[int](), self.device.pool_bytes(release=True)
        yield peak
        peak.append(self.device.pool_bytes() - before)


class CudaBackend:
    name = "cuda"

    def __init__(
        self, device: Device, tuning: Tuning | None = None, host: "Callable[[], Backend]" = NumpyBackend
    ) -> None:
        """`host` makes the back end for the complete search, which runs beside the GPU."""
        self.device, self.tuning, self._host = device, tuning or Tuning(), host
        self.memory, self.verifier = DeviceMemory(device), CudaVerifier(device, self.tuning)

    def works(self) -> bool:
        """Whether a kernel compiles, runs, and tells a solution from an attacked board."""
        return list(self.verifier.valid_host_boards(np.array([[1, 3, 0, 2], [1, 3, 2, 0]]))) == [True, False]

    @cached_property
    def searcher(self) -> "Searcher":
        from gpuqueens.backends.cuda.searcher import CudaSearcher

        return CudaSearcher(self.device, self.tuning)

    @cached_property
    def counter(self) -> "Counter":
        from gpuqueens.backends.cuda.counter import CudaCounter

        return CudaCounter(self.device, self.tuning)

    @cached_property
    def annealer(self) -> "Annealer":
        from gpuqueens.backends.cuda.annealer import CudaAnnealer

        return CudaAnnealer(self.device, self.tuning)

    @property
    def brancher(self) -> "Brancher":
        return self._host().brancher
