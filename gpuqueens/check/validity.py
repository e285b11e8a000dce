"""The verifier: the check that every board passes before it leaves.

Each queen marks one bit for her column and one for each of her diagonals. A board has one queen in each row, so it is a
solution exactly if every queen is on the board and no bit is marked twice. That takes linear time. The verifier shares
no code with the search, so that a fault in the search cannot hide itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuqueens.check.conflicts import FIRST_LINES, lines_of
from gpuqueens.check.fingerprint import fingerprints
from gpuqueens.check.marks import Marks
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.ticks import share, tick

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache


class Checked(NamedTuple):
    """The result of a check, with an entry for each board."""

    valid: NDArray[np.bool_]
    fingerprints: NDArray[np.uint64]  # meaningless for a board with a queen off the board


class Verifier:
    """The verifier on NumPy. The other back ends override `marks` and `_check_whole`.

    Boards come as a (k, n) array, in the back end's memory or on the host. On the host the array may be memory-mapped,
    and of any integer type.
    """

    on_host = True
    gpu_pays_from = float(1 << 25)  # how many queens it checks in about the time that CUDA takes to start
    largest_whole = 1 << 24  # a larger board is taken a band at a time
    row_bytes = 16  # the bytes that `marks` needs for each row of a band, including the band itself

    def marks(self, n: int, place: int = 0, height: int | None = None) -> Marks:
        """Empty marks for one board, which will come in bands of about this height."""
        return Marks(n, place, height)

    def checked_marks(self, n: int, place: int = 0, height: int | None = None) -> Marks:
        """Like `marks`, but raises an error that explains itself if they do not fit memory."""
        needed, what = self.bytes_needed(n, height), f"checking a board of n = {n}"
        remedy = f"use a machine with more memory, since a check takes {needed / n:.1f} bytes a queen"
        if self.on_host:
            memory.require_bytes(needed, what, remedy)
        with memory.explained(what, remedy if self.on_host else "check it on the host, with --backend native"):
            return self.marks(n, place, height)

    def bytes_needed(self, n: int, height: int | None = None) -> int:
        """The memory that `marks` needs. `check` needs no more than this for a large board."""
        return Marks.bytes_needed(n, height, self.row_bytes)

    def valid(self, boards: Any) -> NDArray[np.bool_]:
        return self.check(boards, None).valid

    def check(self, boards: Any, first: int | None) -> Checked:
        """Checks boards. `first` is the index of the first in its output, or None if no fingerprints are wanted."""
        count, n = boards.shape
        if n <= self.largest_whole:
            return self._check_whole(boards, first)
        checked = Checked(np.empty(count, bool), np.empty(count, np.uint64))
        for index in range(count):
            marks = self.checked_marks(n, (first or 0) + index)
            with share(index, 1, count):
                marks.add(boards[index])
            checked.valid[index], checked.fingerprints[index] = marks.sound, marks.fingerprint
            del marks  # frees them before the next are made
        return checked

    def _check_whole(self, boards: Any, first: int | None) -> Checked:
        count, n = boards.shape
        valid, group = np.empty(count, bool), max(1, _CHUNK // n)
        for chunk in slices(count, group):
            valid[chunk] = _valid_group(boards[chunk], chunk.start / count, group / count)
        return Checked(valid, np.zeros(count, np.uint64) if first is None else fingerprints(boards, first * n))


def valid_boards(boards: Array) -> NDArray[np.bool_]:
    """Which boards of a (k, n) integer array are solutions, checked by NumPy."""
    return Verifier().valid(boards)


def _valid_group(boards: Array, done: float, portion: float) -> NDArray[np.bool_]:
    # Each queen adds one bit for its column and one for each diagonal. Adding to a bit that is set
    # carries, which never raises the number of set bits: 3n are set only if no line is used twice.
    count, n = boards.shape
    size = -(-5 * n // 64) * 8
    bits = np.zeros(count * size, np.uint8)
    origins = np.arange(count)[:, None] * (8 * size)
    inside = np.ones(count, bool)
    for chunk in slices(n, _CHUNK):
        tick(min(1.0, done + portion * chunk.start / n))
        columns = boards[:, chunk].astype(np.int64)
        rows = np.arange(chunk.start, chunk.start + columns.shape[1])
        if columns.view(np.uint64).max() >= n:
            inside &= (columns.view(np.uint64) < n).all(axis=1)
            columns[~inside] = 0
        for kind, first in FIRST_LINES.items():
            flat = (lines_of(kind, rows, columns, n) + (origins + first * n)).ravel()
            masks = np.uint8(1) << (flat.astype(np.uint8) & np.uint8(7))
            flat >>= 3
            np.add.at(bits, flat, masks)
    used = np.bitwise_count(bits.view(np.uint64).reshape(count, -1)).sum(axis=1)
    inside &= used == 3 * n
    return inside
