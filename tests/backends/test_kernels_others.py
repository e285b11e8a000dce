"""The weighted, counting and verifying kernels against NumPy."""

import dataclasses

import numpy as np
import pytest
from helpers import count_solutions, faulty_boards, find, list_solutions, plain_fingerprint, planted, small_boards

from gpuqueens import Problem
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.method import plans, rng
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import REPAIRING, SOLVED


@pytest.mark.parametrize("shared_bytes", [None, 0])
@pytest.mark.parametrize(("n", "blocked", "steps"), [(12, 0.4, 80), (70, 0.8, 120), (45, 0.1, 60)])
def test_every_weighted_step_matches_numpy(cuda, n, blocked, steps, shared_bytes):
    space = FreeSpace(planted(n, 3, presets=0.1, blocked=blocked, excluded=0.05))
    plan = dataclasses.replace(plans.weighted(space), step_budget=steps, decay_period=4, rows_per_step=9)
    keys = rng.restart_keys(5, np.arange(3), np.zeros(1, int))
    backend = cuda(block_budget=1, shared_bytes=shared_bytes, order=n)
    theirs, ours, lines = (
        NumpyBackend(work=1).searcher.start(plan, keys),
        backend.searcher.start(plan, keys),
        space.squares.line_count,
    )
    while True:
        expected, report = theirs.advance(), ours.advance()
        for name in ("phase", "swaps", "conflicts"):
            assert getattr(report, name).tolist() == getattr(expected, name).tolist()
        work = backend.device.download(ours.batch["work"])
        assert work[:, lines:].tolist() == theirs.choice.tolist()
        assert (work[report.phase == REPAIRING, :lines] >> 16).tolist() == theirs.weights.tolist()
        if (report.phase >= SOLVED).all():
            break
    assert theirs.steps > 10


@pytest.mark.parametrize("tuning", [{}, {"shared_bytes": 0}])
def test_constrained_searches_match_numpy(cuda, tuning):
    problem = planted(20, 1, presets=0.1, blocked=0.5)
    expected = find(NumpyBackend(), problem, 3, batch=4, engine="search")
    assert max(expected[1]) >= 4, "the weighted search should be needed"
    assert find(cuda(**tuning), problem, 3, batch=6, engine="search") == expected


@pytest.mark.parametrize("tuning", [{}, {"prefixes": 1, "bursts": 3}, {"prefixes": 200, "bursts": 1}])
def test_counts_match_numpy(cuda, tuning):
    problems = [*map(Problem, range(1, 10)), planted(9, 1, blocked=0.2), planted(32, 2, presets=0.6, blocked=0.2)]
    problems.append(planted(14, 3, blocked=0.5))  # deep enough to be split
    problems.append(Problem(7, blocked=[(2, 1), (2, 5)]))  # its own mirror image
    for problem in problems:
        expected = count_solutions(problem, False, NumpyBackend())
        assert count_solutions(problem, False, cuda(**tuning)) == expected


@pytest.mark.parametrize("problem", [Problem(1), Problem(3), Problem(6), Problem(10), planted(32, 2, presets=0.6)])
def test_lists_match_numpy(cuda, problem):
    ours, theirs = (
        [board for boards in list_solutions(problem, False, backend) for board in boards.tolist()]
        for backend in (cuda(), NumpyBackend())
    )
    assert ours == theirs


MARKS = {"shared": {}, "cache": {"shared_bytes": 0}, "groups": {"shared_bytes": 0, "mark_bytes": 100}}
MARKS["sorted"] = {"shared_bytes": 0, "mark_bytes": 1, "team_threads": 32}


@pytest.mark.parametrize("marks", MARKS)
def test_the_device_verifier_finds_every_kind_of_fault(cuda, marks):
    small = small_boards()
    for boards, expected in (faulty_boards(70), *[small] * (marks != "sorted")):
        assert cuda(**MARKS[marks]).verifier.valid(boards).tolist() == expected


@pytest.mark.parametrize("marks", MARKS)
def test_the_device_gives_each_board_its_fingerprint(cuda, marks):
    boards = faulty_boards(70)[0][11:16]
    found = cuda(batch_queens=150, **MARKS[marks]).verifier.check(boards, 2**59).fingerprints
    assert found.tolist() == [plain_fingerprint([board], 2**59 + at) for at, board in enumerate(boards)]


def test_several_blocks_sort_a_band(cuda):
    boards, expected = faulty_boards(20_000)
    backend = cuda(team_threads=32)
    for board, valid in zip(boards[11:14], expected[11:14], strict=True):
        (marks := backend.verifier.marks(len(board), 0, 5000)).add(board)
        assert marks.sound == valid


def test_the_device_verifier_does_not_wrap_wide_integers(cuda):
    boards = np.array([[1, 3, 0, 2], [1 + 2**32, 3, 0, 2], [1, 3, -(2**32), 2]])
    assert cuda().verifier.valid(boards).tolist() == [True, False, False]
