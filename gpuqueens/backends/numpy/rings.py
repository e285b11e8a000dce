"""A ring of free columns for each board of a batch, read and written in runs."""

import numpy as np

from gpuqueens.core.arrays import Array, ranks
from gpuqueens.method import rng
from gpuqueens.method.plans import Descent

_FEW_RUNS = 4  # up to here, slices beat an index array


class Rings:
    def __init__(self, plan: Descent, keys: Array) -> None:
        self._plan = plan
        self._size = plan.free
        self._groups = plan.free // plan.hands
        self.columns = np.empty((len(keys), plan.free), np.uint32)
        self._flat = self.columns.reshape(-1)
        groups = np.arange(self._groups, dtype=np.uint32)
        salts = rng.draw(keys, 0, rng.DEAL).astype(np.uint32)[:, None]
        bits = rng.mix32(groups, salts).astype(np.uint64) << np.uint64(32)
        self._offsets = rng.below(bits, plan.hands).astype(np.uint32)
        self._firsts = groups * np.uint32(plan.hands)
        self._dealt = 0

    def deal(self, budget: int) -> bool:
        """Deals about `budget` more columns, and says whether all are dealt.

        Each hand ascends, taking one column from every group of `hands` neighbours, so that a round
        sweeps the histograms and does not jump about in them.
        """
        hands, groups = self._plan.hands, self._groups
        end = min(hands, self._dealt + max(1, budget // self._offsets.size))
        for hand in range(self._dealt, end):
            offsets = self._offsets + np.uint32(hand)
            np.minimum(offsets, offsets - np.uint32(hands), out=offsets)  # modulo hands
            offsets += self._firsts
            self.columns[:, hand * groups : (hand + 1) * groups] = self._real(offsets)
        self._dealt = end
        if end == hands:
            self.columns[:, hands * groups :] = self._real(np.arange(hands * groups, self._size))
            del self._offsets, self._firsts
        return end == hands

    def read(self, boards: Array, starts: Array, lengths: Array) -> Array:
        """The runs laid end to end. The three arguments broadcast."""
        firsts, sizes = self._pieces(boards, starts, lengths)
        if len(firsts) <= _FEW_RUNS:
            pieces = [self._flat[first : first + size] for first, size in zip(firsts, sizes, strict=True)]
            return np.concatenate(pieces)
        return self._flat.take(ranks(sizes, firsts), mode="clip")

    def write(self, boards: Array, starts: Array, lengths: Array, columns: Array) -> None:
        firsts, sizes = self._pieces(boards, starts, lengths)
        if len(firsts) <= _FEW_RUNS:
            for first, size in zip(firsts, sizes, strict=True):
                self._flat[first : first + size], columns = columns[:size], columns[size:]
        else:
            self._flat[ranks(sizes, firsts)] = columns

    def _real(self, columns: Array) -> Array:
        return columns if self._plan.openings is None else self._plan.openings.columns.take(columns)

    def _pieces(self, boards: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
        """Each run as two pieces of the flat array: up to the end of its ring, and from the beginning."""
        firsts, sizes = np.empty((2, *starts.shape, 2), np.int64)
        starts = starts % self._size
        firsts[..., 1] = boards * self._size
        firsts[..., 0] = firsts[..., 1] + starts
        sizes[..., 0] = np.minimum(lengths, self._size - starts)
        sizes[..., 1] = lengths - sizes[..., 0]
        return firsts.ravel(), sizes.ravel()
