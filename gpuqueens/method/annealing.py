"""The constants that define an annealed restart. Every back end obeys them.

A restart deals a uniformly random permutation and cools it. Before each sweep the inverse temperature rises, and
the restart pays that rise times its conflicts. The sweep offers every free row one swap, by Metropolis's rule.
Then it offers the tight rows and columns moves of their own, by Hastings's rule.

A change to the plan for uniform boards changes the boards that a seed gives: raise SEARCH_VERSION with it.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method.exponential import decay
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.tight_squares import TightSquares, tight_squares

UNIT = 1 << 24  # inverse temperatures and payments are whole numbers of 1 / UNIT

# The share of the sweeps spent between one whole inverse temperature and the next; 1 from there on. The weights
# vary least if it follows the root of the conflicts' variance times their correlation time, and these are
# that, as measured at n = 27 and 500.
_EFFORTS = (14, 11, 15, 19, 17, 13, 9, 6, 4, 2, 2)
_OFFERS_A_LINE = 32  # that a sweep makes for each tight line, up to one for every two free rows in all


@dataclass(frozen=True, eq=False)
class Annealing:
    n: int
    space: FreeSpace | None  # None on a plain board
    tight: TightSquares | None  # likewise
    rises: Array  # uint32: of the inverse temperature, before each sweep
    odds: Array  # uint32: that the sweep accepts one more conflict, out of 2^32

    @property
    def free(self) -> int:
        return free_rows(self.n, self.space)

    @property
    def sweeps(self) -> int:
        return len(self.odds)

    @property
    def tight_offers(self) -> int:
        """In each sweep."""
        return min(_OFFERS_A_LINE * len(self.tight or ()), self.free // 2)

    @property
    def offers(self) -> int:
        """Of moves, in a whole restart."""
        return self.sweeps * (self.free + self.tight_offers)

    def cooling(self) -> "Annealing":
        """The sweeps of this plan up to its last rise."""
        end = int(np.flatnonzero(self.rises)[-1]) + 1
        return replace(self, rises=self.rises[:end], odds=self.odds[:end])

    def held(self, sweeps: int) -> "Annealing":
        """Stays at the temperature where this plan ends."""
        return replace(self, rises=np.zeros(sweeps, np.uint32), odds=np.full(sweeps, self.odds[-1]))


def free_rows(n: int, space: FreeSpace | None) -> int:
    return n if space is None else len(space.rows)


def for_weights(n: int, space: FreeSpace | None, sweeps: int) -> Annealing:
    """Cools all the way, until most restarts have no conflict left."""
    return _cooling(n, space, sweeps, sweeps, 4)


def for_boards(n: int, space: FreeSpace | None, sweeps: int, colder: int = 0) -> Annealing:
    """Cools for a third of the sweeps, and then stays where conflicts still come and go.

    In equilibrium at any temperature, all solutions are equally likely. Constraints slow the way there, so
    with them it stays warmer. `colder` is added to the inverse temperature at which it stays.
    """
    return _cooling(n, space, sweeps, -(-sweeps // 3), (2 if space is None else 1) + colder)


def _cooling(n: int, space: FreeSpace | None, sweeps: int, cooling: int, margin: int) -> Annealing:
    # About 3 conflicts are left at an inverse temperature of ln(rows), and e times fewer for each 1 of margin.
    top = 7 * free_rows(n, space).bit_length() // 10 + margin
    efforts = np.array([*_EFFORTS, *[1] * top][:top], np.int64)
    spent = np.minimum(np.arange(sweeps + 1, dtype=np.int64), cooling) * (efforts.sum() * UNIT) // cooling
    levels = np.zeros(sweeps + 1, np.int64)
    for before, effort in zip(np.cumsum(efforts) - efforts, efforts, strict=True):
        levels += np.clip((spent - before * UNIT) // effort, 0, UNIT)
    odds = np.minimum(np.rint(decay(levels[1:] / UNIT) * 2.0**32), 2**32 - 1)
    tight = None if space is None else tight_squares(space)
    return Annealing(n, space, tight, np.diff(levels).astype(np.uint32), odds.astype(np.uint32))
