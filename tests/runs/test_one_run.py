"""What every kind of job gets from the one run loop."""

import inspect
import json
from dataclasses import dataclass

import pytest

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.cli.jobs import command_for
from gpuqueens.core.clock import Clock
from gpuqueens.core.options import Options, integer, option
from gpuqueens.core.ticks import share, standing_at, tick, unwatched, watched_by
from gpuqueens.runs.cluster.connect import client_for
from gpuqueens.runs.job import Job, Stage
from gpuqueens.runs.settings import Settings

COMMON = ["status", "reason", "n", "backend", "fallback", "version", "total_seconds"]


@pytest.mark.parametrize(
    ("quick", "endless"),
    [
        ("solve 8", "solve 8 --count 1e15 --format none"),
        ("count 8", "count 30"),
        ("count 8 --list", "count 30 --list -o all.npy"),
        ("estimate 8 --error 0.2", "estimate 2000"),
        ("generate 8 -o a.jsonl", "generate 8 --count 1e15 -o b.jsonl"),
    ],
)
def test_every_job_takes_the_same_settings_and_reports_the_same_keys(quick, endless, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line, limit, code, reason in ((quick, 60, 0, "None"), (endless, 0.1, 3, "the time limit of 0.1 s was reached")):
        assert (
            run([*line.split(), "--threads", "1", "--backend", "native", "--time-limit", str(limit), "--json"]) == code
        )
        report = json.loads(capsys.readouterr().out)
        assert [key for key in report if key in COMMON] == COMMON
        assert (report["n"], report["backend"], report["fallback"]) == (int(line.split()[1]), "native", None)
        assert (str(report["reason"]).startswith(reason), report["status"] == "gave_up") == (True, code == 3)


@pytest.fixture(scope="module")
def client():
    with client_for(Settings(workers=2, backend="native"), Clock()) as client:
        yield client


@pytest.mark.parametrize("options", [{}, {"unique": True, "presets": 3}, {"distinct": True, "up_to_symmetry": True}])
def test_workers_make_the_same_puzzles(client, options):
    here, there = (gpuqueens.generate(10, 60, seed=1, client=each, **options) for each in (None, client))
    assert (there.status, there.puzzles.tolist()) == ("solved", here.puzzles.tolist())


@pytest.mark.parametrize("problem", [3, 9, 13, gpuqueens.Problem(14, queens=[(0, 3)], blocked=[(1, 0)])])
def test_workers_list_the_same_solutions(client, problem):
    here, there = (
        [b for part in gpuqueens.solutions(problem, client=each) for b in part.tolist()] for each in (None, client)
    )
    assert there == here
    assert len(here) == gpuqueens.count(problem)


def test_a_list_that_is_cut_short_raises():
    with pytest.raises(TimeoutError, match="time limit"):
        sum(map(len, gpuqueens.solutions(30, time_limit=0.1)))


def test_python_shows_and_checks_the_declared_options():
    assert inspect.signature(gpuqueens.generate).parameters["time_limit"].default is None
    assert "Give up after this long" in gpuqueens.generate.__doc__
    with pytest.raises(TypeError, match="unexpected keyword argument 'distinct'"):
        gpuqueens.solve(8, distinct=True)
    with pytest.raises(gpuqueens.InputError, match="threads must be at least 1"):
        gpuqueens.estimate(8, threads=0)


@dataclass(frozen=True)
class SquareSpec(Options):
    n: int
    power: int = option(2, integer(1), "P", "Raise to the power P.")

    most_in_task = 10

    def pieces(self, ranges, backend, clock):
        yield from (number**self.power for numbers in ranges for number in numbers)


class SquareJob(Job):
    """Add up squares."""

    options, noun = SquareSpec, "squares"

    def __init__(self, spec):
        super().__init__(spec.n, spec.n)
        self.spec, self.total = spec, 0

    def stages(self):
        yield Stage(self.spec, [range(self.n)])

    def accept(self, piece):
        self.done, self.total = self.done + 1, self.total + piece

    def facts(self, outcome):
        return {"total": self.total}

    fields = facts


def test_a_new_kind_of_job_is_one_class(capsys):
    assert command_for("squares", SquareJob).main(["4", "--power", "3", "--json"], standalone_mode=False) == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["total"], printed.err.split()[:3]) == (36, ["solved:", "n=4", "total=36"])


def test_ticks_reach_the_nearest_watcher_as_fractions_of_its_work():
    seen = []
    with watched_by(seen.append):
        with share(1, 2, 4):
            tick(0.5)
            with standing_at(1):
                tick(0.3)
            with unwatched():
                tick(0.9)
        tick(0.25)
    tick(1)
    assert seen == [0.5, 0.75, 0.25]
