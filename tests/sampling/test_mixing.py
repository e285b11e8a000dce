"""Uniform boards of a problem: the right shares, and the trials that choose the sweeps or give up."""

import dataclasses
import itertools

import numpy as np
import pytest
from benchmarks import bench

import gpuqueens
from gpuqueens import Problem
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.cli import run
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.method import annealing
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.sampling import trials
from gpuqueens.sampling.mixing import correlations
from gpuqueens.sampling.trials import MOST_CORRELATION, Trials, mixing_schedule
from gpuqueens.sampling.uniform import UniformSearch

measure, beliefs, families = bench("uniform"), bench("beliefs"), bench("families")


def native(threads=2):
    return NativeBackend(Tuning(threads))


def uniform_boards(problem, count):
    return np.concatenate(list(gpuqueens.solve_many(problem, count, seed=1, uniform=True, backend="native")))


def schedule(problem, sweeps=2000):
    return mixing_schedule(FreeSpace(problem), sweeps, native(), Clock(), None)


def test_the_reference_agrees_with_the_queenon_and_with_counts():
    density = beliefs.chances(Problem(200)).reshape(8, 25, 8, 25).sum(axis=(1, 3)) * 64 / 200
    assert abs(density - measure.QUEENON).max() < 0.005
    ends = [gpuqueens.count(Problem(15, queens=[(0, column)]), backend="native") for column in (0, 7)]
    assert beliefs.chances(families.corner_or_middle(15))[0, 0] == pytest.approx(ends[0] / sum(ends), abs=0.02)


@pytest.mark.slow
def test_a_row_with_two_squares_stands_in_the_corner_a_quarter_of_the_time():
    """With swaps alone and 2000 sweeps, the share is 0.42."""
    share = (uniform_boards(families.corner_or_middle(1000), 150)[:, 0] == 0).mean()
    assert share == pytest.approx(0.242, abs=0.09)


@pytest.mark.slow
@pytest.mark.parametrize("family", [families.tight_columns, families.blocked_regions, families.excluded_diagonals])
def test_squares_and_regions_get_their_shares(family):
    problem = family(100)
    chances, boards = beliefs.chances(problem), uniform_boards(problem, 120)
    assert measure.errors_on(problem, boards, chances) < measure.MOST_ERRORS


def test_a_slow_problem_gets_more_sweeps_and_a_crowded_one_is_cooled_further():
    loose, slow = schedule(Problem(60, queens=[(0, 0)])), schedule(families.excluded_diagonals(200), 500)
    assert (loose.sweeps, slow.sweeps >= 2000) == (2000, True)
    assert schedule(families.tight_rows(60)).colder > loose.colder


def test_the_trials_see_a_row_that_has_no_moves_of_its_own():
    space = FreeSpace(families.corner_or_middle(500))
    plan, each = annealing.for_boards(500, space, 2000), Trials(space, native(), Clock())
    with_moves, without = (each.run(plan) for plan in (plan, dataclasses.replace(plan, tight=None)))
    assert with_moves.worst <= MOST_CORRELATION < 0.4 < without.correlations[0].value
    assert "row 1 " in without.correlations[0].of


def test_the_trials_see_a_slow_flow_that_no_one_line_shows():
    space = FreeSpace(families.ring_of_groups(150, 6, 25))
    trial = Trials(space, native(), Clock()).run(annealing.for_boards(150, space, 8000, colder=1))
    of_rows, of_columns, of_regions, _ = (each.value for each in trial.correlations)
    assert max(of_rows, of_columns) < MOST_CORRELATION < 0.5 < of_regions


def test_a_slow_flow_in_a_small_part_of_the_board_is_seen():
    """Each restart keeps its own flow around a ring of 24 rows, and all else is drawn afresh for each look."""
    problem, random = families.ring_of_groups(1000, 4, 6), np.random.default_rng(1)
    rows, columns = families.scattered(1000, 24, 24)
    looks = np.empty((8, 16, 1000), int)
    for look, restart in itertools.product(range(8), range(16)):
        own, flow = random.permuted(columns.reshape(4, 6), axis=1), restart % 2 * 3
        own[:, :flow] = np.roll(own[:, :flow], 1, axis=0)
        looks[look, restart, rows] = random.permuted(own, axis=1).ravel()
        looks[look, restart, np.setdiff1d(range(1000), rows)] = random.permutation(np.setdiff1d(range(1000), columns))
    of_rows, of_columns, of_regions, _ = correlations(FreeSpace(problem), looks, np.zeros((8, 16), int))
    assert (max(of_rows.value, of_columns.value) < MOST_CORRELATION, of_regions.value) == (True, 1)


