"""Turns the sum of all the parts of a count into its answer, and checks it."""

from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import standing_at
from gpuqueens.exact.turns import unchanged_by_rotation


class WrongCountError(UnavailableError):
    """A finished count fails its check."""


def checked_total(problem: Problem, total: int, up_to_symmetry: bool) -> int:
    """The answer of a count, from the sum of all its parts. It raises WrongCountError if the sum cannot be right."""
    if problem.n == 1 or not is_plain(problem):
        return total
    unchanged = unchanged_by_rotation(problem.n, 2)
    if (total - unchanged) % 8:
        raise WrongCountError(
            f"the count is wrong: it is {total % 8} modulo 8, and the solutions that a half turn leaves unchanged are "
            f"{unchanged % 8}; run `gpuqueens doctor`, and `gpuqueens verify` on its folder if it has one"
        )
    if not up_to_symmetry:
        return total
    with standing_at(1):
        return (total + unchanged + 2 * unchanged_by_rotation(problem.n, 1)) // 8  # Burnside's lemma
