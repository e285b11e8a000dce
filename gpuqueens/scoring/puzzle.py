"""A puzzle in the plain Python form in which a reply is judged. Making one must take only microseconds."""

import contextlib
import functools
import json
import numbers
from dataclasses import dataclass
from typing import Any

from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem

Square = tuple[int, int]

_AROUND_SQUARES = str.maketrans("", "", " \t\r,|")


@dataclass(frozen=True)
class Puzzle:
    n: int
    presets: frozenset[Square]
    blocked: frozenset[Square] = frozenset()
    excluded_sums: frozenset[int] = frozenset()
    excluded_differences: frozenset[int] = frozenset()

    @functools.cached_property
    def preset_rows(self) -> frozenset[int]:
        return frozenset(row for row, _ in self.presets)

    def forbids(self, row: int, column: int) -> bool:
        return (
            (row, column) in self.blocked
            or row + column in self.excluded_sums
            or row - column in self.excluded_differences
        )

    def problem(self) -> Problem:
        return Problem(
            self.n,
            queens=sorted(self.presets),
            blocked=sorted(self.blocked),
            excluded_sums=sorted(self.excluded_sums),
            excluded_differences=sorted(self.excluded_differences),
        )


def as_puzzle(given: Any) -> Puzzle:
    """From a `Problem`, a 0-based list with -1 for an empty row, or a grid as text, as rows of text or as a matrix."""
    if isinstance(given, Puzzle):
        return given
    if isinstance(given, Problem):
        return _of_problem(given)
    if isinstance(given, str):
        return _of_text(given)
    values = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(values, list | tuple) or not values:
        raise InputError(
            f"a puzzle is a Problem, a list of columns with -1 in empty rows, or a grid, not {given!r:.40}"
        )
    if isinstance(values[0], str):
        return _of_text("\n".join(map(str, values)))
    if hasattr(values[0], "__len__"):
        with contextlib.suppress(TypeError):
            return _of_text("\n".join(" ".join(map(_as_square, row)) for row in values))
    for row, column in enumerate(values):
        is_number = type(column) is int or (isinstance(column, numbers.Real) and not isinstance(column, bool))
        if not (is_number and -1 <= column < len(values) and column == int(column)):
            raise InputError(
                f"the puzzle has {column!r:.20} in row {row}; use 0 to {len(values) - 1}, or -1 for an empty row"
            )
    return Puzzle(len(values), frozenset((row, int(column)) for row, column in enumerate(values) if column >= 0))


def _as_square(value: Any) -> str:
    return (value.strip() or ".") if isinstance(value, str) else str(int(value)) if value in (0, 1) else "?"


@functools.lru_cache(256)
def _of_problem(problem: Problem) -> Puzzle:
    queens, blocked = (frozenset(map(tuple, each.tolist())) for each in (problem.queens, problem.blocked))
    sums, differences = (frozenset(each.tolist()) for each in (problem.excluded_sums, problem.excluded_differences))
    return Puzzle(problem.n, queens, blocked, sums, differences)


@functools.lru_cache(256)
def _of_text(text: str) -> Puzzle:
    """A bare grid or list is read here, because the reader of problem files takes a millisecond."""
    rows = text.upper().translate(_AROUND_SQUARES).split()
    if rows and all(len(row) == len(rows) and not row.strip("Q1X*._-0") for row in rows) and "-1" not in text:
        squares = [(row, column, mark) for row, marks in enumerate(rows) for column, mark in enumerate(marks)]
        queens, blocked = (frozenset((r, c) for r, c, mark in squares if mark in marks) for marks in ("Q1", "X*"))
        return Puzzle(len(rows), queens, blocked)
    if text.lstrip().startswith("["):
        with contextlib.suppress(json.JSONDecodeError, RecursionError):
            return as_puzzle(json.loads(text))
    from gpuqueens.formats.problems import problem_in_text

    return _of_problem(problem_in_text(text))
