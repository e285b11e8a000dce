"""The plans of the search: the constants that define a restart. They depend only on the problem.

Every back end obeys them. `kernels/place.h`, `kernels/repair.h` and `kernels/weighted.h` explain the methods. A change
to any constant changes the boards that a seed gives, so raise SEARCH_VERSION with it.
"""

import functools
from dataclasses import dataclass

from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.words import diagonal_words, word_count

SEARCH_VERSION = 3
MAX_SWEEPS = 1 << 20  # the most sweeps of an annealed restart
LARGEST_SINGLE_BAND = 1 << 19  # a larger plain board is made as `bands.py` describes
MAX_RANDOM_START = 5000  # the classic method scores about n^3 / 14 swaps
# The weighted search lists every usable square, so it takes more rows only where few are usable.
MAX_WEIGHTED_ROWS, MAX_SPARSE_ROWS, MAX_WEIGHTED_SQUARES = 2048, 1 << 14, 1 << 22

# The phases of a restart; `kernels/base.h` repeats them.
PLACING, PLACED, REPAIRING, SOLVED, STUCK = range(5)
UNKNOWN = 2**32 - 1  # the conflicts of a restart that has no whole board yet
_FEWEST_STAGES = 8
RUN_PATIENCE = 1 << 16  # consecutive rounds that may place nothing in a zone with columns to spare


@dataclass(frozen=True, eq=False)
class Descent:
    """The plan of a restart that places queens greedily, and then repairs the board by min-conflicts swaps."""

    n: int
    space: FreeSpace | None  # None on a plain board
    free: int  # rows to place
    idle_rounds: int  # placing ends after this many consecutive rounds that place nothing; 0 skips placing
    most_left: int  # the most unplaced rows that the repair accepts; with more, the restart is stuck
    partners: int  # rows that a step scores an attacked row against
    idle_steps: int  # after this many consecutive steps with no gain, the restart is stuck
    classic: bool = False  # a step scores every attacked row, not one, and makes only swaps that gain
    step_budget: int = 1 << 16
    wave_slots: int = 1024  # slots that play at once; `kernels/place.h` has room for no more

    @property
    def words(self) -> int:
        """The number of words that have a free column."""
        return word_count(self.n) if self.space is None else len(self.space.words[0])

    @property
    def word_width(self) -> int:
        """The number of columns in the widest word."""
        return -(-self.n // word_count(self.n))

    @property
    def stages(self) -> int:
        """The stages of the queue; see `Stage` in `kernels/place.h`. More smooth the density, but are slower."""
        return _FEWEST_STAGES if self.free < 256 else 16 if self.free < 4096 else 64

    @property
    def taken_words(self) -> int:
        return diagonal_words(self.n)

    @property
    def suspect_capacity(self) -> int:
        return self.most_left + 64


@dataclass(frozen=True, eq=False)
class Weighted:
    """The plan of a weighted restart, which moves one attacked queen at a time and weights the crowded lines."""

    space: FreeSpace
    step_budget: int
    decay_period: int = 10  # local minima between two decays of the weights
    rows_per_step: int = 32  # `kernels/weighted.h` has room for no more

    @property
    def n(self) -> int:
        return self.space.n

    @property
    def free(self) -> int:
        return len(self.space.rows)


Plan = Descent | Weighted


def suits_weighted(space: FreeSpace) -> bool:
    rows = len(space.rows)
    if rows <= MAX_WEIGHTED_ROWS or rows > MAX_SPARSE_ROWS:
        return rows <= MAX_WEIGHTED_ROWS
    return space.density() * rows**2 <= MAX_WEIGHTED_SQUARES and space.squares.starts[-1] <= MAX_WEIGHTED_SQUARES


def weighted(space: FreeSpace) -> Weighted:
    # Short restarts succeed about as often per step as long ones, and the winner waits less for the others.
    return Weighted(space, step_budget=min(5000 + 8 * len(space.rows), 65_000))  # a weight has 16 bits


def descent(n: int, start: str = "greedy", space: FreeSpace | None = None) -> Descent:
    return _plain_descent(n, start) if space is None else _descent(n, start, space)


# A back end caches what it derives from a plan, so later calls should get the same plan object.
@functools.lru_cache(16)
def _plain_descent(n: int, start: str) -> Descent:
    return _descent(n, start, None)


def _descent(n: int, start: str, space: FreeSpace | None) -> Descent:
    free = n if space is None else len(space.rows)
    if start == "random":
        return Descent(n, space, free, idle_rounds=0, most_left=free, partners=free, idle_steps=1, classic=True)
    # On a board of one word, the rows would be placed strictly in order, which favours a few solutions.
    idle_rounds = 8 if word_count(n) > 1 and free >= _FEWEST_STAGES else 0
    if space is None:  # Under a hundred rows are left at any n, and about one partner in a hundred helps.
        # On a large board, more partners cost almost nothing beside the placing, and save steps.
        partners = min(n, 32) if n < 2**15 else 256
        return Descent(n, None, n, idle_rounds, most_left=min(n, 256), partners=partners, idle_steps=min(n, 256))
    # If the weighted search can follow, it is the better use of time. Otherwise repair as many rows as the steps allow.
    most_left = min(free, 512 if free <= MAX_WEIGHTED_ROWS else 1 << 15)
    # Where nearly every square is blocked, swaps keep gaining a little and never finish.
    steps = 256 if free <= MAX_SPARSE_ROWS and len(space.blocked) > 0.8 * n * n else Descent.step_budget
    return Descent(n, space, free, idle_rounds, most_left, min(free, 256), min(free, 1024), step_budget=steps)
