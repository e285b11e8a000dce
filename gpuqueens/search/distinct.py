"""Skips the boards of a stream that have come before."""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.outcome import Stop
from gpuqueens.search.job import Blocks

ENDLESS = 2**62  # the end of a range of board numbers that the filter will cut short

Census = Callable[[int], float]
"""Takes a bound, and gives how many different boards there are: exactly, or else any number over the bound."""


class Distinct:
    """Passes each board the first time it comes. It keeps a key of at most 64 bytes for each."""

    def __init__(self, up_to_symmetry: bool = False, census: Census = lambda most: math.inf) -> None:
        self._seen: set[bytes] = set()
        self._up_to_symmetry, self._census = up_to_symmetry, census
        self.repeats = 0  # since the last new board
        self._at_least, self._exact = 0.0, False

    def __len__(self) -> int:
        return len(self._seen)

    def remember(self, boards: Boards) -> None:
        self._seen.update(self._keys(boards))

    def new(self, boards: Array) -> Array:
        """The places of those that have not come before, which it then remembers."""
        seen, places = self._seen, []
        for place, key in enumerate(self._keys(boards)):
            if key not in seen:
                seen.add(key)
                places.append(place)
        self.repeats = len(boards) - 1 - places[-1] if places else self.repeats + len(boards)
        return np.array(places, int)

    def filter(self, blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            for block in blocks:
                new = self.new(block.boards)
                yield block if len(new) == len(block) else block[new]
                self.stop_if_spent()

    def stop_if_spent(self) -> None:
        """Raises Stop if nothing new is left, or very likely nothing."""
        found = len(self)
        if self.repeats > found >= self._at_least and not self._exact:
            self._at_least = self._census(2 * found)
            self._exact = self._at_least <= 2 * found
        if self._exact and found == self._at_least:
            what = "solution" + "s" * (found != 1) + " up to symmetry" * self._up_to_symmetry
            raise Stop("gave_up", f"there are no more: the problem has exactly {found} {what}", "exhaustive")
        if self.repeats >= max(20_000, 100 * found):
            raise Stop("gave_up", f"the last {self.repeats} boards were all repeats")

    def _keys(self, boards: Array) -> list[bytes]:
        if self._up_to_symmetry:
            from gpuqueens.method.symmetry import canonical

            boards = canonical(boards)
        n = boards.shape[1]
        if n <= 64:
            keys: list[bytes] = boards.astype(np.uint8, order="C").view(f"V{n}").ravel().tolist()
            return keys
        import hashlib

        return [hashlib.sha256(board.data).digest() for board in np.ascontiguousarray(boards)]
