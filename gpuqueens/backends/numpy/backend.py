"""NumPy, as the `Backend` protocol."""

from functools import cached_property
from typing import TYPE_CHECKING

from gpuqueens.backends.host import HostMemory
from gpuqueens.check.validity import Verifier

if TYPE_CHECKING:
    from gpuqueens.backends.protocol import Annealer, Brancher, Counter, Searcher


class NumpyBackend:
    name = "numpy"

    def __init__(self, work: int = 1 << 19) -> None:
        self.work, self.memory, self.verifier = work, HostMemory(), Verifier()

    def side_by_side(self) -> "tuple[int, NumpyBackend]":
        return 1, self

    @cached_property
    def searcher(self) -> "Searcher":
        from gpuqueens.backends.numpy.searcher import NumpySearcher

        return NumpySearcher(self.work)

    @cached_property
    def counter(self) -> "Counter":
        from gpuqueens.backends.numpy.counter import NumpyCounter

        return NumpyCounter()

    @cached_property
    def annealer(self) -> "Annealer":
        from gpuqueens.backends.numpy.annealer import NumpyAnnealer

        return NumpyAnnealer()

    @property
    def brancher(self) -> "Brancher":
        from gpuqueens.backends.numpy.branch import play_round

        return play_round
