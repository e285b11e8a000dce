"""What is asked of a search, and what it hands back."""

from collections.abc import Generator
from dataclasses import dataclass

from gpuqueens.backends.protocol import BackendBoards
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem

STARTS = ("greedy", "random")


@dataclass(frozen=True)
class Job:
    problem: Problem
    seed: int
    start: str = "greedy"
    batch: int | None = None
    max_restarts: int | None = None
    prove: bool = False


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
