"""The complete search, as it finds, counts and lists. The native tests here also run under the sanitizers."""

import numpy as np
import pytest
from helpers import brute_force_fits, find, keys_of, planted

from gpuqueens import Problem
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.outcome import Stop
from gpuqueens.exact import few_rows
from gpuqueens.exact.complete import Exploration
from gpuqueens.exact.few_rows import count_completions, list_completions
from gpuqueens.method import plans
from gpuqueens.method.branching import Tables
from gpuqueens.method.free_space import FreeSpace

pytestmark = pytest.mark.usefixtures("native_code")


def by_hand(problem):
    """Every solution in lexicographic order, by plain backtracking."""
    presets, blocked = dict(problem.queens.tolist()), set(map(tuple, problem.blocked.tolist()))

    def safe(square, queen):
        down, across = abs(square[0] - queen[0]), abs(square[1] - queen[1])
        return down and across and down != across

    def extend(queens, squares):
        if len(queens) == problem.n:
            board = [queens[row] for row in range(problem.n)]
            yield from [board] * brute_force_fits(problem, board)
            return
        row = min(set(range(problem.n)) - queens.keys())
        for queen in (square for square in squares if square[0] == row):
            yield from extend(queens | dict([queen]), [square for square in squares if safe(square, queen)])

    squares = [square for square in np.ndindex(problem.n, problem.n) if square not in blocked]
    return list(
        extend(presets, [square for square in squares if all(safe(square, queen) for queen in presets.items())])
    )


def course(backend, problem, keys, spare, room):
    search, history = Exploration(Tables(FreeSpace(problem)), backend.brancher, keys, spare=spare), []
    while not search.finished and search.rounds < 11:
        total, searches, solutions = search.play(room)
        history.append((total, searches.tolist(), solutions.tolist(), search.weights.tolist()))
    return history


@pytest.mark.parametrize(
    ("n", "shares", "keys", "spare", "room"),
    [
        (11, {}, 1, 200, 0),
        (12, {"blocked": 0.2}, 3, 100, 2),
        (30, {"blocked": 0.7}, 40, 0, 1),
        (50, {"blocked": 0.85}, 1, 100, 1),
        (300, {"presets": 0.62, "excluded": 0.1}, 1, 20, 1),
    ],
)
def test_every_native_round_matches_numpy(n, shares, keys, spare, room):
    arguments = planted(n, 1, **shares), keys_of(keys), spare, room
    expected = course(NumpyBackend(), *arguments)
    assert len(expected) > 5
    try:
        for threads, vectors in ((1, True), (3, False), (4, True)):
            compiled().allow_avx2(vectors)
            assert course(NativeBackend(Tuning(threads)), *arguments) == expected
    finally:
        compiled().allow_avx2(True)


@pytest.mark.parametrize("sorted_bytes", [1 << 22, 30])
def test_counts_and_lists_agree_with_plain_backtracking(monkeypatch, sorted_bytes):
    monkeypatch.setattr(few_rows, "_SORTED_BYTES", sorted_bytes)
    random, backend, sizes = np.random.default_rng(2), NativeBackend(Tuning(2)), []
    problems = [Problem(n, blocked=np.argwhere(random.random((n, n)) < 0.35)) for n in (1, 2, *[5, 8, 9, 9] * 6)]
    problems += [Problem(1), Problem(8), planted(40, 1, presets=0.7), planted(70, 2, presets=0.8, blocked=0.1)]
    for problem in problems:
        expected = by_hand(problem)
        assert [board.tolist() for part in list_completions(problem, backend) for board in part] == expected
        assert count_completions(problem, backend) == len(expected)
        sizes.append(len(expected))
    assert 3 < sizes.count(0) < 20


@pytest.mark.slow
def test_a_seed_gives_the_same_varied_boards_on_every_back_end(cuda):
    problem = planted(30, 2, blocked=0.72)
    for engine in ("complete", "auto"):
        expected = find(NumpyBackend(), problem, 6, engine=engine)
        assert len(set(map(tuple, expected[0]))) > 3
        assert find(NativeBackend(Tuning(3)), problem, 6, engine=engine, batch=2) == expected
        assert find(cuda(), problem, 6, engine=engine) == expected


@pytest.mark.slow
def test_beside_a_gpu_the_engines_run_at_once_to_the_same_effect(cuda, monkeypatch):
    """With no glance, a turn of the weighted search finds some of these boards, and the complete search the rest."""
    monkeypatch.setattr("gpuqueens.search.branching.GLANCE_ROUNDS", 0)
    monkeypatch.setattr("gpuqueens.search.engines.shares", lambda turn: (turn + 1, turn + 2))
    monkeypatch.setattr("gpuqueens.search.engines.DESCENT_RESTARTS", 1)
    monkeypatch.setattr(plans, "weighted", lambda space: plans.Weighted(space, step_budget=200))
    problem = planted(24, 3, blocked=0.68)
    expected = find(NativeBackend(Tuning(1)), problem, 8)
    assert 0 < expected[2].count(0) < 8
    assert find(cuda(), problem, 8) == expected
    with pytest.raises(Stop, match="exhaustive"):
        find(cuda(), Problem(12, blocked=[(row, column) for row in (0, 5, 9) for column in range(2, 12)]))
