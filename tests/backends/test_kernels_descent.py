"""The placing and repairing kernels against NumPy, after every round and every step."""

import bisect
import dataclasses

import numpy as np
import pytest
from helpers import brute_force_conflicts, find, keys_of, planted

from gpuqueens.backends.cuda import descent
from gpuqueens.backends.cuda.descent import fits_shared
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.method import plans
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import PLACED, PLACING, REPAIRING, SOLVED, STUCK
from gpuqueens.search.engines import DESCENT_RESTARTS

SCHEDULES = {"shared": {}, "global": {"shared_bytes": 0}}


@pytest.fixture(params=["bytes", "bits"])
def histograms(request, monkeypatch):
    """With bits, a small plain board takes the histograms of a large one."""
    if request.param == "bits":
        monkeypatch.setattr(descent, "_BYTE_COUNTS", 0)


def by_board(n, sums, differences):
    """NumPy's two arrays as one (boards, diagonals) array, in the kernels' order."""
    return np.hstack([sums.reshape(-1, 2 * n), differences.reshape(-1, 2 * n)[::-1]])


def numpy_history(plan, keys):
    """{(restart, "round" or "step", number): all that decides what comes next}"""
    restarts, history, n = NumpyBackend(work=1).searcher.start(plan, keys), {}, plan.n
    while True:
        report, stage = restarts.advance(), restarts.stage
        if isinstance(stage, Repair):
            counts = by_board(n, stage.diagonals.sums, stage.diagonals.differences)
            for slot in np.flatnonzero(report.conflicts != plans.UNKNOWN):
                history[slot, "step", stage.steps[slot]] = (
                    (report.phase[slot], report.swaps[slot], report.conflicts[slot]),
                    restarts.boards[slot].tolist(),
                    counts[slot].tolist(),
                )
            if (report.phase >= SOLVED).all():
                return history, report.phase.tolist()
        elif stage.rounds:
            taken = stage.taken.counts(0, 32 * (len(stage.taken.words) - 2)).reshape(2, -1)[:, : 2 * n * len(keys)]
            taken, words = by_board(n, *taken), stage.words
            for slot in stage.playing:
                own = slice(words.starts[slot], words.starts[slot] + words.live[slot])
                lists = words.columns[own], words.firsts[own], stage.queues.leftovers(np.array([slot])), taken[slot]
                history[slot, "round", stage.rounds] = [each.tolist() for each in lists]


def cuda_history(backend, plan, keys):
    restarts, history = backend.searcher.start(plan, keys), {}
    batch = restarts.batch
    while True:
        report, states = restarts.advance(), restarts.states()
        works, boards = (backend.device.download(batch[name]) for name in ("work", "boards"))
        for slot, (state, work) in enumerate(zip(states, works, strict=True)):
            taken = np.unpackbits(work, count=4 * plan.n, bitorder="little")
            if state["phase"] == PLACING:
                words = work[batch["at_words"] :].view(np.uint32)[: 2 * plan.words].reshape(2, -1)[:, : state["live"]]
                queue = work[batch["at_counts"] :].view(np.uint32)
                if batch["queues"] is not None:
                    queue = backend.device.download(batch["queues"][slot])
                lists = *words, queue[: state["waiting"]], taken
                history[slot, "round", state["rounds"]] = [each.tolist() for each in lists]
            elif state["phase"] > PLACED and state["conflicts"] != plans.UNKNOWN:
                counts = work[batch["at_counts"] :]
                if restarts.in_shared and state["phase"] != REPAIRING:  # a finished block keeps only its board
                    counts = recount(plan, boards[slot])
                elif descent.module_of(plan) == "large":
                    crowded = counts.view(np.int64)
                    counts = taken + np.bincount(crowded[1 : 1 + crowded[0]], minlength=len(taken))
                history[slot, "step", state["steps"]] = (
                    (state["phase"], state["swaps"], state["conflicts"]),
                    boards[slot].tolist(),
                    counts[: 4 * plan.n].tolist(),
                )
        if (report.phase >= SOLVED).all():
            return history, report.phase.tolist()


