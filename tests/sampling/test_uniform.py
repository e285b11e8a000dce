"""Uniform boards: that they are uniform, and the same wherever they are made. `bench/uniform.py` tests harder."""

import hashlib
import itertools

import numpy as np
import pytest
from benchmarks import bench
from helpers import brute_force_fits, list_solutions, planted

import gpuqueens
from gpuqueens import InputError, Problem, UnavailableError
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.outcome import Stop
from gpuqueens.exact.few_rows import few_completions
from gpuqueens.method import annealing
from gpuqueens.method.exponential import decay
from gpuqueens.method.free_space import FreeSpace, whole_boards
from gpuqueens.method.plans import MAX_SWEEPS
from gpuqueens.sampling import uniform
from gpuqueens.sampling.trials import Schedule
from gpuqueens.sampling.uniform import UniformSearch, least_sweeps
from gpuqueens.search import stream
from gpuqueens.search.spec import MAX_UNIFORM_N, BoardSpec

measure = bench("uniform")
MIXED = {"presets": 0.15, "blocked": 0.15, "excluded": 0.05}
TIGHT_LINES = Problem(9, blocked=[(0, c) for c in (1, 2, 3, 5, 6, 7, 8)] + [(r, 2) for r in (1, 2, 4, 6, 8)])


@pytest.fixture
def any_sweeps(monkeypatch):
    """Boards get just the sweeps that are asked for, however few, and no trials."""
    monkeypatch.setattr(uniform, "LEAST_SWEEPS", 1)
    monkeypatch.setattr(UniformSearch, "_schedule", property(lambda source: Schedule(source._least_sweeps)))


def native(threads=2):
    return NativeBackend(Tuning(threads))


def blocks(backend, problem, numbers, sweeps=None, seconds=None, **options):
    source = UniformSearch(
        BoardSpec(problem, 1, uniform=True, sweeps=sweeps, **options), backend, Clock(Limits(seconds))
    )
    return stream.delivered(source, [numbers], len(numbers))


def drawn(*arguments, **options):
    """Each board, with its restart and swaps."""
    parts = ((block.boards, block.restarts, block.swaps) for block in blocks(*arguments, **options))
    return [each for part in parts for each in zip(*(values.tolist() for values in part), strict=True)]


def p_value(problem, method, sweeps=None):
    solutions = gpuqueens.count(problem, backend="native")
    boards, engine = measure.sampled(problem, 100 * solutions, native(), method, sweeps)
    assert engine == {"uniform": "listing", "annealed": "annealing", "default": "search"}[method]
    return measure.chi_square(boards, solutions)[1]


@pytest.mark.parametrize("problem", [*map(Problem, range(4, 12)), *measure.CONSTRAINED.values()])
def test_listed_boards_pass_chi_square(problem):
    assert p_value(problem, "uniform") > measure.LEAST_P


@pytest.mark.usefixtures("any_sweeps")
@pytest.mark.parametrize(
    "problem", [*map(Problem, (5, 6, 7, 8)), Problem(9, queens=[(0, 1)], blocked=[(2, 4)]), TIGHT_LINES]
)
def test_annealed_boards_pass_chi_square(problem):
    assert p_value(problem, "annealed", 1000) > measure.LEAST_P


@pytest.mark.usefixtures("any_sweeps")
def test_the_default_search_fails_chi_square_and_so_do_too_few_sweeps():
    assert p_value(Problem(8), "default") < 1e-9
    assert p_value(Problem(8), "annealed", 10) < 1e-9


def test_large_boards_have_the_density_of_the_queenon():
    gaps = [measure.density_gap(measure.sampled(Problem(1000), 150, native(), m)[0]) for m in ("uniform", "default")]
    assert gaps[0] < 0.07 < 0.2 < gaps[1]


@pytest.mark.parametrize(
    "problem", [*map(Problem, (1, 2, 3, 6, 12)), *(planted(13, seed, **MIXED) for seed in range(6))]
)
def test_the_list_is_that_of_backtracking(problem):
    space = FreeSpace(problem)
    expected = [board for boards in list_solutions(problem, False, native()) for board in boards.tolist()]
    assert whole_boards(space, few_completions(space, native())).tolist() == expected


def test_a_large_board_with_few_free_rows_is_listed():
    board = gpuqueens.solve(300, seed=4, backend="numpy").board
    problem = Problem(300, queens=list(enumerate(board))[6:])
    fitting = [[*top, *board[6:]] for top in itertools.permutations(board[:6])]
    expected = {tuple(each) for each in fitting if gpuqueens.verify(each).valid}
    (block,) = blocks(native(), problem, range(200))
    assert (block.engine, set(map(tuple, block.boards.tolist()))) == ("listing", expected)


def test_plain_boards_are_listed_up_to_13():
    assert [gpuqueens.solve(n, uniform=True, backend="native").engine for n in (13, 14)] == ["listing", "annealing"]
    assert few_completions(FreeSpace(Problem(14)), native()) is None


