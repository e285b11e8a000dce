"""The Python functions that find, check and load boards. Each other kind of job has its own in `jobs/`."""

import os
import warnings
from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.backends.choice import gpu_backend_name, host_backend
from gpuqueens.check.verdict import Verdict, judge
from gpuqueens.core.arguments import checked_integer, path_of
from gpuqueens.core.arrays import Boards
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import takes
from gpuqueens.core.outcome import Status
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.formats.streams import is_folder
from gpuqueens.jobs.boards import BoardJob, require_offered
from gpuqueens.runs.folder.shards import Sharding
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.spec import MAX_BOARDS, BoardSpec

if TYPE_CHECKING:
    from gpuqueens.picture.animation import Trace

Item = TypeVar("Item")

_FOR_MANY = ("count", "duration", "distinct", "up_to_symmetry")  # the options that mean nothing for one board
_MOST_FETCHED = 1 << 20  # queens copied from a GPU, unasked, to draw a picture


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The outcome of `solve`. It is true only if it is solved. In Jupyter it displays as a picture.

    Attributes:
        status: "solved"; "impossible", which is proven; or "gave_up" at a limit.
        board: `board[row]` is the queen's column, 0-based and verified; uint32, or uint64 from n = 2**32 on.
            None unless solved.
        problem: what was asked; `n` is its size.
        seed: give it again for the same board.
        backend: "cuda", "native" or "numpy".
        restarts: attempts that failed before the one that won, or before the search ended.
        swaps: swaps or moves that the winning attempt made.
        seconds: time by phase: compile, search, copy, verify and write.
        engine: what answered: "search", "complete" or "cp-sat"; for uniform boards "listing" or "annealing";
            for a proof "inspection" or "exhaustive".
        sweeps: how long the run chose to mix an annealed board. None for other boards.
        reason: why there is no board, in words.
        fewest_conflicts: the closest that a constrained search came, if it gave up.
        fallback: why `backend="auto"` passed over CUDA, and over the native code if it did.
        fingerprint: 16 hex digits that the verifier computes from the board, to compare runs by. None unless solved.
        trace: if it was asked for, the search. It has `steps` and `save(path)`, and displays as an animation.
    """

    status: Status
    board: Any
    problem: Problem
    seed: int
    backend: str
    restarts: int
    swaps: int
    seconds: dict[str, float]
    engine: str
    sweeps: int | None
    reason: str | None
    fewest_conflicts: int | None
    fallback: str | None
    fingerprint: str | None
    trace: "Trace | None" = None

    @property
    def n(self) -> int:
        return self.problem.n

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __repr__(self) -> str:
        if self.board is None:
            detail = f"reason={self.reason!r}"
        else:  # CuPy would download all of an array to print its two ends
            detail = f"board={self.board!r}" if isinstance(self.board, np.ndarray) else "board=<on the GPU>"
        return f"Result(status={self.status!r}, n={self.n}, seed={self.seed}, backend={self.backend!r}, {detail})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        if self.trace is not None:
            return self.trace._repr_mimebundle_()
        if self.board is None or (self.n > _MOST_FETCHED and not isinstance(self.board, np.ndarray)):
            return {}
        from gpuqueens.picture import show

        return show(self)._repr_mimebundle_()


def _job(n: int | Problem, settings: Settings, options: dict[str, Any]) -> BoardJob:
    require_offered(n, settings)
    return BoardJob(BoardSpec.among(options, problem=as_problem(n)))


@takes(BoardSpec, Settings, but=_FOR_MANY)
def solve(n: int | Problem, *, device_array: bool = False, trace: bool = False, **options: Any) -> Result:
    """Finds one random, verified board. Prints nothing.

    Args:
        n: the size of a plain board, up to 2**40, or a `Problem`. With no time limit, the search for a problem's board
            gives up after 60 seconds.
        device_array: leave the board on the GPU, as a CuPy array.
        trace: keep the search, swap by swap, as the result's `trace`. It is for plain boards up to n = 100.

    Returns:
        A `Result`, also when there is no board: look at its `status`.

    Raises:
        InputError: an argument is wrong.
        UnavailableError: the back end asked for does not work, or the board does not fit memory.
    """
    if device_array:
        options["backend"] = gpu_backend_name(options.get("backend", "auto"), "device_array")
    settings, boards = Settings.among(options), list[Any]()
    if device_array and settings.has_workers:
        raise InputError("device_array leaves the board on this process's GPU, so it cannot be used with workers")
    job = _job(n, settings, options)
    if trace:
        from gpuqueens.search.trace import require_traceable

        require_traceable(job.spec)
    run = Run(job, settings, lambda: BoardSink(1, takes_bands=False, on_host=not device_array))
    outcome = run.finish(lambda piece: boards.append(piece.boards[0]))
    return Result(
        status=cast(Status, outcome.status),
        board=boards[0] if boards else None,
        problem=job.spec.problem,
        backend=outcome.backend,
        fallback=outcome.fallback,
        reason=outcome.reason,
        trace=job.trace(outcome) if trace else None,
        **job.search_facts(outcome),
    )


class BoardStream(Generic[Item]):
    """What `solve_many` and `solve_bands` return: an iterator that also says how it ended."""

    def __init__(self, job: BoardJob, run: Run[Any], items: Generator[Item, None, None]) -> None:
        self._job, self._run, self._items = job, run, items

    def __bool__(self) -> bool:
        """True only once all the boards have come."""
        return self.status == "solved"

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        return next(self._items)

    def close(self) -> None:
        """Stops the work in progress, for a caller that wants no more."""
        self._items.close()
        self._run.abandon()

    @property
    def seed(self) -> int:
        return self._job.spec.seed

    @property
    def found(self) -> int:
        """Boards yielded so far, or with an output, those in the folder."""
        return self._job.done

    @property
    def status(self) -> Status | None:
        """None while more may come; "solved" once all have; "impossible" or "gave_up" if it ended short."""
        return cast(Status | None, self._run.status)

    @property
    def reason(self) -> str | None:
        """Why it ended short."""
        return None if self.status is None else self._run.outcome().reason

    @property
    def fingerprint(self) -> str | None:
        """16 hex digits that the verifier computes from the boards found, to compare runs by."""
        return self._job.fingerprint


@takes(BoardSpec, Settings, but=_FOR_MANY)
def solve_bands(n: int | Problem, **options: Any) -> BoardStream[tuple[int, Boards]]:
    """Yields the board that `solve` gives as `(first_row, columns)`, a band of rows at a time from the top down.

    It takes about a byte a queen, so the board need not fit memory. Each band is verified against all before
    it, and is the caller's to keep. A small or constrained board is a single band, and so is one that a worker makes.
    Where there is no board, nothing is yielded: look at the stream's `status`. The errors are those of `solve`.

    >>> sum(len(columns) for first_row, columns in solve_bands(1_000_000))
    1000000
    """
    settings = Settings.among(options)
    run = Run(job := _job(n, settings, options), settings, lambda: BoardSink(1))
    return BoardStream(job, run, ((piece.top, piece.boards[0]) for piece in run.stream()))


@takes(BoardSpec, Settings, Sharding)
def solve_many(
    n: int | Problem, count: int | None, *, output: str | os.PathLike[str] | None = None, **options: Any
) -> BoardStream[Boards]:
    """Yields `count` verified boards as (k, n) arrays, in constant memory.

    Board i depends only on the seed and i, and board 0 is what `solve` gives. A limit ends the iteration early, so look
    at the stream's `status` afterwards. The errors are those of `solve`.

    Args:
        count: with `duration`, it may be None.
        output: a folder of parts, as for `solve -o DIR/`. The call then runs the job, or what the folder
            lacks of it, before it returns, and the stream yields the stored boards. A larger `count` extends it.
    """
    is_open_ended = count is None and options.get("duration") is not None
    options["count"] = MAX_BOARDS if is_open_ended else checked_integer("count", count, 1, MAX_BOARDS)
    settings, sharding = Settings.among(options), Sharding.among(options)
    if output is None:
        sharding.of_folder(None)
        run = Run(job := _job(n, settings, options), settings, lambda: BoardSink(options["count"], takes_bands=False))
        return BoardStream(job, run, (piece.boards for piece in run.stream()))
    from gpuqueens.runs.folder.boards import open_folder, seed_for
    from gpuqueens.runs.folder.parts import folder_path
    from gpuqueens.runs.folder.reading import StoredBoards

    folder, shard = folder_path(output), sharding.shard
    options["seed"] = seed_for(folder, options.get("seed"), shard, options.get("distinct", False))
    job = _job(n, settings, options)
    run = Run(
        job, settings, lambda: open_folder(folder, job.spec, shard, settings.threads, job.is_sure_to_finish(settings))
    )
    if run.sink.note:
        warnings.warn(run.sink.note, stacklevel=3)
    run.finish()
    return BoardStream(job, run, (np.array(part) for part in StoredBoards(folder, shard)))


def verify(board: ArrayLike, problem: Problem | None = None, *, threads: int | None = None) -> Verdict:
    """Checks a 0-based board, `column[row]`, in O(n) time and under 2 bytes a queen.

    With a `problem`, the board must keep its constraints too. `threads` is as for `solve`.

    Takes a sequence of integers, a NumPy array (memory-mapped too), or any array with DLPack or
    `__cuda_array_interface__`, which is copied to the host if it is on a GPU. Raises InputError if
    that is not a board: empty, not 1-D, not whole numbers, or off the board.

    >>> verify([1, 3, 0, 2]).valid
    True
    >>> verify([0, 1, 2, 3]).conflicts
    6
    """
    return judge(board, problem, host_backend(threads)[0].verifier)


def load(
    path: str | os.PathLike[str], *, format: str = "auto", base: int | None = None, field: str | None = None
) -> Boards:
    """Reads any file or folder that `gpuqueens verify` reads, as 0-based `column[row]`.

    The shape is (n,), or (count, n) for a folder or a file of many boards. The type is uint32, or uint64
    from n = 2**32 on. The board need not be a solution.
    `format` and `base` override what is detected, like `--input-format` and `--base`. `field` names
    the field of a file's records that holds the boards. Warns where a folder's job is unfinished.

    Raises InputError if the file is unreadable or ambiguous, or a row does not hold exactly one queen.
    """
    name = path_of(path)
    if not is_folder(name):
        from gpuqueens.formats.store import load_file

        return load_file(name, format, base, field)
    from gpuqueens.runs.folder.reading import StoredBoards

    stored = StoredBoards(name)
    if shortfall := stored.shortfall():
        warnings.warn(f"{name}: {shortfall}", stacklevel=2)
    return stored.all()
