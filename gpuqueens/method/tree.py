"""Backtracking: the classic way to count and list the solutions of a small board, one row at a time.

A node is three bit masks over the columns of the next row: the columns in use, and those attacked along each kind of
diagonal. Going down a row shifts the last two masks by one, so the safe squares of a row take a few instructions. Every
solution is a leaf, and is reached exactly once.

This file builds the top of the tree with NumPy. Its nodes are the *prefixes*, and each back end walks the subtrees
below them. Those subtrees are independent, so threads can take them in any order.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import standing_at, tick

MAX_COUNTED_N = 32  # a row is one 32-bit mask
_ONE = np.uint32(1)
_CHUNK = 1 << 15  # nodes expanded at a time
_SMALL_SUBTREE = 11  # rows; to split a smaller subtree would cost NumPy more than it saves the threads
_LISTED_ROWS = 9  # a listing thread walks its subtree to the end, so it must be small


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves, each counted `weights[tree]` times, add up to the solutions of a problem."""

    allowed: Array  # (trees, 32) uint32: the usable columns of each row
    weights: Array
    rows: int  # rows that a leaf has filled


@dataclass(frozen=True)
class Prefixes:
    """Nodes of one depth, in lexicographic order."""

    forest: Forest
    depth: int
    nodes: Array  # (4, count) uint32: the columns in use, those attacked along each kind of diagonal, and the tree
    paths: Array | None = None  # (count, depth) uint8: the columns so far, where they are needed

    def __len__(self) -> int:
        return int(self.nodes.shape[1])

    def __getitem__(self, some: slice | Array) -> "Prefixes":
        return replace(self, nodes=self.nodes[:, some], paths=None if self.paths is None else self.paths[some])

    @property
    def last(self) -> bool:
        return self.depth + 1 == self.forest.rows

    def problem_below(self, index: int) -> tuple[Problem, int]:
        """The problem that is left below one prefix, and the weight of its tree. The prefixes must have paths."""
        assert self.paths is not None
        n, tree = self.forest.rows, self.nodes[3, index]
        blocked = np.argwhere(self.forest.allowed[tree, :n, None] >> np.arange(n) & 1 == 0)
        queens = list(enumerate(self.paths[index].tolist()))
        return Problem(n, queens=queens, blocked=blocked), int(self.forest.weights[tree])

    def options(self) -> Array:
        columns, rising, falling, trees = self.nodes
        options: Array = self.forest.allowed[:, self.depth].take(trees) & ~(columns | rising | falling)
        return options

    def children(self) -> "Prefixes":
        options = self.options()
        counts = np.bitwise_count(options)
        ends = np.cumsum(counts, dtype=np.int64)
        queens = np.empty(ends[-1] if len(ends) else 0, np.uint32)
        at = ends - counts
        while len(live := np.flatnonzero(options != 0)):  # each pass takes every node's lowest remaining option
            options, at = options.take(live), at.take(live)
            rest = options & (options - _ONE)
            queens[at] = options ^ rest
            options, at = rest, at + 1
        parents = np.repeat(np.arange(len(self)), counts)
        nodes = self.nodes.take(parents, axis=1)
        nodes[:3] |= queens
        nodes[1] <<= _ONE
        nodes[2] >>= _ONE
        if self.paths is None:
            return Prefixes(self.forest, self.depth + 1, nodes)
        paths = np.column_stack([self.paths.take(parents, axis=0), np.bitwise_count(queens - _ONE)])
        return Prefixes(self.forest, self.depth + 1, nodes, paths)


def roots(forest: Forest, with_paths: bool = False) -> Prefixes:
    nodes = np.zeros((4, len(forest.weights)), np.uint32)
    nodes[3] = np.arange(len(forest.weights))
    return Prefixes(forest, 0, nodes, np.empty((len(forest.weights), 0), np.uint8) if with_paths else None)


