"""Whole commands on machines with and without a working CUDA: the emulator poses as each kind."""

import inspect
import json
import os
import re
import subprocess
import sys
import threading

import emulator
import numpy as np
import pytest
from helpers import ROOT, cli, find, keys_of

import gpuqueens
from gpuqueens.backends.cuda import startup
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.memory import DeviceMemory
from gpuqueens.backends.native import branch
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.method import annealing
from gpuqueens.search import stream
from gpuqueens.search.search import Search
from gpuqueens.search.spec import BoardSpec

# Runs the command line as if only these CuPy wheels were installed, inside a container or not.
LAUNCHER = """
import json, sys
from importlib import metadata
from gpuqueens import cli
from gpuqueens.backends.cuda import startup
from gpuqueens.backends.native import branch
wheels, container = json.loads(sys.argv.pop(1))
metadata.distributions = lambda name: [name] * (name in wheels)
startup.in_container = lambda: container
if not wheels:
    startup.importlib.util.find_spec = lambda name: None
cli.main()
"""


def on_machine(*arguments, wheels=("cupy-cuda13x",), container=False, variables=None, **machine):
    command = [sys.executable, "-c", LAUNCHER, json.dumps([wheels, container]), *map(str, arguments)]
    environment = emulator.environment(**machine) | (variables or {})
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)


FAULTS = {
    "no_cupy": ({"wheels": []}, "CuPy is not installed", "pip install cupy-cuda1"),
    "no_driver": ({"driver": 0}, "no NVIDIA driver is installed", "driver 580"),
    "old_driver": ({"driver": 12040}, "CUDA 12.4, too old", "uninstall -y cupy-cuda13x && .* install cupy-cuda12x"),
    "two_wheels": ({"wheels": ["cupy-cuda12x", "cupy-cuda13x"]}, "both", "uninstall -y cupy-cuda12x cupy-cuda13x"),
    "no_nvrtc": ({"nvrtc": False}, "NVRTC", r'pip install "cuda-toolkit\[cudart,nvrtc\]==13.0'),
    "old_gpu": ({"capability": 61}, "capability 6.1, and CUDA 13 needs 7.5", "install cupy-cuda12x"),
    "hidden": ({"variables": {"CUDA_VISIBLE_DEVICES": ""}}, "DEVICES is empty", "unset CUDA_VISIBLE_DEVICES"),
    "container_without_gpu": ({"driver": 0, "container": True}, "without GPU access", "docker run --gpus all"),
    "no_gpu": ({"gpus": 0}, "finds no GPU", "nvidia-smi"),
    "kernel_failed": ({"fail_after": [0, 719]}, "a test kernel failed", "nvidia-smi"),
}


@pytest.mark.slow
@pytest.mark.parametrize("problem", FAULTS)
def test_each_fault_is_named_with_its_remedy(problem):
    machine, cause, remedy = FAULTS[problem]
    doctor = on_machine("doctor", "--json", **machine)
    report = json.loads(doctor.stdout)
    assert (doctor.returncode, report["ok"], report["problem"]) == (4, False, problem)
    assert cause in report["cause"]
    assert re.search(remedy, report["remedy"])
    fallen = on_machine("solve", 4, **machine)
    assert (fallen.returncode, len(json.loads(fallen.stdout))) == (0, 4)
    assert f"backend=native ({report['cause']})" in fallen.stderr
    refused = on_machine("solve", 4, "--backend", "cuda", **machine)
    assert (refused.returncode, refused.stdout) == (4, "")
    assert refused.stderr == f"error: {report['cause']}; {report['remedy']}\n"


@pytest.mark.slow
def test_the_real_wheel_with_no_driver():
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.driverGetVersion():
        pytest.skip("this machine has a driver")
    done = cli("doctor")
    assert done.returncode == 4
    assert f"CuPy          {cupy.__version__}" in done.stdout
    assert "no NVIDIA driver" in done.stdout
    assert "no NVIDIA driver" in cli("solve", 8, env=os.environ | {"HOME": "/proc/no/home"}).stderr


def test_a_healthy_machine():
    done = on_machine("doctor", "--json", gpus=2)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["nvrtc"], report["driver"]) == (0, True, "13.0", "CUDA 13.0")
    assert [set(gpu["checks"].values()) for gpu in report["gpus"]] == [{"ok"}] * 2
    assert 2**30 / 1.5 < report["gpus"][1]["largest_n"] < 2**30
    assert on_machine("doctor").stdout.endswith("CUDA works.\n")


