"""Counts in folders, shards and Dask workers, and `verify DIR` on them. The workers listen on 127.0.0.1 only."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, planted, wait_for

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.core.clock import Clock
from gpuqueens.exact.parts import CountPlan, plan_count
from gpuqueens.jobs.count import CountJob, CountSpec
from gpuqueens.runs.folder import audit as auditing
from gpuqueens.runs.folder.counts import CountFolder
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import BackendOptions, Settings

STORED = {"count-1-plain": 2279184, "count-1-colours": 58351, "count-1-backtracking": 4108}


def parts(path):
    return sorted(path.glob("part-*"))


def audit(path):
    return SimpleNamespace(**auditing.audit(str(path), Problem(1), BackendOptions()).json())


@pytest.fixture
def whole(tmp_path):
    """n = 15, in four parts."""
    assert gpuqueens.count(15, output=tmp_path / "whole") == 2279184
    assert len(parts(tmp_path / "whole")) == 4
    return tmp_path / "whole"


@pytest.mark.parametrize("name", STORED)
def test_a_stored_folder_resumes(tmp_path, name):
    """Each holds some of its parts, of a plan that is not today's. They must count the same in every release."""
    path = shutil.copytree(ROOT / "tests" / "stored" / name, tmp_path / name)
    before, problem = audit(path), CountFolder.read(str(path)).plan.problem
    assert (before.recounted_parts, before.wrong_parts, before.missing_parts) == ([0, 2], [], [1])
    assert gpuqueens.count(problem, output=path, backend="numpy") == gpuqueens.count(problem) == STORED[name]
    assert audit(path).count == STORED[name]


@pytest.mark.slow
def test_a_killed_count_goes_on_from_its_parts(tmp_path):
    command = ["count", "18", "-o", f"{tmp_path}/", "--json"]
    with subprocess.Popen([*COMMAND, *command, "--backend", "numpy"], cwd=ROOT, stdout=subprocess.PIPE) as process:
        wait_for(lambda: parts(tmp_path))
        process.kill()
        assert process.stdout.read() == b""
    kept = {path: path.stat().st_mtime_ns for path in parts(tmp_path)}
    report = json.loads(cli(*command).stdout)
    assert (report["count"], report["resumed"], report["parts_done"]) == (666090624, len(kept), report["parts"])
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_a_finished_folder_counts_nothing_again(whole, monkeypatch):
    monkeypatch.setattr(CountPlan, "count_units", None)
    assert gpuqueens.count(15, output=whole, up_to_symmetry=True) == 285053


def test_shards_print_no_total_and_may_be_copied_together(tmp_path, whole):
    done = cli("count", 15, "-o", f"{tmp_path}/a/", "--shard", "1/3")
    assert (done.returncode, done.stdout, "without --shard" in done.stderr) == (0, "", True)
    report = json.loads(cli("count", 15, "-o", f"{tmp_path}/a/", "--shard", "0/1", "--json").stdout)
    assert (report["status"], report["count"], report["resumed"]) == ("shard_counted", None, 1)
    for shard in (1, 2, 7):
        assert gpuqueens.count(15, output=tmp_path / f"s{shard}", shard=(shard, 8), backend="numpy") is None
        shutil.copytree(tmp_path / f"s{shard}", tmp_path / "b", dirs_exist_ok=True)
    assert audit(tmp_path / "b").missing_parts == [0, 3]
    assert cli("count", 15, "-o", f"{tmp_path}/b/").stdout == "2279184\n"
    assert [path.name for path in parts(tmp_path / "b")] == [path.name for path in parts(whole)]


def test_a_folder_of_another_job_is_refused(whole, tmp_path):
    before = sorted(whole.iterdir())
    list(gpuqueens.solve_many(8, 2, seed=1, output=tmp_path / "boards"))
    for call in (
        lambda: gpuqueens.count(14, output=whole),
        lambda: gpuqueens.count(Problem(15, blocked=[(0, 0)]), output=whole),
        lambda: gpuqueens.count(8, output=tmp_path / "boards"),
        lambda: gpuqueens.solve_many(15, 2, output=whole),
    ):
        with pytest.raises(InputError, match="another job"):
            call()
    assert sorted(whole.iterdir()) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count_version": 2}, "upgrade"),
        ({"parts": 0}, "damaged"),
        ({"parts": 10**12}, "damaged"),
        ({"method": ["colours"]}, "damaged"),
        ({"n": 40}, "damaged|another job"),
        ({"n": "15"}, "damaged|another job"),
    ],
)
def test_a_manifest_that_cannot_be_followed_is_refused(whole, change, message):
    manifest = whole / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    for call in (lambda: gpuqueens.count(15, output=whole), lambda: audit(whole)):
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("keep", [0, 100, -1])
def test_a_damaged_part_is_reported_and_counted_again(whole, keep):
    path = parts(whole)[1]
    data = path.read_bytes()
    path.write_bytes(data[:keep] + b"\1")
    found = audit(whole)
    assert (found.valid, found.damaged_parts, found.missing_parts) == (False, [path.name], [1])
    with pytest.warns(UserWarning, match="part 1 in .* is damaged"):
        assert gpuqueens.count(15, output=whole) == 2279184
    assert path.read_bytes() == data


