"""What is asked of a search, and what it hands back."""

import math
from collections.abc import Generator
from dataclasses import dataclass

from gpuqueens.backends.protocol import BackendBoards
from gpuqueens.core.arguments import one_of, seed_or_drawn, whole
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.method.plans import MAX_RANDOM_START

STARTS = ("greedy", "random")
ENGINES = ("auto", "search", "complete", "cp-sat")
MAX_BOARDS = 2**60


@dataclass(frozen=True)
class Job:
    problem: Problem
    seed: int
    start: str = "greedy"
    batch: int | None = None
    max_restarts: int | None = None
    prove: bool = False
    distinct: bool = False
    up_to_symmetry: bool = False
    engine: str = "auto"

    @property
    def is_plain(self) -> bool:
        """Whether placing and repairing is all that it takes, so that every board comes in a short time."""
        return is_plain(self.problem) and self.engine in ("auto", "search")

    @property
    def restart_limit(self) -> float:
        """The number of the first restart that is not allowed."""
        return math.inf if self.max_restarts is None else self.max_restarts + 1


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
) -> Job:
    """Checks the arguments, and draws a seed if there is none."""
    problem = as_problem(n)
    if one_of("start", start, STARTS) == "random" and problem.n > MAX_RANDOM_START:
        raise InputError(
            f"the random start takes time in n cubed, and is offered up to n = {MAX_RANDOM_START}; "
            f"use the greedy start for n = {problem.n}"
        )
    if up_to_symmetry and not distinct:
        raise InputError("--up-to-symmetry says which boards count as repeats, so it needs --distinct")
    if one_of("engine", engine, ENGINES) == "cp-sat" or prove:
        from gpuqueens.exact.cp_sat import require_solver

        require_solver()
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
    )


@dataclass(frozen=True)
class Block:
    """Verified boards with consecutive numbers, or what a filter left of them."""

    numbers: Array
    boards: BackendBoards
    restarts: Array  # the number of each board's winning restart
    swaps: Array  # and the swaps or moves that it made
    engine: str = "search"

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice | Array) -> "Block":
        return Block(self.numbers[part], self.boards[part], self.restarts[part], self.swaps[part], self.engine)


Blocks = Generator[Block, None, None]