LARGE_BOARDS_CORRUPTED = [
    "state.conflicts += delta;",
    "state.conflicts += delta; if (plan.n > 30000 && !state.conflicts) board.column[0] ^= 1;",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "check"),
    [
        (["state.rounds, SHIFT", "state.rounds, TIE"], "shared memory"),
        (LARGE_BOARDS_CORRUPTED, "large board"),
        (["mark_line(marks, lines.column) | ", ""], "verifier"),
    ],
)
def test_doctor_notices_faulty_kernels(edit, check):
    done = on_machine("doctor", "--json", edit=edit)
    report = json.loads(done.stdout)
    assert (done.returncode, report["problem"]) == (4, "self_test_failed")
    assert f"failed the check '{check}'" in report["cause"]


@pytest.mark.slow
def test_bench_skips_only_what_does_not_fit():
    done = on_machine("bench", 60_000, 1e9, "--backend", "cuda", edit=LARGE_BOARDS_CORRUPTED)
    assert (done.returncode, "failed verification" in done.stderr, "skipped" in done.stderr) == (4, True, False)
    done = on_machine("bench", 100, "--backend", "cuda", fail_after=[3, 719])
    assert (done.returncode, "was lost" in done.stderr, "skipped" in done.stderr) == (4, True, False)
    done = on_machine("bench", 1e9, "--backend", "cuda", "--json")
    assert [skip["n"] for skip in json.loads(done.stdout)["skipped"]] == [10**9]


@pytest.mark.slow
@pytest.mark.parametrize("home", ["/proc/no/home", "/dev/null"])
def test_cuda_works_with_no_writable_home(home):
    done = on_machine("doctor", "--json", variables={"HOME": home})
    assert (done.returncode, json.loads(done.stdout)["kernel_cache"]) == (0, "in memory")


def test_commands_on_cuda_agree_with_numpy(tmp_path):
    for arguments in (["solve", 300, "--seed", 1, "--count", 40, "--batch", 6], ["count", 8], ["count", 6, "--list"]):
        done = on_machine(*arguments)
        assert "backend=cuda" in done.stderr
        assert done.stdout == cli(*arguments, "--backend", "numpy").stdout
    np.save(tmp_path / "boards.npy", [[1, 3, 0, 2], [0, 1, 3, 2]])
    done = on_machine("verify", tmp_path / "boards.npy", "--backend", "cuda", "--json")
    assert (done.returncode, json.loads(done.stdout)["invalid_boards"]) == (1, [1])
    assert on_machine("verify", tmp_path / "boards.npy", "--backend", "cuda", gpus=0).returncode == 4


def test_choosing_a_device():
    assert "backend=cuda" in on_machine("solve", 8, "--count", 9, "--batch", 2, "--device", 1, gpus=2, busy=0).stderr
    assert "holds the GPU exclusively" in on_machine("solve", 8, gpus=2, busy=0).stderr
    done = on_machine("solve", 8, "--device", 2, gpus=2)
    assert (done.returncode, done.stderr) == (4, "error: there is no GPU 2; choose a --device from 0 to 1\n")


@pytest.mark.parametrize(("status", "words"), [(702, "watchdog"), (999, "was lost"), (2, "out of memory")])
def test_a_gpu_error_in_mid_run_keeps_the_boards_written(tmp_path, status, words):
    path = tmp_path / "boards.npy"
    done = on_machine("solve", 20, "--count", 9999, "--batch", 8, "--seed", 1, "-o", path, fail_after=[100, status])
    assert done.returncode == 4
    assert words in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    boards = np.load(path)
    assert boards.tolist() == next(gpuqueens.solve_many(20, len(boards), seed=1, backend="numpy")).tolist()


def test_the_complete_search_beside_a_gpu_keeps_to_its_threads(cuda, monkeypatch):
    backend, asked, play_round = cuda(), set(), branch.play_round
    monkeypatch.setattr(startup, "open_backend", lambda index: backend)
    monkeypatch.setattr(
        branch, "play_round", lambda tuning, *rest: asked.add(tuning.threads) or play_round(tuning, *rest)
    )
    assert gpuqueens.solve(12, engine="complete", backend="cuda", threads=7).backend == "cuda"
    assert asked == {7}


def test_a_board_can_stay_on_the_device(cuda, monkeypatch):
    backend = cuda()
    monkeypatch.setattr(startup, "open_backend", lambda index: backend)
    result = gpuqueens.solve(50, seed=1, device_array=True)
    assert not isinstance(result.board, np.ndarray)
    monkeypatch.setattr(type(result.board), "__repr__", lambda array: pytest.fail("CuPy would download it"))
    assert repr(result).endswith("backend='cuda', board=<on the GPU>)")
    assert result.board.get().tolist() == gpuqueens.solve(50, seed=1, backend="numpy").board.tolist()


