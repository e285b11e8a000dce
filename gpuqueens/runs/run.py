"""A run for boards, from its job to its result: what the Python functions and the command line share."""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.outcome import Status, Stop
from gpuqueens.runs.result import Result
from gpuqueens.runs.sinks import Sink
from gpuqueens.runs.site import Site
from gpuqueens.search import stream
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.job import Block, Blocks, Job
from gpuqueens.search.search import Search


@dataclass(frozen=True)
class _BoardWork:
    job: Job
    count: int
    on_host: bool
    needs_boards: bool

    @property
    def most_in_task(self) -> int:
        return max(1, (1 << 24) // self.job.problem.n)

    def least_in_task(self, backend: Backend) -> int:
        if self.job.sweeps is None:
            return 1
        from gpuqueens.sampling.uniform import UniformSource

        return UniformSource.least_block(self.job, backend, self.job.sweeps)

    def results(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Blocks:
        source: stream.Source
        if self.job.sweeps is None:
            source = Search(self.job, backend, clock, self.on_host)
        else:
            from gpuqueens.sampling.uniform import UniformSource

            source = UniformSource(self.job, backend, clock, self.job.sweeps)
        ranges = iter(ranges)
        ahead = list(itertools.islice(ranges, 2))  # a worker has one range, which may be a small part of the job
        count = min(self.count, len(ahead[0])) if len(ahead) == 1 else self.count
        move = stream.delivered if self.on_host and self.needs_boards else stream.searched
        with contextlib.closing(move(source, itertools.chain(ahead, ranges), count)) as blocks:
            yield from blocks if self.needs_boards else map(_without_boards, blocks)


def _without_boards(block: Block) -> Block:
    return replace(block, boards=block.numbers[:, None][:, :0])


class Run:
    """Call `deliver`, or iterate over `blocks`; then read `result`. The sink says which boards are missing."""

    def __init__(self, job: Job, sink: Sink, site: Site, clock: Clock) -> None:
        self.job, self.sink, self.clock, self._site = job, sink, clock, site
        self.found, self._restarts, self._swaps, self._engine = sink.resumed, 0, 0, "search"
        self._stop: Stop | None = None

    @property
    def status(self) -> Status | None:
        """None while more may come."""
        if self._stop is not None:
            return self._stop.status
        return "solved" if self.found == self.sink.count else None

    def blocks(self, *, on_host: bool = True, needs_boards: bool = True) -> Blocks:
        if self.status is not None:
            return
        count, distinct = (
            self.sink.count,
            Distinct(self.job.up_to_symmetry, self._census) if self.job.distinct else None,
        )
        try:
            with self.clock.phase("verify", limited=False) as tick:
                ranges = self.sink.missing(distinct, tick)
            work = _BoardWork(self.job, count, on_host, needs_boards or distinct is not None)
            source = self._site.results(work, ranges)
            with contextlib.closing(source if distinct is None else distinct.filter(source)) as blocks:
                for block in filter(len, blocks):
                    if self.found + len(block) > count:
                        block = block[: count - self.found]
                    self._tally(block)
                    yield block
                    del block
                    self.clock.reset_stall()
                    if self.found == count:
                        return
        except Stop as stop:
            self._stop = stop
        except Exception as error:
            self.abandon(f"stopped by an error: {error}")
            raise

    def deliver(self, each: Callable[[Block], object] | None = None) -> None:
        """Runs the search into the sink, and keeps the whole boards however it ends. `each` sees them too."""
        sink, writing = self.sink, False
        try:
            with contextlib.closing(self.blocks(needs_boards=sink.needs_boards or each is not None)) as blocks:
                for block in blocks:
                    writing = True
                    with self.clock.phase("write", limited=False) as tick:
                        sink.write(block, tick)
                    writing = False
                    if each is not None:
                        each(block)
                    del block
            writing = True
            with self.clock.phase("write", limited=False):
                sink.commit()
        except BaseException as error:
            fault, kept = isinstance(error, Exception), False
            self._stop = Stop("gave_up", "stopped by an error" if fault else str(error) or "interrupted")
            # A full disk must not put a shorter file in the place of an older one.
            if not (writing and fault and sink.replaces_file):
                with contextlib.suppress(UnavailableError, OSError):
                    sink.commit()
                    kept = True
            self.found = sink.written if kept else sink.resumed
            raise

    def abandon(self, reason: str) -> None:
        if self.status is None:
            self._stop = Stop("gave_up", reason)

    def result(self, board: object = None) -> Result:
        assert self.status is not None
        stop = self._stop
        return Result(
            status=self.status,
            board=board,
            problem=self.job.problem,
            seed=self.job.seed,
            backend=self._site.backend_name,
            restarts=self._restarts + (stop.restarts if stop else 0),
            swaps=self._swaps,
            seconds=self.clock.seconds(),
            engine=stop.engine if stop else self._engine,
            reason=stop.reason if stop else None,
            fewest_conflicts=stop.fewest_conflicts if stop and stop.status == "gave_up" else None,
            fallback=self._site.fallback,
        )

    def _census(self, most: int) -> float:
        from gpuqueens.search.census import census

        with self.clock.phase("search") as tick:
            return census(self.job.problem, self.job.up_to_symmetry, tick, most)

    def _tally(self, block: Block) -> None:
        self.found += len(block)
        self._restarts += int(block.restarts.sum())
        self._swaps += int(block.swaps.sum())
        if block.engine != "search":
            self._engine = block.engine
