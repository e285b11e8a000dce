"""Which puzzles are wanted, and the work of making candidates for them. A unit gives one candidate or none."""

import contextlib
import math
import numbers
import re
import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import checked_integer, parse_real
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.options import Kind, Options, choice, flag, integer, option, seed_option
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import tick
from gpuqueens.exact.completions import EMPTY, plain_board
from gpuqueens.method.branching import MAX_COMPLETE_ROWS
from gpuqueens.sampling.puzzles import (
    SHIFT_PURPOSE,
    UNKNOWN,
    measured,
    random_bits,
    removal_orders,
    spoilt,
    thinned,
    with_presets,
)
from gpuqueens.search.search import Search
from gpuqueens.search.spec import MAX_BOARDS, BoardSpec

MAX_PUZZLE_N = 2**31 - 1  # a column is an int32
MAX_FAMILY_N = 4096

_PIECE_QUEENS = 1 << 20
_LEVELS = {"easy": "0", "medium": "1-9", "hard": "10-"}
_FOR_COMPLETIONS = ("presets", "unique", "distinct", "up_to_symmetry", "unsolvable", "split", "prompt", "flat")


def _checked_share(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a share from 0 to 1, such as 0.2, not {value!r}")
    return float(value)


def _checked_difficulty(name: str, value: object) -> tuple[int, int | None]:
    """The least and the greatest, which may be None."""
    text = (
        "-".join("" if each is None else str(each) for each in value) if isinstance(value, tuple | list) else str(value)
    )
    match = re.fullmatch(r"([0-9]{1,9})(-([0-9]{1,9})?)?", _LEVELS.get(text.lower(), text))
    if not match or (match[3] and int(match[3]) < int(match[1])):
        raise InputError(f"{name} takes easy, medium, hard, a number, or a range such as 2-5 or 10-, not {value!r}")
    return int(match[1]), int(match[3]) if match[3] else None if match[2] else int(match[1])


def _checked_split(name: str, value: object) -> tuple[float, ...]:
    with contextlib.suppress(TypeError, ValueError):
        shares = tuple(map(float, value.split("/") if isinstance(value, str) else value))  # type: ignore[call-overload]
        if len(shares) in (2, 3) and all(0 < share < math.inf for share in shares):
            return shares
    raise InputError(f"{name} takes two or three positive shares, such as 90/10 or 80/10/10, not {value!r}")


_SHARE = Kind(_checked_share, parse_real)


@dataclass(frozen=True)
class PuzzleSpec(Options):
    n: int
    count: int = option(1, integer(1, MAX_BOARDS), "K", "Make K puzzles.")
    presets: int | None = option(
        None, integer(0), "M", "Show M queens. By default half are shown, or a minimal set if puzzles are to be unique."
    )
    unique: bool = flag("Prove that each puzzle has exactly one completion. It is for n up to 128.")
    distinct: bool = flag("Make no puzzle twice.")
    up_to_symmetry: bool = flag("Use no two solutions that are equal, or rotations or reflections of each other.")
    difficulty: tuple[int, int | None] | None = option(
        None,
        Kind(_checked_difficulty),
        "D",
        "Keep only puzzles that are easy, medium or hard, or in a range such as 2-5.",
    )
    unsolvable: float = option(0, _SHARE, "SHARE", "Give this share of the puzzles no completion, with a proof.")
    split: tuple[float, ...] | None = option(
        None, Kind(_checked_split), "A/B/C", "Add a field that divides them into train, validation and test."
    )
    prompt: bool = flag("Add a field that puts each puzzle to a language model.")
    flat: bool = flag("In a .npz, also give each board as an array of its n² squares.")
    max_completions: int = option(1000, integer(0), "C", "Count completions up to C. With 0, measure nothing.")
    family: str = option(
        "completion",
        choice("completion", "blocked", "diagonals"),
        None,
        "Make problems with random blocked squares or excluded diagonals, in place of completion puzzles.",
    )
    density: float | None = option(None, _SHARE, "SHARE", "For a family, the share of squares or diagonals to close.")
    number: int | None = option(None, integer(0), "M", "For a family, the number of squares or diagonals to close.")
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "n", n := checked_integer("n", self.n, 1, MAX_PUZZLE_N))
        for name in ("unique", "unsolvable", "difficulty"):
            if getattr(self, name) and n > MAX_COMPLETE_ROWS:
                raise InputError(
                    f"--{name} needs the complete search, which is offered up to n = {MAX_COMPLETE_ROWS}, not {n}"
                )
        if self.difficulty and not self.max_completions:
            raise InputError("--difficulty needs the puzzles measured, so --max-completions cannot be 0")
        if self.unsolvable and self.difficulty == (0, 0):
            raise InputError("an unsolvable puzzle has a dead end, so it is never easy; give --difficulty 0-1 or more")
        if self.family != "completion":
            self._check_family()
        elif self.density is not None or self.number is not None:
            raise InputError("--density and --number are for --family blocked or diagonals; a puzzle has --presets")
        elif self.presets is not None:
            checked_integer("presets", self.presets, 0, n)
        elif not self.unique:
            object.__setattr__(self, "presets", n // 2)

    def _check_family(self) -> None:
        for name in (name for name in _FOR_COMPLETIONS if getattr(self, name)):
            raise InputError(f"--{name.replace('_', '-')} is for completion puzzles, not for --family {self.family}")
        if (self.density is None) == (self.number is None):
            raise InputError(f"--family {self.family} needs either --density or --number")
        checked_integer("n", self.n, 1, MAX_FAMILY_N)
        checked_integer("number", self.number or 0, 0, self.closable)

    @property
    def closable(self) -> int:
        """The squares, or the diagonals, that a problem of its family chooses from."""
        return self.n**2 if self.family == "blocked" else 4 * self.n - 2

    @property
    def closed(self) -> int:
        return round((self.density or 0) * self.closable) if self.number is None else self.number

    @property
    def unsolvable_share(self) -> Fraction:
        return Fraction(self.unsolvable).limit_denominator(10**6)

    @property
    def split_shares(self) -> list[Fraction]:
        shares = [Fraction(str(share)) for share in self.split or ()]
        return [share / sum(shares) for share in shares]


class Candidates(NamedTuple):
    numbers: Array  # of the units that gave them
    puzzles: Array
    solutions: Array  # that they were made from
    is_unsolvable: Array
    completions: Array
    difficulty: Array
    problems: Array  # of objects, for a family; otherwise all None

    def only(self, kept: Array) -> "Candidates":
        return Candidates(*(each[kept] for each in self))


@dataclass(frozen=True)
class CandidateWork:
    """A `runs.executor.Work`. A piece is some candidates, and how many units it took to make them."""

    spec: PuzzleSpec

    @property
    def most_in_task(self) -> int:
        return max(1, _PIECE_QUEENS // (self.spec.n if self.spec.family == "completion" else self.spec.closable))

    def least_in_task(self, backend: Backend) -> int:
        return 1

    def pieces(
        self, ranges: Iterable[range], backend: Backend, clock: Clock
    ) -> Generator[tuple[Candidates, int], None, None]:
        spec, growing = self.spec, GrowingSize(8, quick_seconds=0.5, flat_seconds=4)
        search = Search(BoardSpec(Problem(spec.n), spec.seed, batch=self.most_in_task), backend, clock)
        for units in ranges:
            while units:
                began, size = time.monotonic(), min(growing.size, len(units), self.most_in_task)
                numbers, solutions = units.start + np.arange(size), np.full((size, spec.n), EMPTY)
                if spec.family == "completion":
                    with contextlib.closing(search.find(units.start, size)) as pieces:
                        numbers, solutions = (found := next(pieces)).numbers, backend.memory.to_host(found.boards)
                with clock.phase("search"):
                    tick()
                    candidates = self._measured(self._made(numbers, solutions.astype(np.int32), backend), backend)
                growing.record(len(numbers), time.monotonic() - began)
                units = units[len(numbers) :]
                yield candidates, len(numbers)

    def _made(self, numbers: Array, solutions: Array, backend: Backend) -> Candidates:
        spec, count, share = self.spec, len(numbers), self.spec.unsolvable_share
        completions, difficulty = np.full((2, count), UNKNOWN)
        made = Candidates(
            numbers, solutions.copy(), solutions, np.zeros(count, bool), completions, difficulty, np.full(count, None)
        )
        if spec.family != "completion":
            made.problems[:] = [self._of_family(bits) for bits in random_bits(spec.seed, numbers, 0, spec.closable)]
            return made
        orders = removal_orders(spec.seed, numbers, spec.n)
        if not spec.unique:
            made.puzzles[:] = with_presets(solutions, orders, spec.presets or 0)
        else:
            made.puzzles[:] = thinned(plain_board(spec.n), backend.brancher, solutions, orders, spec.presets or 0)
            if spec.presets is not None:
                made = made.only((made.puzzles != EMPTY).sum(axis=1) == spec.presets)
        if not share:
            return made
        meant = self._meant_unsolvable(made.numbers)
        made.puzzles[meant], made.is_unsolvable[meant] = spoilt(
            plain_board(spec.n), backend.brancher, made.puzzles[meant], spec.seed, made.numbers[meant]
        )
        return made.only(made.is_unsolvable == meant)

    def _meant_unsolvable(self, numbers: Array) -> Array:
        """For a share of p / q, p of every q units.

        They are evenly spaced, so that few are more than the share allows. Each group of q begins its pattern at a
        random place, so that a puzzle's position does not tell whether it is solvable.
        """
        p, q = self.spec.unsolvable_share.as_integer_ratio()
        shifts = (random_bits(self.spec.seed, numbers // q, SHIFT_PURPOSE, 1)[:, 0] % np.uint64(q)).astype(np.int64)
        is_meant: Array = (numbers + shifts) % q * p % q + p >= q
        return is_meant

    def _of_family(self, bits: Array) -> Problem:
        """Every set of so many squares, or of so many diagonals of both kinds together, is equally likely."""
        n, closed = self.spec.n, bits.argsort()[: self.spec.closed]
        if self.spec.family == "blocked":
            return Problem(n, blocked=np.column_stack(np.divmod(closed, n)))
        is_sum = closed < 2 * n - 1
        return Problem(n, excluded_sums=closed[is_sum], excluded_differences=closed[~is_sum] - (3 * n - 2))

    def _measured(self, made: Candidates, backend: Backend) -> Candidates:
        spec = self.spec
        if spec.max_completions and spec.n <= MAX_COMPLETE_ROWS and len(made.numbers):
            board = plain_board(spec.n)
            roots = board.roots(made.puzzles) if spec.family == "completion" else board.roots_of(list(made.problems))
            made.completions[:], made.difficulty[:] = measured(board, backend.brancher, roots, spec.max_completions)
        if spec.unique:
            made.completions[:] = 1
        made.completions[made.is_unsolvable] = 0
        if spec.difficulty is None:
            return made
        least, greatest = spec.difficulty
        return made.only((made.difficulty >= least) & (made.difficulty <= (math.inf if greatest is None else greatest)))
