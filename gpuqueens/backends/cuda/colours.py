"""Launches `kernels/colours.cuh`: a batch of splits at a time, whose tables fit the L2 cache together."""

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.structs import splits_struct
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.colours import Splits

_STACK_BYTES = 64 * 16  # as in the kernel
_MOST_WARPS = 32  # of one multiprocessor, since each is a block


def table_bytes(device: Device, tuning: Tuning, entries: int) -> int:
    parked = device.multiprocessors * device.multiprocessor_shared_bytes
    return max(4 * entries, tuning.table_room(device)) + 2 * parked


def join(device: Device, tuning: Tuning, splits: Splits) -> Array:
    depth = splits.prefix_depth(64) if tuning.join_depth is None else tuning.join_depth
    stride, deepest = int(splits.sizes.max()), max(1, int(splits.lengths.max()) - depth)

    def warps(levels: int) -> int:
        fitting = device.multiprocessor_shared_bytes // (levels * _STACK_BYTES + 1024)
        return device.multiprocessors * min(tuning.join_warps, _MOST_WARPS, fitting)

    most = max(1, min(len(splits), tuning.table_room(device) // (4 * stride), warps(deepest)))
    # Sorting groups the splits with equal numbers of rows, which need equally many stacks. If only a few fit at once,
    # each takes long, and their original order gives a fairer measure of progress.
    order = splits.lengths[:, 0].argsort(kind="stable") if most > 4 else np.arange(len(splits))
    struct, lengths = device.upload_struct(splits_struct(splits[order], depth)), splits.lengths[order].astype(np.int64)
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
