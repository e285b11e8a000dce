"""What a solve costs on a GPU in things that can be counted without one. Nothing here is a time.

Launches, waits and memory come from the real launch code on the CPU emulator; probes come from the
NumPy back end, which makes the same ones.
"""

import argparse
import sys

import common
import numpy as np
from common import print_table

sys.path.insert(0, str(common.ROOT / "tests"))

import emulator

from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.place import Placement
from gpuqueens.core.problem import Problem
from gpuqueens.core.watch import Watch
from gpuqueens.method import plans, rng
from gpuqueens.search.job import Job
from gpuqueens.search.winners import Search


def counted(n):
    cupy = emulator.load(memory=80 << 30, multiprocessors=1)
    Search(Job(Problem(n), seed=1), CudaBackend(Device(cupy, 0)), Watch()).find(0, 1)
    restarts = NumpyBackend(work=1).start(plans.descent(n), rng.restart_keys(1, np.zeros(1, int), np.zeros(1, int)))
    placement, probes = restarts.stage, 0
    while isinstance(restarts.stage, Placement) and len(placement.boards):
        rounds, width = placement.rounds, len(placement.rows)
        restarts.advance()
        probes += width * (placement.rounds - rounds)
    launches, waits, peak = (cupy.COUNTS[name] for name in ("launches", "waits", "peak_bytes"))
    return f"{n:,}", f"{probes / n:.2f}", placement.rounds, placement.waiting[0], launches, waits, f"{peak / n:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=float, nargs="*", default=[1e3, 1e4, 1e5, 1e6, 1e7, 1e8])
    header = ["n", "probes a queen", "rounds", "rows left to repair", "launches", "waits", "device bytes a queen"]
    print_table(header, [counted(int(n)) for n in parser.parse_args().sizes])


if __name__ == "__main__":
    main()
