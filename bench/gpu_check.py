"""Everything that needs a GPU, in one command of under 8 minutes that installs nothing.

It needs NumPy, click, psutil, pytest, CuPy and g++, and uses compute-sanitizer and OR-Tools if present.
The record names the GPU and a hash of the kernel sources, so it shows which kernels were checked.
"""

import argparse
import datetime
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common

from gpuqueens.backends.cuda import source

TOTAL_SECONDS = 465
KERNEL_TESTS = ["tests/test_kernels_descent.py", "tests/test_kernels_others.py"]


def kernel_hash():
    return hashlib.sha256("".join(map(source.source, source.MODULES)).encode()).hexdigest()


def steps(instances):
    """(name, the most seconds it may take, command or why it is skipped). FILE is where a script writes JSON."""
    python, tests = sys.executable, [sys.executable, "-m", "pytest", "-q", "-x", "--device", "gpu", *KERNEL_TESTS]
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
    yield "doctor", 40, [*common.COMMAND, "doctor", "--json"]
    yield "tests", 80, tests
    yield (
        "timing",
        70,
        [*common.COMMAND, "bench", "--backend", "cuda", "--json", *(f"1e{power}" for power in range(3, 10))],
    )
    for tool in ("memcheck", "racecheck"):
        checked = [
            *tests,
            "--no-pool",
            "-k",
            "whole_searches or constrained_searches or verifier_finds or counts_match or lists_match",
        ]
        command = [sanitizer, "--tool", tool, "--error-exitcode", "9", *checked]
        yield tool, 70, command if sanitizer else "compute-sanitizer was not found"
    yield "compare", 130, [python, "bench/compare.py", "--largest", "1e7", "--repeats", "1", "--json", "FILE"]
    yield "counts", 50, [python, "bench/counts.py", "--backend", "cuda", "--seconds", "12", "--json", "FILE"]
    hard = [python, "bench/constrained.py", instances, "--backend", "cuda", "--hard-only", "--json", "FILE"]
    yield "constrained", 90, hard if instances else "no --instances folder was given"


def run(command, seconds):
    began = time.monotonic()
    with tempfile.NamedTemporaryFile("r") as file, tempfile.TemporaryFile("w+") as log:
        command = [file.name if word == "FILE" else word for word in command]
        process = subprocess.Popen(command, cwd=common.ROOT, stdout=log, stderr=log, start_new_session=True)
        try:
            outcome = "failed" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            outcome = "timed out"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read()
        data = file.read() or next((line for line in output.splitlines() if line.startswith("{")), "null")
    print(output[-3000:], flush=True)
    record = {"outcome": outcome, "seconds": round(time.monotonic() - began, 1), "data": json.loads(data)}
    return record if record["data"] else record | {"last_line": output.strip().rpartition("\n")[2]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu_record.json"))
    parser.add_argument("--instances", type=os.path.abspath, help="the folder that constrained.py takes")
    parser.add_argument("--only", nargs="+", metavar="STEP", help="run just these steps, after doctor")
    options = parser.parse_args()
    deadline, done = time.monotonic() + TOTAL_SECONDS, {}
    record = {"date": str(datetime.date.today()), "machine": common.machine(), "kernel_sha256": kernel_hash()}
    for name, seconds, command in steps(options.instances):
        seconds = min(seconds, deadline - time.monotonic())
        if options.only and name not in ("doctor", *options.only):
            continue
        print(f"== {name}", flush=True)
        if isinstance(command, str) or seconds < 5:
            done[name] = {"outcome": "skipped", "why": command if isinstance(command, str) else "out of time"}
        else:
            done[name] = run(command, seconds)
        report = done["doctor"]["data"] or {"gpus": [], "cause": "doctor gave no report"}
        if not report["gpus"]:
            print(f"no GPU to check, so no record is written: {report['cause']}")
            return 4
        report["kernel_cache"] = None  # a path of this machine
        options.output.write_text(
            json.dumps(record | {"gpu": report["gpus"][0]["name"], "steps": done}, indent=1) + "\n"
        )
    for name, step in done.items():
        print(f"{name:12}{step['outcome']} {step.get('why', '')}")
    return any(step["outcome"] in ("failed", "timed out") for step in done.values())


if __name__ == "__main__":
    sys.exit(main())
