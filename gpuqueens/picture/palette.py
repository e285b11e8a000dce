"""The colours of every kind of picture."""

import numpy as np

from gpuqueens.core.arrays import Array

PAPER, TEXT = "#ffffff", "#55606b"
LIGHT, DARK = "#eef1e6", "#9db8a5"
QUEEN, ATTACKED, PRESET = "#1d2733", "#d1242f", "#1559c4"
BLOCKED, EXCLUDED = "#6b7280", "#d98a00"

# Evenly brighter from end to end, so that it reads in grey and with any colour vision.
_RAMP = np.array([[20, 28, 58], [38, 84, 124], [42, 143, 140], [130, 197, 130], [246, 240, 170]])


def shades(fractions: Array) -> Array:
    """RGB bytes, on a new last axis, for values from 0 to 1."""
    stops = np.linspace(0, 1, len(_RAMP))
    return np.stack([np.interp(fractions, stops, part) for part in _RAMP.T], axis=-1).round().astype(np.uint8)


def fractions(counts: Array) -> Array:
    """Each count's place between the least and the greatest."""
    return np.asarray((counts - counts.min()) / (counts.max() - counts.min() or 1))
