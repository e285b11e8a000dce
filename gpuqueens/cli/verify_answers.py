"""`gpuqueens verify ANSWERS --puzzles PUZZLES`: scores a board for each puzzle."""

import contextlib
import re

import click
import numpy as np

from gpuqueens.check.scores import Scores, verify_many
from gpuqueens.cli.invocation import print_json
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.puzzles import read_puzzles
from gpuqueens.formats.reading import Contents, open_file_or_stdin, read_contents, reading_of, require_field
from gpuqueens.formats.rows import field_among, records_in
from gpuqueens.jobs.scores import USUAL_ANSWER_FIELDS
from gpuqueens.scoring.reward import score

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


def _replies(contents: Contents, field: str | None, count: int) -> list[object] | None:
    """A reply for each puzzle, if the file has that many records or lines of text."""
    if (records := records_in(contents)) and len(records) == count:
        with contextlib.suppress(InputError):
            name = field_among(records, field, (*USUAL_ANSWER_FIELDS, "board"), "--field")
            return [record.get(name) for record in records]
    if not isinstance(contents, str) or field is not None:
        return None
    lines, paragraphs = contents.removesuffix("\n").split("\n"), re.split(r"\n\s*\n", contents.strip())
    return next(
        (list(each) for each in (lines, [each for each in lines if each.strip()], paragraphs) if len(each) == count),
        None,
    )


def _scored(path: str, request: Request, puzzles: Array) -> tuple[Reading, Array, Scores]:
    """If the file does not read as a board for each puzzle, its answers are read one by one, as `score` reads them."""
    count, n = puzzles.shape
    with reading_of(name := "stdin" if path == "-" else path):
        contents = open_file_or_stdin(path)
    try:
        with reading_of(name):
            require_field(reading := read_contents(contents, request), request.field)
        columns = _columns(reading)
        return reading, columns, verify_many(columns, puzzles)
    except InputError:
        if (replies := _replies(contents, request.field, count)) is None:
            raise
    judged = [score(reply, puzzle) for reply, puzzle in zip(replies, puzzles, strict=True)]
    columns = np.array([each.board or [-1] * n for each in judged])
    scores = verify_many(columns, puzzles)._replace(valid=np.array([each.valid for each in judged]))
    return Reading("answers read one by one", n, count, 1, columns, many=True), columns, scores


def verify_answers(path: str, request: Request, puzzles_path: str, puzzle_field: str | None, as_json: bool) -> int:
    reading, columns, scores = _scored(path, request, read_puzzles(puzzles_path, puzzle_field))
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
            click.echo(f"  board {number}: {'no board was found' if off == reading.n else ', '.join(named)}")
        if len(bad) > _NAMED:
            click.echo(f"  and {len(bad) - _NAMED} more, which --json lists")
    return int(len(bad) > 0)
