"""`gpuqueens estimate`: estimates how many solutions there are."""

import contextlib
import dataclasses
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.cli import options as common
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.invocation import invocation, print_json
from gpuqueens.cli.options import WHOLE, option
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import backend_words
from gpuqueens.cli.workers import SiteOptions, worker_options
from gpuqueens.core.arguments import seconds
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import Error
from gpuqueens.runs.estimates import Estimate, concluded, in_words, make_estimator, so_far

_EXAMPLES = common.examples(
    "estimate 100",
    "estimate 27 --error 0.002 --seed 1 --json",
    "estimate 1000 --error 0.01 --time-limit 600 --workers all",
    "estimate 50 --queen 1,1 --block 2,3",
)


@click.command("estimate", epilog=_EXAMPLES)
@click.argument("n", type=WHOLE, required=False)
@problem_options
@option("--error", type=float, metavar="E", help="The standard error to reach; 0.01 is 1%.  [default: 0.01 to 0.2]")
@option("--time-limit", type=float, metavar="SECONDS", help="Print the estimate so far after this long.")
@option("--seed", type=WHOLE, metavar="S", help="One seed gives one estimate.  [default: drawn and reported]")
@common.backend_options
@worker_options
@common.json_option
@common.quiet_option
def command(
    error: float | None, time_limit: float | None, seed: int | None, as_json: bool, quiet: bool, **given: Any
) -> int:
    """Estimate the number of solutions for N queens, with its standard error. N is at most 20,000.

    Exits 0 when the error is reached, 2 for bad usage, 3 if it stops short, with any estimate so far, and 4 if
    a back end or memory is not available. It never says that there is no solution.
    """
    site_options = SiteOptions(*(given.pop(name) for name in ("backend", "device", "threads", "workers", "scheduler")))
    limits = Limits(seconds("--time-limit", time_limit))
    with contextlib.ExitStack() as stack:
        progress = stack.enter_context(Progress(quiet))

        def observe(phase: str, fraction: float | None, detail: str) -> None:
            if estimator.ln_count is None:
                progress("estimate", None, f"no solution yet{f'; a batch is {fraction:.0%} done' if fraction else ''}")
            else:
                done = max(estimator.fraction, clock.elapsed() / limits.seconds if limits.seconds else 0)
                progress("estimate", min(1.0, done), in_words(estimator.ln_count, estimator.standard_error))

        clock = Clock(limits, observe, invocation().began)
        estimator = make_estimator(read_problem(**given), error, seed, clock)
        site = site_options.open(clock, stack)
        try:
            with progress:
                result = concluded(estimator, site)
        except BaseException as ending:
            if not isinstance(ending, Exception):  # Ctrl-C or SIGTERM: hours of restarts are still worth printing
                with contextlib.suppress(Error, OSError):
                    _report(so_far(estimator, site, str(ending)), clock, as_json, quiet)
            raise
        _report(result, clock, as_json, quiet)
    return 0 if result.status == "estimated" else 3


def _report(result: Estimate, clock: Clock, as_json: bool, quiet: bool) -> None:
    elapsed = clock.elapsed()
    if as_json:
        print_json(dataclasses.asdict(result) | {"version": __version__, "total_seconds": round(elapsed, 6)})
    elif result.ln_count is not None:
        click.echo(result)
    if not quiet or (result.reason and not as_json):
        backend = backend_words(result.backend, result.fallback)
        facts = f"n={result.n} seed={result.seed} backend={backend} restarts={result.restarts}"
        facts += f" effective={result.effective_restarts:.0f} sweeps={result.sweeps} time={elapsed:.3f}s"
        click.echo(f"gave up: {result.reason}: {facts}" if result.reason else f"estimated: {facts}", err=True)
