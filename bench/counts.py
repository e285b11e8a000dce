"""Counts n = 12, 13, ... against the published numbers, until one takes too long, and checks the speed targets.

The targets on the host are ratios to baselines that are timed in the same run. Each time is that of a whole command,
less the start of Python.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
from common import print_table

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.numpy.counter import count_leaves
from gpuqueens.core.problem import Problem
from gpuqueens.method import tree

# OEIS A000170.
KNOWN = dict(enumerate([14200, 73712, 365596, 2279184, 14772512, 95815104, 666090624, 4968057848], 12))
KNOWN |= {20: 39029188884, 21: 314666222712, 22: 2691008701644, 23: 24233937684440}

# Must reach, and aim.
NATIVE_OVER_PLAIN_SPLIT = {17: (0.3, 0.12), 18: (0.4, 0.2)}
NUMPY_OVER_BACKTRACKING = (1, 0.3)
H100_SECONDS = (30, 8)  # for n = 22

# NumPy's target is set against backtracking with the symmetries of the four edges divided out. That was measured at
# 0.54 of the time of the package's own backtracking, which uses the mirror alone.
EDGES_OVER_MIRROR = 0.5


def count(n, backend, *more):
    command = [*common.COMMAND, "count", str(n), "--backend", backend, "--json", "-q", *more]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    report, usage = json.loads(process.stdout.read()), os.wait4(process.pid, 0)[2]
    if report["status"] == "error":
        sys.exit(report["exit_code"])
    row = {name: report[name] for name in ("n", "backend", "count", "seconds")}
    return row | {"peak_host_mb": usage.ru_maxrss // 1024, "right": report["count"] == KNOWN[n]}


def best_seconds(n, backend, *more):
    rows = [count(n, backend, *more) for _ in range(2)]
    assert all(row["right"] for row in rows)
    return min(row["seconds"] for row in rows)


def native_targets(record):
    with tempfile.TemporaryDirectory() as folder:
        source, program = common.ROOT / "bench" / "baselines.cpp", Path(folder, "baselines")
        subprocess.run(["g++", "-std=c++17", "-O3", "-march=native", source, "-o", program], check=True)
        for n, bounds in NATIVE_OVER_PLAIN_SPLIT.items():
            theirs, total = subprocess.check_output([program, "colours", str(n)], text=True).split()
            assert int(total) == KNOWN[n]
            ratio = best_seconds(n, "native", "--threads", "2") / float(theirs)
            record.target(f"native, two cores, n = {n}, over the plain split's {float(theirs):.1f} s", ratio, *bounds)


def numpy_target(record):
    began = time.perf_counter()
    assert count_leaves(tree.roots(tree.fewest_trees(tree.usable_squares(Problem(16))))) == KNOWN[16]
    theirs = (time.perf_counter() - began) * EDGES_OVER_MIRROR
    ratio = best_seconds(16, "numpy") / theirs
    record.target(f"NumPy, n = 16, over backtracking's {theirs:.1f} s", ratio, *NUMPY_OVER_BACKTRACKING)


def gpu_target(record):
    row = count(22, "cuda", "--time-limit", str(H100_SECONDS[0] + 1))
    assert row["right"] or row["count"] is None
    if "H100" in (name := choose_backend("cuda")[0].device.name):
        record.target(f"{name}, n = 22, seconds", row["seconds"], *H100_SECONDS)
    else:
        record.skip("the target for n = 22", f"it is for an H100, and this is {name}: {row}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seconds", type=float, default=30, help="for the table, start no count that takes longer")
    parser.add_argument("--no-targets", action="store_true")
    parser.add_argument("--json", type=Path, help="write the record here")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    record, rows = common.Record(options.json), []
    for n in KNOWN:
        rows.append(count(n, options.backend))
        record.note(counts=rows)
        if len(rows) > 1 and rows[-1]["seconds"] * 6 > options.seconds:  # the first also compiles
            break
    print_table(list(rows[0]), [row.values() for row in rows])
    targets = {"cuda": [gpu_target], "native": [native_targets, numpy_target], "numpy": [numpy_target]}
    for target in [] if options.no_targets else targets[rows[0]["backend"]]:
        target(record)
    code = record.finish()
    return code if all(row["right"] for row in rows) else common.WRONG


if __name__ == "__main__":
    sys.exit(main())
