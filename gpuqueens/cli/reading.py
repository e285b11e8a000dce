"""What the commands that take a board file share."""

import sys
from typing import Any, BinaryIO

import click

from gpuqueens.cli.constraints import read_problem_and_layout, with_squares
from gpuqueens.cli.options import group, option
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, mirrored
from gpuqueens.formats.decoding import named
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.npy_stream import NpyStream
from gpuqueens.formats.reading import (
    INPUT_FORMATS,
    open_contents,
    open_or_stream,
    read_contents,
    reading_of,
    require_field,
)
from gpuqueens.formats.report import check
from gpuqueens.formats.streams import open_input

reading_options = group(
    option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS, case_sensitive=False),
        default="auto",
        help="Read one list, one board a line, (row, column) pairs, a grid or 0/1 matrix, or chess "
        "squares or FEN.  [default: auto]",
    ),
    option(
        "--base",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="The number of the first row and column.  [default: detected]",
    ),
    option("--field", "board_field", metavar="NAME", help="The field of FILE's records that holds the board."),
)


def _opened(file: str) -> tuple[BinaryIO, str]:
    """The stream and its name. A file stays open until the command ends."""
    if file != "-":
        with named(file):
            return click.get_current_context().with_resource(open_input(file)), file
    if sys.stdin is None:
        raise InputError("stdin is closed; give a file")
    if sys.stdin.isatty():
        click.echo("type or paste a board, then press Ctrl-D", err=True)
    return sys.stdin.buffer, "stdin"


def read_boards(file: str, request: Request, stated: dict[str, Any] | None = None) -> Reading | NpyStream:
    """The boards in a file, or on stdin for "-". Those that are to meet `stated` constraints are read whole.

    If the file has no fields, --field passes on to the problem's file, in `stated`.
    """
    stream, name = _opened(file)
    request = request._replace(constrained=any((stated or {}).values()))
    with reading_of(name):
        whole = request.constrained or request.purpose != "boards"
        contents = open_contents(stream) if whole else open_or_stream(stream, name, request)
        found = contents if isinstance(contents, NpyStream) else read_contents(contents, request)
        if stated and stated["file"] and not stated["field"] and isinstance(found, Reading) and not found.field:
            stated["field"] = request.field
        else:
            require_field(found, request.field)
    return found


def read_boards_or_problem(file: str, request: Request) -> Problem | Reading | NpyStream:
    """A format or a base says that the file holds boards."""
    from gpuqueens.formats.problems import boards_or_problem

    if request != Request(field=request.field):
        return read_boards(file, request)
    stream, name = _opened(file)
    with reading_of(name):
        contents = open_or_stream(stream, name, request)
        found = contents if isinstance(contents, NpyStream) else boards_or_problem(contents, request)
        if not isinstance(found, Problem):
            require_field(found, request.field)
    return found


def problem_for(reading: Reading, request: Request, stated: dict[str, Any]) -> Problem:
    """The stated problem, the same way up as these boards.

    A drawing with no row labels has its first row on top, and chess has rank 1 at the bottom. When the two meet,
    they are compared as they are drawn.
    """
    problem, layout = read_problem_and_layout(
        reading.n, stated["file"], stated["first_diagonals"], stated["field"], "--problem-field"
    )
    if (layout, reading.layout) == ("unlabelled", "chess"):
        problem = mirrored(problem)
    elif (layout, reading.layout) == ("chess", "unlabelled") and request.format == "auto":
        # `solve --format grid` puts row 1 on top, so a grid that fits only that way up is not simply wrong.
        if check(reading, problem=problem).valid and not check(reading, problem=mirrored(problem)).valid:
            raise InputError(
                "the problem has rank 1 at the bottom, and this grid fits it only if its top row is rank 1; "
                "if that is so, give --input-format grid, and if not, number its rows"
            )
        problem = mirrored(problem)
    return with_squares(problem, stated["queens"], stated["blocks"])
