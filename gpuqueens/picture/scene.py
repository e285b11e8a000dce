"""What there is to draw, whatever it is drawn with."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpuqueens.check.conflicts import KINDS, lines_of
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem
from gpuqueens.formats.model import LooseQueens, Reading
from gpuqueens.picture.density import cell_counts, side_for

MAX_CHEQUERED = 300
MOST_CELLS = 128  # on a side of the density map in a picture


class Chequers(NamedTuple):
    """An (n, n) mask of each thing that a square can hold."""

    queen: Array
    attacked: Array  # queens that attack another or break a constraint
    preset: Array
    blocked: Array
    on_sum: Array
    on_difference: Array
    links: list[tuple[int, int, int, int]]  # row and column of two neighbours on one line


@dataclass(frozen=True, eq=False)
class Scene:
    board: Array | LooseQueens
    reading: Reading  # for its size and its names of rows and columns
    problem: Problem  # of the same size
    verdict: str = ""  # a density map cannot show attacks, so it says this instead
    mean: Array | None = None  # the density of many boards, which is then all that is drawn
    counts: Array | None = None  # likewise the queens in each cell, of a board that was never held whole

    @classmethod
    def of(cls, board: Array, problem: Problem | None) -> Self:
        return cls(board, Reading("", len(board), 1, 1, board[None]), problem or Problem(len(board)))

    @classmethod
    def of_problem(cls, problem: Problem) -> Self:
        presets = LooseQueens(np.zeros(len(problem.queens), np.int64), *problem.queens.T)
        return cls(presets, Reading("", problem.n, 1, 1, np.empty((0, problem.n), np.uint32)), problem, "preset queens")

    @classmethod
    def of_mean(cls, n: int, boards: int, density: Array) -> Self:
        return replace(cls.of_problem(Problem(n)), verdict=f"the mean of {boards:,} boards", mean=density)

    @property
    def chequered(self) -> bool:
        """Whether its squares can be drawn, given room."""
        return self.mean is None and self.n <= MAX_CHEQUERED

    @property
    def n(self) -> int:
        return self.reading.n

    def chequers(self) -> Chequers:
        n = self.n
        if isinstance(self.board, LooseQueens):
            _, rows, columns = self.board
        else:
            rows, columns = np.arange(n), self.board.astype(np.int64)
        counts = np.bincount(rows * n + columns, minlength=n * n).reshape(n, n)
        queen = counts > 0
        preset, blocked = self._mask(self.problem.queens), self._mask(self.problem.blocked)
        down, across = np.indices((n, n))
        on_sum = np.isin(down + across, self.problem.excluded_sums)
        on_difference = np.isin(down - across, self.problem.excluded_differences)
        displaced = preset.any(axis=1, keepdims=True) & ~preset
        attacked = (counts > 1) | (queen & (blocked | on_sum | on_difference | displaced))
        rows, columns = np.nonzero(queen)
        links = []
        for kind in KINDS:
            lines = lines_of(kind, rows, columns, n)
            for a, b in itertools.pairwise(np.argsort(lines, kind="stable")):
                if lines[a] == lines[b]:
                    attacked[rows[[a, b]], columns[[a, b]]] = True
                    links.append((int(rows[a]), int(columns[a]), int(rows[b]), int(columns[b])))
        return Chequers(queen, attacked, preset, blocked, on_sum, on_difference, links)

    def _mask(self, squares: Array) -> Array:
        mask = np.zeros((self.n, self.n), bool)
        mask[squares[:, 0], squares[:, 1]] = True
        return mask

    def density(self, most: int) -> Array:
        """The queens in each cell of a square grid of at most `most` cells a side, or else the `mean`."""
        n, side = self.n, side_for(self.n, 1, most)
        if (given := self.counts if self.mean is None else self.mean) is not None:
            return given
        if isinstance(self.board, LooseQueens):
            cells = self.board.rows * side // n * side + self.board.columns * side // n
            return np.bincount(cells, minlength=side * side).reshape(side, side)
        return cell_counts(self.board[None], side)

    def density_caption(self, side: int) -> str:
        span, what = round(self.n / side), "queens" if self.mean is None else "density, where even is 1,"
        return f"{what} in each cell of {'about ' * bool(self.n % side)}{span:,} x {span:,} squares"

    def density_label(self, value: float) -> str:
        return f"{round(value):,}" if self.mean is None else f"{value:.2f}"

    def title(self) -> str:
        return f"n = {self.n:,}" + (f": {self.verdict}" if self.verdict else "")


class Sketch:
    """What there is to draw of a board that comes whole or in bands. A map has at most `most` cells a side."""

    def __init__(self, problem: Problem, most: int) -> None:
        self._problem, self._side = problem, side_for(problem.n, 1, most)
        self._whole: Array | None = None
        self._counts = np.zeros((self._side, self._side), np.int64)

    def add(self, columns: Array, top: int) -> None:
        if len(columns) == self._problem.n:
            self._whole = columns
        else:
            self._counts += cell_counts(columns[None], self._side, self._problem.n, top)

    def scene(self) -> Scene:
        if self._whole is not None:
            return Scene.of(self._whole, self._problem)
        return replace(Scene.of_problem(self._problem), verdict="", counts=self._counts)
