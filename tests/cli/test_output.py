"""Output arrives whole, or the command fails; and trouble with stderr changes no answer."""

import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
import termios
import time

import numpy as np
import psutil
import pytest
from helpers import COMMAND, ROOT, cli, wait_for

import gpuqueens
from gpuqueens.cli import run, solve

pytestmark = pytest.mark.usefixtures("buffering")


def shell(line, folder):
    line = line.replace("gpuqueens", shlex.join(COMMAND))
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(["bash", "-c", line], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["solve 1000", "solve 1000 --json", "solve 8 --count 500", "solve 40 --show", "count 9 --list", "solve -h"],
)
def test_a_short_write_fails(command, tmp_path):
    done = shell(f"ulimit -f 1; gpuqueens {command} > a.txt", tmp_path)
    assert done.returncode == 4
    assert done.stderr == "error: cannot write stdout: file too large; free some space or write elsewhere\n"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["solve 8", "solve 3 --json", "count 8", "verify - <<<'1 2'", "--version"])
@pytest.mark.parametrize("redirect", [">&-", ">/dev/full"])
def test_a_dead_stdout_is_no_answer(command, redirect, tmp_path):
    done = shell(f"gpuqueens {command} {redirect}", tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (4, 1)
    assert "cannot write stdout" in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["count", "8"], ["solve", "8"]])
def test_a_reader_that_has_gone(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = cli(*arguments, capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.slow
@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_streams_that_are_not_needed_may_be_dead(redirect, tmp_path):
    assert shell(f"gpuqueens solve 8 -o b.txt {redirect}", tmp_path).returncode == 0
    assert gpuqueens.verify(json.loads((tmp_path / "b.txt").read_text()) - np.ones(8, int)).valid
    assert shell(f"gpuqueens solve 3 -o b.txt {redirect}", tmp_path).returncode == 1
    assert shell(f"gpuqueens solve x {redirect}", tmp_path).returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize("blocking", [True, False])
def test_a_slow_reader_gets_every_board_through_stops(blocking):
    reader, writer = os.pipe()
    os.set_blocking(writer, blocking)
    command = [*COMMAND, "solve", "100", "--count", "2000", "-q"]
    with subprocess.Popen(command, cwd=ROOT, stdout=writer) as process, open(reader, "rb", 0) as pipe:
        os.close(writer)
        text = b""
        for _ in range(4):
            text += pipe.read(30_000)
            time.sleep(0.05)
            process.send_signal(signal.SIGSTOP)
            wait_for(lambda: psutil.Process(process.pid).status() == "stopped")
            process.send_signal(signal.SIGCONT)
        text += pipe.readall()
    assert process.returncode == 0
    assert [len(json.loads(line)) for line in text.splitlines()] == [100] * 2000


@pytest.mark.parametrize("name", ["a.npy", "a.json", "a.csv"])
def test_a_file_at_its_size_limit_keeps_the_boards_that_fit(name, tmp_path):
    done = shell(f"ulimit -f 10; gpuqueens solve 20 --count 5000 --seed 1 -o {name} --json", tmp_path)
    boards, report = gpuqueens.load(tmp_path / name), json.loads(done.stdout)
    assert (done.returncode, report["count"]) == (4, len(boards))
    assert "too large" in report["error"]
    assert 10_000 < (tmp_path / name).stat().st_size <= 10_240
    assert boards.tolist() == next(gpuqueens.solve_many(20, len(boards), seed=1)).tolist()


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), AssertionError()])
def test_an_unexpected_error_is_not_an_answer(error, monkeypatch, capsys):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(solve, "BoardJob", fail)
    assert run(["solve", "8", "--json"]) == 4
    assert f"unexpected {error!r}" in json.loads(capsys.readouterr().out)["error"]


@pytest.mark.parametrize(
    "arguments", [["solve", "x"], ["solve", "8", "--show"], ["solve", "--frobnicate"], ["verify", "none"], ["count"]]
)
def test_json_for_an_error(arguments, capsys):
    assert run([*arguments, "--json"]) == 2
    out, err = capsys.readouterr()
    expected = {"status": "error", "error": err[7:-1], "exit_code": 2, "version": gpuqueens.__version__}
    unknown = {"n": None, "backend": None, "fallback": None, "total_seconds": pytest.approx(0, abs=60)}
    assert json.loads(out) == expected | unknown | {"reason": expected["error"]}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("arguments", ["solve 20 --count 1e9", "count 18 --list"])
def test_a_signal_during_a_write_leaves_whole_json(arguments, number):
    with subprocess.Popen([*COMMAND, *arguments.split(), "--json", "-q"], cwd=ROOT, stdout=subprocess.PIPE) as process:
        wait_for(lambda: has_filled_its_pipe(process))
        process.send_signal(number)
        report = json.loads(process.stdout.read())
    assert process.returncode == 128 + number
    assert report["error"] in ("interrupted", "terminated")
    assert gpuqueens.verify_many(np.array(report["boards"]) - 1).valid.all()


@pytest.mark.slow
def test_a_stalled_reader_does_not_hold_off_a_signal():
    with subprocess.Popen([*COMMAND, "count", "18", "--list", "--json"], cwd=ROOT, stdout=subprocess.PIPE) as process:
        wait_for(lambda: has_filled_its_pipe(process))
        process.terminate()
        assert process.wait(30) == 143


def has_filled_its_pipe(process):
    return int.from_bytes(fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4)), sys.byteorder) > 50_000
