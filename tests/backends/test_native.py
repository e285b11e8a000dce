"""The native back end against NumPy, on every path and number of threads. These also run under the sanitizers."""

import dataclasses
import itertools
import threading

import numpy as np
import pytest
from band_checks import PLANS, band_history, check_adoption, check_marks, check_taking_back, numpy_history
from helpers import (
    count_solutions,
    faulty_boards,
    find,
    keys_of,
    list_solutions,
    plain_fingerprint,
    planted,
    small_boards,
)

from gpuqueens import Problem
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.ticks import watched_by
from gpuqueens.exact.parts import plan_count
from gpuqueens.method import plans
from gpuqueens.method.bands import Bands
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import SOLVED, STUCK, UNKNOWN

pytestmark = pytest.mark.usefixtures("native_code")

AS_IF_HUGE = {"cached_board": 0, "whole_board": 0, "unsorted_board": 0}
TUNINGS = [Tuning(1), Tuning(3), *(Tuning(threads, **AS_IF_HUGE) for threads in (1, 2))]


@pytest.fixture(params=[True, False], ids=["best", "portable"])
def instructions(request):
    compiled().allow_avx2(request.param)
    assert request.param or compiled().instructions() == "portable"
    yield
    compiled().allow_avx2(True)


def endings(backend, plan, count):
    """How each restart ends, and its board if it has a whole one: the stuck ones must agree too."""
    restarts = backend.searcher.start(plan, keys_of(count))
    while not ((report := restarts.advance()).phase >= SOLVED).all():
        pass
    whole = np.flatnonzero(report.conflicts != UNKNOWN)
    boards = restarts.collect(None, len(whole), whole, np.arange(len(whole)))
    return report.phase.tolist(), report.swaps.tolist(), report.conflicts.tolist(), boards.tolist()


def compare(plan, count):
    expected = endings(NumpyBackend(), plan, count)
    for tuning in TUNINGS:
        assert endings(NativeBackend(tuning), plan, count) == expected, tuning
    return expected[0]


@pytest.mark.parametrize("n", [1, 4, 6, 31, 32, 33, 64, 65, 255, 256, 257, 300, 1000, 5000])
def test_plain_restarts_match_numpy(instructions, n):
    assert SOLVED in compare(plans.descent(n), 20 if n < 1000 else 3)


@pytest.mark.parametrize("slots", [5, 50, 1024])
def test_a_round_of_many_waves(instructions, slots):
    assert compare(dataclasses.replace(plans.descent(40_001 if slots > 50 else 3000), wave_slots=slots), 1) == [SOLVED]


@pytest.mark.parametrize("name", PLANS)
def test_every_band_matches_numpy(instructions, name):
    assert band_history(NativeBackend(Tuning(1)), PLANS[name]) == numpy_history(name)


def test_threads_share_the_zones_of_a_band():
    plan = Bands.of(400_001, 16, 2)
    expected = band_history(NumpyBackend(), plan)
    for threads in (2, 5):
        assert band_history(NativeBackend(Tuning(threads)), plan) == expected


def test_bands_are_taken_back_and_adopted(instructions):
    check_taking_back(NativeBackend(Tuning(2)))
    check_adoption(NativeBackend(Tuning(2)))


@pytest.mark.parametrize("n", [1, 5, 8, 40, 150])
def test_the_classic_method_finds_the_best_of_all_swaps(instructions, n):
    compare(plans.descent(n, "random"), 12)


@pytest.mark.parametrize("start", ["greedy", "random"])
@pytest.mark.parametrize(
    ("n", "shares"),
    [(20, {"blocked": 0.3}), (90, {"presets": 0.2, "blocked": 0.2, "excluded": 0.1}), (700, {"presets": 0.9})],
)
def test_constrained_restarts_match_numpy(instructions, n, shares, start):
    compare(plans.descent(n, start, FreeSpace(planted(n, 1, **shares))), 4)


def test_a_large_completion():
    assert compare(plans.descent(30_000, "greedy", FreeSpace(planted(30_000, 1, presets=0.3))), 1) == [SOLVED]


@pytest.mark.parametrize("limit", [{"most_left": 9}, {"idle_steps": 6}, {"step_budget": 20}])
def test_each_limit_ends_some_restarts(limit):
    assert set(compare(dataclasses.replace(plans.descent(1000), **limit), 20)) == {SOLVED, STUCK}


@pytest.mark.parametrize(("n", "blocked"), [(12, 0.4), (70, 0.8), (45, 0.1)])
def test_weighted_restarts_match_numpy(instructions, n, blocked):
    plan = plans.weighted(FreeSpace(planted(n, 3, presets=0.1, blocked=blocked, excluded=0.05)))
    compare(dataclasses.replace(plan, step_budget=300, decay_period=4, rows_per_step=9), 7)


@pytest.mark.parametrize("problem", [6, 100, planted(20, 1, presets=0.1, blocked=0.5)])
def test_whole_searches_match_numpy_at_any_batch_size(problem):
    count = 3 if isinstance(problem, Problem) else 300
    expected = find(NumpyBackend(), problem, count)
    for batch in (1, 7, None):
        assert find(NativeBackend(Tuning(3)), problem, count, batch=batch) == expected


