"""`gpuqueens generate`: makes completion puzzles."""

import contextlib
import os
import sys
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.cli import options as common
from gpuqueens.cli.invocation import invocation, print_json
from gpuqueens.cli.options import PATH, WHOLE, option
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import EXIT_CODES, VERDICTS, backend_words
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.puzzles import json_lines, npz
from gpuqueens.runs.puzzles import PuzzleRun, make_puzzle_job, stacked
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
    suffix = os.path.splitext(output or "")[1].lower()
    if suffix not in ("", ".npz", ".jsonl", ".ndjson"):
        raise InputError(f"puzzles are saved as .npz or .jsonl, not as {suffix}")
    if as_json and output is None:
        raise InputError("--json needs stdout for itself; give -o a file")
    if suffix == ".npz":
        job.require_memory()
    with contextlib.ExitStack() as stack:
        file = None if output is None else stack.enter_context(AtomicFile(output))
        progress = stack.enter_context(Progress(quiet))
        clock = Clock(
            job.limits(time_limit),
            lambda *phase: progress("puzzles", run.made / job.count, f"{run.made} of {job.count}"),
            invocation().began,
        )
        run = PuzzleRun(job, open_here(clock, *choice), clock)
        interrupt = _deliver(run, file, suffix == ".npz")
    _report(run, as_json, quiet)
    if interrupt is not None:
        raise interrupt
    return EXIT_CODES[run.stop.status] if run.stop else 0


def _deliver(run: PuzzleRun, file: AtomicFile | None, as_arrays: bool) -> BaseException | None:
    """Returns Ctrl-C or SIGTERM, if one came. The file then holds the whole puzzles so far."""
    stream, kept, interrupt = sys.stdout.buffer if file is None else file.stream, list[tuple[Array, Array]](), None
    written = 0, 0  # puzzles and bytes, replaced in one step
    try:
        with contextlib.closing(run.blocks()) as blocks:
            for block in blocks:
                if as_arrays:
                    kept.append(block)
                else:
                    written = run.made, written[1] + stream.write(json_lines(*block))
    except Exception:
        raise
    except BaseException as signal:
        interrupt, run.stop = signal, Stop("gave_up", str(signal))
    run.made = sum(len(puzzles) for puzzles, _ in kept) + written[0]
    if file is not None and run.made:
        if as_arrays:
            stream.write(npz(*stacked(kept, run.job.n)))
        elif file.temporary:
            stream.truncate(written[1])
        file.commit()
    return interrupt


def _report(run: PuzzleRun, as_json: bool, quiet: bool) -> None:
    job, site, stop, elapsed = run.job, run.site, run.stop, run.clock.elapsed()
    if as_json:
        outcome = {"status": stop.status if stop else "solved", "reason": stop and stop.reason}
        facts = {"count": run.made, "requested": job.count, "backend": site.backend_name, "fallback": site.fallback}
        print_json(vars(job) | outcome | facts | {"version": __version__, "total_seconds": round(elapsed, 6)})
    if not quiet or (stop and not as_json):
        verdict = f"{VERDICTS[stop.status]}: {stop.reason}" if stop else "generated"
        made = f"{run.made} of {job.count}" if stop else run.made
        backend = backend_words(site.backend_name, site.fallback)
        click.echo(
            f"{verdict}: n={job.n} puzzles={made} seed={job.seed} backend={backend} time={elapsed:.3f}s", err=True
        )
