"""The constants that define a restart. They follow from the problem alone, and both back ends obey them.

A change to any of them changes the boards that a seed gives: raise SEARCH_VERSION with it.
"""

import math
from dataclasses import dataclass

from gpuqueens.method.openings import Openings

SEARCH_VERSION = 1
MAX_RANDOM_START = 5000  # the classic method scores about n^3 / 14 swaps
MAX_WEIGHTED_ROWS = 2048  # the weighted search lists every usable square

# The phases of a restart; `kernels/common.cuh` repeats them.
PLACING, PLACED, REPAIRING, SOLVED, STUCK = range(5)
UNKNOWN = 2**32 - 1  # the conflicts of a restart that has no whole board yet

# Which attacked rows a repair step scores; `kernels/repair.cuh` repeats them.
EVERY_ROW = 0  # the classic method
NEXT_ROW = 1  # one, found by a scan of the board
NEXT_SUSPECT = 2  # one, from a list: a large board is too long to scan

_LONGEST_SCAN = 512
_WIDEST = 1 << 20  # rows in a round: enough to fill a GPU


@dataclass(frozen=True, eq=False)
class Descent:
    """Place queens in rounds, then swap columns while that lowers the conflicts."""

    n: int
    openings: Openings | None  # None on a plain board
    focus: int  # EVERY_ROW, NEXT_ROW or NEXT_SUSPECT
    free: int  # rows to place
    window: int  # rows in a round, a power of two
    patience: int  # rounds in a row that place nothing, before the rest is left to repair
    partners: int  # rows that a step scores an attacked row against
    step_budget: int = 1 << 16

    @property
    def hands(self) -> int:
        """The columns are dealt into this many ascending runs."""
        return max(1, self.free // self.window)

    @property
    def in_windows(self) -> int:
        """Rows join in shuffled groups of `window`. This many are in whole groups; the rest form one more."""
        return self.free - self.free % self.window

    @property
    def order_size(self) -> int:
        """A shuffle of one whole group, if there is any, and a shuffle of the last."""
        return min(self.window, self.in_windows) + self.free % self.window

    @property
    def suspect_capacity(self) -> int:
        return min(self.window, self.free) + 64

    @property
    def laps(self) -> int:
        """Windows of partners that cover the board."""
        return -(-self.free // self.partners)

    @property
    def lap_stride(self) -> int:
        """Rows from one window of partners to the next: far apart, yet every window gets its turn."""
        stride = round(self.laps * 0.618)
        while math.gcd(stride, self.laps) != 1:
            stride += 1
        return stride % self.laps * self.partners


@dataclass(frozen=True, eq=False)
class Weighted:
    """Move one attacked queen at a time to a usable square, and weigh the lines that stay crowded."""

    openings: Openings
    step_budget: int
    decay_period: int = 10  # local minima between two decays of the weights
    rows_per_step: int = 32  # `kernels/weighted.cu` has room for no more

    @property
    def n(self) -> int:
        return self.openings.n

    @property
    def free(self) -> int:
        return len(self.openings.rows)


Plan = Descent | Weighted


def weighted(openings: Openings) -> Weighted:
    # Short restarts succeed about as often per step as long ones, and the winner waits less for the others.
    return Weighted(openings, step_budget=5000 + 8 * len(openings.rows))


def descent(n: int, start: str = "greedy", openings: Openings | None = None) -> Descent:
    free = n if openings is None else len(openings.rows)
    if start == "random":
        return Descent(n, openings, EVERY_ROW, free, 1 << free.bit_length(), patience=0, partners=free)
    # Narrow windows waste fewer claims on clashes. A constrained board leaves more rows to repair,
    # and a restart is stuck if they overflow the window.
    narrowest = 32 if openings is None else 512
    window = max(narrowest, min(_WIDEST, 1 << free.bit_length() >> 6))
    focus, partners = (NEXT_ROW, free) if free <= _LONGEST_SCAN else (NEXT_SUSPECT, 256)
    return Descent(n, openings, focus, free, window, patience=8, partners=partners)
