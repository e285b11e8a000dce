"""Hands ranges of board numbers to a Dask client, and yields their boards in order.

A board depends on its number alone, so it does not matter which worker finds it, or whether Dask runs
a lost task again.
"""

import collections
import contextlib
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from gpuqueens import __version__
from gpuqueens.core.arrays import Tick
from gpuqueens.core.errors import Error, InputError, UnavailableError
from gpuqueens.core.watch import Watch
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.cluster.worker import Answer, Order, crowds_of
from gpuqueens.search.job import Blocks, Job

RELEASE = f"{__version__} (search {SEARCH_VERSION})"
WORKER_WAIT = 60.0  # seconds with no worker at all, after which the run fails

_TASK_SECONDS = 0.4  # tasks grow until they take this long
_TASK_QUEENS = 1 << 24  # or their boards reach 64 MB
_TASKS_PER_THREAD = 3
_POLL = 0.1


def _entry_point(release: str) -> Callable[..., Any]:
    """A function that travels by value, so that it can report a worker whose gpuqueens differs or is missing."""

    def gpuqueens_boards(*arguments: Any) -> Any:
        try:
            import gpuqueens
        except ImportError:
            return "no gpuqueens"
        try:
            from gpuqueens.runs.cluster.coordinator import RELEASE as found
        except ImportError:  # its modules lie elsewhere
            found = getattr(gpuqueens, "__version__", "of no known version")
        if found != release:
            return f"gpuqueens {found}"
        if not arguments:
            return None
        from distributed import get_worker

        from gpuqueens.runs.cluster.worker import work

        order, numbers, time_limit, crowds = arguments
        return work(order, numbers, time_limit, crowds, get_worker())

    return gpuqueens_boards


class Cluster:
    def __init__(self, client: Any, job: Job, backend: str, threads: int | None, watch: Watch) -> None:
        if not hasattr(client, "scheduler_info"):
            raise InputError(f"client must be a distributed.Client, not {type(client).__name__}")
        self._client, self._job, self._backend, self._watch = client, job, backend, watch
        self._threads_each = threads
        self._crowds: dict[str, int] = {}
        self._entry = _entry_point(RELEASE)
        self._backends: set[str] = set()
        self.fallback: str | None = None
        self._threads, self._counted, self._last_worker = 0, 0.0, time.monotonic()
        self._task_size = 1
        with contextlib.suppress(OSError):  # a worker that does not answer now is checked by its first task
            for address, fault in client.run(self._entry, on_error="ignore", callback_timeout=10).items():
                _refuse_release(f"the worker at {address}", fault)
            self._count_workers()

    @property
    def backend_name(self) -> str:
        return "+".join(sorted(self._backends)) or self._backend

    def blocks(self, ranges: Iterable[range], wanted: bool) -> Blocks:
        # A task and not scattered data, so that Dask can make it again after a worker dies.
        order = self._client.submit(
            bytes, pickle.dumps(Order(self._job, self._backend, self._threads_each, wanted)), pure=False
        )
        tasks, flying = self._tasks(ranges), collections.deque[Any]()
        try:
            while True:
                while len(flying) < _TASKS_PER_THREAD * max(1, self._threads) and (numbers := next(tasks, None)):
                    limit = self._watch.remaining()
                    flying.append(self._client.submit(self._entry, order, numbers, limit, self._crowds, pure=False))
                if not flying:
                    return
                with self._watch.phase("wait") as tick:
                    answer = self._result(flying[0], tick)
                flying.popleft().release()
                self._note(answer)
                yield from answer.blocks
                if answer.ending is not None:
                    self._watch.check()  # a worker's time limit is only what was left of ours
                    self._watch.restarts, self._watch.fewest = answer.watch.restarts, answer.watch.fewest
                    raise answer.ending
        finally:
            for future in (*flying, order):
                with contextlib.suppress(Exception):
                    future.release()

    def _tasks(self, ranges: Iterable[range]) -> Iterator[range]:
        for numbers in ranges:
            while numbers:
                size = min(self._task_size, -(-len(numbers) // max(1, self._threads)))
                yield numbers[:size]
                numbers = numbers[size:]

    def _note(self, answer: Answer) -> None:
        self._backends.add(answer.backend)
        self.fallback = self.fallback or answer.fallback
        for phase, seconds in answer.watch.seconds.items():
            self._watch.seconds[phase] += seconds
        if answer.seconds < _TASK_SECONDS:
            most = max(1, _TASK_QUEENS // self._job.problem.n)
            self._task_size = min(most, max(self._task_size, 4 * sum(map(len, answer.blocks))))

    def _result(self, future: Any, tick: Tick) -> Answer:
        from distributed import KilledWorker

        while True:
            tick(0.0)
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