def walk(prefixes: Prefixes, depth: int, chunk: int) -> Iterator[tuple[Prefixes, float]]:
    """Yields the nodes at `depth` in order, with the fraction of the walk that is done. `chunk` bounds the memory.

    A dead end yields an empty set of nodes, so that the caller regains control at short intervals.
    """
    if prefixes.depth == depth or not len(prefixes):
        yield prefixes, 1.0
        return
    for first in range(0, len(prefixes), chunk):
        some = prefixes[first : first + chunk]
        for nodes, done in walk(some.children(), depth, chunk):
            yield nodes, (first + done * len(some)) / len(prefixes)


def split(roots: Prefixes, wanted: int) -> Prefixes:
    """At least `wanted` prefixes for threads to count below, if the trees are large enough."""
    prefixes, rows = roots, roots.forest.rows
    while 0 < len(prefixes) < wanted and rows - prefixes.depth > _SMALL_SUBTREE:
        chunks = []
        for some, _ in walk(prefixes, prefixes.depth + 1, _CHUNK):
            chunks.append(some.nodes)
            tick()
        prefixes = Prefixes(roots.forest, prefixes.depth + 1, np.concatenate(chunks, axis=1))
    return prefixes


def listed(roots: Prefixes, tails_of: Callable[[Prefixes], tuple[Array, Array]]) -> Iterator[Boards]:
    """Every leaf as a board. `tails_of` gives the number of leaves below each prefix, and their last columns."""
    for prefixes, done in walk(roots, max(0, roots.forest.rows - _LISTED_ROWS), _CHUNK):
        tick(done)
        if len(prefixes):
            with standing_at(done):
                counts, tails = tails_of(prefixes)
            assert prefixes.paths is not None
            if len(tails):
                yield np.hstack([np.repeat(prefixes.paths, counts.astype(np.int64), axis=0), tails], dtype=np.uint32)


def usable_squares(problem: Problem) -> Array:
    """An (n, n) mask of the squares where a queen can stand.

    A row's or column's only square is treated as a preset queen. If any row or column has no square, the mask is empty.
    """
    rows, columns = np.indices((problem.n, problem.n))
    usable = ~np.isin(rows + columns, problem.excluded_sums) & ~np.isin(rows - columns, problem.excluded_differences)
    usable[tuple(problem.blocked.T)] = False
    placed: set[tuple[int, ...]] = set()
    queens = set(map(tuple, problem.queens.tolist()))
    while True:
        for row, column in queens - placed:
            down, across = abs(rows - row), abs(columns - column)
            usable &= (down + across == 0) | ((down != 0) & (across != 0) & (down != across))
        in_row, in_column, placed = usable.sum(axis=1, keepdims=True), usable.sum(axis=0), placed | queens
        if not (in_row.all() and in_column.all()):
            return np.zeros_like(usable)
        queens = set(map(tuple, np.argwhere(usable & ((in_row == 1) | (in_column == 1))).tolist()))
        if queens <= placed:
            return usable


def single_tree(usable: Array) -> Forest:
    """The one tree of an (n, n) mask of usable squares."""
    return Forest(_masks(usable)[None], np.ones(1, np.uint32), len(usable))


def fewest_trees(usable: Array) -> Forest:
    """A forest that counts the solutions on these squares. If they are mirror symmetric, it walks only half of them."""
    n = len(usable)
    if not np.array_equal(usable, usable[:, ::-1]):
        return single_tree(usable)
    left, middle = usable.copy(), usable.copy()
    left[0] &= 2 * np.arange(n) < n - 1
    middle[0] &= 2 * np.arange(n) == n - 1
    return Forest(np.stack([_masks(left), _masks(middle)]), np.array([2, 1], np.uint32), n)


def _masks(usable: Array) -> Array:
    masks = np.zeros(32, np.uint32)
    masks[: len(usable)] = usable @ (_ONE << np.arange(len(usable), dtype=np.uint32))
    return masks
