"""`gpuqueens.generate`: a run for completion puzzles, from its arguments to its arrays."""

import contextlib
import functools
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.arguments import seconds, seed_or_drawn, whole
from gpuqueens.core.arrays import Array, Boards, Tick
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.outcome import Status, Stop
from gpuqueens.core.problem import Problem
from gpuqueens.formats.puzzle_writer import PuzzleWriter
from gpuqueens.method.branching import MAX_COMPLETE_ROWS
from gpuqueens.runs.jobs import STALL_SECONDS
from gpuqueens.runs.site import ThisProcess, open_here
from gpuqueens.sampling import puzzles as making
from gpuqueens.search import stream
from gpuqueens.search.census import census
from gpuqueens.search.distinct import ENDLESS
from gpuqueens.search.job import MAX_BOARDS, Job
from gpuqueens.search.search import Search

MAX_PUZZLE_N = 2**31 - 1  # a column is an int32
_BLOCK_QUEENS, _BLOCK_SECONDS = 1 << 20, 2.0
_MOST_REJECTED = 20_000  # solutions in a row that make no puzzle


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


@dataclass(frozen=True)
class PuzzleJob:
    n: int
    count: int
    presets: int | None
    unique: bool
    distinct: bool
    up_to_symmetry: bool
    seed: int

    def limits(self, time_limit: float | None) -> Limits:
        """So few presets may be asked for that no puzzle has them."""
        may_stall = time_limit is None and self.unique and self.presets is not None
        return Limits(seconds("time_limit", time_limit), STALL_SECONDS if may_stall else None)

    def require_memory(self) -> None:
        memory.require_bytes(16 * self.count * self.n, f"holding {self.count} puzzles", "write them to a .jsonl file")


def make_puzzle_job(
    n: int, count: int, presets: int | None, unique: bool, distinct: bool, up_to_symmetry: bool, seed: int | None
) -> PuzzleJob:
    n = whole("n", n, 1, MAX_PUZZLE_N)
    if unique and n > MAX_COMPLETE_ROWS:
        raise InputError(f"unique puzzles are offered up to n = {MAX_COMPLETE_ROWS}, not {n}")
    if presets is not None or not unique:
        presets = n // 2 if presets is None else whole("presets", presets, 0, n)
    flags = bool(unique), bool(distinct), bool(up_to_symmetry)
    return PuzzleJob(n, whole("count", count, 1, MAX_BOARDS), presets, *flags, seed_or_drawn(seed))


class PuzzleRun:
    """Call `deliver`, or iterate over `blocks`. Puzzle candidates are numbered as the seed's boards are."""

    def __init__(self, job: PuzzleJob, site: ThisProcess, clock: Clock) -> None:
        self.job, self.site, self.clock = job, site, clock
        self.made = self._rejected = 0
        self.stop: Stop | None = None
        self._thinner = making.Thinner(job.n, site.backend.brancher) if job.unique else None

    def blocks(self) -> Generator[tuple[Array, Array], None, None]:
        """Puzzles and their solutions. If they end short, `stop` says why."""
        job, clock, size = self.job, self.clock, 8
        tick = functools.partial(clock.tick, "search")
        classes = functools.partial(census, Problem(job.n), True, tick)
        seen = making.DistinctPuzzles(job.distinct, classes if job.up_to_symmetry else None)
        source = Search(Job(Problem(job.n), job.seed, batch=max(1, _BLOCK_QUEENS // job.n)), self.site.backend, clock)
        try:
            with contextlib.closing(stream.delivered(source, [range(ENDLESS)], max(64, job.count))) as blocks:
                for block in blocks:
                    while len(block):
                        began, missing = time.monotonic(), job.count - self.made
                        taken = min(size, missing + self._rejected + seen.repeats + self.made // 16)
                        puzzles, solutions = self._made(block.numbers[:taken], block.boards[:taken], tick)
                        if job.up_to_symmetry or job.distinct:
                            new = seen.new_puzzles(puzzles, solutions)
                            puzzles, solutions = puzzles[new], solutions[new]
                        if time.monotonic() - began < _BLOCK_SECONDS / 4:
                            size = max(size, 4 * taken)
                        block = block[taken:]
                        if len(puzzles):
                            self.made += min(missing, len(puzzles))
                            yield puzzles[:missing], solutions[:missing].astype(np.int32)
                            clock.reset_stall()
                        if self.made == job.count:
                            return
                        seen.stop_if_spent()
        except Stop as stop:
            self.stop = stop

    def deliver(self, writer: PuzzleWriter) -> None:
        """Runs into the writer, and keeps the whole puzzles however it ends. `made` is then the number kept."""
        try:
            with contextlib.closing(self.blocks()) as blocks:
                for puzzles, solutions in blocks:
                    writer.write(puzzles, solutions)
            writer.commit()
        except BaseException as error:
            fault = isinstance(error, Exception)
            self.stop = Stop("gave_up", "stopped by an error" if fault else str(error) or "interrupted")
            with contextlib.suppress(UnavailableError, OSError):
                writer.commit()
            raise
        finally:
            self.made = writer.kept

    def _made(self, numbers: Array, solutions: Boards, tick: Tick) -> tuple[Array, Boards]:
        job = self.job
        tick(0.0)
        orders = making.removal_orders(job.seed, numbers, job.n)
        if self._thinner is None:
            return making.with_presets(solutions, orders, job.presets or 0), solutions
        puzzles = self._thinner.thinned(solutions, orders, job.presets or 0, tick)
        if job.presets is None:
            return puzzles, solutions
        kept = np.flatnonzero((puzzles != making.EMPTY).sum(axis=1) == job.presets)
        self._rejected = 0 if len(kept) else self._rejected + len(puzzles)
        if self._rejected >= _MOST_REJECTED:
            cause = f"none of the last {self._rejected} solutions gave a unique puzzle with {job.presets} presets"
            raise Stop("gave_up", f"{cause}; ask for more presets")
        return puzzles[kept], solutions[kept]


def _stacked(blocks: list[tuple[Array, Array]], n: int) -> tuple[Array, Array]:
    none = np.empty((0, n), np.int32)
    puzzles, solutions = map(np.concatenate, zip((none, none), *blocks, strict=True))
    return puzzles, solutions


def generate(
    n: int,
    count: int = 1,
    *,
    presets: int | None = None,
    unique: bool = False,
    distinct: bool = False,
    up_to_symmetry: bool = False,
    seed: int | None = None,
    time_limit: float | None = None,
    backend: str = "auto",
    device: int | None = None,
    threads: int | None = None,
) -> Puzzles:
    """Makes `count` completion puzzles, each from a random solution. A limit may leave fewer: look at `status`.

    Args:
        presets: the queens that each puzzle shows; by default half of them, or with `unique` a minimal set.
        unique: prove that each has exactly one completion; for n up to 128.
        distinct: no puzzle comes twice.
        up_to_symmetry: no two solutions are equal, or rotations or reflections of each other.
        seed, time_limit, backend, device, threads: as for `solve`. A smaller count gives the start of a larger.

    Raises:
        InputError, UnavailableError: as for `solve`.
    """
    job = make_puzzle_job(n, count, presets, unique, distinct, up_to_symmetry, seed)
    job.require_memory()
    clock = Clock(job.limits(time_limit))
    run = PuzzleRun(job, open_here(clock, backend, device, threads), clock)
    puzzles, solutions = _stacked(list(run.blocks()), job.n)
    status: Status = run.stop.status if run.stop else "solved"
    reason = run.stop.reason if run.stop else None
    return Puzzles(puzzles=puzzles, solutions=solutions, status=status, reason=reason, seed=job.seed)
