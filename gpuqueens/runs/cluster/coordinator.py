"""Hands ranges of numbers to a Dask client, and yields their results in order."""

import collections
import contextlib
import pickle
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from gpuqueens import __version__
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error, InputError, UnavailableError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.outcome import Stop
from gpuqueens.core.ticks import tick
from gpuqueens.exact.parts import COUNT_VERSION
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.cluster.worker import Answer, Order, crowds_of
from gpuqueens.runs.executor import Piece, Work

RELEASE = f"{__version__} (search {SEARCH_VERSION}, count {COUNT_VERSION})"
WORKER_WAIT = 60.0  # seconds with no worker at all, after which the run fails

_TASK_SECONDS = 0.4  # tasks grow until they take this long
_TASKS_PER_THREAD = 3
_POLL = 0.1


def _entry_point(release: str) -> Callable[..., Any]:
    """A function that travels by value, so that it can report a worker whose gpuqueens differs or is missing."""

    def gpuqueens_work(*arguments: Any) -> Any:
        try:
            from gpuqueens.runs.cluster.coordinator import RELEASE as found
        except ImportError:
            return "no gpuqueens, or one that is too old to say its version"
        if found != release:
            return f"gpuqueens {found}"
        if not arguments:
            return None
        from distributed import get_worker

        from gpuqueens.runs.cluster.worker import work

        order, numbers, limits, crowds = arguments
        return work(order, numbers, limits, crowds, get_worker())

    return gpuqueens_work


class Cluster:
    """An `Executor` whose work is done by the workers of a Dask client."""

    def __init__(self, client: Any, backend: str, threads: int | None, clock: Clock) -> None:
        if not hasattr(client, "scheduler_info"):
            raise InputError(f"client must be a distributed.Client, not {type(client).__name__}")
        self._client, self._backend, self._clock = client, backend, clock
        self._threads_each = threads
        self._crowds: dict[str, int] = {}
        self._entry = _entry_point(RELEASE)
        self._backends: set[str] = set()
        self.fallback: str | None = None
        self._threads, self._counted, self._last_worker = 0, 0.0, time.monotonic()
        self._task_size = GrowingSize(quick_seconds=_TASK_SECONDS)
        with contextlib.suppress(OSError):  # a worker that does not answer now is checked by its first task
            for address, fault in client.run(self._entry, on_error="ignore", callback_timeout=10).items():
                _refuse_release(f"the worker at {address}", fault)
            self._count_workers()

    @property
    def backend_name(self) -> str:
        return "+".join(sorted(self._backends)) or self._backend

    def pieces(self, work: Work[Piece], ranges: Iterable[range]) -> Generator[Piece, None, None]:
        # A task and not scattered data, so that Dask can make it again after a worker dies.
        order = self._client.submit(bytes, pickle.dumps(Order(work, self._backend, self._threads_each)), pure=False)
        tasks, flying, sizes = self._tasks(ranges), collections.deque[Any](), collections.deque[int]()
        clock, self._task_size = self._clock, GrowingSize(quick_seconds=_TASK_SECONDS)
        try:
            while True:
                while len(flying) < _TASKS_PER_THREAD * max(1, self._threads) and (numbers := next(tasks, None)):
                    limits = replace(clock.limits, seconds=clock.remaining())
                    flying.append(self._client.submit(self._entry, order, numbers, limits, self._crowds, pure=False))
                    sizes.append(len(numbers))
                if not flying:
                    return
                with clock.phase("wait"):
                    answer = self._result(flying[0])
                flying.popleft().release()
                self._note(answer, sizes.popleft(), work.most_in_task)
                yield from answer.pieces
                if answer.ending is not None:
                    raise self._own(answer.ending)
        finally:
            for future in (*flying, order):
                with contextlib.suppress(Exception):
                    future.release()

    def _tasks(self, ranges: Iterable[range]) -> Iterator[range]:
        for numbers in ranges:
            while numbers:
                size = min(self._task_size.size, -(-len(numbers) // max(1, self._threads)))
                yield numbers[:size]
                numbers = numbers[size:]

    def _own(self, ending: Stop) -> Stop:
        """A worker's time limit is only what was left of ours, so the reason is put in our terms."""
        try:
            self._clock.check()
        except Stop as stop:
            if ending.status == "gave_up":
                return stop.after(ending.restarts, ending.fewest_conflicts)
        return ending

    def _note(self, answer: Answer, size: int, most: int) -> None:
        self._backends.add(answer.backend)
        self.fallback = self.fallback or answer.fallback
        self._clock.add(answer.phases)
        self._task_size.record(size, answer.seconds)
        self._task_size.size = min(most, max(self._task_size.size, answer.least_in_task))

    def _result(self, future: Any) -> Answer:
        from distributed import KilledWorker

        while True:
            tick()
            try:
                self._count_workers()
                # Fetching is not timed: a large answer on a slow link may take longer than a poll.
                future.exception(timeout=_POLL)
                answer: Answer | str = future.result()
            except TimeoutError:
                continue
            except Error:
                raise
            except KilledWorker:
                raise UnavailableError("workers keep dying on one task; check their memory and logs") from None
            except (CancelledError, OSError) as error:
                cause = " ".join(str(error).split())
                raise UnavailableError(f"the Dask scheduler was lost, or cancelled the work: {cause}") from error
            _refuse_release("a worker", answer)
            assert isinstance(answer, Answer)
            return answer

    def _count_workers(self) -> None:
        now = time.monotonic()
        if now - self._counted < 1:
            return
        client = self._client
        if client.status != "running":
            raise OSError(f"the client is {client.status}")
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=10)
        except TimeoutError:
            raise OSError("it did not answer for 10 s") from None
        self._threads, self._counted, self._crowds = sum(threads.values()), now, crowds_of(threads)
        if self._threads:
            self._last_worker = now
        elif now - self._last_worker > WORKER_WAIT:
            raise UnavailableError(f"the cluster has had no worker for {WORKER_WAIT:g} s; start one with `dask worker`")


def _refuse_release(who: str, fault: object) -> None:
    if isinstance(fault, str):
        raise UnavailableError(f"{who} has {fault}, and this is gpuqueens {RELEASE}; install the same on both")
