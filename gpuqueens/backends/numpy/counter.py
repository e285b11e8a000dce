"""Counting on NumPy, as the `Counter` protocol."""

from gpuqueens.backends.numpy.backtrack import count_leaves, list_leaves
from gpuqueens.backends.numpy.colours import join, table_bytes


class NumpyCounter:
    busy_splits = 1
    join = staticmethod(join)
    table_bytes = staticmethod(table_bytes)
    count = staticmethod(count_leaves)
    complete = staticmethod(list_leaves)
