"""Launches `kernels/count.cu`. The host splits the tree into prefixes, and the GPU walks what is below."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.numpy import backtrack as shallow
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.method.tree import Prefixes, walk

_NODE_BYTES, _COUNT_THREADS = 16, 64  # as in the kernel
_SMALL_SUBTREE = 11  # rows; splitting further would cost the host more than it saves the GPU
_LISTED_ROWS = 9  # a listing thread walks its subtree to the end, so it must be small
_CHUNK = 1 << 15  # nodes that the host expands at a time


def _forest(device: Device, prefixes: Prefixes) -> dict[str, Any]:
    return {
        "allowed": device.upload(prefixes.forest.allowed),
        "weights": device.upload(prefixes.forest.weights),
        "prefixes": device.upload(prefixes.nodes),
        "count": len(prefixes),
        "depth": prefixes.depth,
        "rows": prefixes.forest.rows,
    }


def _split(roots: Prefixes, wanted: int, tick: Tick) -> Prefixes:
    prefixes, rows = roots, roots.forest.rows
    while 0 < len(prefixes) < wanted and rows - prefixes.depth > _SMALL_SUBTREE:
        parts = []
        for part, _ in walk(prefixes, prefixes.depth + 1, _CHUNK):
            parts.append(part.nodes)
            tick(0.0)
        prefixes = Prefixes(roots.forest, prefixes.depth + 1, np.concatenate(parts, axis=1))
    return prefixes


def count_leaves(device: Device, tuning: Tuning, roots: Prefixes, tick: Tick) -> int:
    if roots.forest.rows < 2:  # the root's options are the leaves
        return shallow.count_leaves(roots, tick)
    prefixes = _split(roots, tuning.prefixes, tick)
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
        forest=_forest(device, prefixes),
        parked=device.zeros((levels + 1, blocks * threads, _NODE_BYTES // 4)),
        totals=totals,
        bursts=tuning.bursts,
    )
    total = 0
    while True:
        launch()
        taken, found, busy = map(int, device.download(totals))
        total += found
        if taken >= len(prefixes) and not busy:
            return total
        device.clear(totals[1:])
        tick((min(taken, len(prefixes)) - busy) / len(prefixes))


def list_leaves(device: Device, tuning: Tuning, roots: Prefixes, tick: Tick) -> Iterator[Boards]:
    depth = max(0, roots.forest.rows - _LISTED_ROWS)
    length, threads = roots.forest.rows - depth, min(tuning.team_threads, 128)
    for prefixes, done in walk(roots, depth, _CHUNK):
        tick(done)
        if not len(prefixes):
            continue
        grid = -(-len(prefixes) // threads), threads, threads * length * _NODE_BYTES
        common = {"forest": _forest(device, prefixes), "counts": device.empty(len(prefixes))}
        device.launch("count", "list_leaves", *grid, firsts=None, tails=None, **common)
        counts = device.download(common["counts"]).astype(np.int64)
        if not counts.any():
            continue
        firsts = device.upload(np.cumsum(counts) - counts, np.uint64)
        tails = device.empty((int(counts.sum()), length), np.uint8)
        device.launch("count", "list_leaves", *grid, firsts=firsts, tails=tails, **common)
        assert prefixes.paths is not None
        yield np.hstack([np.repeat(prefixes.paths, counts, axis=0), device.download(tails)], dtype=np.uint32)
