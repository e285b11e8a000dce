"""Checks a finished count, and derives the number of classes, from the solutions that a rotation leaves unchanged.

No solution is its own mirror image. So the solutions that a rotation by 180 degrees changes come in classes of eight,
and a count must equal the number of the others, modulo 8. Burnside's lemma then gives the number of classes.
"""

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import standing_at, tick
from gpuqueens.method.diagonals import diagonals_of

_CHUNK = 1 << 14  # nodes expanded at a time


class WrongCountError(UnavailableError):
    """A finished count fails its check."""


def checked_total(problem: Problem, total: int, up_to_symmetry: bool) -> int:
    """The answer of a count, from the sum of all its parts. It raises WrongCountError if the sum cannot be right."""
    if problem.n == 1 or not is_plain(problem):
        return total
    unchanged = unchanged_by_rotation(problem.n, 2)
    if (total - unchanged) % 8:
        raise WrongCountError(
            f"the count is wrong: it is {total % 8} modulo 8, and the solutions that a rotation by 180 degrees leaves "
            f"unchanged are {unchanged % 8}; run `gpuqueens doctor`, and `gpuqueens verify` on its folder if it has one"
        )
    if not up_to_symmetry:
        return total
    with standing_at(1):
        return (total + unchanged + 2 * unchanged_by_rotation(problem.n, 1)) // 8  # Burnside's lemma


def unchanged_by_rotation(n: int, quarters: int) -> int:
    """The number of solutions of a plain board that a rotation by `quarters` (1 or 2) right angles leaves unchanged.

    It places a whole orbit of queens at a time, from the top row down. It shares no code with counting by colour or by
    backtracking, which it checks.
    """
    # For each square, the rows, columns and two kinds of diagonal that its orbit uses.
    uses, legal = np.zeros((n, 4, n), np.uint64), [0] * n
    for row, column in np.ndindex(n, n):
        orbit = [(row, column), (column, n - 1 - row), (n - 1 - row, n - 1 - column), (n - 1 - column, row)]
        queens = set(orbit[::quarters])
        lines = [set(kind) for kind in zip(*((r, c, *diagonals_of(r, c, n - 1)) for r, c in queens), strict=True)]
        uses[row, :, column] = [sum(1 << line for line in kind) for kind in lines]
        legal[row] |= all(len(kind) == len(queens) for kind in lines) << column
    # Row 0 keeps only its left half, and the count is doubled. Its middle square is possible only for n = 1.
    legal[0] &= (1 << (n + 1) // 2) - 1

    def below(nodes: Array, row: int, done: float, share: float) -> int:
        if 2 * row >= n or not nodes.shape[1]:  # the lower rows are the images of the upper
            tick(min(done + share, 1.0))
            return int(nodes.shape[1])
        total, chunks = 0, -(-nodes.shape[1] // _CHUNK)
        for chunk in range(chunks):
            some = np.ascontiguousarray(nodes[:, chunk::chunks])
            filled = some[0] >> row & 1 != 0
            children = [some[:, filled]]
            # The lines in use are unchanged by the rotation, so if one square of an orbit is free, all are.
            options = np.where(filled, 0, legal[row] & ~(some[1] | some[2] >> row | some[3] >> n - 1 - row))
            while len(live := np.flatnonzero(options != 0)):
                options, some = options.take(live), some.take(live, axis=1)
                children.append(some | uses[row].take(np.bitwise_count(~options & options - 1), axis=1))
                options &= options - 1
            total += below(np.hstack(children), row + 1, done + share * chunk / chunks, share / chunks)
        return total

    return below(np.zeros((4, 1), np.uint64), 0, 0.0, 1.0) * min(n, 2)
