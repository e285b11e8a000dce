"""The placing and repairing kernels against NumPy, after every round and every step."""

import dataclasses

import numpy as np
import pytest
from helpers import brute_force_conflicts, find, planted

from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.method import plans, rng
from gpuqueens.method.openings import Openings
from gpuqueens.method.plans import NEXT_SUSPECT, PLACED, PLACING, REPAIRING, SOLVED, STUCK
from gpuqueens.search.winners import DESCENT_RESTARTS

# The whole board in one block; wide rounds only; wide rounds and then one block; one block on global memory.
SCHEDULES = {
    "block": {},
    "wide": {"shared_bytes": 256, "narrow": 0},
    "handover": {"shared_bytes": 256, "narrow": 20},
    "narrow": {"shared_bytes": 256},
}


def keys_of(count, seed=7):
    return rng.restart_keys(seed, np.arange(count), np.zeros(1, int))


def placing(plan, rows, ring, head, waiting, taken):
    """All that decides the next round."""
    free = ring[(head + np.arange(waiting)) % plan.free].tolist()
    return waiting, head, rows.tolist(), free, taken.tolist()


def numpy_history(plan, keys):
    """{(restart, "round" or "step", number): snapshot}"""
    restarts, history, n = NumpyBackend(work=1).start(plan, keys), {}, plan.n
    while True:
        report, stage = restarts.advance(), restarts.stage
        if isinstance(stage, Repair):
            counts = np.hstack(
                [part.reshape(-1, 2 * n) for part in (stage.diagonals.sums, stage.diagonals.differences)]
            )
            for slot in np.flatnonzero(report.conflicts != plans.UNKNOWN):
                history[slot, "step", stage.steps[slot]] = (
                    (report.phase[slot], report.swaps[slot], report.conflicts[slot]),
                    restarts.boards[slot].tolist(),
                    counts[slot].tolist(),
                )
            if (report.phase >= SOLVED).all():
                return history, report.phase.tolist()
        elif stage.rounds:
            taken = np.hstack([part.counts().reshape(-1, 2 * n) for part in (stage.sums, stage.differences)])
            for slot, head in zip(stage.boards, stage.head, strict=True):
                rows = stage.rows[stage.rows // (2 * n) == slot] % (2 * n)
                history[slot, "round", stage.rounds] = placing(
                    plan, rows, stage.rings.columns[slot], head, stage.waiting[slot], taken[slot]
                )


def cuda_history(backend, plan, keys):
    restarts, history, n = backend.start(plan, keys), {}, plan.n
    batch, line = restarts.batch, np.uint16 if restarts.in_block else np.uint32
    while True:
        report, states = restarts.advance(), restarts.states()
        works, boards = (backend.device.download(batch[name]) for name in ("work", "boards"))
        for slot, (state, work) in enumerate(zip(states, works, strict=True)):
            if state["phase"] == PLACING and state["waiting"] and state["idle"] < plan.patience:
                rows = work[batch["at_rows"] :].view(line)[: min(plan.window, state["waiting"])]
                taken = np.unpackbits(work[batch["at_taken"] :], count=4 * n, bitorder="little")
                ring = work[batch["at_ring"] :].view(line)
                history[slot, "round", state["rounds"]] = placing(
                    plan, rows, ring, int(state["head"]), int(state["waiting"]), taken
                )
            elif state["phase"] > PLACED and state["conflicts"] != plans.UNKNOWN:
                parked = restarts.in_block and state["phase"] == REPAIRING
                board = work.view(line)[:n] if parked else boards[slot]
                counts = work[batch["at_ring"] :][: 4 * n]
                if restarts.in_block and not parked:  # a finished block keeps only its board
                    counts = histograms(plan, board)
                history[slot, "step", state["steps"]] = (
                    (state["phase"], state["swaps"], state["conflicts"]),
                    board.tolist(),
                    counts.tolist(),
                )
        if (report.phase >= SOLVED).all():
            return history, report.phase.tolist()


def histograms(plan, board):
    n, openings = plan.n, plan.openings
    rows = np.arange(n) if openings is None else openings.rows.astype(int)
    counts = np.bincount(np.r_[rows + board[rows], 3 * n - 1 + rows - board[rows]], minlength=4 * n)
    return counts if openings is None else counts + openings.taken.ravel()


def compare(make_backend, plan, count, **tuning):
    keys = keys_of(count)
    expected, outcomes = numpy_history(plan, keys)
    backend = make_backend(block_budget=1, rounds_per_report=1, **tuning)
    assert cuda_history(backend, plan, keys) == (expected, outcomes)
    return expected, outcomes


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("start", "threads", "order"), [("greedy", 32, 1), ("greedy", 128, 2), ("random", 96, 3)])
def test_every_step_matches_numpy(cuda, schedule, start, threads, order):
    plan = plans.descent(101, start)
    history, _ = compare(cuda, plan, 3, order=order, block_threads=threads, **SCHEDULES[schedule])
    assert len(history) > 60
    assert cuda(**SCHEDULES[schedule]).start(plan, keys_of(1)).in_block == (schedule == "block")


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_suspects_and_windows_of_partners(cuda, schedule):
    plan = dataclasses.replace(plans.descent(150), window=128, focus=NEXT_SUSPECT, partners=40)
    four_blocks_a_board = {"team_threads": 32, "blocks_per_multiprocessor": 20}
    _, outcomes = compare(cuda, plan, 10, block_threads=64, **four_blocks_a_board, **SCHEDULES[schedule])
    assert set(outcomes) == {SOLVED, STUCK}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("start", ["greedy", "random"])
