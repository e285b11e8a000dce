"""Adds up annealed restarts until the estimate of the count is good enough.

It looks at the sum after fixed numbers of restarts, so where it ends depends on the seed and the error alone.
"""

import contextlib
import math
import time
from collections.abc import Callable, Generator

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method.annealing import MAX_SWEEPS
from gpuqueens.sampling.weights import UNSOLVED, Payments, Tally

MAX_ESTIMATED_N = 20_000
LEAST_EFFECTIVE = 30  # restarts; with fewer, the estimate and its error both tend to be too low
PATIENCE = 60.0  # seconds in which no restart finds a solution, after which a run with no time limit gives up

_SWEEPS_A_ROW, _LEAST_SWEEPS = 50, 400  # on a plain board, half the restarts are then effective
# A constrained board gets trials, each with four times the sweeps of the last, until enough restarts are effective.
_TRIALS, _TRIAL_RESTARTS, _TRIAL_EFFECTIVE = 4, 64, 16
_DEFAULT_ERRORS, _DEFAULT_OFFERS = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2), 1e9
_ENDLESS = 2**62

Results = Callable[[Payments, list[range]], Generator[Array, None, None]]


class Estimator:
    """Call `run`. Its attributes say where it stands, during the run and after any end to it."""

    def __init__(self, problem: Problem, seed: int, error: float | None, clock: Clock) -> None:
        """With no `error`, it chooses one that takes seconds."""
        self.problem, self.seed, self.error, self._clock = problem, seed, error, clock
        self.free_rows = max(1, problem.n - len(problem.queens))
        self.sweeps = max(_LEAST_SWEEPS, _SWEEPS_A_ROW * self.free_rows)
        self.tally, self._last_solved, self._unsolved = Tally(), 0.0, 0

    @property
    def ln_count(self) -> float | None:
        return self.tally.ln_count(self.free_rows)

    @property
    def standard_error(self) -> float | None:
        """None while it cannot be trusted."""
        return self.tally.error if self.tally.effective >= LEAST_EFFECTIVE else None

    @property
    def fraction(self) -> float:
        """Of the work, roughly."""
        by_error = 1.0 if not (self.error and self.tally.error) else self.error / self.tally.error
        return min(1.0, self.tally.effective / LEAST_EFFECTIVE, min(1.0, by_error) ** 2)

    def run(self, results: Results) -> None:
        """Raises Stop, always as "gave_up", unless the error is reached."""
        self._refuse_hopeless()
        self._last_solved = time.monotonic()
        spread = 1.0 if is_plain(self.problem) else self._choose_sweeps(results)
        if self.error is None:
            affordable = math.sqrt(spread * self.sweeps * self.free_rows / _DEFAULT_OFFERS)
            self.error = next((error for error in _DEFAULT_ERRORS if error >= affordable), _DEFAULT_ERRORS[-1])
        with contextlib.closing(self._looks(results, 0, _ENDLESS)) as looks:
            for tally in looks:
                if tally.effective >= LEAST_EFFECTIVE and tally.error <= self.error:
                    return

    def _refuse_hopeless(self) -> None:
        """Restarts move only the free rows, so they would not notice a fault among the preset queens."""
        if is_plain(self.problem) and self.problem.n >= 4:
            return
        try:
            with self._clock.phase("search") as tick:
                with_forced_queens(inspected(self.problem, tick), tick)
        except Stop as stop:
            if stop.status == "impossible":
                raise Stop("gave_up", f"no restart can end in a solution: {stop.reason}") from None
            raise

    def _choose_sweeps(self, results: Results) -> float:
        """Returns about the relative variance of a weight. Trials are not counted, or the choice would bias them."""
        for series in range(1, _TRIALS + 1):
            *_, tally = self._looks(results, series, _TRIAL_RESTARTS)
            if tally.effective >= _TRIAL_EFFECTIVE or series == _TRIALS or self.sweeps == MAX_SWEEPS:
                break
            self.sweeps = min(4 * self.sweeps, MAX_SWEEPS)
        return _TRIAL_RESTARTS / max(1.0, tally.effective) - 1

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
                self._keep_patience(batch)

    def _keep_patience(self, paid: Array) -> None:
        if (paid != UNSOLVED).any():
            self._last_solved, self._unsolved = time.monotonic(), 0
            return
        self._unsolved += len(paid)
        if (
            self._clock.limits.seconds is None
            and self._unsolved >= 16
            and time.monotonic() - self._last_solved > PATIENCE
        ):
            raise Stop("gave_up", f"no restart found a solution in {PATIENCE:g} s; set a time limit to try for longer")
