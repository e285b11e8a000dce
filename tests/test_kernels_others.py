"""The weighted, counting and verifying kernels against NumPy, and indices past 32 bits."""

import dataclasses

import numpy as np
import pytest
from helpers import find, planted

from gpuqueens import Problem
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import MAX_N, no_tick
from gpuqueens.exact.counting import count_solutions, list_solutions
from gpuqueens.method import plans, rng
from gpuqueens.method.openings import Openings
from gpuqueens.method.plans import PLACED, REPAIRING, SOLVED


@pytest.mark.parametrize("shared_bytes", [None, 0])
@pytest.mark.parametrize(("n", "blocked", "steps"), [(12, 0.4, 80), (70, 0.8, 120), (45, 0.1, 60)])
def test_every_weighted_step_matches_numpy(cuda, n, blocked, steps, shared_bytes):
    openings = Openings(planted(n, 3, presets=0.1, blocked=blocked, excluded=0.05))
    plan = dataclasses.replace(plans.weighted(openings), step_budget=steps, decay_period=4, rows_per_step=9)
    keys = rng.restart_keys(5, np.arange(3), np.zeros(1, int))
    backend = cuda(block_budget=1, shared_bytes=shared_bytes, order=n)
    theirs, ours, lines = NumpyBackend(work=1).start(plan, keys), backend.start(plan, keys), openings.squares.line_count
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


@pytest.mark.parametrize("tuning", [{}, {"shared_bytes": 0, "narrow": 8}])
def test_constrained_searches_match_numpy(cuda, tuning):
    problem = planted(20, 1, presets=0.1, blocked=0.5)
    expected = find(NumpyBackend(), problem, 3, batch=4)
    assert max(expected[1]) >= 4, "the weighted search should be needed"
    assert find(cuda(**tuning), problem, 3, batch=6) == expected


@pytest.mark.parametrize("tuning", [{}, {"prefixes": 1, "bursts": 3}, {"prefixes": 200, "bursts": 1}])
def test_counts_match_numpy(cuda, tuning):
    problems = [*map(Problem, range(1, 10)), planted(9, 1, blocked=0.2), planted(32, 2, presets=0.6, blocked=0.2)]
    problems.append(planted(14, 3, blocked=0.5))  # deep enough to be split
    problems.append(Problem(7, blocked=[(2, 1), (2, 5)]))  # its own mirror image
    for problem in problems:
        expected = count_solutions(problem, False, NumpyBackend(), no_tick)
        assert count_solutions(problem, False, cuda(**tuning), no_tick) == expected


@pytest.mark.parametrize("problem", [Problem(1), Problem(3), Problem(6), Problem(10), planted(32, 2, presets=0.6)])
def test_lists_match_numpy(cuda, problem):
    ours, theirs = (
        [board for boards in list_solutions(problem, False, backend, no_tick) for board in boards.tolist()]
        for backend in (cuda(), NumpyBackend())
    )
    assert ours == theirs


@pytest.mark.parametrize("mark_bytes", [None, 8, 200])
def test_the_device_verifier_finds_every_kind_of_fault(cuda, mark_bytes):
    n, random = 70, np.random.default_rng(1)
    boards = np.array(find(NumpyBackend(), n, 40)[0], np.uint32)
    for board in boards[::2]:
        a, b = random.choice(n, 2, replace=False)
        board[a], board[b] = board[b], board[a]
    boards[1, 5], boards[3, -1], boards[5, 0] = boards[1, 60], n, 2**32 - 1
    boards[7], boards[9] = np.arange(n), np.arange(n)[::-1]  # each has only one kind of diagonal wrong
    expected = valid_boards(boards)
    assert 10 < expected.sum() < 25
    assert cuda(mark_bytes=mark_bytes).valid_host_boards(boards).tolist() == expected.tolist()