def test_constraints(cuda, schedule, start):
    openings = Openings(planted(90, 1, presets=0.2, blocked=0.2, excluded=0.1))
    plan = plans.descent(90, start, openings)
    if start == "greedy":
        plan = dataclasses.replace(plan, window=32)
    compare(cuda, plan, 2, **SCHEDULES[schedule])


@pytest.mark.parametrize("schedule", ["block", "wide"])
def test_placement_that_stalls_before_every_row_has_joined(cuda, schedule):
    openings = Openings(planted(120, 2, blocked=0.99))
    plan = dataclasses.replace(plans.descent(120, "greedy", openings), window=32, patience=1)
    assert compare(cuda, plan, 2, **SCHEDULES[schedule])[1] == [STUCK, STUCK]


def test_step_budget_ends_a_restart(cuda):
    plan = dataclasses.replace(plans.descent(60, "random"), step_budget=3)
    history, outcomes = compare(cuda, plan, 2)
    assert outcomes == [STUCK, STUCK]
    assert max(number for *_, number in history) == 3


def test_a_team_of_more_than_32_warps(cuda):
    plan = dataclasses.replace(plans.descent(2500), window=2048)
    compare(cuda, plan, 1, shared_bytes=0, narrow=1000, blocks_per_multiprocessor=64, block_threads=64)


@pytest.mark.parametrize("n", [1, 4, 5, 6, 31, 32, 33, 64, 513])
def test_whole_searches_match_numpy(cuda, n):
    expected = find(NumpyBackend(), n, 5)
    assert all(brute_force_conflicts(board) == 0 for board in expected[0])
    assert find(cuda(), n, 5) == expected
    assert find(cuda(shared_bytes=0, narrow=16, order=2), n, 5) == expected


def test_constrained_winners_are_collected_from_spare_restarts(cuda):
    problem = planted(90, 1, presets=0.1, blocked=0.02)
    expected = find(NumpyBackend(), problem, 4)
    assert min(expected[1]) < DESCENT_RESTARTS, "a board should be won before the weighted search"
    assert find(cuda(), problem, 4) == expected


@pytest.mark.slow
def test_the_largest_block_and_the_default_tuning(cuda):
    expected = find(NumpyBackend(), 29_000)
    assert find(cuda(team_threads=256), 29_000) == expected
    assert find(cuda(team_threads=256), 300_000) == find(NumpyBackend(), 300_000)


@pytest.mark.parametrize("batch", [1, 3, 64])
def test_the_winner_is_the_same_at_any_batch_size(cuda, batch):
    expected = find(NumpyBackend(), 6, 10)
    assert max(expected[1]) > 4
    assert find(cuda(), 6, 10, batch=batch) == expected
