"""The weights of annealed restarts, as numbered work, and what they add up to.

A restart that ends with no conflict weighs exp(-paid), and any other 0. The mean weight is an unbiased estimate
of the share of all permutations that are solutions, however few the sweeps (Neal's annealed importance sampling).
"""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.core.arrays import Array, Tick, no_tick
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.exact.inspection import with_forced_queens
from gpuqueens.method import annealing, rng
from gpuqueens.method.annealing import UNIT, Annealing
from gpuqueens.method.exponential import decay
from gpuqueens.method.free_space import FreeSpace, whole_boards
from gpuqueens.sampling.batches import Batches

UNSOLVED = np.iinfo(np.int64).max  # what a restart that ends with conflicts has paid


@dataclass(frozen=True)
class Payments:
    """A `runs.site.Work`, whose results are what each restart has paid. No two series share a restart."""

    problem: Problem
    seed: int
    series: int
    sweeps: int
    most_in_task = 1 << 22

    @cached_property
    def _space(self) -> FreeSpace | None:
        return None if is_plain(self.problem) else with_forced_queens(FreeSpace(self.problem), no_tick)

    def _plan(self, tick: Tick) -> Annealing:
        return annealing.for_weights(self.problem.n, self._space, self.sweeps, tick)

    def least_in_task(self, backend: Backend) -> int:
        """Fewer would leave most of the back end idle."""
        return Batches(backend, Clock()).fitting(self._plan(no_tick), self.most_in_task)

    def results(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[Array, None, None]:
        with clock.phase("search") as tick:
            plan, batches = self._plan(tick), Batches(backend, clock)
        for numbers in ranges:
            # A run with no set end begins small, so that it wastes little if it is short.
            size = len(numbers) if len(numbers) <= self.most_in_task else batches.spare(plan)
            while numbers:
                size = batches.fitting(plan, size)
                restarts = np.arange(numbers.start, min(numbers.start + size, numbers.stop))
                if (ended := batches.run(plan, rng.restart_keys(self.seed, np.array([self.series]), restarts))) is None:
                    continue
                solved = ended.conflicts == 0
                self._verify(whole_boards(plan.space, ended.columns[solved]), backend, clock)
                yield np.where(solved, ended.paid, UNSOLVED)
                numbers, size = numbers[len(restarts) :], 4 * size

    def _verify(self, boards: Array, backend: Backend, clock: Clock) -> None:
        with clock.phase("verify", limited=False) as tick:
            if not (backend.verifier.valid(boards, tick) & obeys(self.problem, boards)).all():
                raise UnavailableError(
                    f"a restart of seed {self.seed} counted a board that failed verification: "
                    f"the {backend.name} back end or its hardware is faulty; run `gpuqueens doctor`"
                )


@dataclass(frozen=True)
class Tally:
    """The sums of some weights and of their squares, in units of the largest weight."""

    restarts: int = 0
    least_paid: int = UNSOLVED
    total: float = 0.0
    squares: float = 0.0

    def plus(self, paid: Array) -> "Tally":
        """The same on every machine: `cumsum` adds in order, where `sum` may not."""
        restarts, paid = self.restarts + len(paid), paid[paid != UNSOLVED]
        least = int(paid.min(initial=self.least_paid))
        weights = decay((np.append(self.least_paid, paid) - least) / UNIT)
        squares = weights * weights
        weights[0] *= self.total
        squares[0] *= self.squares
        return Tally(restarts, least, float(weights.cumsum()[-1]), float(squares.cumsum()[-1]))

    @property
    def effective(self) -> float:
        """As many restarts of equal weight would be worth the same."""
        return self.total * self.total / self.squares if self.total else 0.0

    @property
    def error(self) -> float:
        """The standard error of the logarithm of the mean weight."""
        if not self.total or self.restarts < 2:
            return math.inf
        return math.sqrt(max(0.0, self.restarts / self.effective - 1) / (self.restarts - 1))

    def ln_count(self, free_rows: int) -> float | None:
        if not self.total:
            return None
        return math.lgamma(free_rows + 1) - self.least_paid / UNIT + math.log(self.total / self.restarts)
