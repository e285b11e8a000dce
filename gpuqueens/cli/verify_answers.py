"""`gpuqueens verify ANSWERS --puzzles PUZZLES`: scores a board for each puzzle."""

import click
import numpy as np

from gpuqueens.check.scores import verify_many
from gpuqueens.cli.invocation import note, print_json
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.reading import read_answer_boards
from gpuqueens.formats.puzzles import read_puzzles

_NAMED = 10


def verify_answers(path: str, puzzles_path: str, base: int | None, as_json: bool) -> int:
    puzzles = read_puzzles(puzzles_path)
    with Progress() as progress:
        reading = read_answer_boards(path, base, progress)
    scores = verify_many(reading.columns, puzzles)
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
            off = np.count_nonzero((reading.columns[index] < 0) | (reading.columns[index] >= reading.n))
            faults = {"attacking pairs": scores.conflicts[index], "presets missing": scores.breaches[index]}
            named = (f"{kind}: {count}" for kind, count in (faults | {"values off the board": off}).items() if count)
            click.echo(f"  board {number}: {', '.join(named)}")
        if len(bad) > _NAMED:
            click.echo(f"  and {len(bad) - _NAMED} more, which --json lists")
    for text in reading.notes:
        note(text)
    return int(len(bad) > 0)
