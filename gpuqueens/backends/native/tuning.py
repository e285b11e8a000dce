"""How native work is divided. None of it changes a result, and tests shrink the values to reach every path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The sizes suit two cores of an AMD EPYC, with 512 KB of L2 cache each. No larger machine was tried."""

    threads: int
    cached_board: int = 1 << 19  # above this n, the search of a constrained board prefetches its diagonals
    whole_board: int = 1 << 20  # up to this n, the verifier gives a board to one thread, and takes no bands
    unsorted_board: int = 1 << 24  # up to this n, it marks a band's queens in the order of their rows
    batch_queens: int = 1 << 21  # the queens in a batch, for each thread
