"""What is asked of a search, and what it hands back."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.protocol import BackendBoards
from gpuqueens.check import fingerprint
from gpuqueens.core.arrays import MAX_NARROW_N, Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import TIME, Options, choice, flag, integer, option, seed_option
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.method.plans import LARGEST_SINGLE_BAND, MAX_RANDOM_START, MAX_SWEEPS

STARTS = ("greedy", "random")
ENGINES = ("auto", "search", "complete", "cp-sat")
MAX_BOARDS = 2**60
MAX_UNIFORM_N = 200_000


@dataclass(frozen=True)
class BoardSpec(Options):
    """Which boards are wanted. Board i depends only on the problem, the seed, i, and the choice of method."""

    problem: Problem
    seed: int = seed_option()
    count: int | None = option(None, integer(1, MAX_BOARDS), "K", "Find K boards.")
    duration: float | None = option(
        None,
        TIME,
        "TIME",
        "Find as many boards as fit this time, such as 90s, 10m or 2h. Running out of it is success.",
    )
    distinct: bool = flag("Skip repeated boards. This takes memory for each board that is kept.")
    up_to_symmetry: bool = flag("With distinct boards, skip rotations and reflections of earlier ones too.")
    uniform: bool = flag("Give every solution the same chance. It is far slower, and for n up to 200,000.")
    sweeps: int | None = option(
        None, integer(1, MAX_SWEEPS), "M", "Mix a uniform board for at least M sweeps. It always gets 2000 or more."
    )
    start: str = option(
        "greedy", choice(*STARTS), None, "greedy places queens before the repair. random, for n up to 5000, does not."
    )
    engine: str = option("auto", choice(*ENGINES), None, "What answers a problem. With auto, the engines take turns.")
    prove: bool = flag("Let CP-SAT settle a problem that the search cannot.")
    batch: int | None = option(None, integer(1), "B", "Run at most B restarts at once.")
    max_restarts: int | None = option(None, integer(0), "R", "Give up after R restarts of one board.")

    def __post_init__(self) -> None:
        super().__post_init__()
        n = self.problem.n
        if self.duration is not None and self.count is None:
            object.__setattr__(self, "count", MAX_BOARDS)
        if self.start == "random" and n > MAX_RANDOM_START:
            raise InputError(
                f"the random start takes time in n cubed, and is offered up to n = {MAX_RANDOM_START}; "
                f"use the greedy start for n = {n}"
            )
        if self.uniform and (self.start, self.engine) != ("greedy", "auto"):
            raise InputError("--uniform has its own method; leave out --start and --engine")
        if self.uniform and n > MAX_UNIFORM_N:
            raise InputError(f"uniform boards are offered up to n = {MAX_UNIFORM_N}, not {n}")
        if self.sweeps is not None and not self.uniform:
            raise InputError("--sweeps says how long a uniform board is mixed, so it needs --uniform")
        if self.up_to_symmetry and not self.distinct:
            raise InputError("--up-to-symmetry says which boards count as repeats, so it needs --distinct")
        if self.engine not in ("auto", "search") and n > MAX_NARROW_N:
            raise InputError(f"--engine {self.engine} is for far smaller boards than n = {n}")

    @property
    def is_open_ended(self) -> bool:
        """Whether its time alone says how many boards it makes."""
        return self.duration is not None and self.count == MAX_BOARDS

    @property
    def is_plain(self) -> bool:
        """Whether placing and repairing is all that it takes, so that every board comes in a short time."""
        return is_plain(self.problem) and self.engine in ("auto", "search")

    @property
    def in_bands(self) -> bool:
        """Whether its boards are made a band of rows at a time."""
        return self.is_plain and not self.uniform and self.problem.n > LARGEST_SINGLE_BAND

    @property
    def restart_limit(self) -> float:
        """The number of the first restart that is not allowed."""
        return math.inf if self.max_restarts is None else self.max_restarts + 1


@dataclass(frozen=True)
class BoardPiece:
    """Some verified boards in the order of their numbers, or else one band of one board."""

    numbers: Array
    boards: BackendBoards
    restarts: Array  # the number of each board's winning restart
    swaps: Array  # the swaps or moves that this restart made
    engine: str = "search"
    # The verifier sets these, taking a board's number as its place. The last band of a board carries all of its own.
    fingerprints: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    top: int = 0  # the rows of the board above a band
    below: int = 0  # the rows below it
    sweeps: int | None = None  # what the first restart of an annealed board gets

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice | Array) -> "BoardPiece":
        arrays = self.numbers, self.boards, self.restarts, self.swaps
        numbers, boards, restarts, swaps = (array[part] for array in arrays)
        fingerprints = self.fingerprints[part]
        return replace(self, numbers=numbers, boards=boards, restarts=restarts, swaps=swaps, fingerprints=fingerprints)

    def receipt(self) -> "Receipt":
        terms, restarts, swaps = fingerprint.total(self.fingerprints), int(self.restarts.sum()), int(self.swaps.sum())
        return Receipt(self.finished, self.below, terms, restarts, swaps, self.engine, self.sweeps)

    @property
    def finished(self) -> int:
        """The boards that end in this piece."""
        return 0 if self.below else len(self)


class Receipt(NamedTuple):
    """The totals of a piece, which travel in its place when its boards are not wanted or are stored already."""

    finished: int
    below: int
    fingerprint: int
    restarts: int
    swaps: int
    engine: str
    sweeps: int | None

    def plus(self, later: "Receipt") -> "Receipt":
        return later._replace(
            finished=self.finished + later.finished,
            fingerprint=fingerprint.total(later.fingerprint, self.fingerprint),
            restarts=self.restarts + later.restarts,
            swaps=self.swaps + later.swaps,
        )

    def receipt(self) -> "Receipt":
        return self


BoardPieces = Generator[BoardPiece, None, None]
