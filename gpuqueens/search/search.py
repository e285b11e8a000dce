"""Finds numbered boards by random search, and lets none leave unverified."""

import functools
from dataclasses import replace

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import is_plain
from gpuqueens.method import plans
from gpuqueens.search.job import Block, Blocks, Job
from gpuqueens.search.restarts import RestartRunner
from gpuqueens.search.sizing import BatchSizer, require_memory
from gpuqueens.search.wanted import Wanted


class Search:
    """A `stream.Source` of boards that are a single band. Raises UnavailableError at once if one cannot fit."""

    in_bands = False

    def __init__(self, job: Job, backend: Backend, clock: Clock, on_host: bool = True) -> None:
        self.job, self.backend, self.clock = job, backend, clock
        require_memory(job, backend, on_host)
        self._sizer = BatchSizer(backend, job.batch)
        self._plan = plans.descent(job.problem.n, job.start)
        self._prepared = None
        if not job.is_plain:
            from gpuqueens.search.prepared import Prepared

            self._prepared = Prepared(job, backend, functools.partial(clock.tick, "search"))
        self.predictable = self._prepared is None and job.start == "greedy"

    def queues(self, count: int) -> int:
        """While Python attends to one batch, a GPU works on the next."""
        return 2 if self.predictable and not self.backend.memory.on_host and self.may_overlap(count) else 1

    def may_overlap(self, count: int) -> bool:
        several_blocks = self.backend.searcher.overlaps and count > 1 and self.block_size(count) < count
        return several_blocks and self._sizer.room(self._plan) > 0

    def find(self, first: int, count: int) -> Blocks:
        while True:
            wanted = Wanted(first, self.block_size(count))
            try:
                with self.clock.phase("search"):
                    self._look_for(wanted)
            except Stop as stop:
                if wanted.pending[0]:
                    yield self._verified(wanted, limited=False)
                raise stop.after(max(0, wanted.failures - 1), wanted.fewest_conflicts) from None
            except MemoryError:
                self._sizer.halve(self.job.problem.n, len(wanted.numbers) if len(wanted.numbers) > 1 else None)
            else:
                yield self._verified(wanted, limited=True)
                return

    def block_size(self, count: int) -> int:
        return self._sizer.fitting(self._plan, count)

    def _look_for(self, wanted: Wanted) -> None:
        job = self.job
        restarts = RestartRunner(wanted, job.seed, self.backend.searcher, self._sizer, self.clock)
        if self._prepared is not None:
            from gpuqueens.search.engines import Engines

            Engines(job, self.backend, self._prepared, wanted, restarts).take_turns()
        else:
            refuse_tiny(job.problem.n)
            restarts.run(self._plan, job.restart_limit)
        if len(wanted.pending):
            raise Stop("gave_up", f"the limit of {job.max_restarts} restarts was reached")

    def _verified(self, wanted: Wanted, limited: bool) -> Block:
        return verified(wanted.block(self.backend.memory), self.job, self.backend, self.clock, limited)


def refuse_tiny(n: int) -> None:
    if n in (2, 3):
        raise Stop("impossible", f"every placement of {n} queens has two that attack", "exhaustive")


def verified(block: Block, job: Job, backend: Backend, clock: Clock, limited: bool = True) -> Block:
    """Raises UnavailableError unless every board of the block solves the job's problem."""
    with clock.phase("verify", limited) as tick:
        sound, fingerprints = backend.verifier.check(block.boards, int(block.numbers[0]), tick)
        if not is_plain(job.problem):
            sound &= obeys(job.problem, backend.memory.to_host(block.boards, tick))
    if not sound.all():
        raise withheld(int(block.numbers[sound.argmin()]), job, backend)
    return replace(block, fingerprints=fingerprints)


def withheld(number: int, job: Job, backend: Backend) -> UnavailableError:
    return UnavailableError(
        f"board {number} of seed {job.seed} failed verification and was "
        f"withheld: the {backend.name} back end or its hardware is faulty; run `gpuqueens doctor`"
    )
