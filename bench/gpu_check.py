"""Everything that needs a GPU, in one command of under 8 minutes that installs nothing.

It needs NumPy, click, psutil, pytest, CuPy and g++, and uses compute-sanitizer and the native build if present.
The record names the GPU and a hash of the kernel sources, so it shows which kernels were checked.
"""

import argparse
import contextlib
import datetime
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common

from gpuqueens.backends.cuda import source

KERNEL_TESTS = [
    f"tests/backends/test_kernels_{name}.py" for name in ("descent", "bands", "huge", "others", "anneal", "colours")
]
TOTAL_SECONDS = 478
_BROKEN = ("kernel_failed", "self_test_failed")  # any other problem means that there is no GPU to check


def kernel_hash():
    return hashlib.sha256("".join(map(source.source, source.MODULES)).encode()).hexdigest()


def steps(instances):
    """(name, its share of the seconds, command or why it is skipped). FILE is where a script writes JSON.

    The most telling come first, and none times the host alone.
    """
    python = sys.executable
    tests = [python, "-m", "pytest", "-q", "-rfE", "-m", "slow or not slow", "--device", "gpu", *KERNEL_TESTS]
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
    yield "doctor", 25, [*common.COMMAND, "doctor", "--json"]
    yield "tests", 60, tests
    yield "speed", 80, [python, "bench/gpu_speed.py", "--json", "FILE"]
    yield "host", 70, [python, "bench/gpu_speed.py", "--on-host", "--json", "FILE"]
    yield "sweep", 50, [python, "bench/sweep.py", "--json", "FILE"]
    sizes = [f"1e{power}" for power in range(3, 9)]
    yield "timing", 15, [*common.COMMAND, "bench", "--backend", "cuda", "--json", *sizes]
    some = "whole_searches or constrained_searches or sort_a_band or every_kind or counts_match or lists_match"
    some += " or the_kernel_matches or gpu_joins or every_band or taken_back or marks_of_bands"
    for tool in ("memcheck", "racecheck"):
        # CuPy raises every API error but those of its own probes for attributes that a driver lacks.
        checked = [sanitizer, "--tool", tool, "--report-api-errors", "no", "--error-exitcode", "9"]
        command = [*checked, *tests, "--no-pool", "-k", some]
        yield tool, 35, command if sanitizer else "compute-sanitizer was not found"
    yield "counts", 30, [python, "bench/counts.py", "--backend", "cuda", "--seconds", "0", "--json", "FILE"]
    on_gpu = ["--backend", "cuda", "--json", "FILE"]
    yield "estimates", 18, [python, "bench/estimates.py", "--only", "speed", "--seconds", "5", *on_gpu]
    # One warp anneals a board, so many smaller boards take far less time than a few of n = 1e5.
    sizes = ["--only", "small", "density", "--density", "320", "--density-n", "10000"]
    yield "uniform", 30, [python, "bench/uniform.py", *sizes, *on_gpu]
    hard = [python, "bench/constrained.py", instances, "--backend", "cuda", "--hard-only", "--no-cp-sat"]
    yield "constrained", 25, [*hard, "--json", "FILE"] if instances else "no --instances folder was given"


def run(command, seconds, partly):
    """Calls partly(data) each second with what the step has written so far, and returns its record."""
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w") as log:
        file = Path(folder, "results.json")

        def results():
            return json.loads(file.read_text()) if file.exists() else None

        given, command = command, [file if word == "FILE" else word for word in command]
        process = subprocess.Popen(command, cwd=common.ROOT, stdout=log, stderr=log, start_new_session=True)
        try:
            while process.poll() is None and time.monotonic() - began < seconds:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                partly(results())
            outcome = {None: "timed out", 0: "passed", common.TOO_SLOW: "too slow"}.get(process.poll(), "failed")
            if outcome == "too slow" and "FILE" not in given:  # only our benchmarks mean that by their exit code
                outcome = "failed"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output, data = Path(log.name).read_text(errors="replace"), results()
    print(output[-3000:], flush=True)
    for line in output.splitlines():
        with contextlib.suppress(ValueError):
            data = data or (json.loads(line) if line.startswith("{") else None)
    record = {"outcome": outcome, "seconds": round(time.monotonic() - began, 1), "data": data}
    if failing := re.findall(r"^(?:FAILED|ERROR) (\S+::.+?)(?: - .*)?$", output, re.MULTILINE):
        record["failing_tests"] = failing
    return record if data and outcome == "passed" else record | {"last_line": output.strip().rpartition("\n")[2]}


def check(planned, output):
    """Runs the steps, of which the first is doctor, and returns the exit code.

    A step has its own seconds, and all that earlier steps have left unused.
    """
    deadline = time.monotonic()
    done = {name: {"outcome": "not run"} for name, *_ in planned}
    record = {"date": str(datetime.date.today()), "machine": common.machine(), "kernel_sha256": kernel_hash()}
    record |= {"gpu": None, "passed": False, "right": False, "steps": done}
    for name, seconds, command in planned:
        print(f"== {name}", flush=True)

        def partly(data, name=name):
            if data:
                done[name] = {"outcome": "running", "data": data}
                common.save(output, record)

        if isinstance(command, str):
            done[name] = {"outcome": "skipped", "why": command}
        else:
            deadline += seconds
            done[name] = run(command, deadline - time.monotonic(), partly)
        if name == "doctor" and (report := done[name]["data"]):
            if not report["gpus"] and report["problem"] not in _BROKEN:
                print(f"no GPU to check, so no record is written: {report['cause']}")
                return 4
            record["gpu"] = report["gpus"][0]["name"] if report["gpus"] else None
            report["kernel_cache"] = report["remedy"] = report["native"]["remedy"] = None  # paths of this machine
        common.save(output, record)
    outcomes = {step["outcome"] for step in done.values()}
    record["passed"], record["right"] = outcomes <= {"passed", "skipped"}, outcomes <= {"passed", "skipped", "too slow"}
    common.save(output, record)
    for name, step in done.items():
        print(f"{name:12}{step['outcome']} {step.get('why', '')}", *step.get("failing_tests", ()), sep="\n    ")
    return 0 if record["passed"] else common.TOO_SLOW if record["right"] else common.WRONG


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu_record.json"))
    parser.add_argument("--instances", type=os.path.abspath, help="the folder that constrained.py takes")
    names = [name for name, *_ in steps(None)]
    parser.add_argument("--only", nargs="+", choices=names, help="run just these after doctor, with all the time")
    options = parser.parse_args()
    planned = [step for step in steps(options.instances) if step[0] in ("doctor", *(options.only or names))]
    stretch = TOTAL_SECONDS / sum(seconds for _, seconds, command in planned if not isinstance(command, str))
    return check([(name, seconds * stretch, command) for name, seconds, command in planned], options.output)


if __name__ == "__main__":
    sys.exit(main())
