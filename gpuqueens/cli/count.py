"""`gpuqueens count`: counts or lists every solution of a board."""

import contextlib
import os
from types import SimpleNamespace
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.cli import options as common
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.destination import open_writer
from gpuqueens.cli.invocation import invocation, note
from gpuqueens.cli.json_output import JsonObject
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import backend_words
from gpuqueens.cli.workers import SiteOptions, folder_of, parse_shard, shard_option, worker_options
from gpuqueens.core.arguments import seconds
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.counting import countable, list_solutions
from gpuqueens.runs.counts import CountRun
from gpuqueens.runs.site import Site, ThisProcess
from gpuqueens.search.job import MAX_BOARDS

Options = SimpleNamespace

_EXAMPLES = common.examples(
    "count 14",
    "count 22 --workers all -o count22/",
    "count 8 --queen 4,2 --list",
    "count 12 --list -o boards.npy",
)


@click.command("count", epilog=_EXAMPLES)
@click.argument("n", type=common.WHOLE, required=False)
@problem_options
@common.option("--up-to-symmetry", is_flag=True, help="Count rotations and reflections as one. Plain boards only.")
@common.option("--list", "listing", is_flag=True, help="Print the solutions, 1-based, in lexicographic order.")
@click.option("-o", "--output", type=common.PATH, metavar="DIR/|FILE", help="A resumable folder; with --list, a file.")
@common.backend_options
@worker_options
@shard_option
@common.time_limit_option
@common.json_option
@common.quiet_option
def command(**given: Any) -> int:
    """Count the solutions of a board of N queens exactly. N is at most 32, unless constraints leave few rows free.

    Prints the number alone, and exits 0 even if it is 0. At the time limit it prints none, and exits 3.
    """
    options = Options(**given)
    _check_combination(options)
    shard = parse_shard(options.shard, options.output)
    site_options = SiteOptions(options.backend, options.device, options.threads, options.workers, options.scheduler)
    limits = Limits(seconds("--time-limit", options.time_limit))
    problem = read_problem(
        options.n, options.file, options.first_diagonals, options.queens, options.blocks, options.field
    )
    countable(problem, options.up_to_symmetry)
    json, total, reason = JsonObject(problem.n, 1, MAX_BOARDS), None, None
    with contextlib.ExitStack() as stack:
        run = None
        if not options.listing:
            run = stack.enter_context(contextlib.closing(CountRun(problem, options.output, shard)))
        progress = stack.enter_context(Progress(options.quiet, first_line=5))  # a count may take years

        def observe(phase: str, fraction: float | None, detail: str) -> None:
            if run is not None and phase in ("count", "wait") and site is not None:
                progress("count", run.fraction(fraction or 0), f"{run.done} of {len(run.parts)} parts")
            else:
                progress(phase, fraction, detail)

        site, clock = None, Clock(limits, observe, invocation().began)
        site = site_options.open(clock, stack)
        try:
            if run is None:
                total = _list(problem, options, site, clock, json, stack)
            else:
                total = run.finish(site, clock, options.up_to_symmetry, note)
        except Stop as stop:
            reason = stop.reason
        fields = {
            "status": "gave_up" if reason else "shard_counted" if total is None else "counted",
            "n": problem.n,
            "count": total,
            "up_to_symmetry": options.up_to_symmetry,
            "backend": site.backend_name,
            "fallback": site.fallback,
            "seconds": round(clock.elapsed(), 6),
            "reason": reason,
            "version": __version__,
        }
    if run is not None:
        fields |= {"method": run.job.method, "parts": len(run.parts), "parts_done": run.done, "resumed": run.resumed}
    if options.as_json:
        json.end(fields, holds_boards=options.listing and not options.output)
    elif total is not None and not options.listing:
        click.echo(total)
    if reason or not options.quiet:
        click.echo(_summary(SimpleNamespace(**fields), in_folder=bool(run and options.output)), err=True)
    return 3 if reason else 0


def _check_combination(options: Options) -> None:
    folder, spread = folder_of(options.output), (options.workers, options.scheduler, options.shard)
    for wrong, message in (
        (options.listing and folder, "--list writes one file, not a folder; give -o FILE"),
        (options.listing and spread != (None,) * 3, "--list runs in one process; leave out workers and shards"),
        (
            not options.listing and options.output is not None and not folder,
            "-o takes a folder for the parts of a count, ending in a slash; for a file of the solutions, add --list",
        ),
        (options.as_json and options.output == "-", "--json needs stdout for itself; give -o a file"),
    ):
        if wrong:
            raise InputError(message)


def _list(
    problem: Problem, options: Options, site: Site, clock: Clock, json: JsonObject, stack: contextlib.ExitStack
) -> int:
    """A file appears only when it is whole: one with some of the solutions would pass for all."""
    assert isinstance(site, ThisProcess)
    in_json = options.as_json and not options.output
    writer = None if in_json else open_writer(options.output, problem.n, None, 1, MAX_BOARDS, stack)
    with clock.phase("list") as tick:
        for boards in list_solutions(problem, options.up_to_symmetry, site.backend, tick):
            if writer is None:
                json.write_boards(boards, tick)
            else:
                writer.write(boards)
    if writer is None:
        return json.written
    writer.commit()
    if not writer.written and options.output not in (None, "-"):
        older = "; the file of that name is an older one" if os.path.isfile(options.output) else ""
        note(f"there is no solution, so {options.output} was not written{older}", "warning")
    return writer.written


def _summary(report: SimpleNamespace, in_folder: bool) -> str:
    facts = [f"n={report.n}", f"backend={backend_words(report.backend, report.fallback)}"]
    if in_folder:
        facts += [f"parts={report.parts_done} of {report.parts}", *[f"resumed={report.resumed}"] * bool(report.resumed)]
    line = " ".join([*facts, f"time={report.seconds:.3f}s"])
    if report.reason:
        return f"gave up before the count was whole: {report.reason}: {line}"
    if report.count is None:
        return f"counted this shard; for the total, run again without --shard: {line}"
    return f"counted: {'classes' if report.up_to_symmetry else 'solutions'}={report.count} {line}"
