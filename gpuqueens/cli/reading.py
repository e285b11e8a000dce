"""What the commands that take a board file share."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from gpuqueens.cli.options import group, option
from gpuqueens.cli.progress import Progress
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.decoding import named
from gpuqueens.formats.model import Reading
from gpuqueens.formats.npy_stream import NpyStream
from gpuqueens.formats.reading import INPUT_FORMATS, read_answers, read_any, read_stream

_Found = TypeVar("_Found")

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
)


def _read(reader: Callable[..., _Found], file: str, progress: Progress, **options: Any) -> _Found:
    """A file stays open until the command ends."""
    options["tick"] = lambda fraction: progress("read", fraction)
    if file != "-":
        with named(file):
            stream = click.get_current_context().with_resource(open(file, "rb"))  # noqa: SIM115
        return reader(stream, file, **options)
    if sys.stdin is None:
        raise InputError("stdin is closed; give a file")
    if sys.stdin.isatty():
        click.echo("type or paste a board, then press Ctrl-D", err=True)
    return reader(sys.stdin.buffer, "stdin", **options)


def read_boards(
    file: str, input_format: str, base: int | None, progress: Progress, whole: bool = False
) -> Reading | NpyStream:
    """The boards in a file, or on stdin for "-". Constraints can be checked only on boards that are read `whole`."""
    found = _read(read_stream if whole else read_any, file, progress, format=input_format, base=base)
    assert not isinstance(found, Problem)
    return found


def read_boards_or_problem(
    file: str, input_format: str, base: int | None, progress: Progress
) -> Problem | Reading | NpyStream:
    return _read(read_any, file, progress, problems=True, format=input_format, base=base)


def read_answer_boards(file: str, base: int | None, progress: Progress) -> Reading:
    """One board a line, with any value that is off the board kept."""
    return _read(read_answers, file, progress, base=base)
