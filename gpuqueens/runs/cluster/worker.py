"""What a Dask worker runs: one range of board numbers, by the same code as a single process."""

import pickle
import time
from dataclasses import dataclass, field, replace
from typing import Any

from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.watch import Stop, Watch
from gpuqueens.search import stream
from gpuqueens.search.job import Block, Job
from gpuqueens.search.winners import Search


@dataclass(frozen=True)
class Order:
    job: Job
    backend: str
    wanted: bool  # whether the boards themselves are to be sent back


@dataclass
class Answer:
    backend: str
    fallback: str | None
    watch: Watch
    blocks: list[Block] = field(default_factory=list)
    ending: Stop | None = None
    seconds: float = 0.0


def work(pickled_order: bytes, numbers: range, time_limit: float | None, worker: Any) -> Answer:
    order: Order = pickle.loads(pickled_order)
    task = worker.state.tasks.get(worker.get_current_task())

    def stop_if_abandoned(*progress: object) -> None:
        watch.cancelled = task is not None and task.state == "cancelled"

    watch = Watch(time_limit, stop_if_abandoned)
    with watch.phase("compile"):
        backend, fallback = choose_backend(order.backend)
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
