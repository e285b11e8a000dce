"""Times this checkout side by side with an earlier release, and checks the targets for speed and memory.

Install the release in an environment of its own, and give that environment's Python:

    git worktree add ../old e0ddf95 && python3 -m venv ../old/env && ../old/env/bin/pip install ../old
    python bench/against_release.py ../old/env/bin/python

Each has a process of its own, and they take turns, so that a noisy machine slows them alike. A figure is the median
of the ratios of such turns. Every time includes verification, and the whole boards on the host.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import common

# It uses only the public interface, so that any release can run it. Each line that it reads is one piece of work.
TIMER = """
import sys, time, numpy, gpuqueens
for line in sys.stdin:
    backend, n, count, presets, seed = line.split()
    n, count, options = int(n), int(count), {"backend": backend, "seed": int(seed)}
    if float(presets):
        rows = numpy.flatnonzero(numpy.random.default_rng(1).random(n) < float(presets))
        columns = numpy.where(rows < n // 2, 2 * rows + 1, 2 * rows - n)  # part of a solution, unless n % 6 == 2
        n = gpuqueens.Problem(n, queens=numpy.column_stack([rows, columns]))
    began = time.perf_counter()
    assert sum(map(len, gpuqueens.solve_many(n, count, **options))) == count
    print(time.perf_counter() - began, flush=True)
"""

# The back end, n, boards and share of preset queens; then the ratio to reach, and the aim.
WORK = [
    *(("native", n, 1, 0, 0.85, 0.5) for n in (10**8, 10**9)),
    *(("native", n, 10**7 // n, 0, 0.8, 0.5) for n in (100, 1000)),
    *(("native", n, 10**7 // max(n, 100), 0, 1, 1) for n in (8, 30, 10**4, 10**5, 10**6)),
    *(("native", n, 1, 0, 1, 1) for n in (1000, 10**4, 10**5, 3 * 10**5, 10**6, 3 * 10**6, 10**7)),
    *(("native", n, 1, 0.1, 1, 1) for n in (10**6, 10**7)),
    *(("numpy", n, 10**6 // max(n, 100), 0, 1, 1) for n in (8, 100, 1000, 10**5)),
    *(("numpy", n, 1, 0, 1, 1) for n in (1000, 10**5, 3 * 10**5, 10**6, 10**7, 10**8)),
]


def timer(python, folder, environment):
    process = subprocess.Popen(
        [python, "-c", TIMER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment
    )

    def seconds(*work):
        print(*work, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return seconds


def side_by_side(ours, theirs, work, budget):
    """The median seconds of each, and the median ratio, from turns that take about `budget` seconds in all."""
    turns = []
    while len(turns) < 3 or (sum(map(sum, turns)) < budget and len(turns) < 201):
        order = 1 if len(turns) % 2 else -1
        turns.append([run(*work, len(turns)) for run in (ours, theirs)[::order]][::order])
    return *map(statistics.median, zip(*turns, strict=True)), statistics.median(new / old for new, old in turns)


def peak_bytes(command, stdin=None, stdout=subprocess.DEVNULL):
    """Starts a command. The function returned waits for it, and gives its peak resident memory."""
    process = subprocess.Popen([*common.COMMAND, *map(str, command)], stdin=stdin, stdout=stdout)

    def wait():
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"{command} failed"
        return usage.ru_maxrss * 1024

    return process, wait


def memory(record, n, folder):
    board, solve = Path(folder, "board.npy"), ["solve", n, "--backend", "native", "-q"]
    record.target(f"solve {n:.0e} to a file: bytes a queen", peak_bytes([*solve, "-o", board])[1]() / n, 1.5, 1.0)
    record.target(f"verify {n:.0e} from a file: bytes a queen", peak_bytes(["verify", board])[1]() / n, 1, 1)
    board.unlink()
    writer, written = peak_bytes([*solve, "--format", "npy", "-o", "-"], stdout=subprocess.PIPE)
    read = peak_bytes(["verify", "-"], stdin=writer.stdout)[1]
    record.target(f"solve {n:.0e} to a pipe: bytes a queen", written() / n, 1.5, 1.0)
    record.target(f"verify {n:.0e} from a pipe: bytes a queen", read() / n, 1, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=os.path.abspath, help="one that has the earlier release")
    parser.add_argument("--largest", type=float, default=1e9, help="the most queens in one board; 1e9 needs 6 GB")
    parser.add_argument("--backend", choices=["native", "numpy"], help="only this one")
    parser.add_argument(
        "--seconds", type=float, default=4, help="for each piece of work, which has three turns or more"
    )
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    options = parser.parse_args()
    record, rows = common.Record(options.json, machine=common.machine()), []
    with tempfile.TemporaryDirectory() as folder:
        ours = timer(sys.executable, folder, os.environ)
        theirs = timer(options.python, folder, os.environ | {"PYTHONPATH": ""})
        for backend, n, count, presets, must, aim in WORK:
            if n <= options.largest and options.backend in (None, backend):
                *seconds, ratio = side_by_side(ours, theirs, (backend, n, count, presets), options.seconds)
                name = f"{backend}, {count:,} of n = {n:,}" + (f", {presets:.0%} preset" if presets else "")
                rows.append([name, *(f"{each / n / count * 1e9:.1f}" for each in seconds), f"{ratio:.2f}"])
                record.target(f"{name}: time over the release's", ratio, must, aim)
        common.print_table(["work", "ns a queen", "the release's", "ratio"], rows)
        if options.largest >= 10**9 and options.backend != "numpy":
            memory(record, 10**9, folder)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
