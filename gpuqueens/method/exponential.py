"""An exponential function that gives the same bits on every machine.

Those of libm and NumPy differ in the last place from one processor to another. This one only adds, multiplies and
divides, which IEEE 754 rounds in the same way everywhere.
"""

import numpy as np

from gpuqueens.core.arrays import Array

_LN_2 = 0.6931471805599453


def decay(x: Array) -> Array:
    """exp(-x) for x >= 0, to 13 digits."""
    x = np.minimum(x, 800.0)  # from here on the result is 0
    halvings = np.rint(x / _LN_2)
    rest = halvings * _LN_2 - x
    series = np.ones_like(rest)
    for term in range(12, 0, -1):
        series *= rest
        series *= 1 / term
        series += 1
    result: Array = np.ldexp(series, -halvings.astype(np.int32))
    return result
