"""The options that state a problem."""

import re

import click
import numpy as np

from gpuqueens.cli.invocation import note
from gpuqueens.cli.options import PATH, WHOLE, group, option
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints


def _last_file(context: click.Context, parameter: click.Parameter, files: tuple[str, ...]) -> str | None:
    if len(files) > 1 and not context.resilient_parsing:
        note(f"--problem is given {len(files)} times, and only the last is used: {files[-1]}", "warning")
    return files[-1] if files else None


problem_options = group(
    option(
        "--problem",
        "file",
        type=PATH,
        multiple=True,
        callback=_last_file,
        metavar="FILE",
        help="Constraints: a CSPLib, MiniZinc or ASP file, a grid, or JSON.",
    ),
    option("--first-diagonals", type=WHOLE, metavar="D", help="Exclude only the file's first D diagonals."),
    click.option("--queen", "queens", multiple=True, metavar="R,C", help="A preset queen, 1-based. Repeatable."),
    click.option("--block", "blocks", multiple=True, metavar="R,C", help="A blocked square, 1-based. Repeatable."),
)


def read_problem(
    n: int | None,
    file: str | None,
    first_diagonals: int | None,
    queens: tuple[str, ...],
    blocks: tuple[str, ...],
) -> Problem:
    if file is not None:
        from gpuqueens.formats.problems import load_problem

        problem = load_problem(file, n=n, first_diagonals=first_diagonals)
    elif first_diagonals is not None:
        raise InputError("--first-diagonals needs --problem FILE")
    elif n is None:
        raise InputError("give the size of the board, as in `gpuqueens solve 8`, or --problem FILE")
    else:
        problem = Problem(n)
    return with_squares(problem, queens, blocks)


def with_squares(problem: Problem, queens: tuple[str, ...], blocks: tuple[str, ...]) -> Problem:
    if not queens and not blocks:
        return problem
    merged = constraints(problem)
    merged["queens"] = np.vstack([problem.queens, *(_square("--queen", text, problem.n) for text in queens)])
    merged["blocked"] = np.vstack([problem.blocked, *(_square("--block", text, problem.n) for text in blocks)])
    return Problem(problem.n, **merged)


def _square(name: str, text: str, n: int) -> Array:
    match = re.fullmatch(r"[\s(\[]*(-?\d{1,18})\s*[, ]\s*(-?\d{1,18})[\s)\]]*", text)
    if not match:
        raise InputError(f"{name} takes a row and a column, such as 3,5, not {text!r}")
    square = np.array(match.groups(), np.int64)
    if square.min() < 1 or square.max() > n:
        raise InputError(f"{name} {text} is off the board: rows and columns run from 1 to {n}")
    return square - 1
