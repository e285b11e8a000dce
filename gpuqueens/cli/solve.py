"""`gpuqueens solve`: finds boards, and writes them."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import click

from gpuqueens.backends.choice import thread_count
from gpuqueens.cli import Signalled
from gpuqueens.cli import options as common
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.options import WHOLE, option
from gpuqueens.cli.outputs import FileSink, JsonObject, NullSink, Sink
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import EXIT_CODES, fields, summary
from gpuqueens.core.arguments import whole
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.watch import Stop
from gpuqueens.formats.writing import FORMATS, BoardWriter, choose_format
from gpuqueens.runs.run import MAX_BOARDS, Run, make_job
from gpuqueens.search.job import STARTS, Job

MOST_ON_TERMINAL = 10_000  # queens in a board that is printed there

Options = SimpleNamespace


@click.command("solve")
@click.argument("n", type=WHOLE, required=False)
@option("--seed", type=WHOLE, metavar="S", help="One seed gives one board.  [default: drawn and reported]")
@common.backend_options
@option(
    "--start",
    type=click.Choice(STARTS, case_sensitive=False),
    default="greedy",
    help="Place queens before the repair, or use the classic method (n up to 5000).  [default: greedy]",
)
@option("--batch", type=WHOLE, metavar="B", help="The most restarts to run at once.")
@common.time_limit_option
@option("--max-restarts", type=WHOLE, metavar="R", help="Give up after R restarts of one board.")
@problem_options
@option("--prove", is_flag=True, help="Let CP-SAT settle a problem that the search cannot.")
@option("--count", type=WHOLE, metavar="K", help="Find K boards.")
@option("--distinct", is_flag=True, help="Skip repeated boards.")
@option("--workers", metavar="W|all", help="Start W local Dask workers, or one for each GPU or core.")
@option("--scheduler", metavar="ADDRESS", help="Use the workers of this Dask scheduler.")
@option("--shard", metavar="I/M", help="Do one M-th of a job in a folder. Needs --seed.")
@option("-o", "--output", metavar="FILE|DIR/", help="Write to a file, or to a resumable folder of parts.")
@option("--format", type=click.Choice(FORMATS, case_sensitive=False), help="[default: by suffix, else list]")
@option("--base", type=click.IntRange(0, 1), default=1, metavar="0|1", help="Numbering of text.  [default: 1]")
@option("--show", is_flag=True, help="Draw the board in place of printing its list.")
@common.json_option
@common.quiet_option
def command(**given: Any) -> int:
    """Find a random, verified board of N queens. N may be typed 1000000, 1e6 or 1,000,000.

    The board goes to stdout and a summary to stderr. Exits 0 if solved, 1 if there is no solution, 2 for
    bad usage, 3 at a limit, and 4 if a back end, memory or disk is not available.
    """
    options = Options(**given)
    options.folder = options.output if options.output and options.output.endswith(("/", os.sep)) else None
    _check_combination(options)
    job = _job(options)
    with contextlib.ExitStack() as stack:
        report = JsonObject(job.problem.n, options.base, options.count is not None)
        sink = _sink(options, job, report, stack)
        progress = stack.enter_context(Progress(options.quiet))
        run = Run(
            job,
            options.count or 1,
            backend=options.backend,
            device=options.device,
            threads=options.threads,
            time_limit=options.time_limit,
            distinct=options.distinct,
            client=_client(options, stack),
            progress=progress,
        )
        resumed = sink.written
        try:
            board = _deliver(run, sink, options)
        finally:
            progress.clear()
            if run.status is not None:
                _report(run, sink, report, resumed, options)
    if options.show and board is not None:
        from gpuqueens.picture import to_text

        click.echo(to_text(board, job.problem), color=True)
    return EXIT_CODES[run.result().status]


def _check_combination(options: Options) -> None:
    thread_count(options.threads)
    if options.count is not None:
        whole("--count", options.count, 1, MAX_BOARDS)
    on_cluster = options.workers is not None or options.scheduler is not None
    for wrong, message in (
        (options.workers and options.scheduler, "give --workers or --scheduler, not both"),
        (on_cluster and options.device is not None, "workers choose GPUs by CUDA_VISIBLE_DEVICES, not --device"),
        (options.shard and options.seed is None, "--shard needs --seed, so that all shards do one job"),
        (options.shard and options.distinct, "--shard cannot be --distinct: a shard does not see the others"),
        (options.shard and not options.folder, "--shard writes parts to a folder; give -o DIR/"),
        (options.folder and options.format not in (None, "npy"), "a folder holds .npy parts; leave out --format"),
        (options.show and (options.count or 1) > 1, "--show draws one board; use `gpuqueens show --board K`"),
        (options.show and (options.as_json or options.output == "-"), "--show needs stdout for the picture"),
        (options.as_json and options.output == "-", "--json needs stdout for itself; give -o a file"),
        (
            (options.as_json or options.show) and not options.output and options.format not in (None, "none"),
            f"with --json or --show, --format {options.format} needs -o FILE",
        ),
    ):
        if wrong:
            raise InputError(message)


def _job(options: Options) -> Job:
    problem = read_problem(options.n, options.file, options.first_diagonals, options.queens, options.blocks)
    seed = options.seed
    if options.folder and seed is None:
        from gpuqueens.runs.folder.layout import read_manifest

        seed = stored.seed if (stored := read_manifest(options.folder)) else None
    return make_job(problem, seed, options.start, options.batch, options.max_restarts, options.prove)


def _sink(options: Options, job: Job, report: JsonObject, stack: contextlib.ExitStack) -> Sink:
    """Refuses an output that cannot work, before any search."""
    n = job.problem.n
    if options.folder:
        from gpuqueens.runs.folder.writer import FolderWriter

        folder = FolderWriter(options.folder, job, options.count or 1, options.distinct, _shard(options.shard))
        if folder.note:
            click.echo(f"note: {folder.note}", err=True)
        return folder
    if options.output is None:
        if options.format == "none" or options.show or _withheld(options, n):
            return NullSink()
        if options.as_json:
            return report
    format = choose_format(options.output, options.format)
    writer = BoardWriter(options.output, n, format=format, base=options.base, count=options.count)
    return FileSink(stack.enter_context(writer))


def _withheld(options: Options, n: int) -> bool:
    """Whether a board that would be printed is too long for the terminal. `-o -` insists."""
    printed = options.output is None and options.format != "none" and not options.show
    return printed and n > MOST_ON_TERMINAL and sys.stdout.isatty()


def _shard(text: str | None) -> tuple[int, int]:
    """Shard M/M is shard 0/M, so that job arrays may count from 0 or from 1."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", "0/1" if text is None else text)
    if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
        raise InputError(f"--shard takes I/M with I from 0 to M - 1, such as 0/4, not {text!r}")
    return int(match[1]) % int(match[2]), int(match[2])


