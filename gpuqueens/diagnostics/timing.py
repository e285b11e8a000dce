"""Times a back end on this machine. Every time includes verification, and the copy to the host."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.problem import Problem
from gpuqueens.jobs.boards import BoardJob
from gpuqueens.method import plans
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.spec import BoardSpec

SMALL_SIZES = (50, 100, 200, 500, 1000, 1500, 2000, 3000)
_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 0.5, 3, 25  # for one board, and about as long for a stream


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def default_sizes(backend: Backend) -> list[int]:
    """Powers of ten go up to a board that takes a few seconds."""
    large = (10**power for power in range(4, 10))
    return [*SMALL_SIZES, *(n for n in large if n < 5 * backend.searcher.queens_per_second)]


def compile_seconds(backend: Backend) -> float:
    """The time to compile the search, or load it from the cache. Call it first."""
    return seconds_of(lambda: backend.searcher.prepare(plans.descent(8)))


def _run(n: int, count: int, seed: int, backend: Backend) -> None:
    Run(BoardJob(BoardSpec(Problem(n), seed, count)), Settings(), lambda: BoardSink(count), backend=backend).finish()


def stream_seconds(n: int, count: int, backend: str, seed: int = 1, **choice: Any) -> float:
    return seconds_of(lambda: _run(n, count, seed, choose_backend(backend, **choice)[0]))


def measure(n: int, backend: Backend) -> dict[str, Any]:
    def one_board(seed: int) -> float:
        return seconds_of(lambda: _run(n, 1, seed, backend))

    with backend.memory.peak() as peak:
        warm_up = one_board(0)
    times: list[float] = []
    while len(times) < _FEWEST_RUNS or (len(times) < _MOST_RUNS and sum(times) < _SECONDS):
        times.append(one_board(len(times) + 1))
    median, count = (
        statistics.median(times),
        min(1 << 21, int(_SECONDS * backend.searcher.queens_per_second) // max(n, 128)),
    )
    rate = count / seconds_of(lambda: _run(n, count, 1, backend)) if count > 1 else 1 / median
    return {
        "backend": backend.name,
        "n": n,
        "runs": len(times),
        "median_seconds": median,
        "min_seconds": min(times),
        "max_seconds": max(times),
        "ns_per_queen": median / n * 1e9,
        "boards_per_second": rate,
        "peak_bytes": peak[0],
        "warm_up_seconds": warm_up,
    }
