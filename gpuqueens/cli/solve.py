"""`gpuqueens solve`: finds boards, and writes them."""

import contextlib
import functools
from types import SimpleNamespace
from typing import Any

import click

from gpuqueens.cli import options as common
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.destination import open_sink
from gpuqueens.cli.invocation import invocation
from gpuqueens.cli.json_output import JsonObject
from gpuqueens.cli.options import PATH, WHOLE, option
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.summary import EXIT_CODES, fields, summary
from gpuqueens.cli.workers import SiteOptions, folder_of, parse_shard, shard_option, worker_options
from gpuqueens.core.arguments import whole
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error, InputError
from gpuqueens.formats.writing import FORMATS
from gpuqueens.runs.jobs import limits_for, make_job, require_offered, require_room, slower_on_gpu
from gpuqueens.runs.run import Run
from gpuqueens.search.job import ENGINES, MAX_BOARDS, STARTS, Block, Job

Options = SimpleNamespace

_EXAMPLES = common.examples(
    "solve 8 --show",
    "solve 1e8 --seed 42 -o board.npy",
    "solve 1e10 --seed 42 -o board/",
    "solve 1000 --count 1e6 --workers all -o boards/",
    "solve 8 --queen 4,2 --block 1,1 -o board.png",
)


@click.command("solve", epilog=_EXAMPLES)
@click.argument("n", type=WHOLE, required=False)
@option("--seed", type=WHOLE, metavar="S", help="One seed gives one board.  [default: drawn and reported]")
@common.backend_options
@option(
    "--start",
    type=click.Choice(STARTS, case_sensitive=False),
    default="greedy",
    help="Place queens before the repair, or use the classic method (n up to 5000).  [default: greedy]",
)
@option("--uniform", is_flag=True, help="Give every solution the same chance. Far slower; n up to 200,000.")
@option("--sweeps", type=WHOLE, metavar="M", help="With --uniform, mix a board at least this long.  [default: 2000]")
@option("--batch", type=WHOLE, metavar="B", help="The most restarts to run at once.")
@common.time_limit_option
@option("--max-restarts", type=WHOLE, metavar="R", help="Give up after R restarts of one board.")
@problem_options
@option(
    "--engine",
    type=click.Choice(ENGINES, case_sensitive=False),
    default="auto",
    help="For a problem: auto lets the random and the complete search take turns.  [default: auto]",
)
@option("--prove", is_flag=True, help="Let CP-SAT settle a problem that the search cannot.")
@option("--count", type=WHOLE, metavar="K", help="Find K boards.")
@option("--distinct", is_flag=True, help="Skip repeated boards.")
@option("--up-to-symmetry", is_flag=True, help="With --distinct, skip rotations and reflections too.")
@worker_options
@shard_option
@option("-o", "--output", type=PATH, metavar="FILE|DIR/", help="A file, a .png or .svg, or a resumable folder.")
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
    _check_combination(options)
    options.shard = parse_shard(options.shard, options.output)
    site_options = SiteOptions(options.backend, options.device, options.threads, options.workers, options.scheduler)
    require_offered(options.n, options.backend, options.device, options.threads)
    job = _job(options)
    limits = limits_for(job, options.time_limit)
    with contextlib.ExitStack() as stack:
        json = JsonObject(job.problem.n, options.base, options.count)
        progress = stack.enter_context(Progress(options.quiet))
        run: Run | None = None

        def observe(phase: str, fraction: float | None, detail: str) -> None:
            if run is not None and run.sink.count > 1 and phase != "resume":
                progress("boards", run.fraction, f"{run.found} of {run.sink.count} {detail}")
            elif not job.in_bands or phase in ("resume", "wait"):
                progress(phase, fraction, detail)
            elif phase == "search":  # its fraction is of the whole board, and the other phases follow a band behind
                progress("board", fraction)

        clock = Clock(limits, observe, invocation().began)
        site = None
        if job.in_bands and folder_of(options.output):
            require_room(job, site := site_options.open(clock, stack))
        sink = open_sink(options, job, json, stack, functools.partial(progress, "resume"))
        site = site or site_options.open(clock, stack, slower_on_gpu(job, sink.count, options.threads))
        run = Run(job, sink, site, clock)
        shown = _Shown(job) if options.show else None
        try:
            with progress:
                run.deliver(shown.add if shown else None)
        except BaseException as error:
            kept_some = isinstance(error, Error) and run.found > sink.resumed
            if not isinstance(error, Exception) or kept_some or sink.partial_file:
                with contextlib.suppress(Error, OSError):
                    _report(run, json, options, {"error": str(error)})
            raise
        if shown and shown.whole:
            click.echo(shown.text(), color=True)
        _report(run, json, options, {})
    return EXIT_CODES[run.result().status]


class _Shown:
    """The board that --show draws."""

    def __init__(self, job: Job) -> None:
        from gpuqueens.picture import scene, terminal

        self._screen, self.whole = terminal.Screen.of(), False
        self._sketch, self._rows = scene.Sketch(job.problem, terminal.map_side(self._screen)), 0

    def add(self, block: Block) -> None:
        if block.top == self._rows:  # the bands that a folder held already do not come again
            self._sketch.add(block.boards[0], block.top)
            self._rows, self.whole = self._rows + block.boards.shape[1], bool(block.finished)

    def text(self) -> str:
        from gpuqueens.picture import terminal

        return terminal.render(self._sketch.scene(), self._screen)


def _check_combination(options: Options) -> None:
    if options.count is not None:
        whole("--count", options.count, 1, MAX_BOARDS)
    for wrong, message in (
        (
            folder_of(options.output) and options.format not in (None, "npy"),
            "a folder holds .npy parts; leave out --format",
        ),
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
    problem = read_problem(
        options.n, options.file, options.first_diagonals, options.queens, options.blocks, options.field
    )
    seed = options.seed
    if folder_of(options.output):
        from gpuqueens.runs.folder.boards import seed_for

        seed = seed_for(options.output, seed, options.shard, options.distinct)
    names = ("start", "batch", "max_restarts", "prove", "distinct", "up_to_symmetry", "engine", "uniform", "sweeps")
    return make_job(problem, seed=seed, **{name: getattr(options, name) for name in names})


def _report(run: Run, json: JsonObject, options: Options, more: dict[str, object]) -> None:
    if options.as_json:
        json.end(fields(run, options.base, options.file) | more, holds_boards=run.sink is json)
    if not options.quiet or (run.status != "solved" and not options.as_json):
        click.echo(summary(run, many=options.count is not None), err=True)