def _client(options: Options, stack: contextlib.ExitStack) -> Any:
    if options.workers is None and options.scheduler is None:
        return None
    from gpuqueens.runs.cluster.connect import local_client, remote_client

    if options.scheduler is not None:
        return stack.enter_context(remote_client(options.scheduler))
    if options.workers == "all":
        return stack.enter_context(local_client(None, options.backend))
    workers = whole("--workers", common.parse_whole("--workers", options.workers), 1, 1024)
    return stack.enter_context(local_client(workers, options.backend))


def _deliver(run: Run, sink: Sink, options: Options) -> Any:
    """Runs the search into the sink, and keeps the whole boards however it ends. Returns a board to show."""
    board, ranges = None, _resume(run, sink) if options.folder else None
    wanted = not isinstance(sink, NullSink) or options.show
    replaces = bool(options.output) and os.path.isfile(options.output)
    writing = False
    try:
        with contextlib.closing(run.blocks(ranges, wanted=wanted)) as blocks:
            for block in blocks:
                writing = True
                with run.watch.phase("write", limited=False) as tick:
                    sink.write(block, tick)
                writing, board = False, block.boards[0] if options.show else None
                del block
        writing = True
        with run.watch.phase("write", limited=False):
            sink.commit()
    except (Signalled, UnavailableError) as error:
        run.status = None
        # A full disk must not put a shorter file in the place of an older one.
        if not (writing and replaces and isinstance(error, UnavailableError)):
            with contextlib.suppress(UnavailableError):
                sink.commit()
                if sink.written or isinstance(error, Signalled):
                    run.stop(Stop("gave_up", str(error) if isinstance(error, Signalled) else "stopped by an error"))
        raise
    except BaseException:
        run.status = None
        raise
    return board


def _resume(run: Run, folder: Any) -> Iterable[range]:
    run.count, run.found = folder.count, folder.written
    with run.watch.phase("verify", limited=False) as tick:
        ranges: Iterable[range] = folder.ranges(run.distinct, tick)
    return ranges


def _report(run: Run, sink: Sink, report: JsonObject, resumed: int, options: Options) -> None:
    result, count = run.result(), None if options.count is None else run.count
    if options.as_json:
        report.close(fields(result, sink.written, count, options.base), holds_boards=sink is report)
    sys.stdout.flush()
    if not options.quiet or (result.status != "solved" and not options.as_json):
        click.echo(summary(result, sink.written, count, resumed, time.monotonic() - run.watch.began), err=True)
    if _withheld(options, result.n) and sink.written:
        click.echo(
            f"the board is too long for a terminal; to save it, add: --seed {result.seed} -o board.npy", err=True
        )
