"""Folders of parts: writing, resuming, sharding and checking."""

import hashlib
import json
import shutil
import signal
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, plain_fingerprint, wait_for

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.runs.folder import boards
from gpuqueens.runs.folder.boards import FolderSink


def solve(folder, *arguments):
    return run(["solve", "--backend", "numpy", "-o", f"{folder}/", *map(str, arguments)])


def audit(folder):
    done = cli("verify", folder, "--json")
    return done.returncode, json.loads(done.stdout)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def parts(folder):
    return sorted(folder.glob("part-*.npy"))


def test_parts_hold_the_stream_in_order(tmp_path):
    assert solve(tmp_path / "new", 20, "--count", 1000, "--seed", 3) == 0
    stored = np.concatenate([np.load(path) for path in parts(tmp_path / "new")])
    assert stored.tolist() == next(gpuqueens.solve_many(20, 1000, seed=3, backend="numpy")).tolist()
    for path in parts(tmp_path / "new"):
        assert path.stem.endswith(hashlib.sha256(path.read_bytes()).hexdigest()[:16])
    before = contents(tmp_path / "new")
    assert solve(tmp_path / "new", 20, "--count", 1000) == 0
    assert contents(tmp_path / "new") == before
    assert audit(tmp_path / "new")[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("job", [[30, "--count", 3000], [10, "--count", 500, "--distinct"]])
def test_a_killed_job_resumes_with_its_stored_seed(tmp_path, job, number):
    broken = tmp_path / "broken"
    command = [*COMMAND, "solve", *map(str, job), "--backend", "numpy", "--batch", "2", "-o", f"{broken}/"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(parts(broken)) > 3)
        process.send_signal(number)
    assert audit(broken)[1]["missing"] > 0
    (broken / ".part-000000000060-0123.abc.part").write_text("a write that was cut off")
    (broken / ".manifest.json.0123abc.part").write_text("and another")
    assert solve(broken, *job) == 0
    assert solve(tmp_path / "whole", *job, "--seed", json.loads((broken / "manifest.json").read_text())["seed"]) == 0
    assert contents(broken) == contents(tmp_path / "whole")


def test_an_unfinished_part_is_kept_and_then_replaced(tmp_path, capsys):
    job = [10, "--count", 6400, "--seed", 3]
    assert solve(tmp_path / "a", *job, "--max-restarts", 8) == 3
    code, report = audit(tmp_path / "a")
    assert (code, len(report["short_parts"])) == (1, 1)
    assert f"boards={report['boards']} of 6400" in capsys.readouterr().err
    assert solve(tmp_path / "a", *job, "--max-restarts", 8) == 3
    assert f"boards={report['boards']} of 6400" in capsys.readouterr().err
    assert solve(tmp_path / "a", *job) == solve(tmp_path / "b", *job) == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.slow
@pytest.mark.parametrize("numbers", [range(3), range(1, 4)])
def test_shards_share_a_folder(tmp_path, numbers):
    job = ["12", "--count", "1001", "--seed", "5", "--block", "1,1", "--backend", "numpy", "-q"]
    command = [*COMMAND, "solve", *job, "-o", f"{tmp_path}/shards/", "--shard"]
    shards = [subprocess.Popen([*command, f"{number}/3"], cwd=ROOT) for number in numbers]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert solve(tmp_path / "whole", *job) == 0
    assert contents(tmp_path / "shards") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    "arguments",
    [["--shard", "0/2"], *(["--seed", 1, "--shard", *more] for more in (["3/2"], ["0/0"], ["0/2", "--distinct"]))],
)
def test_bad_shards(tmp_path, arguments):
    assert solve(tmp_path / "new", 8, "--count", 10, *arguments) == 2
    assert not (tmp_path / "new").exists()


def test_another_job_is_refused(tmp_path, capsys):
    job = ["--count", 50, "--seed", 1]
    solve(tmp_path, 8, *job)
    before = contents(tmp_path)
    for other in (
        [9],
        [8, "--seed", 2],
        [8, "--count", 49],
        [8, "--distinct"],
        [8, "--start", "random"],
        [8, "--block", "1,1"],
    ):
        assert solve(tmp_path, *job, *other) == 2
        assert "another job" in capsys.readouterr().err
    assert contents(tmp_path) == before
    manifest = json.loads(before["manifest.json"])
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"search_version": 4}))
    assert solve(tmp_path, 8, *job) == 2
    assert audit(tmp_path)[0] == 0
    for text in (json.dumps(manifest | {"format_version": 4}), "{", "[]", json.dumps(manifest | {"count": 0})):
        (tmp_path / "manifest.json").write_text(text)
        assert solve(tmp_path, 8, *job) == run(["verify", str(tmp_path)]) == 2
    (tmp_path / "manifest.json").unlink()
    assert solve(tmp_path, 8, *job) == run(["verify", str(tmp_path)]) == 2


