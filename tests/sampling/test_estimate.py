"""Estimates: right, honest, and the same wherever they are made. `bench/estimates.py` tests harder."""

import dataclasses
import json
import math
import signal
import subprocess

import emulator
import numpy as np
import psutil
import pytest
from benchmarks import bench
from helpers import COMMAND, ROOT, cli, planted, wait_for

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.backends.choice import choose_backend
from gpuqueens.cli import run
from gpuqueens.cli.progress import Progress
from gpuqueens.core.clock import Clock
from gpuqueens.jobs import estimate as estimator
from gpuqueens.jobs.estimate import in_words
from gpuqueens.method.annealing import UNIT
from gpuqueens.sampling.weights import UNSOLVED, Tally, WeightWork

measure = bench("estimates")
MIXED = planted(13, 1, presets=0.1, blocked=0.1, excluded=0.05)
# Three rows have only two columns, which no quick look at a board this large shows.
HIDDEN_FAULT = Problem(140, blocked=[(row, column) for row in (0, 3, 6) for column in range(2, 140)])
ONE_FORCED = Problem(9, blocked=[(0, column) for column in range(1, 9)])
TIGHT_LINES = Problem(7, blocked=[(0, 0), (0, 2), (0, 3), (0, 5), (0, 6), (1, 3), (3, 3), (4, 3), (6, 3)])
ALL_FORCED = Problem(4, blocked=[(0, 0), (0, 2), (0, 3)])


def estimate(problem, **options):
    return gpuqueens.estimate(problem, **{"seed": 1, "backend": "native"} | options)


def figures(result):
    return dataclasses.replace(result, backend="", fallback=None)


@pytest.mark.parametrize(("n", "error"), [(1, 0.01), (4, 0.01), (6, 0.02), (8, 0.02), (28, 0.03), (100, 0.1), (200, 1)])
def test_it_agrees_with_the_known_counts(n, error):
    result = estimate(n, error=error)
    assert (result.status, result.reason) == ("estimated", None)
    assert result.standard_error <= error
    assert result.restarts >= result.effective_restarts >= estimator.LEAST_EFFECTIVE
    assert abs(measure.errors_off(result)) < 3.5


@pytest.mark.parametrize(
    "problem", [MIXED, ONE_FORCED, ALL_FORCED, planted(30, 2, presets=0.6), planted(9, 3, presets=1.0)]
)
def test_it_agrees_with_the_count_of_a_problem(problem):
    result, count = estimate(problem, error=0.05), gpuqueens.count(problem, backend="native")
    assert abs(result.ln_count - math.log(count)) <= 3.5 * result.standard_error + 1e-9


@pytest.mark.parametrize("problem", [Problem(6), Problem(7, blocked=[(0, 1), (3, 3)], excluded_sums=[6]), TIGHT_LINES])
def test_the_weights_are_unbiased_however_few_the_sweeps(problem):
    """Far from equilibrium, a fault in the start, the rule or the payments would show."""
    losses = WeightWork(problem, 1, 0, 12).pieces([range(400_000)], choose_backend("native")[0], Clock())
    tally = Tally().plus(np.concatenate(list(losses)))
    assert abs(tally.ln_count(problem.n) - math.log(gpuqueens.count(problem))) < 3.5 * tally.error < 0.15


@pytest.mark.slow
def test_the_errors_are_honest():
    assert 0.9 <= measure.coverage(10, 724, 200, error=0.1, backend="native") <= 0.99


def test_a_tally_is_the_mean_and_its_error():
    random = np.random.default_rng(1)
    losses = np.where(np.arange(500) % 5 < 2, UNSOLVED, (random.normal(900, 1, 500) * UNIT).astype(np.int64))
    tally, weights = Tally(), np.exp(900 - losses / UNIT)
    for part in np.split(losses, [1, 2, 3, 40, 41]):
        tally = tally.plus(part)
    assert tally.ln_count(4) == pytest.approx(math.log(24 * weights.mean()) - 900, rel=1e-12)
    assert tally.error == pytest.approx(weights.std(ddof=1) / weights.mean() / math.sqrt(500))
    assert tally.effective == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_it_depends_on_the_seed_and_the_error_alone():
    expected = figures(estimate(5, error=0.03, backend="numpy"))
    assert [figures(estimate(5, error=0.03, threads=threads)) for threads in (1, 3)] == [expected] * 2
    assert estimate(5, error=0.03, seed=2).ln_count != expected.ln_count
    done = cli("estimate", 5, "--error", 1, "--seed", 1, "--backend", "cuda", "--json", env=emulator.environment())
    assert json.loads(done.stdout)["ln_count"] == estimate(5, error=1).ln_count


@pytest.mark.slow
def test_workers_give_the_same_estimate():
    pytest.importorskip("distributed")
    from gpuqueens.runs.cluster.connect import local_client

    with local_client(2, "native", Clock()) as client:
        for problem in (10, MIXED):
            assert figures(estimate(problem, error=0.08, client=client)) == figures(estimate(problem, error=0.08))
        assert "time limit of 1 s" in estimate(20, error=1e-9, time_limit=1, client=client).reason


def test_a_tight_problem_gets_more_sweeps_and_restarts():
    tight, plain = estimate(planted(18, 1, blocked=0.5), error=1), estimate(18, error=1)
    assert tight.sweeps >= 4 * plain.sweeps
    assert tight.effective_restarts >= 150 > plain.effective_restarts


