"""The job of counting solutions exactly. `exact/parts.py` cuts a count into parts, and each part into units."""

import os
import warnings
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import Options, flag, takes
from gpuqueens.core.problem import Problem, as_problem, is_plain
from gpuqueens.exact.few_rows import has_few_free_rows
from gpuqueens.exact.parts import CountPlan, plan_count
from gpuqueens.exact.rotations import checked_total
from gpuqueens.method.branching import MAX_COMPLETE_ROWS
from gpuqueens.method.tree import MAX_COUNTED_N
from gpuqueens.runs.folder.counts import CountFolder, CountFolderSink, CountSink, PartValue
from gpuqueens.runs.folder.parts import Folder, folder_path, joined
from gpuqueens.runs.folder.shards import Shard, Sharding
from gpuqueens.runs.job import Job, Outcome, Progress, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings

_PART_BYTES = 160


@dataclass(frozen=True)
class CountSpec(Options):
    problem: Problem
    up_to_symmetry: bool = flag("Count a board's rotations and reflections as one. It is for plain boards only.")

    def __post_init__(self) -> None:
        super().__post_init__()
        problem = self.problem
        if problem.n > MAX_COUNTED_N and (is_plain(problem) or not has_few_free_rows(problem)):
            raise InputError(
                f"solutions can be counted up to n = {MAX_COUNTED_N}, not {problem.n}, "
                f"unless it is a problem with constraints and at most {MAX_COMPLETE_ROWS} free rows"
            )
        if self.up_to_symmetry and not is_plain(problem):
            raise InputError("counting up to symmetry is for plain boards: constraints break the symmetry")


class _Subtotal(NamedTuple):
    """The solutions in some units of one part."""

    part: int
    units: int
    solutions: int


