"""Large boards with tight lines, and queens that a problem forces."""

import numpy as np
import pytest
from helpers import find, planted

import gpuqueens
from gpuqueens import Problem
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core import memory
from gpuqueens.core.outcome import Stop
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method import plans


def tight(n, squares, rows, columns=0):
    """Some rows and columns keep a few squares each, one of which is a known solution's."""
    random, board, blocked = np.random.default_rng(0), gpuqueens.solve(n, seed=1).board.astype(int), []
    for index, row in enumerate(random.choice(n, rows + columns, replace=False)):
        line, own = (row, board[row]) if index < rows else (board[row], row)
        others = np.setdiff1d(np.arange(n), [own, *random.choice(n, squares - 1)])
        blocked.append(np.column_stack([np.full(len(others), line), others])[:, :: 1 if index < rows else -1])
    return Problem(n, blocked=np.vstack(blocked))


def forced_by_hand(problem):
    n, usable, queens = problem.n, np.ones((problem.n, problem.n), bool), set()
    usable[tuple(problem.blocked.T)] = False
    rows, columns = np.indices((n, n))
    while usable.any(axis=0).all() and usable.any(axis=1).all():
        alone = usable & ((usable.sum(axis=0) == 1) | (usable.sum(axis=1) == 1)[:, None])
        if not (new := set(map(tuple, np.argwhere(alone).tolist())) - queens):
            return sorted(queens)
        queens.add(queen := new.pop())
        down, across = abs(rows - queen[0]), abs(columns - queen[1])
        usable &= (down + across == 0) | ((down != 0) & (across != 0) & (down != across))
    return None


def test_forced_queens_agree_with_plain_propagation():
    random, outcomes = np.random.default_rng(3), []
    for seed in range(150):
        problem = (
            planted(12, seed, blocked=0.75)
            if seed % 2
            else Problem(12, blocked=np.argwhere(random.random((12, 12)) < 0.65))
        )
        try:
            queens = list(map(tuple, with_forced_queens(inspected(problem)).problem.queens.tolist()))
        except Stop:
            queens = None
        assert queens == forced_by_hand(problem)
        outcomes.append(-1 if queens is None else len(queens))
    assert {-1, 0, 1, 2, 12} <= set(outcomes)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "squares", "rows", "columns"), [(3000, 1, 5, 0), (3000, 2, 5, 0), (20_000, 3, 4, 4)])
def test_tight_lines_on_a_large_board(n, squares, rows, columns):
    problem = tight(n, squares, rows, columns)
    results = [gpuqueens.solve(problem, seed=2, backend=name, max_restarts=8) for name in ("native", "numpy")]
    assert gpuqueens.verify(results[0].board, problem).valid
    assert results[0].board.tolist() == results[1].board.tolist()
    assert (results[0].restarts == 0) == (squares == 1)


def test_tight_lines_on_a_gpu(cuda, monkeypatch):
    monkeypatch.setattr(plans, "suits_weighted", lambda space: False)
    monkeypatch.setattr("gpuqueens.search.engines.DESCENT_RESTARTS", 1)
    problem = tight(140, 2, 12, 12)
    expected = find(NumpyBackend(), problem, 2, max_restarts=8)
    assert min(expected[1]) >= 1
    assert find(cuda(), problem, 2, max_restarts=8) == expected


def test_a_sparse_problem_past_the_rows_of_a_dense_one():
    problem = planted(2100, 1, blocked=0.97)
    assert gpuqueens.verify(gpuqueens.solve(problem, seed=1, max_restarts=8).board, problem).valid


def test_cp_sat_checks_memory_first(monkeypatch):
    pytest.importorskip("ortools")
    monkeypatch.setattr(memory, "host_free_bytes", lambda: 1 << 30)
    problem = Problem(2500, blocked=[(row, column) for row in (0, 10, 20) for column in range(2, 2500)])
    with pytest.raises(gpuqueens.UnavailableError, match="CP-SAT, for 2500 free rows, needs"):
        gpuqueens.solve(problem, prove=True, max_restarts=0)
