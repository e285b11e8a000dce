"""How native work is cut. None of it changes a result; tests shrink it to reach every path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The sizes suit two cores of an AMD EPYC, with 512 KB of L2 cache each. No larger machine was tried."""

    threads: int
    small_board: int = 1 << 18  # up to this n a board has one thread; in a batch, up to four times this
    segment_slots: int = 1 << 11  # the fewest slots of a round that are worth a thread
    unsorted_board: int = 1 << 21  # up to this n, the verifier marks lines in row order, on one thread
    sorted_rows: int = 1 << 17  # the band that it sorts, while its marks fit some cache
    batch_queens: int = 1 << 21  # for each thread
