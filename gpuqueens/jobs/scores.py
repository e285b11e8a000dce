"""The job of scoring a file of replies. A unit is one record, and its result is a row of a table."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import TEXT, Options, option
from gpuqueens.core.ticks import tick
from gpuqueens.formats.reading import open_file_or_stdin, reading_of
from gpuqueens.formats.rows import MISSING, Record, field_among, records_in
from gpuqueens.formats.table_writer import TableWriter, table_kind
from gpuqueens.runs.job import Job, Outcome, Sink, Stage
from gpuqueens.runs.sinks import TableSink
from gpuqueens.scoring.puzzle import as_puzzle
from gpuqueens.scoring.reward import score

Row = dict[str, Any]

COLUMNS = {
    "record": "integer",
    "id": "text",
    "n": "integer",
    "valid": "truth",
    "reward": "real",
    "reason": "text",
    "board": "integers",
}
USUAL_ANSWER_FIELDS = ("answer", "reply", "response", "completion", "output")
_IN_STAGE, _IN_PIECE = 1 << 13, 1 << 10


@dataclass(frozen=True)
class ScoreSpec(Options):
    path: str
    puzzle_field: str | None = option(None, TEXT, "P", "The field that holds the puzzle. By default it is `puzzle`.")
    answer_field: str | None = option(
        None, TEXT, "A", "The field that holds the reply, unless it has a usual name such as `answer` or `response`."
    )


class _Reply(NamedTuple):
    number: int
    id: str | None
    puzzle: Any
    text: Any
    error: str | None


@dataclass(frozen=True)
class _ScoreWork:
    replies: Sequence[_Reply]
    most_in_task = _IN_STAGE

    def least_in_task(self, backend: Backend) -> int:
        return _IN_PIECE

    def pieces(self, ranges: Iterable[range], backend: Backend, clock: Clock) -> Generator[list[Row], None, None]:
        for units in ranges:
            for first in units[::_IN_PIECE]:
                with clock.phase("verify"):
                    rows = list(map(_row, self.replies[first : min(first + _IN_PIECE, units.stop)]))
                yield rows


def _row(reply: _Reply) -> Row:
    """A record that cannot be scored has no n, and counts as wrong."""
    tick()
    row = {"record": reply.number, "id": reply.id, "n": None, "valid": False, "reward": 0.0, "board": None}
    if reply.error:
        return row | {"reason": reply.error}
    try:
        puzzle = as_puzzle(reply.puzzle)
    except InputError as error:
        return row | {"reason": f"the puzzle is unreadable: {error}"}
    return row | {"n": puzzle.n, **score(reply.text, puzzle)._asdict()}


class ScoreJob(Job[list[Row], Sink[list[Row]]]):
    """Score the reply in each record of FILE against its puzzle, and print the totals.

    FILE is JSON Lines, CSV or Parquet, and - is stdin. A bad reply fails only its own record. Exits 0 however many are
    wrong, and 2 if a record or its puzzle cannot be read.

    \b
    Examples:
      gpuqueens score replies.jsonl --puzzle-field puzzle --answer-field response -o scores.csv
      gpuqueens score replies.parquet --puzzle-field metadata.puzzle --json
    """

    options, noun, success, success_words = ScoreSpec, "records", "scored", "scored"
    output_help, writes_to_stdout = "A .csv, .jsonl or .parquet file, which gets a row for each record.", False

    def __init__(self, spec: ScoreSpec) -> None:
        with reading_of(spec.path):
            if not (records := records_in(open_file_or_stdin(spec.path))):
                raise InputError("this is not JSON Lines, CSV with a header or Parquet, or it has no records")
            puzzles = field_among(records, spec.puzzle_field, ("puzzle",), "--puzzle-field")
            answers = field_among(records, spec.answer_field, USUAL_ANSWER_FIELDS, "--answer-field")
        super().__init__(None, len(records))
        self._replies = [_reply(number, record, puzzles, answers) for number, record in enumerate(records, 1)]
        self._valid, self._reward, self._unreadable, self._sizes = 0, 0.0, 0, set[int]()

    def slower_on_gpu(self, threads: int | None) -> str:
        return "scoring runs on the host"

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> Sink[list[Row]]:
        if output is None:
            return Sink()
        writer = TableWriter(output, table_kind(output, ("csv", "jsonl", "parquet")), COLUMNS, self.wanted)
        return TableSink(writer, lambda rows: {name: [row[name] for row in rows] for name in COLUMNS})

    def stages(self) -> Iterator[Stage]:
        for first in range(0, self.wanted, _IN_STAGE):
            replies = self._replies[first : first + _IN_STAGE]
            yield Stage(_ScoreWork(replies), [range(len(replies))])

    def accept(self, piece: list[Row]) -> list[Row]:
        self.done += len(piece)
        self._valid += sum(row["valid"] for row in piece)
        self._reward += sum(row["reward"] for row in piece)
        self._unreadable += sum(row["n"] is None for row in piece)
        self._sizes.update(row["n"] for row in piece if row["n"])
        self.n = min(self._sizes) if len(self._sizes) == 1 else None
        return piece

    def exit_code(self) -> int:
        return 2 if self._unreadable else 0

    def answer(self, outcome: Outcome) -> str | None:
        if outcome.reason:
            return None
        share, reward = self._valid / self.done, self._reward / self.done
        totals = f"{self._valid} of {self.done} right ({share:.1%}), mean reward {reward:.3f}"
        return f"{totals}; {self._unreadable} could not be read" if self._unreadable else totals

    def facts(self, outcome: Outcome) -> dict[str, object]:
        return {"records": self.done_in_words()}

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return {
            "count": self.done,
            "requested": self.wanted,
            "valid": self._valid,
            "unreadable": self._unreadable,
            "mean_reward": self._reward / self.done if self.done else None,
            "partial_file": self.sink.partial_file,
        }


def _reply(number: int, record: Record, puzzle_field: str, answer_field: str) -> _Reply:
    puzzle, text, name = record.get(puzzle_field), record.get(answer_field), record.values.get("id")
    error = record.error or (f"there is no field {puzzle_field!r}" if puzzle is MISSING else None)
    return _Reply(
        number, None if name is None else str(name), None if error else puzzle, "" if text is MISSING else text, error
    )
