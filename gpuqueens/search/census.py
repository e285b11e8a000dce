"""Tells a filter of repeats when it has seen every solution."""

import math

from gpuqueens.backends.choice import host_backend
from gpuqueens.core.arrays import Tick
from gpuqueens.core.problem import Problem
from gpuqueens.exact.few_rows import count_completions, has_few_free_rows, list_completions
from gpuqueens.search.distinct import Distinct


def census(problem: Problem, up_to_symmetry: bool, tick: Tick, most: int) -> float:
    """A `distinct.Census`, once all but `most` is bound."""
    if not has_few_free_rows(problem, tick):
        return math.inf
    backend = host_backend()[0]
    total = count_completions(problem, backend, tick, 8 * most if up_to_symmetry else most)
    if not up_to_symmetry or total > 8 * most:
        return -(-total // 8) if up_to_symmetry else total
    classes = Distinct(up_to_symmetry)
    for boards in list_completions(problem, backend, tick):
        classes.remember(boards)
    return len(classes)