def test_verify_names_what_is_wrong(tmp_path):
    solve(tmp_path, 8, "--count", 128, "--seed", 1, "--queen", "1,1")
    missing, flipped, forged, cut = parts(tmp_path)[1:5]
    missing.unlink()
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\1")
    cut.write_bytes(cut.read_bytes()[:-4])
    np.save(forged, np.load(forged)[:, ::-1])  # solutions still, but without the preset queen
    forged.rename(tmp_path / f"{forged.name[:18]}{hashlib.sha256(forged.read_bytes()).hexdigest()[:16]}.npy")
    code, report = audit(tmp_path)
    assert (code, report["missing_parts"], report["invalid_boards"]) == (1, [1], [6, 7])
    assert report["damaged_parts"] == [flipped.name, cut.name]
    assert "missing parts (run the job again to write them): 1" in cli("verify", tmp_path).stdout


def stored(name, tmp_path):
    """tests/stored holds files as a release wrote them. They are never regenerated."""
    return shutil.copytree(ROOT / "tests" / "stored" / name, tmp_path / "folder")


def boards_in(folder):
    return np.concatenate([np.load(path) for path in parts(folder)]).tolist()


def test_a_finished_folder_of_search_1_opens_and_is_left_alone(tmp_path, capsys):
    folder = stored("folder-format-1", tmp_path)
    code, report = audit(folder)
    assert (code, report["boards"], report["n"]) == (0, 3, 8)
    before = contents(folder)
    assert solve(folder, "--problem", folder / "problem.json", "--count", 3, "--distinct") == 0
    assert (contents(folder), "note" in capsys.readouterr().err) == (before, False)


def test_an_unfinished_folder_of_search_1_keeps_its_boards(tmp_path, capsys):
    """It has two whole parts and a short one. Each shard must leave the record of the first as it is."""
    folder, job = stored("search-1-stopped", tmp_path), [10, "--count", 256, "--seed", 3]
    old, manifest = boards_in(folder), (folder / "manifest.json").read_bytes()
    for shard in ("1/2", "0/2"):
        assert solve(folder, *job, "--shard", shard) == 0
        assert "was begun with search version 1" in capsys.readouterr().err
    today = np.concatenate(list(gpuqueens.solve_many(10, 256, seed=3))).tolist()
    assert boards_in(folder) == old + today[10:] != today
    assert json.loads((folder / "search-3.json").read_text()) == {"search_version": 3, "earlier_boards": [[0, 10]]}
    assert ((folder / "manifest.json").read_bytes(), audit(folder)[0]) == (manifest, 0)


@pytest.mark.parametrize("lost", [0, 1])
def test_an_unfinished_distinct_folder_of_search_1_gets_no_repeats(tmp_path, lost):
    folder = stored("search-1-stopped-distinct", tmp_path)
    for part in parts(folder)[:lost]:
        part.unlink()
    old = boards_in(folder)
    assert solve(folder, 8, "--count", 80, "--distinct") == 0
    assert boards_in(folder)[2 * lost : 3] == old
    assert (len(set(map(tuple, boards_in(folder)))), audit(folder)[0]) == (80, 0)
    assert json.loads((folder / "search-3.json").read_text())["earlier_boards"] == [[2 * lost, 3]]


def test_an_unfinished_folder_of_format_2_keeps_its_boards(tmp_path):
    folder = stored("search-2-stopped", tmp_path)
    old = boards_in(folder)
    assert solve(folder, 10, "--count", 259, "--engine", "search") == 0
    today = np.concatenate(list(gpuqueens.solve_many(10, 259, seed=3, engine="search"))).tolist()
    assert (boards_in(folder), audit(folder)[0]) == (old + today[7:], 0)
    assert json.loads((folder / "search-3.json").read_text())["earlier_boards"] == [[0, 7]]


@pytest.mark.parametrize("distinct", [False, True])
def test_a_damaged_part_is_made_again_and_the_fingerprint_is_of_the_whole_folder(tmp_path, distinct):
    whole = gpuqueens.solve_many(9, 200, seed=1, distinct=distinct, output=tmp_path)
    before = contents(tmp_path)
    for part in parts(tmp_path)[2::20]:
        part.write_bytes(part.read_bytes()[:-1] + b"\1")
    with pytest.warns(UserWarning, match="part 2 in .* is damaged and will be made again, like 2 more"):
        again = gpuqueens.solve_many(9, 200, distinct=distinct, output=tmp_path)
    assert (contents(tmp_path), again.fingerprint, audit(tmp_path)[1]["fingerprint"]) == (
        before,
        *[whole.fingerprint] * 2,
    )
    assert int(whole.fingerprint, 16) == plain_fingerprint(boards_in(tmp_path))


