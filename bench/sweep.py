"""Times the candidates for each value of the CUDA back end's Tuning, one value at a time.

Copy the winners to gpuqueens/backends/cuda/tuning.py, and name the GPU there. Every candidate must give
the default's answer, so this is also a test of the kernels at other launch sizes.
"""

import argparse
import dataclasses
import functools
import sys
import zlib
from pathlib import Path

import common

from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.startup import open_backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.problem import Problem
from gpuqueens.diagnostics.timing import seconds_of
from gpuqueens.jobs.count import count_on
from gpuqueens.method import tree
from gpuqueens.sampling.weights import WeightWork
from gpuqueens.search import stream
from gpuqueens.search.bands import BandSearch
from gpuqueens.search.search import Search
from gpuqueens.search.spec import BoardSpec

BACKTRACKED_N = 18
# For each value: the work that it bears on, and what to try beside the default.
CANDIDATES = {
    "team_threads": (["huge"], [64, 128]),
    "mark_bytes": (["large"], [4 << 20, 12 << 20, 48 << 20]),
    "boards_side_by_side": (["middling"], [1, 4, 16, 32]),
    "blocks_per_multiprocessor": (["large"], [2, 4, 8]),
    "block_threads": (["small"], [64, 128]),
    "shared_bytes": (["large"], [0, 48 << 10]),
    "batch_queens": (["small", "large"], [1 << 24, 1 << 25, 1 << 27]),
    "block_budget": (["classic"], [16, 256, 65536]),
    "anneal_offers": (["estimate"], [1 << 15, 1 << 17, 1 << 21]),
    "prefixes": (["backtrack"], [1 << 15, 1 << 19]),  # a tree is split by whole rows; these stop at different ones
    "bursts": (["backtrack"], [1 << 11, 1 << 13, 1 << 17]),
    "join_bytes": (["count"], [8 << 20, 32 << 20, 64 << 20]),
    "join_warps": (["count"], [8, 16]),
    "join_depth": (["count"], [2, 4]),
    "join_steps": (["count"], [1 << 10]),
}


def boards(n, count, start="greedy"):
    """Streams go to the host, as their target asks, and single boards stay on the device."""

    def run(backend):
        job, on_host, answer = BoardSpec(Problem(n), 1, start=start), count > 1, 0
        if job.in_bands:
            search = BandSearch(job, backend, Clock(), on_host, False, count)
        else:
            search = Search(job, backend, Clock(), on_host)
        for block in stream.delivered(search, [range(count)], count, on_host, whole=False):
            answer = zlib.crc32(block.fingerprints.tobytes(), answer)
        return answer

    return run


def backtracked(n):
    return tree.roots(tree.fewest_trees(tree.usable_squares(Problem(n))))


def workloads(tiny):
    def counting(backend):
        return count_on(backend, Problem(7 if tiny else 20))

    def backtracking(backend):
        return backend.counter.count(backtracked(7 if tiny else BACKTRACKED_N))

    def estimating(backend):
        work, count = (WeightWork(Problem(8), 1, 0, 4), 2) if tiny else (WeightWork(Problem(27), 1, 0, 1350), 1 << 18)
        return functools.reduce(
            lambda crc, losses: zlib.crc32(losses, crc), work.pieces([range(count)], backend, Clock()), 0
        )

    others = {"count": counting, "backtrack": backtracking, "estimate": estimating}
    if tiny:
        return dict.fromkeys(("huge", "middling", "small", "large", "classic"), boards(70, 2)) | others
    return {
        "huge": boards(10**9, 1),
        "middling": boards(10**7, 32),
        "small": boards(1000, 1 << 18),
        "large": boards(10**5, 2640),
        "classic": boards(200, 4096, "random"),
        **others,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    parser.add_argument("--tiny", action="store_true", help="only to try the script")
    options = parser.parse_args()
    default, works = open_backend(), workloads(options.tiny)
    defaults = vars(default.tuning)
    assert CANDIDATES.keys() == defaults.keys(), "a value of Tuning has no candidates"
    record, answers, found = common.Record(options.json, gpu=default.device.name), {}, {}

    def best_seconds(work, **change):
        backend = CudaBackend(default.device, dataclasses.replace(default.tuning, **change))

        def run():
            answer = works[work](backend)
            assert answers.setdefault(work, answer) == answer, f"{change} changes the answer on '{work}'"

        return min(seconds_of(run) for _ in range(2))

    for name, (bearing, values) in CANDIDATES.items():
        for work in bearing:
            times = found.setdefault(name, {}).setdefault(work, {})
            for value in (defaults[name], *values):
                try:
                    times[str(value)] = best_seconds(work, **{name: value})
                except OutOfMemoryError as error:
                    record.skip(f"{name} = {value} on '{work}'", error)
                record.note(seconds=found)
            listed = ", ".join(f"{value}: {seconds * 1e3:.1f} ms" for value, seconds in times.items())
            print(f"{name} on '{work}' is best at {min(times, key=times.get, default=None)} ({listed})", flush=True)


if __name__ == "__main__":
    sys.exit(main())