@dataclass(frozen=True)
class _CountWork:
    plan: CountPlan

    @property
    def most_in_task(self) -> int:
        return max(1, self.plan.units // self.plan.parts)  # so that a stop loses no more than a part of each task

    def least_in_task(self, backend: Backend) -> int:
        return 4 * backend.counter.busy_splits  # symmetry leaves as few as one unit in four to be joined

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[_Subtotal, None, None]:
        self.plan.require_memory(backend)
        for units in ranges:
            while units:
                part = self.plan.part_of(units.start)
                some = units[: self.plan.units_of(part).stop - units.start]
                with clock.phase("count"):
                    solutions = self.plan.count_units(some, backend)
                yield _Subtotal(part, len(some), solutions)
                units = units[len(some) :]


class CountJob(Job[PartValue, CountSink]):
    """Counts the parts that its sink lacks. A shard counts only its own, and gives no total."""

    options = CountSpec
    first_log_seconds = 5  # a count may take years
    noun, success, success_words, has_partial_result = "parts", "counted", "counted", False

    def __init__(self, spec: CountSpec, shard: Shard | None = None) -> None:
        super().__init__(spec.problem.n, 1)
        self.spec, self._shard = spec, shard
        if shard is not None:
            self.success = "shard_counted"
            self.success_words = "counted this shard; for the total, run again without --shard"
        self.total: int | None = None
        self._part = _Subtotal(0, 0, 0)  # what has come of the part that is under way
        self._has_ended, self._amount = False, 0.0

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> CountSink:
        if output is None:
            return CountSink(plan_count(self.spec.problem))
        return CountFolderSink(output, self.spec.problem, self._shard or Shard())

    def rehearsal_sink(self, output: str | None) -> CountSink:
        sink = CountSink(plan_count(self.spec.problem), self._shard)
        if (
            output is not None
            and Folder(output).manifest()
            and (folder := CountFolder.read(output)).plan.problem == self.spec.problem
        ):
            sink = CountSink(folder.plan, self._shard, folder.stored().values)
        sink.expected_bytes = 0 if output is None else _PART_BYTES * (len(sink.parts) - sink.resumed)
        return sink

    def begin(self, sink: CountSink, clock: Clock, backend: Backend | None) -> None:
        super().begin(sink, clock, backend)
        self.wanted = len(sink.parts)

    def stages(self) -> Iterator[Stage]:
        sink, plan = self.sink, self.sink.plan
        missing = [part for part in sink.parts if part not in sink.values]
        for part in missing:
            if not plan.units_of(part):
                sink.write(PartValue(part, 0))
                self.done += 1
        if self.done < self.wanted:
            yield Stage(_CountWork(plan), joined(filter(None, map(plan.units_of, missing))))
        if self._shard is None:
            with self.clock.phase("check"):
                self.total = checked_total(plan.problem, sum(sink.values.values()), self.spec.up_to_symmetry)
        self._has_ended = True

    def accept(self, piece: _Subtotal) -> PartValue | None:
        self._part = _Subtotal(piece.part, self._part.units + piece.units, self._part.solutions + piece.solutions)
        if self._part.units < len(self.sink.plan.units_of(piece.part)):
            return None
        value, self._part = PartValue(piece.part, self._part.solutions), _Subtotal(0, 0, 0)
        self.done += 1
        return value

    def is_complete(self) -> bool:
        return self._has_ended

    def progress(self, phase: str, fraction: float | None, detail: str) -> Progress:
        if phase not in ("count", "wait"):
            return Progress(phase, fraction, detail, is_overall=False)
        of_part = (fraction or 0) + self._part.units / max(1, len(self.sink.plan.units_of(self._part.part)))
        self._amount = min(self.wanted, self.done + of_part)
        return Progress("count", self._amount / max(1, self.wanted), f"{self.done} of {self.wanted} parts")

    def amount(self) -> float:
        """A part may take hours, so the one that is under way counts as far as it has got."""
        return max(self.done, self._amount)

    def answer(self, outcome: Outcome) -> str | None:
        return None if self.total is None else str(self.total)

    def remarks(self, outcome: Outcome) -> Iterator[str]:
        yield "the count is not whole, so it is not given"

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {
            "classes" if self.spec.up_to_symmetry else "solutions": self.total,
            "parts": f"{self.done} of {self.wanted}" if isinstance(self.sink, CountFolderSink) else None,
            "resumed": self.sink.resumed or None,
        }

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return {
            "count": self.total,
            "up_to_symmetry": self.spec.up_to_symmetry,
            "seconds": round(outcome.total_seconds, 6),
            "method": self.sink.plan.method,
            "parts": self.wanted,
            "parts_done": self.done,
            "resumed": self.sink.resumed,
        }


@overload
def count(n: int | Problem, *, shard: None = None, **options: Any) -> int: ...
@overload
def count(n: int | Problem, *, shard: tuple[int, int], **options: Any) -> None: ...
@takes(CountSpec, Settings, Sharding)
def count(n: int | Problem, *, output: str | os.PathLike[str] | None = None, **options: Any) -> int | None:
    """The exact number of solutions, or None for a shard. Each step of n takes five or six times as long.

    Args:
        n: the size of a plain board, up to 32, or a `Problem` of such a size or with few free rows.
        output: a folder that records each finished part. The same call goes on from what is there.

    Raises:
        TimeoutError: the time limit was reached. A partial count is never returned.
        InputError, UnavailableError: as for `solve`.
    """
    folder = None if output is None else folder_path(output)
    job = CountJob(CountSpec.among(options, problem=as_problem(n)), Sharding.among(options).of_folder(folder))
    run = Run(job, Settings.among(options), lambda: job.open_sink(folder))
    if run.sink.note:
        warnings.warn(run.sink.note, stacklevel=3)
    if reason := run.finish().reason:
        raise TimeoutError(reason)
    return job.total


def count_on(backend: Backend, problem: Problem, up_to_symmetry: bool = False) -> int | None:
    """The same on a back end that is open already."""
    job = CountJob(CountSpec(problem, up_to_symmetry))
    Run(job, Settings(), job.open_sink, backend=backend).finish()
    return job.total
