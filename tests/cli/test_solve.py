"""`gpuqueens solve` and `bench` as a user runs them."""

import json
import os
import pty
import re
import resource
import signal
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, ROOT, brute_force_conflicts, cli, wait_for

import gpuqueens
from gpuqueens.cli import progress
from gpuqueens.core.arguments import parse_integer

pytestmark = pytest.mark.usefixtures("buffering")


def solve(*arguments, **options):
    return cli("solve", "--backend", "numpy", *arguments, **options)


def start(*arguments, **options):
    command = [*COMMAND, "solve", "--backend", "numpy", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)


def expected(n, count=1, seed=1):
    return np.concatenate(list(gpuqueens.solve_many(n, count, seed=seed, backend="numpy")))


def test_stdout_has_the_board_alone_and_stderr_one_summary():
    done = solve(8, "--seed", 1)
    assert done.returncode == 0
    assert done.stdout == f"[{','.join(map(str, expected(8)[0] + 1))}]\n"
    assert done.stderr.count("\n") == 1
    assert all(word in done.stderr for word in ("n=8", "seed=1", "backend=numpy", "restarts=", "swaps=", "time="))
    assert solve(8, "-q").stderr == ""


@pytest.mark.parametrize("text", ["1000000", "1e6", "1_000_000", "1,000,000", "1.0E+6", "0.1e7", " 1000000 "])
def test_ways_to_type_a_million(text):
    assert parse_integer("n", text) == 10**6


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        *([n] for n in ("0", "-5", "2.5", "abc", "1099511627777", "1e999", "1,00", "1e-3", "")),
        [],
        ["8", "--count", "0"],
        ["8", "--seed", "x"],
        ["8", "--time-limit", "-1"],
        ["5001", "--start", "random"],
        ["8", "-o", "no/such/folder/board.txt"],
        ["8", "--queen", "9,1"],
        ["8", "--block", "3"],
        ["8", "--show", "--format", "grid"],
        ["8", "--count", "2", "-o", "a.png"],
        ["8", "--shard", "0/2", "--seed", "1"],
        ["8", "--workers", "0"],
        ["8", "--first-diagonals", "2"],
        ["8", "--frobnicate"],
    ],
)
def test_mistakes_get_one_line(arguments):
    done = solve(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\n") == 1


def test_json_for_each_outcome():
    solved = json.loads(solve(9, "--seed", 1, "--json").stdout)
    assert solved["board"] == (expected(9)[0] + 1).tolist()
    assert (solved["status"], solved["n"], solved["seed"], solved["backend"]) == ("solved", 9, 1, "numpy")
    assert list(solved["seconds"]) == ["compile", "search", "copy", "verify", "write"]
    assert {"restarts", "swaps"} < solved.keys()
    for arguments, status, code in ((["3"], "impossible", 1), (["1e7", "--time-limit", "0.01"], "gave_up", 3)):
        done = solve(*arguments, "--json")
        assert (done.returncode, json.loads(done.stdout)["status"]) == (code, status)
        assert json.loads(done.stdout)["board"] is None
    assert (
        json.loads(solve(9, "--seed", 1, "--json", "--count", 5000).stdout)["boards"]
        == (expected(9, 5000) + 1).tolist()
    )


@pytest.mark.slow
@pytest.mark.parametrize("more", [["--json"], ["--json", "--count", 3], ["--format", "grid"], ["--show"]])
def test_verify_reads_what_solve_prints(more):
    assert cli("verify", "-", input=solve(8, *more).stdout).returncode == 0


def test_files(tmp_path):
    done = solve(100, "--seed", 1, "-o", tmp_path / "a.npy", "--json")
    assert "board" not in json.loads(done.stdout)
    saved = np.load(tmp_path / "a.npy")
    assert (saved.dtype, saved.tolist()) == (np.uint32, expected(100)[0].tolist())
    assert solve(100, "--seed", 1, "-o", tmp_path / "a.txt").stdout == ""
    assert json.loads((tmp_path / "a.txt").read_text()) == (saved + 1).tolist()
    solve(100, "--seed", 1, "--count", 7, "-o", tmp_path / "b.npy")
    assert np.load(tmp_path / "b.npy").tolist() == expected(100, 7).tolist()
    assert solve(3, "-o", tmp_path / "a.txt").returncode == 1
    assert json.loads((tmp_path / "a.txt").read_text()) == (saved + 1).tolist()
    assert sorted(os.listdir(tmp_path)) == ["a.npy", "a.txt", "b.npy"]


def test_format_none_and_distinct():
    done = solve(50, "--count", 300, "--format", "none")
    assert (done.returncode, done.stdout) == (0, "")
    assert "boards=300" in done.stderr
    done = solve(8, "--count", 93, "--distinct")
    boards = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, len(set(map(tuple, boards)))) == (3, 92)
    assert all(brute_force_conflicts(board) == 0 for board in boards)
    assert "boards=92 of 93" in done.stderr


def test_options_from_the_environment():
    environment = os.environ | {"GPUQUEENS_SEED": "1", "GPUQUEENS_BACKEND": "numpy", "GPUQUEENS_BASE": "0"}
    assert json.loads(cli("solve", 8, env=environment).stdout) == expected(8)[0].tolist()
    assert "seed=2" in cli("solve", 8, "--seed", 2, env=environment).stderr


def test_a_huge_board_is_not_dumped_on_a_terminal():
    ours, theirs = pty.openpty()
    done = solve(20_000, "--seed", 5, capture_output=False, stdout=theirs, stderr=subprocess.PIPE)
    os.write(theirs, b"end")
    assert os.read(ours, 100) == b"end"
    assert done.returncode == 0
    assert done.stderr.index("--seed 5 -o board.npy") < done.stderr.index("solved")


