"""The job of making a data set of puzzles. `sampling/candidates.py` makes those that it chooses among."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import takes
from gpuqueens.core.outcome import Status, Stop
from gpuqueens.core.problem import Problem
from gpuqueens.core.words import counted
from gpuqueens.exact.completions import EMPTY
from gpuqueens.formats.digits import total_digits
from gpuqueens.formats.puzzles import PuzzleSet, column_types, prompt_for
from gpuqueens.formats.table_writer import TableWriter, table_kind
from gpuqueens.runs.job import STALL_SECONDS, Job, Outcome, Sink, Stage
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import TableSink
from gpuqueens.sampling.candidates import Candidates, CandidateWork, PuzzleSpec
from gpuqueens.sampling.selection import Selection

_MOST_REJECTED = 20_000  # units in a row that give no puzzle
_SPLIT_NAMES = {2: ("train", "test"), 3: ("train", "validation", "test")}
_MOST_N_WITH_FEW_CLASSES = 6  # a larger board has enough solutions, up to symmetry, for every split


class PuzzleJob(Job[PuzzleSet, Sink[PuzzleSet]]):
    """Make puzzles of N queens: some are preset, and the rest are to be found. Each comes with a solution.

    Columns are 0-based, and an empty row is -1. Exit codes are as for `solve`, and a run that stops keeps
    the puzzles that it has made.

    \b
    Examples:
      gpuqueens generate 12 --count 10000 --unique --seed 1 -o puzzles.npz
      gpuqueens generate 8 --count 1000 --unsolvable 0.2 --split 80/10/10 --prompt -o puzzles.parquet
      gpuqueens generate 30 --count 100 --family blocked --density 0.7 -o blocked.jsonl
    """

    options = PuzzleSpec
    noun, success_words = "puzzles", "generated"
    output_help = "A .jsonl, .parquet or .npz file. By default JSON lines go to stdout."

    def __init__(self, spec: PuzzleSpec) -> None:
        super().__init__(spec.n, spec.count)
        if spec.split and spec.n <= _MOST_N_WITH_FEW_CLASSES:
            from gpuqueens.jobs.count import count_on

            if 0 < (classes := count_on(host_backend()[0], Problem(spec.n), True) or 0) < len(spec.split):
                raise InputError(
                    f"n = {spec.n} has only {counted(classes, 'solution')} up to symmetry, and each split needs its own"
                )
        self.spec, self._rejected = spec, 0  # the units in a row that have given no puzzle
        self._selection = Selection(
            spec.n, spec.distinct, spec.up_to_symmetry, spec.unsolvable_share, spec.split_shares
        )

    def stall_seconds(self) -> float | None:
        """The options may ask for a kind of puzzle that does not exist."""
        spec = self.spec
        return (
            STALL_SECONDS if (spec.unique and spec.presets is not None) or spec.difficulty or spec.unsolvable else None
        )

    def require_memory_for_all(self) -> None:
        needed = 3 * self._output_bytes("npz")
        memory.require_bytes(needed, f"holding {self.wanted} puzzles", "write them to a .jsonl file")

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> Sink[PuzzleSet]:
        if (kind := self._kind(output)) != "jsonl":
            self.require_memory_for_all()
        may_end_short = is_limited or self.spec.distinct or self.spec.up_to_symmetry or kind == "parquet"
        return self._sink(output, kind, must_fit=not may_end_short)

    def rehearsal_sink(self, output: str | None) -> Sink[PuzzleSet]:
        sink = self._sink(os.devnull, kind, False) if (kind := self._kind(output)) == "jsonl" else Sink[PuzzleSet]()
        sink.expected_bytes = self._output_bytes(kind)
        sink.buffer_bytes = 0 if kind == "jsonl" else 3 * self._output_bytes("npz")
        return sink

    def _kind(self, output: str | None) -> str:
        kind = table_kind(
            output, ("jsonl", "parquet", "npz") if self.spec.family == "completion" else ("jsonl", "parquet")
        )
        if self.spec.flat and kind != "npz":
            raise InputError("--flat adds arrays to a .npz; give -o a name that ends in .npz")
        return kind

    def _sink(self, output: str | None, kind: str, must_fit: bool) -> Sink[PuzzleSet]:
        spec = self.spec
        types = column_types(spec.family, bool(spec.split), spec.prompt)
        writer = TableWriter(output, kind, types, self.wanted, self._output_bytes(kind), must_fit)
        return TableSink(writer, (lambda piece: piece.arrays(spec.flat)) if kind == "npz" else PuzzleSet.columns)

    def _output_bytes(self, kind: str) -> int:
        """The least that all the puzzles take."""
        spec, n = self.spec, self.spec.n
        prompt = 370 + min(2 * n * n, 3200) if spec.prompt else 0
        if kind == "npz":
            return self.wanted * (8 * n + 80 + 4 * prompt + 2 * n * n * spec.flat + 12 * spec.closed)
        boards = (
            2 * spec.closed
            if spec.family != "completion"
            else 2 * n + int((1 - spec.unsolvable) * (total_digits(n - 1) + n))
        )
        return self.wanted * (85 + boards + prompt)

    def stages(self) -> Iterator[Stage]:
        yield Stage(CandidateWork(self.spec), self._ranges())

    def _ranges(self) -> Iterator[range]:
        """Each has about as many units as the missing puzzles will take."""
        first = 0
        while True:
            size = self.wanted - self.done + self._rejected + self.done // 16
            yield range(first, first := first + size)

    def accept(self, piece: tuple[Candidates, int]) -> PuzzleSet | None:
        candidates, units = piece
        chosen, splits = self._selection.chosen(
            candidates.puzzles, candidates.solutions, candidates.is_unsolvable, self.wanted - self.done
        )
        self._rejected = 0 if len(chosen) else self._rejected + units
        if not len(chosen):
            return None
        spec, kept = self.spec, candidates.only(chosen)
        made = PuzzleSet(
            kept.puzzles,
            np.where(kept.is_unsolvable[:, None], EMPTY, kept.solutions).astype(np.int32),
            kept.completions,
            kept.difficulty,
            ids=[self._id(place, puzzle) for place, puzzle in enumerate(kept.puzzles, self.done)],
            splits=[_SPLIT_NAMES[len(spec.split)][split] for split in splits] if spec.split else None,
            prompts=list(map(prompt_for, kept.puzzles.tolist())) if spec.prompt else None,
            problems=None if spec.family == "completion" else list(kept.problems),
        )
        self.done += len(chosen)
        return made

    def _id(self, place: int, puzzle: Array) -> str:
        """It begins with a letter, so that no table takes it for a number."""
        spec = self.spec
        digest = hashlib.sha256(
            f"{spec.seed} {place} {spec.family} {spec.closed} ".encode() + puzzle.astype("<i4").tobytes()
        )
        return f"q{spec.n}-{digest.hexdigest()[:16]}"

    def has_enough(self) -> bool:
        if self.is_complete():
            return True
        with self.clock.phase("search"):
            self._selection.stop_if_spent()
        if self._rejected >= max(_MOST_REJECTED, 100 * self.done if self._selection.repeats else 0):
            raise Stop("gave_up", f"none of the last {self._rejected} solutions gave {self._what_is_wanted()}")
        return False

    def _what_is_wanted(self) -> str:
        spec = self.spec
        if spec.unique and spec.presets is not None and not (spec.difficulty or self.done):
            return f"a unique puzzle with {spec.presets} presets; ask for more presets"
        flags = ", ".join(
            f"--{name}" for name in ("unique", "difficulty", "unsolvable", "split", "distinct") if getattr(spec, name)
        )
        return f"a further puzzle that meets {flags}; try another size or other numbers"

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {"puzzles": self.done_in_words(), "seed": self.spec.seed}

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return vars(self.spec) | {"count": self.done, "requested": self.wanted, "partial_file": self.sink.partial_file}


@dataclass(frozen=True, eq=False, kw_only=True)
class Puzzles:
    """The outcome of `generate`. It unpacks as `puzzles, solutions`, and is true only if its status is "solved".

    Attributes:
        puzzles: (K, n) int32: the 0-based column of each preset queen, and -1 in an empty row.
        solutions: (K, n) int32: a verified completion of each, or all -1 for an unsolvable one.
        completions: how many each has, or -1 if that is not known.
        difficulty: the dead ends that the complete search meets for each completion, or -1 if that is not known.
        ids: a different text for each.
        splits, prompts: a text for each, if they were asked for.
        problems: for a random family, the `Problem`s. The two arrays of boards are then all -1.
        status: "solved" if all that were asked for are there; else "impossible" or "gave_up".
        reason: why there are fewer, in words.
        seed: give it again for the same puzzles.
    """

    puzzles: Array
    solutions: Array
    completions: Array
    difficulty: Array
    ids: list[str]
    splits: list[str] | None
    prompts: list[str] | None
    problems: list[Problem] | None
    status: Status
    reason: str | None
    seed: int

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __iter__(self) -> Iterator[Array]:
        return iter((self.puzzles, self.solutions))


@takes(PuzzleSpec, Settings, but=("flat",))
def generate(n: int, count: int = 1, **options: Any) -> Puzzles:
    """Makes `count` completion puzzles, each from a random solution. A limit may leave fewer, so look at `status`.

    With the same seed, a smaller count gives the start of a larger one. The errors are those of `solve`.
    """
    job = PuzzleJob(spec := PuzzleSpec.among(options, n=n, count=count))
    job.require_memory_for_all()
    boards, numbers = np.empty((0, spec.n), np.int32), np.empty(0, np.int64)
    asked: list[Any] = [[] if each else None for each in (spec.split, spec.prompt, spec.family != "completion")]
    pieces = [PuzzleSet(boards, boards, numbers, numbers, [], *asked)]
    outcome = Run(job, Settings.among(options)).finish(pieces.append)
    columns = dict(zip(PuzzleSet._fields, map(_joined, zip(*pieces, strict=True)), strict=True))
    return Puzzles(**columns, status=cast(Status, outcome.status), reason=outcome.reason, seed=spec.seed)


def _joined(parts: tuple[Any, ...]) -> Any:
    if parts[0] is None:
        return None
    return list(itertools.chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)
