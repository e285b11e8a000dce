"""Runs the complete search on many small problems of one size at once.

They share the tables of the plain board, and differ only in the squares that they start from. So a problem costs a few
microseconds to set up, and the native threads or NumPy step all the searches together.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.protocol import Brancher
from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.problem import Problem
from gpuqueens.exact.complete import Exploration, stacks_that_fit
from gpuqueens.method.branching import Tables
from gpuqueens.method.free_space import FreeSpace

EMPTY = -1  # the column of a row that has no queen


class Examined(NamedTuple):
    """What the search has found for each problem. It depends on that problem alone, and not on the machine."""

    solutions: Array  # how many it has met
    dead_ends: Array
    is_exhausted: Array  # whether it has met them all
    boards: Array  # the first solution if those were asked for, and otherwise EMPTY in every row


class PlainBoard:
    """The tables of the plain board of size n. The square in row r and column c is bit n * r + c."""

    def __init__(self, n: int) -> None:
        self.n, self.tables = n, Tables(FreeSpace(Problem(n)))
        self.left_by = self.tables.left_by(np.arange(n * n))
        self.stacks = stacks_that_fit(self.tables, 1 << 14)

    def roots(self, puzzles: Array) -> Array:
        """The bitset of the squares that each puzzle's presets leave."""
        roots = np.tile(self.tables.everything(), (len(puzzles), 1))
        for row in range(self.n):
            has_queen = np.flatnonzero(puzzles[:, row] != EMPTY)
            roots[has_queen] &= self.left_by[self.n * row + puzzles[has_queen, row]]
        return roots

    def roots_of(self, problems: Sequence[Problem]) -> Array:
        """The same for problems with any constraints."""
        n, roots = self.n, np.tile(self.tables.everything(), (len(problems), 1))
        owners = np.repeat(np.arange(len(problems)), [len(problem.queens) for problem in problems])
        squares = np.concatenate([problem.queens for problem in problems]) @ [n, 1]
        for some in slices(len(owners), 1 << 12):
            np.bitwise_and.at(roots, owners[some], self.left_by[squares[some]])
        rows, columns = np.indices((n, n)).reshape(2, -1)
        for root, problem in zip(roots, problems, strict=True):
            if len(problem.blocked) or len(problem.excluded_sums) or len(problem.excluded_differences):
                closed = np.zeros(64 * len(root), bool)
                closed[: n * n] = np.isin(rows + columns, problem.excluded_sums)
                closed[: n * n] |= np.isin(rows - columns, problem.excluded_differences)
                closed[problem.blocked @ [n, 1]] = True
                root &= ~np.packbits(closed, bitorder="little").view("<u8")
        return roots

    def examine(self, roots: Array, brancher: Brancher, most_solutions: int, most_rounds: int) -> Examined:
        """A search stops after the round in which it passes `most_solutions`. If that is 0, it keeps its board."""
        count = len(roots)
        solutions, dead_ends = np.zeros((2, count), np.int64)
        found = Examined(solutions, dead_ends, np.zeros(count, bool), np.full((count, self.n), EMPTY, np.int32))
        for some in slices(count, self.stacks):
            search = Exploration(self.tables, brancher, np.zeros(len(roots[some]), np.uint64), roots=roots[some])
            was_stopped = np.zeros(len(roots[some]), bool)
            while not search.finished and search.rounds < most_rounds:
                findings = search.play(0 if most_solutions else 1)
                if len(findings.searches):
                    found.boards[some][findings.searches] = self.tables.columns(findings.solutions)
                was_stopped[search.stop_those(search.solutions > most_solutions)] = True
            was_stopped[search.unfinished()] = True
            found.solutions[some], found.dead_ends[some] = search.solutions, search.dead_ends
            found.is_exhausted[some] = ~was_stopped
        return found


@functools.lru_cache(4)
def plain_board(n: int) -> PlainBoard:
    return PlainBoard(n)
