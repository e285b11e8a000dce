"""`gpuqueens show`: draws a board in the terminal, or as SVG or PNG."""

import contextlib
import dataclasses
import os
from typing import Any

import click
import numpy as np

from gpuqueens.check.constraints import held_to
from gpuqueens.check.validity import valid_boards
from gpuqueens.cli.constraints import problem_options, read_problem
from gpuqueens.cli.options import PATH, examples
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.reading import read_boards, reading_options
from gpuqueens.cli.verify import describe
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.model import LooseQueens, Reading
from gpuqueens.formats.report import check
from gpuqueens.picture import encode, terminal
from gpuqueens.picture.scene import Scene


@click.command("show", epilog=examples("show board.txt", "show boards/ --board 3 -o board.png"))
@click.argument("path", type=PATH, metavar="FILE|DIR")
@click.option("-o", "--output", type=PATH, metavar="PICTURE", help="Save a .svg or .png in place of printing.")
@click.option("--board", "number", type=int, help="Which board of a file of many.  [default: the first]")
@reading_options
@problem_options
def command(
    path: str, output: str | None, number: int | None, input_format: str, base: int | None, **stated: Any
) -> int:
    """Draw the board in FILE (- for stdin), with attacked queens marked.

    Reads whatever `verify` reads. A large board becomes a density map. Exits 0 for any board that it
    draws, attacked or not.
    """
    suffix = os.path.splitext(output or "")[1].lower()
    if output is not None and suffix not in (".svg", ".png"):
        raise InputError(f"cannot tell what kind of picture {output!r} is; end the name with .svg or .png")
    with contextlib.nullcontext() if output is None else AtomicFile(output) as target:
        with Progress() as progress:
            if path != "-" and os.path.isdir(path):
                reading, problem = _from_folder(path, number, stated)
            else:
                reading = _pick(read_boards(path, input_format, base, progress), number)
                problem = read_problem(reading.n, **stated)
            report = check(reading, held_to(problem, valid_boards), lambda done: progress("verify", done))
            verdict = "valid" if report.valid else "invalid"
            scene = Scene(reading.board(0), reading, problem, verdict, lambda done: progress("draw", done))
            if target is None:
                text = terminal.render(scene, terminal.Screen.of())
            else:
                target.stream.write(encode(scene, target.path))
                target.commit()
        if target is None:
            click.echo(text, color=True)
    for line in (next(describe(report, problem)), *(f"note: {note}" for note in report.notes)):
        click.echo(line, err=True)
    return 0


def _from_folder(path: str, number: int | None, stated: dict[str, Any]) -> tuple[Reading, Problem]:
    """Its boards count from 0, and are drawn under the job's own constraints unless others are given."""
    from gpuqueens.runs.folder.reading import StoredBoards

    stored = StoredBoards(path)
    (number, board), n = stored.board(number), stored.manifest.n
    note = f"this is board {number} of 0 to {stored.manifest.count - 1}; --board picks another"
    problem = read_problem(n, **stated)
    reading = Reading("folder of parts", n, 1, 0, board[None], notes=(note,) * (stored.manifest.count > 1))
    return reading, stored.problem if is_plain(problem) else problem


def _pick(reading: Reading, number: int | None) -> Reading:
    """A reading of just that board, by the file's own numbering."""
    if reading.labels is None:
        index = 0 if number is None else number - reading.base
    else:
        index = 0 if number is None else next(iter(np.flatnonzero(reading.labels == number).tolist()), -1)
    first, last = reading.numbers(np.array([0, reading.count - 1]))
    if not 0 <= index < reading.count:
        raise InputError(f"there is no board {number}; this file's boards run from {first} to {last}")
    if reading.count == 1:
        return reading
    board = reading.board(index)
    note = f"this is board {first if number is None else number} of {first} to {last}; --board picks another"
    one = dataclasses.replace(reading, count=1, labels=None, rivals=(), notes=(*reading.notes, note))
    if isinstance(board, LooseQueens):
        return dataclasses.replace(one, columns=reading.columns[:0], loose=board, regular=np.zeros(1, bool))
    return dataclasses.replace(one, columns=board[None], loose=None, regular=None)
