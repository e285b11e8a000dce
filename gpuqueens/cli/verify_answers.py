"""`gpuqueens verify ANSWERS --puzzles PUZZLES`: scores a board for each puzzle."""

import click
import numpy as np

from gpuqueens.check.scores import verify_many
from gpuqueens.cli.invocation import print_json
from gpuqueens.cli.reading import read_boards
from gpuqueens.core.arrays import Array
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.puzzles import read_puzzles

_NAMED = 10


def _columns(reading: Reading) -> Array:
    """With -1 in a row that has no queen, or several."""
    if reading.loose is None:
        return reading.columns
    boards, rows, found = reading.queens()
    columns, queens = np.zeros((2, reading.count, reading.n), np.int64)
    columns[boards, rows] = found
    np.add.at(queens, (boards, rows), 1)
    return np.where(queens == 1, columns, -1)


def verify_answers(path: str, request: Request, puzzles_path: str, puzzle_field: str | None, as_json: bool) -> int:
    puzzles, reading = read_puzzles(puzzles_path, puzzle_field), read_boards(path, request)
    assert isinstance(reading, Reading)
    columns = _columns(reading)
    scores = verify_many(columns, puzzles)
    bad = np.flatnonzero(~scores.valid)
    numbers = reading.numbers(bad)
    if as_json:
        facts = {"valid": not len(bad), "n": reading.n, "boards": reading.count, "invalid_boards": numbers}
        lists = {name: values.tolist() for name, values in scores._asdict().items()}
        print_json(facts | {"read_as": reading.form, "base": reading.base, "scores": lists, "notes": reading.notes})
    elif not len(bad):
        click.echo(f"valid: every board completes its puzzle ({reading})")
    else:
        click.echo(f"invalid: {len(bad)} of {reading.count} boards ({reading})")
        for index, number in zip(bad[:_NAMED], numbers, strict=False):
            off = np.count_nonzero((columns[index] < 0) | (columns[index] >= reading.n))
            faults = {"attacking pairs": scores.conflicts[index], "presets missing": scores.breaches[index]}
            named = (f"{kind}: {count}" for kind, count in (faults | {"values off the board": off}).items() if count)
            click.echo(f"  board {number}: {', '.join(named)}")
        if len(bad) > _NAMED:
            click.echo(f"  and {len(bad) - _NAMED} more, which --json lists")
    return int(len(bad) > 0)
