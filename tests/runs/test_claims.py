"""Runs that meet in one folder."""

import contextlib
import errno
import fcntl
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import COMMAND, ROOT, wait_for

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.cli import run
from gpuqueens.formats.files import AtomicFile
from gpuqueens.runs.folder.boards import open_folder
from gpuqueens.runs.folder.counts import CountFolderSink
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.search.spec import BoardSpec


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def hidden(folder):
    return [name for name in os.listdir(folder) if name.startswith(".")]


def under_way(folder, n=10, count=100, shard=None):
    """A run that has begun, and stays so within the block."""
    return contextlib.closing(open_folder(folder, BoardSpec(Problem(n), 1, count), shard and Shard(*shard), None))


@pytest.mark.parametrize(("n", "count"), [(10, 100), (600_000, 1)])
def test_a_later_run_is_refused_and_changes_nothing(tmp_path, capsys, n, count):
    line = ["solve", str(n), "-o", f"{tmp_path}/", "--count", str(count + 1)]
    with under_way(tmp_path, n, count):
        (tmp_path / ".part-000000000000-0123.abc.part").write_text("being written")
        before = contents(tmp_path)
        assert (run(line), contents(tmp_path)) == (2, before)
        assert "another run is writing the same parts" in capsys.readouterr().err
    assert (run(line), run(["verify", str(tmp_path)]), hidden(tmp_path)) == (0, 0, [])


def test_shards_are_refused_exactly_if_they_share_a_part(tmp_path):
    shards = [(number, total) for total in (1, 2, 3, 4, 6) for number in range(total)]
    for first in shards:
        with under_way(tmp_path, shard=first):
            for second in shards:
                shared = set(Shard(*first).parts(50)) & set(Shard(*second).parts(50))
                expected = pytest.raises(InputError, match="another run") if shared else contextlib.nullcontext()
                with expected, under_way(tmp_path, shard=second):
                    assert len(hidden(tmp_path)) == 2


def test_counts_keep_apart_too(tmp_path):
    with contextlib.closing(CountFolderSink(str(tmp_path), Problem(15), Shard(0, 2))):
        with pytest.raises(InputError, match=r"another run \(shard 0/2\)"):
            gpuqueens.count(15, output=tmp_path)
        assert gpuqueens.count(15, output=tmp_path, shard=(1, 2)) is None
    assert (gpuqueens.count(15, output=tmp_path), hidden(tmp_path)) == (2279184, [])


@pytest.mark.parametrize("line", ["solve 20 --seed 1 --count 1e12 --time-limit 1h", "count 24"])
def test_a_killed_run_does_not_keep_the_folder(tmp_path, line):
    arguments = [*line.split(), "--backend", "numpy", "-o", f"{tmp_path}/"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=ROOT) as process:
        try:
            wait_for(lambda: (tmp_path / "manifest.json").exists() and ".begin.lock" not in hidden(tmp_path))
            process.send_signal(signal.SIGSTOP)
            assert run([*arguments, "--time-limit", "0.01"]) == 2
        finally:
            process.kill()
    (tmp_path / ".begin.lock").touch()  # as a run leaves it that is killed while it begins
    assert (run([*arguments, "--time-limit", "0.01"]), hidden(tmp_path)) == (3, [])


@pytest.mark.parametrize(("counts", "flags"), [((20_000, 30_000), []), ((3000, 3000), ["--distinct"])])
def test_two_runs_at_once_leave_a_valid_folder(tmp_path, counts, flags):
    job = ["solve", "12", "--seed", "1", *flags, "-o", f"{tmp_path}/", "--count"]
    assert run([*job, "100"]) == 0
    runs = [subprocess.Popen([*COMMAND, *job, str(count)], cwd=ROOT, stderr=subprocess.PIPE) for count in counts]
    messages = [process.communicate()[1] for process in runs]
    for process, message in zip(runs, messages, strict=True):
        assert process.returncode == (2 if b"another run" in message or b"can only grow" in message else 0), message
    finished = max(count for count, process in zip(counts, runs, strict=True) if process.returncode == 0)
    expected = np.concatenate(list(gpuqueens.solve_many(12, finished, seed=1, distinct=bool(flags))))
    assert (run(["verify", str(tmp_path)]), hidden(tmp_path)) == (0, [])
    assert np.array_equal(gpuqueens.load(tmp_path), expected)


def test_shards_that_extend_a_folder_at_once_lose_no_extension(tmp_path):
    def begin(shard):
        with contextlib.suppress(InputError), under_way(tmp_path, count=100 * (shard + 1), shard=(shard, 16)):
            return 100 * (shard + 1)

    with ThreadPoolExecutor(16) as pool:
        accepted = list(filter(None, pool.map(begin, range(16))))
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert [*(count for count, _ in manifest.get("extensions", [])), manifest["count"]] == accepted
    assert manifest["count"] == 1600


def test_a_run_leaves_the_hidden_file_of_a_live_writer(tmp_path):
    (tmp_path / "notes.json").write_text("older")
    with AtomicFile(tmp_path / "notes.json") as file:
        gpuqueens.solve_many(8, 2, output=tmp_path)
        file.commit()
    assert (tmp_path / "notes.json").read_text() == ""


def test_a_file_system_with_no_locks_still_holds_a_job(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOLCK, "not here")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    gpuqueens.solve_many(8, 2, output=tmp_path)
    for name in (".begin.lock", ".run-0-of-1.lock", ".part-000000000000-0123.abc.part"):
        (tmp_path / name).touch()
    assert (gpuqueens.solve_many(8, 5, output=tmp_path).found, hidden(tmp_path)) == (5, [])
