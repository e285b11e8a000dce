"""What is asked of a back end. NumPy, native and CUDA each answer it, with equal results."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import DTypeLike

from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.plans import Plan

if TYPE_CHECKING:
    from gpuqueens.backends.annealer import Annealer
    from gpuqueens.backends.bands import BandPlacer
    from gpuqueens.backends.brancher import Brancher
    from gpuqueens.backends.counter import Counter
    from gpuqueens.method.bands import Bands

BackendArray = Any
"""An array in the back end's own memory."""
BackendBoards = Any
"""Such an array of shape (count, n), with a board in each line."""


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

    def device_bytes(self) -> int | None:
        """The GPU memory that this process holds, or None on the host."""

    def to_host(self, boards: BackendBoards, into: Boards | None = None) -> Boards:
        """For boards that have been verified, and so are finished. It waits for no work in progress."""

    def fetch(self, boards: BackendBoards) -> Boards:
        """The same for any boards, after all the work that is queued."""

    def from_host(self, boards: Boards) -> BackendBoards: ...

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> BackendArray: ...

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> BackendArray: ...

    def fill(self, array: BackendArray, byte: int) -> BackendArray:
        """Sets every byte of a contiguous array, and returns the array."""

    def copy(self, into: BackendArray, source: BackendArray) -> None:
        """Both are contiguous, of one size and type, and do not overlap."""

    def own_queue(self) -> AbstractContextManager[object]:
        """Within the block, this thread's work does not wait for that of others. It is all done when the block ends."""

    def wait(self) -> None:
        """Returns when all the work that this thread has queued is done."""

    def peak(self) -> AbstractContextManager[list[int]]:
        """After the block, the list holds the most bytes that were in use during it."""


class Searcher(Protocol):
    queens_per_second: float  # very roughly; it only sizes benchmarks

    @property
    def overlaps(self) -> bool:
        """Whether searching, copying and writing gain from threads of their own."""

    @property
    def overlaps_verifier(self) -> bool:
        """Whether a band should be verified while the next is searched. One of the two mostly waits for memory."""

    def prepare(self, plan: Plan) -> None:
        """Compiles what the plan needs."""

    def restart_bytes(self, plan: Plan) -> int:
        """Memory that one restart takes, its board and the verification of it included."""

    def best_batch(self, plan: Plan) -> int:
        """Restarts at once beyond which a larger batch is no faster."""

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """Restarts worth running at once when only a few boards are wanted, after `failed_batches` failed batches."""

    def start(self, plan: Plan, keys: Array) -> Restarts:
        """A restart for each key."""

    def band_bytes(self, plan: "Bands") -> int:
        """Memory that placing one band takes, beside its columns and what outlives it."""

    def band_placer(self, plan: "Bands") -> "BandPlacer":
        """For one board. It compiles what it needs."""


class Backend(Protocol):
    """A part is imported when it is first used, since start-up is most of the time of a small job."""

    name: str  # for reports; only `choice.py` goes by it

    def side_by_side(self) -> "tuple[int, Backend]":
        """How many boards of a few bands it makes best at once, and the back end for each of them."""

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
