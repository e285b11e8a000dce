"""What a solve costs on a GPU in things that can be counted without one. Only the last figure is a time, of the host's.

The real launch code drives NVRTC's PTX for sm_90 on the CPU emulator, which counts what every thread executes.
"""

import argparse
import sys
import timeit
from types import SimpleNamespace

import common
from common import print_table

sys.path.insert(0, str(common.ROOT / "tests"))

import emulator

from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.core.problem import Problem
from gpuqueens.jobs.boards import BoardJob
from gpuqueens.method.bands import bands
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search import sizing
from gpuqueens.search.spec import BoardSpec

VERIFYING = ("mark_in_block", "mark_lines", "sort_band", "mark_band")
KINDS = ("instructions", "global_loads", "global_stores", "global_atomics")
MOST = {"instructions": 480, "global_loads": 27}  # for each queen of a board of several bands, in the search


def counted(n, record):
    cupy, count = emulator.load(memory=80 << 30, multiprocessors=1, ptx=True), max(1, 20_000 // n)
    spec, sink = BoardSpec(Problem(n), 1, count), BoardSink(count, needs_boards=False)
    Run(BoardJob(spec), Settings(), lambda: sink, backend=CudaBackend(Device(cupy, 0))).finish()
    counts = {key: value / n / count for key, value in cupy.COUNTS.items() if isinstance(key, tuple)}
    search = {kind: sum(v for key, v in counts.items() if key[1] == kind and key[0] not in VERIFYING) for kind in KINDS}
    verifier = sum(counts.get((kernel, "instructions"), 0) for kernel in VERIFYING)
    for kind, most in MOST.items() if spec.in_bands else ():
        record.target(f"{kind.replace('_', ' ')} a queen, n = {n:,}", search[kind], most, most)
    figures = f"{search['instructions']:.0f}", *(f"{search[kind]:.1f}" for kind in KINDS[1:]), f"{verifier:.0f}"
    return f"{n:,}", *figures, cupy.COUNTS["launches"], cupy.COUNTS["waits"]


def launch_microseconds():
    """Our part of launching a band's kernel, with a kernel that does nothing in CuPy's place."""
    cupy = emulator.load()
    cupy.RawModule.get_function = lambda module, name: lambda grid, block, arguments, shared_mem: None
    placer = CudaBackend(Device(cupy, 0)).searcher.band_placer(bands(10**6))
    columns = SimpleNamespace(**vars(placer.taken))
    return min(timeit.repeat(lambda: placer._place(columns, 1, 2, 2**63, 0), number=10_000, repeat=9)) * 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=float, nargs="*", default=[1e3, 1e5, 1e6, 1e7])
    record = common.Record(None)
    header = ["n", "instructions", "global loads", "global stores", "global atomics", "the verifier's instructions"]
    print_table([*header, "launches", "waits"], [counted(int(n), record) for n in parser.parse_args().sizes])
    backend = CudaBackend(Device(emulator.load(), 0))
    record.target("device bytes a queen, n = 1e9, by the plan", sizing.plain_bytes(10**9, backend) / 1e9, 1.5, 1.0)
    record.target("microseconds of a launch before CuPy has it", launch_microseconds(), 3, 2)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
