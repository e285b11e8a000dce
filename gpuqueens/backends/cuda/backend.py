"""One GPU, as the `Backend` protocol."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.memory import DeviceMemory
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.cuda.verify import CudaVerifier
from gpuqueens.backends.numpy.backend import NumpyBackend

if TYPE_CHECKING:
    from gpuqueens.backends.protocol import Annealer, Backend, Brancher, Counter, Searcher


class CudaBackend:
    name = "cuda"

    def __init__(
        self,
        device: Device,
        tuning: Tuning | None = None,
        host: "Callable[[], Backend]" = NumpyBackend,
        threads: int | None = None,
    ) -> None:
        """`host` makes the back end for the complete search, which runs beside the GPU."""
        self.device, self.tuning, self._host = device, tuning or Tuning(), host
        self.memory, self.verifier = DeviceMemory(device, threads), CudaVerifier(device, self.tuning)

    def works(self) -> bool:
        """Whether a kernel compiles, runs, and tells a solution from an attacked board."""
        return list(self.verifier.valid(np.array([[1, 3, 0, 2], [1, 3, 2, 0]]))) == [True, False]

    def side_by_side(self) -> "tuple[int, CudaBackend]":
        return self.tuning.boards_side_by_side, self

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
