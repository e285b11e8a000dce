"""The job of estimating how many solutions there are. A unit is one annealed restart.

`sampling/weights.py` says why the mean weight of the restarts estimates the count. This job adds restarts until the
standard error is small enough. It looks at the sum after fixed numbers of restarts, so where it ends depends on the
problem, the seed and the error alone.
"""

import dataclasses
import math
import numbers
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.core.arguments import parse_real
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import Kind, Options, option, seed_option, takes
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.exact.few_rows import few_completions
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import MAX_SWEEPS
from gpuqueens.runs.job import STALL_SECONDS, Job, Outcome, Progress, Sink, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.sampling.weights import UNSOLVED, Tally, WeightWork
from gpuqueens.search.distinct import ENDLESS
from gpuqueens.search.search import refuse_tiny

MAX_ESTIMATED_N = 20_000
LEAST_EFFECTIVE = 30  # restarts; with fewer, the estimate and its error both tend to be too low

_STALL_RESTARTS = 16  # one restart of a large board may take longer than the stall limit
# A constrained board gets trials, each with four times the sweeps of the last, until enough restarts are effective.
_TRIALS, _TRIAL_RESTARTS, _TRIAL_EFFECTIVE = 4, 64, 16
_DEFAULT_ERRORS, _DEFAULT_OFFERS = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2), 1e9


def _checked_error(name: str, error: object) -> float:
    if isinstance(error, bool) or not isinstance(error, numbers.Real) or not 0 < float(error) <= 1:
        raise InputError(f"the error must be above 0 and at most 1, such as 0.01 for 1%, not {error!r}")
    return float(error)


@dataclass(frozen=True)
class EstimateSpec(Options):
    problem: Problem
    seed: int = seed_option()
    error: float | None = option(
        None,
        Kind(_checked_error, parse_real),
        "E",
        "The standard error to reach, where 0.01 is 1%. By default it is from 0.01 to 0.2, whichever takes seconds.",
    )


class _NoSolutionSeen(Stop):
    """Its reason already says that no restart has found a solution, or can."""


