"""The options that state a problem."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from gpuqueens.cli.invocation import note
from gpuqueens.cli.options import INTEGER, PATH, group, option
from gpuqueens.cli.paths import refuse_if_same
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints

if TYPE_CHECKING:
    from gpuqueens.formats.instances import Instance


def _last_file(context: click.Context, parameter: click.Parameter, files: tuple[str, ...]) -> str | None:
    if len(files) > 1 and not context.resilient_parsing:
        note(f"--problem is given {len(files)} times, and only the last is used: {files[-1]}", "warning")
    return files[-1] if files else None


def _problem_options(field_flag: str) -> Callable[[Any], Any]:
    return group(
        option(
            "--problem",
            "file",
            type=PATH,
            multiple=True,
            callback=_last_file,
            metavar="FILE",
            help="Constraints: a CSPLib, MiniZinc or ASP file, a grid, or JSON.",
        ),
        option(field_flag, "field", metavar="NAME", help="The field of the problem's record that holds it."),
        option("--first-diagonals", type=INTEGER, metavar="D", help="Exclude only the file's first D diagonals."),
        click.option("--queen", "queens", multiple=True, metavar="R,C", help="A preset queen, 1-based. Repeatable."),
        click.option("--block", "blocks", multiple=True, metavar="R,C", help="A blocked square, 1-based. Repeatable."),
    )


problem_options = _problem_options("--field")
problem_options_beside_boards = _problem_options("--problem-field")  # where --field is about the boards' file


def read_problem(
    n: int | None,
    file: str | None,
    first_diagonals: int | None,
    queens: tuple[str, ...],
    blocks: tuple[str, ...],
    field: str | None = None,
) -> Problem:
    return with_squares(read_problem_and_layout(n, file, first_diagonals, field)[0], queens, blocks)


def stated_problem(given: Mapping[str, Any]) -> Problem:
    """From N and the `problem_options` of a command."""
    return read_problem(*(given[name] for name in ("n", "file", "first_diagonals", "queens", "blocks", "field")))


def stated_problem_or_batch(given: Mapping[str, Any]) -> "Problem | list[Instance]":
    """The same, where --problem may also be a folder or a file of many. --queen and --block add to each."""
    if given["file"] is None:
        return stated_problem(given)
    from gpuqueens.formats.instances import read_instances
    from gpuqueens.formats.model import Request

    found = read_instances(given["file"], Request(field=given["field"], n=given["n"]), given["first_diagonals"])
    if isinstance(found, Problem):
        return with_squares(found, given["queens"], given["blocks"])
    _refuse_to_replace_an_instance(given["file"], given["output"])
    if not (given["queens"] or given["blocks"]):
        return found
    return [
        each._replace(problem=each.problem and with_squares(each.problem, given["queens"], given["blocks"]))
        for each in found
    ]


def _refuse_to_replace_an_instance(source: str, output: str | None) -> None:
    from gpuqueens.formats.instances import instance_files
    from gpuqueens.formats.streams import is_folder

    for name in instance_files(source) if is_folder(source) else ():
        refuse_if_same(f"{source.rstrip('/')}/{name}", output or "-")


def read_problem_and_layout(
    n: int | None, file: str | None, first_diagonals: int | None, field: str | None, field_flag: str = "--field"
) -> tuple[Problem, str | None]:
    if file is not None:
        from gpuqueens.formats.model import Request
        from gpuqueens.formats.problems import read_problem_file

        return read_problem_file(file, Request(field=field, field_flag=field_flag, n=n), first_diagonals)
    if first_diagonals is not None or field is not None:
        raise InputError(f"{'--first-diagonals' if field is None else 'the name of a field'} needs --problem FILE")
    if n is None:
        raise InputError("give the size of the board, as in `gpuqueens solve 8`, or --problem FILE")
    return Problem(n), None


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
