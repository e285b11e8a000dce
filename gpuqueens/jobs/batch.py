"""The job of solving a batch of problems. A unit is one problem, and its result is a row of a table."""

import itertools
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.check.scores import verify_many
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError, OutOfMemoryError, UnavailableError
from gpuqueens.core.problem import Problem
from gpuqueens.exact.completions import EMPTY, plain_board
from gpuqueens.formats.instances import Instance
from gpuqueens.formats.table_writer import TableWriter, table_kind
from gpuqueens.jobs.boards import BoardJob
from gpuqueens.runs.job import Job, Outcome, Sink, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import BoardSink, TableSink
from gpuqueens.search.spec import BoardSpec

Row = dict[str, Any]

COLUMNS = {
    "name": "text",
    "n": "integer",
    "status": "text",
    "engine": "text",
    "seconds": "real",
    "restarts": "integer",
    "swaps": "integer",
    "dead_ends": "integer",
    "reason": "text",
    "board": "integers",
}
_IN_STAGE = 1 << 14  # problems, all of which each worker is sent
_SMALL_N, _GLANCE_ROUNDS = 32, 24  # problems up to this size first get some 4000 steps of the complete search together


@dataclass(frozen=True)
class _BatchWork:
    instances: Sequence[Instance]
    spec: BoardSpec  # with each problem in turn in place of its own
    time_limit: float | None  # for each
    base: int
    most_in_task = 1 << 12

    def least_in_task(self, backend: Backend) -> int:
        return 1

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[list[Row], None, None]:
        for units in ranges:
            instances = self.instances[units.start : units.stop]
            with clock.phase("search"):
                glanced, rows = self._glance(instances, backend), list[Row]()
            for index, instance in enumerate(instances):
                if index not in glanced and rows:
                    yield rows
                    rows = []
                found = glanced.get(index) or self._solve(instance, backend, clock)
                rows.append(
                    dict.fromkeys(COLUMNS)
                    | {"name": instance.name, "n": instance.problem and instance.problem.n}
                    | found
                )
            yield rows

    def _glance(self, instances: Sequence[Instance], backend: Backend) -> dict[int, Row]:
        """The rows of the small problems that a short search settles. Each is charged an equal share of its time."""
        rows, spec = dict[int, Row](), self.spec
        if spec.uniform or spec.start != "greedy" or spec.engine not in ("auto", "complete"):
            return rows
        small = [
            (index, each.problem) for index, each in enumerate(instances) if each.problem and each.problem.n <= _SMALL_N
        ]
        for n, group in itertools.groupby(sorted(small, key=lambda each: each[1].n), key=lambda each: each[1].n):
            began, (indices, problems) = time.perf_counter(), zip(*group, strict=True)
            board = plain_board(n)
            found = board.examine(board.roots_of(problems), backend.brancher, 0, _GLANCE_ROUNDS)
            _require_solutions(found.boards, problems, backend)
            seconds = round((time.perf_counter() - began) / len(problems), 7)
            results = (found.solutions, found.is_exhausted, found.dead_ends, found.boards + self.base)
            for index, solutions, is_exhausted, dead_ends, columns in zip(
                indices, *(each.tolist() for each in results), strict=True
            ):
                work = {"seconds": seconds, "restarts": 0, "swaps": 0, "dead_ends": dead_ends}
                if solutions:
                    rows[index] = {"status": "solved", "engine": "complete", "board": columns, **work}
                elif is_exhausted:
                    reason = "an exhaustive search found no board"
                    rows[index] = {"status": "impossible", "engine": "exhaustive", "reason": reason, **work}
        return rows

    def _solve(self, instance: Instance, backend: Backend, clock: Clock) -> Row:
        if instance.problem is None:
            return {"status": "error", "reason": instance.error}
        boards = list[Any]()
        try:
            job = BoardJob(replace(self.spec, problem=instance.problem))
            outcome = Run(
                job,
                Settings(time_limit=self.time_limit),
                lambda: BoardSink(1, takes_bands=False),
                observer=lambda progress: clock.tick("search", None),
                backend=backend,
            ).finish(lambda piece: boards.append(piece.boards[0].astype(np.int64) + self.base))
        except (InputError, OutOfMemoryError) as error:
            return {"status": "error", "reason": str(error)}
        clock.tick("search", None)  # if it was the whole run that stopped, this problem gets no row
        facts = job.search_facts(outcome)
        return {
            "status": outcome.status,
            "seconds": round(outcome.total_seconds, 6),
            "reason": outcome.reason,
            "board": boards[0].tolist() if boards else None,
            **{name: facts[name] for name in ("engine", "restarts", "swaps")},
        }


def _require_solutions(boards: Any, problems: Sequence[Problem], backend: Backend) -> None:
    """Every board that was found is verified. Most problems have only presets, so those are checked at once."""
    has_board = boards[:, 0] != EMPTY
    is_sound = verify_many(boards).valid
    owners = np.repeat(np.arange(len(problems)), [len(problem.queens) for problem in problems])
    rows, columns = np.concatenate([problem.queens for problem in problems]).T
    is_sound[owners[boards[owners, rows] != columns]] = False
    for index, problem in enumerate(problems):
        if (len(problem.blocked) or len(problem.excluded_sums) or len(problem.excluded_differences)) and has_board[
            index
        ]:
            is_sound[index] &= obeys(problem, boards[index, None].astype(np.uint32))[0]
    if (has_board & ~is_sound).any():
        raise UnavailableError(f"a board failed verification: the {backend.name} back end is faulty")


class BatchJob(Job[list[Row], Sink[list[Row]]]):
    """The problem of its `spec` is not used. Its time limit is for each problem, so the run itself should have none."""

    options, noun, success, success_words = BoardSpec, "problems", "finished", "finished"

    def __init__(self, instances: list[Instance], spec: BoardSpec, time_limit: float | None, base: int) -> None:
        sizes = {each.problem.n for each in instances if each.problem}
        super().__init__(sizes.pop() if len(sizes) == 1 else None, len(instances))
        self._instances, self._work = instances, _BatchWork((), spec, time_limit, base)
        self._statuses = Counter(dict.fromkeys(("solved", "impossible", "gave_up", "error"), 0))

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> Sink[list[Row]]:
        writer = TableWriter(output, table_kind(output, ("csv", "jsonl", "parquet")), COLUMNS, self.wanted)
        return TableSink(writer, lambda rows: {name: [row[name] for row in rows] for name in COLUMNS})

    def rehearsal_sink(self, output: str | None) -> Sink[list[Row]]:
        sink = Sink[list[Row]]()
        sink.expected_bytes = sum(
            60 + len(each.name) + 3 * (each.problem.n if each.problem else 0) for each in self._instances
        )
        return sink

    def stages(self) -> Iterator[Stage]:
        for first in range(0, self.wanted, _IN_STAGE):
            instances = self._instances[first : first + _IN_STAGE]
            yield Stage(replace(self._work, instances=instances), [range(len(instances))])

    def accept(self, piece: list[Row]) -> list[Row]:
        self.done += len(piece)
        self._statuses.update(row["status"] for row in piece)
        return piece

    def exit_code(self) -> int:
        return 2 if self._statuses["error"] else 3 if self._statuses["gave_up"] else 0

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {"problems": self.done_in_words(), **self._statuses, "seed": self._work.spec.seed}

    def fields(self, outcome: Outcome) -> dict[str, object]:
        counts = {"count": self.done, "requested": self.wanted, "statuses": dict(self._statuses)}
        return counts | {"seed": self._work.spec.seed, "base": self._work.base, "partial_file": self.sink.partial_file}
