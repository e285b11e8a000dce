"""Two Dask workers against one, on NumPy: whole commands, cluster start-up included."""

import argparse
import statistics
import subprocess
import sys

import common

from gpuqueens.diagnostics.timing import seconds_of, stream_seconds

N, TARGET = 1000, 1.6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=70, help="the length of the job on one worker")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    count = round(options.seconds * 8000 / stream_seconds(N, 8000, "numpy"))
    job = [*common.COMMAND, "solve", str(N), "--count", str(count), "--backend", "numpy", "--format", "none", "-q"]
    print(f"{common.machine()}\n\n{count} boards of n = {N}")
    ratios = []
    for _ in range(options.repeats):
        one, two = (seconds_of(lambda w=w: subprocess.run([*job, "--workers", w], check=True)) for w in "12")
        ratios.append(one / two)
        print(f"one worker {one:.1f} s, two workers {two:.1f} s: {ratios[-1]:.2f} x", flush=True)
    ratio = statistics.median(ratios)
    print(f"median {ratio:.2f} x; the target of {TARGET} x is {common.verdict(ratio >= TARGET)}")
    return ratio < TARGET


if __name__ == "__main__":
    sys.exit(main())
