"""Real Dask workers, on 127.0.0.1 only."""

import concurrent.futures
import json
import os
import shutil
import signal
import socket
import subprocess

import emulator
import numpy as np
import psutil
import pytest
from helpers import COMMAND, ROOT, cli, planted, wait_for

import gpuqueens
from gpuqueens.backends.cuda import startup
from gpuqueens.core.clock import Clock
from gpuqueens.runs.cluster import connect, coordinator, worker
from gpuqueens.runs.folder.directory import LocalDirectory
from gpuqueens.runs.folder.parts import Folder

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with connect.local_client(2, "numpy", Clock()) as client:
        yield client


def boards(problem, count, **options):
    return np.concatenate(list(gpuqueens.solve_many(problem, count, seed=1, backend="numpy", **options))).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "count", "options"),
    [
        (50, 3000, {}),
        (13, 4, {"uniform": True, "sweeps": 20}),
        (8, 92, {"distinct": True}),
        (planted(30, 2, presets=0.2, blocked=0.2), 40, {}),
    ],
)
def test_the_boards_are_those_of_one_process(client, problem, count, options):
    assert boards(problem, count, client=client, **options) == boards(problem, count, **options)


def test_endings_and_errors_come_back(client):
    stream = gpuqueens.solve_many(10, 500, seed=3, max_restarts=8, backend="numpy", client=client)
    alone = gpuqueens.solve_many(10, 500, seed=3, max_restarts=8, backend="numpy")
    assert (sum(map(len, stream)), stream.status) == (sum(map(len, alone)), "gave_up")
    stream = gpuqueens.solve_many(3, 5, client=client, backend="numpy")
    assert (list(stream), stream.status) == ([], "impossible")
    stream = gpuqueens.solve_many(10**7, 100, time_limit=0.3, client=client, backend="numpy")
    assert (list(stream), stream.reason) == ([], "the time limit of 0.3 s was reached")


def test_work_in_flight_is_bounded_and_ends_with_the_stream(client):
    def tasks():
        return len(client.cluster.scheduler.tasks)

    wait_for(lambda: tasks() == 0)
    stream = gpuqueens.solve_many(20, 10**12, backend="numpy", client=client)
    for _ in range(20):
        next(stream)
        assert tasks() < 20
    stream.close()
    wait_for(lambda: tasks() == 0)


@pytest.mark.slow
def test_a_worker_that_dies_loses_nothing(client):
    found = []
    for block in gpuqueens.solve_many(50, 20_000, seed=1, backend="numpy", client=client):
        found.append(block)
        if len(found) == 8:
            victim = next(iter(client.run(os.getpid).values()))
            os.kill(victim, signal.SIGKILL)
    assert len(found) > 8
    assert np.concatenate(found).tolist() == boards(50, 20_000)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(coordinator, "RELEASE", "0.0.1 (search 0)")
    with pytest.raises(gpuqueens.UnavailableError, match=rf"worker at .* has gpuqueens {gpuqueens.__version__}"):
        gpuqueens.solve_many(8, 2, client=client)


