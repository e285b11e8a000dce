"""Backtracking with a whole frontier of nodes to each NumPy call. Twin of `kernels/count.cu`."""

from collections.abc import Iterator

import numpy as np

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
