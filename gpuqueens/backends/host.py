"""What the back ends that work on the host have in common."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.free_space import FreeSpace


class HostMemory:
    on_host = True

    def device_bytes(self) -> int | None:
        return None

    def free_bytes(self) -> int:
        return memory.host_free_bytes()

    def to_host(self, boards: Boards, into: Boards | None = None) -> Boards:
        if into is None:
            return boards
        into[...] = boards
        return into

    def fetch(self, boards: Boards) -> Boards:
        return boards

    def from_host(self, boards: Boards) -> Boards:
        return boards

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        return np.zeros(shape, dtype)

    def fill(self, array: Array, byte: int) -> Array:
        array.view(np.uint8).fill(byte)
        return array

    def copy(self, into: Array, source: Array) -> None:
        into[...] = source

    def own_queue(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def wait(self) -> None:
        """Nothing is queued on the host."""

    @contextlib.contextmanager
    def peak(self) -> Iterator[list[int]]:
        import tracemalloc

        peak: list[int] = []
        tracemalloc.start()
        try:
            yield peak
            peak.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()


def collect_boards(boards: Array, into: Array | None, count: int, slots: Array, places: Array) -> Array:
    """`collect` for restarts that each hold a whole board. If all winners are in place already, nothing is copied."""
    if into is None:
        if count == len(boards) and (slots == places).all():
            return boards
        into = np.empty((count, boards.shape[1]), np.uint32)
    into[places] = boards.take(slots, axis=0)
    return into


def collect_queens(
    space: FreeSpace, choices: Array, into: Array | None, count: int, slots: Array, places: Array
) -> Array:
    """`collect` for weighted restarts, which each hold the number of a usable square for every free row."""
    if into is None:
        into = np.empty((count, space.n), np.uint32)
    into[places] = space.board
    into[places[:, None], space.rows] = space.columns[space.squares.lines[0][choices[slots]]]
    return into
