"""Where queens stand, counted in the cells of a square grid, in bounded memory."""

import itertools
from collections.abc import Iterable

import numpy as np

from gpuqueens.check.large import LargeBoard
from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.ticks import tick

_CHUNK = 1 << 16


def side_for(n: int, boards: int, most: int) -> int:
    """Two queens a cell, or the map is only noise."""
    return max(1, min(most, n, int((n * boards / 2) ** 0.5)))


def _edges(n: int, side: int) -> list[int]:
    return [-(-band * n // side) for band in range(side + 1)]


def cell_counts(boards: Array, side: int, n: int | None = None, top: int = 0) -> Array:
    """Summed over a (count, n) array, or over the rows from `top` on of boards of size `n`."""
    n, counts = n or boards.shape[1], np.zeros((side, side), np.int64)
    for line, (first, end) in enumerate(itertools.pairwise(_edges(n, side))):
        rows = boards[:, max(0, first - top) : max(0, end - top)]
        for group in slices(len(boards), _CHUNK // rows.shape[1] + 1) if rows.size else ():
            for part in slices(rows.shape[1], _CHUNK):
                tick(first / n)
                counts[line] += np.bincount(rows[group, part].astype(np.int64).ravel() * side // n, minlength=side)
    return counts


def mean_density(pieces: Iterable[Array | LargeBoard], n: int, side: int) -> Array:
    """Each cell's queens over those that it would hold if all squares were equally likely."""
    counts = np.zeros((side, side))
    for piece in pieces:
        top = 0
        for boards in (band[None] for band in piece.bands()) if isinstance(piece, LargeBoard) else [piece]:
            counts += cell_counts(boards, side, n, top)
            top += boards.shape[1]
    widths = np.diff(_edges(n, side)) / n
    density: Array = counts / counts.sum() / np.outer(widths, widths)
    return density
