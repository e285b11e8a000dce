"""Counting on one GPU, as the `Counter` protocol.

To count by colour, it launches `kernels/colours.cuh` on groups of splits whose tables fit the L2 cache together. To
backtrack, the host splits the tree into prefixes, and `kernels/count.cu` walks the subtrees below them.
"""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.numpy import counter as shallow
from gpuqueens.backends.structs import forest_struct, splits_struct
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.ticks import tick
from gpuqueens.method.colours import Splits
from gpuqueens.method.tree import Prefixes, listed, split

_STACK_BYTES = 64 * 16  # as in the kernel
_MOST_WARPS = 32  # of one multiprocessor, since each is a block
_NODE_BYTES, _COUNT_THREADS = 16, 64  # as in the kernel


class CudaCounter:
    busy_splits = 1

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning

    def table_bytes(self, entries: int) -> int:
        device, tuning = self.device, self.tuning
        parked = device.multiprocessors * device.multiprocessor_shared_bytes
        return max(4 * entries, tuning.table_room(device)) + 2 * parked

    def join(self, splits: Splits) -> Array:
        device, tuning = self.device, self.tuning
        depth = splits.prefix_depth(64) if tuning.join_depth is None else tuning.join_depth
        stride, deepest = int(splits.sizes.max()), max(1, int(splits.lengths.max()) - depth)

        def warps(levels: int) -> int:
            fitting = device.multiprocessor_shared_bytes // (levels * _STACK_BYTES + 1024)
            return device.multiprocessors * min(tuning.join_warps, _MOST_WARPS, fitting)

        most = max(1, min(len(splits), tuning.table_room(device) // (4 * stride), warps(deepest)))
        # Sorting groups the splits with equal numbers of rows, which need equally many stacks. If only a few fit at
        # once, each takes long, and their original order gives a fairer measure of progress.
        order = splits.lengths[:, 0].argsort(kind="stable") if most > 4 else np.arange(len(splits))
        struct = device.upload_struct(splits_struct(splits[order], depth))
        lengths = splits.lengths[order].astype(np.int64)
        arrays = {
            "tables": device.empty(most * stride),
            "parked": device.empty(max(warps(levels) * levels for levels in range(1, deepest + 1)) * _STACK_BYTES // 4),
            "heights": device.empty(32 * warps(1)),
            "slots": device.empty(warps(1)),
            "totals": device.zeros(len(splits), np.uint64),
            "status": device.empty(1 + most, np.uint64),
        }
        for first in range(0, len(splits), most):
            group_size = min(most, len(splits) - first)
            device.fill(arrays["tables"], 0)
            for side, rows in enumerate(lengths[first : first + group_size].T):
                levels, tickets = max(1, int(rows.max()) - depth), 16 ** np.minimum(rows - 1, depth)
                grid = min(warps(levels), group_size * -(-int(tickets.max()) // 32)), 32, levels * _STACK_BYTES
                joining = arrays | {
                    "first": first,
                    "group_size": group_size,
                    "stride": stride,
                    "levels": levels,
                    "steps": tuning.join_steps,
                }
                device.fill(arrays["status"], 0)
                parked, before = 0, -1
                while parked > before:
                    values = {"splits": struct, "joining": joining, "side": side, "resume": int(parked > 0)}
                    device.launch("count", "join_splits", *grid, **values)
                    status = device.download(arrays["status"])
                    parked, before = int(status[0]), parked
                    drawn = np.minimum(status[1 : 1 + group_size] / tickets, 1).sum()
                    tick((first + (side * group_size + drawn) / 2) / len(splits))
        totals = np.empty(len(splits), np.uint64)
        totals[order] = device.download(arrays["totals"])
        return totals

    def count(self, roots: Prefixes) -> int:
        device, tuning = self.device, self.tuning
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

    def complete(self, roots: Prefixes) -> Iterator[Boards]:
        device, tuning = self.device, self.tuning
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
