"""How many solutions a problem has, and which."""

from collections.abc import Iterator

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.exact.few_rows import has_few_free_rows, list_completions
from gpuqueens.exact.parts import complete_search_pays, plan_count, within
from gpuqueens.exact.turns import unchanged_by_turn
from gpuqueens.method import tree
from gpuqueens.method.branching import MAX_COMPLETE_ROWS
from gpuqueens.method.symmetry import canonical


class WrongCountError(UnavailableError):
    """A finished count fails its check."""


def countable(n: int | Problem, up_to_symmetry: bool) -> Problem:
    problem = as_problem(n)
    if problem.n > tree.MAX_COUNTED_N and (is_plain(problem) or not has_few_free_rows(problem)):
        raise InputError(
            f"solutions can be counted up to n = {tree.MAX_COUNTED_N}, not {problem.n}, "
            f"unless it is a problem with constraints and at most {MAX_COMPLETE_ROWS} free rows"
        )
    if up_to_symmetry and not is_plain(problem):
        raise InputError("counting up to symmetry is for plain boards: constraints break the symmetry")
    return problem


def count_solutions(problem: Problem, up_to_symmetry: bool, backend: Backend, tick: Tick) -> int:
    job = plan_count(problem)
    job.require_memory(backend)
    total = sum(job.count_part(part, backend, within(tick, part, 1, job.parts)) for part in range(job.parts))
    return checked_total(problem, total, up_to_symmetry, lambda _: tick(1.0))


def checked_total(problem: Problem, total: int, up_to_symmetry: bool, tick: Tick) -> int:
    """The answer, from the sum of all parts.

    No solution is its own mirror image, so those that a half turn changes come in classes of eight.
    """
    if problem.n == 1 or not is_plain(problem):
        return total
    unchanged = unchanged_by_turn(problem.n, 2, tick)
    if (total - unchanged) % 8:
        raise WrongCountError(
            f"the count is wrong: it is {total % 8} modulo 8, and the solutions that a half turn leaves unchanged are "
            f"{unchanged % 8}; run `gpuqueens doctor`, and `gpuqueens verify` on its folder if it has one"
        )
    if not up_to_symmetry:
        return total
    return (total + unchanged + 2 * unchanged_by_turn(problem.n, 1, lambda _: tick(1.0))) // 8  # Burnside's lemma


def list_solutions(problem: Problem, up_to_symmetry: bool, backend: Backend, tick: Tick) -> Iterator[Boards]:
    """Every solution, verified, in lexicographic order. Up to symmetry, the first of each class."""
    for boards in _unverified(problem, backend, tick):
        if not (valid_boards(boards) & obeys(problem, boards)).all():
            raise UnavailableError(f"a board failed verification: the {backend.name} back end is faulty")
        yield boards[(canonical(boards) == boards).all(axis=1)] if up_to_symmetry else boards


def _unverified(problem: Problem, backend: Backend, tick: Tick) -> Iterator[Boards]:
    if problem.n <= tree.MAX_COUNTED_N:
        root = tree.roots(tree.single_tree(tree.usable_squares(problem)), with_paths=True)
        if not complete_search_pays(root, backend) or plan_count(problem).method == "colours":  # so it is not tight
            return backend.counter.complete(root, tick)
    return list_completions(problem, backend, tick)
