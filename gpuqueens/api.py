"""`solve`, `solve_many`, `solve_bands`, `verify` and `load`."""

import contextlib
import os
import warnings
from collections.abc import Generator
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.backends.choice import gpu_backend_name, host_backend
from gpuqueens.check.verdict import Verdict, judge
from gpuqueens.core.arguments import path_of, whole
from gpuqueens.core.arrays import Boards, no_tick
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Status
from gpuqueens.core.problem import Problem
from gpuqueens.runs.jobs import limits_for, make_job, require_offered, require_room, slower_on_gpu
from gpuqueens.runs.result import Result
from gpuqueens.runs.run import Run
from gpuqueens.runs.sinks import Sink
from gpuqueens.runs.site import open_here, open_site
from gpuqueens.search.job import MAX_BOARDS
from gpuqueens.search.sizing import require_memory

Item = TypeVar("Item")


def solve(
    n: int | Problem,
    *,
    seed: int | None = None,
    backend: str = "auto",
    start: str = "greedy",
    batch: int | None = None,
    time_limit: float | None = None,
    max_restarts: int | None = None,
    prove: bool = False,
    device: int | None = None,
    device_array: bool = False,
    threads: int | None = None,
    engine: str = "auto",
    uniform: bool = False,
    sweeps: int | None = None,
) -> Result:
    """Finds one random, verified board. Prints nothing.

    Args:
        n: the size of a plain board, up to 2**40, or a `Problem`.
        seed: 0 to 2**64 - 1; drawn if None. One seed gives one board, on any back end and batch.
        backend: "cuda", "native", "numpy", or "auto" for the first of these that works.
        start: "greedy" places queens before the repair; "random", the classic method, is for n up to 5000.
        batch: the most restarts to run at once.
        time_limit: seconds after which to give up. Without it, a constrained search gives up after 60.
        max_restarts: restarts allowed after the first attempt.
        prove: hand a constrained board that the search cannot settle to OR-Tools CP-SAT.
        device: the number of the GPU to use.
        device_array: leave the board on the GPU, as a CuPy array.
        threads: of the native back end; by default, the cores that this process may use.
        engine: "auto" lets the others take turns: "search", "complete" (up to 128 free rows) or "cp-sat".
        uniform: give every solution the same chance; far slower, and for n up to 200,000.
        sweeps: the least that a uniform board is mixed, in n swaps each. It gets 2000 or more, as the problem needs.

    Returns:
        A `Result`, also when there is no board: look at its `status`.

    Raises:
        InputError: an argument is wrong.
        UnavailableError: the back end asked for does not work, or the board does not fit memory.
    """
    require_offered(n, backend, device, threads)
    job = make_job(
        n,
        seed=seed,
        start=start,
        batch=batch,
        max_restarts=max_restarts,
        prove=prove,
        engine=engine,
        uniform=uniform,
        sweeps=sweeps,
    )
    clock = Clock(limits_for(job, time_limit))
    backend = gpu_backend_name(backend, "device_array") if device_array else backend
    run = Run(job, Sink(1), open_site(clock, backend, device, threads, None, slower_on_gpu(job, 1, threads)), clock)
    boards = [block.boards[0] for block in run.blocks(on_host=not device_array)]
    return run.result(*boards)


class BoardStream(Generic[Item]):
    """What `solve_many` and `solve_bands` return: an iterator that also says how it ended."""

    def __init__(self, run: Run, boards: Generator[Item, None, None]) -> None:
        self._run, self._boards = run, boards

    def __bool__(self) -> bool:
        """True only once all the boards have come."""
        return self.status == "solved"

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        return next(self._boards)

    def close(self) -> None:
        """Stops the work in progress, for a caller that wants no more."""
        self._boards.close()
        self._run.abandon("the stream was closed")

    @property
    def seed(self) -> int:
        return self._run.job.seed

    @property
    def found(self) -> int:
        """Boards yielded so far, or with an output, those in the folder."""
        return self._run.found

    @property
    def status(self) -> Status | None:
        """None while more may come; "solved" once all have; "impossible" or "gave_up" if it ended short."""
        return self._run.status

    @property
    def reason(self) -> str | None:
        """Why it ended short."""
        return None if self.status is None else self._run.result().reason

    @property
    def fingerprint(self) -> str | None:
        """16 hex digits that the verifier computes from the boards found, to compare runs by."""
        return self._run.fingerprint


