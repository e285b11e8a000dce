"""`gpuqueens generate`: makes completion puzzles."""

import contextlib
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.cli import options as common
from gpuqueens.cli.invocation import invocation, print_json
from gpuqueens.cli.options import PATH, WHOLE, option
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import EXIT_CODES, VERDICTS, backend_words, partial_file_words
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error, InputError
from gpuqueens.formats.puzzle_writer import PuzzleWriter
from gpuqueens.runs.puzzles import PuzzleRun, make_puzzle_job
from gpuqueens.runs.site import open_here

_EXAMPLES = common.examples(
    "generate 12 --count 10000 --unique --seed 1 -o puzzles.npz",
    "generate 30 --count 500 --presets 10 --up-to-symmetry -o puzzles.jsonl",
)


@click.command("generate", epilog=_EXAMPLES)
@click.argument("n", type=WHOLE)
@option("--count", type=WHOLE, default=1, metavar="K", help="Make K puzzles.  [default: 1]")
@option("--presets", type=WHOLE, metavar="M", help="Queens shown.  [default: half, or with --unique a minimal set]")
@option("--unique", is_flag=True, help="Prove that each has exactly one completion.")
@option("--distinct", is_flag=True, help="No puzzle twice.")
@option("--up-to-symmetry", is_flag=True, help="No two solutions that are equal, rotated or reflected.")
@option("--seed", type=WHOLE, metavar="S", help="One seed gives the same puzzles.  [default: drawn and reported]")
@option("-o", "--output", type=PATH, metavar="FILE", help="A .npz or .jsonl file.  [default: JSON lines on stdout]")
@common.backend_options
@common.time_limit_option
@common.json_option
@common.quiet_option
def command(output: str | None, time_limit: float | None, as_json: bool, quiet: bool, **given: Any) -> int:
    """Make puzzles of N queens: some are preset, and the rest are to be found. Each comes with a solution.

    Columns are 0-based, and an empty row is -1. Exit codes are as for `solve`, and a run that stops keeps
    the puzzles that it has made.
    """
    choice = [given.pop(name) for name in ("backend", "device", "threads")]
    job, output = make_puzzle_job(**given), None if output == "-" else output
    if as_json and output is None:
        raise InputError("--json needs stdout for itself; give -o a file")
    with PuzzleWriter(output, job.count) as writer:
        if writer.holds_all:
            job.require_memory()
        progress = Progress(quiet)
        clock = Clock(
            job.limits(time_limit),
            lambda *phase: progress("puzzles", run.made / job.count, f"{run.made} of {job.count}"),
            invocation().began,
        )
        run = PuzzleRun(job, open_here(clock, *choice), clock)
        try:
            with progress:
                run.deliver(writer)
        except BaseException as error:
            if not isinstance(error, Exception) or (isinstance(error, Error) and run.made) or writer.partial_file:
                with contextlib.suppress(Error, OSError):
                    _report(run, writer, as_json, quiet, {"error": str(error)})
            raise
    _report(run, writer, as_json, quiet, {})
    return EXIT_CODES[run.stop.status] if run.stop else 0


def _report(run: PuzzleRun, writer: PuzzleWriter, as_json: bool, quiet: bool, more: dict[str, object]) -> None:
    job, site, stop, elapsed = run.job, run.site, run.stop, run.clock.elapsed()
    if as_json:
        outcome = {"status": stop.status if stop else "solved", "reason": stop and stop.reason}
        outcome |= {"partial_file": writer.partial_file}
        facts = {"count": run.made, "requested": job.count, "backend": site.backend_name, "fallback": site.fallback}
        print_json(vars(job) | outcome | facts | {"version": __version__, "total_seconds": round(elapsed, 6)} | more)
    if not quiet or (stop and not as_json):
        verdict = f"{VERDICTS[stop.status]}: {stop.reason}" if stop else "generated"
        verdict += partial_file_words(writer.partial_file)
        made = f"{run.made} of {job.count}" if stop else run.made
        backend = backend_words(site.backend_name, site.fallback)
        click.echo(
            f"{verdict}: n={job.n} puzzles={made} seed={job.seed} backend={backend} time={elapsed:.3f}s", err=True
        )
