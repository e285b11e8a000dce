"""The native code, as the `Backend` protocol."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.native.verify import NativeVerifier

if TYPE_CHECKING:
    from gpuqueens.backends.protocol import Annealer, Brancher, Counter, Searcher

_MOST_SIDE_BY_SIDE = 16


class NativeBackend:
    name = "native"

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self.memory, self.verifier = tuning, HostMemory(), NativeVerifier(tuning)

    def side_by_side(self) -> "tuple[int, NativeBackend]":
        """Python has work to do for every band, which limits how many boards are worth making at once."""
        boards = min(self.tuning.threads, _MOST_SIDE_BY_SIDE)
        return boards, NativeBackend(replace(self.tuning, threads=self.tuning.threads // boards))

    @cached_property
    def searcher(self) -> "Searcher":
        from gpuqueens.backends.native.searcher import NativeSearcher

        return NativeSearcher(self.tuning)

    @cached_property
    def counter(self) -> "Counter":
        from gpuqueens.backends.native.counter import NativeCounter

        return NativeCounter(self.tuning)

    @cached_property
    def annealer(self) -> "Annealer":
        from gpuqueens.backends.native.annealer import NativeAnnealer

        return NativeAnnealer(self.tuning)

    @property
    def brancher(self) -> "Brancher":
        from gpuqueens.backends.native.branch import play_round

        return partial(play_round, self.tuning)
