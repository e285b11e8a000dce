"""Exact answers for small boards: how many solutions there are, and which."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.method import tree

_CHUNK = 1 << 14


def countable(n: int | Problem, up_to_symmetry: bool) -> Problem:
    problem = as_problem(n)
    if problem.n > tree.MAX_COUNTED_N:
        raise InputError(f"solutions can be counted up to n = {tree.MAX_COUNTED_N}, not {problem.n}")
    if up_to_symmetry and not is_plain(problem):
        raise InputError("counting up to symmetry is for plain boards: constraints break the symmetry")
    return problem


def count_solutions(problem: Problem, up_to_symmetry: bool, backend: Backend, tick: Tick) -> int:
    total = backend.counter.count(tree.roots(tree.fewest_trees(_usable(problem))), tick)
    if not up_to_symmetry or problem.n == 1:
        return total
    # Burnside's lemma. No solution is its own mirror image, so only the turns have fixed points.
    return (total + _unchanged_by_turn(problem.n, 2, tick) + 2 * _unchanged_by_turn(problem.n, 1, tick)) // 8


def list_solutions(problem: Problem, up_to_symmetry: bool, backend: Backend, tick: Tick) -> Iterator[Boards]:
    """Every solution, verified, in lexicographic order. Up to symmetry, the first of each class."""
    for boards in backend.counter.complete(tree.roots(tree.single_tree(_usable(problem)), with_paths=True), tick):
        if not (valid_boards(boards) & obeys(problem, boards)).all():
            raise UnavailableError(f"a board failed verification: the {backend.name} back end is faulty")
        yield boards[_first_of_class(boards)] if up_to_symmetry else boards


def _first_of_class(boards: Boards) -> Array:
    columns, first = boards.astype(np.int8), np.ones(len(boards), bool)
    for image in (columns, columns.argsort(axis=1).astype(np.int8)):  # and its transpose
        for flipped in (image, image[:, ::-1]):
            for other in (flipped, boards.shape[1] - 1 - flipped):
                gaps = other - columns
                first &= gaps[np.arange(len(gaps)), (gaps != 0).argmax(axis=1)] >= 0
    return first


def _usable(problem: Problem) -> Array:
    rows, columns = np.indices((problem.n, problem.n))
    usable = ~np.isin(rows + columns, problem.excluded_sums) & ~np.isin(rows - columns, problem.excluded_differences)
    usable[tuple(problem.blocked.T)] = False
    for row, column in problem.queens:
        down, across = abs(rows - row), abs(columns - column)
        usable &= (down + across == 0) | ((down != 0) & (across != 0) & (down != across))
    return usable


def _unchanged_by_turn(n: int, quarters: int, tick: Tick) -> int:
    """Solutions that a turn of the board maps to themselves. Queens are placed an orbit at a time."""
    # For each square, the rows, columns and two kinds of diagonal that its orbit uses.
    uses, sound = np.zeros((4, n, n), np.uint64), np.zeros((n, n), bool)
    for square in np.ndindex(n, n):
        orbit = [square]
        for _ in range(3):
            orbit.append((orbit[-1][1], n - 1 - orbit[-1][0]))
        queens = set(orbit[::quarters])
        lines = [set(kind) for kind in zip(*((r, c, r + c, r - c + n - 1) for r, c in queens), strict=True)]
        sound[square] = all(len(kind) == len(queens) for kind in lines)
        uses[:, *square] = [sum(1 << line for line in kind) for kind in lines]

    def below(nodes: Array, row: int) -> int:
        if row == n:
            return int(nodes.shape[1])
        total, orbits = 0, uses[:, row, sound[row]]
        for first in range(0, nodes.shape[1], _CHUNK):
            tick(1.0)
            part = nodes[:, first : first + _CHUNK]
            filled = (part[0] >> np.uint64(row) & np.uint64(1)) != 0
            unfilled = part[:, ~filled]
            parents, choices = np.nonzero(~(unfilled[:, :, None] & orbits[:, None]).any(axis=0))
            total += below(np.hstack([part[:, filled], unfilled[:, parents] | orbits[:, choices]]), row + 1)
        return total

    return below(np.zeros((4, 1), np.uint64), 0)
