"""Launches `kernels/verify.cu`: which boards on the device are solutions."""

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.core.arrays import Array, Tick

_QUEENS_PER_WAIT = 1 << 34  # read between two waits for the GPU


def valid_on_device(device: Device, tuning: Tuning, boards: DeviceArray, tick: Tick) -> Array:
    count, n = boards.shape
    room = (tuning.mark_bytes or max(16 << 20, device.l2_bytes // 2)) // 4
    words = min(-(-5 * n // 32), room)
    group = min(count, room // words)
    marks, faults = device.empty(group * words), device.zeros(count)
    threads = min(tuning.team_threads, -(-n // 32) * 32)
    passes = [(top, first) for top in range(0, count, group) for first in range(0, 5 * n, 32 * words)]
    for done, (top, first) in enumerate(passes, 1):
        part = boards[top : top + group]
        blocks = tuning.team_blocks(device, part.shape[0], n)
        device.launch(
            "verify",
            "mark_lines",
            part.shape[0] * blocks,
            threads,
            boards=part,
            n=n,
            blocks=blocks,
            first=first,
            words=words,
            marks=device.clear(marks),
            faults=faults[top : top + group],
        )
        if done % max(1, _QUEENS_PER_WAIT // (group * n)) == 0:
            device.download(faults[:1])
            tick(done / len(passes))
    valid: Array = device.download(faults) == 0
    return valid
