"""What the commands that take a board file share."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from gpuqueens.cli.progress import Progress
from gpuqueens.errors import InputError
from gpuqueens.formats.model import Reading
from gpuqueens.formats.reading import INPUT_FORMATS, read_file, read_stream

_Command = TypeVar("_Command", bound=Callable[..., Any])


def reading_options(command: _Command) -> _Command:
    """Adds the parameters `input_format` and `base`."""
    command = click.option(
        "--base",
        type=click.IntRange(0, 1),
        metavar="0|1",
        envvar="GPUQUEENS_BASE",
        help="The number of the first row and column.  [default: detected]",
    )(command)
    return click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS, case_sensitive=False),
        default="auto",
        envvar="GPUQUEENS_INPUT_FORMAT",
        help="Read one list, one board a line, (row, column) pairs, a grid or 0/1 matrix, or chess "
        "squares or FEN.  [default: auto]",
    )(command)


def read_boards(file: str, input_format: str, base: int | None, progress: Progress) -> Reading:
    """The boards in a file, or on stdin for "-"."""

    def tick(fraction: float) -> None:
        progress("read", fraction)

    if file != "-":
        return read_file(file, format=input_format, base=base, tick=tick)
    if sys.stdin is None:
        raise InputError("stdin is closed; give a file")
    if sys.stdin.isatty():
        click.echo("type or paste a board, then press Ctrl-D", err=True)
    return read_stream(sys.stdin.buffer, "stdin", format=input_format, base=base, tick=tick)
