"""Boards of several bands at the command line: streamed, stored, resumed, verified and drawn."""

import hashlib
import io
import json
import resource
import shutil
import signal
import subprocess
import sys

import emulator
import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, wait_for

import gpuqueens
from gpuqueens.check import marks
from gpuqueens.cli import run
from gpuqueens.formats import npy_stream
from gpuqueens.formats.encoders import ENCODERS
from gpuqueens.picture.density import cell_counts
from gpuqueens.picture.scene import Sketch

N = 1_100_003
SOLVE = ["solve", str(N), "--seed", "1", "--backend", "native"]


@pytest.fixture(scope="module")
def solved():
    return gpuqueens.solve(N, seed=1)


@pytest.fixture
def command(capsysbinary, monkeypatch):
    """Runs a command in this process, with `piped` on stdin. Any board here is large enough to be read in bands."""
    monkeypatch.setattr(npy_stream, "_GROUP", 1 << 16)
    monkeypatch.setattr(npy_stream, "_HELD_FROM_PIPE", 1 << 16)

    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    def call(*arguments, piped=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(piped)))
        code = run(list(map(str, arguments)))
        out, err = capsysbinary.readouterr()
        return code, json.loads(out) if "--json" in arguments else out, err.decode()

    return call


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def contents(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.iterdir()}


def parts(folder):
    return sorted(folder.glob("part-*.npy"))


@pytest.mark.parametrize("format", ["list", "lines", "json", "csv", "npy"])
def test_every_format_streams_the_bytes_of_the_whole_board(command, tmp_path, solved, format):
    gpuqueens.save(tmp_path / "whole", solved.board, format=format)
    code, out, err = command(*SOLVE, "--format", format, "-o", "-")
    assert (code, out == (tmp_path / "whole").read_bytes()) == (0, True)
    assert f"fingerprint={solved.fingerprint}" in err
    assert command(*SOLVE, "--format", format, "-o", tmp_path / "streamed")[0] == 0
    assert (tmp_path / "streamed").read_bytes() == out


@pytest.mark.parametrize(("n", "count"), [(N, 2), (50, 30_000)])
def test_a_known_count_goes_through_a_pipe(command, n, count):
    code, out, err = command("solve", n, "--count", count, "--format", "npy", "-o", "-")
    assert (code, np.load(io.BytesIO(out)).shape) == (0, (count, n))
    code, report, _ = command("verify", "-", "--json", piped=out)
    assert (code, report["boards"], f"fingerprint={report['fingerprint']}" in err) == (0, count, True)


def test_a_run_that_ends_short_leaves_no_whole_board(command, tmp_path):
    (tmp_path / "a.npy").write_text("older")
    short = ["solve", "3e8", "--backend", "native", "--time-limit", 1]
    assert command(*short, "-o", tmp_path / "a.npy")[0] == 3
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.npy": "older"}
    for format in ("npy", "list"):
        code, out, _ = command(*short, "--format", format, "-o", "-")
        assert (code, len(out) > 0, command("verify", "-", piped=out[: 1 << 21])[0]) == (3, True, 2)
        assert format == "npy" or b"]" not in out


def test_a_count_that_may_fall_short_is_not_promised_to_a_pipe(command):
    code, out, err = command("solve", 8, "--count", 93, "--distinct", "--format", "npy", "-o", "-")
    assert (code, out, "may give fewer" in err) == (2, b"", True)


