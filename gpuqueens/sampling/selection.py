"""Chooses which candidate puzzles go into a data set: no repeats, the right shares, and no solution in two splits."""

import hashlib
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem
from gpuqueens.search.distinct import Distinct


class _Quota:
    """Keeps kinds to their shares. A kind may have one more while it would not be over its share, rounded up."""

    def __init__(self, shares: Sequence[Fraction]) -> None:
        self._shares = [(share.numerator, share.denominator) for share in shares]
        self.counts, self._total = [0] * len(shares), 0

    def lack(self, kind: int) -> float:
        numerator, denominator = self._shares[kind]
        return (numerator * (self._total + 1) - self.counts[kind] * denominator) / denominator

    def add(self, kind: int) -> None:
        self.counts[kind] += 1
        self._total += 1


class Selection(Distinct):
    """It takes candidates in order, so a smaller data set is the start of a larger one.

    A *class* is a solution with its rotations and reflections. Each class is given to one split when it first comes, so
    that the splits get classes in their shares too. That works even where there are few classes, as a hash would not.
    """

    def __init__(
        self, n: int, distinct: bool, up_to_symmetry: bool, unsolvable: Fraction, splits: Sequence[Fraction]
    ) -> None:
        super().__init__(up_to_symmetry or bool(splits), Problem(n) if up_to_symmetry else None)
        self._is_by_puzzle, self._is_by_class = distinct, up_to_symmetry
        self._solvability = _Quota([1 - unsolvable, unsolvable]) if unsolvable else None
        self._splits, self._classes = _Quota(splits), _Quota(splits)
        self._split_of_class, self._split_of_puzzle = dict[bytes, int](), dict[bytes, int]()  # up to symmetry
        self._puzzles = set[bytes]()

    def __len__(self) -> int:
        return max(len(self._seen), len(self._puzzles), len(self._split_of_puzzle))

    def chosen(self, puzzles: Array, solutions: Array, is_unsolvable: Array, most: int) -> tuple[Array, Array]:
        """The indices of up to `most` candidates, and the split of each. They were made from `solutions`."""
        has_splits, count = bool(self._splits.counts), len(puzzles)
        if not (count and (self._is_by_puzzle or self._up_to_symmetry or self._solvability)):
            return np.arange(min(count, most)), np.zeros(min(count, most), int)
        classes = self._keys(solutions) if self._up_to_symmetry else [b""] * count
        shapes = self._keys(puzzles) if has_splits else classes
        taken, splits = list[int](), list[int]()
        for index, (solution_class, kind) in enumerate(zip(classes, is_unsolvable.tolist(), strict=True)):
            puzzle = hashlib.sha256(puzzles[index].tobytes()).digest() if self._is_by_puzzle else b""
            split = self._split_for(solution_class) if has_splits else 0
            is_repeat = (
                (self._is_by_class and solution_class in self._seen)
                or puzzle in self._puzzles
                or self._split_of_puzzle.get(shapes[index], split) != split
            )
            self.repeats += is_repeat
            if (
                is_repeat
                or (has_splits and self._splits.lack(split) <= 0)
                or (self._solvability and self._solvability.lack(kind) <= 0)
            ):
                continue
            self._take(puzzle, shapes[index], solution_class, split, kind)
            taken.append(index)
            splits.append(split)
            if len(taken) == most:
                break
        return np.array(taken, int), np.array(splits, int)

    def _split_for(self, solution_class: bytes) -> int:
        """The first classes go one to each split, and later ones to the split that lacks them most."""
        if solution_class not in self._split_of_class:
            quota = self._classes
            split = max(range(len(quota.counts)), key=lambda split: (not quota.counts[split], quota.lack(split)))
            quota.add(split)
            self._split_of_class[solution_class] = split
        return self._split_of_class[solution_class]

    def _take(self, puzzle: bytes, shape: bytes, solution_class: bytes, split: int, kind: int) -> None:
        self.repeats = 0
        if puzzle:
            self._puzzles.add(puzzle)
        if self._is_by_class:
            self._seen.add(solution_class)
        if self._splits.counts:
            self._splits.add(split)
            self._split_of_puzzle[shape] = split
        if self._solvability:
            self._solvability.add(kind)