def test_the_device_verifier_does_not_wrap_wide_integers(cuda):
    boards = np.array([[1, 3, 0, 2], [1 + 2**32, 3, 0, 2], [1, 3, -(2**32), 2]])
    assert cuda().valid_host_boards(boards).tolist() == [True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("n", [2**31 + 1000, MAX_N])
def test_indices_past_32_bits(huge_cuda, n):
    """One round and the repair after it, at the far end of a board whose memory is only mapped."""
    backend, width = huge_cuda, 64
    plan = dataclasses.replace(plans.descent(n), patience=1, step_budget=4)
    restarts = backend.start(plan, np.array([9], np.uint64))
    batch, state = restarts.batch, restarts.batch["states"].memory.view(backend.device.load("descent").dtype("State"))
    board, work = batch["boards"].memory[0], batch["work"].memory[0]
    ring, taken = work[batch["at_ring"] :].view(np.uint32), work[batch["at_taken"] :]
    rows = [n - 1 - 1000 * slot for slot in range(width)]
    columns = [n - 1 - 7 * slot if slot % 2 else 7 * slot for slot in range(width)]
    head = n - 10  # the window wraps round the end of the ring
    ring[(head + np.arange(width)) % n] = columns
    work[batch["at_rows"] :].view(np.uint32)[:width] = rows
    turn = int(rng.below(rng.draw(np.array([9], np.uint64), 0, rng.TURN), width)[0])
    pairs = [(row, columns[(slot + turn) % width]) for slot, row in enumerate(rows)]

    def diagonals(row, column):
        return row + column, 3 * n - 1 + row - column

    assert min(diagonals(*pair)[1] for pair in pairs) > 2**32
    losers = pairs[:4]
    busy = {diagonals(*pair)[slot % 2] for slot, pair in enumerate(losers)}
    for at in busy:
        taken[at // 8] |= 1 << at % 8
    state[...] = (plans.PLACING, 0, width, head, 0, 0, 0, plans.UNKNOWN, 0, 0)
    restarts.play_rounds(1)

    assert (state["waiting"], state["head"]) == (4, (head + width) % n)
    assert [int(board[row]) for row, _ in pairs[4:]] == [column for _, column in pairs[4:]]
    assert all(taken[at // 8] >> at % 8 & 1 for pair in pairs[4:] for at in diagonals(*pair))
    assert ring[(head + width + np.arange(4)) % n].tolist() == [column for _, column in losers]

    state["idle"] = 1
    backend.device.launch("descent", "finish_placing", 1, 32, batch=batch, budget=1)
    assert state["phase"] == PLACED
    assert [int(board[row]) for row, _ in losers] == [column for _, column in losers]
    counts = work[batch["at_ring"] :]
    ring[: 2 * width], ring[n - 10 : n] = 0, 0  # only the ring's touched ends hold anything
    counts[list(busy)] = 1
    backend.device.launch("descent", "repair_boards", 1, 32, batch=batch, budget=1)
    assert (state["phase"], state["conflicts"]) == (REPAIRING, 4)
    assert all(counts[at] == 2 for at in busy)
    origin = int(rng.below(rng.draw(np.array([9], np.uint64), 0, rng.ORIGIN), n)[0])
    board[origin] = n - 12345  # the one partner with a queen, and so the one swap that helps
    counts[list(diagonals(origin, n - 12345))] = 1
    backend.device.launch("descent", "repair_boards", 1, 32, batch=batch, budget=1)
    assert (state["swaps"], state["conflicts"]) == (1, 3)
    assert (board[losers[0][0]], board[origin]) == (n - 12345, losers[0][1])
    assert counts[diagonals(*losers[0])[0]] == 1


@pytest.mark.slow
def test_the_device_verifier_past_32_bits(huge_cuda):
    """The threads of one block of a huge team, on lines near the end of 5n."""
    device, n, blocks = huge_cuda.device, MAX_N, 2**22
    boards, first = device.empty((1, n)), 5 * n - 4096
    for columns, fault in (((n - 1, n - 3), 0), ((n - 2, n - 1), 1)):  # the second pair shares a diagonal
        boards.memory[0, :2] = columns
        marks, faults = device.zeros(128), device.zeros(1)
        values = {"n": n, "blocks": blocks, "first": first, "words": 128, "marks": marks, "faults": faults}
        device.launch("verify", "mark_lines", 1, 32, boards=boards, **values)
        assert device.download(faults).tolist() == [fault]
        assert np.bitwise_count(device.download(marks)).sum() == 2 - fault
