"""Annealing, which gives uniform boards and estimates of a count. This file holds the plan that every back end obeys.

A restart deals a uniformly random permutation and cools it, sweep by sweep. A sweep offers every free row one swap,
which Metropolis's rule accepts or refuses. Then it offers the tight rows and columns moves of their own, by Hastings's
rule. In equilibrium the chance of a board depends only on its conflicts, so all solutions are equally likely.

Before each sweep the inverse temperature rises, and that rise times the restart's conflicts is added to its weight
loss, which is minus its log weight. A restart that ends with conflicts has weight 0. The mean weight times the number
of permutations is an unbiased estimate of the count. This is Neal's annealed importance sampling.

A change to the plan for uniform boards changes the boards that a seed gives, so raise SEARCH_VERSION with it.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method.exponential import decay
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.tight_squares import TightSquares, tight_squares

UNIT = 1 << 24  # inverse temperatures and weight losses are stored in fixed point, as multiples of 1 / UNIT

# The relative number of sweeps spent between each whole inverse temperature and the next. Later steps get 1. The
# weights vary least if this follows the square root of the conflicts' variance times their correlation time. These
# values are that quantity, as measured at n = 27 and n = 500.
_EFFORTS = (14, 11, 15, 19, 17, 13, 9, 6, 4, 2, 2)
_OFFERS_A_LINE = 32  # a sweep's offers to each tight line; in all, it makes at most one for every two free rows


@dataclass(frozen=True, eq=False)
class Annealing:
    n: int
    space: FreeSpace | None  # None on a plain board
    tight: TightSquares | None  # None on a plain board
    rises: Array  # uint32: how much the inverse temperature rises before each sweep
    odds: Array  # uint32: each sweep's chance of accepting one more conflict, out of 2^32

    @property
    def free(self) -> int:
        return free_rows(self.n, self.space)

    @property
    def sweeps(self) -> int:
        return len(self.odds)

    @property
    def tight_offers(self) -> int:
        """The number of moves that each sweep offers to the tight lines."""
        return min(_OFFERS_A_LINE * len(self.tight or ()), self.free // 2)

    @property
    def offers(self) -> int:
        """The number of moves offered in a whole restart."""
        return self.sweeps * (self.free + self.tight_offers)

    def cooling(self) -> "Annealing":
        """This plan, cut off after the last sweep that lowers the temperature."""
        end = int(np.flatnonzero(self.rises)[-1]) + 1
        return replace(self, rises=self.rises[:end], odds=self.odds[:end])

    def held(self, sweeps: int) -> "Annealing":
        """A plan of this many sweeps that stays at the temperature where this one ends."""
        return replace(self, rises=np.zeros(sweeps, np.uint32), odds=np.full(sweeps, self.odds[-1]))


def free_rows(n: int, space: FreeSpace | None) -> int:
    return n if space is None else len(space.rows)


def for_weights(n: int, space: FreeSpace | None, sweeps: int) -> Annealing:
    """The plan for an estimate. It cools all the way, until most restarts have no conflict left."""
    return _cooling(n, space, sweeps, sweeps, 4)


def for_boards(n: int, space: FreeSpace | None, sweeps: int, colder: int = 0) -> Annealing:
    """The plan for uniform boards. It cools for a third of the sweeps, and then holds the temperature.

    In equilibrium at any temperature, all solutions are equally likely, so it stays where conflicts still come and go.
    Constraints slow the approach to equilibrium, so with constraints it stays warmer. `colder` is added to the inverse
    temperature that it holds.
    """
    return _cooling(n, space, sweeps, -(-sweeps // 3), (2 if space is None else 1) + colder)


def _cooling(n: int, space: FreeSpace | None, sweeps: int, cooling: int, margin: int) -> Annealing:
    # About 3 conflicts are left at an inverse temperature of ln(rows). Each 1 of margin divides that by e.
    top = 7 * free_rows(n, space).bit_length() // 10 + margin
    efforts = np.array([*_EFFORTS, *[1] * top][:top], np.int64)
    spent = np.minimum(np.arange(sweeps + 1, dtype=np.int64), cooling) * (efforts.sum() * UNIT) // cooling
    levels = np.zeros(sweeps + 1, np.int64)
    for before, effort in zip(np.cumsum(efforts) - efforts, efforts, strict=True):
        levels += np.clip((spent - before * UNIT) // effort, 0, UNIT)
    odds = np.minimum(np.rint(decay(levels[1:] / UNIT) * 2.0**32), 2**32 - 1)
    tight = None if space is None else tight_squares(space)
    return Annealing(n, space, tight, np.diff(levels).astype(np.uint32), odds.astype(np.uint32))