@pytest.mark.slow
def test_tight_rows_cost_no_more_sweeps_than_a_plain_board():
    """A queen that must stand on one of a few squares leaves the share of plain boards that have her there."""
    problem = bench("families").tight_rows(100, rows=6)
    plain, tight = bench("beliefs").chances(Problem(100)), np.unique(problem.blocked[:, 0])
    shares = (plain * bench("beliefs").usable_squares(problem))[tight].sum(axis=1)
    result = estimate(problem, error=1)
    assert result.sweeps == estimate(100, error=1).sweeps
    assert abs(result.ln_count - measure.formula(100) - np.log(shares).sum()) < 3.5 * result.standard_error


def test_a_time_limit_gives_the_estimate_so_far():
    result = estimate(12, error=1e-9, time_limit=0.5)
    assert (result.status, result.reason) == ("gave_up", "the time limit of 0.5 s was reached")
    assert abs(measure.errors_off(result)) < 5


def test_too_few_effective_restarts_give_no_error(monkeypatch):
    monkeypatch.setattr(estimator, "LEAST_EFFECTIVE", 10**9)
    result = estimate(12, time_limit=0.5)
    assert (result.standard_error, str(result)) == (None, "roughly 1e4 (too few effective restarts for an error)")
    assert "effective restarts" in result.reason


@pytest.mark.parametrize(
    ("problem", "options", "reason"),
    [
        (2, {}, "no restart can end in a solution"),
        (3, {}, "no restart can end in a solution"),
        (Problem(99, queens=[(0, 0), (5, 5)]), {}, "attack each other"),
        (Problem(3, queens=[(0, 0), (0, 1), (1, 2), (2, 0)]), {}, "attack each other"),
        (Problem(10, queens=[(0, 0), (1, 3), (2, 1)]), {}, "complete search"),
        (HIDDEN_FAULT, {}, "no restart found a solution in 0.5 s"),
        (HIDDEN_FAULT, {"time_limit": 0.4}, "time limit"),
        (estimator.MAX_ESTIMATED_N, {"time_limit": 0.4}, "was reached, before any restart had ended"),
    ],
)
def test_with_no_solution_found_it_gives_up(monkeypatch, problem, options, reason):
    monkeypatch.setattr("gpuqueens.jobs.estimate.STALL_SECONDS", 0.5)
    result = estimate(problem, **options)
    assert (result.status, result.ln_count, result.standard_error, str(result)) == (
        "gave_up",
        None,
        None,
        "no estimate",
    )
    assert reason in result.reason
    assert "impossible" not in result.reason


@pytest.mark.parametrize(
    ("count", "error", "words"),
    [
        (2.391e117, 0.015, "2.39e117 +- 1.5%"),
        (9.999e20, 0.02, "1.0e21 +- 2.0%"),
        (2.3491e17, 0.0012, "2.349e17 +- 0.12%"),
        (8.4e30, 0.15, "8e30 +- 15%"),
        (14234, 0.00999, "14200 +- 1.0%"),
        (92.13, 0.01, "92.1 +- 1.0%"),
        (0.98, 0.05, "0.98 +- 5.0%"),
        (1, 0, "1 +- 0%"),
    ],
)
def test_the_digits_follow_the_error(count, error, words):
    assert in_words(math.log(count), error) == words


@pytest.mark.parametrize(
    "options",
    [{"n": 20_001}, {"n": 0}, *({"error": error} for error in (0, -1, 5, math.nan, "1%", True)), {"time_limit": 0}],
)
def test_bad_arguments(options):
    with pytest.raises(InputError):
        gpuqueens.estimate(**{"n": 8} | options)


def test_the_command():
    arguments = ["estimate", 9, "--queen", "1,2", "--seed", 1, "--error", 0.05, "--backend", "native"]
    expected = estimate(Problem(9, queens=[(0, 1)]), error=0.05)
    done = cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr[:21]) == (0, f"{expected}\n", "estimated: n=9 seed=1")
    done = cli(*arguments, "--json", "-q")
    assert (json.loads(done.stdout).items() >= vars(expected).items(), done.stderr) == (True, "")
    done = cli("estimate", 3, "-q", "--backend", "native")
    assert (done.returncode, done.stdout, done.stderr[:9]) == (3, "", "gave up: ")


def test_progress_shows_the_running_value(monkeypatch):
    seen = []
    monkeypatch.setattr(Progress, "__call__", lambda self, *told: seen.append(told))
    assert run(["estimate", "12", "--seed", "1", "--error", "0.02", "--backend", "native", "--threads", "1"]) == 0
    phase, fraction, detail = seen[-1]
    assert (phase, 0 < fraction < 1, detail[:1], " +- " in detail) == ("estimate", True, "1", True)


def test_ctrl_c_prints_the_estimate_so_far():
    command = [*COMMAND, "estimate", "12", "--error", "1e-9", "--json", "--backend", "native", "--threads", "1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: psutil.Process(process.pid).cpu_times().user > 1.5)
        finally:
            process.send_signal(signal.SIGINT)
        report = json.loads(process.stdout.read())
    assert (process.returncode, report["status"], report["reason"]) == (130, "gave_up", "interrupted")
    assert abs(report["ln_count"] - math.log(14200)) < 6 * report["standard_error"]
