"""The order in which engines try a constrained board. docs/problems.md has the same list as a table.

They hand over after fixed amounts of work, never by the clock, so a seed gives one board on any machine.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.exact.inspection import Proofs
from gpuqueens.method import plans
from gpuqueens.search.job import Job
from gpuqueens.search.restarts import RestartRunner
from gpuqueens.search.wanted import Wanted

DESCENT_RESTARTS = 4
PROVE_RESTARTS = 256


class Engines:
    def __init__(self, job: Job, backend: Backend, clock: Clock) -> None:
        self._job, self._backend, self._clock = job, backend, clock

    def take_turns(self, wanted: Wanted, restarts: RestartRunner) -> None:
        for turn in self._turns(wanted, restarts):
            turn()
            if not len(wanted.pending):
                return

    @cached_property
    def _proofs(self) -> Proofs:
        with self._clock.phase("search") as tick:
            return Proofs(self._job.problem, tick)

    def _turns(self, wanted: Wanted, restarts: RestartRunner) -> Iterator[Callable[[], None]]:
        job, space, limit = self._job, self._proofs.space, self._job.restart_limit
        plan: plans.Plan = plans.descent(space.n, job.start, space)
        yield partial(restarts.run, plan, min(limit, DESCENT_RESTARTS))
        yield partial(self._proofs.after_failure, restarts.tick, False)
        if len(space.rows) <= plans.MAX_WEIGHTED_ROWS:
            plan = plans.weighted(space)
        yield partial(restarts.run, plan, min(limit, 64))
        yield partial(self._proofs.after_failure, restarts.tick, True)
        yield partial(restarts.run, plan, min(limit, PROVE_RESTARTS) if job.prove else limit)
        while job.prove:
            from gpuqueens.exact.cp_sat import settle

            place = wanted.pending[:1]
            board = settle(space, job.seed + int(wanted.numbers[place[0]]), restarts.tick)
            yield partial(wanted.take_boards, place, np.array([board]), "cp-sat")
