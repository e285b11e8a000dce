"""Counts and lists the solutions of a problem with few free rows, on a board of any size."""

from collections.abc import Iterator

import numpy as np

from gpuqueens.backends.protocol import Backend, Brancher
from gpuqueens.core.arrays import Array, Boards, slices
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.complete import Exploration, stacks_that_fit
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method.branching import MAX_COMPLETE_ROWS, Tables, set_bits
from gpuqueens.method.free_space import FreeSpace

_SORTED_BYTES = 1 << 22  # the most solutions that are sorted at once; a branch with more is split by its next row
_PIECE_QUEENS = 1 << 22
# These limits decide which problems get exactly uniform boards, and so which boards a seed gives.
_FEW_SOLUTIONS, _FEW_ROUNDS = 100_000, 64
_KEY = np.zeros(1, np.uint64)


def has_few_free_rows(problem: Problem) -> bool:
    """Whether the complete search can take the problem once its forced queens are placed, or inspection refutes it."""
    free = problem.n - len(problem.queens)
    if free <= MAX_COMPLETE_ROWS or free > max(1 << 12, len(problem.blocked)):
        return free <= MAX_COMPLETE_ROWS
    space = _reduced(problem)
    return space is None or len(space.rows) <= MAX_COMPLETE_ROWS


def count_completions(problem: Problem, backend: Backend, most: float = np.inf) -> int:
    """The exact number of solutions. It may stop early once the number is over `most`."""
    if (tables := _tables(problem)) is None:
        return 0
    total, search = 0, Exploration(tables, backend.brancher, _KEY, spare=stacks_that_fit(tables, 2048))
    while not search.finished and total <= most:
        total += search.play(0).total
    return total


def list_completions(problem: Problem, backend: Backend) -> Iterator[Boards]:
    """Yields every solution in lexicographic order. They are not yet verified."""
    if (tables := _tables(problem)) is None:
        return
    for solutions in _in_order(tables, backend.brancher, tables.everything(), 0):
        for chunk in slices(len(solutions), max(1, _PIECE_QUEENS // problem.n)):
            yield tables.boards(solutions[chunk])


def few_completions(space: FreeSpace, backend: Backend) -> Array | None:
    """The free rows' columns in every solution, in lexicographic order; or None if a short search does not end."""
    if len(space.rows) > MAX_COMPLETE_ROWS:
        return None
    tables, found = Tables(space), list[Array]()
    search = Exploration(tables, backend.brancher, _KEY, spare=stacks_that_fit(tables))
    while not search.finished:
        found.append(tables.columns(search.play(32).solutions))
        if sum(map(len, found)) > _FEW_SOLUTIONS or search.rounds > _FEW_ROUNDS:
            return None
    columns = np.concatenate(found)
    ordered: Array = columns[np.lexsort(columns.T[::-1])]
    return ordered


def _reduced(problem: Problem) -> FreeSpace | None:
    """The problem's free space after its forced queens are placed, or None if inspection refutes it."""
    try:
        return with_forced_queens(inspected(problem))
    except Stop as stop:
        if stop.status == "impossible":
            return None
        raise


def _tables(problem: Problem) -> Tables | None:
    if (space := _reduced(problem)) is None:
        return None
    if len(space.rows) > MAX_COMPLETE_ROWS:
        raise InputError(f"this problem has {len(space.rows)} free rows, and counting takes up to {MAX_COMPLETE_ROWS}")
    return Tables(space)


def _in_order(tables: Tables, brancher: Brancher, root: Array, row: int) -> Iterator[Array]:
    """Yields, in lexicographic order, the solutions within a bitset whose rows before `row` have their queens."""
    search = Exploration(tables, brancher, _KEY, spare=stacks_that_fit(tables), roots=root[None])
    found, size = [], 0
    while not search.finished and size <= _SORTED_BYTES:
        found.append(search.play(16).solutions)
        size += found[-1].nbytes
    if search.finished:
        solutions = np.concatenate(found)
        yield solutions[np.lexsort(set_bits(solutions)[1].reshape(-1, tables.rows).T[::-1])]
        return
    del search, found
    for left in tables.left_by(set_bits((root & tables.masks[row])[None])[1]):
        yield from _in_order(tables, brancher, root & left, row + 1)