@pytest.mark.slow
def test_an_existing_scheduler_whose_workers_mix_back_ends():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, env={"CUDA_VISIBLE_DEVICES": ""}, **options
    ) as cluster:
        command = [COMMAND[0], "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--nthreads", "1", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        with subprocess.Popen(command, env=emulator.environment(), stderr=subprocess.DEVNULL) as process:
            try:
                cluster.wait_for_workers(2, timeout=60)
                done = cli("solve", 40, "--count", 300, "--seed", 1, "--json", "--scheduler", cluster.scheduler_address)
            finally:
                process.kill()
    report = json.loads(done.stdout)
    assert (report["backend"], report["boards"]) == ("cuda+native", (np.array(boards(40, 300)) + 1).tolist())


def test_each_local_worker_gets_its_own_gpu_and_the_coordinator_none(monkeypatch):
    cupy = emulator.load(gpus=2)
    cupy.cuda.runtime.setDevice = lambda index: pytest.fail("the coordinator opened a context")
    monkeypatch.setattr(startup, "import_cupy", lambda: cupy)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with connect.local_client(None, "auto", Clock()) as client:
        assert sorted(client.run(lambda: os.environ["CUDA_VISIBLE_DEVICES"]).values()) == ["3", "5"]


def test_workers_of_one_host_share_its_cores(client):
    crowds = worker.crowds_of({"tcp://10.0.0.1:1": 1, "tcp://10.0.0.1:2": 2, "tcp://10.0.0.2:1": 1})
    assert list(crowds.values()) == [3, 3, 1]

    def spy():
        from gpuqueens.runs.cluster import worker

        choose, worker.seen, worker.usable_cores = worker.choose_backend, set(), lambda: 7
        worker.choose_backend = lambda name, threads: worker.seen.add(threads) or choose(name, threads=threads)

    def seen():
        from gpuqueens.runs.cluster import worker

        return [worker.seen.pop() for _ in range(len(worker.seen))]

    client.run(spy)
    for threads, each in ((None, 3), (5, 5)):
        stream = gpuqueens.solve_many(50, 3000, seed=1, backend="native", threads=threads, client=client)
        assert np.concatenate(list(stream)).tolist() == boards(50, 3000)
        assert {count for counts in client.run(seen).values() for count in counts} == {each}


def test_a_throughput_run_sends_no_boards():
    done = cli("solve", 50, "--count", 2000, "--workers", "all", "--backend", "numpy", "--format", "none", "--json")
    assert (done.returncode, json.loads(done.stdout)["count"]) == (0, 2000)


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = cli("solve", 8, "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert (done.returncode, done.stderr.count("\n")) == (4, 1)
    assert "did not answer" in done.stderr


@pytest.mark.slow
def test_a_scheduler_that_is_lost():
    with connect.local_client(1, "numpy", Clock()) as owner:
        command = [
            *COMMAND,
            "solve",
            "20",
            "--count",
            "1e9",
            "--backend",
            "numpy",
            "--scheduler",
            owner.scheduler.address,
        ]
        process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        process.stdout.readline()
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 4
    assert "scheduler was lost" in errors
    assert "Traceback" not in errors


@pytest.mark.slow
def test_ctrl_c_keeps_the_parts_and_leaves_no_worker(tmp_path):
    command = [
        *COMMAND,
        "solve",
        "100",
        "--count",
        "300000",
        "--workers",
        "2",
        "--backend",
        "numpy",
        "-o",
        f"{tmp_path}/",
    ]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for(lambda: any(tmp_path.glob("part-*")))
        workers = psutil.Process(process.pid).children(recursive=True)
        addresses = {c.laddr.ip for each in [psutil.Process(process.pid), *workers] for c in each.net_connections()}
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
        errors = process.communicate(timeout=60)[1]
    assert addresses == {"127.0.0.1"}
    assert process.returncode == 130
    assert errors.count("\n") == 2, errors
    wait_for(lambda: all(not each.is_running() or each.status() == "zombie" for each in workers))
    report = json.loads(cli("verify", tmp_path, "--json").stdout)
    assert f"boards={report['boards']} of" in errors
    assert (report["damaged_parts"], report["invalid_boards"]) == ([], [])


def test_the_time_limit_covers_the_wait_for_workers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        for place in (["--scheduler", address], ["--workers", 2]):
            done = cli("solve", 8, *place, "--time-limit", 0.1, "--json")
            assert (done.returncode, json.loads(done.stdout)["reason"]) == (3, "the time limit of 0.1 s was reached")


@pytest.mark.parametrize(("n", "count"), [(50, 700), (600_000, 1)])
@pytest.mark.parametrize("is_shared", [True, False])
def test_workers_write_their_own_parts_only_where_they_see_the_folder(
    client, tmp_path, monkeypatch, n, count, is_shared
):
    stored_here, store = [], Folder.store
    list(gpuqueens.solve_many(n, count, seed=1, output=tmp_path / "alone"))
    expected = sorted(os.listdir(tmp_path / "alone"))
    for name in expected[-3:]:
        (tmp_path / "alone" / name).unlink()
    (tmp_path / "alone" / expected[2]).rename(tmp_path / "alone" / f"{expected[2][:18]}{'0' * 16}.npy")
    monkeypatch.setattr(Folder, "store", lambda *call: stored_here.append(call[1]) or store(*call))
    if not is_shared:  # the workers find another folder under that path, as on another machine
        shutil.copytree(tmp_path / "alone", tmp_path / "other")
        (tmp_path / "other" / ".token-0-of-1").write_text("of an earlier run")
        monkeypatch.setattr(LocalDirectory, "__reduce__", lambda each: (LocalDirectory, (str(tmp_path / "other"),)))
    with pytest.warns(UserWarning, match="damaged"):
        stream = gpuqueens.solve_many(n, count, seed=1, output=tmp_path / "alone", client=client, backend="numpy")
    assert (sorted(os.listdir(tmp_path / "alone")), not stored_here) == (expected, is_shared)
    assert stream.fingerprint == json.loads(cli("verify", tmp_path / "alone", "--json").stdout)["fingerprint"]


def test_a_timed_run_counts_all_that_its_workers_wrote(client, tmp_path, time_is_up_when):
    time_is_up_when(lambda: len(list(tmp_path.glob("part-*"))) > 2)
    stream = gpuqueens.solve_many(100, 100_000, duration="1h", output=tmp_path, client=client, backend="numpy")
    report = json.loads(cli("verify", tmp_path, "--json").stdout)
    assert (stream.status, stream.found, stream.fingerprint) == ("solved", report["boards"], report["fingerprint"])


@pytest.mark.slow
def test_a_fetch_that_never_ends_is_given_up_when_its_worker_dies(client, monkeypatch):
    fetch, hung = coordinator.Cluster._fetch, []

    def dying(cluster, future):
        if hung:
            return fetch(cluster, future)
        hung.append(concurrent.futures.Future())
        os.kill(client.run(os.getpid)[client.who_has([future])[future.key][0]], signal.SIGKILL)
        return hung[0]

    monkeypatch.setattr(coordinator.Cluster, "_fetch", dying)
    assert boards(50, 100, client=client) == boards(50, 100)
    client.wait_for_workers(2)
    monkeypatch.setattr(coordinator.Cluster, "_fetch", lambda *call: concurrent.futures.Future())
    assert gpuqueens.solve(50, client=client, time_limit=0.3).reason == "the time limit of 0.3 s was reached"
