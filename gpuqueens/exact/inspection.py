"""Reasons why a constrained board has no solution. They run on the host, so all back ends agree."""

import math

import numpy as np

from gpuqueens.core.arrays import Array, Tick
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.exhaustive import MAX_FREE_ROWS, has_solution
from gpuqueens.method.free_space import FreeSpace

# Work allowed to the exhaustive search, in nodes times free rows: before any restart, and after many.
_QUICK, _DEEP = 1 << 20, 1 << 27
_PROBES = 1 << 16  # squares tried at a time


class Proofs:
    """Raises Stop when it finds a reason. The dearer ones wait until the search has failed for a while."""

    def __init__(self, problem: Problem, tick: Tick) -> None:
        self.space = FreeSpace(problem)
        self.solvable = False  # once known, no proof is tried
        self._lines_checked = self._deep_tried = False
        self._small = len(self.space.rows) <= MAX_FREE_ROWS
        if reason := _preset_fault(problem, self.space):
            raise _impossible(reason, "inspection")
        if self._small:
            self._check_lines(tick)
            self._exhaust(_QUICK, tick)

    def after_failure(self, tick: Tick, deep: bool) -> None:
        if not self.solvable and not self._lines_checked:
            self._check_lines(tick)
        if not self.solvable and deep and self._small and not self._deep_tried:
            self._deep_tried = True
            self._exhaust(_DEEP, tick)

    def _exhaust(self, budget: int, tick: Tick) -> None:
        verdict = has_solution(self.space, budget, tick)
        if verdict is False:
            rows = len(self.space.rows)
            raise Stop("impossible", f"an exhaustive search of the {rows} free rows found no board", "exhaustive")
        self.solvable = bool(verdict)

    def _check_lines(self, tick: Tick) -> None:
        for name in ("row", "column"):
            if (line := _dead_line(self.space, name == "row", tick)) is not None:
                raise _impossible(f"{name} {line + 1} has no square left", "inspection")
        self._lines_checked = True


def _impossible(reason: str, engine: str) -> Stop:
    return Stop("impossible", f"{reason} (counting from 1)", engine)


def _preset_fault(problem: Problem, space: FreeSpace) -> str | None:
    n, (rows, columns) = problem.n, problem.queens.T

    def square(index: int) -> str:
        return f"({rows[index] + 1}, {columns[index] + 1})"

    for lines in (rows, columns, rows + columns, rows - columns + (n - 1)):
        used = np.zeros(2 * n, bool)
        used[lines] = True
        if np.count_nonzero(used) < len(lines):
            order = np.argsort(lines, kind="stable")
            first = int((np.diff(lines[order]) == 0).argmax())
            return f"the preset queens at {square(order[first])} and {square(order[first + 1])} attack each other"
    for fault, mask in (
        ("a blocked square", space.is_blocked(rows, columns)),
        ("an excluded diagonal", np.isin(rows + columns, problem.excluded_sums)),
        ("an excluded diagonal", np.isin(rows - columns, problem.excluded_differences)),
    ):
        if mask.any():
            return f"the preset queen at {square(int(mask.argmax()))} stands on {fault}"
    return None


def _dead_line(space: FreeSpace, by_row: bool, tick: Tick) -> int | None:
    """A free row or column with no usable square. Most lines show one within a few scattered tries."""
    lines, crossing = (space.rows, space.columns) if by_row else (space.columns, space.rows)
    size = len(lines)
    stride = next(step for step in range(int(size * 0.618) + 1, 2 * size + 1) if math.gcd(step, size) == 1)
    first = 0
    while first < size:
        doubtful: Array = lines[first : first + min(first + 1, _PROBES // 4)]  # a board all dead shows it early
        first, tried = first + len(doubtful), 0
        while len(doubtful):
            if tried == size:
                return int(doubtful[0])
            tick(0.0)
            end = min(size, tried + max(4, min(2 * tried, _PROBES // len(doubtful))))
            others = crossing[np.arange(tried, end, dtype=np.uint64) * np.uint64(stride) % np.uint64(size)]
            pairs = (doubtful[:, None], others) if by_row else (others, doubtful[:, None])
            doubtful, tried = doubtful[~space.is_usable(*pairs).any(axis=1)], end
    return None