def recount(plan, board):
    n, space = plan.n, plan.space
    rows = np.arange(n) if space is None else space.rows.astype(int)
    counts = np.bincount(np.r_[rows + board[rows], 3 * n - 1 - rows + board[rows]], minlength=4 * n)
    return counts if space is None else counts + space.taken.ravel()


def compare(make_backend, plan, count, **tuning):
    keys = keys_of(count)
    expected, outcomes = numpy_history(plan, keys)
    backend = make_backend(block_budget=1, **tuning)
    history, ends = cuda_history(backend, plan, keys)
    # Where CI is set, pytest would take minutes to print the difference of two whole histories.
    differing = [at for at in expected | history if history.get(at) != expected.get(at)]
    assert not differing, f"the first that differ: {differing[:5]}"
    assert ends == outcomes
    return expected, outcomes


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("start", "threads", "order"), [("greedy", 32, 1), ("greedy", 128, 2), ("random", 96, 3)])
def test_every_step_matches_numpy(cuda, schedule, start, threads, order):
    plan = plans.descent(101 if start == "random" else 301, start)
    history, _ = compare(cuda, plan, 3, order=order, block_threads=threads, **SCHEDULES[schedule])
    assert len(history) > 60
    assert cuda(**SCHEDULES[schedule]).searcher.start(plan, keys_of(1)).in_shared == (schedule == "shared")


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_many_waves_of_several_warps(cuda, histograms, schedule):
    plan = dataclasses.replace(plans.descent(3500), partners=40, idle_steps=7, wave_slots=50)
    _, outcomes = compare(cuda, plan, 3, **SCHEDULES[schedule])
    assert set(outcomes) == {SOLVED, STUCK}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("start", ["greedy", "random"])
def test_constraints(cuda, schedule, start):
    plan = plans.descent(200, start, FreeSpace(planted(200, 1, presets=0.6, blocked=0.2, excluded=0.1)))
    compare(cuda, dataclasses.replace(plan, step_budget=40), 2, **SCHEDULES[schedule])


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_placement_that_leaves_too_many_rows(cuda, schedule):
    plan = plans.descent(120, "greedy", FreeSpace(planted(120, 2, blocked=0.99)))
    history, outcomes = compare(cuda, dataclasses.replace(plan, most_left=32), 2, **SCHEDULES[schedule])
    assert (outcomes, {kind for _, kind, _ in history}) == ([STUCK, STUCK], {"round"})


def test_step_budget_ends_a_restart(cuda):
    plan = dataclasses.replace(plans.descent(60, "random"), step_budget=3)
    history, outcomes = compare(cuda, plan, 2)
    assert outcomes == [STUCK, STUCK]
    assert max(number for *_, number in history) == 3


@pytest.mark.parametrize("n", [1, 4, 5, 6, 31, 32, 33, 64, 1025])
def test_whole_searches_match_numpy(cuda, n):
    expected = find(NumpyBackend(), n, 5)
    assert all(brute_force_conflicts(board) == 0 for board in expected[0])
    assert find(cuda(), n, 5) == expected
    assert find(cuda(shared_bytes=0, order=2), n, 5) == expected


def test_constrained_winners_are_collected_from_spare_restarts(cuda):
    problem = planted(90, 1, presets=0.1, blocked=0.02)
    expected = find(NumpyBackend(), problem, 4)
    assert min(expected[1]) < DESCENT_RESTARTS, "a board should be won before the weighted search"
    assert find(cuda(), problem, 4) == expected


@pytest.mark.slow
def test_the_largest_in_shared_memory_and_the_default_tuning(cuda):
    backend = cuda(team_threads=256)
    sizes = range(1000, 10**6, 1000)
    edge = bisect.bisect(sizes, False, key=lambda n: not fits_shared(backend.device, backend.tuning, plans.descent(n)))
    for n, in_shared in ((sizes[edge - 1], True), (sizes[edge], False)):
        assert backend.searcher.start(plans.descent(n), keys_of(1)).in_shared == in_shared
        assert find(backend, n) == find(NumpyBackend(), n)


@pytest.mark.parametrize("batch", [1, 3, 64])
def test_the_winner_is_the_same_at_any_batch_size(cuda, batch):
    expected = find(NumpyBackend(), 6, 10)
    assert max(expected[1]) > 4
    assert find(cuda(), 6, 10, batch=batch) == expected
