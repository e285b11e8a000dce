"""A run that ends short never replaces an older file, and one that is killed leaves nothing behind for long."""

import json
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, wait_for

import gpuqueens
from gpuqueens.cli import run

# Neither can finish before it is stopped.
TOO_MANY = ["--count", "1e12", "--time-limit", "1h"]  # with no limit, they would be refused for the size of the disk
ENDLESS = {"a.npy": ["solve", "20", *TOO_MANY], "a.jsonl": ["generate", "12", *TOO_MANY]}


def count_in(path):
    if path.suffix == ".npz":
        return len(np.load(path)["puzzles"])
    if path.suffix == ".jsonl":
        return len([json.loads(line) for line in path.read_text().splitlines()])
    return len(gpuqueens.load(path))


def start(arguments, output):
    """It returns when the run has written a good deal to its hidden file."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    others = set(output.parent.iterdir())
    process = subprocess.Popen([*COMMAND, *arguments, "--backend", "numpy", "-o", output], cwd=ROOT, **pipes)
    try:
        wait_for(lambda: any(path.stat().st_size > 2e6 for path in set(output.parent.iterdir()) - others))
    except BaseException:
        process.kill()
        raise
    return process


@pytest.mark.parametrize(
    ("line", "suffix", "count"),
    [
        ("generate 6 --count 100 --up-to-symmetry", ".npz", 1),
        ("generate 6 --count 100 --up-to-symmetry", ".jsonl", 1),
        *(("solve 6 --count 100 --distinct", suffix, 4) for suffix in (".npy", ".json", ".csv", ".txt")),
    ],
)
def test_a_short_result_goes_beside_an_older_file(line, suffix, count, tmp_path, capsys):
    (older := tmp_path / f"z{suffix}").write_text("older")
    for name in (f"z.partial{suffix}", f"z.partial-2{suffix}"):
        assert run([*line.split(), "-o", str(older), "--json"]) == 3
        out, err = capsys.readouterr()
        assert json.loads(out)["partial_file"] == str(tmp_path / name)
        assert f"the short result is in {tmp_path / name}" in err
        assert count_in(tmp_path / name) == count
    assert (older.read_text(), len(os.listdir(tmp_path))) == ("older", 3)
    assert run([*line.replace("100", str(count)).split(), "-o", str(older), "--json"]) == 0
    assert (json.loads(capsys.readouterr().out)["partial_file"], count_in(older)) == (None, count)


@pytest.mark.parametrize("reserved", [False, True])
def test_a_short_result_takes_a_name_that_holds_nothing(reserved, tmp_path):
    if reserved:
        (tmp_path / "a.npy").touch()
    assert run(["solve", "6", "--count", "5", "--distinct", "-o", str(tmp_path / "a.npy")]) == 3
    assert (os.listdir(tmp_path), count_in(tmp_path / "a.npy")) == (["a.npy"], 4)


@pytest.mark.parametrize("name", ENDLESS)
def test_a_signal_keeps_both(name, tmp_path):
    older = tmp_path / name
    with start([*ENDLESS[name], "--json"], older) as process:
        older.write_text("older")  # even one that has come since the run began
        process.terminate()
        report = json.loads(process.communicate()[0])
    assert (process.returncode, older.read_text()) == (128 + signal.SIGTERM, "older")
    assert count_in(tmp_path / report["partial_file"]) == report["count"] > 0


@pytest.mark.parametrize("name", ENDLESS)
def test_a_full_disk_keeps_both(name, tmp_path):
    (older := tmp_path / name).write_text("older")
    done = cli(
        *ENDLESS[name], "-o", older, "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000,) * 2)
    )
    report = json.loads(done.stdout)
    assert (done.returncode, older.read_text(), "too large" in report["error"]) == (4, "older", True)
    assert count_in(tmp_path / report["partial_file"]) == report["count"] > 50


@pytest.mark.parametrize(
    ("line", "name", "code"),
    [
        ("count 24 --list --time-limit 0.3", "a.txt", 3),
        ("count 3 --list", "a.txt", 0),
        ("solve 20 --count 1e12 --time-limit 0.3 --backend numpy", "a.npy", 3),
        ("generate 12 --count 1e12 --time-limit 0.3", "a.jsonl", 3),
        ("generate 3", "a.npz", 1),
        ("solve 3", "a.png", 1),
    ],
)
def test_a_limit_or_no_solution_leaves_the_older_file(line, name, code, tmp_path):
    (older := tmp_path / name).write_text("older")
    assert (run([*line.split(), "-o", str(older)]), older.read_text()) == (code, "older")


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize(("line", "name"), [("solve 8", "a.npy"), ("generate 8", "a.npz"), ("generate 8", "a.jsonl")])
def test_an_interrupt_while_the_file_is_saved_loses_nothing(line, name, call, tmp_path, monkeypatch, capsys):
    real = getattr(os, call)

    def interrupted(*arguments):
        monkeypatch.setattr(os, call, real)
        real(*arguments)
        raise SystemExit("interrupted")

    monkeypatch.setattr(os, call, interrupted)
    with pytest.raises(SystemExit):
        run([*line.split(), "--count", "5", "-o", str(tmp_path / name), "--json"])
    assert json.loads(capsys.readouterr().out)["count"] == count_in(tmp_path / name) == 5
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ENDLESS)
def test_the_next_run_clears_what_a_killed_one_left_but_not_a_live_one_s(name, tmp_path):
    small = [*ENDLESS[name][:2], "-o", str(tmp_path / name)]
    with start(ENDLESS[name], tmp_path / name) as process:
        try:
            process.send_signal(signal.SIGSTOP)
            (hidden,) = os.listdir(tmp_path)
            assert (run(small), sorted(os.listdir(tmp_path))) == (0, [hidden, name])
        finally:
            process.kill()
    assert (tmp_path / hidden).exists()
    assert (run(small), os.listdir(tmp_path)) == (0, [name])
