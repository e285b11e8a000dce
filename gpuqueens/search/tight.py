"""Seats the tightest rows and columns of a large problem first, by the weighted search.

Placing and repairing seldom finds one of a line's few squares among thousands. With those lines settled, it
has an easy problem left.
"""

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem, transposed, with_queens
from gpuqueens.core.ticks import tick
from gpuqueens.method import plans
from gpuqueens.method.free_space import FreeSpace

_MOST_PROBES = 1 << 28  # to list the squares of the tight lines


def tight_lines(space: FreeSpace, side: int) -> Array:
    """The rows (side 0) or columns that seem to have under a quarter of the usual number of squares."""
    lines, usual = np.arange(len(space.rows)), space.density()
    for probes in (16, 64, 256):
        hits = space.sample(side, lines, probes)
        few = hits <= max(1, 4 * usual * probes // 16) if probes < 256 else hits < usual * probes / 4
        lines, hits = lines[few], hits[few]
    most = min(plans.MAX_WEIGHTED_ROWS, max(16, _MOST_PROBES // len(space.rows)))
    tight: Array = (space.rows, space.columns)[side][np.sort(lines[np.argsort(hits, kind="stable")[:most]])]
    return tight


class TightLines:
    def __init__(self, space: FreeSpace, backend: Backend) -> None:
        self._space, self._backend = space, backend
        rows, self._columns = (tight_lines(space, side) for side in (0, 1))
        self._rows = space.only(rows) if len(rows) else None

    def __bool__(self) -> bool:
        return self._rows is not None or len(self._columns) > 0

    def seated(self, key: Array) -> FreeSpace | None:
        """The problem with a queen preset in each of them, or None if this restart is stuck."""
        problem = self._space.problem if self._rows is None else self._seat(self._rows, key)
        if problem is not None and len(columns := np.setdiff1d(self._columns, problem.queens[:, 1])):
            problem = self._seat(FreeSpace(transposed(problem)).only(columns), key)
            problem = problem and transposed(problem)
        return None if problem is None else FreeSpace(problem)

    def _seat(self, part: FreeSpace, key: Array) -> Problem | None:
        if not np.diff(part.squares.starts).all():
            return None
        plan, searcher, first = plans.weighted(part), self._backend.searcher, np.zeros(1, np.int64)
        searcher.prepare(plan)
        restart = searcher.start(plan, key)
        while (phase := restart.advance().phase[0]) < plans.SOLVED:
            tick()
        if phase != plans.SOLVED:
            return None
        (board,) = self._backend.memory.fetch(restart.collect(None, 1, first, first))
        return with_queens(part.problem, np.column_stack([part.rows, board[part.rows]]))
