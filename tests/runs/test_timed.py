"""Runs that last a set time, their metrics, and dry runs."""

import json
import os
import re

import pytest

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.core.arguments import checked_seconds
from gpuqueens.core.clock import Clock
from gpuqueens.runs import forecast


def command(capsys, line):
    code = run([*line.split(), "--json"])
    return code, json.loads(capsys.readouterr().out)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_times_take_units():
    times = {"90": 90, "90s": 90, "10m": 600, "2h": 7200, "1h30m": 5400, "1.5 min": 90, "250ms": 0.25, "1e-3": 0.001}
    assert {text: checked_seconds("time", text) for text in times} == times
    for text in ("", "m", "-1", "0s", "10x", "1 2", "1.2.3", "nan", "10:00"):
        with pytest.raises(gpuqueens.InputError, match="such as 90s"):
            checked_seconds("time", text)


@pytest.mark.parametrize("output", ["a.npy", "a.json", "run/"])
@pytest.mark.usefixtures("time_for_three_pieces")
def test_a_duration_ends_in_success_with_valid_output(capsys, output):
    code, report = command(capsys, f"solve 300 --duration 1h --batch 20 --backend numpy --seed 1 -o {output}")
    assert (code, report["status"], report["reason"], report["requested"]) == (0, "solved", None, None)
    code, checked = command(capsys, f"verify {output}")
    assert (code, checked["boards"], checked["fingerprint"]) == (0, report["count"], report["fingerprint"])
    assert gpuqueens.load(output)[0].tolist() == gpuqueens.solve(300, seed=1).board.tolist()


@pytest.mark.usefixtures("time_for_three_pieces")
def test_a_timed_folder_grows_with_each_run(capsys):
    first, second = (command(capsys, "solve 50 --duration 1h --batch 20 --backend numpy -o run/")[1] for _ in range(2))
    assert (second["resumed"], len(gpuqueens.load("run/"))) == (first["count"], second["count"])
    assert "only a duration" in command(capsys, "solve 50 --count 10 -o run/")[1]["error"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("8 --duration 1h --count 5", 0),
        ("8 --duration 1h --time-limit 0.1", 3),
        ("1e8 --duration 0.01", 3),
        ("3 --duration 1", 1),
    ],
)
def test_a_duration_is_success_only_if_it_ends_a_run_that_has_boards(capsys, line, code):
    assert command(capsys, f"solve {line} --format none")[0] == code


@pytest.mark.usefixtures("time_for_three_pieces")
def test_python_takes_a_duration():
    stream = gpuqueens.solve_many(20, None, duration="10m")
    assert (sum(map(len, stream)), stream.status) == (stream.found, "solved")


@pytest.mark.parametrize(
    ("line", "noun", "rate"),
    [
        ("solve 100 --count 1e12 --batch 100 --format none", "boards", "queens"),
        ("count 26", "parts", "parts"),
        ("count 20 --list -o a.npy", "solutions", "solutions"),
        ("estimate 10 --error 1e-6", "restarts", "restarts"),
        ("generate 10 --count 1e12 -o a.jsonl", "puzzles", "puzzles"),
    ],
)
def test_every_job_has_metrics_in_its_own_units(capsys, time_is_up_when, line, noun, rate):
    time_is_up_when(lambda: os.path.exists("m.jsonl") and os.path.getsize("m.jsonl") > 300)
    report = command(capsys, f"{line} --time-limit 1h --metrics m.jsonl --every 0.1s")[1]
    with open("m.jsonl") as file:
        *earlier, last = map(json.loads, file)
    assert ({each["status"] for each in earlier}, last["status"]) == ({None}, "gave_up")
    assert [each[noun] for each in earlier] == sorted(each[noun] for each in earlier)
    assert (last["memory_bytes"] > 1e7, last[f"{rate}_per_second"] >= 0) == (True, True)
    assert (last.get("boards"), last.get("fingerprint")) == (
        report.get("count") if noun == "boards" else None,
        report.get("fingerprint"),
    )


def test_metrics_add_to_a_file_and_never_replace_another(capsys):
    for _ in range(2):
        assert command(capsys, "solve 8 --count 3 --metrics m.jsonl")[0] == 0
    with open("m.jsonl") as file:
        assert [json.loads(line)["boards"] for line in file] == [3, 3]
    for wrong in ("--metrics a.txt -o a.txt", "--metrics absent/m.jsonl", "--problem m.jsonl --metrics m.jsonl"):
        assert command(capsys, f"solve 8 {wrong}")[0] == 2


def test_the_log_gives_the_rate_and_goes_by_the_duration(capsys, monkeypatch, time_is_up_when):
    elapsed, lines = Clock.elapsed, []
    monkeypatch.setattr(Clock, "elapsed", lambda clock: elapsed(clock) + 1800)
    time_is_up_when(
        lambda: lines.extend(capsys.readouterr().err.splitlines()) or any("boards 5" in each for each in lines)
    )
    monkeypatch.setattr("gpuqueens.runs.job.Job.first_log_seconds", 0)
    monkeypatch.setattr("gpuqueens.cli.progress._NEXT_LINE", 0)
    assert run(["solve", "50", "--duration", "1h", "--backend", "numpy", "-o", "a.npy"]) == 0
    assert any(re.search(r"boards 5\d% .* \d+, \S+ queens/s$", line) for line in lines)


@pytest.mark.parametrize("output", ["a.npy", "a.txt", "a.json", "a.csv", "run/"])
def test_a_dry_run_writes_nothing_and_knows_the_size(capsys, output):
    line = f"solve 120 --count 2000 -o {output}"
    code, report = command(capsys, f"{line} --dry-run --metrics m.jsonl")
    assert (code, report["status"], report["backend"], os.listdir()) == (0, "dry_run", "native", [])
    command(capsys, line)
    size = sum(os.path.getsize(f"{folder}/{name}") for folder, _, names in os.walk(".") for name in names)
    assert 0.85 * size < report["output_bytes"] <= size
    assert (command(capsys, f"{line} --dry-run")[1]["output_bytes"] == 0) == (output == "run/")


@pytest.mark.parametrize("line", ["solve 1000 --count 1e12", "count 24 -o c/", "generate 12 --count 1e12"])
def test_a_probe_of_a_long_job_says_that_it_is_long(capsys, monkeypatch, line):
    monkeypatch.setattr(forecast, "_LEAST_SECONDS", 0.2)
    assert command(capsys, f"{line} --dry-run")[1]["expected_seconds"] > 1000
    assert command(capsys, f"{line} --dry-run --time-limit 1m")[1]["expected_seconds"] == 60
    assert os.listdir() == []


def test_the_time_goes_by_the_later_steps():
    assert forecast._extrapolated([(5, 0.01), (7, 0.02), (8, 0.04), (11, 0.1)]) == pytest.approx(56)


@pytest.mark.parametrize("line", ["solve 100 -o a.npy", "solve 100 -o run/", "generate 100 -o a.jsonl"])
def test_an_output_that_cannot_fit_is_refused_unless_time_may_end_it(capsys, line):
    code, report = command(capsys, f"{line} --count 1e15")
    assert (code, "bytes of disk" in report["error"], os.listdir()) == (4, True, [])
    assert command(capsys, f"{line} --count 1e15 --time-limit 0.05")[0] == 3
