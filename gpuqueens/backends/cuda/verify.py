"""Launches `kernels/verify.cu`: which boards are solutions, and their fingerprints."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.check.marks import MOST_BUCKETS, Marks, fitted
from gpuqueens.check.validity import Checked, Verifier
from gpuqueens.core.arrays import MAX_NARROW_N, Array, slices

_SORTED_ROWS = 8  # as in the kernels
_LEAST_ROOM = 1 << 22  # words of marks; to sort a board with fewer would cost more in launches than it saves


class CudaVerifier(Verifier):
    on_host = False
    gpu_pays_from = math.inf
    row_bytes = 24  # a bucket has room for twice its share, and a band from the host is uploaded

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.device, self.tuning = device, tuning
        self._cache = (tuning.mark_bytes or device.l2_bytes // 2) // 4  # words
        self.largest_whole = 32 * (self._cache if tuning.mark_bytes else max(self._cache, _LEAST_ROOM)) // 5

    def marks(self, n: int, place: int = 0, height: int | None = None) -> Marks:
        return _CudaMarks(self.device, self.tuning, n, place, height)

    def _check_whole(self, boards: Any, first: int | None) -> Checked:
        count, n = boards.shape
        if not isinstance(boards, np.ndarray):
            results = self._results(boards, first or 0)
        else:
            results = np.empty((count, 2), np.uint64)
            for chunk in slices(count, max(1, self.tuning.batch_queens // n)):
                uploaded = self.device.upload(fitted(boards[chunk], n), np.uint32, ticks=True)
                results[chunk] = self._results(uploaded, (first or 0) + chunk.start)
        return Checked(results[:, 1] == 0, results[:, 0])

    def _results(self, boards: DeviceArray, first: int) -> Array:
        device, tuning, (count, n) = self.device, self.tuning, boards.shape
        words, results = -(-5 * n // 32), device.zeros((count, 2), np.uint64)
        # One block is quick on a small board, and on larger ones if there is one for each multiprocessor.
        if 4 * words <= tuning.shared_limit(device) and (n <= 1 << 16 or 2 * count >= device.multiprocessors):
            threads = tuning.block_threads or min(1024, -(-n // 256) * 32)
            values = {"boards": boards, "n": n, "first": first, "words": words, "results": results}
            device.launch("verify", "mark_in_block", count, threads, 4 * words, **values)
            return device.download(results)
        group = max(1, min(count, self._cache // words))  # as many boards as have room for their marks in the cache
        marks = device.empty(group * words)
        for chunk in slices(count, group):
            own = boards[chunk]
            blocks = tuning.team_blocks(device, own.shape[0], n)
            values = {"boards": own, "n": n, "first": first + chunk.start, "words": words, "results": results[chunk]}
            grid = own.shape[0] * blocks, tuning.team_threads
            device.launch("verify", "mark_lines", *grid, blocks=blocks, marks=device.fill(marks, 0), **values)
        return device.download(results)


class _CudaMarks(Marks):
    def __init__(self, device: Device, tuning: Tuning, n: int, place: int, height: int | None) -> None:
        self._device = device
        super().__init__(n, place, height)
        module = "verify" if n <= MAX_NARROW_N else "wide verify"
        threads, count = tuning.team_threads, ((n - 1) >> self.shift) + 1
        share = -(-(self.height << self.shift) // n)  # a bucket's share of a band, if the queens are spread evenly
        self._sizes, blocks = device.empty(MOST_BUCKETS), -(-share // (2 * threads))
        queens = device.empty((count, 2 * share), np.uint64)
        buckets = {"marks": self.struct(), "sizes": self._sizes, "queens": queens, "room": 2 * share}
        sorting = -(-self.height // (_SORTED_ROWS * threads))
        self._sort = device.bind(module, "sort_band", sorting, threads, buckets=buckets)
        self._mark_sorted = device.bind(module, "mark_band", count * blocks, threads, buckets=buckets, blocks=blocks)

    def _fitted(self, columns: Any) -> DeviceArray:
        if not isinstance(columns, np.ndarray):
            return columns
        columns = fitted(columns, self.n)
        return self._device.upload(columns, columns.dtype)

    def _zeros(self, size: int, dtype: DTypeLike) -> DeviceArray:
        return self._device.zeros(size, dtype)

    def _clear(self, words: DeviceArray) -> None:
        self._device.fill(words, 0)

    def _fetch(self, array: DeviceArray) -> Array:
        return self._device.download(array)

    def _mark(self, columns: DeviceArray, place: int, ring_offset: int) -> None:
        self._clear(self._sizes)
        with self._device.current():
            self._sort(columns, columns.shape[0], place, ring_offset)
            self._mark_sorted(ring_offset)