def test_a_board_past_memory_leaves_its_folder_free(command, tmp_path):
    code, _, err = command("solve", "1e12", "--backend", "native", "-o", f"{tmp_path}/a/")
    assert (code, "largest n that fits" in err) == (4, True)
    with pytest.raises(gpuqueens.UnavailableError):
        gpuqueens.solve_many(10**12, 1, backend="native", output=tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_a_stopped_run_says_what_its_folder_keeps(command, tmp_path):
    code, _, err = command("solve", "3e8", "--backend", "native", "--time-limit", 1, "-o", f"{tmp_path}/")
    assert (code, f"; {len(parts(tmp_path))} of the " in err) == (3, bool(parts(tmp_path)))


def test_numbers_past_32_bits_are_written_in_full():
    n, columns = 2**33, np.array([[2**33 - 1, 7]], np.uint64)
    pieces = {name: ENCODERS[name](n, 1, None).piece(columns, 0, n - 2) for name in ("list", "csv", "npy")}
    assert pieces == {
        "list": b"8589934592,8]\n",
        "csv": b"8589934591,8589934592\n8589934592,8\n",
        "npy": columns.tobytes(),
    }
    assert [b"'<u8'" in ENCODERS["npy"](size, 1, None).head(1) for size in (2**32 - 1, 2**32)] == [False, True]


@pytest.mark.parametrize("kind", ["<u4", ">i8", "<f8"])
@pytest.mark.parametrize("base", [0, 1])
def test_verify_streams_any_array_of_columns(command, tmp_path, solved, kind, base):
    (path := tmp_path / "a.npy").write_bytes(data := npy((solved.board + base).astype(kind)))
    for arguments, piped in (([path], b""), (["-", *["--base", 1] * base], data)):
        code, report, _ = command("verify", *arguments, "--json", piped=piped)
        assert (code, report["base"], report["fingerprint"]) == (0, base, solved.fingerprint)
    if base:
        code, _, err = command("verify", "-", piped=data)
        assert (code, "give --base 1" in err) == (2, True)


@pytest.mark.parametrize("listed", [1 << 16, 2])
def test_a_streamed_verdict_is_that_on_the_whole_board(command, tmp_path, monkeypatch, solved, listed):
    board = solved.board.copy()
    board[[5, N - 9, 70_000]] = board[[N - 9, 5, 3]]
    expected = gpuqueens.verify(board)
    monkeypatch.setattr(marks, "MOST_REPEATS", listed)
    (path := tmp_path / "a.npy").write_bytes(npy(board))
    code, report, _ = command("verify", path, "--json")
    assert (code, report["by_kind"]) == (1, expected.by_kind)
    assert [attack["queens"] for attack in report["attacks"]] == [[[*a], [*b]] for a, b, _ in expected.attacks]
    code, report, err = command("verify", "-", "--json", piped=npy(board))
    assert (code, report["attacks"], "cannot be read twice" in err) == (1, [], True)
    assert (report["by_kind"] == expected.by_kind) == (listed > 2) == report["exact"]
    assert command("verify", "-", piped=npy(board))[1].startswith(b"invalid: at least") == (listed == 2)


def test_bad_boards_among_many_keep_their_numbers(command, tmp_path):
    boards = np.concatenate(list(gpuqueens.solve_many(40, 30_000, seed=1)))
    boards[[7, 29_000], 0] = boards[[7, 29_000], 1]
    np.save(tmp_path / "a.npy", boards + 1)
    code, report, _ = command("verify", tmp_path / "a.npy", "--json")
    assert (code, report["invalid_boards"], report["by_kind"]["column"]) == (1, [8, 29_001], 2)
    assert [fault["board"] for fault in report["faults"]] == [8, 29_001]
    code, _, err = command("show", "-", "--board", 29_001, piped=npy(boards + 1))
    assert (code, err.split(":")[0], "board 29001 of 1 to 30000" in err) == (0, "invalid", True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-3], "incomplete"),
        (lambda data: data + b"x", "follow the .npy's array"),
        (lambda data: data[:-4] + b"\xff" * 4, rf"index [{N - 1}]: 4294967295 is off a board"),
    ],
)
def test_a_damaged_stream_is_no_board(command, tmp_path, solved, change, cause):
    (path := tmp_path / "a.npy").write_bytes(data := change(npy(solved.board)))
    for arguments in (["verify", path], ["verify", "-"], ["show", path], ["show", "-", "--average"]):
        code, _, err = command(*arguments, piped=data)
        assert (code, cause in err) == (2, True), arguments


