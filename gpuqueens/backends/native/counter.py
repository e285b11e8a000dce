"""Counting in native code, as the `Counter` protocol."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.structs import forest_struct, splits_struct
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.ticks import tick
from gpuqueens.method.colours import Splits
from gpuqueens.method.tree import Prefixes, listed, split

_PREFIXES = 1 << 11  # for each thread, so that all finish a count together
_STACK_BYTES = 300 << 10  # the stacks of one thread that joins splits


class NativeCounter:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning, self._code = tuning, compiled()
        self.busy_splits = 8 * tuning.threads - 7  # a thread takes whole splits, and they are uneven

    def join(self, splits: Splits) -> Array:
        """Each thread has its own table, so it uses only as many threads as there is memory for."""
        threads, each = self.tuning.threads, self.table_bytes(int(splits.sizes.max()))
        if threads * each > memory.SURELY_FREE:
            threads = max(1, min(threads, memory.host_free_bytes() * 3 // 4 // each))
        depth = splits.prefix_depth(1 << 14)  # here prefixes only measure progress
        totals: Array = self._code.join_splits(
            splits_struct(splits, depth), vars(self.tuning) | {"threads": threads}, tick
        )
        return totals

    def table_bytes(self, entries: int) -> int:
        return 4 * entries + _STACK_BYTES

    def count(self, roots: Prefixes) -> int:
        prefixes = split(roots, _PREFIXES * self.tuning.threads)
        leaves = self._code.count_leaves(forest_struct(prefixes), vars(self.tuning), tick)
        return int(leaves.astype(object) @ roots.forest.weights.take(prefixes.nodes[3]).astype(object))

    def complete(self, roots: Prefixes) -> Iterator[Boards]:
        def tails(prefixes: Prefixes) -> tuple[Array, Array]:
            forest, tuning = forest_struct(prefixes), vars(self.tuning)
            counts = self._code.count_leaves(forest, tuning, tick)
            firsts = np.cumsum(counts) - counts
            return counts, self._code.list_leaves(forest, firsts, int(counts.sum()), tuning, tick)

        return listed(roots, tails)