def test_a_problem_that_does_not_mix_gives_no_board(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(trials, "_MOST_COST", 0)  # so that the sweeps may only double
    monkeypatch.setattr(trials, "_GROWTH", 2)
    gpuqueens.save_problem(tmp_path / "p.json", families.ring_of_rows(100, 20))
    assert run(["solve", "--problem", str(tmp_path / "p.json"), "--uniform", "--sweeps", "2000"]) == 3
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "mixes too slowly for uniform boards; with 4000 sweeps" in printed.err
    assert "do not forget where the queen of row" in printed.err


def test_a_class_that_cooling_never_reaches_still_shows(monkeypatch):
    """Here every cooled restart is put in one class of the ring, and none can leave its class."""
    space = FreeSpace(families.ring_of_rows(100, 20))
    plan, each = annealing.for_boards(100, space, 3000, colder=9), Trials(space, native(), Clock())
    ends, one = each._ends, np.tile(each._searched[0], (len(each._searched), 1))

    def in_one_class(part, keys, starts):
        return ends(plan.held(part.sweeps), keys, one if starts is None else starts)

    monkeypatch.setattr(each, "_ends", in_one_class)
    assert each.run(plan).worst > 0.9
    each._searched = one
    assert each.run(plan).worst < 0.6


def test_a_trial_is_the_same_on_every_back_end(cuda, monkeypatch):
    monkeypatch.setattr(trials, "_RESTARTS", 2)
    monkeypatch.setattr(trials, "_LOOKS", 3)
    space = FreeSpace(families.corner_or_middle(16))
    plan = annealing.for_boards(16, space, 18)
    places = [(NumpyBackend(), None), (native(1), 1), (native(3), 3), (cuda(), None)]
    found = [Trials(space, backend, Clock(), batch).run(plan) for backend, batch in places]
    assert found == found[:1] * 4
    assert found[0].worst > 0


@pytest.mark.slow
def test_shards_that_each_run_the_trials_agree_on_raised_sweeps(tmp_path, monkeypatch):
    problem = families.tight_rows(60)
    assert schedule(problem).sweeps > 2000
    for shard in (1, 0):
        monkeypatch.setattr(UniformSearch._last_schedule, "_kept", (None, None))
        options = {"seed": 1, "uniform": True, "sweeps": 2000, "backend": "native", "threads": 1 + shard}
        list(gpuqueens.solve_many(problem, 4, output=f"{tmp_path}/", shard=(shard, 2), **options))
    assert (
        gpuqueens.load(tmp_path).tolist() == np.concatenate(list(gpuqueens.solve_many(problem, 4, **options))).tolist()
    )


def test_a_limit_during_the_trials_says_so():
    def stop(*progress):
        raise Stop("gave_up", "the time is up")

    with pytest.raises(Stop, match=r"the time is up \(it was still measuring"):
        mixing_schedule(FreeSpace(families.tight_rows(60)), 2000, native(), Clock(observer=stop), None)


def test_the_correlation_is_that_of_all_pairs_of_looks():
    """One row keeps its column in most looks at a restart, while all else is drawn afresh."""
    random, space = np.random.default_rng(1), FreeSpace(Problem(64))
    looks = random.permuted(np.tile(np.arange(64), (6, 10, 1)), axis=2)
    for look, restart in itertools.product(range(5), range(10)):
        board = looks[look, restart]
        at = [9, np.flatnonzero(board == restart)[0]]
        board[at] = board[at[::-1]]
    pairs = itertools.combinations(itertools.product(range(6), range(10)), 2)
    same, differ = np.array([(a[1] == b[1], looks[a][9] != looks[b][9]) for a, b in pairs]).T
    of_row, *_, of_conflicts = correlations(space, looks, np.tile(np.arange(10), (6, 1)))
    assert of_row.value == pytest.approx(1 - differ[same].mean() / differ[~same].mean())
    assert "row 10 " in of_row.of
    assert of_conflicts.value == 1
