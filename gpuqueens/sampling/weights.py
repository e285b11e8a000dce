"""The weights of annealed restarts, and the estimate of a count that they add up to.

A restart cools a random permutation. Each time that the inverse temperature rises, the restart's *weight loss* grows by
that rise times its conflicts. One that ends with no conflict weighs exp(-loss), and any other weighs 0. The mean weight
is then an unbiased estimate of the share of all permutations that are solutions, however few the sweeps are. This is
Neal's annealed importance sampling.
"""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.exact.inspection import with_forced_queens
from gpuqueens.method import annealing, rng
from gpuqueens.method.annealing import UNIT, Annealing
from gpuqueens.method.exponential import decay
from gpuqueens.method.free_space import FreeSpace, whole_boards
from gpuqueens.sampling.batches import Batches

UNSOLVED = np.iinfo(np.int64).max  # the weight loss of a restart that ends with conflicts


@dataclass(frozen=True)
class WeightWork:
    """A `runs.executor.Work`, whose pieces hold the weight loss of each restart. No two series share a restart."""

    problem: Problem
    seed: int
    series: int
    sweeps: int
    most_in_task = 1 << 22

    @cached_property
    def _space(self) -> FreeSpace | None:
        return None if is_plain(self.problem) else with_forced_queens(FreeSpace(self.problem))

    def _plan(self) -> Annealing:
        return annealing.for_weights(self.problem.n, self._space, self.sweeps)

    def least_in_task(self, backend: Backend) -> int:
        """Fewer would leave most of the back end idle."""
        return Batches(backend, Clock()).fitting(self._plan(), self.most_in_task)

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[Array, None, None]:
        with clock.phase("search"):
            plan, batches = self._plan(), Batches(backend, clock)
        for numbers in ranges:
            # A run with no set end begins small, so that it wastes little if it is short.
            growing = GrowingSize(len(numbers) if len(numbers) <= self.most_in_task else batches.spare(plan), math.inf)
            while numbers:
                restarts = numbers.start + np.arange(min(len(numbers), batches.fitting(plan, growing.size)))
                with clock.phase("search"):
                    ended = batches.run(plan, rng.restart_keys(self.seed, np.array([self.series]), restarts))
                solved = ended.conflicts == 0
                self._verify(whole_boards(plan.space, ended.columns[solved]), backend, clock)
                yield np.where(solved, ended.weight_loss, UNSOLVED)
                numbers = numbers[len(restarts) :]
                growing.record(len(restarts), 0)

    def _verify(self, boards: Array, backend: Backend, clock: Clock) -> None:
        with clock.phase("verify", limited=False):
            if not (backend.verifier.valid(boards) & obeys(self.problem, boards)).all():
                raise UnavailableError(
                    f"a restart of seed {self.seed} counted a board that failed verification: "
                    f"the {backend.name} back end or its hardware is faulty; run `gpuqueens doctor`"
                )


@dataclass(frozen=True)
class Tally:
    """The sums of some weights and of their squares, in units of the largest weight."""

    restarts: int = 0
    least_loss: int = UNSOLVED
    total: float = 0.0
    squares: float = 0.0

    def plus(self, losses: Array) -> "Tally":
        """The same on every machine: `cumsum` adds in order, where `sum` may not."""
        restarts, losses = self.restarts + len(losses), losses[losses != UNSOLVED]
        least = int(losses.min(initial=self.least_loss))
        weights = decay((np.append(self.least_loss, losses) - least) / UNIT)
        squares = weights * weights
        weights[0] *= self.total
        squares[0] *= self.squares
        return Tally(restarts, least, float(weights.cumsum()[-1]), float(squares.cumsum()[-1]))

    @property
    def effective(self) -> float:
        """The effective sample size: (sum of weights)² / (sum of squared weights)."""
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
        return math.lgamma(free_rows + 1) - self.least_loss / UNIT + math.log(self.total / self.restarts)
