"""Lists the tight rows and columns, which have few usable squares, so that annealing can offer them those squares."""

import weakref
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.ticks import tick
from gpuqueens.method.free_space import FreeSpace

# A line is tight if under an eighth of its probes find a usable square, or under half as many as in the median line.
_PROBES = 64
# For each side, the tightest lines are listed until this many squares have been tried or found.
_MOST_TRIED, _MOST_FOUND = 1 << 25, 1 << 21
_CHUNK = 1 << 17  # squares tried at a time


@dataclass(frozen=True, eq=False)
class TightSquares:
    """The tight lines and their usable squares. The rows come first, and then the columns.

    As in a restart's memory, a row is numbered among the free rows, and a column by its place on the board.
    """

    rows: int  # how many of the lines are rows
    lines: Array  # uint32
    starts: Array  # uint32: line i owns the entries starts[i] to starts[i + 1] of `crossings`
    crossings: Array  # uint32: for each line, the lines of the other side that it meets in a usable square, in order

    def __len__(self) -> int:
        return len(self.lines)


_listed = weakref.WeakKeyDictionary[FreeSpace, TightSquares]()


def tight_squares(space: FreeSpace) -> TightSquares:
    """The tight lines of a space. They are listed only once, and kept for as long as the space lives."""
    if space not in _listed:
        rows, columns = (_tight_on_side(space, side) for side in (0, 1))
        crossings = [np.empty(0, np.uint32), *rows.values(), *columns.values()]
        starts = np.cumsum([len(each) for each in crossings], dtype=np.uint32)
        _listed[space] = TightSquares(
            len(rows), np.array([*rows, *columns], np.uint32), starts, np.concatenate(crossings)
        )
    return _listed[space]


def _tight_on_side(space: FreeSpace, side: int) -> dict[int, Array]:
    """The usable crossings of each tight line that has any."""
    every = np.arange(len(space.rows))
    hits = space.sample(side, every, _PROBES)
    order = np.argsort(hits, kind="stable")
    enough = max(_PROBES // 8, hits[order[len(order) // 2]] // 2)
    tightest = order[hits[order] < enough][: _MOST_TRIED // len(every)]
    names = every.astype(np.uint32), space.columns
    listed, found = dict[int, Array](), 0
    for chunk in slices(len(tightest), max(1, _CHUNK // len(every))):
        tick()
        for line, usable in zip(
            names[side][tightest[chunk]], space.crosses(side, tightest[chunk, None], every), strict=True
        ):
            if usable.any() and found < _MOST_FOUND:
                listed[int(line)] = names[1 - side][usable]
                found += int(usable.sum())
    return listed
