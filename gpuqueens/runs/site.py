"""Work made of numbered pieces, and where it is done: in this process, or on Dask workers.

A piece's result depends on its number alone, so it does not matter who makes it, or how often.
"""

from collections.abc import Generator, Iterable
from typing import Any, Protocol, TypeVar

from gpuqueens.backends.choice import BACKENDS, choose_backend, thread_count
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import one_of
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop

Piece = TypeVar("Piece", covariant=True)


class Work(Protocol[Piece]):
    """It and its results are pickled, to and from workers."""

    @property
    def most_in_task(self) -> int:
        """The most numbers that a worker is given at once. Their results should fit 64 MB."""

    def least_in_task(self, backend: Backend) -> int:
        """The fewest that keep such a worker busy, however long they take."""

    def results(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[Piece, None, None]:
        """In the order of the numbers; one may cover several. Raises Stop where it cannot go on."""


class Site(Protocol):
    @property
    def backend_name(self) -> str: ...

    @property
    def fallback(self) -> str | None:
        """Why `auto` passed over a back end."""

    def results(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        """As `work.results` gives them. The ranges may be endless; closing the generator ends the work."""


class ThisProcess:
    def __init__(self, clock: Clock, backend: Backend, fallback: str | None = None) -> None:
        self._clock, self.backend, self.backend_name, self.fallback = clock, backend, backend.name, fallback

    def results(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        return work.results(ranges, self.backend, self._clock)


class Unreached:
    """Workers that had not come when the time was up."""

    fallback = None

    def __init__(self, backend_name: str, stop: Stop) -> None:
        self.backend_name, self._stop = backend_name, stop

    def results(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        yield from ()
        raise self._stop


def open_here(
    clock: Clock, backend: str, device: int | None, threads: int | None, slower_on_gpu: str | None = None
) -> ThisProcess:
    with clock.phase("compile"):
        return ThisProcess(clock, *choose_backend(backend, device, threads, slower_on_gpu))


def open_site(
    clock: Clock,
    backend: str,
    device: int | None,
    threads: int | None,
    client: Any = None,
    slower_on_gpu: str | None = None,
) -> Site:
    """The workers of a Dask client, or with none this process."""
    if client is None:
        return open_here(clock, backend, device, threads, slower_on_gpu)
    from gpuqueens.runs.cluster.coordinator import Cluster

    if device is not None:
        raise InputError("workers choose their GPUs by CUDA_VISIBLE_DEVICES; leave out the device")
    return Cluster(client, one_of("backend", backend, BACKENDS), thread_count(threads), clock)
