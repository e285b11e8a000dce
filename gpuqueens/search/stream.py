"""Delivers boards in order, a piece at a time. It sizes the pieces, and overlaps searching, copying and writing."""

import collections
import contextlib
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arrays import Boards
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import OutOfMemoryError, UnavailableError
from gpuqueens.core.growth import GrowingSize
from gpuqueens.core.outcome import Stop
from gpuqueens.search.spec import BoardPiece, BoardPieces, BoardSpec, Receipt

Item = TypeVar("Item")

StoredBands = Callable[[int], Iterable[Boards]]
"""Gives the first bands of a board, by its number, as an earlier run left them. It never gives the last."""


class Source(ABC):
    """Where numbered boards come from."""

    in_bands = False  # whether each piece is one band of a board

    def __init__(self, spec: BoardSpec, backend: Backend, clock: Clock) -> None:
        self.spec, self.backend, self.clock = spec, backend, clock

    @classmethod
    @abstractmethod
    def for_work(cls, work: "BoardWork", count: int, backend: Backend, clock: Clock) -> Self:
        """A source of about `count` of the work's boards."""

    @classmethod
    def least_in_task(cls, spec: BoardSpec, backend: Backend) -> int:
        """With fewer boards at once, most of the back end would be idle."""
        return 1

    def first_size(self, count: int) -> int:
        """How many boards to ask for at first. It is all `count` if a full piece takes a known, short time."""
        return 1

    @abstractmethod
    def piece_size(self, count: int) -> int:
        """The most of `count` boards that come in one piece."""

    @abstractmethod
    def queues(self, count: int) -> int:
        """How many threads should call `find` at once, for `count` boards."""

    @abstractmethod
    def may_overlap(self, count: int) -> bool:
        """Whether `count` boards make several pieces, and memory holds the few that are then in flight."""

    @abstractmethod
    def find(self, first: int, count: int) -> BoardPieces:
        """Yields from one to `count` verified boards from number `first` on, in the back end's memory.

        If a board cannot be found, it yields any before that one, and raises Stop.
        """

    def withheld(self, number: int) -> UnavailableError:
        return UnavailableError(
            f"board {number} of seed {self.spec.seed} failed verification and was "
            f"withheld: the {self.backend.name} back end or its hardware is faulty; run `gpuqueens doctor`"
        )


