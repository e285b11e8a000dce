"""A job of boards and its limits, from a caller's arguments."""

import math

from gpuqueens.backends.choice import choose_backend, thread_count
from gpuqueens.core.arguments import one_of, seconds, seed_or_drawn, whole
from gpuqueens.core.arrays import MAX_N, MAX_NARROW_N
from gpuqueens.core.clock import Limits
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.method.plans import MAX_RANDOM_START
from gpuqueens.runs.site import Site, ThisProcess
from gpuqueens.search.job import ENGINES, STARTS, Job
from gpuqueens.search.sizing import largest_plain_n, require_memory

STALL_SECONDS = 60.0
_LARGE_UNIFORM = 1000  # a smaller board takes a moment anywhere


def limits_for(job: Job, time_limit: float | None) -> Limits:
    """A constrained search may never end, so with no time limit it stops when boards stop coming."""
    if time_limit is not None or job.is_plain:
        return Limits(seconds("time_limit", time_limit))
    n = job.problem.n
    # A worker's trials before its first uniform board take as long as dozens of boards, and it reports nothing of them.
    return Limits(stall_seconds=STALL_SECONDS + (2 * (n // 10**6) if job.sweeps is None else n // 100))


def require_offered(n: object, backend: str, device: int | None, threads: int | None) -> None:
    """Refuses an n past the limit, and says what this machine could do."""
    if isinstance(n, int | float) and MAX_N < n < math.inf:
        largest = largest_plain_n(choose_backend(backend, device, threads)[0])
        raise InputError(f"n must be at most {MAX_N}, which is 2^40, not {n}; the largest n that fits is {largest}")


def require_room(job: Job, site: Site) -> None:
    """Refuses a board whose bands cannot fit, before a folder is given to its job. Workers check for themselves."""
    if job.in_bands and isinstance(site, ThisProcess):
        require_memory(job, site.backend, on_host=True, whole=False)


def slower_on_gpu(job: Job, count: int, threads: int | None) -> str | None:
    """Why a GPU cannot beat the native code at this job, if that is so."""
    if job.engine in ("complete", "cp-sat"):
        return f"the {job.engine} engine runs on the host"
    if (
        job.sweeps is not None
        and job.problem.n >= _LARGE_UNIFORM
        and count <= (thread_count(threads) or usable_cores())
    ):
        return "a GPU gives a uniform board one warp, which is slower than a core"
    return None


def make_job(
    n: int | Problem,
    *,
    seed: int | None,
    start: str = "greedy",
    batch: int | None = None,
    max_restarts: int | None = None,
    prove: bool = False,
    distinct: bool = False,
    up_to_symmetry: bool = False,
    engine: str = "auto",
    uniform: bool = False,
    sweeps: int | None = None,
) -> Job:
    """Checks the arguments, and draws a seed if there is none."""
    problem = as_problem(n)
    if one_of("start", start, STARTS) == "random" and problem.n > MAX_RANDOM_START:
        raise InputError(
            f"the random start takes time in n cubed, and is offered up to n = {MAX_RANDOM_START}; "
            f"use the greedy start for n = {problem.n}"
        )
    if uniform:
        from gpuqueens.sampling.uniform import checked_sweeps

        if (start, engine) != ("greedy", "auto"):
            raise InputError("--uniform has its own method; leave out --start and --engine")
        sweeps = checked_sweeps(problem, sweeps)
    elif sweeps is not None:
        raise InputError("--sweeps says how long a uniform board is mixed, so it needs --uniform")
    if up_to_symmetry and not distinct:
        raise InputError("--up-to-symmetry says which boards count as repeats, so it needs --distinct")
    if one_of("engine", engine, ENGINES) == "cp-sat" or prove:
        from gpuqueens.exact.cp_sat import require_solver

        require_solver()
    if engine not in ("auto", "search") and problem.n > MAX_NARROW_N:
        raise InputError(f"--engine {engine} is for far smaller boards than n = {problem.n}")
    return Job(
        problem,
        seed_or_drawn(seed),
        start,
        None if batch is None else whole("batch", batch, 1),
        None if max_restarts is None else whole("max_restarts", max_restarts, 0),
        bool(prove),
        bool(distinct),
        bool(up_to_symmetry),
        engine,
        sweeps,
    )