def solve_bands(
    n: int | Problem,
    *,
    seed: int | None = None,
    backend: str = "auto",
    device: int | None = None,
    threads: int | None = None,
) -> BoardStream[tuple[int, Boards]]:
    """Yields the board that `solve` gives as `(first_row, columns)`, a band of rows at a time from the top down.

    It takes about a byte a queen, so the board need not fit memory. Each band is verified against all before
    it, and is the caller's to keep. A small or constrained board is a single band. Where there is no board,
    nothing is yielded: look at the stream's `status`. The arguments and the errors are those of `solve`.

    >>> sum(len(columns) for first_row, columns in solve_bands(1_000_000))
    1000000
    """
    require_offered(n, backend, device, threads)
    job = make_job(n, seed=seed)
    clock = Clock(limits_for(job, None))
    site = open_here(clock, backend, device, threads)
    require_memory(job, site.backend, on_host=True, whole=False)
    run = Run(job, Sink(1), site, clock)
    return BoardStream(run, ((block.top, block.boards[0]) for block in run.blocks(whole=False)))


def solve_many(
    n: int | Problem,
    count: int,
    *,
    seed: int | None = None,
    distinct: bool = False,
    backend: str = "auto",
    start: str = "greedy",
    batch: int | None = None,
    time_limit: float | None = None,
    max_restarts: int | None = None,
    prove: bool = False,
    device: int | None = None,
    client: Any = None,
    threads: int | None = None,
    engine: str = "auto",
    uniform: bool = False,
    sweeps: int | None = None,
    up_to_symmetry: bool = False,
    output: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] | None = None,
) -> BoardStream[Boards]:
    """Yields `count` verified boards as 2-D arrays, one board a line, in constant memory.

    Board i depends only on the seed and i, and board 0 is what `solve` gives. A limit ends the
    iteration early: look at the stream's `status` afterwards.

    Args:
        distinct: skip repeats, which takes memory in proportion to `count`.
        up_to_symmetry: with `distinct`, a rotation or reflection of an earlier board is a repeat too.
        client: a Dask `distributed.Client` whose workers do the search. The boards are the same.
        threads: with a client, of each worker; by default, the workers on one host share its cores.
        output: a folder of parts, as for `solve -o DIR/`. The call then runs the job, or what the folder
            lacks of it, before it returns, and the stream yields the stored boards. A larger `count` extends it.
        shard: (i, m) does one m-th of the job in the folder.

    The other arguments and the errors are those of `solve`; `max_restarts` applies to each board.
    """
    count = whole("count", count, 1, MAX_BOARDS)
    if output is not None:
        from gpuqueens.runs.folder.boards import open_folder, seed_for
        from gpuqueens.runs.folder.parts import Shard, folder_path
        from gpuqueens.runs.folder.reading import StoredBoards

        output = folder_path(output)
        seed = seed_for(output, seed, shard, distinct)
    elif shard is not None:
        raise InputError("a shard writes parts to a folder; give output")
    require_offered(n, backend, device, threads)
    job = make_job(
        n,
        seed=seed,
        start=start,
        batch=batch,
        max_restarts=max_restarts,
        prove=prove,
        distinct=distinct,
        up_to_symmetry=up_to_symmetry,
        engine=engine,
        uniform=uniform,
        sweeps=sweeps,
    )
    clock = Clock(limits_for(job, time_limit))
    site = open_site(clock, backend, device, threads, client, slower_on_gpu(job, count, threads))
    if output is None:
        run = Run(job, Sink(count), site, clock)
        return BoardStream(run, (block.boards for block in run.blocks()))
    require_room(job, site)
    with contextlib.closing(open_folder(output, job, count, Shard.of(shard), threads, no_tick)) as folder:
        if folder.note:
            warnings.warn(folder.note, stacklevel=2)
        run = Run(job, folder, site, clock)
        run.deliver()
    return BoardStream(run, (np.array(part) for part in StoredBoards(output, Shard.of(shard))))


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
    if not os.path.isdir(name):
        from gpuqueens.formats.store import load_file

        return load_file(name, format, base, field)
    from gpuqueens.runs.folder.reading import StoredBoards

    stored = StoredBoards(name)
    if shortfall := stored.shortfall():
        warnings.warn(f"{name}: {shortfall}", stacklevel=2)
    return stored.all()
