"""One run from its arguments to its result: what the Python functions and the command line share."""

import contextlib
import os
from collections.abc import Iterable
from typing import Any

from gpuqueens.backends.choice import BACKENDS, choose_backend, thread_count
from gpuqueens.core.arguments import one_of, seconds, whole
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.core.watch import Progress, Status, Stop, Watch
from gpuqueens.method.plans import MAX_RANDOM_START
from gpuqueens.runs.result import Result
from gpuqueens.search import stream
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.job import STARTS, Block, Blocks, Job
from gpuqueens.search.winners import Search

MAX_BOARDS = 2**60


def make_job(
    n: int | Problem, seed: int | None, start: str, batch: int | None, max_restarts: int | None, prove: bool
) -> Job:
    """Checks the arguments, and draws a seed if there is none."""
    problem = as_problem(n)
    if one_of("start", start, STARTS) == "random" and problem.n > MAX_RANDOM_START:
        raise InputError(
            f"the random start takes time in n cubed, and is offered up to n = {MAX_RANDOM_START}; "
            f"use the greedy start for n = {problem.n}"
        )
    if prove:
        from gpuqueens.exact.cp_sat import require_solver

        require_solver()
    return Job(
        problem,
        int.from_bytes(os.urandom(6)) if seed is None else whole("seed", seed, 0, 2**64 - 1),
        start,
        None if batch is None else whole("batch", batch, 1),
        None if max_restarts is None else whole("max_restarts", max_restarts, 0),
        bool(prove),
    )


class Run:
    """Iterate over `blocks()`, then read `result()`."""

    def __init__(
        self,
        job: Job,
        count: int = 1,
        *,
        backend: str = "auto",
        device: int | None = None,
        threads: int | None = None,
        time_limit: float | None = None,
        distinct: bool = False,
        client: Any = None,
        progress: Progress | None = None,
    ) -> None:
        self.job, self.count = job, whole("count", count, 1, MAX_BOARDS)
        self._progress = progress
        self.watch = Watch(seconds("time_limit", time_limit), progress and self._show_progress)
        self.distinct = Distinct() if distinct else None
        self.status: Status | None = None
        self.found = self._restarts = self._swaps = 0
        self._engine = "search"
        self._reason: str | None = None
        self._cluster = self._backend = self._fallback = None
        if client is None:
            with self.watch.phase("compile"):
                self._backend, self._fallback = choose_backend(backend, device, threads)
        else:
            from gpuqueens.runs.cluster.coordinator import Cluster

            if device is not None:
                raise InputError("workers choose their GPUs by CUDA_VISIBLE_DEVICES; leave out the device")
            self._cluster = Cluster(
                client, job, one_of("backend", backend, BACKENDS), thread_count(threads), self.watch
            )

    def blocks(self, ranges: Iterable[range] | None = None, *, on_host: bool = True, wanted: bool = True) -> Blocks:
        """`count` boards out of these numbers, by default from 0 on. Unless `wanted`, they may come empty."""
        if ranges is None:
            ranges = [range(self.count if self.distinct is None else ENDLESS)]
        if self.found == self.count:  # a job that was resumed when it was whole
            self.status = "solved"
            return
        try:
            source = self._source(ranges, on_host, wanted or self.distinct is not None)
            with contextlib.closing(source if self.distinct is None else self.distinct.filter(source)) as blocks:
                for block in filter(len, blocks):
                    if self.found + len(block) > self.count:
                        block = block[: self.count - self.found]
                    self._tally(block)
                    yield block
                    del block
                    self.watch.found_board()
                    if self.found == self.count:
                        return
        except Stop as stop:
            self.stop(stop)

    def stop(self, stop: Stop) -> None:
        self.status, self._reason, self._engine = stop.status, stop.reason, stop.engine
        self._restarts += self.watch.restarts

    def result(self, board: Any = None) -> Result:
        assert self.status is not None
        return Result(
            status=self.status,
            board=board,
            problem=self.job.problem,
            seed=self.job.seed,
            backend=self.backend_name,
            restarts=self._restarts,
            swaps=self._swaps,
            seconds=dict(self.watch.seconds),
            engine=self._engine,
            reason=self._reason,
            fewest_conflicts=self.watch.fewest if self.status == "gave_up" else None,
            fallback=self._fallback if self._cluster is None else self._cluster.fallback,
        )

    @property
    def backend_name(self) -> str:
        if self._cluster is not None:
            return self._cluster.backend_name
        assert self._backend is not None
        return self._backend.name

    def _show_progress(self, phase: str, fraction: float | None, detail: str) -> None:
        assert self._progress is not None
        if self.count == 1:
            self._progress(phase, fraction, detail)
        else:
            self._progress("boards", self.found / self.count, f"{self.found} of {self.count} {detail}")

    def _source(self, ranges: Iterable[range], on_host: bool, wanted: bool) -> Blocks:
        if self._cluster is not None:
            if self.distinct is not None and not is_plain(self.job.problem):
                self.watch.lose_patience()  # a worker cannot tell a new board from a repeat
            return self._cluster.blocks(ranges, wanted)
        assert self._backend is not None
        search = Search(self.job, self._backend, self.watch, on_host)
        return (stream.delivered if on_host else stream.searched)(search, ranges, self.count)

    def _tally(self, block: Block) -> None:
        self.found += len(block)
        self._restarts += int(block.restarts.sum())
        self._swaps += int(block.swaps.sum())
        if block.engine != "search":
            self._engine = block.engine
        if self.found == self.count:
            self.status = "solved"
