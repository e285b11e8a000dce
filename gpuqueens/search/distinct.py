"""Skips the boards of a stream that have come before."""

import math

import numpy as np

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.core.words import plural

ENDLESS = 2**62  # the end of a range of board numbers that the filter will cut short


class Distinct:
    """Passes each board the first time it comes. It keeps a key of at most 64 bytes for each.

    Given the boards' problem, it can tell when it has seen every solution.
    """

    def __init__(self, up_to_symmetry: bool = False, problem: Problem | None = None) -> None:
        self._seen: set[bytes] = set()
        self._up_to_symmetry, self._problem = up_to_symmetry, problem
        self.repeats = 0  # since the last new board
        self._at_least, self._exact = 0.0, False

    def __len__(self) -> int:
        return len(self._seen)

    def remember(self, boards: Boards) -> None:
        self._seen.update(self._keys(boards))

    def remember_those_of(self, other: "Distinct") -> None:
        self._seen |= other._seen

    def remember_if_all_new(self, boards: Boards) -> bool:
        keys = set(self._keys(boards))
        if are_new := len(keys) == len(boards) and keys.isdisjoint(self._seen):
            self._seen |= keys
        return are_new

    def new(self, boards: Array) -> Array:
        """The places of those that have not come before, which it then remembers."""
        seen, places = self._seen, []
        for place, key in enumerate(self._keys(boards)):
            if key not in seen:
                seen.add(key)
                places.append(place)
        self.repeats = len(boards) - 1 - places[-1] if places else self.repeats + len(boards)
        return np.array(places, int)

    def stop_if_spent(self) -> None:
        """Raises Stop if nothing new is left, or very likely nothing."""
        found = len(self)
        if self.repeats > found >= self._at_least and not self._exact:
            self._at_least = self._census(2 * found)
            self._exact = self._at_least <= 2 * found
        if self._exact and found == self._at_least:
            what = plural(found, "solution") + (" up to symmetry" if self._up_to_symmetry else "")
            raise Stop("gave_up", f"there are no more: the problem has exactly {found} {what}", "exhaustive")
        if self.repeats >= max(20_000, 100 * found):
            raise Stop("gave_up", f"the last {self.repeats} boards were all repeats")

    def _census(self, most: int) -> float:
        """How many different boards there are. If they are more than `most`, it may give any number above that."""
        from gpuqueens.backends.choice import host_backend
        from gpuqueens.exact.few_rows import count_completions, has_few_free_rows, list_completions

        if self._problem is None or not has_few_free_rows(self._problem):
            return math.inf
        backend, in_class = host_backend()[0], 8 if self._up_to_symmetry else 1  # the most boards in one class
        total = count_completions(self._problem, backend, in_class * most)
        if not self._up_to_symmetry or total > in_class * most:
            return -(-total // in_class)
        classes = Distinct(up_to_symmetry=True)
        for boards in list_completions(self._problem, backend):
            classes.remember(boards)
        return len(classes)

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
