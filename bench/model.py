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
from gpuqueens.backends.cuda.verify import band_shift
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.clock import Clock
from gpuqueens.core.problem import Problem
from gpuqueens.method import plans, rng
from gpuqueens.search.job import Job
from gpuqueens.search.search import Search


def played(n):
    """Probes, claims, rounds and rows left."""
    placement = NumpyBackend().searcher.start(plans.descent(n), rng.restart_keys(1, *np.zeros((2, 1), int))).stage
    claim, claims, probes = placement.sums.claim, [], 0
    placement.sums.claim = lambda index, pause: claims.append(len(index)) or claim(index, pause)
    while len(placement.boards):
        probes += placement.step()
    return probes / n, sum(claims) / n, placement.rounds, placement.waiting[0]


def memory_bytes(n, probes, claims):
    """To and from main memory for each queen of a board far larger than the cache, if every window stays in it."""
    slots = probes * (13 + 9 + 1 + 13 + 25) + claims * 0.1 * 64  # by phase; and a sector out and back for each loser
    diagonals = probes * 8 * (1 + 2 + 1)  # 8 bytes a slot: read to probe, changed to claim, read to settle
    verifier = 4 + 16 + 2 * 3 / 8 * n / 2 ** band_shift(n, 25 << 18)  # the board, its sorted queens, and a sweep a band
    return slots + diagonals + 64 + verifier  # an entry of the board costs a sector in and out


def counted(n):
    cupy = emulator.load(memory=80 << 30, multiprocessors=1)
    next(Search(Job(Problem(n), seed=1), CudaBackend(Device(cupy, 0)), Clock()).find(0, 1))
    probes, claims, rounds, left = played(n)
    launches, waits, peak = (cupy.COUNTS[name] for name in ("launches", "waits", "peak_bytes"))
    return f"{n:,}", f"{probes:.2f}", f"{claims:.2f}", rounds, left, launches, waits, f"{peak / n:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=float, nargs="*", default=[1e3, 1e4, 1e5, 1e6, 1e7])
    sizes = [int(n) for n in parser.parse_args().sizes]
    header = ["n", "probes a queen", "claims a queen", "rounds", "rows left to repair", "launches", "waits"]
    print_table([*header, "device bytes a queen"], [counted(n) for n in sizes])
    probes, claims, *_ = played(max(sizes))
    # Two diagonals for each probe and claim; a tenth of the claims clear theirs again; three lines to verify.
    print(f"L2 cache, a queen: {2 * probes + 2 * claims:.1f} reads, {2 * claims + 3 * (claims - 1) + 3:.1f} atomics")
    for n in (10**9, 2**32 - 1):
        print(f"main memory, a queen, at n = {n}: {memory_bytes(n, probes, claims):.0f} bytes")


if __name__ == "__main__":
    main()