def test_counts_and_lists_match_numpy(instructions):
    backend = NativeBackend(Tuning(3))
    problems = [*map(Problem, range(1, 10)), planted(32, 2, presets=0.7, blocked=0.2), planted(14, 3, blocked=0.5)]
    for problem in problems:
        theirs, ours = ([*list_solutions(problem, False, on)] for on in (NumpyBackend(), backend))
        expected = [board for boards in theirs for board in boards.tolist()]
        assert [board for boards in ours for board in boards.tolist()] == expected
        assert count_solutions(problem, False, backend) == len(expected)


MARKS = {"whole": {}, "in order": {"whole_board": 0}, "sorted": AS_IF_HUGE}


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("marks", MARKS)
def test_the_verifier_finds_every_kind_of_fault(instructions, marks, threads):
    backend = NativeBackend(Tuning(threads, **MARKS[marks]))
    for boards, expected in (small_boards(), faulty_boards(70), faulty_boards(5000)):
        assert backend.verifier.valid(boards).tolist() == expected


@pytest.mark.parametrize("marks", ["in order", "sorted"])
@pytest.mark.parametrize("height", [32, 700])
def test_the_marks_of_bands_find_and_list_every_fault(instructions, marks, height):
    check_marks(NativeBackend(Tuning(1, **MARKS[marks])).verifier, 5000, height)


@pytest.mark.parametrize("marks", MARKS)
def test_threads_share_the_marks_of_a_band(marks):
    """The bands are high enough for several threads, and for several blocks of the sort."""
    verifier = NativeBackend(Tuning(3, **MARKS[marks])).verifier
    board = np.array(find(NativeBackend(Tuning(2)), 500_000)[0][0], np.uint32)
    expected = plain_fingerprint([board], 5)
    assert verifier.check(board[None], 5).fingerprints.tolist() == [expected]
    for sound in (True, False):
        (checked := verifier.marks(len(board), 5, 120_000)).add(board)
        assert (checked.sound, checked.fingerprint == expected) == (sound, sound)
        board[-1] = board[0]


@pytest.mark.parametrize("marks", MARKS)
def test_the_verifier_takes_any_integers_however_they_lie(marks):
    backend = NativeBackend(Tuning(2, **MARKS[marks]))
    boards, expected = small_boards()
    boards, expected = boards[190:300], expected[190:300]
    assert sum(expected) == 2
    unaligned = np.frombuffer(b"\0" + boards.tobytes(), np.uint32, offset=1).reshape(boards.shape)
    views = [np.asfortranarray(boards), boards.repeat(2, axis=1)[:, ::2], boards[:, ::-1], unaligned]
    types = map("".join, itertools.product("<>", "iu", "1248"))
    for view in (*views, *(boards.astype(kind) for kind in types), boards.astype(np.longlong)):
        assert backend.verifier.valid(view).tolist() == expected
    wide = np.array([[1, 3, 0, 2], [1 + 2**32, 3, 0, 2], [1, 3, -(2**32), 2]])
    assert backend.verifier.valid(wide).tolist() == [True, False, False]
    solution = np.array(find(backend, 256)[0])
    assert backend.verifier.valid(solution.astype(np.uint8)).tolist() == [True]
    assert backend.verifier.valid(solution.astype(np.int8)).tolist() == [False]


def endless_work(backend):
    """Calls that take far longer than a test may."""
    hopeless = FreeSpace(Problem(70, blocked=[(row, column) for row in (0, 10, 20) for column in range(2, 70)]))
    never = {"idle_steps": 2**32 - 1, "step_budget": 2**32 - 1, "most_left": 2**22}
    weighted = dataclasses.replace(plans.weighted(hopeless), step_budget=2**32 - 1)
    solution = np.array(find(backend, 3000)[0], np.uint32)
    return {
        "repair": lambda: backend.searcher.start(dataclasses.replace(plans.descent(3), **never), keys_of(10**4)),
        "weighted": lambda: backend.searcher.start(weighted, keys_of(4)),
        "verify": lambda: backend.verifier.valid(np.broadcast_to(solution, (10**8, 3000))),
        "count": lambda: plan_count(Problem(24)).count_units(range(10**5), backend),
    }


@pytest.mark.parametrize("tuning", [TUNINGS[1], TUNINGS[3]])
@pytest.mark.parametrize("work", ["repair", "weighted", "verify", "count"])
def test_a_tick_stops_a_call_that_other_threads_run_beside(work, tuning):
    """The other thread can set the flag only if the GIL is free."""
    flag = []

    def tick(fraction):
        assert 0 <= fraction <= 1
        if flag:
            raise KeyboardInterrupt

    call = endless_work(NativeBackend(tuning))[work]
    (timer := threading.Timer(0.3, flag.append, [True])).start()
    with pytest.raises(KeyboardInterrupt), watched_by(tick):
        call()
    timer.join()


def test_a_tick_stops_the_rounds_of_a_large_board():
    fractions = []

    def tick(fraction):
        fractions.append(fraction)
        if fraction > 0:
            raise TimeoutError

    searcher, n = NativeBackend(Tuning(3)).searcher, 3 * 10**7
    constrained = plans.descent(n, space=FreeSpace(Problem(n, queens=[(0, 1)])))
    with pytest.raises(TimeoutError), watched_by(tick):
        searcher.start(constrained, keys_of(1))
    assert fractions[-1] < 0.9
    with pytest.raises(TimeoutError), watched_by(tick):
        searcher.band_placer(Bands.of(5 * 10**8, 8)).place(0, 1)
