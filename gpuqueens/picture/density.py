"""Where queens stand, counted in the cells of a square grid, in bounded memory."""

import itertools
from collections.abc import Iterable

import numpy as np

from gpuqueens.core.arrays import Array, Tick, pieces

_CHUNK = 1 << 16


def side_for(n: int, boards: int, most: int) -> int:
    """Two queens a cell, or the map is only noise."""
    return max(1, min(most, n, int((n * boards / 2) ** 0.5)))


def _edges(n: int, side: int) -> list[int]:
    return [-(-band * n // side) for band in range(side + 1)]


def cell_counts(boards: Array, side: int, tick: Tick) -> Array:
    """Summed over a (count, n) array."""
    n, counts = boards.shape[1], np.zeros((side, side), np.int64)
    for band, (first, end) in enumerate(itertools.pairwise(_edges(n, side))):
        rows = boards[:, first:end]
        for group, part in itertools.product(
            pieces(len(boards), _CHUNK // (end - first) + 1), pieces(end - first, _CHUNK)
        ):
            tick(first / n)
            counts[band] += np.bincount(rows[group, part].astype(np.int64).ravel() * side // n, minlength=side)
    return counts


def mean_density(blocks: Iterable[Array], n: int, side: int, tick: Tick) -> Array:
    """Each cell's queens over those that it would hold if all squares were equally likely."""
    counts = sum((cell_counts(boards, side, tick) for boards in blocks), np.zeros((side, side)))
    widths = np.diff(_edges(n, side)) / n
    density: Array = counts / counts.sum() / np.outer(widths, widths)
    return density
