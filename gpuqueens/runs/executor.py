"""Work that is made of numbered units, and what executes it: this process, or Dask workers.

A unit's result depends on its number alone, so it does not matter who makes it, or how often.
"""

from collections.abc import Generator, Iterable
from typing import Protocol, TypeVar

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop

Piece = TypeVar("Piece", covariant=True)


class Work(Protocol[Piece]):
    """The part of a job that a worker can do. It and its pieces are pickled, to travel to and from workers."""

    @property
    def most_in_task(self) -> int:
        """The most units for one task, as a worker that has done one sees it. Their pieces should fit 64 MB."""

    def least_in_task(self, backend: Backend) -> int:
        """The fewest units that keep a worker with this back end busy, however long they take."""

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[Piece, None, None]:
        """The results of these units, in order. One piece may cover many units. Raises Stop if it cannot go on."""


class Executor(Protocol):
    @property
    def backend_name(self) -> str: ...

    @property
    def fallback(self) -> str | None:
        """Why `auto` passed over a back end."""

    def pieces(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        """What `work.pieces` gives. The ranges may be endless, and closing the generator ends the work."""


class ThisProcess:
    def __init__(self, clock: Clock, backend: Backend, fallback: str | None = None) -> None:
        self._clock, self.backend, self.backend_name, self.fallback = clock, backend, backend.name, fallback

    def pieces(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        return work.pieces(ranges, self.backend, self._clock)


class Unreached:
    """Stands for workers that had not come when the time was up."""

    fallback = None

    def __init__(self, backend_name: str, stop: Stop) -> None:
        self.backend_name, self._stop = backend_name, stop

    def pieces(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        yield from ()
        raise self._stop
