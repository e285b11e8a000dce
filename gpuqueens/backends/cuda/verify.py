"""Launches `kernels/verify.cu`: which boards on the device are solutions."""

import math

import numpy as np

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.core.arrays import Array, Tick, no_tick

_MOST_BUCKETS, _SORTED_ROWS = 256, 8  # as in the kernels
_FEWEST_BUCKETS = 32  # so that a band's sorted queens take half a byte for each queen of the board
_LEAST_ROOM = 1 << 22  # words; sorting a board with fewer marks costs more launches than it saves
_QUEENS_PER_WAIT = 1 << 29  # marked between two waits for the GPU


class CudaVerifier:
    gpu_pays_from = math.inf

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning

    def valid(self, boards: DeviceArray, tick: Tick) -> Array:
        return valid_on_device(self.device, self.tuning, boards, tick)

    def valid_host_boards(self, boards: Array, tick: Tick = no_tick) -> Array:
        count, n = boards.shape
        group = max(1, self.tuning.batch_queens // n)
        valid = np.empty(count, bool)
        for first in range(0, count, group):
            part = boards[first : first + group]
            valid[first : first + group] = self.valid(self.device.upload(part, np.uint32, tick), tick)
            if part.dtype != np.uint32:  # the conversion may have wrapped a value onto the board
                valid[first : first + group] &= (part.min(axis=1) >= 0) & (part.max(axis=1) < n)
        return valid


def valid_on_device(device: Device, tuning: Tuning, boards: DeviceArray, tick: Tick) -> Array:
    count, n = boards.shape
    words, faults = -(-5 * n // 32), device.zeros(count)
    cache = (tuning.mark_bytes or device.l2_bytes // 2) // 4
    room = cache if tuning.mark_bytes else max(cache, _LEAST_ROOM)
    # One block is quick on a small board, and on larger ones if there is one for each multiprocessor.
    if 4 * words <= tuning.shared_limit(device) and (n <= 1 << 16 or 2 * count >= device.multiprocessors):
        threads = tuning.block_threads or min(1024, -(-n // 256) * 32)
        device.launch(
            "verify", "mark_in_block", count, threads, 4 * words, boards=boards, n=n, words=words, faults=faults
        )
    elif words <= room:
        _mark_groups(device, tuning, boards, faults, words, max(1, min(count, cache // words)))
    else:
        for number in range(count):
            _mark_bands(device, tuning, boards[number], faults[number : number + 1], words, room, tick)
    valid: Array = device.download(faults) == 0
    return valid


def _mark_groups(
    device: Device, tuning: Tuning, boards: DeviceArray, faults: DeviceArray, words: int, group: int
) -> None:
    """As many boards at a time as have room for their marks in the cache."""
    (count, n), marks = boards.shape, device.empty(group * words)
    for top in range(0, count, group):
        part = boards[top : top + group]
        blocks = tuning.team_blocks(device, part.shape[0], n)
        arrays = {"boards": part, "marks": device.clear(marks), "faults": faults[top : top + group]}
        grid = part.shape[0] * blocks, tuning.team_threads
        device.launch("verify", "mark_lines", *grid, n=n, blocks=blocks, words=words, **arrays)


def band_shift(n: int, room: int) -> int:
    """A band has 2^shift rows and a bucket as many columns, whose lines take five bits each of `room` words."""
    shift = max(1, min(32 * room // 5, n // _FEWEST_BUCKETS)).bit_length() - 1
    return max(shift, ((n - 1) // _MOST_BUCKETS).bit_length())


def _mark_bands(
    device: Device, tuning: Tuning, board: DeviceArray, fault: DeviceArray, words: int, room: int, tick: Tick
) -> None:
    (n,), threads = board.shape, tuning.team_threads
    shift = band_shift(n, room)
    height, buckets = 1 << shift, ((n - 1) >> shift) + 1
    share = -(-height * height // n)  # of a band's queens in one bucket, if they are spread evenly
    sizes, blocks = device.zeros((buckets, _MOST_BUCKETS)), -(-share // threads)
    band = {"board": board, "marks": device.zeros(words), "fault": fault, "n": n, "shift": shift, "room": 2 * share}
    band["queens"] = device.empty((buckets, 2 * share, 2))
    for number, top in enumerate(range(0, n, height)):
        band |= {"top": top, "height": min(height, n - top), "sizes": sizes[number]}
        device.launch("verify", "sort_band", -(-band["height"] // (_SORTED_ROWS * threads)), threads, band=band)
        device.launch("verify", "mark_band", buckets * blocks, threads, band=band, blocks=blocks)
        if (top + height) % _QUEENS_PER_WAIT == 0:
            device.download(fault)
            tick(min(1.0, (top + height) / n))
