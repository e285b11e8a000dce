"""Hands ranges of numbers to a Dask client, and yields their results in order."""

import asyncio
import collections
import concurrent.futures
import contextlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from gpuqueens import __version__
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error, InputError, UnavailableError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.outcome import Stop
from gpuqueens.exact.parts import COUNT_VERSION
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.cluster.worker import Answer, Order, crowds_of
from gpuqueens.runs.executor import Piece, Work

RELEASE = f"{__version__} (search {SEARCH_VERSION}, count {COUNT_VERSION})"
WORKER_WAIT = 60.0  # seconds with no worker at all, after which the run fails

_TASK_SECONDS = 0.4  # tasks grow until they take this long
_TASKS_PER_THREAD = 3
_POLL, _GRACE_SECONDS, _SETTLE_SECONDS = 0.1, 0.3, 1.0


class _Task(NamedTuple):
    numbers: range
    future: Any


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
        self._name, self._losses = f"gpuqueens{os.urandom(4).hex()}", 0  # for its tasks; and the workers lost so far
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
        tasks, flying = self._tasks(ranges), collections.deque[_Task]()
        self._most_in_task = sys.maxsize
        clock, self._task_size = self._clock, GrowingSize(quick_seconds=_TASK_SECONDS)

        def submit(numbers: range) -> Any:
            arguments = order, numbers, replace(clock.limits, seconds=clock.remaining()), self._crowds
            return self._client.submit(self._entry, *arguments, key=f"{self._name}-{os.urandom(8).hex()}")

        try:
            while True:
                while len(flying) < _TASKS_PER_THREAD * max(1, self._threads) and (numbers := next(tasks, None)):
                    flying.append(_Task(numbers, submit(numbers)))
                if not flying:
                    return
                with clock.phase("wait", limited=False):
                    while (answer := self._result(flying[0].future)) is None:
                        flying[0].future.release()
                        flying[0] = _Task(flying[0].numbers, submit(flying[0].numbers))
                flying[0].future.release()
                self._note(answer, len(flying.popleft().numbers))
                yield from answer.pieces
                if answer.ending is not None:
                    raise self._own(answer.ending)
        finally:
            for future in (*(task.future for task in flying), order):
                with contextlib.suppress(Exception):
                    future.release()
            if flying:
                self._wait_until_idle()

    def _wait_until_idle(self) -> None:
        """A worker that is writing a part finishes it, so give them a moment before the folder is counted or let go."""
        name, end = self._name, time.monotonic() + _SETTLE_SECONDS

        def is_busy(dask_worker: Any) -> bool:
            return any(
                str(task.key).startswith(name) for task in (*dask_worker.state.executing, *dask_worker.state.ready)
            )

        with contextlib.suppress(Exception):
            while (left := end - time.monotonic()) > 0 and self._client.status == "running":
                if not any(self._client.run(is_busy, on_error="ignore", callback_timeout=left).values()):
                    return
                time.sleep(0.02)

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

    def _note(self, answer: Answer, size: int) -> None:
        self._backends.add(answer.backend)
        self.fallback = self.fallback or answer.fallback
        self._clock.add(answer.phases)
        self._task_size.record(size, answer.seconds)
        self._most_in_task = min(self._most_in_task, answer.most_in_task)
        self._task_size.size = min(self._most_in_task, max(self._task_size.size, answer.least_in_task))

    def _result(self, future: Any) -> Answer | None:
        """None if a worker was lost while the answer was being fetched. Dask might then wait for ever."""
        from distributed import KilledWorker

        fetching, losses = None, 0
        try:
            while fetching is None or not fetching.done():
                self._tick()
                self._count_workers()
                if fetching is not None:
                    if self._losses > losses:
                        return None
                    concurrent.futures.wait([fetching], _POLL)
                    continue
                with contextlib.suppress(TimeoutError):
                    future.exception(timeout=_POLL)
                    fetching, losses = self._fetch(future), self._losses
            answer: Answer | str = fetching.result()
        except Error:
            raise
        except KilledWorker:
            raise UnavailableError("workers keep dying on one task; check their memory and logs") from None
        except (concurrent.futures.CancelledError, OSError) as error:
            cause = " ".join(str(error).split())
            raise UnavailableError(f"the Dask scheduler was lost, or cancelled the work: {cause}") from error
        finally:
            if fetching is not None:
                fetching.cancel()
        _refuse_release("a worker", answer)
        assert isinstance(answer, Answer)
        return answer

    def _tick(self) -> None:
        """Workers keep to the time limit themselves, and get a moment past it to hand in what they have."""
        remaining = self._clock.remaining()
        is_in_grace = remaining is not None and remaining > -_GRACE_SECONDS and not self._clock.is_stopped
        self._clock.tick("wait", 0.0, limited=not is_in_grace)

    def _fetch(self, future: Any) -> "concurrent.futures.Future[Any]":
        """Straight from the worker, which is several times faster than through the scheduler."""

        async def fetch() -> Any:
            return await self._client.gather(future, direct=True, asynchronous=True)

        return asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)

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
        self._losses += len(self._crowds.keys() - threads.keys())
        self._threads, self._counted, self._crowds = sum(threads.values()), now, crowds_of(threads)
        if self._threads:
            self._last_worker = now
        elif now - self._last_worker > WORKER_WAIT:
            raise UnavailableError(f"the cluster has had no worker for {WORKER_WAIT:g} s; start one with `dask worker`")


def _refuse_release(who: str, fault: object) -> None:
    if isinstance(fault, str):
        raise UnavailableError(f"{who} has {fault}, and this is gpuqueens {RELEASE}; install the same on both")
