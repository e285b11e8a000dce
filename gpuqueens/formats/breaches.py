"""Which constraints the boards of a file break, in numbers and in words."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.core.arrays import Array, Tick
from gpuqueens.core.problem import Problem, breaches, obeys
from gpuqueens.formats.model import Reading
from gpuqueens.formats.report import Validity

_NAMED = 5  # of each kind


def held_to(problem: Problem, validity: Validity) -> Validity:
    def both(boards: Array, tick: Tick) -> Array:
        passed: Array = validity(boards, tick) & obeys(problem, boards)
        return passed

    return both


def name_breaches(problem: Problem, board: Array, reading: Reading) -> Iterator[str]:
    """The first few of each kind, in the file's own numbering."""
    for kind, (broken,) in breaches(problem, board[None]).items():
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