class EstimateJob(Job[None, Sink[None]]):
    """Estimate the number of solutions for N queens, with its standard error. N is at most 20,000.

    Exits 0 when the error is reached, 2 for bad usage, 3 if it stops short, with any estimate so far, and 4 if
    a back end or memory is not available. It never says that there is no solution.

    \b
    Examples:
      gpuqueens estimate 100
      gpuqueens estimate 27 --error 0.002 --seed 1 --json
      gpuqueens estimate 1000 --error 0.01 --time-limit 600 --workers all
      gpuqueens estimate 50 --queen 1,1 --block 2,3
    """

    options = EstimateSpec
    noun, success, success_words = "restarts", "estimated", "estimated"

    def __init__(self, spec: EstimateSpec) -> None:
        super().__init__(n := spec.problem.n, 0)
        if n > MAX_ESTIMATED_N:
            raise InputError(f"counts can be estimated up to n = {MAX_ESTIMATED_N}, not {n}")
        self.spec, self._error = spec, spec.error
        self._free_rows, self._sweeps, self._least_effective = n, _first_sweeps(n), LEAST_EFFECTIVE
        self._reported = Tally()  # that of an earlier series stands until the current one has a solution
        self._tally, self._untallied = Tally(), np.empty(0, np.int64)
        self._series_length, self._is_precise = 0, False
        self._last_solved, self._unsolved = time.monotonic(), 0

    def stages(self) -> Iterator[Stage]:
        problem, variance = self.spec.problem, 1.0  # roughly that of a weight, over the square of the mean weight
        self._last_solved = time.monotonic()
        try:
            if is_plain(problem):
                refuse_tiny(problem.n)
            else:
                yield from self._trials()
                variance = _TRIAL_RESTARTS / max(1.0, self._tally.effective) - 1
        except Stop as stop:
            if stop.status == "impossible":
                raise _NoSolutionSeen("gave_up", f"no restart can end in a solution: {stop.reason}") from None
            raise
        if self._error is None:
            affordable = math.sqrt(variance * self._sweeps * self._free_rows / _DEFAULT_OFFERS)
            self._error = next((error for error in _DEFAULT_ERRORS if error >= affordable), _DEFAULT_ERRORS[-1])
        yield self._series(0, ENDLESS)

    def _trials(self) -> Iterator[Stage]:
        """Chooses the sweeps. These restarts are not counted, because the choice would bias them."""
        with self.clock.phase("search"):  # restarts would not notice a fault among the preset queens
            space = with_forced_queens(inspected(self.spec.problem))
        self._free_rows, self._sweeps = len(space.rows), _first_sweeps(len(space.rows))
        for series in range(1, _TRIALS + 1):
            yield self._series(series, _TRIAL_RESTARTS)
            if self._tally.effective >= _TRIAL_EFFECTIVE or series == _TRIALS or self._sweeps == MAX_SWEEPS:
                return
            if series == 1 and not self._tally.total:
                self._refuse_hopeless(space)
            self._sweeps = min(4 * self._sweeps, MAX_SWEEPS)
            self._least_effective = 5 * LEAST_EFFECTIVE  # the weights of a tight problem have a longer tail

    def _refuse_hopeless(self, space: FreeSpace) -> None:
        with self.clock.phase("search"):
            solutions = few_completions(space, host_backend()[0])
        if solutions is not None and not len(solutions):
            raise Stop("impossible", f"a complete search of the {len(space.rows)} free rows found no board")

    def _series(self, series: int, length: int) -> Stage:
        self._tally, self._untallied, self._series_length = Tally(), np.empty(0, np.int64), length
        return Stage(WeightWork(self.spec.problem, self.spec.seed, series, self._sweeps), [range(length)])

    def accept(self, piece: Array) -> None:
        """A piece holds the weight loss of each of some restarts."""
        losses = np.concatenate([self._untallied, piece])
        while not self._is_precise and len(losses) >= (step := self._next_step()) > 0:
            self._tally, losses = self._tally.plus(losses[:step]), losses[step:]
            if self._tally.total or not self._reported.total:
                self._reported, self.done = self._tally, self._tally.restarts
            if self._series_length == ENDLESS and self._tally.effective >= self._least_effective:
                self._is_precise = self._tally.error <= (self._error or 0)
        self._untallied = losses
        if (piece != UNSOLVED).any():
            self._last_solved, self._unsolved = time.monotonic(), 0
        else:
            self._unsolved += len(piece)

    def _next_step(self) -> int:
        """The restarts until the next look at the sum."""
        return min(max(1, self._tally.restarts // 32), 1 << 16, self._series_length - self._tally.restarts)

    def has_enough(self) -> bool:
        has_stalled = self._unsolved >= _STALL_RESTARTS and time.monotonic() - self._last_solved > STALL_SECONDS
        if has_stalled and self.clock.limits.seconds is None:
            reason = f"no restart found a solution in {STALL_SECONDS:g} s; set a time limit to try for longer"
            raise _NoSolutionSeen("gave_up", reason)
        return self._is_precise

    def is_complete(self) -> bool:
        return self._is_precise

    @property
    def _ln_count(self) -> float | None:
        return self._reported.ln_count(self._free_rows)

    @property
    def _standard_error(self) -> float | None:
        """None while it cannot be trusted."""
        return self._reported.error if self._reported.effective >= self._least_effective else None

    def progress(self, phase: str, fraction: float | None, detail: str) -> Progress:
        tally = self._reported
        if not tally.total:
            return Progress(
                "estimate", None, f"no solution yet{f'; a batch is {fraction:.0%} done' if fraction else ''}"
            )
        by_error = (self._error / tally.error) ** 2 if self._error and tally.error else 1.0
        done = min(tally.effective / self._least_effective, by_error)
        return Progress("estimate", min(1.0, done), in_words(self._ln_count, self._standard_error))

    def metrics(self) -> dict[str, object]:
        return {"restarts": self.done, "ln_count": self._ln_count, "standard_error": self._standard_error}

    def explained(self, stop: Stop) -> Stop:
        tally = self._reported
        if tally.total and self._standard_error is None:
            more = f", with {int(tally.effective)} of the {self._least_effective} effective restarts needed"
        elif not tally.total and not isinstance(stop, _NoSolutionSeen):
            more = ", before any restart found a solution" if tally.restarts else ", before any restart had ended"
        else:
            return stop
        return Stop("gave_up", stop.reason + more)

    def result(self, outcome: Outcome) -> "Estimate":
        return Estimate(
            status=cast(Literal["estimated", "gave_up"], outcome.status),
            n=self.spec.problem.n,
            ln_count=self._ln_count,
            standard_error=self._standard_error,
            restarts=self._reported.restarts,
            effective_restarts=self._reported.effective,
            sweeps=self._sweeps,
            seed=self.spec.seed,
            backend=outcome.backend,
            fallback=outcome.fallback,
            reason=outcome.reason,
        )

    def answer(self, outcome: Outcome) -> str | None:
        return None if self._ln_count is None else str(self.result(outcome))

    def facts(self, outcome: Outcome) -> dict[str, object]:
        tally = self._reported
        return {
            "seed": self.spec.seed,
            "restarts": tally.restarts,
            "effective": round(tally.effective),
            "sweeps": self._sweeps,
        }

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return dataclasses.asdict(self.result(outcome))


def _first_sweeps(free_rows: int) -> int:
    """On a plain board, about half the restarts are then effective."""
    return max(400, 50 * free_rows)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The outcome of `estimate`. As a string it reads like `2.39e117 +- 1.5%`.

    Attributes:
        status: "estimated" if the error was reached; else "gave_up", with the estimate so far.
        n: the size of the board.
        ln_count: the natural logarithm of the number of solutions. None if no restart found one.
        standard_error: of `ln_count`, and so the relative error of the count. None if too few restarts
            were effective to tell; `ln_count` is then only rough, and more often too low than too high.
        restarts: those that were counted.
        effective_restarts: the effective sample size, which is (sum of weights)² / (sum of squared weights).
        sweeps: of each restart.
        seed: give it again, with the same error, for the same estimate.
        backend, fallback: as in `Result`.
        reason: why it gave up, in words.
    """

    status: Literal["estimated", "gave_up"]
    n: int
    ln_count: float | None
    standard_error: float | None
    restarts: int
    effective_restarts: float
    sweeps: int
    seed: int
    backend: str
    fallback: str | None
    reason: str | None

    def __bool__(self) -> bool:
        """True only if the error that was asked for was reached."""
        return self.status == "estimated"

    def __str__(self) -> str:
        return in_words(self.ln_count, self.standard_error)


@takes(EstimateSpec, Settings)
def estimate(n: int | Problem, **options: Any) -> Estimate:
    """Estimates the number of solutions. At a time limit it returns the estimate so far.

    Unless a limit stops it, the result depends on the problem, the seed and the error alone. Half the error takes four
    times as long.

    Args:
        n: the size of a plain board, up to 20,000, or a `Problem` of such a size.

    Raises:
        InputError, UnavailableError: as for `solve`.
    """
    job = EstimateJob(EstimateSpec.among(options, problem=as_problem(n)))
    return job.result(Run(job, Settings.among(options)).finish())


def in_words(ln_count: float | None, error: float | None) -> str:
    """With no more digits than the error supports."""
    if ln_count is None:
        return "no estimate"
    power = ln_count / math.log(10)
    if error is None:
        return f"roughly 1e{max(0, round(power))} (too few effective restarts for an error)"
    exponent = math.floor(power)
    mantissa = 10 ** (power - exponent)
    decimals = max(0, min(8, math.ceil(-math.log10(error * mantissa)))) if error else 0
    if exponent < 6:
        count = f"{round(mantissa, decimals) * 10.0**exponent:.{max(0, decimals - exponent)}f}"
    else:
        digits, carry = f"{mantissa:.{decimals}e}".split("e")
        count = f"{digits}e{exponent + int(carry)}"
    percent = float(f"{100 * error:.2g}")
    return f"{count} +- {percent:.{max(0, 1 - math.floor(math.log10(percent))) if percent else 0}f}%"
