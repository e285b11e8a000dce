"""What the commands that take a board file share."""

import sys

import click

from gpuqueens.cli.options import group, option
from gpuqueens.cli.progress import Progress
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading
from gpuqueens.formats.reading import INPUT_FORMATS, read_file, read_stream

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