def test_a_bar_on_a_terminal():
    ours, theirs = pty.openpty()
    with start("3e7", "--format", "none", stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        drawn = b""
        while b"%" not in drawn:
            drawn += os.read(ours, 1000)
        process.kill()
    assert re.search("board .*━", drawn.decode(errors="ignore"))
    assert drawn.rfind(b"\x1b[?25h") > drawn.rfind(b"\x1b[?25l")  # the cursor shows


def test_a_plain_line_now_and_then_in_a_log(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    report = progress.Progress(first_line=5)
    for clock[0] in range(70):
        report("search", clock[0] / 100)
    assert re.sub(r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", "TIME ", capsys.readouterr().err).splitlines() == [
        "TIME search 5% 5 s (about 1 min 35 s left)",
        "TIME search 35% 35 s (about 1 min 5 s left)",
        "TIME search 65% 1 min 5 s (about 35 s left)",
    ]
    assert [progress.duration(seconds) for seconds in (59.6, 6780, 3e5, 1e9)] == [
        "1 min 0 s",
        "1 h 53 min",
        "3 d 11 h",
        "31 years",
    ]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_an_older_file_intact(tmp_path, number, code):
    (tmp_path / "board.npy").write_text("older")
    with start("2e8", "-o", tmp_path / "board.npy") as process:
        wait_for(lambda: len(os.listdir(tmp_path)) == 2)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == code
    assert os.listdir(tmp_path) == ["board.npy"]
    assert (tmp_path / "board.npy").read_text() == "older"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "number"), [("boards.npy", signal.SIGINT), ("boards.txt", signal.SIGTERM)])
def test_a_signal_keeps_the_boards_so_far(tmp_path, name, number):
    with start(100, "--count", "1e9", "--time-limit", "1h", "--seed", 1, "-o", tmp_path / name) as process:
        wait_for(lambda: any(path.stat().st_size > 3e6 for path in tmp_path.iterdir()))  # past the first write
        process.send_signal(number)
        summary = process.communicate(timeout=30)[1].decode()
    boards = gpuqueens.load(tmp_path / name)
    assert process.returncode == 128 + number
    assert f"boards={len(boards)} of 1000000000" in summary
    assert boards.tolist() == expected(100, len(boards)).tolist()


@pytest.mark.slow
def test_a_time_limit_keeps_the_boards_so_far(tmp_path):
    done = solve(20, "--count", "1e9", "--batch", 100, "--time-limit", 2, "-o", tmp_path / "boards.npy", "--json")
    assert done.returncode == 3
    assert len(np.load(tmp_path / "boards.npy")) == json.loads(done.stdout)["count"] > 0


def test_a_closed_pipe():
    with start(100, "--count", "1e9") as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.slow
def test_a_full_disk_damages_no_file(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    (tmp_path / "older.txt").write_text("older")
    for arguments in (["1e5"], [100, "--count", 2000]):
        done = solve(*arguments, "-o", tmp_path / "older.txt", preexec_fn=small_disk)
        assert (done.returncode, (tmp_path / "older.txt").read_text()) == (4, "older")
        assert "free some space" in done.stderr
    assert solve(100, "--count", 2000, "-o", tmp_path / "new.txt", preexec_fn=small_disk).returncode == 4
    assert cli("verify", tmp_path / "new.txt").returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["new.txt", "older.partial.txt", "older.txt"]
    with open("/dev/full", "w") as full:
        done = solve(8, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count("\n")) == (4, 1)


def test_bench():
    (result,) = json.loads(cli("bench", 2000, "--backend", "numpy", "--json").stdout)["results"]
    assert (result["backend"], result["n"]) == ("numpy", 2000)
    assert 0 < result["min_seconds"] <= result["median_seconds"] <= result["max_seconds"]
    assert result["ns_per_queen"] == pytest.approx(result["median_seconds"] / 2000 * 1e9)
    assert result["peak_bytes"] > 8 * 2000
    assert result["boards_per_second"] > 0
    assert cli("bench", 3).returncode == 2


def test_json_tells_of_the_whole_run(tmp_path):
    (tmp_path / "p.json").write_text('{"n": 9, "queens": [[1, 1]]}')
    job = ["--problem", "first", "--problem", tmp_path / "p.json", "-o", f"{tmp_path}/parts/", "--json", "--count"]
    assert "only the last is used" in solve(*job, 30).stderr
    report = json.loads(solve(*job, 50).stdout)
    assert (report["count"], report["resumed"], report["version"]) == (50, 30, gpuqueens.__version__)
    assert report["boards_per_second"] == pytest.approx(20 / report["total_seconds"], rel=1e-3)
    assert report["problem_file"] == str(tmp_path / "p.json")


@pytest.mark.slow
def test_the_name_of_the_output(tmp_path):
    for name in ("a.png", "a.svg"):
        assert solve(8, "--seed", 1, "--queen", "1,1", "-o", tmp_path / name).returncode == 0
    cli("show", "-", "--queen", "1,1", "-o", tmp_path / "b.png", input=solve(8, "--seed", 1, "--queen", "1,1").stdout)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    assert (tmp_path / "a.svg").read_text().startswith("<svg")
    assert "x.npz gets plain text" in solve(8, "--format", "list", "-o", tmp_path / "x.npz").stderr


def test_completion_offers_commands_and_files():
    def complete(*words):
        variables = {"COMP_WORDS": " ".join(("gpuqueens", *words)), "COMP_CWORD": str(len(words))}
        return cli(env=os.environ | variables | {"_GPUQUEENS_COMPLETE": "bash_complete"}).stdout

    assert complete("so") == "plain,solve\n"
    assert complete("verify", "b") == complete("solve", "--problem", "b") == complete("solve", "-o", "b") == "file,b\n"
