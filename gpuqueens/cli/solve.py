"""`gpuqueens solve`: finds boards, and writes them."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from gpuqueens.cli.constraints import problem_options, stated_problem_or_batch
from gpuqueens.cli.invocation import note
from gpuqueens.cli.jobs import Given, run_job
from gpuqueens.cli.options import INTEGER, PATH, examples, flags_of, option, report_options
from gpuqueens.cli.sinks import ShownBoard, board_sink, folder_of, rehearsal_sink
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.streams import StreamedFile, open_output
from gpuqueens.formats.writing import FORMATS
from gpuqueens.jobs.boards import BoardJob, require_offered
from gpuqueens.runs.folder.shards import Sharding
from gpuqueens.runs.job import Outcome
from gpuqueens.runs.settings import Settings
from gpuqueens.search.spec import BoardSpec

if TYPE_CHECKING:
    from gpuqueens.formats.instances import Instance

_EXAMPLES = examples(
    "solve 8 --show",
    "solve 1e8 --seed 42 -o board.npy",
    "solve 1e10 --seed 42 -o board/",
    "solve 1000 --count 1e6 --workers all -o boards/",
    "solve 1000 --duration 10m --format none --metrics -",
    "solve 1000 --count 1e9 --seed 7 -o s3://bucket/run/ --dry-run",
    "solve 8 --start random --trace search.gif",
    "solve --problem instances/ --time-limit 60 -o table.csv",
    "solve 8 --queen 4,2 --block 1,1 -o board.png",
)


@click.command("solve", epilog=_EXAMPLES)
@click.argument("n", type=INTEGER, required=False)
@problem_options
@flags_of(BoardSpec)
@option("-o", "--output", type=PATH, metavar="FILE|DIR/", help="A file, a .png or .svg, or a resumable folder.")
@option("--format", type=click.Choice(FORMATS, case_sensitive=False), help="[default: by suffix, else list]")
@option("--base", type=click.IntRange(0, 1), default=1, metavar="0|1", help="Numbering of text.  [default: 1]")
@option("--show", is_flag=True, help="Draw the board in place of printing its list.")
@click.option("--trace", type=PATH, metavar="FILE", help="Save the search, swap by swap, as a .gif or a .csv.")
@flags_of(Settings, Sharding)
@report_options
def command(**given: Any) -> int:
    """Find a random, verified board of N queens. N may be typed 1000000, 1e6 or 1,000,000.

    The board goes to stdout and a summary to stderr. Exits 0 if solved, 1 if there is no solution, 2 for
    bad usage, 3 at a limit, and 4 if a back end, memory or disk is not available.
    """
    _check_combination(given)
    settings, folder = Settings.among(given), folder_of(given["output"])
    shard = Sharding.among(given).of_folder(folder)
    require_offered(given["n"], settings)
    problem = stated_problem_or_batch(given)
    if isinstance(problem, list):
        return _solve_batch(problem, settings, given)
    if folder:
        from gpuqueens.runs.folder.boards import seed_for

        given["seed"] = seed_for(folder, given["seed"], shard, given["distinct"])
    job = BoardJob(BoardSpec.among(given, problem=problem))
    shown = ShownBoard(problem) if given["show"] else None
    with contextlib.ExitStack() as stack:
        trace_file = _open_trace(given, job.spec, stack)

        def afterwards(outcome: Outcome) -> None:
            if shown and (text := shown.text()):
                click.echo(text, color=True)
            if trace_file and (trace := job.trace(outcome)):
                trace_file.stream.write(trace.contents(trace_file.path, given["base"]))
                trace_file.commit()
            elif trace_file:
                note(f"there is nothing to search, so {trace_file.path} was not written", "warning")

        return run_job(
            job,
            settings,
            lambda: board_sink(given, job.spec, shard, job.is_sure_to_finish(settings)),
            given,
            rehearsal_sink=lambda: rehearsal_sink(given, job.spec, shard),
            more_fields={"base": given["base"], "problem_file": given["file"]},
            each=shown.add if shown else None,
            afterwards=afterwards,
        )


def _open_trace(given: Given, spec: BoardSpec, stack: contextlib.ExitStack) -> AtomicFile | StreamedFile | None:
    if given["trace"] is None:
        return None
    from gpuqueens.picture.animation import require_trace_name
    from gpuqueens.search.trace import require_traceable

    require_traceable(spec)
    require_trace_name(given["trace"])
    if given["dry_run"]:
        return None
    stack.callback((file := open_output(given["trace"])).discard)
    return file


def _solve_batch(instances: "list[Instance]", settings: Settings, given: Given) -> int:
    from gpuqueens.jobs.batch import BatchJob

    output = None if given["output"] == "-" else given["output"]
    for name in ("count", "duration", "distinct", "show", "trace", "shard", "format"):
        if given[name]:
            raise InputError(
                f"--problem holds a batch, which gives a table with one board for each; leave out --{name}"
            )
    if folder_of(output) or (given["as_json"] and output is None):
        raise InputError("--problem holds a batch, which gives a table; give -o a .csv, .jsonl or .parquet file")
    job = BatchJob(instances, BoardSpec.among(given, problem=Problem(1)), settings.time_limit, given["base"])
    return run_job(job, replace(settings, time_limit=None), lambda: job.open_sink(output), given)


def _check_combination(given: Given) -> None:
    output, format, show, as_json = (given[name] for name in ("output", "format", "show", "as_json"))
    for wrong, message in (
        (folder_of(output) and format not in (None, "npy"), "a folder holds .npy parts; leave out --format"),
        (
            show and ((given["count"] or 1) > 1 or given["duration"]),
            "--show draws one board; use `gpuqueens show --board K`",
        ),
        (show and (as_json or output == "-"), "--show needs stdout for the picture"),
        (as_json and output == "-", "--json needs stdout for itself; give -o a file"),
        (
            (as_json or show) and not output and format not in (None, "none"),
            f"with --json or --show, --format {format} needs -o FILE",
        ),
    ):
        if wrong:
            raise InputError(message)