def test_every_way_to_draw_it_gives_one_map(command, tmp_path, solved):
    sketch = Sketch(gpuqueens.Problem(N), 128)
    for top, columns in gpuqueens.solve_bands(N, seed=1):
        sketch.add(columns, top)
    assert np.array_equal(sketch.scene().density(128), cell_counts(solved.board[None], 128))
    (tmp_path / "a.npy").write_bytes(data := npy(solved.board))
    shown = command(*SOLVE, "--show", "-o", f"{tmp_path}/parts/")[1]
    maps = [command("show", source, piped=data)[1] for source in (tmp_path / "a.npy", "-", tmp_path / "parts")]
    assert maps[0] == maps[1] == maps[2]
    assert shown.splitlines()[3:8] == maps[0].splitlines()[3:8]
    assert (command(*SOLVE, "-o", tmp_path / "a.png")[0], (tmp_path / "a.png").read_bytes()[1:4]) == (0, b"PNG")


@pytest.mark.parametrize(("name", "cause"), [("a.npy", "checking a board of n = 20000000000"), ("a.txt", "as a .npy")])
def test_what_cannot_be_checked_is_refused_with_the_way_out(tmp_path, name, cause):
    with open(tmp_path / name, "wb") as file:
        if name == "a.npy":
            file.write(ENCODERS["npy"](2 * 10**10, 1, None).head(1))
        file.write(b"1 2 3 4 5 " * 1024)
        file.truncate(1 << 31)
    done = cli(
        "verify",
        tmp_path / name,
        "--backend",
        "native",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 << 30,) * 2),
    )
    assert (done.returncode, cause in done.stderr, "are free; " in done.stderr) == (4, True, True)


def test_a_folder_holds_the_bands(command, tmp_path, solved):
    code, report, _ = command(*SOLVE, "-o", f"{tmp_path}/", "--json")
    assert (code, report["fingerprint"], len(parts(tmp_path))) == (0, solved.fingerprint, 16)
    assert np.array_equal(np.concatenate([np.load(part) for part in parts(tmp_path)]), solved.board)
    assert np.array_equal(gpuqueens.load(tmp_path), solved.board[None])
    assert command("verify", tmp_path, "--json")[1]["fingerprint"] == solved.fingerprint
    assert command("verify", tmp_path, "--block", f"1,{solved.board[0] + 1}", "--json")[1]["invalid_boards"] == [0]
    code, report, _ = command(*SOLVE, "-o", f"{tmp_path}/", "--json")
    assert (code, report["resumed"], report["fingerprint"]) == (0, 1, solved.fingerprint)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(("lost", "damaged"), [(range(9, 16), []), ([15], []), ([0, 3], [12]), ([], [15])])
def test_a_folder_goes_on_from_its_last_sound_band(command, tmp_path, solved, backend, lost, damaged):
    command(*SOLVE, "-o", f"{tmp_path}/")
    whole, files = contents(tmp_path), parts(tmp_path)
    for number in damaged:
        files[number].write_bytes(files[number].read_bytes()[:-1] + b"\1")
    for number in lost:
        files[number].unlink()
    code, report, _ = command("verify", tmp_path, "--json")
    assert (code, report["boards"], report["missing_parts"], report["fingerprint"]) == (1, 0, list(lost), None)
    assert (report["damaged_parts"], command("show", tmp_path)[0]) == ([files[number].name for number in damaged], 2)
    untouched = [part.stat().st_ino for part in files[: min([*lost, *damaged])]]
    assert (f"{16 - len(lost)} of the 16 bands" in command("show", tmp_path)[2]) == bool(lost)
    code, report, err = command("solve", N, "--backend", backend, "-o", f"{tmp_path}/", "--json")
    assert f"{16 - len(lost) - len(damaged)} of the 16 bands" in err
    assert all(f"part {number} in" in err for number in damaged)
    assert (code, report["fingerprint"], contents(tmp_path)) == (0, solved.fingerprint, whole)
    assert untouched == [part.stat().st_ino for part in files[: len(untouched)]]


