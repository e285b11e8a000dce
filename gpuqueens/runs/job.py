"""What a kind of job has to provide, so that `runs/run.py` can run it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.options import Options
from gpuqueens.core.outcome import Stop
from gpuqueens.runs.executor import Work

Piece = TypeVar("Piece")
JobSink = TypeVar("JobSink", bound="Sink[Any]")

STALL_SECONDS = 60.0  # with no time limit, work that might never end gives up after this long without a result


class Sink(Generic[Piece]):
    """Where the pieces of a job go. This one keeps nothing."""

    keeps_as_it_goes = False  # whether what it has written stays even if `commit` fails

    def __init__(self) -> None:
        self.resumed = 0  # the results that it held before this run
        self.written = 0  # the results that it holds now
        self.partial_file: str | None = None  # where a short result went, if an older file had its name
        self.note: str | None = None  # what the user should know of an earlier run's files
        # For a dry run: the bytes that the whole job would write, and the memory that writing them would take.
        self.expected_bytes: int | None = 0
        self.buffer_bytes = 0

    def write(self, piece: Piece) -> None:
        """Takes the next piece."""

    def commit(self, complete: bool) -> None:
        """Makes what has been written valid and lasting. It is safe to repeat after an interrupt."""

    def close(self) -> None:
        """Drops what was not committed, and lets other runs have the output."""


class Stage(NamedTuple):
    """Some work, and the units of it to do."""

    work: Work[Any]
    ranges: Iterable[range]


class Progress(NamedTuple):
    label: str
    fraction: float | None  # None if it is not known
    detail: str = ""
    is_overall: bool = True  # whether the fraction is of the whole job, and not just of one phase


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a run ended. These facts mean the same for every kind of job."""

    status: str  # the job's own word for success, or else "impossible" or "gave_up"
    stop: Stop | None  # what ended it short
    n: int | None
    backend: str
    fallback: str | None
    phase_seconds: dict[str, float]
    total_seconds: float

    @property
    def reason(self) -> str | None:
        return None if self.stop is None else self.stop.reason


class Job(ABC, Generic[Piece, JobSink]):
    """What to do, as stages of numbered units. The run loop calls these methods in the order in which they stand.

    `cli/jobs.py` can make a whole command of such a class. Its docstring is then the command's help.
    """

    noun: ClassVar[str]  # for its results, in the plural
    options: ClassVar[type[Options]]  # the class of its one argument, which has a field `problem`, `n` or `path`
    output_help: ClassVar[str | None] = None  # for `-o`, if it has an output
    writes_to_stdout: ClassVar[bool] = True  # whether its output goes there if there is no `-o`
    success = "solved"  # the status of a run that has all that was asked for
    success_words = "solved"  # the same for people
    has_partial_result: ClassVar[bool] = True  # whether a run that is interrupted has anything to report
    first_log_seconds: ClassVar[float] = 30  # when a log gets its first line of progress

    def __init__(self, n: int | None, wanted: int) -> None:
        self.n, self.wanted = n, wanted
        self.done = 0  # of the results that are wanted
        self.duration: float | None = None  # if it is set, the job has succeeded when so many seconds are up
        self.measure = self.noun  # what its `amount` and its rate count

    def stall_seconds(self) -> float | None:
        """With no time limit, the run gives up after this long without a result. None if results are sure to come."""
        return None

    def slower_on_gpu(self, threads: int | None) -> str | None:
        """Why a GPU cannot beat the native code at this job, if that is so."""
        return None

    def require_room(self, backend: Backend) -> None:
        """Refuses a job that cannot fit this process, before its output is touched. Workers check for themselves."""

    def open_sink(self, output: str | None = None, is_limited: bool = False) -> Sink[Piece]:
        """The sink for the value of `-o`. `is_limited` says that a time limit may end the run first."""
        return Sink()

    def rehearsal_sink(self, output: str | None) -> Sink[Piece]:
        """For a dry run: one that writes nothing, and has the `expected_bytes` of the real one."""
        return Sink()

    def begin(self, sink: JobSink, clock: Clock, backend: Backend | None) -> None:
        """`backend` is None if workers will do the work."""
        self.sink, self.clock, self.backend, self.done = sink, clock, backend, sink.resumed

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """The work that is still to do. It may do small steps of its own between stages, and after the last."""

    @abstractmethod
    def accept(self, piece: Any) -> Piece | None:
        """Counts a piece of the current stage, and returns what the sink is to get of it."""

    def has_enough(self) -> bool:
        """Whether the current stage may end before its units do. Raises Stop if it is no use to go on."""
        return False

    def is_complete(self) -> bool:
        return self.done == self.wanted

    def keep_only(self, count: int) -> None:
        """After a failure or a stop, the sink turns out to hold so many results."""
        self.done = count

    def progress(self, phase: str, fraction: float | None, detail: str) -> Progress | None:
        """What to show for a tick of this phase, if anything."""
        return Progress(self.noun, self.done / self.wanted, f"{self.done} of {self.wanted}")

    def amount(self) -> float:
        """The work done so far, of which its rate is taken. Any thread may call this, and `metrics`."""
        return self.done

    def metrics(self) -> dict[str, object]:
        """Its own keys of a line of metrics."""
        return {self.noun: self.done}

    def planned_bytes(self, share: float) -> tuple[int, int | None]:
        """The host memory that this share of the job will come to take, beyond what its start shows; and the GPU's."""
        return 0, None

    def explained(self, stop: Stop) -> Stop:
        """What ended the run short, with anything that the job can add to its reason."""
        return stop

    def exit_code(self) -> int:
        """That of a run that has ended with all its results."""
        return 0

    def answer(self, outcome: Outcome) -> str | None:
        """The line for stdout, if the result is not one that goes to a sink."""
        return None

    def remarks(self, outcome: Outcome) -> Iterator[str]:
        """What the summary of a run that ended short adds to its reason."""
        return iter(())

    @abstractmethod
    def facts(self, outcome: Outcome) -> dict[str, object]:
        """Its own part of the summary, which leaves out those that are None."""

    @abstractmethod
    def fields(self, outcome: Outcome) -> dict[str, object]:
        """Its own keys of the JSON."""

    def done_in_words(self) -> str:
        return str(self.done) if self.done == self.wanted else f"{self.done} of {self.wanted}"
