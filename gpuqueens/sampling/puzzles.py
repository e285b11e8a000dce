"""Makes completion puzzles from solutions, by taking queens away in a random order."""

import hashlib

import numpy as np

from gpuqueens.backends.protocol import Brancher
from gpuqueens.core.arrays import Array, Boards, slices
from gpuqueens.core.problem import Problem
from gpuqueens.exact.complete import Exploration, stacks_that_fit
from gpuqueens.method import rng
from gpuqueens.method.branching import Tables, bit_of
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.search.distinct import Distinct

EMPTY = -1


def removal_orders(seed: int, numbers: Array, n: int) -> Array:
    """A uniformly random order of the rows for each board number."""
    keys = rng.restart_keys(seed, numbers, np.array([-2]))
    return rng.draw(keys[:, None], np.arange(n), rng.PICK).argsort(axis=1)


def with_presets(solutions: Boards, orders: Array, presets: int) -> Array:
    puzzles = solutions.astype(np.int32)
    np.put_along_axis(puzzles, orders[:, presets:], EMPTY, axis=1)
    return puzzles


class DistinctPuzzles(Distinct):
    """Skips a puzzle that has come before, or one whose solution has come up to symmetry, or both, or neither."""

    def __init__(self, n: int, by_puzzle: bool, up_to_symmetry: bool) -> None:
        super().__init__(up_to_symmetry, Problem(n) if up_to_symmetry else None)
        self._by_puzzle = by_puzzle
        self._puzzles: set[bytes] = set()

    def new_puzzles(self, puzzles: Array, solutions: Boards) -> Array:
        """The places of those that pass. Only they are remembered, so a skipped puzzle does not use up its solution."""
        if not (len(puzzles) and (self._by_puzzle or self._up_to_symmetry)):
            return np.arange(len(puzzles))
        if not (self._by_puzzle and self._up_to_symmetry):
            return self.new(solutions if self._up_to_symmetry else puzzles)
        places = []
        for place, solution in enumerate(self._keys(solutions)):
            puzzle = hashlib.sha256(puzzles[place].tobytes()).digest()
            if solution in self._seen or puzzle in self._puzzles:
                self.repeats += 1
                continue
            self._seen.add(solution)
            self._puzzles.add(puzzle)
            self.repeats = 0
            places.append(place)
        return np.array(places, int)


class Thinner:
    """Takes away only queens that the rest imply, so each puzzle keeps exactly one completion.

    A queen that cannot go never can later, with fewer others. So after one pass no queen can go.
    """

    def __init__(self, n: int, brancher: Brancher) -> None:
        self._n, self._brancher = n, brancher
        self._tables = Tables(FreeSpace(Problem(n)))  # square n * row + column is that bit
        self._left_by = self._tables.left_by(np.arange(n * n))
        self._stacks = stacks_that_fit(self._tables, 1 << 14)

    def thinned(self, solutions: Boards, orders: Array, fewest: int) -> Array:
        """Each keeps `fewest` queens, or more if no other can go."""
        puzzles = solutions.astype(np.int32)
        for part in slices(len(puzzles), self._stacks // 4):
            group, queens = puzzles[part], np.full(len(puzzles[part]), self._n)
            for rows in orders[part].T:
                trying = np.flatnonzero(queens > fewest)
                if len(trying):
                    going = trying[~self._has_another(group[trying], rows[trying])]
                    group[going, rows[going]] = EMPTY
                    queens[going] -= 1
        return puzzles

    def _has_another(self, puzzles: Array, rows: Array) -> Array:
        """Whether each puzzle has a solution with the queen of that row elsewhere."""
        n, index = self._n, np.arange(len(puzzles))
        roots = np.tile(self._tables.everything(), (len(puzzles), 1))
        for row in range(n):
            kept = np.flatnonzero((puzzles[:, row] != EMPTY) & (rows != row))
            roots[kept] &= self._left_by[n * row + puzzles[kept, row]]
        moved = n * rows + puzzles[index, rows]
        roots[index, moved >> 6] &= ~bit_of(moved)
        spare = min(self._stacks - len(puzzles), 512)
        search = Exploration(self._tables, self._brancher, index.astype(np.uint64), spare=spare, roots=roots)
        another = np.zeros(len(puzzles), bool)
        while not search.finished:
            another[search.play(1, first_only=True).searches] = True
        return another
