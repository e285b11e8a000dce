"""`gpuqueens verify`: checks the boards in a file, and says what is wrong with them."""

from typing import Any

import click

from gpuqueens.backends.choice import choose_verifier
from gpuqueens.cli.constraints import problem_options_beside_boards, read_problem
from gpuqueens.cli.invocation import note, print_json
from gpuqueens.cli.options import PATH, examples, flags_of, json_option, option
from gpuqueens.cli.progress import shown_progress
from gpuqueens.cli.reading import problem_for, read_boards, reading_options
from gpuqueens.cli.verdicts import describe, to_json
from gpuqueens.core import memory
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.report import check, check_stream
from gpuqueens.formats.streams import is_folder
from gpuqueens.runs.settings import BackendOptions


@click.command(
    "verify",
    epilog=examples(
        "verify board.txt",
        "verify board.txt --problem puzzle.param --json",
        "verify answers.npy --puzzles puzzles.npz",
        "verify boards/",
    ),
)
@click.argument("path", type=PATH, metavar="FILE|DIR")
@reading_options
@problem_options_beside_boards
@option("--puzzles", type=PATH, metavar="FILE", help="Score each board against its puzzle from `generate`.")
@flags_of(BackendOptions)
@json_option
def command(
    path: str,
    input_format: str,
    base: int | None,
    board_field: str | None,
    backend: str,
    device: int | None,
    threads: int | None,
    puzzles: str | None,
    as_json: bool,
    **stated: Any,
) -> int:
    """Check the board, or boards, in FILE (- for stdin), or a whole folder of parts.

    Reads lists, .npy arrays, grids, 0/1 matrices, (row, column) pairs, chess squares, FEN and solver
    output. Exits 0 if valid, 1 if not, and 2 if the file cannot be read.
    """
    request = Request(input_format, base, board_field)
    if puzzles is not None:
        from gpuqueens.cli.verify_answers import verify_answers

        puzzle_field = stated.pop("field")
        if any(stated.values()) or input_format not in ("auto", "boards"):
            raise InputError("--puzzles takes one board a line, and gives each its constraints; leave out the others")
        return verify_answers(path, request._replace(purpose="answers"), puzzles, puzzle_field, as_json)
    if is_folder(path):
        from gpuqueens.runs.folder.audit import audit, size_of

        with shown_progress("verify"):
            audited = audit(
                path,
                read_problem(size_of(path), **stated),
                BackendOptions(backend=backend, device=device, threads=threads),
            )
        if as_json:
            print_json(audited.json())
        else:
            click.echo("\n".join(audited.lines()))
        return 0 if audited.valid else 1
    with shown_progress("verify"), memory.explained(f"checking {path}", "use a machine with more memory"):
        found = read_boards(path, request, stated)
        verifier = choose_verifier(backend, device, threads, found.n, found.count)
        if isinstance(found, Reading):
            problem = problem_for(found, request, stated)
            report = check(found, verifier, problem)
        else:
            problem = read_problem(found.n, **stated)
            report = check_stream(found, verifier)
    if as_json:
        print_json(to_json(report, problem))
    else:
        click.echo("\n".join(describe(report, problem)))
    for text in report.notes:
        note(text)
    return 0 if report.valid else 1
