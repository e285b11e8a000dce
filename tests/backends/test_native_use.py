"""The native back end as users meet it: choosing it, its threads, its memory, and stopping it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import psutil
import pytest
from helpers import COMMAND, ROOT, cli, find, keys_of, wait_for

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core import cores
from gpuqueens.method import plans

NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.slow
def test_every_command_takes_it(tmp_path):
    path = tmp_path / "boards.npy"
    done = cli("solve", 300, "--count", 50, "--seed", 1, "--threads", 3, "-o", path, "--json", env=NO_GPU)
    report = json.loads(done.stdout)
    assert (report["backend"], np.load(path).tolist()) == ("native", find(NumpyBackend(), 300, 50)[0])
    assert f"backend=native ({report['fallback']})" in done.stderr
    assert cli("verify", path, "--backend", "native", "--threads", 2).returncode == 0
    assert cli("verify", "-", "--backend", "native", input="1 2 3 4").returncode == 1
    done = cli("count", 12, "--backend", "native", "--threads", 2)
    assert (done.stdout, "backend=native time" in done.stderr) == ("14200\n", True)
    results = json.loads(cli("bench", 2000, "--json", "--threads", 1, env=NO_GPU).stdout)["results"]
    assert [result["backend"] for result in results] == ["native", "numpy"]
    native = json.loads(cli("doctor", "--json", env=NO_GPU).stdout)["native"]
    assert (native["ok"], set(native["checks"].values())) == (True, {"ok"})


def test_a_board_of_the_default_tuning_is_numpys_at_any_number_of_threads():
    expected = gpuqueens.solve(1_200_000, seed=3, backend="numpy").board
    for threads in (1, 2, 7):
        assert np.array_equal(gpuqueens.solve(1_200_000, seed=3, backend="native", threads=threads).board, expected)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True, 1025])
def test_bad_threads(threads):
    for call in (gpuqueens.solve, gpuqueens.count, lambda n, **more: gpuqueens.verify([0], **more)):
        with pytest.raises(gpuqueens.InputError, match="threads"):
            call(4, threads=threads)


def test_bad_threads_leave_no_folder(tmp_path):
    assert cli("solve", 8, "--threads", 0, "-o", f"{tmp_path}/new/").returncode == 2
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("options", [{"device": 0}, {"device_array": True}])
def test_it_has_no_device(options):
    with pytest.raises(gpuqueens.InputError, match="device"):
        gpuqueens.solve(8, backend="native", **options)


def test_quotas_of_both_kinds_of_control_group(tmp_path):
    files = {
        "self": "0::/pod/job\n4:memory:/old\n2:cpu,cpuacct:/old\n",
        "pod/cpu.max": "250000 100000\n",
        "pod/job/cpu.max": "max 100000\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        "cpu,cpuacct/old/cpu.cfs_quota_us": "50000\n",
        "cpu,cpuacct/old/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cgroup_cores(tmp_path / "self", tmp_path) == (3, 1)
    assert cores.cgroup_cores(tmp_path / "absent", tmp_path) == ()


@pytest.mark.parametrize(
    ("quotas", "slurm", "expected"),
    [
        ((), {}, 12),
        ((20, 5), {}, 5),
        ((5,), {"SLURM_CPUS_PER_TASK": "3", "SLURM_CPUS_ON_NODE": "8"}, 3),
        ((), {"SLURM_CPUS_ON_NODE": "8"}, 8),
        ((), {"SLURM_CPUS_PER_TASK": "many"}, 12),
    ],
)
def test_the_default_is_the_tightest_limit(monkeypatch, quotas, slurm, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(12), raising=False)
    monkeypatch.setattr(os, "environ", slurm)
    monkeypatch.setattr(cores, "cgroup_cores", lambda: quotas)
    assert choose_backend("native")[0].tuning.threads == expected
    assert choose_backend("native", threads=40)[0].tuning.threads == 40


@pytest.mark.parametrize("n", [1000, 2**19])
def test_peak_memory_of_a_single_band_is_under_the_plan(n):
    searcher = NativeBackend(Tuning(1)).searcher
    searcher.start(plans.descent(n), keys_of(1))
    tracemalloc.start()
    searcher.start(plans.descent(n), keys_of(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 8 * n < peak <= searcher.restart_bytes(plans.descent(n))


def test_a_time_limit_gives_up_and_leaves_no_thread():
    before = psutil.Process().num_threads()
    result = gpuqueens.solve(3 * 10**8, backend="native", threads=4, time_limit=0.1)
    assert (result.status, result.board) == ("gave_up", None)
    wait_for(lambda: psutil.Process().num_threads() <= before, 5)


def test_ctrl_c_stops_a_native_call():
    command = [*COMMAND, "solve", "2e9", "--backend", "native", "--format", "none"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: psutil.Process(process.pid).memory_info().rss > 250e6)
        process.send_signal(signal.SIGINT)
        used = os.wait4(process.pid, 0)[2].ru_utime
        assert process.stderr.read().endswith("interrupted\n")
    assert used < 10, "it should stop long before the board is full"


def test_python_may_exit_while_a_daemon_thread_searches():
    code = """if True:
        import threading, time, gpuqueens
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        slow = Slow()
        threading.Thread(target=gpuqueens.count, args=[22], kwargs={"backend": "native"}, daemon=True).start()
        time.sleep(1.5)
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


def test_python_threads_may_search_at_once():
    boards = {}

    def search(seed):
        boards[seed] = gpuqueens.solve(600_000, seed=seed % 2, backend="native").board

    threads = [threading.Thread(target=search, args=[seed]) for seed in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert [np.array_equal(boards[0], boards[seed]) for seed in range(4)] == [True, False, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "cause"),
    [("not_built", "is not built"), ("broken_build", "does not load"), ("stale_build", "built from other sources")],
)
def test_a_checkout_without_a_sound_build_runs_on_numpy(tmp_path, problem, cause):
    for folder in ("gpuqueens", "kernels", "native"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for library in tmp_path.rglob("*.so"):
        if problem != "stale_build":
            library.unlink()
        if problem == "broken_build":
            library.write_text("not a library")
    (tmp_path / "kernels" / "rng.h").write_text((ROOT / "kernels" / "rng.h").read_text() + "\n")
    # With no site module, an editable install cannot lend this copy its build.
    bare = {"cwd": tmp_path, "env": NO_GPU | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}}

    def run(*arguments):
        return subprocess.run([sys.executable, "-S", *COMMAND[1:], *arguments], capture_output=True, text=True, **bare)

    report = json.loads(run("solve", "8", "--json").stdout)
    assert (report["status"], report["backend"]) == ("solved", "numpy")
    assert cause in report["fallback"].partition("; ")[2]
    refused = run("solve", "8", "--backend", "native")
    assert (refused.returncode, cause in refused.stderr) == (4, True)
    assert json.loads(run("doctor", "--json").stdout)["native"]["problem"] == problem
    assert "apt install g++" in run("doctor").stdout
