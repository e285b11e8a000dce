"""What the back ends that work on the host have in common."""

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.method.openings import Openings
from gpuqueens.method.plans import Plan


class HostBackend:
    on_host = True

    def prepare(self, plan: Plan) -> None:
        """There is nothing to compile."""

    def free_bytes(self) -> int:
        return memory.host_free_bytes()

    def to_host(self, boards: Boards, tick: Tick) -> Boards:
        return boards

    def from_host(self, boards: Boards) -> Boards:
        return boards


def collect_boards(boards: Array, into: Array | None, count: int, slots: Array, places: Array) -> Array:
    """For restarts that each hold a whole board. If every winner is in its place already, nothing is copied."""
    if into is None:
        if count == len(boards) and np.array_equal(slots, places):
            return boards
        into = np.empty((count, boards.shape[1]), np.uint32)
    into[places] = boards[slots]
    return into


def collect_queens(
    openings: Openings, choices: Array, into: Array | None, count: int, slots: Array, places: Array
) -> Array:
    """For restarts that each hold a usable square for every free row."""
    if into is None:
        into = np.empty((count, openings.n), np.uint32)
    into[places] = openings.board
    into[places[:, None], openings.rows] = openings.columns[openings.squares.lines[0][choices[slots]]]
    return into
