"""`gpuqueens show`: draws a board or a problem in the terminal, or as SVG or PNG."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Iterable, Iterator
from typing import Any

import click
import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.check.large import LargeBoard
from gpuqueens.cli.constraints import problem_options_beside_boards, read_problem, with_squares
from gpuqueens.cli.options import PATH, examples
from gpuqueens.cli.progress import shown_progress
from gpuqueens.cli.reading import problem_for, read_boards, read_boards_or_problem, reading_options
from gpuqueens.cli.verdicts import describe
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints, is_plain, mirrored
from gpuqueens.core.ticks import tick
from gpuqueens.formats.model import LooseQueens, Reading, Request, from_queens
from gpuqueens.formats.npy_stream import NpyStream
from gpuqueens.formats.report import FileVerdict, check, check_large
from gpuqueens.formats.streams import is_folder, open_output
from gpuqueens.formats.suffixes import suffix_of
from gpuqueens.picture import encode, terminal
from gpuqueens.picture.density import mean_density, side_for
from gpuqueens.picture.scene import MOST_CELLS, Scene, Sketch

_EXAMPLES = examples(
    "show board.txt",
    "show puzzle.param -o puzzle.svg",
    "show boards/ --board 3 -o board.png",
    "show boards.npy --average --cells 8 -o density.csv",
)
_NUMBERS = (".csv", ".npy")


@click.command("show", epilog=_EXAMPLES)
@click.argument("path", type=PATH, metavar="FILE|DIR")
@click.option("-o", "--output", type=PATH, metavar="PICTURE", help="Save a .svg or .png in place of printing.")
@click.option("--board", "number", type=int, help="Which board of a file of many.  [default: the first]")
@click.option("--average", is_flag=True, help="Map the mean density of all the boards. -o may then be .csv or .npy.")
@click.option("--cells", type=click.IntRange(1, 640), metavar="K", help="With --average, a grid of K x K cells.")
@reading_options
@problem_options_beside_boards
def command(
    path: str,
    output: str | None,
    number: int | None,
    average: bool,
    cells: int | None,
    input_format: str,
    base: int | None,
    board_field: str | None,
    **stated: Any,
) -> int:
    """Draw the board or the problem in FILE (- for stdin), with attacked queens marked.

    Reads whatever `verify` or --problem reads. A large board becomes a density map. Exits 0 for any board
    that it draws, attacked or not.
    """
    suffix, request = suffix_of(output), Request(input_format, base, board_field)
    if output is not None and suffix not in (".svg", ".png", *(_NUMBERS if average else ())):
        raise InputError(f"cannot tell what kind of picture {output!r} is; end the name with .svg or .png")
    if (average and number is not None) or (cells and not average):
        raise InputError("--average takes all the boards and --board one; --cells goes with --average")
    with contextlib.nullcontext() if output is None else open_output(output) as target:
        with shown_progress("draw"), memory.explained(f"drawing {path}", "use a machine with more memory"):
            most = MOST_CELLS if target else terminal.map_side(terminal.Screen.of())
            if average:
                scene, remarks = _average(path, request, cells, most)
            else:
                scene, remarks = _one(path, request, number, stated, most)
            if target is None:
                text = terminal.render(scene, terminal.Screen.of())
            else:
                target.stream.write(_numbers(scene, suffix) if suffix in _NUMBERS else encode(scene, target.path))
                target.commit()
        if target is None:
            click.echo(text, color=True)
    for line in remarks:
        click.echo(line, err=True)
    return 0


def _one(
    path: str,
    request: Request,
    number: int | None,
    stated: dict[str, Any],
    most: int,
) -> tuple[Scene, list[str]]:
    """A density map has at most `most` cells a side."""
    if is_folder(path):
        return _from_folder(path, number, stated, most)
    if stated["file"] or number is not None:
        found: Problem | Reading | NpyStream = read_boards(path, request, stated)
    else:
        found = read_boards_or_problem(path, request)
    if isinstance(found, NpyStream):
        return found.consume(functools.partial(_from_stream, found, number, stated, most))
    if isinstance(found, Reading):
        return _drawn(_pick(found, number), problem_for(found, request, stated))
    if stated["first_diagonals"] is not None:
        found = read_problem(None, path, stated["first_diagonals"], (), ())
    problem = with_squares(found, stated["queens"], stated["blocks"])
    sizes = ", ".join(f"{name.replace('_', ' ')}: {len(each)}" for name, each in constraints(problem).items())
    return Scene.of_problem(problem), [f"a problem of n = {problem.n} ({sizes})"]


def _drawn(reading: Reading, problem: Problem) -> tuple[Scene, list[str]]:
    """The one board of a reading, and the verdict on it."""
    report = check(reading, host_backend()[0].verifier, problem)
    drawn = (_upside_down(reading), mirrored(problem)) if reading.layout == "chess" else (reading, problem)
    scene = Scene(drawn[0].board(0), *drawn)
    return _with_verdict(scene, report, problem)


def _upside_down(reading: Reading) -> Reading:
    boards, rows, columns = reading.queens()
    turned = from_queens(boards, reading.n - 1 - rows, columns, form="", n=reading.n, count=1, base=reading.base)
    return dataclasses.replace(turned, lettered=reading.lettered, upside_down=True)


def _drawn_in_bands(reading: Reading, board: LargeBoard, problem: Problem, most: int) -> tuple[Scene, list[str]]:
    """It is drawn while it is verified, since a pipe gives it only once."""
    if not is_plain(problem):
        raise InputError("a board this large is drawn as a density map, which shows no constraints; leave them out")
    sketch = Sketch(problem, most)
    report = check_large(reading, board, host_backend()[0].verifier, each=sketch.add)
    return _with_verdict(dataclasses.replace(sketch.scene(), reading=reading), report, problem)


def _with_verdict(scene: Scene, report: FileVerdict, problem: Problem) -> tuple[Scene, list[str]]:
    remarks = [next(describe(report, problem)), *(f"note: {note}" for note in report.notes)]
    return dataclasses.replace(scene, verdict="valid" if report.valid else "invalid"), remarks


def _from_stream(
    stream: NpyStream,
    number: int | None,
    stated: dict[str, Any],
    most: int,
    pieces: Iterator[Array | LargeBoard],
) -> tuple[Scene, list[str]]:
    problem, done, drawn = read_problem(stream.n, **stated), 0, None
    for piece in pieces:  # to the end, where a file that is cut short shows
        index, notes = _place(stream.reading(), number)
        count = 1 if isinstance(piece, LargeBoard) else len(piece)
        tick(done / stream.count)
        if done <= index < done + count:
            if isinstance(piece, LargeBoard):
                reading = dataclasses.replace(stream.reading(), count=1, notes=notes)
                drawn = _drawn_in_bands(reading, piece, problem, most)
            else:
                reading = dataclasses.replace(stream.reading(piece[index - done, None]), notes=notes)
                drawn = _drawn(reading, problem)
        done += count
    assert drawn is not None
    return drawn


def _average(path: str, request: Request, cells: int | None, most: int) -> tuple[Scene, list[str]]:
    def drawn(n: int, count: int, notes: list[str], pieces: Iterable[Array | LargeBoard]) -> tuple[Scene, list[str]]:
        if not count or (cells or 1) > n:
            raise InputError(f"{path} holds {count} boards of n = {n}, too few or too small for such a map")
        density = mean_density(pieces, n, cells or side_for(n, count, most))
        remark = f"the mean density of {count} boards of n = {n}, in {len(density)} x {len(density)} cells"
        return Scene.of_mean(n, count, density), [remark, *(f"note: {note}" for note in notes)]

    if is_folder(path):
        from gpuqueens.runs.folder.reading import StoredBoards

        stored = StoredBoards(path)
        return drawn(stored.manifest.n, stored.count(), list(filter(None, [stored.shortfall()])), stored.as_stored())
    found = read_boards(path, request)
    if isinstance(found, NpyStream):
        return found.consume(functools.partial(drawn, found.n, found.count, []))
    if found.loose is not None:
        raise InputError(f"{path}: some row has no queen or several; `gpuqueens verify` says which")
    return drawn(found.n, found.count, [], [found.columns])


def _numbers(scene: Scene, suffix: str) -> bytes:
    assert scene.mean is not None
    data = io.BytesIO()
    if suffix == ".npy":
        np.save(data, scene.mean)
    else:
        np.savetxt(data, scene.mean, "%.6f", ",")
    return data.getvalue()


def _from_folder(path: str, number: int | None, stated: dict[str, Any], most: int) -> tuple[Scene, list[str]]:
    """Its boards count from 0, and are drawn under the job's own constraints unless others are given."""
    from gpuqueens.runs.folder.reading import StoredBoards

    stored = StoredBoards(path)
    n, count = stored.manifest.n, stored.manifest.count
    problem = read_problem(n, **stated)
    number, board = stored.find(number) if is_plain(problem) else stored.board(number)
    notes = (f"this is board {number} of 0 to {count - 1}; --board picks another",) if count > 1 else ()
    columns = np.empty((0, n), np.uint32) if isinstance(board, LargeBoard) else board[None]
    reading = Reading("folder of parts", n, 1, 0, columns, notes=notes)
    if isinstance(board, LargeBoard):
        return _drawn_in_bands(reading, board, problem, most)
    return _drawn(reading, stored.problem if is_plain(problem) else problem)


def _place(reading: Reading, number: int | None) -> tuple[int, tuple[str, ...]]:
    """The index of that board, by the file's own numbering, and a note if the file has others."""
    if reading.labels is None:
        index = 0 if number is None else number - reading.base
    else:
        index = 0 if number is None else next(iter(np.flatnonzero(reading.labels == number).tolist()), -1)
    first, last = reading.numbers(np.array([0, reading.count - 1]))
    if not 0 <= index < reading.count:
        raise InputError(f"there is no board {number}; this file's boards run from {first} to {last}")
    note = f"this is board {first if number is None else number} of {first} to {last}; --board picks another"
    return index, (note,) if reading.count > 1 else ()


def _pick(reading: Reading, number: int | None) -> Reading:
    """A reading of just that board."""
    index, notes = _place(reading, number)
    if reading.count == 1:
        return reading
    board = reading.board(index)
    one = dataclasses.replace(reading, count=1, labels=None, notes=(*reading.notes, *notes))
    if isinstance(board, LooseQueens):
        return dataclasses.replace(one, columns=reading.columns[:0], loose=board, regular=np.zeros(1, bool))
    return dataclasses.replace(one, columns=board[None], loose=None, regular=None)
