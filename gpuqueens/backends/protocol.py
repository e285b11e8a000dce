"""What is asked of a back end. NumPy, native and CUDA each answer it, with equal results."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.method.plans import Plan

if TYPE_CHECKING:
    from gpuqueens.backends.annealer import Annealer
    from gpuqueens.backends.brancher import Brancher
    from gpuqueens.backends.counter import Counter

BackendBoards = Any
"""A (count, n) uint32 array of boards, in the back end's own memory."""


@dataclass(frozen=True)
class RestartStates:
    """Where each restart of a batch stands."""

    phase: Array
    swaps: Array
    conflicts: Array  # the fewest reached, or plans.UNKNOWN
    placed: float = 1.0  # fraction of all queens


class Restarts(Protocol):
    """A batch of restarts in progress."""

    def advance(self) -> RestartStates:
        """Works for a fraction of a second, or for longer while it calls the batch's tick as often."""

    def collect(self, into: BackendBoards | None, count: int, slots: Array, places: Array) -> BackendBoards:
        """Puts the boards of restarts `slots` on lines `places` of `into`, or of a new array of `count`."""


class Memory(Protocol):
    """Where a back end keeps its boards."""

    on_host: bool

    def free_bytes(self) -> int: ...

    def to_host(self, boards: BackendBoards, tick: Tick) -> Boards:
        """For boards that have been verified, and so are finished. It waits for no work in progress."""

    def fetch(self, boards: BackendBoards) -> Boards:
        """The same for any boards, after all the work that is queued."""

    def from_host(self, boards: Boards) -> BackendBoards: ...

    def peak(self) -> AbstractContextManager[list[int]]:
        """After the block, the list holds the most bytes that were in use during it."""


class Searcher(Protocol):
    queens_per_second: float  # very roughly; it only sizes benchmarks

    @property
    def overlaps(self) -> bool:
        """Whether searching, copying and writing gain from threads of their own."""

    def prepare(self, plan: Plan) -> None:
        """Compiles what the plan needs."""

    def restart_bytes(self, plan: Plan) -> int:
        """Memory that one restart takes, its board and the verification of it included."""

    def best_batch(self, plan: Plan) -> int:
        """Restarts at once beyond which a larger batch is no faster."""

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """Restarts worth running at once when only a few boards are wanted, after `failed_batches` failed batches."""

    def start(self, plan: Plan, keys: Array, tick: Tick) -> Restarts:
        """A restart for each key."""


class Verifier(Protocol):
    gpu_pays_from: float  # queens that it checks in about the time that CUDA takes to start

    def valid(self, boards: BackendBoards, tick: Tick) -> Array:
        """Which boards are solutions, by code that the search does not use."""

    def valid_host_boards(self, boards: Array, tick: Tick) -> Array:
        """The same for boards on the host, of any integer type."""


class Backend(Protocol):
    """A part is imported when it is first used, since start-up is most of the time of a small job."""

    name: str  # for reports; only `choice.py` goes by it

    @property
    def memory(self) -> Memory: ...

    @property
    def searcher(self) -> Searcher: ...

    @property
    def verifier(self) -> Verifier: ...

    @property
    def counter(self) -> "Counter": ...

    @property
    def annealer(self) -> "Annealer": ...

    @property
    def brancher(self) -> "Brancher": ...
