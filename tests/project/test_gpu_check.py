"""The scripts that a first run on a GPU rests on, here on the emulator and with stand-in steps."""

import importlib
import json
import os
import subprocess
import sys

import emulator
import pytest
from band_checks import PLANS, band_history, numpy_history
from helpers import ROOT, find

import gpuqueens
from gpuqueens import UnavailableError
from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.method import tree


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))  # the scripts add to it
    return importlib.import_module


def on_emulator(name, *arguments, **machine):
    command = [sys.executable, f"bench/{name}.py", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=emulator.environment(**machine), capture_output=True, text=True)


DOCTOR = {"gpus": [{"name": "card"}], "problem": None, "native": {}}
HALF_DONE = "import sys, time, pathlib; pathlib.Path(sys.argv[1]).write_text('[1]'); time.sleep(60)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "outcome", "data", "code"),
    [
        (["-c", "pass"], "passed", None, 0),
        (["-c", "print('{ not JSON'); raise SystemExit(4)"], "failed", None, 1),
        (["-c", "raise SystemExit(3)", "FILE"], "too slow", None, 3),
        (["-c", "raise SystemExit(3)"], "failed", None, 1),
        (["-c", HALF_DONE, "FILE"], "timed out", [1], 1),
    ],
)
def test_only_a_step_that_ends_well_passes(script, tmp_path, command, outcome, data, code):
    doctor = ("doctor", 2, [sys.executable, "-c", f"print({json.dumps(DOCTOR)!r})"])
    planned = [doctor, ("work", 3, [sys.executable, *command]), ("tool", 1, "it is not installed")]
    assert script("gpu_check").check(planned, tmp_path / "record.json") == code
    record = json.loads((tmp_path / "record.json").read_text())
    assert (record["gpu"], record["passed"], record["steps"]["work"]["data"]) == ("card", not code, data)
    assert record["right"] == (code != 1)
    assert [step["outcome"] for step in record["steps"].values()] == ["passed", outcome, "skipped"]


def test_unused_time_goes_to_later_steps_and_every_failing_test_is_named(script, tmp_path):
    (tests := tmp_path / "test_two.py").write_text("def test_a(): assert 0\ndef test_b(): assert 0\n")
    command = next(command for name, _, command in script("gpu_check").steps(None) if name == "tests")
    doctor = ("doctor", 60, [sys.executable, "-c", f"print({json.dumps(DOCTOR)!r})"])
    script("gpu_check").check([doctor, ("work", 0, [*command[: command.index("--device")], tests])], tmp_path / "a")
    step = json.loads((tmp_path / "a").read_text())["steps"]["work"]
    assert (step["outcome"], [name[-6:] for name in step["failing_tests"]]) == ("failed", ["test_a", "test_b"])


def test_a_wrong_result_is_told_from_a_missed_speed(script):
    common = script("common")
    record, codes = common.Record(None), []
    for figure, of_speed in ((1, True), (3, True), (3, False)):
        record.target("work", figure, 2, 1, of_speed=of_speed)
        codes.append(record.finish())
    assert codes == [0, common.TOO_SLOW, common.WRONG]


@pytest.mark.parametrize("host", ["native", "numpy"])
def test_the_host_checks_the_devices_bands_with_either_verifier(script, monkeypatch, host):
    speed, bands = script("gpu_speed"), gpuqueens.solve_bands
    monkeypatch.setattr(speed, "host_backend", lambda: choose_backend(host))
    monkeypatch.setattr(gpuqueens, "solve_bands", lambda n, seed, backend: bands(n, seed=seed), raising=False)
    assert speed.check_on_host(600_000) == gpuqueens.solve(600_000, seed=1).fingerprint
    monkeypatch.setattr(gpuqueens, "solve_bands", lambda n, **options: ((top, band[::-1]) for top, band in bands(n)))
    with pytest.raises(AssertionError, match="the host finds an attack"):
        speed.check_on_host(600_000)


def test_the_sweeps_numbers_of_prefixes_give_different_work(script):
    sweep = script("sweep")
    wanted = [Tuning().prefixes, *sweep.CANDIDATES["prefixes"][1]]
    depths = {tree.split(sweep.backtracked(sweep.BACKTRACKED_N), each).depth for each in wanted}
    assert len(depths) == len(wanted)


@pytest.mark.slow
def test_the_compiled_kernels_make_the_same_board_and_are_counted():
    pytest.importorskip("cupy", reason="NVRTC comes with the extra cuda12 or cuda13")
    cupy, name = emulator.load(ptx=True), list(PLANS)[1]
    backend = CudaBackend(Device(cupy, 0))
    assert (band_history(backend, PLANS[name]), find(backend, 100)) == (numpy_history(name), find(NumpyBackend(), 100))
    assert 2 < cupy.COUNTS["place_zones", "global_atomics"] / (7 * PLANS[name].height) < 2.5


def test_the_limits_fit_the_total(script):
    check = script("gpu_check")
    assert sum(seconds for _, seconds, _ in check.steps("folder")) <= check.TOTAL_SECONDS < 8 * 60


@pytest.mark.slow
@pytest.mark.parametrize(("machine", "code"), [({"gpus": 0}, 4), ({"fail_after": [0, 719]}, 1)])
def test_a_broken_gpu_is_recorded_and_a_missing_one_is_not(tmp_path, machine, code):
    done = on_emulator("gpu_check", "--only", "speed", "--output", tmp_path / "record.json", **machine)
    assert (done.returncode, (tmp_path / "record.json").exists()) == (code, code == 1)


def test_only_memory_is_a_reason_to_skip(script, monkeypatch):
    speed, record = script("gpu_speed"), script("common").Record(None)
    faults = iter([OutOfMemoryError("it does not fit"), UnavailableError("it failed verification")])

    def fail(n, **options):
        raise next(faults)

    monkeypatch.setattr(speed, "stream_seconds", lambda *arguments: 1)
    monkeypatch.setattr(speed, "on_device", fail)
    monkeypatch.setattr(speed, "kept_nowhere", fail)
    with pytest.raises(UnavailableError, match="verification"):
        speed.measure(record)
    assert [skip["reason"] for skip in record.data["skipped"]] == ["it does not fit"]


@pytest.mark.slow
def test_the_sweep_times_every_value_and_notices_a_changed_answer(tmp_path):
    done = on_emulator("sweep", "--tiny", "--json", tmp_path / "sweep.json")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "sweep.json").read_text())["seconds"].keys() == vars(Tuning()).keys()
    edit = ["if (plan.partners < plan.free) origin =", "if (blockDim.x == 32) origin ="]
    assert "changes the answer" in on_emulator("sweep", "--tiny", edit=edit).stderr
