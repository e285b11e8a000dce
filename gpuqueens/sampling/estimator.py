"""Adds up annealed restarts until the estimate of the count is good enough.

It looks at the sum after fixed numbers of restarts, so where it ends depends on the seed and the error alone.
"""

import contextlib
import math
import time
from collections.abc import Callable, Generator

import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.exact.few_rows import few_completions
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method.annealing import MAX_SWEEPS
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.sampling.weights import UNSOLVED, Payments, Tally
from gpuqueens.search.search import refuse_tiny

MAX_ESTIMATED_N = 20_000
LEAST_EFFECTIVE = 30  # restarts; with fewer, the estimate and its error both tend to be too low

_STALL_RESTARTS = 16  # one restart of a large board may take longer than the stall limit
# A constrained board gets trials, each with four times the sweeps of the last, until enough restarts are effective.
_TRIALS, _TRIAL_RESTARTS, _TRIAL_EFFECTIVE = 4, 64, 16
_DEFAULT_ERRORS, _DEFAULT_OFFERS = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2), 1e9
_ENDLESS = 2**62

Results = Callable[[Payments, list[range]], Generator[Array, None, None]]


class Estimator:
    """Call `run`. Its attributes say where it stands, during the run and after any end to it."""

    def __init__(
        self, problem: Problem, seed: int, error: float | None, clock: Clock, stall_seconds: float | None
    ) -> None:
        """With no `error`, it chooses one that takes seconds. It gives up after `stall_seconds` with no solution."""
        self.problem, self.seed, self.error = problem, seed, error
        self._clock, self._stall_seconds = clock, stall_seconds
        self._free_rows, self.sweeps = problem.n, _first_sweeps(problem.n)
        self.least_effective = LEAST_EFFECTIVE
        self.tally, self._last_solved, self._unsolved = Tally(), 0.0, 0

    @property
    def ln_count(self) -> float | None:
        return self.tally.ln_count(self._free_rows)

    @property
    def standard_error(self) -> float | None:
        """None while it cannot be trusted."""
        return self.tally.error if self.tally.effective >= self.least_effective else None

    @property
    def fraction(self) -> float:
        """Of the work, roughly."""
        by_error = 1.0 if not (self.error and self.tally.error) else self.error / self.tally.error
        return min(1.0, self.tally.effective / self.least_effective, min(1.0, by_error) ** 2)

    def run(self, results: Results) -> None:
        """Raises Stop, always as "gave_up", unless the error is reached."""
        try:
            spread = self._choose_sweeps(results)
        except Stop as stop:
            if stop.status == "impossible":
                raise Stop("gave_up", f"no restart can end in a solution: {stop.reason}") from None
            raise
        if self.error is None:
            affordable = math.sqrt(spread * self.sweeps * self._free_rows / _DEFAULT_OFFERS)
            self.error = next((error for error in _DEFAULT_ERRORS if error >= affordable), _DEFAULT_ERRORS[-1])
        with contextlib.closing(self._looks(results, 0, _ENDLESS)) as looks:
            for tally in looks:
                if tally.effective >= self.least_effective and tally.error <= self.error:
                    return

    def _choose_sweeps(self, results: Results) -> float:
        """Returns about the relative variance of a weight. Trials are not counted, or the choice would bias them."""
        self._last_solved = time.monotonic()
        if is_plain(self.problem):
            refuse_tiny(self.problem.n)
            return 1.0
        with self._clock.phase("search") as tick:  # restarts would not notice a fault among the preset queens
            space = with_forced_queens(inspected(self.problem, tick), tick)
        self._free_rows, self.sweeps = len(space.rows), _first_sweeps(len(space.rows))
        for series in range(1, _TRIALS + 1):
            *_, tally = self._looks(results, series, _TRIAL_RESTARTS)
            if tally.effective >= _TRIAL_EFFECTIVE or series == _TRIALS or self.sweeps == MAX_SWEEPS:
                break
            if series == 1 and not tally.total:
                self._refuse_hopeless(space)
            self.sweeps = min(4 * self.sweeps, MAX_SWEEPS)
            self.least_effective = 5 * LEAST_EFFECTIVE  # the weights of a tight problem have a longer tail
        return _TRIAL_RESTARTS / max(1.0, tally.effective) - 1

    def _refuse_hopeless(self, space: FreeSpace) -> None:
        with self._clock.phase("search") as tick:
            solutions = few_completions(space, host_backend()[0], tick)
        if solutions is not None and not len(solutions):
            raise Stop("impossible", f"a complete search of the {len(space.rows)} free rows found no board")

    def _looks(self, results: Results, series: int, count: int) -> Generator[Tally, None, None]:
        """Tallies a series afresh. The estimate of an earlier one stands until this has one."""
        tally, paid = Tally(), np.empty(0, np.int64)
        work = Payments(self.problem, self.seed, series, self.sweeps)
        with contextlib.closing(results(work, [range(count)])) as batches:
            for batch in batches:
                paid = np.concatenate([paid, batch])
                while len(paid) >= (step := min(max(1, tally.restarts // 32), 1 << 16, count - tally.restarts)) > 0:
                    tally, paid = tally.plus(paid[:step]), paid[step:]
                    if tally.total or not self.tally.total:
                        self.tally = tally
                    yield tally
                self._check_stall(batch)

    def _check_stall(self, paid: Array) -> None:
        if (paid != UNSOLVED).any():
            self._last_solved, self._unsolved = time.monotonic(), 0
            return
        self._unsolved += len(paid)
        limit = self._stall_seconds
        if limit is not None and self._unsolved >= _STALL_RESTARTS and time.monotonic() - self._last_solved > limit:
            raise Stop("gave_up", f"no restart found a solution in {limit:g} s; set a time limit to try for longer")


def _first_sweeps(free_rows: int) -> int:
    """On a plain board, about half the restarts are then effective."""
    return max(400, 50 * free_rows)