@dataclass(frozen=True)
class BoardWork:
    """A `runs.executor.Work`, whose units are boards. About `count` of them are wanted."""

    source: type[Source]
    spec: BoardSpec
    count: int
    on_host: bool = True
    needs_boards: bool = True  # if not, it gives receipts in place of pieces
    whole: bool = True  # whether the bands of a large board must be put together
    stored_bands: StoredBands | None = None

    @property
    def most_in_task(self) -> int:
        return max(1, (1 << 24 if self.needs_boards else 1 << 34) // self.spec.problem.n)

    def least_in_task(self, backend: Backend) -> int:
        return self.source.least_in_task(self.spec, backend)

    def pieces(
        self, ranges: Iterable[range], backend: Backend, clock: Clock
    ) -> Generator[BoardPiece | Receipt, None, None]:
        ranges = iter(ranges)
        first = list(itertools.islice(ranges, 2))  # a worker has one range, which may be a small part of the job
        count = min(self.count, len(first[0])) if len(first) == 1 else self.count
        source, ranges = self.source.for_work(self, count, backend, clock), itertools.chain(first, ranges)
        if self.needs_boards:
            yield from delivered(source, ranges, count, self.on_host, self.whole)
            return
        with contextlib.closing(searched(source, ranges, count)) as pieces:
            yield from map(BoardPiece.receipt, pieces)


def searched(source: Source, ranges: Iterable[range], count: int) -> BoardPieces:
    """The boards of these numbers, of which about `count` are wanted, still in the back end's memory."""
    if (queues := source.queues(count)) > 1:
        return _on_several_queues(source, ranges, count, queues)
    return _one_by_one(source, ranges, count)


def _one_by_one(source: Source, ranges: Iterable[range], count: int) -> BoardPieces:
    growing = GrowingSize(1 if source.spec.duration else source.first_size(count))  # the shortest time gives a board
    for numbers in ranges:
        while numbers:
            began = time.monotonic()
            with contextlib.closing(source.find(numbers.start, min(growing.size, len(numbers)))) as pieces:
                for piece in pieces:
                    growing.record(len(piece), time.monotonic() - began)
                    numbers = numbers[piece.finished :]
                    yield piece
                    del piece  # or it would stay in memory beside the next


def _on_several_queues(source: Source, ranges: Iterable[range], count: int, queues: int) -> BoardPieces:
    """Each thread takes the next piece, or the next board of several bands. On a GPU, each has a queue of its own."""
    from concurrent.futures import Future, ThreadPoolExecutor

    def search(numbers: range) -> tuple[list[BoardPiece], Stop | None]:
        pieces = list[BoardPiece]()
        with source.backend.memory.own_queue():
            try:
                pieces.extend(_one_by_one(source, [numbers], count))
            except Stop as stop:
                return pieces, stop
        return pieces, None

    def parts() -> Iterator[range]:
        for numbers in ranges:
            yield from (numbers[first : first + size] for first in range(0, len(numbers), size))

    size, coming = source.piece_size(count), parts()
    with ThreadPoolExecutor(queues) as pool:
        flying = collections.deque[Future[tuple[list[BoardPiece], Stop | None]]]()
        try:
            flying.extend(pool.submit(search, part) for part in itertools.islice(coming, queues))
            while flying:
                pieces, stop = flying[0].result()
                flying.popleft()
                flying.extend(pool.submit(search, part) for part in itertools.islice(coming, stop is None))
                yield from pieces
                if stop is not None:
                    raise stop
        finally:
            if not all(future.done() for future in flying):
                source.clock.stop()


def delivered(
    source: Source, ranges: Iterable[range], count: int, on_host: bool = True, whole: bool = True
) -> BoardPieces:
    """The boards of `searched`, in the memory where the caller wants them.

    With `whole`, the bands of a large board are put together. One piece is searched while the last is copied
    and the one before is used.
    """
    pieces, memory = searched(source, ranges, count), source.backend.memory
    overlapping = source.may_overlap(count)
    if overlapping:
        pieces = ahead(pieces, source.clock.stop)
    if whole and source.in_bands:
        pieces = _joined(pieces, source, on_host)
    elif on_host and not memory.on_host:
        pieces = _copied(pieces, source)
    return ahead(pieces, source.clock.stop) if overlapping and on_host and not memory.on_host else pieces


def _copied(pieces: BoardPieces, source: Source) -> BoardPieces:
    def to_host(piece: BoardPiece) -> BoardPiece:
        with source.clock.phase("copy", limited=False):
            return replace(piece, boards=source.backend.memory.to_host(piece.boards))

    with contextlib.closing(pieces):
        yield from map(to_host, pieces)


def _joined(bands: BoardPieces, source: Source, on_host: bool) -> BoardPieces:
    """A piece for each whole board, on the host or in the back end's memory."""
    memory, n = source.backend.memory, source.spec.problem.n
    with contextlib.closing(bands):
        for band in bands:
            if not band.top:
                try:
                    board = (HostMemory() if on_host else memory).empty((1, n), band.boards.dtype)
                except MemoryError:
                    raise OutOfMemoryError.during(n, source.backend.name) from None
                restarts = 0
            restarts += band.restarts[0]
            with source.clock.phase("copy", limited=False):
                if on_host:
                    memory.to_host(band.boards[0], board[0][band.top : n - band.below])
                else:
                    memory.copy(board[0][band.top : n - band.below], band.boards[0])
                    memory.wait()
            if band.finished:
                yield replace(band, boards=board, restarts=np.array([restarts]), top=0)
                del board


def ahead(
    items: Generator[Item, None, None],
    stop: Callable[[], object],
    within: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
) -> Generator[Item, None, None]:
    """Makes each next item in a thread while the caller uses this one. Leaving early calls `stop`."""
    from concurrent.futures import ThreadPoolExecutor

    def following() -> Item | None:
        with within():
            return next(items, None)

    with contextlib.closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(following)
        try:
            while (item := coming.result()) is not None:
                coming = pool.submit(following)
                yield item
                del item
        finally:
            if not coming.done():
                stop()
