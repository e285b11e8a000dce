"""What is asked of a search, and what it hands back."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field, replace

import numpy as np

from gpuqueens.backends.protocol import BackendBoards
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.method.plans import LARGEST_SINGLE_BAND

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
    sweeps: int | None = None  # the least that a uniform board gets; None unless the boards are to be uniform

    @property
    def is_plain(self) -> bool:
        """Whether placing and repairing is all that it takes, so that every board comes in a short time."""
        return is_plain(self.problem) and self.engine in ("auto", "search")

    @property
    def in_bands(self) -> bool:
        """Whether its boards are made a band of rows at a time."""
        return self.is_plain and self.sweeps is None and self.problem.n > LARGEST_SINGLE_BAND

    @property
    def restart_limit(self) -> float:
        """The number of the first restart that is not allowed."""
        return math.inf if self.max_restarts is None else self.max_restarts + 1


@dataclass(frozen=True)
class Block:
    """Verified boards with consecutive numbers, or what a filter left of them. Or else one band of one board."""

    numbers: Array
    boards: BackendBoards
    restarts: Array  # the number of each board's winning restart
    swaps: Array  # and the swaps or moves that it made
    engine: str = "search"
    # Of each board, with its number as its place. The verifier sets them; of a board's bands, the last has it all.
    fingerprints: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    top: int = 0  # the rows of the board above a band
    below: int = 0  # and those below it
    sweeps: int | None = None  # that the first restart of an annealed board gets

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice | Array) -> "Block":
        arrays = self.numbers, self.boards, self.restarts, self.swaps
        numbers, boards, restarts, swaps = (array[part] for array in arrays)
        fingerprints = self.fingerprints[part]
        return replace(self, numbers=numbers, boards=boards, restarts=restarts, swaps=swaps, fingerprints=fingerprints)

    @property
    def finished(self) -> int:
        """The boards that end in this block."""
        return 0 if self.below else len(self)


Blocks = Generator[Block, None, None]