def test_bands_with_a_right_checksum_and_a_wrong_board_are_not_adopted(command, tmp_path, solved):
    command(*SOLVE, "-o", f"{tmp_path}/")
    np.save(forged := parts(tmp_path)[1], np.load(forged)[::-1])
    forged.rename(tmp_path / f"{forged.name[:18]}{hashlib.sha256(forged.read_bytes()).hexdigest()[:16]}.npy")
    assert command("verify", tmp_path, "--json")[1]["invalid_boards"] == [0]
    code, report, err = command(*SOLVE, "-o", f"{tmp_path}/", "--json")
    assert (code, report["fingerprint"], "part 1 in" in err) == (0, solved.fingerprint, True)


@pytest.mark.slow
def test_a_killed_run_ends_with_the_board_of_an_unbroken_one(tmp_path):
    job = ["solve", "4e7", "--backend", "native", "-o", f"{tmp_path}/"]
    with subprocess.Popen([*COMMAND, *job], cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(parts(tmp_path)) > 3)
        process.send_signal(signal.SIGKILL)
    assert len(parts(tmp_path)) < 32
    report = json.loads(cli(*job, "--json").stdout)
    assert report["fingerprint"] == gpuqueens.solve(4 * 10**7, seed=report["seed"]).fingerprint
    assert (len(list(tmp_path.iterdir())), cli("verify", tmp_path).returncode) == (33, 0)


@pytest.mark.slow
def test_a_folder_of_bands_grows_by_shards_and_workers(command, tmp_path):
    folder, expected = f"{tmp_path}/", gpuqueens.solve_many(N, 4, seed=1)
    command(*SOLVE, "-o", folder)
    reports = [command(*SOLVE, "-o", folder, "--count", 3, "--shard", f"{shard}/2", "--json")[1] for shard in (0, 1)]
    assert [(report["count"], report["resumed"]) for report in reports] == [(2, 1), (1, 0)]
    total = sum(int(report["fingerprint"], 16) for report in reports) % 2**64
    assert int(command("verify", folder, "--json")[1]["fingerprint"], 16) == total
    assert cli(*SOLVE, "-o", folder, "--count", 4, "--workers", 1).returncode == 0
    assert np.array_equal(gpuqueens.load(folder), np.concatenate(list(expected)))
    assert (len(parts(tmp_path)), command("verify", folder, "--json")[1]["fingerprint"]) == (64, expected.fingerprint)


def test_a_released_folder_of_one_large_board_keeps_its_form(command, tmp_path, solved):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "search-2-large-unbegun", tmp_path / "folder")
    code, _, err = command(*SOLVE, "-o", f"{folder}/")
    assert (code, "was begun with search version 2" in err) == (0, True)
    assert np.array_equal(np.load(*parts(folder)), solved.board[None])


def test_progress_is_one_bar_for_the_whole_board(command, monkeypatch):
    seen = []
    monkeypatch.setattr("gpuqueens.cli.progress.Progress.__call__", lambda self, *told: seen.append(told[:2]))
    command(*SOLVE, "-o", "-")
    phases, fractions = zip(*seen, strict=True)
    assert (set(phases), list(fractions), len(set(fractions))) == ({"board"}, sorted(fractions), 16)


def test_a_gpu_copies_only_the_bands_that_are_written():
    code = """if True:
        import cupy, os, sys
        from gpuqueens.cli import run
        for output in (["--format", "none"], ["--format", "npy", "-o", os.devnull]):
            before = cupy.COUNTS["bytes_to_host"]
            assert run(["solve", "530000", "--seed", "1", "--backend", "cuda", *output]) == 0
            print(cupy.COUNTS["bytes_to_host"] - before)
    """
    done = subprocess.run([sys.executable, "-c", code], env=emulator.environment(), capture_output=True, text=True)
    nothing, board = map(int, done.stdout.split())
    assert nothing < 20_000 > board - 4 * 530_000 > 0
    assert done.stderr.count(f"fingerprint={gpuqueens.solve(530_000, seed=1).fingerprint}") == 2
