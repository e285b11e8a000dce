"""The measure of mixing: how much a trial's restarts remember.

A trial looks at each of its restarts several times. Of anything that varies, such as the column of one row, the
correlation is how much more alike two looks at one restart are than looks at two restarts. It is 0 if each look is a
fresh draw, and 1 if every restart keeps a value of its own. This is the intraclass correlation, and it compares
the same two spreads as Gelman and Rubin's test of Markov chains.

All sums are of whole numbers, so every machine gets the same result.
"""

from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.ticks import tick
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.tight_squares import tight_squares

_BANDS = 8  # of the grid, on each side
_ANCHORS = 32  # of each kind, at most
_PIECE = 1 << 18  # values sorted at a time


@dataclass(frozen=True)
class Correlation:
    value: float
    of: str  # what is remembered, in words


def correlations(space: FreeSpace, columns: Array, conflicts: Array) -> list[Correlation]:
    """The highest of any row, of any column and of any region, and that of the conflicts.

    `columns` is (looks, restarts, free rows), numbered among the free ones. `conflicts` is (looks, restarts).
    """
    found = []
    for side, (name, lines) in enumerate((("row", space.rows), ("column", space.columns))):
        values = _of_places(_inverted(columns) if side else columns)
        place = f"where the queen of {name} {lines[values.argmax()] + 1} (counting from 1) stands"
        found.append(Correlation(float(values.max()), place))
    regions = _of_amounts(_region_counts(space, columns))
    found.append(Correlation(float(regions.max()), "how many queens one group of rows has in one group of columns"))
    found.append(Correlation(float(_of_amounts(conflicts[..., None])[0]), "how many conflicts they have"))
    return found


def _inverted(columns: Array) -> Array:
    """The row of each column."""
    rows = np.empty_like(columns)
    for look, into in zip(columns, rows, strict=True):
        tick()
        np.put_along_axis(into, look, np.arange(look.shape[1], dtype=look.dtype), axis=1)
    return rows


def _region_counts(space: FreeSpace, columns: Array) -> Array:
    """The queens in some regions. Many lines together can be slow to change, though each of them is quick.

    The cells of a grid are regions. The others follow the problem, each from one queen of the last look: the rows
    that may use her column, and the columns that her row may use.
    """
    every = np.arange(len(space.rows))
    bands, anchors = every * _BANDS // len(every), _anchor_rows(space, columns[-1, -1])
    has_row = space.crosses(0, every[:, None], columns[-1, -1, anchors])
    has_column = space.crosses(1, every[:, None], anchors)
    counts = []
    for board in columns.reshape(-1, len(every)):
        tick()
        cells = np.bincount(bands * _BANDS + bands.take(board), minlength=_BANDS**2)
        counts.append(np.concatenate([cells, (has_row & has_column.take(board, axis=0)).sum(axis=0)]))
    return np.array(counts, np.int64).reshape(*columns.shape[:2], -1)


def _anchor_rows(space: FreeSpace, board: Array) -> Array:
    """Some from all over the board, and some whose queens stand in tight lines, which may be a small part of it."""
    tight = tight_squares(space)
    rows, columns = np.split(tight.lines, [tight.rows])
    in_tight = np.concatenate([np.sort(rows), np.flatnonzero(np.isin(space.columns.take(board), columns))])
    return np.concatenate([lines[:: len(lines) // _ANCHORS + 1] for lines in (np.arange(len(board)), in_tight)])


def _of_amounts(values: Array) -> Array:
    """The correlation of each amount along the last axis. Two amounts are apart by the square of their difference."""
    looks, restarts, _ = values.shape
    sums, squares = values.sum(axis=0), (values * values).sum(axis=(0, 1))
    within = looks * squares - (sums * sums).sum(axis=0)
    return _from_spreads(within, looks * restarts * squares - sums.sum(axis=0) ** 2, looks, restarts)


def _of_places(values: Array) -> Array:
    """The correlation of each line along the last axis. Two places are apart by 1 if they differ."""
    looks, restarts, lines = values.shape
    found = []
    for part in slices(lines, _PIECE // (looks * restarts)):
        tick()
        by_line = np.ascontiguousarray(values[..., part].T)
        within, in_all = _unequal_pairs(by_line).sum(axis=1), _unequal_pairs(by_line.reshape(len(by_line), -1))
        found.append(_from_spreads(within, in_all, looks, restarts))
    return np.concatenate(found)


def _unequal_pairs(values: Array) -> Array:
    """Along the last axis. In sorted order, a value differs from all before the first of its equals."""
    values = np.sort(values, axis=-1)
    firsts = np.where(values[..., 1:] != values[..., :-1], np.arange(1, values.shape[-1]), 0)
    pairs: Array = np.maximum.accumulate(firsts, axis=-1).sum(axis=-1)
    return pairs


def _from_spreads(within: Array, in_all: Array, looks: int, restarts: int) -> Array:
    """From how far apart the pairs of looks at one restart are, in sum, and all pairs of looks.

    Something that hardly varies is judged as if it varied as much as one restart that always differs from the rest.
    Otherwise one short stay on a rare square would count as much as a restart that is stuck there.
    """
    same = within / (restarts * looks * (looks - 1) // 2)
    other = (in_all - within) / (restarts * (restarts - 1) // 2 * looks * looks)
    found: Array = (other - same) / np.maximum(other, 2 / restarts)
    return found