@pytest.mark.usefixtures("any_sweeps")
@pytest.mark.parametrize(
    ("problem", "sweeps"), [(Problem(8), None), (Problem(14), 12), (planted(22, 1, blocked=0.05, presets=0.05), 12)]
)
def test_a_board_depends_on_its_number_alone(cuda, problem, sweeps):
    expected = drawn(NumpyBackend(), problem, range(6), sweeps)
    assert all(brute_force_fits(problem, board) for board, _, _ in expected)
    assert sweeps is None or max(restart for _, restart, _ in expected) >= 8, "the sweeps should have doubled"
    assert drawn(native(1), problem, range(6), sweeps, batch=1) == expected
    assert drawn(native(5), problem, range(2, 6), sweeps) == expected[2:]
    assert drawn(cuda(), problem, range(4, 6), sweeps, batch=3) == expected[4:]


def test_the_boards_of_a_seed_stay():
    """A change here needs a new SEARCH_VERSION. It would also show a machine whose thresholds differ."""
    cases = [Problem(8), Problem(14), Problem(1000), Problem(40, queens=[(0, 0)], blocked=[(1, 2)])]
    cases.append(measure.families.tight_columns(60))
    plans = [make(n, None, 5000) for make in (annealing.for_boards, annealing.for_weights) for n in (27, 10**5)]
    found = [drawn(native(), each, range(3)) for each in cases], [(p.rises.tolist(), p.odds.tolist()) for p in plans]
    assert hashlib.sha256(repr(found).encode()).hexdigest()[:16] == "77efa1b4a3e84130"


def test_too_few_sweeps_are_raised():
    low, default, high = (gpuqueens.solve(30, seed=1, uniform=True, sweeps=each) for each in (10, None, 3000))
    assert low.board.tolist() == default.board.tolist() != high.board.tolist()


def test_a_small_tight_problem_gets_more_sweeps():
    cases = [Problem(20), planted(20, 1, blocked=0.2), planted(20, 1, blocked=0.7), planted(400, 1, blocked=0.7)]
    plain, loose, tight, large = (least_sweeps(BoardSpec(problem, uniform=True)) for problem in cases)
    assert 2000 == plain == large < loose < tight == 2**19 // 20


def test_decay_is_the_exponential():
    x = np.concatenate([np.linspace(0, 700, 10_001), [1e-9, 1e12]])
    np.testing.assert_allclose(decay(x), np.exp(-x), rtol=2e-13)
    assert decay(np.zeros(1)).tolist() == [1]


@pytest.mark.parametrize("sweeps", [1, 2, 7, 2000, MAX_SWEEPS])
def test_the_odds_are_those_of_the_rises(sweeps):
    plan = annealing.for_weights(MAX_UNIFORM_N, None, sweeps)
    exact = np.exp(-plan.rises.cumsum(dtype=np.int64) / annealing.UNIT) * 2**32
    assert (plan.sweeps, abs(plan.odds - exact).max() < 0.51) == (sweeps, True)


@pytest.mark.parametrize(
    "problem", [Problem(2), Problem(3), Problem(6, queens=[(0, 0)]), Problem(99, queens=[(0, 0), (5, 5)])]
)
def test_an_impossible_problem_is_proved_so(problem):
    with pytest.raises(Stop) as caught:
        drawn(native(), problem, range(1))
    assert caught.value.status == "impossible"


def test_limits_stop_it_after_the_boards_before():
    expected, found = drawn(native(), Problem(50), range(40)), []
    cut = next(number for number, (_, restart, _) in enumerate(expected) if restart > 1)
    with pytest.raises(Stop, match="limit of 1 restarts") as caught:
        found.extend(block.boards.tolist() for block in blocks(native(), Problem(50), range(40), max_restarts=1))
    assert (found, caught.value.restarts) == ([[board for board, _, _ in expected[:cut]]], 1)
    with pytest.raises(Stop, match="time limit"):
        drawn(native(), Problem(MAX_UNIFORM_N), range(1), MAX_SWEEPS, seconds=0.3)


def test_batches_shrink_when_memory_runs_out(monkeypatch):
    backend, expected = native(), drawn(native(), Problem(20), range(30))
    anneal = backend.annealer.anneal

    def cramped(plan, keys, *others):
        if len(keys) > room:
            raise MemoryError
        return anneal(plan, keys, *others)

    monkeypatch.setattr(backend.annealer, "anneal", cramped)
    room = 5
    assert drawn(backend, Problem(20), range(30)) == expected
    room = 0
    with pytest.raises(OutOfMemoryError, match="n=20"):
        drawn(backend, Problem(20), range(30))


def test_a_faulty_back_end_gives_no_board_and_no_estimate(monkeypatch):
    annealer = type(native().annealer)
    anneal = annealer.anneal

    def faulty(*arguments):
        ended = anneal(*arguments)
        ended.conflicts[:] = 0
        return ended

    monkeypatch.setattr(annealer, "anneal", faulty)
    with pytest.raises(UnavailableError, match="failed verification"):
        drawn(native(), Problem(20), range(30))
    with pytest.raises(UnavailableError, match="failed verification"):
        gpuqueens.estimate(20, seed=1, backend="native")


@pytest.mark.parametrize(
    ("n", "sweeps", "message"),
    [(MAX_UNIFORM_N + 1, None, "up to n = 200000"), (8, 0, "at least 1"), (8, 2**21, "at most"), (8, 1.5, "whole")],
)
def test_bad_arguments(n, sweeps, message):
    with pytest.raises(InputError, match=message):
        BoardSpec(Problem(n), uniform=True, sweeps=sweeps)