def test_a_stray_part_is_never_added(whole, tmp_path):
    gpuqueens.count(16, output=tmp_path / "other")
    other, (first, second) = parts(tmp_path / "other")[1], parts(whole)[:2]
    second.unlink()
    for source, name in ((other, other.name), (first, first.name.replace("0-", "1-", 1))):
        stray = shutil.copy(source, whole / name)
        assert audit(whole).foreign_parts == [stray.name]
        with pytest.raises(InputError, match="no part of this job"):
            gpuqueens.count(15, output=whole)
        stray.unlink()


def test_a_wrong_value_is_found(whole, monkeypatch):
    folder, right = CountFolder.read(str(whole)), parts(whole)[2]
    folder.store(2, folder.stored().values[2] + 2**70 + 4)
    assert (len(audit(whole).repeated_parts), audit(whole).valid) == (2, False)
    with pytest.raises(InputError, match="differs"):
        gpuqueens.count(15, output=whole)
    right.unlink()
    assert folder.stored().values[2] >> 70 == 1
    done = cli("verify", whole, "--json")
    assert (done.returncode, json.loads(done.stdout)["wrong_parts"]) == (1, [2])
    done = cli("count", 15, "-o", f"{whole}/")
    assert (done.returncode, done.stdout, "modulo 8" in done.stderr) == (4, "", True)
    monkeypatch.setattr(auditing, "SAMPLE_SECONDS", 0)
    monkeypatch.setattr(auditing.random, "sample", lambda numbers, count: numbers)
    found = audit(whole)
    assert (found.recounted_parts, found.wrong_total, found.valid) == ([0], True, False)


def test_verify_reports_in_words(whole):
    done = cli("verify", whole)
    assert (done.returncode, done.stdout.startswith("valid: 2279184 solutions (4 of 4 parts")) == (0, True)
    assert cli("verify", whole, "--block", "1,1").returncode == 2
    parts(whole)[3].unlink()
    done = cli("verify", whole)
    assert (done.returncode, done.stdout.splitlines()[1].split(": ")[-1]) == (1, "3")


def test_progress_starts_where_the_folder_is(whole):
    parts(whole)[0].unlink()
    job, fractions = CountJob(CountSpec(Problem(15))), []

    def observe(progress):
        if progress.is_overall and progress.fraction is not None:
            fractions.append(progress.fraction)

    Run(job, Settings(backend="numpy"), lambda: job.open_sink(str(whole)), observer=observe).finish()
    assert job.total == 2279184
    assert len(set(fractions)) > 3
    assert fractions == sorted(fractions)
    assert (fractions[0] >= 0.75, fractions[-1]) == (True, 1)


@pytest.mark.slow
def test_workers_give_the_same_parts(tmp_path, whole):
    pytest.importorskip("distributed")
    from gpuqueens.runs.cluster.connect import local_client

    tight = planted(31, 1, blocked=0.78)
    assert (plan_count(tight).method, plan_count(tight).parts > 1) == ("backtracking", True)
    with local_client(2, "native", Clock()) as client:
        assert gpuqueens.count(15, client=client, output=tmp_path / "a", shard=(1, 2)) is None
        done = cli("count", 15, "-o", f"{tmp_path}/a/", "--scheduler", client.scheduler.address)
        assert done.stdout == "2279184\n"
        assert [gpuqueens.count(n, client=client) for n in (1, 3, tight)] == [1, 0, gpuqueens.count(tight)]
        with pytest.raises(TimeoutError, match="1 s"):
            gpuqueens.count(26, client=client, time_limit=1)
    assert [np.load(path).tolist() for path in parts(tmp_path / "a")] == [np.load(p).tolist() for p in parts(whole)]
