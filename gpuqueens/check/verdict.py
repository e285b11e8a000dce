"""The verdict on a board that a caller passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.check.conflicts import KINDS, Attack, board_conflicts
from gpuqueens.check.constraints import count_broken
from gpuqueens.check.foreign import on_host
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import MAX_N, Array, column_type, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, optional_problem


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true if the board is valid."""

    valid: bool
    n: int
    conflicts: int = 0
    """The exact number of attacking pairs."""
    by_kind: Mapping[str, int] = field(default_factory=lambda: dict.fromkeys(KINDS, 0), hash=False)
    """Those pairs by the line that they share: row, column, diagonal or antidiagonal."""
    attacks: tuple[Attack, ...] = ()
    """The first five pairs: those in a column, then those on diagonals, each from the top row down."""
    breaches: int = 0
    """The number of the problem's constraints that the board breaks."""

    def __bool__(self) -> bool:
        return self.valid


def judge(board: ArrayLike, problem: Problem | None, verifier: Verifier) -> Verdict:
    """The verdict of `gpuqueens.verify`. Only a board that the verifier rejects has its conflicts counted."""
    columns, problem = as_boards(board), optional_problem(problem)
    if problem is not None and problem.n != len(columns):
        raise InputError(f"the problem has n = {problem.n}, and the board n = {len(columns)}")
    breaches = 0 if problem is None else count_broken(problem, columns)
    if verifier.valid(columns[None])[0]:
        return Verdict(not breaches, len(columns), breaches=breaches)
    by_kind, attacks = board_conflicts(columns)
    return Verdict(False, len(columns), sum(by_kind.values()), by_kind, attacks, breaches)


def as_boards(board: ArrayLike, *, many: bool = False) -> Array:
    """A caller's board as an integer array with every column on the board; 2-D is allowed if `many`."""
    board = on_host(board)
    if isinstance(board, str | bytes) or hasattr(board, "__fspath__"):
        raise InputError("a board is a sequence of columns, not text or a path; read a file with load(path)")
    try:
        values = np.asarray(board)
    except (ValueError, TypeError):
        raise InputError("a board is a flat sequence of columns, such as [1, 3, 0, 2]") from None
    if values.ndim not in ((1, 2) if many else (1,)):
        got = f"an array of shape {values.shape}" if values.ndim else type(board).__name__
        raise InputError(f"a board is a flat sequence of columns, such as [1, 3, 0, 2], not {got}")
    n = values.shape[-1]
    if not values.size or n > MAX_N:
        raise InputError(f"a board has from 1 to {MAX_N} queens, not {values.size}")
    if values.dtype.kind not in "iuf" or np.ma.is_masked(board):
        raise InputError(f"the columns of a board are integers from 0 to {n - 1}; these are {values.dtype}")
    if values.dtype.kind == "f" and (values != np.floor(values)).any():
        index = first_where(values, lambda chunk: chunk != np.floor(chunk))
        raise InputError(f"{values.flat[index]}, in row {index % n}, is not a whole number")
    low, high = values.min().item(), values.max().item()
    if low < 0 or high >= n:
        index = first_where(values, lambda chunk: (chunk < 0) | (chunk >= n))
        hint = "; subtract 1 from a 1-based board" if low >= 1 and high == n else ""
        raise InputError(
            f"column {values.flat[index]}, in row {index % n}, is off a board of n = {n}, "
            f"whose columns run from 0 to {n - 1}{hint}"
        )
    return values.astype(column_type(n)) if values.dtype.kind == "f" else values
