"""Which constraints the boards of a file break, in numbers and in words."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.check.constraints import broken_constraints
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem
from gpuqueens.formats.model import Reading

_NAMED = 5  # of each kind


def name_broken(problem: Problem, board: Array, reading: Reading) -> Iterator[str]:
    """The first few of each kind, in the file's own numbering."""
    for kind, (broken,) in broken_constraints(problem, board[None]).items():
        for constraint in getattr(problem, kind)[np.flatnonzero(broken)[:_NAMED]].tolist():
            if kind == "queens":
                yield f"the preset queen at {reading.square(*constraint)} is missing"
            elif kind == "blocked":
                yield f"{reading.square(*constraint)} is a blocked square"
            else:
                sign = 1 if kind == "excluded_sums" else -1
                row = int((np.arange(problem.n) + sign * board.astype(np.int64) == constraint).argmax())
                line = "antidiagonal" if sign == 1 else "diagonal"
                yield f"{reading.square(row, int(board[row]))} is on an excluded {line}"