def test_a_damaged_short_part_is_made_again(tmp_path):
    folder = stored("search-1-stopped", tmp_path)
    parts(folder)[-1].write_bytes(parts(folder)[-1].read_bytes()[:-1] + b"\1")
    assert solve(folder, 10, "--count", 256) == 0
    assert (audit(folder)[0], len(parts(folder))) == (0, 64)
    assert json.loads((folder / "search-3.json").read_text())["earlier_boards"] == [[0, 8]]


def test_a_distinct_job_fills_a_hole_with_the_same_boards(tmp_path):
    job = [8, "--count", 90, "--distinct", "--seed", 1]
    solve(tmp_path, *job)
    whole = contents(tmp_path)
    for part in parts(tmp_path)[3::17]:
        part.unlink()
    assert (solve(tmp_path, *job), contents(tmp_path)) == (0, whole)


@pytest.mark.parametrize("distinct", [False, True])
def test_a_job_grows_without_changing_a_part(tmp_path, distinct):
    def job(count):
        return gpuqueens.solve_many(11, count, seed=4, distinct=distinct, output=tmp_path)

    for count in (1, 101, 2000):
        before = {path.name for path in parts(tmp_path)}
        assert (job(count).status, audit(tmp_path)[0]) == ("solved", 0)
        assert before < {path.name for path in parts(tmp_path)}
    whole = np.concatenate(list(gpuqueens.solve_many(11, 2000, seed=4, distinct=distinct))).tolist()
    assert gpuqueens.load(tmp_path).tolist() == np.concatenate(list(job(2000))).tolist() == whole
    assert (len(parts(tmp_path)), audit(tmp_path)[1]["repeats"]) == (1 + 50 + 64, 0 if distinct else None)


def test_a_released_folder_grows_by_shards(tmp_path):
    folder = stored("search-1-stopped", tmp_path)
    old, found = boards_in(folder), 0
    for shard in range(3):
        with pytest.warns(UserWarning, match="search version 1"):
            stream = gpuqueens.solve_many(10, 1001, seed=3, output=folder, shard=(shard, 3))
        assert stream.found == sum(map(len, stream))
        found += stream.found
    assert (found, audit(folder)[0]) == (1001, 0)
    assert boards_in(folder) == old + np.concatenate(list(gpuqueens.solve_many(10, 1001, seed=3))).tolist()[10:]


def test_short_runs_each_add_to_one_part(tmp_path, monkeypatch):
    class Stopping(FolderSink):
        def write(self, block):
            super().write(block[:10])
            raise KeyboardInterrupt

    monkeypatch.setattr(boards, "FolderSink", Stopping)
    for total in (10, 20, 30):
        with pytest.raises(KeyboardInterrupt):
            gpuqueens.solve_many(10, 6400, output=tmp_path)
        with pytest.warns(UserWarning, match=f"has {total} of its 6400 boards"):
            assert len(gpuqueens.load(tmp_path)) == total
    assert len(parts(tmp_path)) == 1


def test_load_and_show_read_a_folder(tmp_path, capsys):
    solve(tmp_path, 8, "--count", 200, "--queen", "1,1")
    assert run(["show", str(tmp_path), "--board", "150"]) == 0
    rows = capsys.readouterr().out.splitlines()[1:9]
    assert [row.index("Q") // 2 - 1 for row in rows] == gpuqueens.load(tmp_path)[150].tolist()
    assert "Q@" in rows[0]
    assert run(["show", str(tmp_path), "--board", "200"]) == 2
    parts(tmp_path)[3].write_bytes(parts(tmp_path)[3].read_bytes()[:-1] + b"\1")
    with pytest.raises(gpuqueens.InputError, match="damaged"):
        gpuqueens.load(tmp_path)
    with pytest.raises(gpuqueens.InputError, match="looks like a file"):
        gpuqueens.solve_many(8, 2, output=tmp_path / "a.npy")


def test_uniform_boards_resume_by_shards_and_keep_their_sweeps(tmp_path, capsys):
    job = [14, "--count", 6, "--seed", 1, "--uniform", "--sweeps", 40, "--backend", "native"]
    assert [solve(tmp_path, *job, "--shard", f"{shard}/2") for shard in (0, 1)] == [0, 0]
    assert (
        boards_in(tmp_path)
        == np.concatenate(list(gpuqueens.solve_many(14, 6, seed=1, uniform=True, sweeps=40))).tolist()
    )
    assert solve(tmp_path, *job[:5]) == solve(tmp_path, *job[:6]) == 2
    assert "sweeps 40, not 2000" in capsys.readouterr().err


@pytest.mark.slow
def test_an_unfinished_uniform_folder_of_search_2_resumes(tmp_path, capsys):
    folder = stored("search-2-uniform-problem", tmp_path)
    old = boards_in(folder)
    assert solve(folder, 30, "--queen", "1,1", "--uniform", "--count", 4) == 0
    assert "uniform boards are biased if" in capsys.readouterr().err
    assert (np.delete(boards_in(folder), 2, axis=0).tolist(), audit(folder)[0]) == (old, 0)
