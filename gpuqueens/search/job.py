"""What is asked of a search, and what it hands back."""

import math
from collections.abc import Generator
from dataclasses import dataclass

from gpuqueens.backends.protocol import BackendBoards
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem, is_plain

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
    sweeps: int | None = None  # given for uniform boards

    @property
    def is_plain(self) -> bool:
        """Whether placing and repairing is all that it takes, so that every board comes in a short time."""
        return is_plain(self.problem) and self.engine in ("auto", "search")

    @property
    def restart_limit(self) -> float:
        """The number of the first restart that is not allowed."""
        return math.inf if self.max_restarts is None else self.max_restarts + 1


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
