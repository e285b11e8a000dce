"""What a Dask worker runs: one range of board numbers, by the same code as a single process."""

import collections
import pickle
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.cores import MAX_THREADS, usable_cores
from gpuqueens.core.watch import Stop, Watch
from gpuqueens.search import stream
from gpuqueens.search.job import Block, Job
from gpuqueens.search.winners import Search


@dataclass(frozen=True)
class Order:
    job: Job
    backend: str
    threads: int | None
    wanted: bool  # whether the boards themselves are to be sent back


@dataclass
class Answer:
    backend: str
    fallback: str | None
    watch: Watch
    blocks: list[Block] = field(default_factory=list)
    ending: Stop | None = None
    seconds: float = 0.0


def crowds_of(workers: Mapping[str, int]) -> dict[str, int]:
    """From the tasks that each worker runs at once, those that run at once on its host."""
    from distributed.comm import get_address_host

    on_host = collections.Counter[str]()
    for address, tasks in workers.items():
        on_host[get_address_host(address)] += tasks
    return {address: on_host[get_address_host(address)] for address in workers}


def work(
    pickled_order: bytes, numbers: range, time_limit: float | None, crowds: Mapping[str, int], worker: Any
) -> Answer:
    order: Order = pickle.loads(pickled_order)
    task = worker.state.tasks.get(worker.get_current_task())

    def stop_if_abandoned(*progress: object) -> None:
        watch.cancelled = task is not None and task.state == "cancelled"

    # A worker that joined since the coordinator last counted takes one core.
    threads = order.threads or max(1, usable_cores() // crowds.get(worker.address, MAX_THREADS))
    watch = Watch(time_limit, stop_if_abandoned)
    with watch.phase("compile"):
        backend, fallback = choose_backend(order.backend, threads=threads)
    answer, began = Answer(backend.name, fallback, watch), time.monotonic()
    try:
        search = Search(order.job, backend, watch)
        for block in (stream.delivered if order.wanted else stream.searched)(search, [numbers], len(numbers)):
            answer.blocks.append(block if order.wanted else replace(block, boards=block.numbers[:, None][:, :0]))
            watch.found_board()
    except Stop as stop:
        answer.ending = Stop(stop.status, stop.reason, stop.engine)
    answer.seconds, watch.progress = time.monotonic() - began, None
    return answer
