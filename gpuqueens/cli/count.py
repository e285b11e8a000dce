"""`gpuqueens count`: counts or lists every solution of a small board."""

from typing import Any

import click

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.cli import options as common
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.invocation import invocation
from gpuqueens.cli.json_output import JsonObject
from gpuqueens.cli.progress import Progress
from gpuqueens.core.arguments import seconds
from gpuqueens.core.arrays import Tick
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.counting import count_solutions, countable, list_solutions
from gpuqueens.formats.writing import BoardWriter
from gpuqueens.search.job import MAX_BOARDS


@click.command("count")
@click.argument("n", type=common.WHOLE, required=False)
@problem_options
@common.option("--up-to-symmetry", is_flag=True, help="Count rotations and reflections as one. Plain boards only.")
@common.option("--list", "listing", is_flag=True, help="Print the solutions, 1-based, in lexicographic order.")
@common.backend_options
@common.time_limit_option
@common.json_option
@common.quiet_option
def command(
    up_to_symmetry: bool,
    listing: bool,
    backend: str,
    device: int | None,
    threads: int | None,
    time_limit: float | None,
    as_json: bool,
    quiet: bool,
    **stated: Any,
) -> int:
    """Count the solutions of a board of N queens exactly, by backtracking. N is at most 32.

    Prints the number alone, and exits 0 even if it is 0. At the time limit it prints none, and exits 3.
    """
    problem = countable(read_problem(**stated), up_to_symmetry)
    report = JsonObject(problem.n, 1, MAX_BOARDS)
    total = reason = None
    with Progress(quiet) as progress:
        clock = Clock(Limits(seconds("--time-limit", time_limit)), progress, invocation().began)
        engine, fallback = choose_backend(backend, device, threads)
        try:
            with clock.phase("count") as tick:
                if listing:
                    total = _print_solutions(problem, up_to_symmetry, engine, report if as_json else None, tick)
                else:
                    total = count_solutions(problem, up_to_symmetry, engine, tick)
        except Stop as stop:
            reason = stop.reason
    elapsed = clock.elapsed()
    if as_json:
        fields = {
            "status": "gave_up" if total is None else "counted",
            "n": problem.n,
            "count": total,
            "up_to_symmetry": up_to_symmetry,
            "backend": engine.name,
            "fallback": fallback,
            "seconds": round(elapsed, 6),
            "reason": reason,
        }
        report.close(fields, holds_boards=listing)
    elif total is not None and not listing:
        click.echo(total)
    facts = f"n={problem.n} backend={engine.name}{f' ({fallback})' * bool(fallback)} time={elapsed:.3f}s"
    if total is None:
        click.echo(f"gave up before the count was whole: {reason}: {facts}", err=True)
    elif not quiet:
        click.echo(f"counted: {'classes' if up_to_symmetry else 'solutions'}={total} {facts}", err=True)
    return 3 if total is None else 0


def _print_solutions(
    problem: Problem, up_to_symmetry: bool, backend: Backend, report: JsonObject | None, tick: Tick
) -> int:
    writer = BoardWriter(None, problem.n, format="list", count=MAX_BOARDS)
    for boards in list_solutions(problem, up_to_symmetry, backend, tick):
        if report is None:
            writer.write(boards)
        else:
            report.write_boards(boards, tick)
    return (report or writer).written
