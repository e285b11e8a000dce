"""A count from its problem to its total, and `gpuqueens.count` and `gpuqueens.solutions`."""

import contextlib
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import seconds
from gpuqueens.core.arrays import Boards, no_tick
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.exact.counting import checked_total, countable, list_solutions
from gpuqueens.exact.parts import CountJob, plan_count
from gpuqueens.runs.folder.counts import CountFolder
from gpuqueens.runs.folder.parts import Shard, folder_path, joined
from gpuqueens.runs.site import Site, open_site


class _Piece(NamedTuple):
    """Some units of one part."""

    part: int
    units: int
    solutions: int


@dataclass(frozen=True)
class _CountWork:
    job: CountJob

    @property
    def most_in_task(self) -> int:
        return max(1, self.job.units // self.job.parts)  # so that a stop loses no more than a part of each task

    def least_in_task(self, backend: Backend) -> int:
        return 4 * backend.counter.busy_splits  # symmetry leaves as few as one unit in four to be joined

    def results(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[_Piece, None, None]:
        self.job.require_memory(backend)
        for units in ranges:
            while units:
                part = self.job.part_of(units.start)
                some = units[: self.job.units_of(part).stop - units.start]
                with clock.phase("count") as tick:
                    piece = _Piece(part, len(some), self.job.count_units(some, backend, tick))
                yield piece
                units = units[len(some) :]


class CountRun:
    """Counts the parts that a folder lacks, or with no folder all. `shard` is None or a pair, as for `count`.

    Other runs are kept from its parts of the folder until `close`.
    """

    def __init__(self, problem: Problem, output: str | None, shard: object) -> None:
        self._whole, self._shard = shard is None, Shard.of(shard)
        self._folder = None if output is None else CountFolder.begin(output, problem, self._shard)
        self.job = plan_count(problem) if self._folder is None else self._folder.job
        self.parts = self._shard.parts(self.job.parts)
        self.done = self.resumed = 0  # of those parts
        self._begun = 0.0  # the share of the next part that workers have delivered

    def fraction(self, of_piece: float) -> float:
        """Of the whole run, while this process has done so much of a part."""
        return min(1.0, (self.done + self._begun + of_piece) / max(1, len(self.parts)))

    def close(self) -> None:
        if self._folder is not None:
            self._folder.close()

    def finish(self, site: Site, clock: Clock, up_to_symmetry: bool, tell: Callable[[str], object]) -> int | None:
        """The answer; of a shard, None. Raises Stop at a limit. `tell` is given a note on any damaged parts."""
        with clock.phase("read") as tick:
            values, note = ({}, None) if self._folder is None else self._folder.resume(self._shard, tick)
        if note:
            tell(note)
        missing = [part for part in self.parts if part not in values]
        self.done = self.resumed = len(self.parts) - len(missing)
        if missing:
            ranges = joined(filter(None, map(self.job.units_of, missing)))
            with contextlib.closing(site.results(_CountWork(self.job), ranges)) as pieces:
                for part in missing:
                    values[part] = self._gather(part, pieces)
        if not self._whole:
            return None
        with clock.phase("check") as tick:
            return checked_total(self.job.problem, sum(values.values()), up_to_symmetry, tick)

    def _gather(self, part: int, pieces: Iterator[_Piece]) -> int:
        value, got, units = 0, 0, len(self.job.units_of(part))
        while got < units:
            piece = next(pieces)
            assert piece.part == part
            value, got = value + piece.solutions, got + piece.units
            self._begun = got / units
        if self._folder is not None:
            self._folder.store(part, value)
        self.done, self._begun = self.done + 1, 0.0
        return value


@overload
def count(n: int | Problem, *, shard: None = None, **options: Any) -> int: ...
@overload
def count(n: int | Problem, *, shard: tuple[int, int], **options: Any) -> None: ...
def count(  # type: ignore[misc]
    n: int | Problem,
    *,
    up_to_symmetry: bool = False,
    backend: str = "auto",
    device: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    client: Any = None,
    output: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] | None = None,
) -> int | None:
    """The exact number of solutions. Each step of n takes five or six times as long.

    Args:
        n: the size of a plain board, up to 32, or a `Problem` of such a size or with few free rows.
        up_to_symmetry: count a board's rotations and reflections as one. For plain boards only.
        backend, device, threads: as for `solve`.
        time_limit: seconds after which to give up.
        client: a Dask `distributed.Client` whose workers do the counting.
        output: a folder that records each finished part. The same call goes on from what is there.
        shard: (i, m) counts one m-th of the parts into the folder, and returns None.

    Raises:
        TimeoutError: the time limit was reached. A partial count is never returned.
        InputError, UnavailableError: as for `solve`.
    """
    problem = countable(n, up_to_symmetry)
    if output is None and shard is not None:
        raise InputError("a shard writes parts to a folder; give output")
    folder = None if output is None else folder_path(output)
    clock = Clock(Limits(seconds("time_limit", time_limit)))
    site = open_site(clock, backend, device, threads, client)
    try:
        with contextlib.closing(CountRun(problem, folder, shard)) as run:
            return run.finish(site, clock, up_to_symmetry, lambda note: warnings.warn(note, stacklevel=4))
    except Stop as stop:
        raise TimeoutError(stop.reason) from None


def solutions(
    n: int | Problem,
    *,
    up_to_symmetry: bool = False,
    backend: str = "auto",
    device: int | None = None,
    threads: int | None = None,
) -> Iterator[Boards]:
    """Yields every solution, verified and in lexicographic order, as 2-D arrays with one board a line.

    Up to symmetry, it yields the first of each class. The arguments and errors are those of `count`.
    """
    problem = countable(n, up_to_symmetry)
    return filter(len, list_solutions(problem, up_to_symmetry, choose_backend(backend, device, threads)[0], no_tick))
