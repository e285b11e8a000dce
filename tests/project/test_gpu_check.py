"""The scripts that a first run on a GPU rests on, here on the emulator and with stand-in steps."""

import importlib
import json
import os
import subprocess
import sys

import emulator
import pytest
from helpers import ROOT

from gpuqueens import UnavailableError
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.core.errors import OutOfMemoryError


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


@pytest.mark.parametrize(
    ("command", "outcome", "data", "code"),
    [
        (["-c", "pass"], "passed", None, 0),
        (["-c", "print('{ not JSON'); raise SystemExit(4)"], "failed", None, 1),
        (["-c", HALF_DONE, "FILE"], "timed out", [1], 1),
    ],
)
def test_only_a_step_that_ends_well_passes(script, tmp_path, command, outcome, data, code):
    doctor = ("doctor", 30, [sys.executable, "-c", f"print({json.dumps(DOCTOR)!r})"])
    planned = [doctor, ("work", 3, [sys.executable, *command]), ("tool", 1, "it is not installed")]
    assert script("gpu_check").check(planned, tmp_path / "record.json") == code
    record = json.loads((tmp_path / "record.json").read_text())
    assert (record["gpu"], record["passed"], record["steps"]["work"]["data"]) == ("card", not code, data)
    assert [step["outcome"] for step in record["steps"].values()] == ["passed", outcome, "skipped"]


def test_the_limits_fit_the_total(script):
    check = script("gpu_check")
    assert sum(seconds for _, seconds, _ in check.steps("folder")) <= check.TOTAL_SECONDS < 8 * 60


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
    monkeypatch.setattr(speed.gpuqueens, "solve", fail, raising=False)
    with pytest.raises(UnavailableError, match="verification"):
        speed.measure(record, None)
    assert [skip["reason"] for skip in record.data["skipped"]] == ["it does not fit"]


def test_the_sweep_times_every_value_and_notices_a_changed_answer(tmp_path):
    done = on_emulator("sweep", "--tiny", "--json", tmp_path / "sweep.json")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "sweep.json").read_text())["seconds"].keys() == vars(Tuning()).keys()
    edit = ["state.swaps += 1;", "state.swaps += blockDim.x;"]
    assert "changes the answer" in on_emulator("sweep", "--tiny", edit=edit).stderr
