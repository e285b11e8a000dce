"""Tells whether a stored band is the one that a seed gives, without searching for it again.

A band's key decides which zone each of its rows is dealt to, and the row's queen then stands in that zone. Under any
other key, a queen is in the right zone about one time in `zones`, so a few rows are enough to tell.
"""

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method import rng
from gpuqueens.method.bands import Bands, band_keys

_SAMPLED_ROWS = 256
_RESTARTS = 128  # more than a search allows any band


def is_band_of(plan: Bands, seed: int, board: int, band: int, columns: Array) -> bool:
    """Whether `columns` is this band of this board. Most sampled rows must be in their zone, but not all, because the
    last band's repair moves a few queens to other zones.
    """
    places = np.linspace(0, len(columns) - 1, _SAMPLED_ROWS).astype(np.uint32)  # indices into the band's shuffle
    dealt_to = np.searchsorted(plan.shares[band], places, "right")
    zone_columns = plan.first_columns(plan.zone_words)
    for restart in range(_RESTARTS):
        key = np.array([band_keys(seed, board, restart, plan.count)[band]], np.uint64)
        rows = rng.scattered_at(places, len(columns), rng.draw(key, 0, rng.JOIN))
        stand_in = np.searchsorted(zone_columns, columns[rows].astype(np.int64), "right")
        if 2 * np.count_nonzero(stand_in == dealt_to) > _SAMPLED_ROWS:
            return True
    return False
