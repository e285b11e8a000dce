"""Whether boards keep a problem's constraints."""

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem, is_plain

_CHUNK = 1 << 18


def broken_constraints(problem: Problem, boards: Array) -> dict[str, Array]:
    """For each kind of constraint, a (boards, constraints) mask of those that each board breaks.

    This is the verifier's view of a problem, and shares no code with the search.
    """
    n = problem.n
    found = {
        "queens": boards[:, problem.queens[:, 0]] != problem.queens[:, 1],
        "blocked": boards[:, problem.blocked[:, 0]] == problem.blocked[:, 1],
    }
    for name, sign in (("excluded_sums", 1), ("excluded_differences", -1)):
        excluded = getattr(problem, name)
        found[name] = np.zeros((len(boards), len(excluded)), bool)
        for top in range(0, n if len(excluded) else 0, _CHUNK):
            columns = boards[:, top : top + _CHUNK].astype(np.int64)
            diagonals = np.arange(top, top + columns.shape[1]) + sign * columns
            places = np.searchsorted(excluded, diagonals).clip(max=len(excluded) - 1)
            board, row = np.nonzero(excluded[places] == diagonals)
            found[name][board, places[board, row]] = True
    return found


def count_broken(problem: Problem, board: Array) -> int:
    return sum(int(broken.sum()) for broken in broken_constraints(problem, board[None]).values())


def obeys(problem: Problem, boards: Array) -> Array:
    """Which of the (count, n) boards keep every constraint."""
    kept = np.ones(len(boards), bool)
    if is_plain(problem):
        return kept
    group = max(1, _CHUNK // (problem.n + len(problem.blocked)))
    for first in range(0, len(boards), group):
        for broken in broken_constraints(problem, boards[first : first + group]).values():
            kept[first : first + group] &= ~broken.any(axis=1)
    return kept
