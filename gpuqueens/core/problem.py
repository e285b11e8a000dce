"""A board with constraints."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.core.arguments import board_size
from gpuqueens.core.arrays import MAX_NARROW_N, Array
from gpuqueens.core.errors import InputError


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """An n x n board with constraints, in any mix. Everything is 0-based.

    Args:
        n: the size of the board.
        queens: (row, column) pairs that must hold a queen.
        blocked: (row, column) pairs that must not.
        excluded_sums: diagonals with no queen, each named by `row + column`.
        excluded_differences: diagonals with no queen, each named by `row - column`.

    The attributes of the same names are sorted, read-only int64 arrays with no repeats. Problems with
    the same size and constraints are equal. In Jupyter, a problem displays as a picture.

    Raises:
        InputError: a value is not a whole number, or is off the board.
    """

    n: int
    queens: Array
    blocked: Array
    excluded_sums: Array
    excluded_differences: Array

    def __init__(
        self,
        n: int,
        *,
        queens: ArrayLike = (),
        blocked: ArrayLike = (),
        excluded_sums: ArrayLike = (),
        excluded_differences: ArrayLike = (),
    ) -> None:
        n = board_size(n)
        object.__setattr__(self, "n", n)
        for name, values in {
            "queens": _squares("queens", queens, n),
            "blocked": _squares("blocked", blocked, n),
            "excluded_sums": _diagonals("excluded_sums", excluded_sums, 0, 2 * n - 2),
            "excluded_differences": _diagonals("excluded_differences", excluded_differences, 1 - n, n - 1),
        }.items():
            if len(values) and n > MAX_NARROW_N:
                raise InputError(f"a board with constraints has n up to {MAX_NARROW_N}, not {n}")
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        return all(np.array_equal(value, getattr(other, name)) for name, value in vars(self).items())

    def __hash__(self) -> int:
        return hash((self.n, *(values[:64].tobytes() for values in constraints(self).values())))

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        import gpuqueens  # a notebook asks for this, and it gets what `show` would give the user

        return gpuqueens.show(self)._repr_mimebundle_()


def constraints(problem: Problem) -> dict[str, Array]:
    """The four arrays of a problem, by name."""
    return {name: values for name, values in vars(problem).items() if name != "n"}


def of_columns(columns: list[int]) -> Problem:
    """From a checked list with -1 in empty rows. The constructor would take most of the time of a large batch."""
    problem = object.__new__(Problem)
    queens = np.array([square for square in enumerate(columns) if square[1] >= 0], np.int64).reshape(-1, 2)
    queens.flags.writeable = False
    vars(problem).update(vars(_EMPTY), n=len(columns), queens=queens)
    return problem


def is_plain(problem: Problem) -> bool:
    return not (
        problem.queens.size or problem.blocked.size or problem.excluded_sums.size or problem.excluded_differences.size
    )


def with_queens(problem: Problem, queens: Array) -> Problem:
    return Problem(problem.n, **constraints(problem) | {"queens": np.vstack([problem.queens, queens])})


def transposed(problem: Problem) -> Problem:
    return Problem(
        problem.n,
        queens=problem.queens[:, ::-1],
        blocked=problem.blocked[:, ::-1],
        excluded_sums=problem.excluded_sums,
        excluded_differences=-problem.excluded_differences,
    )


def mirrored(problem: Problem) -> Problem:
    """With its rows in reverse order."""
    last = problem.n - 1
    return Problem(
        problem.n,
        queens=problem.queens * [-1, 1] + [last, 0],
        blocked=problem.blocked * [-1, 1] + [last, 0],
        excluded_sums=last - problem.excluded_differences,
        excluded_differences=last - problem.excluded_sums,
    )


def optional_problem(problem: object) -> Problem | None:
    if problem is None or isinstance(problem, Problem):
        return problem
    raise InputError(f"problem must be a Problem, not {type(problem).__name__}; read a file with load_problem(path)")


def as_problem(n: int | Problem) -> Problem:
    return n if isinstance(n, Problem) else _plain(board_size(n))


_plain = functools.lru_cache(16)(Problem)  # making one would be a twentieth of the time of a small search


def _whole_numbers(name: str, values: ArrayLike, tail: tuple[int, ...], low: int, high: int) -> Array:
    expected = f"{name} must be a list of " + ("(row, column) pairs of " if tail else "") + "whole numbers"
    try:
        array = np.asarray(list(values) if isinstance(values, set | frozenset | zip) else values)
    except ValueError:
        raise InputError(expected) from None
    if array.size == 0:
        return np.empty((0, *tail), np.int64)
    if array.dtype.kind not in "iu" or array.ndim == 0 or array.shape[1:] != tail:
        raise InputError(expected)
    if array.min() < low or array.max() > high:
        at = int(np.argwhere((array < low) | (array > high))[0, 0])
        raise InputError(f"{name}[{at}] = {array[at].tolist()} is off the board: use {low} to {high}")
    return array.astype(np.int64)


def _sorted_set(values: Array) -> Array:
    if len(values) < 2:
        return values
    values = np.sort(values)  # np.unique imports numpy.ma, a sixth of start-up time
    return np.delete(values, np.flatnonzero(values[1:] == values[:-1]))


def _squares(name: str, values: ArrayLike, n: int) -> Array:
    squares = _whole_numbers(name, values, (2,), 0, n - 1)
    if len(squares) < 2:
        return squares
    squares = squares.view(np.uint64)
    keys = _sorted_set(squares[:, 0] << np.uint64(32) | squares[:, 1])
    return np.stack([keys >> np.uint64(32), keys & np.uint64(2**32 - 1)], axis=1).view(np.int64)


def _diagonals(name: str, values: ArrayLike, low: int, high: int) -> Array:
    return _sorted_set(_whole_numbers(name, values, (), low, high))


_EMPTY = Problem(1)
