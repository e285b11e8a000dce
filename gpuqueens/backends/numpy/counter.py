"""Counting on NumPy, as the `Counter` protocol. `colours.py` counts by colour.

Backtracking expands a whole frontier of nodes in each NumPy call. `kernels/count.cu` is its twin.
"""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.numpy.colours import join, table_bytes
from gpuqueens.core.arrays import Boards
from gpuqueens.core.ticks import tick
from gpuqueens.method.tree import Prefixes, walk

_CHUNK = 1 << 14  # nodes expanded at a time


def count_leaves(roots: Prefixes) -> int:
    forest, total = roots.forest, 0
    for nodes, done in walk(roots, forest.rows - 1, _CHUNK):
        total += int((np.bitwise_count(nodes.options()) * forest.weights.take(nodes.nodes[3])).sum())
        tick(done)
    return total


def list_leaves(roots: Prefixes) -> Iterator[Boards]:
    for nodes, done in walk(roots, roots.forest.rows, _CHUNK):
        if len(nodes):
            assert nodes.paths is not None
            yield nodes.paths.astype(np.uint32)
        tick(done)


class NumpyCounter:
    busy_splits = 1
    join = staticmethod(join)
    table_bytes = staticmethod(table_bytes)
    count = staticmethod(count_leaves)
    complete = staticmethod(list_leaves)
