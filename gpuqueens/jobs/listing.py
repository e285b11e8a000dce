"""The job of listing every solution, verified and in lexicographic order.

A unit is the subtree below one placement of the top rows. One process takes the whole tree as a single unit, and
workers get subtrees whose solutions fit a task.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from gpuqueens.backends.choice import host_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Boards
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.options import takes
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.exact.few_rows import list_completions
from gpuqueens.exact.parts import complete_search_pays, plan_count
from gpuqueens.jobs.count import CountSpec
from gpuqueens.method import tree
from gpuqueens.method.symmetry import canonical
from gpuqueens.runs.job import Job, Outcome, Progress, Sink, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings

_ROWS_OF_UNIT = 12  # a subtree with so many rows has at most some 10,000 solutions
_UNITS_IN_STAGE = 1 << 15


@dataclass(frozen=True)
class _ListWork:
    """With no `prefixes`, its one unit is the whole problem, which the complete search lists."""

    spec: CountSpec
    prefixes: tree.Prefixes | None
    most_in_task = 256

    def least_in_task(self, backend: Backend) -> int:
        return 1

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[Boards, None, None]:
        for units in ranges:
            if self.prefixes is None:
                unverified = list_completions(self.spec.problem, backend)
            else:
                unverified = backend.counter.complete(self.prefixes[units.start : units.stop])
            while True:
                with clock.phase("list"):
                    if (boards := next(unverified, None)) is None:
                        break
                if not (valid_boards(boards) & obeys(self.spec.problem, boards)).all():
                    raise UnavailableError(f"a board failed verification: the {backend.name} back end is faulty")
                yield boards[(canonical(boards) == boards).all(axis=1)] if self.spec.up_to_symmetry else boards


class ListJob(Job[Boards, Sink[Boards]]):
    options = CountSpec
    first_log_seconds = 5
    noun, success, success_words, has_partial_result = "solutions", "counted", "counted", False

    def __init__(self, spec: CountSpec) -> None:
        super().__init__(spec.problem.n, 0)
        self.spec, self._has_ended, self._walked = spec, False, 0.0

    def rehearsal_sink(self, output: str | None) -> Sink[Boards]:
        sink = Sink[Boards]()
        sink.expected_bytes = None  # only the list itself would say how long it is
        return sink

    def stages(self) -> Iterator[Stage]:
        problem, root = self.spec.problem, None
        if problem.n <= tree.MAX_COUNTED_N:
            root = tree.roots(tree.single_tree(tree.usable_squares(problem)), with_paths=True)
            backend = self.backend or host_backend()[0]
            if complete_search_pays(root, backend) and plan_count(problem).method != "colours":  # so it is tight
                root = None
        if root is None or self.backend is not None:
            yield Stage(_ListWork(self.spec, root), [range(1)])
        else:
            for prefixes, walked in tree.walk(root, max(0, problem.n - _ROWS_OF_UNIT), _UNITS_IN_STAGE):
                self.clock.tick("wait", None)
                if len(prefixes):
                    yield Stage(_ListWork(self.spec, prefixes), [range(len(prefixes))])
                self._walked = walked
        self._has_ended = True

    def accept(self, piece: Boards) -> Boards | None:
        self.done += len(piece)
        return piece if len(piece) else None

    def is_complete(self) -> bool:
        return self._has_ended

    def progress(self, phase: str, fraction: float | None, detail: str) -> Progress | None:
        done = fraction if phase == "list" else self._walked
        return Progress("list", done, f"{self.done} so far") if phase in ("list", "wait") else None

    def remarks(self, outcome: Outcome) -> Iterator[str]:
        yield "the list is not whole"

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {"classes" if self.spec.up_to_symmetry else "solutions": self.done if self._has_ended else None}

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return {
            "count": self.done if self._has_ended else None,
            "up_to_symmetry": self.spec.up_to_symmetry,
            "seconds": round(outcome.total_seconds, 6),
        }


@takes(CountSpec, Settings)
def solutions(n: int | Problem, **options: Any) -> Iterator[Boards]:
    """Yields every solution, verified and in lexicographic order, as (k, n) arrays.

    Up to symmetry, it yields the first of each class. The arguments and the errors are those of `count`.
    """
    run = Run(ListJob(CountSpec.among(options, problem=as_problem(n))), Settings.among(options))

    def all_or_error() -> Iterator[Boards]:
        yield from run.stream()
        if reason := run.outcome().reason:
            raise TimeoutError(reason)

    return all_or_error()
