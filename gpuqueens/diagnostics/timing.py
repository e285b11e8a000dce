"""Times a back end on this machine. Every time includes verification, and the copy to the host."""

import contextlib
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

from gpuqueens.api import solve, solve_many
from gpuqueens.backends.choice import choose_backend
from gpuqueens.method import plans

SMALL_SIZES = (50, 100, 200, 500, 1000, 1500, 2000, 3000)
DEFAULT_SIZES = {
    "numpy": (*SMALL_SIZES, *(10**power for power in range(4, 8))),
    "native": (*SMALL_SIZES, *(10**power for power in range(4, 9))),
    "cuda": (*SMALL_SIZES, *(10**power for power in range(4, 10))),
}
_STREAM_QUEENS = {"numpy": 1 << 21, "native": 1 << 24, "cuda": 1 << 29}  # in the run that measures boards a second
_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 0.5, 3, 25  # for one board


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compile_seconds(backend: str, device: int | None = None) -> float:
    """The time to start a back end and compile its search, or load it from the cache. Call it first."""
    return seconds_of(lambda: choose_backend(backend, device)[0].searcher.prepare(plans.descent(8)))


def stream_seconds(n: int, count: int, backend: str, seed: int = 1, **where: Any) -> float:
    return seconds_of(lambda: sum(map(len, solve_many(n, count, seed=seed, backend=backend, **where))))


def measure(n: int, backend: str, device: int | None = None, threads: int | None = None) -> dict[str, Any]:
    def one_board(seed: int) -> float:
        return seconds_of(lambda: solve(n, seed=seed, backend=backend, device=device, threads=threads))

    with _peak_bytes(backend, device) as peak:
        warm_up = one_board(0)
    times: list[float] = []
    while len(times) < _FEWEST_RUNS or (len(times) < _MOST_RUNS and sum(times) < _SECONDS):
        times.append(one_board(len(times) + 1))
    median, count = statistics.median(times), min(1 << 21, _STREAM_QUEENS[backend] // max(n, 128))
    rate = count / stream_seconds(n, count, backend, device=device, threads=threads) if count > 1 else 1 / median
    return {
        "backend": backend,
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


@contextlib.contextmanager
def _peak_bytes(backend: str, device: int | None) -> Iterator[list[int]]:
    """Afterwards the list holds the peak: of the allocations on the host, or of CuPy's pool on the GPU."""
    peak: list[int] = []
    if backend == "cuda":
        from gpuqueens.backends.cuda.startup import open_backend

        gpu = open_backend(device or 0).device
        before = gpu.pool_bytes(release=True)
        yield peak
        peak.append(gpu.pool_bytes() - before)
        return
    tracemalloc.start()
    try:
        yield peak
        peak.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
