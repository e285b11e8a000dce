"""The job of making completion puzzles. A unit is one solution of the seed, which may or may not give a puzzle."""

import contextlib
import os
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.arguments import checked_integer
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.options import Options, flag, integer, option, seed_option, takes
from gpuqueens.core.outcome import Status, Stop
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import tick
from gpuqueens.formats.puzzles import PuzzleWriter
from gpuqueens.method.branching import MAX_COMPLETE_ROWS
from gpuqueens.runs.job import STALL_SECONDS, Job, Outcome, Sink, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.sampling.puzzles import EMPTY, DistinctPuzzles, Thinner, removal_orders, with_presets
from gpuqueens.search.search import Search
from gpuqueens.search.spec import MAX_BOARDS, BoardSpec

MAX_PUZZLE_N = 2**31 - 1  # a column is an int32
_PIECE_QUEENS = 1 << 20
_MOST_REJECTED = 20_000  # solutions in a row that make no puzzle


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
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "n", n := checked_integer("n", self.n, 1, MAX_PUZZLE_N))
        if self.unique and n > MAX_COMPLETE_ROWS:
            raise InputError(f"unique puzzles are offered up to n = {MAX_COMPLETE_ROWS}, not {n}")
        if self.presets is not None:
            checked_integer("presets", self.presets, 0, n)
        elif not self.unique:
            object.__setattr__(self, "presets", n // 2)


class PuzzlePiece(NamedTuple):
    puzzles: Array
    solutions: Array
    tried: int  # the solutions that it took to make them


@dataclass(frozen=True)
class _PuzzleWork:
    spec: PuzzleSpec

    @property
    def most_in_task(self) -> int:
        return max(1, _PIECE_QUEENS // self.spec.n)

    def least_in_task(self, backend: Backend) -> int:
        return 1

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[PuzzlePiece, None, None]:
        spec, growing = self.spec, GrowingSize(8, quick_seconds=0.5)
        search = Search(BoardSpec(Problem(spec.n), spec.seed, batch=self.most_in_task), backend, clock)
        thinner = Thinner(spec.n, backend.brancher) if spec.unique else None
        for numbers in ranges:
            while numbers:
                began = time.monotonic()
                with contextlib.closing(search.find(numbers.start, min(growing.size, len(numbers)))) as found:
                    boards = next(found)
                with clock.phase("search"):
                    piece = self._made(boards.numbers, backend.memory.to_host(boards.boards), thinner)
                growing.record(piece.tried, time.monotonic() - began)
                numbers = numbers[piece.tried :]
                yield piece

    def _made(self, numbers: Array, solutions: Array, thinner: Thinner | None) -> PuzzlePiece:
        spec, solutions = self.spec, solutions.astype(np.int32)
        tick()
        orders = removal_orders(spec.seed, numbers, spec.n)
        if thinner is None:
            return PuzzlePiece(with_presets(solutions, orders, spec.presets or 0), solutions, len(numbers))
        puzzles = thinner.thinned(solutions, orders, spec.presets or 0)
        kept = slice(None) if spec.presets is None else (puzzles != EMPTY).sum(axis=1) == spec.presets
        return PuzzlePiece(puzzles[kept], solutions[kept], len(numbers))


class _PuzzleFile(Sink[PuzzlePiece]):
    def __init__(self, writer: PuzzleWriter) -> None:
        super().__init__()
        self._writer = writer

    def write(self, piece: PuzzlePiece) -> None:
        self._writer.write(piece.puzzles, piece.solutions)

    def commit(self, complete: bool) -> None:
        self._writer.commit()
        self.written, self.partial_file = self._writer.kept, self._writer.partial_file

    def close(self) -> None:
        self._writer.close()


class PuzzleJob(Job[PuzzlePiece, Sink[PuzzlePiece]]):
    """Make puzzles of N queens: some are preset, and the rest are to be found. Each comes with a solution.

    Columns are 0-based, and an empty row is -1. Exit codes are as for `solve`, and a run that stops keeps
    the puzzles that it has made.

    \b
    Examples:
      gpuqueens generate 12 --count 10000 --unique --seed 1 -o puzzles.npz
      gpuqueens generate 30 --count 500 --presets 10 --up-to-symmetry -o puzzles.jsonl
    """

    options = PuzzleSpec
    noun, success_words = "puzzles", "generated"
    output_help = "A .npz or .jsonl file. By default JSON lines go to stdout."

    def __init__(self, spec: PuzzleSpec) -> None:
        super().__init__(spec.n, spec.count)
        self.spec, self._seen = spec, DistinctPuzzles(spec.n, spec.distinct, spec.up_to_symmetry)
        self._rejected = 0  # solutions in a row that have given no puzzle

    def stall_seconds(self) -> float | None:
        """So few presets may be asked for that no unique puzzle has them."""
        return STALL_SECONDS if self.spec.unique and self.spec.presets is not None else None

    def require_memory_for_all(self) -> None:
        needed = 16 * self.wanted * self.spec.n
        memory.require_bytes(needed, f"holding {self.wanted} puzzles", "write them to a .jsonl file")

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> Sink[PuzzlePiece]:
        if PuzzleWriter.holds_all(output):
            self.require_memory_for_all()
        may_end_short = is_limited or self.spec.distinct or self.spec.up_to_symmetry
        return _PuzzleFile(PuzzleWriter(output, self.wanted, self._output_bytes(output), must_fit=not may_end_short))

    def rehearsal_sink(self, output: str | None) -> Sink[PuzzlePiece]:
        sink = (
            Sink[PuzzlePiece]()
            if PuzzleWriter.holds_all(output)
            else _PuzzleFile(PuzzleWriter(os.devnull, self.wanted))
        )
        sink.expected_bytes = self._output_bytes(output)
        sink.buffer_bytes = 3 * sink.expected_bytes if PuzzleWriter.holds_all(output) else 0
        return sink

    def _output_bytes(self, output: str | None) -> int:
        return self.wanted * PuzzleWriter.least_bytes(output, self.spec.n)

    def stages(self) -> Iterator[Stage]:
        yield Stage(_PuzzleWork(self.spec), self._ranges())

    def _ranges(self) -> Iterator[range]:
        """Each has about as many solutions as the missing puzzles will take."""
        first = 0
        while True:
            size = self.wanted - self.done + self._rejected + self._seen.repeats + self.done // 16
            yield range(first, first := first + size)

    def accept(self, piece: PuzzlePiece) -> PuzzlePiece | None:
        self._rejected = 0 if len(piece.puzzles) else self._rejected + piece.tried
        new = self._seen.new_puzzles(piece.puzzles, piece.solutions)[: self.wanted - self.done]
        self.done += len(new)
        return piece._replace(puzzles=piece.puzzles[new], solutions=piece.solutions[new]) if len(new) else None

    def has_enough(self) -> bool:
        if self.is_complete():
            return True
        if self._rejected >= _MOST_REJECTED:
            cause = f"none of the last {self._rejected} solutions gave a unique puzzle with {self.spec.presets} presets"
            raise Stop("gave_up", f"{cause}; ask for more presets")
        with self.clock.phase("search"):
            self._seen.stop_if_spent()
        return False

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {"puzzles": self.done_in_words(), "seed": self.spec.seed}

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return vars(self.spec) | {"count": self.done, "requested": self.wanted, "partial_file": self.sink.partial_file}


@dataclass(frozen=True, eq=False, kw_only=True)
class Puzzles:
    """The outcome of `generate`. It unpacks as `puzzles, solutions`, and is true only if its status is "solved".

    Attributes:
        puzzles: (K, n) int32: the 0-based column of each preset queen, and -1 in an empty row.
        solutions: (K, n) int32: a verified completion of each.
        status: "solved" if all that were asked for are there; else "impossible" or "gave_up".
        reason: why there are fewer, in words.
        seed: give it again for the same puzzles.
    """

    puzzles: Array
    solutions: Array
    status: Status
    reason: str | None
    seed: int

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __iter__(self) -> Iterator[Array]:
        return iter((self.puzzles, self.solutions))


@takes(PuzzleSpec, Settings)
def generate(n: int, count: int = 1, **options: Any) -> Puzzles:
    """Makes `count` completion puzzles, each from a random solution. A limit may leave fewer, so look at `status`.

    With the same seed, a smaller count gives the start of a larger one. The errors are those of `solve`.
    """
    job = PuzzleJob(PuzzleSpec.among(options, n=n, count=count))
    job.require_memory_for_all()
    pieces = [PuzzlePiece(none := np.empty((0, job.spec.n), np.int32), none, 0)]
    outcome = Run(job, Settings.among(options)).finish(pieces.append)
    return Puzzles(
        puzzles=np.concatenate([piece.puzzles for piece in pieces]),
        solutions=np.concatenate([piece.solutions for piece in pieces]),
        status=cast(Status, outcome.status),
        reason=outcome.reason,
        seed=job.spec.seed,
    )
