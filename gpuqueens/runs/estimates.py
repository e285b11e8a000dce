"""`gpuqueens.estimate`: an estimate of a count, from its arguments to its result."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Literal

from gpuqueens.core.arguments import seconds, seed_or_drawn
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.runs.jobs import STALL_SECONDS
from gpuqueens.runs.site import Site, open_site
from gpuqueens.sampling.estimator import MAX_ESTIMATED_N, Estimator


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
        effective_restarts: as many restarts of equal weight would be worth the same.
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


def estimate(
    n: int | Problem,
    *,
    error: float | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    backend: str = "auto",
    device: int | None = None,
    threads: int | None = None,
    client: Any = None,
) -> Estimate:
    """Estimates the number of solutions, by annealed restarts.

    Unless the time limit stops it, the result depends on the problem, the seed and the error alone.

    Args:
        n: the size of a plain board, up to 20,000, or a `Problem` of such a size.
        error: the standard error of `ln_count` to reach. Half the error takes four times as long. By default
            it is from 0.01 to 0.2, whichever takes seconds; past n = 1000 any estimate takes longer.
        time_limit: seconds after which to return the estimate so far.
        seed, backend, device, threads: as for `solve`.
        client: a `distributed.Client`, whose workers then run the restarts.

    Raises:
        InputError, UnavailableError: as for `solve`.
    """
    clock = Clock(Limits(seconds("time_limit", time_limit)))
    estimator = make_estimator(n, error, seed, clock)
    return concluded(estimator, open_site(clock, backend, device, threads, client))


def make_estimator(n: int | Problem, error: object, seed: int | None, clock: Clock) -> Estimator:
    """Checks the arguments, and draws a seed if there is none."""
    problem = as_problem(n)
    if problem.n > MAX_ESTIMATED_N:
        raise InputError(f"counts can be estimated up to n = {MAX_ESTIMATED_N}, not {problem.n}")
    stall_seconds = STALL_SECONDS if clock.limits.seconds is None else None
    return Estimator(problem, seed_or_drawn(seed), None if error is None else _checked(error), clock, stall_seconds)


def _checked(error: object) -> float:
    if isinstance(error, bool) or not isinstance(error, numbers.Real) or not 0 < float(error) <= 1:
        raise InputError(f"the error must be above 0 and at most 1, such as 0.01 for 1%, not {error!r}")
    return float(error)


def concluded(estimator: Estimator, site: Site) -> Estimate:
    try:
        estimator.run(site.results)
    except Stop as stop:
        return so_far(estimator, site, stop.reason)
    return so_far(estimator, site, None)


def so_far(estimator: Estimator, site: Site, reason: str | None) -> Estimate:
    """`reason` is why it stopped short, if it did."""
    tally = estimator.tally
    if reason and tally.total and estimator.standard_error is None:
        reason += f", with {int(tally.effective)} of the {estimator.least_effective} effective restarts needed"
    elif reason and not tally.total and not reason.startswith("no restart"):
        reason += ", before any restart " + ("found a solution" if tally.restarts else "had ended")
    return Estimate(
        status="gave_up" if reason else "estimated",
        n=estimator.problem.n,
        ln_count=estimator.ln_count,
        standard_error=estimator.standard_error,
        restarts=tally.restarts,
        effective_restarts=tally.effective,
        sweeps=estimator.sweeps,
        seed=estimator.seed,
        backend=site.backend_name,
        fallback=site.fallback,
        reason=reason,
    )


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
