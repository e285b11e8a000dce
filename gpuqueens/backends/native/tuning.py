"""How native work is cut. None of it changes a result; tests shrink it to reach every path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The sizes were measured on an AMD EPYC with 512 KB of L2 cache a core."""

    threads: int
    small_board: int = 1 << 18  # up to this n, a board is searched by one thread, in its own cache
    segment_slots: int = 1 << 11  # the fewest slots of a round that are worth a thread
    byte_marks: int = 1 << 15  # up to this n, the verifier marks lines in bytes,
    bit_marks: int = 1 << 20  # and up to this one in bits, with no sorting
    sorted_rows: int = 1 << 17  # the lowest band that it sorts
    batch_queens: int = 1 << 21  # for each thread
