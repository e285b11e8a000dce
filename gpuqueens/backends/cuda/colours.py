"""Launches `kernels/colours.cuh`: a batch of splits at a time, whose tables fit the L2 cache together."""

from dataclasses import dataclass

import numpy as np

from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.structs import splits_struct
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.colours import Splits

_STACK_BYTES = 64 * 16  # as in the kernel
_MOST_WARPS = 32  # of one multiprocessor, since each is a block


@dataclass(frozen=True)
class JoinTuning:
    """None of it changes a result. The defaults are reasoned from the H100's data sheet, not measured."""

    table_bytes: int | None = None  # of the tables in use at once, unless one alone has more; by default, a third of L2
    warps: int = _MOST_WARPS  # for each multiprocessor, if its shared memory holds their stacks
    depth: int | None = None  # of the prefixes; by default, it gives a warp some dozens
    steps: int = 1 << 16  # of 32 nodes each, that a warp makes in a launch

    def table_room(self, device: Device) -> int:
        return device.l2_bytes // 3 if self.table_bytes is None else self.table_bytes


def table_bytes(device: Device, tuning: JoinTuning, entries: int) -> int:
    parked = device.multiprocessors * device.multiprocessor_shared_bytes
    return max(4 * entries, tuning.table_room(device)) + 2 * parked


def join(device: Device, tuning: JoinTuning, splits: Splits, tick: Tick) -> Array:
    depth = min(max(splits.free // 2 - 7, 2), 7) if tuning.depth is None else tuning.depth
    levels = np.maximum(splits.lengths.astype(np.int64) - depth, 1)
    stride = int(splits.sizes.max())

    def warps(levels: int) -> int:
        fitting = device.multiprocessor_shared_bytes // (levels * _STACK_BYTES + 1024)
        return device.multiprocessors * min(tuning.warps, _MOST_WARPS, fitting)

    most = max(1, min(len(splits), tuning.table_room(device) // (4 * stride), warps(int(levels.max()))))
    # Splits with as many rows are about as much work. Where each takes long, their own order gives the fairer progress.
    order = splits.lengths[:, 0].argsort(kind="stable") if most > 4 else np.arange(len(splits))
    splits, levels = splits[order], levels[order]
    struct = device.upload_struct(splits_struct(splits, depth))
    stacks = max(warps(count) * count for count in range(1, int(levels.max()) + 1))
    arrays = {
        "tables": device.empty(most * stride),
        "parked": device.empty(stacks * _STACK_BYTES // 4),
        "heights": device.empty(32 * warps(1)),
        "turns": device.empty(warps(1)),
        "totals": device.zeros(len(splits), np.uint64),
        "status": device.empty(2, np.uint64),
    }
    for first in range(0, len(splits), most):
        batch = min(most, len(splits) - first)
        device.clear(arrays["tables"][: batch * stride])
        for side in (0, 1):
            count = int(levels[first : first + batch, side].max())
            runs = -(-(16 ** np.minimum(splits.lengths[first : first + batch, side].astype(np.int64) - 1, depth)) // 32)
            grid = batch * min(warps(count) // batch, int(runs.max())), 32, count * _STACK_BYTES
            joining = arrays | {
                "first": first,
                "batch": batch,
                "stride": stride,
                "levels": count,
                "steps": tuning.steps,
            }
            busy, resume = 1, 0
            while busy:
                device.clear(arrays["status"])
                device.launch("count", "join_splits", *grid, splits=struct, joining=joining, side=side, resume=resume)
                (busy, taken), resume = device.download(arrays["status"]).tolist(), 1
                tick((first + batch * (side + taken / int(runs.sum())) / 2) / len(splits))
    totals = np.empty(len(splits), np.uint64)
    totals[order] = device.download(arrays["totals"])
    return totals
