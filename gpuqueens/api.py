"""`solve`, `solve_many` and `verify`."""

from typing import Any, Self

from numpy.typing import ArrayLike

from gpuqueens.backends.choice import host_backend
from gpuqueens.check.verdict import Verdict, judge
from gpuqueens.core.arrays import Boards
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.core.watch import Status
from gpuqueens.runs.result import Result
from gpuqueens.runs.run import Run, make_job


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
) -> Result:
    """Finds one random, verified board. Prints nothing.

    Args:
        n: the size of a plain board, up to 2**32 - 1, or a `Problem`.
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

    Returns:
        A `Result`, also when there is no board: look at its `status`.

    Raises:
        InputError: an argument is wrong.
        UnavailableError: the back end asked for does not work, or the board does not fit memory.
    """
    job = make_job(n, seed, start, batch, max_restarts, prove)
    if device_array and backend in ("native", "numpy"):
        raise InputError("device_array needs the cuda back end")
    backend = "cuda" if device_array and backend == "auto" else backend
    run = Run(job, backend=backend, device=device, threads=threads, time_limit=time_limit)
    boards = [block.boards[0] for block in run.blocks(on_host=not device_array)]
    return run.result(*boards)


class BoardStream:
    """What `solve_many` returns: an iterator of (k, n) uint32 arrays that also says how it ended."""

    def __init__(self, run: Run) -> None:
        self._run, self._blocks = run, run.blocks()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Boards:
        boards: Boards = next(self._blocks).boards
        return boards

    def close(self) -> None:
        """Stops the work in progress, for a caller that wants no more."""
        self._blocks.close()

    @property
    def seed(self) -> int:
        return self._run.job.seed

    @property
    def found(self) -> int:
        """Boards yielded so far."""
        return self._run.found

    @property
    def status(self) -> Status | None:
        """None while more may come; "solved" once all have; "impossible" or "gave_up" if it ended short."""
        return self._run.status

    @property
    def reason(self) -> str | None:
        """Why it ended short."""
        return None if self.status is None else self._run.result().reason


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
) -> BoardStream:
    """Yields `count` verified boards as 2-D arrays, one board a line, in constant memory.

    Board i depends only on the seed and i, and board 0 is what `solve` gives. A limit ends the
    iteration early: look at the stream's `status` afterwards.

    Args:
        distinct: skip repeats, which takes memory in proportion to `count`.
        client: a Dask `distributed.Client` whose workers do the search. The boards are the same.
        threads: with a client, of each worker; by default, the workers on one host share its cores.

    The other arguments and the errors are those of `solve`; `max_restarts` applies to each board.
    """
    job = make_job(n, seed, start, batch, max_restarts, prove)
    run = Run(
        job,
        count,
        backend=backend,
        device=device,
        threads=threads,
        time_limit=time_limit,
        distinct=distinct,
        client=client,
    )
    return BoardStream(run)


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
    return judge(board, problem, host_backend(threads)[0].verifier.valid_host_boards)
