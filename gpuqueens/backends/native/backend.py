"""The native code, as the `Backend` protocol."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Array, Tick

if TYPE_CHECKING:
    from gpuqueens.backends.annealer import Annealer
    from gpuqueens.backends.brancher import Brancher
    from gpuqueens.backends.counter import Counter
    from gpuqueens.backends.protocol import Searcher


class NativeVerifier:
    gpu_pays_from = float(1 << 28)

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()

    def valid(self, boards: Array, tick: Tick) -> Array:
        if not boards.dtype.isnative:
            return valid_boards(boards, tick)
        valid: Array = self._code.valid(boards, vars(self.tuning), tick)
        return valid

    valid_host_boards = valid


class NativeBackend:
    name = "native"

    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self.memory, self.verifier = tuning, HostMemory(), NativeVerifier(tuning)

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