def test_a_large_board_can_stay_on_the_device_and_a_stream_uses_two_queues(cuda, monkeypatch):
    backend, streams = cuda(batch_queens=4000), []
    monkeypatch.setattr(startup, "open_backend", lambda index: backend)
    result, expected = (
        gpuqueens.solve(530_000, seed=1, device_array=True),
        gpuqueens.solve(530_000, seed=1, backend="numpy"),
    )
    assert (np.array_equal(result.board.get(), expected.board), result.fingerprint) == (True, expected.fingerprint)
    own_stream = backend.device.own_stream
    monkeypatch.setattr(backend.device, "own_stream", lambda: streams.append(threading.get_ident()) or own_stream())
    boards, expected = (gpuqueens.solve_many(100, 300, seed=1, backend=name) for name in ("cuda", "numpy"))
    assert np.array_equal(np.concatenate(list(boards)), np.concatenate(list(expected)))
    assert (len(streams), len(set(streams)), boards.fingerprint) == (8, 2, expected.fingerprint)


def test_a_stream_on_two_queues_ends_at_the_first_board_that_it_cannot_find(cuda):
    restarts = find(NumpyBackend(), 10, 200, seed=3)[1]
    search, found = Search(BoardSpec(gpuqueens.Problem(10), 3, batch=4, max_restarts=8), cuda(), Clock()), []
    with pytest.raises(Stop, match="limit of 8 restarts"):
        found.extend(number for block in stream.delivered(search, [range(200)], 200) for number in block.numbers)
    assert found == list(range(next(index for index, used in enumerate(restarts) if used > 8)))


@pytest.mark.parametrize(("threads", "cores", "copiers"), [(None, 3, 3), (2, 16, 2), (None, 64, 8)])
def test_the_copy_threads_keep_to_the_cores_that_may_be_used(monkeypatch, threads, cores, copiers):
    monkeypatch.setattr("gpuqueens.backends.cuda.memory.usable_cores", lambda: cores)
    device = Device(emulator.load(), 0, chunk_bytes=64)
    copied = DeviceMemory(device, threads).to_host(device.upload(np.arange(999)))
    assert (copied.tolist(), len(device._copiers)) == (list(range(999)), copiers)


def test_auto_leaves_the_gpu_out_of_work_that_it_does_slower():
    uniform = ["solve", 1000, "--uniform", "--sweeps", 300, "--format", "none", "--threads", 2]
    assert "backend=native (a GPU gives a uniform board one warp" in on_machine(*uniform).stderr
    for more in (["--count", 3], ["--backend", "cuda"]):
        assert "backend=cuda" in on_machine(*uniform, *more, "--time-limit", 0.01).stderr
    assert "backend=native (the complete engine" in on_machine("solve", 9, "--engine", "complete").stderr


def test_the_emulator_offers_nothing_that_cupy_lacks():
    real, fake = pytest.importorskip("cupy"), emulator.load()
    for name, offered in vars(fake.cuda).items():
        for member in vars(offered) if isinstance(offered, fake.SimpleNamespace) else ():
            assert hasattr(getattr(real.cuda, name), member)
        assert hasattr(real.cuda, name)
    pairs = [(getattr(fake, kind), getattr(real, kind)) for kind in ("ndarray", "RawModule", "RawKernel")]
    for ours, theirs in (*pairs, (fake.Stream, real.cuda.Stream), (fake.Pointer, real.cuda.MemoryPointer)):
        for name, _ in inspect.getmembers(ours, inspect.isfunction):
            assert hasattr(theirs, name)
    assert {"stream", "out"} < set(re.findall(r"\w+", real.ndarray.get.__doc__.splitlines()[0]))


def test_the_launcher_refuses_wrong_arguments(cuda):
    device = cuda().device
    words = device.zeros((4, 4))
    good = {"boards": words, "n": 4, "blocks": 1, "words": 1, "marks": words, "first": 0}
    device.bind("verify", "mark_lines", 1, 32, **good)
    for wrong in (
        {"marks": device.zeros(4, np.uint8)},
        {"marks": words[::2]},
        {"marks": np.zeros(4, np.uint32)},
        {"n": 2**32},
        {"n": 4.0},
        {"extra": 1},
    ):
        with pytest.raises((TypeError, OverflowError)):
            device.bind("verify", "mark_lines", 1, 32, **good | wrong)
    for grid, block in ((0, 32), (1, 33), (1, 512)):
        with pytest.raises(ValueError, match="cannot run as"):
            device.bind("verify", "mark_lines", grid, block, **good)


def test_a_kernel_may_ask_for_much_shared_memory_after_it_ran_with_none(cuda):
    backend, keys = cuda(), keys_of(1)
    for n in (40_000, 10_000):
        assert sorted(backend.annealer.anneal(annealing.for_boards(n, None, 1), keys).columns[0]) == list(range(n))
