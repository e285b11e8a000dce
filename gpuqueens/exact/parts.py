"""Divides a count into numbered parts, whose values add up to it, and chooses its method.

A part's value depends on the problem, the method and the number of parts, but never on the machine. Every part is a
fair sample of the whole work, and so is the beginning of a part. That is what makes the estimate of the time left good.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gpuqueens.backends.numpy.colours import Placements
from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import share, standing_at, tick
from gpuqueens.exact.few_rows import count_completions
from gpuqueens.method import tree
from gpuqueens.method.colours import Colouring

COUNT_VERSION = 1
"""Raise this with any change to the value of a part, because folders store those. `plan_count` may change freely."""

Method = Literal["colours", "backtracking"]
MOST_PARTS = {"colours": 1 << 16, "backtracking": 1 << 12}

_PREFIXES = 16  # for each part of a count by backtracking, if the tree is that wide
_SPLITS = 1 << 13  # numbers handed to a back end at once
_SAMPLE = 256  # nodes of each row that an estimate follows
# These costs are measured in nodes of a colour's tree, each of which takes about a nanosecond in native code.
_NODE_COST, _SPLIT_COST, _ENTRIES_A_NODE = 2, 1000, 12
# A count with up to 2^bits of work stays in one part. A GPU needs a large tree to keep it busy.
_WHOLE_BITS = {"colours": 19, "backtracking": 29}
_NEGLIGIBLE_WORK = 1 << 22  # work for which the choice of method does not matter
_SEARCHED_NODES = 1 << 20  # with more nodes than this below a prefix, the complete search is worth its set-up
# The complete search cannot report a fraction done, so it is given small trees, one after another.
_WATCHED_NODES, _WATCHED_PREFIXES = 1 << 28, 1 << 14


@dataclass(frozen=True)
class CountPlan:
    problem: Problem
    method: Method
    parts: int

    def __reduce__(self) -> tuple[Any, ...]:
        return CountPlan, (self.problem, self.method, self.parts)  # the cached tables below are not pickled

    def require_memory(self, backend: Backend) -> None:
        needed = backend.counter.table_bytes(self._colouring.largest_table) if self.method == "colours" else 0
        if needed > memory.SURELY_FREE and needed > (free := backend.memory.free_bytes()):
            raise OutOfMemoryError(
                f"counting this board of n={self.problem.n} needs {needed} bytes ({needed / 1e9:.1f} GB) of "
                f"{'host' if backend.memory.on_host else 'GPU'} memory and {free} are free; "
                "free some, or use another machine"
            )

    @property
    def units(self) -> int:
        """The number of units. By colour, each split is one, so that workers report early even if a part is long."""
        return self._colouring.count if self.method == "colours" else self.parts

    def units_of(self, part: int) -> range:
        return _units_in(self.units, part, self.parts)

    def part_of(self, unit: int) -> int:
        return ((unit + 1) * self.parts - 1) // self.units

    def count_part(self, part: int, backend: Backend) -> int:
        return self.count_units(self.units_of(part), backend)

    def count_units(self, units: range, backend: Backend) -> int:
        size, count = (_SPLITS, self._join) if self.method == "colours" else (1, self._backtrack)
        total = 0
        for first in range(0, len(units), size):
            some = units[first : first + size]
            with share(first, len(some), len(units)):
                total += count(some, backend)
            tick((first + len(some)) / len(units))
        return total

    def _join(self, numbers: range, backend: Backend) -> int:
        whites, weights = _weighted(self._colouring, numbers)
        if not len(whites):
            return 0
        return int(backend.counter.join(self._colouring.splits(whites)).astype(object) @ weights.astype(object))

    def _backtrack(self, parts: range, backend: Backend) -> int:
        if self.problem.n > tree.MAX_COUNTED_N:
            with standing_at(0):
                return count_completions(self.problem, backend)
        if not (numbers := _units_in(len(self._prefixes), parts[0], self.parts)):
            return 0
        prefixes = self._prefixes[_scattered(numbers, len(self._prefixes))]
        if not complete_search_pays(prefixes, backend):
            return backend.counter.count(replace(prefixes, paths=None))
        while len(prefixes) < min(_tree_nodes(prefixes) // _WATCHED_NODES, _WATCHED_PREFIXES):
            prefixes = prefixes.children()
        total = 0
        for done, number in enumerate(_scattered(range(len(prefixes)), len(prefixes))):
            problem, weight = prefixes.problem_below(number)
            with standing_at(done / len(prefixes)):
                total += weight * count_completions(problem, backend)
        return total

    @cached_property
    def _colouring(self) -> Colouring:
        return Colouring(tree.usable_squares(self.problem))

    @cached_property
    def _prefixes(self) -> tree.Prefixes:
        prefixes = tree.roots(tree.fewest_trees(tree.usable_squares(self.problem)), with_paths=True)
        while self.parts > 1 and 0 < len(prefixes) < _PREFIXES * self.parts and prefixes.depth + 2 < self.problem.n:
            prefixes = prefixes.children()
        return prefixes


def plan_count(problem: Problem) -> CountPlan:
    """Chooses the method that a sample finds cheaper, and more parts for more work.

    Only integers are used, so the choice is the same on every machine.
    """
    if problem.n > tree.MAX_COUNTED_N:
        return CountPlan(problem, "backtracking", 1)
    usable = tree.usable_squares(problem)
    work: dict[Method, int] = {}
    if problem.n == 1 or not is_plain(problem):
        work["backtracking"] = _NODE_COST * _tree_nodes(tree.roots(tree.fewest_trees(usable)))
    if not work or work["backtracking"] > _NEGLIGIBLE_WORK:
        work["colours"] = _colour_work(Colouring(usable))
    method = min(work, key=work.__getitem__)
    doublings = max(0, work[method].bit_length() - _WHOLE_BITS[method]) * 2 // 5
    return CountPlan(problem, method, min(1 << doublings, MOST_PARTS[method]))


def complete_search_pays(prefixes: tree.Prefixes, backend: Backend) -> bool:
    """Whether to use the complete search. On a tight board it visits far fewer nodes, but it cannot use a GPU."""
    return backend.memory.on_host and _tree_nodes(prefixes) > _SEARCHED_NODES * len(prefixes)


def _units_in(count: int, part: int, parts: int) -> range:
    return range(count * part // parts, count * (part + 1) // parts)


def _scattered(numbers: range, count: int) -> Array:
    """These entries of a permutation of range(count). It strides by the golden ratio, so any run is spread evenly."""
    stride = count * 0x9E3779B9 >> 32
    while math.gcd(stride, count) != 1:
        stride += 1
    return (np.arange(numbers.start, numbers.stop, dtype=np.int64) * stride + count // 2) % count


def _weighted(colouring: Colouring, numbers: range) -> tuple[Array, Array]:
    """Those of these splits that have to be joined, and how many each stands for."""
    whites = colouring.whites(_scattered(numbers, colouring.count))
    weights = colouring.weights(whites)
    return whites[weights > 0], weights[weights > 0]


def _tree_nodes(nodes: tree.Prefixes | Placements) -> int:
    """An estimate of the nodes from these down to the last row."""
    total = level = len(nodes)
    while len(nodes) and not nodes.last:
        sample = nodes[_scattered(range(min(len(nodes), _SAMPLE)), len(nodes))]
        nodes = sample.children()
        level = level * len(nodes) // len(sample)
        total += level
    return total


def _colour_work(colouring: Colouring) -> int:
    numbers = range(min(colouring.count, _SAMPLE))
    if not numbers:
        return 0
    whites, work = _weighted(colouring, numbers)[0], _SPLIT_COST * len(numbers) // 4
    if len(whites):
        splits = colouring.splits(whites)
        work += _SPLIT_COST * len(splits) + int(splits.sizes.sum(dtype=np.int64)) // _ENTRIES_A_NODE
        work += 2 * sum(_tree_nodes(Placements.roots(splits, side)) for side in (0, 1))  # with their children
    return work * colouring.count // len(numbers)
