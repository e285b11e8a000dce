"""What the search asks of a back end. NumPy, native and CUDA each answer it, with equal results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.method.plans import Plan

if TYPE_CHECKING:
    from gpuqueens.method.tree import Prefixes

Held = Any
"""A (count, n) uint32 array of boards, in the back end's own memory."""


@dataclass(frozen=True)
class Report:
    """Where each restart of a batch stands."""

    phase: Array
    swaps: Array
    conflicts: Array  # the fewest reached, or plans.UNKNOWN
    placed: float = 1.0  # fraction of all queens


class Restarts(Protocol):
    """A batch of restarts in progress."""

    def advance(self) -> Report:
        """Works for a fraction of a second, or for longer while it calls the batch's tick as often."""

    def collect(self, into: Held | None, count: int, slots: Array, places: Array) -> Held:
        """Puts the boards of restarts `slots` on lines `places` of `into`, or of a new array of `count`."""


class Backend(Protocol):
    name: str
    on_host: bool  # whether it works in the host's memory

    @property
    def overlaps(self) -> bool:
        """Whether searching, copying and writing gain from threads of their own."""

    def prepare(self, plan: Plan) -> None:
        """Compiles what the plan needs."""

    def free_bytes(self) -> int: ...

    def restart_bytes(self, plan: Plan) -> int:
        """Memory that one restart takes, its board and the verification of it included."""

    def best_batch(self, plan: Plan) -> int:
        """Restarts at once beyond which a larger batch is no faster."""

    def spare_batch(self, plan: Plan, wave: int) -> int:
        """Restarts worth running at once when only a few boards are wanted, after `wave` failed batches."""

    def start(self, plan: Plan, keys: Array, tick: Tick) -> Restarts:
        """A restart for each key."""

    def valid(self, boards: Held, tick: Tick) -> Array:
        """Which boards are solutions, by code that the search does not use."""

    def valid_host_boards(self, boards: Array, tick: Tick) -> Array:
        """The same for boards on the host, of any integer type."""

    def to_host(self, boards: Held, tick: Tick) -> Boards: ...

    def from_host(self, boards: Boards) -> Held: ...

    def count(self, roots: "Prefixes", tick: Tick) -> int:
        """The weighted number of leaves of a forest."""

    def complete(self, roots: "Prefixes", tick: Tick) -> Iterator[Boards]:
        """Every leaf of one tree whose root has a path, as boards in lexicographic order."""
