"""The fingerprint: one number that shows whether two runs made the same boards.

docs/formats.md defines it, and it must never change. It is a sum with a term for each queen, so it adds up over bands,
boards and shards in any order. Its mixing is that of `rng.mix64`, written again so that a change to the search cannot
change a fingerprint.
"""

import numpy as np

from gpuqueens.core.arrays import Array, slices

_CHUNK = 1 << 14  # queens at a time, so that temporaries stay in cache
_GOLDEN, _FIRST, _SECOND = 0x9E3779B97F4A7C15, np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def fingerprints(columns: Array, place: int) -> Array:
    """The sum of the terms of each board in a (k, width) array. The first queen has index `place` in the output."""
    count, width = columns.shape
    sums = np.zeros(count, np.uint64)
    steps = np.arange(min(columns.size, _CHUNK), dtype=np.uint64) * np.uint64(_GOLDEN)
    for boards in slices(count, max(1, _CHUNK // width)):
        for chunk in slices(width, _CHUNK):
            z = columns[boards, chunk].astype(np.uint64)
            z += steps[: z.size].reshape(z.shape)
            z += np.uint64((place + boards.start * width + chunk.start + 1) * _GOLDEN % 2**64)
            z ^= z >> np.uint64(30)
            z *= _FIRST
            z ^= z >> np.uint64(27)
            z *= _SECOND
            z ^= z >> np.uint64(31)
            sums[boards] += z.sum(axis=1)
    return sums


def total(terms: Array | int, earlier: int = 0) -> int:
    return (earlier + (terms if isinstance(terms, int) else int(np.add.reduce(terms)))) % 2**64


def spelt(fingerprint: int) -> str:
    return f"{fingerprint:016x}"
