"""`gpuqueens.count`: a count from its arguments to its total."""

from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.arguments import seconds
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.counting import count_solutions, countable


def count(
    n: int | Problem,
    *,
    up_to_symmetry: bool = False,
    backend: str = "auto",
    device: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> int:
    """The exact number of solutions, by backtracking. Each step of n takes about seven times as long.

    Args:
        n: the size of a plain board, up to 32, or a `Problem` of such a size.
        up_to_symmetry: count a board's rotations and reflections as one. For plain boards only.
        backend, device, threads: as for `solve`.
        time_limit: seconds after which to give up.

    Raises:
        TimeoutError: the time limit was reached. A partial count is never returned.
        InputError, UnavailableError: as for `solve`.
    """
    problem = countable(n, up_to_symmetry)
    clock = Clock(Limits(seconds("time_limit", time_limit)))
    try:
        with clock.phase("search") as tick:
            return count_solutions(problem, up_to_symmetry, choose_backend(backend, device, threads)[0], tick)
    except Stop as stop:
        raise TimeoutError(stop.reason) from None
