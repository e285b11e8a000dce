"""`gpuqueens count`: counts or lists every solution of a board."""

from typing import Any

import click

from gpuqueens.cli.constraints import problem_options, stated_problem
from gpuqueens.cli.jobs import Given, run_job
from gpuqueens.cli.options import INTEGER, PATH, examples, flags_of, option, report_options
from gpuqueens.cli.sinks import ListSink, folder_of
from gpuqueens.core.errors import InputError
from gpuqueens.jobs.count import CountJob, CountSpec
from gpuqueens.jobs.listing import ListJob
from gpuqueens.runs.folder.shards import Sharding
from gpuqueens.runs.settings import Settings

_EXAMPLES = examples(
    "count 14",
    "count 22 --workers all -o count22/",
    "count 8 --queen 4,2 --list",
    "count 12 --list -o boards.npy",
)


@click.command("count", epilog=_EXAMPLES)
@click.argument("n", type=INTEGER, required=False)
@problem_options
@flags_of(CountSpec)
@option("--list", "listing", is_flag=True, help="Print the solutions, 1-based, in lexicographic order.")
@click.option("-o", "--output", type=PATH, metavar="DIR/|FILE", help="A resumable folder; with --list, a file.")
@flags_of(Settings, Sharding)
@report_options
def command(**given: Any) -> int:
    """Count the solutions of a board of N queens exactly. N is at most 32, unless constraints leave few rows free.

    Prints the number alone, and exits 0 even if it is 0. At the time limit it prints none, and exits 3.
    """
    _check_combination(given)
    settings, output = Settings.among(given), given["output"]
    shard = Sharding.among(given).of_folder(folder_of(output))
    spec = CountSpec.among(given, problem=stated_problem(given))
    if given["listing"]:
        return run_job(ListJob(spec), settings, lambda: ListSink(output, spec.problem.n, given["as_json"]), given)
    job = CountJob(spec, shard)
    return run_job(job, settings, lambda: job.open_sink(output), given)


def _check_combination(given: Given) -> None:
    output, listing = given["output"], given["listing"]
    for wrong, message in (
        (listing and folder_of(output), "--list writes one file, not a folder; give -o FILE"),
        (listing and given["shard"], "--list writes one file, so it has no shards; leave out --shard"),
        (
            not listing and output is not None and not folder_of(output),
            "-o takes a folder for the parts of a count, ending in a slash; for a file of the solutions, add --list",
        ),
        (given["as_json"] and output == "-", "--json needs stdout for itself; give -o a file"),
    ):
        if wrong:
            raise InputError(message)
