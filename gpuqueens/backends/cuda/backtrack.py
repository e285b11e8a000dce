"""Launches `kernels/count.cu`. The host splits the tree into prefixes, and the GPU walks what is below."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.numpy import backtrack as shallow
from gpuqueens.backends.structs import forest_struct
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.ticks import tick
from gpuqueens.method.tree import Prefixes, listed, split

_NODE_BYTES, _COUNT_THREADS = 16, 64  # as in the kernel


def count_leaves(device: Device, tuning: Tuning, roots: Prefixes) -> int:
    if roots.forest.rows < 2:  # the root's options are the leaves
        return shallow.count_leaves(roots)
    prefixes = split(roots, tuning.prefixes)
    if not len(prefixes):
        return 0
    levels = prefixes.forest.rows - prefixes.depth - 1
    threads = _COUNT_THREADS
    shared = threads * levels * (_NODE_BYTES + 4)
    # The threads stay until the queue is empty, so there are only as many as the GPU holds at once.
    resident = min(16, device.multiprocessor_shared_bytes // (shared + 1024))
    blocks = min(device.multiprocessors * resident, -(-len(prefixes) // threads))
    totals = device.zeros(3, np.uint64)
    launch = device.bind(
        "count",
        "count_leaves",
        blocks,
        threads,
        shared,
        forest=device.upload_struct(forest_struct(prefixes)),
        parked=device.zeros((levels + 1, blocks * threads, _NODE_BYTES // 4)),
        totals=totals,
        bursts=tuning.bursts,
    )
    total = 0
    while True:
        with device.current():
            launch()
        taken, found, busy = map(int, device.download(totals))
        total += found
        if taken >= len(prefixes) and not busy:
            return total
        device.fill(totals[1:], 0)
        tick((min(taken, len(prefixes)) - busy) / len(prefixes))


def list_leaves(device: Device, tuning: Tuning, roots: Prefixes) -> Iterator[Boards]:
    threads = min(tuning.team_threads, 128)

    def tails_of(prefixes: Prefixes) -> tuple[Array, Array]:
        length = prefixes.forest.rows - prefixes.depth
        grid = -(-len(prefixes) // threads), threads, threads * length * _NODE_BYTES
        common = {"forest": device.upload_struct(forest_struct(prefixes)), "counts": device.empty(len(prefixes))}
        device.launch("count", "list_leaves", *grid, firsts=None, tails=None, **common)
        counts = device.download(common["counts"]).astype(np.int64)
        if not counts.any():
            return counts, np.empty((0, length), np.uint8)
        firsts = device.upload(np.cumsum(counts) - counts, np.uint64)
        tails = device.empty((int(counts.sum()), length), np.uint8)
        device.launch("count", "list_leaves", *grid, firsts=firsts, tails=tails, **common)
        return counts, device.download(tails)

    return listed(roots, tails_of)
