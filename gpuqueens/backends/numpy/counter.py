"""Counting on NumPy, as the `Counter` protocol."""

from gpuqueens.backends.numpy.backtrack import count_leaves, list_leaves


class NumpyCounter:
    count = staticmethod(count_leaves)
    complete = staticmethod(list_leaves)
