"""A run for boards, from its job to its result: what the Python functions and the command line share."""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gpuqueens.backends.protocol import Backend
from gpuqueens.check import fingerprint
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.outcome import Status, Stop
from gpuqueens.runs.result import Result
from gpuqueens.runs.sinks import Sink
from gpuqueens.runs.site import Site, ThisProcess
from gpuqueens.search import stream
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.job import Block, Blocks, Job
from gpuqueens.search.search import Search

if TYPE_CHECKING:
    from gpuqueens.search.bands import StoredBands


@dataclass(frozen=True)
class _BoardWork:
    job: Job
    count: int
    on_host: bool
    needs_boards: bool
    whole: bool  # whether the bands of a large board must be put together
    stored: "StoredBands | None" = None

    @property
    def most_in_task(self) -> int:
        return max(1, (1 << 24) // self.job.problem.n)

    def least_in_task(self, backend: Backend) -> int:
        if self.job.sweeps is None:
            return 1
        from gpuqueens.sampling.uniform import UniformSource

        return UniformSource.least_block(self.job, backend, self.job.sweeps)

    def results(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Blocks:
        ranges = iter(ranges)
        ahead = list(itertools.islice(ranges, 2))  # a worker has one range, which may be a small part of the job
        count = min(self.count, len(ahead[0])) if len(ahead) == 1 else self.count
        source: stream.Source
        if self.job.in_bands:
            from gpuqueens.search.bands import BandSearch

            on_host, whole = self.on_host and self.needs_boards, self.whole and self.needs_boards
            source = BandSearch(self.job, backend, clock, on_host, whole, count, self.stored)
        elif self.job.sweeps is None:
            source = Search(self.job, backend, clock, self.on_host)
        else:
            from gpuqueens.sampling.uniform import UniformSource

            source = UniformSource(self.job, backend, clock, self.job.sweeps)
        ranges = itertools.chain(ahead, ranges)
        if self.needs_boards:
            yield from stream.delivered(source, ranges, count, self.on_host, self.whole)
            return
        with contextlib.closing(stream.searched(source, ranges, count)) as blocks:
            yield from map(_without_boards, blocks)


def _without_boards(block: Block) -> Block:
    return replace(block, boards=block.numbers[:, None][:, :0])


class Run:
    """Call `deliver`, or iterate over `blocks`; then read `result`. The sink says which boards are missing."""

    def __init__(self, job: Job, sink: Sink, site: Site, clock: Clock) -> None:
        self.job, self.sink, self.clock, self._site = job, sink, clock, site
        self.found, self._restarts, self._swaps, self._engine = sink.resumed, 0, 0, "search"
        if job.sweeps is not None:
            self._engine = "annealing"
        self._sweeps: int | None = None
        self._stop: Stop | None = None
        self._fingerprint: int | None = sink.resumed_fingerprint
        self._rows = 0  # of a board that is under way

    @property
    def status(self) -> Status | None:
        """None while more may come."""
        if self._stop is not None:
            return self._stop.status
        return "solved" if self.found == self.sink.count else None

    @property
    def fingerprint(self) -> str | None:
        """Of the boards found. None if there are none, or if a failed write has left it unclear which were kept."""
        return fingerprint.spelt(self._fingerprint) if self.found and self._fingerprint is not None else None

    @property
    def fraction(self) -> float:
        """Of all the queens wanted, those that have come."""
        return (self.found + self._rows / self.job.problem.n) / self.sink.count

    def blocks(self, *, on_host: bool = True, needs_boards: bool = True, whole: bool = True) -> Blocks:
        """Without `whole`, a large board comes as its bands."""
        if self.status is not None:
            return
        count, distinct = (
            self.sink.count,
            Distinct(self.job.up_to_symmetry, self._census) if self.job.distinct else None,
        )
        try:
            with self.clock.phase("verify", limited=False) as tick:
                ranges = self.sink.missing(distinct, tick)
            needs_boards, whole = needs_boards or distinct is not None, whole or distinct is not None
            if isinstance(self._site, ThisProcess):
                work = _BoardWork(self.job, count, on_host, needs_boards, whole, self.sink.stored_bands)
            else:  # a worker sends its boards when they are whole, and cannot read the stored bands
                work = _BoardWork(self.job, count, on_host, needs_boards, whole=True)
            source = self._site.results(work, ranges)
            with contextlib.closing(source if distinct is None else distinct.filter(source)) as blocks:
                for block in filter(len, blocks):
                    if self.found + len(block) > count:
                        block = block[: count - self.found]
                    if distinct is not None:
                        block = self._placed_anew(block)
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
        """Runs the search into the sink, and keeps the whole boards however it ends. `each` sees the blocks too."""
        sink = self.sink
        needs_boards = sink.needs_boards or each is not None
        try:
            with contextlib.closing(self.blocks(needs_boards=needs_boards, whole=not sink.takes_bands)) as blocks:
                for block in blocks:
                    with self.clock.phase("write", limited=False) as tick:
                        sink.write(block, tick)
                    if each is not None:
                        each(block)
                    del block
            with self.clock.phase("write", limited=False):
                sink.commit()
        except BaseException as error:
            fault, kept = isinstance(error, Exception), False
            self._stop = Stop("gave_up", "stopped by an error" if fault else str(error) or "interrupted")
            with contextlib.suppress(UnavailableError, OSError):
                sink.commit()
                kept = True
            handed_out, self.found = self.found, sink.written if kept else sink.resumed
            if self.found != handed_out:
                self._fingerprint = None
            raise
        finally:
            sink.close()

    def abandon(self, reason: str) -> None:
        if self.status is None:
            self._stop = Stop("gave_up", reason)

    def result(self, board: object = None) -> Result:
        assert self.status is not None
        stop, engine = self._stop, self._engine
        if stop and (stop.engine != "search" or self.job.sweeps is None):  # a limit says "search" whatever it stopped
            engine = stop.engine
        return Result(
            status=self.status,
            board=board,
            problem=self.job.problem,
            seed=self.job.seed,
            backend=self._site.backend_name,
            restarts=self._restarts + (stop.restarts if stop else 0),
            swaps=self._swaps,
            seconds=self.clock.seconds(),
            engine=engine,
            sweeps=self._sweeps,
            reason=stop.reason if stop else None,
            fewest_conflicts=stop.fewest_conflicts if stop and stop.status == "gave_up" else None,
            fallback=self._site.fallback,
            fingerprint=self.fingerprint,
        )

    def _census(self, most: int) -> float:
        from gpuqueens.search.census import census

        with self.clock.phase("search") as tick:
            return census(self.job.problem, self.job.up_to_symmetry, tick, most)

    def _placed_anew(self, block: Block) -> Block:
        """After a filter, a board's place in the output is not its number, so its fingerprint is another."""
        with self.clock.phase("verify", limited=False):
            return replace(block, fingerprints=self.sink.fingerprints_of(block.boards, self.found))

    def _tally(self, block: Block) -> None:
        self.found += block.finished
        self._rows = self.job.problem.n - block.below if block.below else 0
        self._fingerprint = fingerprint.total(block.fingerprints, self._fingerprint or 0)
        self._restarts += int(block.restarts.sum())
        self._swaps += int(block.swaps.sum())
        self._sweeps = block.sweeps
        if block.engine != "search":
            self._engine = block.engine
