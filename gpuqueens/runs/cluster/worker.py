"""What a Dask worker runs: one range of numbers, by the same code as a single process."""

import collections
import pickle
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.cores import MAX_THREADS, usable_cores
from gpuqueens.core.outcome import Stop
from gpuqueens.runs.executor import Work


@dataclass(frozen=True)
class Order:
    work: Work[Any]
    backend: str
    threads: int | None


@dataclass(frozen=True)
class Answer:
    backend: str
    fallback: str | None
    pieces: list[Any]
    ending: Stop | None
    phases: dict[str, float]  # seconds
    seconds: float  # in all, but for starting the back end
    least_in_task: int
    most_in_task: int


def crowds_of(workers: Mapping[str, int]) -> dict[str, int]:
    """From the tasks that each worker runs at once, those that run at once on its host."""
    from distributed.comm import get_address_host

    on_host = collections.Counter[str]()
    for address, tasks in workers.items():
        on_host[get_address_host(address)] += tasks
    return {address: on_host[get_address_host(address)] for address in workers}


def work(pickled_order: bytes, numbers: range, limits: Limits, crowds: Mapping[str, int], worker: Any) -> Answer:
    order: Order = pickle.loads(pickled_order)
    task = worker.state.tasks.get(worker.get_current_task())

    def stop_if_abandoned(*progress: object) -> None:
        if task is not None and task.state == "cancelled":
            clock.stop()

    # A worker that joined since the coordinator last counted takes one core.
    threads = order.threads or max(1, usable_cores() // crowds.get(worker.address, MAX_THREADS))
    clock = Clock(limits, stop_if_abandoned)
    with clock.phase("compile"):
        backend, fallback = choose_backend(order.backend, threads=threads)
    pieces, ending, began = [], None, time.monotonic()
    try:
        for piece in order.work.pieces([numbers], backend, clock):
            pieces.append(piece)
            clock.reset_stall()
    except Stop as stop:
        ending = stop.with_traceback(None)
    seconds, least = time.monotonic() - began, order.work.least_in_task(backend)
    return Answer(backend.name, fallback, pieces, ending, clock.seconds(), seconds, least, order.work.most_in_task)
