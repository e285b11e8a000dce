"""What is asked of a back end. NumPy, native and CUDA each implement these protocols, with equal results."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.plans import Plan

if TYPE_CHECKING:
    from gpuqueens.backends.bands import BandPlacer
    from gpuqueens.method.annealing import Annealing
    from gpuqueens.method.bands import Bands
    from gpuqueens.method.branching import Round, Stacks, Tables
    from gpuqueens.method.colours import Splits
    from gpuqueens.method.tree import Prefixes

BackendArray = Any
"""An array in the back end's own memory."""
BackendBoards = Any
"""A (k, n) array of boards in the back end's own memory."""


@dataclass(frozen=True)
class RestartStates:
    """Where each restart of a batch stands."""

    phase: Array
    swaps: Array
    conflicts: Array  # the fewest reached, or plans.UNKNOWN
    placed: float = 1.0  # the fraction of all queens that are placed


class Restarts(Protocol):
    """A batch of restarts in progress."""

    def advance(self) -> RestartStates:
        """Works for a fraction of a second, or for longer if it calls `tick` that often."""

    def collect(self, into: BackendBoards | None, count: int, slots: Array, places: Array) -> BackendBoards:
        """Copies the board of restart slots[i] to index places[i] of `into`, or of a new array of `count` boards."""


class Memory(Protocol):
    """Where a back end keeps its boards."""

    on_host: bool

    def free_bytes(self) -> int: ...

    def device_bytes(self) -> int | None:
        """The GPU memory that this process holds, or None on the host."""

    def to_host(self, boards: BackendBoards, into: Boards | None = None) -> Boards:
        """Copies boards that have been verified, and so are finished. It does not wait for work in progress."""

    def fetch(self, boards: BackendBoards) -> Boards:
        """Copies any array to the host, after all the work that is queued."""

    def from_host(self, boards: Boards) -> BackendBoards: ...

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> BackendArray: ...

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> BackendArray: ...

    def fill(self, array: BackendArray, byte: int) -> BackendArray:
        """Sets every byte of a contiguous array, and returns the array."""

    def copy(self, into: BackendArray, source: BackendArray) -> None:
        """Copies between contiguous arrays of one size and type, which must not overlap."""

    def own_queue(self) -> AbstractContextManager[object]:
        """Inside this context, this thread's work does not wait for other threads'. It is all done on leaving."""

    def wait(self) -> None:
        """Returns when all the work that this thread has queued is done."""

    def peak(self) -> AbstractContextManager[list[int]]:
        """On leaving this context, its list holds the most bytes that were in use meanwhile."""


class Searcher(Protocol):
    """Runs the restarts of the search, and places bands."""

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
        """The memory that one restart takes, including its board and the verification of it."""

    def best_batch(self, plan: Plan) -> int:
        """The size of batch beyond which a larger one is no faster."""

    def spare_batch(self, plan: Plan, failed_batches: int) -> int:
        """How many restarts are worth running at once when few boards are wanted and this many batches have failed."""

    def start(self, plan: Plan, keys: Array) -> Restarts:
        """Starts a restart for each key."""

    def band_bytes(self, plan: "Bands") -> int:
        """The memory that placing one band takes, apart from its columns and the state carried between bands."""

    def band_placer(self, plan: "Bands") -> "BandPlacer":
        """A placer for the bands of one board. It compiles what it needs."""


class Counter(Protocol):
    """Counts by colour, and counts and lists by backtracking."""

    busy_splits: int  # the fewest splits that keep the whole back end busy, however large they are

    def join(self, splits: "Splits") -> Array:
        """The number of solutions of each of one or more splits, as uint64."""

    def table_bytes(self, entries: int) -> int:
        """The least memory that `join` needs for tables with this many entries."""

    def count(self, roots: "Prefixes") -> int:
        """The weighted number of leaves of a forest."""

    def complete(self, roots: "Prefixes") -> Iterator[Boards]:
        """Yields every leaf of one tree as a board, in lexicographic order. The root must have a path."""


@dataclass(frozen=True)
class Annealed:
    """How each annealed restart of a batch ended. The arrays are on the host."""

    columns: Array  # (restarts, free rows) uint32
    weight_loss: Array  # minus the log weight, in fixed point: the weight is exp(-weight_loss / annealing.UNIT)
    swaps: Array
    conflicts: Array

    @classmethod
    def from_states(cls, columns: Array, states: Array) -> "Annealed":
        """`states` is a structured array of the `AnnealState` of `kernels/anneal.h`."""
        return cls(columns, *(states[name].view(np.int64) for name in ("weight_loss", "swaps", "conflicts")))


class Annealer(Protocol):
    """Runs the annealed restarts of uniform boards and estimates."""

    def prepare(self) -> None:
        """Compiles what annealing needs."""

    def restart_bytes(self, plan: "Annealing") -> int: ...

    def spare_batch(self, plan: "Annealing") -> int:
        """How many restarts take hardly longer than one."""

    def best_batch(self, plan: "Annealing") -> int:
        """The size of batch beyond which a larger one is no faster."""

    def anneal(self, plan: "Annealing", keys: Array, starts: Array | None = None) -> Annealed:
        """Runs a restart for each key to its end. Restart i begins from starts[i], or else a random permutation."""


class Brancher(Protocol):
    """Makes the steps of the complete search."""

    def __call__(self, tables: "Tables", stacks: "Stacks", running: Array, steps: int, room: int) -> "Round":
        """Plays a round. Each running stack makes `steps` steps, but stops at `room` solutions unless that is 0."""


class Backend(Protocol):
    """One back end. Each member is imported on first use, because start-up is most of the time of a small job."""

    name: str  # for reports; only `choice.py` makes decisions by it

    def side_by_side(self) -> "tuple[int, Backend]":
        """How many boards of a few bands it is best to make at once, and the back end to use for each."""

    @property
    def memory(self) -> Memory: ...

    @property
    def searcher(self) -> Searcher: ...

    @property
    def verifier(self) -> Verifier: ...

    @property
    def counter(self) -> Counter: ...

    @property
    def annealer(self) -> Annealer: ...

    @property
    def brancher(self) -> Brancher: ...
