"""Boards in order, a block at a time: sizing the blocks, and overlapping their stages."""

import collections
import contextlib
import itertools
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from gpuqueens.backends.host import HostMemory
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.core.outcome import Stop
from gpuqueens.search.job import Block, Blocks, Job

Item = TypeVar("Item")

_BLOCK_SECONDS = 0.25  # a stopped run loses its block in hand, so blocks of slow boards stay small


class Source(Protocol):
    """Where numbered boards come from."""

    job: Job
    backend: Backend
    clock: Clock
    predictable: bool  # whether a full block takes a known, short time
    in_bands: bool  # whether each block is one band of a board

    def block_size(self, count: int) -> int:
        """The most of `count` boards that come in one block."""

    def queues(self, count: int) -> int:
        """How many threads should call `find` at once, for `count` boards."""

    def may_overlap(self, count: int) -> bool:
        """Whether `count` boards make several blocks, and memory holds the few that are then in flight."""

    def find(self, first: int, count: int) -> Blocks:
        """Yields from one to `count` verified boards from number `first` on, in the back end's memory.

        If a board cannot be found, it yields any before that one, and raises Stop.
        """


def searched(source: Source, ranges: Iterable[range], count: int) -> Blocks:
    """The boards of these numbers, of which about `count` are wanted, still in the back end's memory."""
    if (queues := source.queues(count)) > 1:
        return _on_several_queues(source, ranges, count, queues)
    return _one_by_one(source, ranges, count)


def _one_by_one(source: Source, ranges: Iterable[range], count: int) -> Blocks:
    size = count if source.predictable else 1
    for numbers in ranges:
        while numbers:
            began = time.monotonic()
            with contextlib.closing(source.find(numbers.start, min(size, len(numbers)))) as blocks:
                for block in blocks:
                    if time.monotonic() - began < _BLOCK_SECONDS:
                        size = max(size, 4 * len(block))
                    numbers = numbers[block.finished :]
                    yield block
                    del block  # or it would stay in memory beside the next


def _on_several_queues(source: Source, ranges: Iterable[range], count: int, queues: int) -> Blocks:
    """Threads take turns at the blocks, or at the boards of several bands. On a GPU, each has a queue of its own."""
    from concurrent.futures import Future, ThreadPoolExecutor

    def search(numbers: range) -> tuple[list[Block], Stop | None]:
        blocks = list[Block]()
        with source.backend.memory.own_queue():
            try:
                blocks.extend(_one_by_one(source, [numbers], count))
            except Stop as stop:
                return blocks, stop
        return blocks, None

    def parts() -> Iterator[range]:
        for numbers in ranges:
            yield from (numbers[first : first + size] for first in range(0, len(numbers), size))

    size, coming = source.block_size(count), parts()
    with ThreadPoolExecutor(queues) as pool:
        flying = collections.deque[Future[tuple[list[Block], Stop | None]]]()
        try:
            flying.extend(pool.submit(search, part) for part in itertools.islice(coming, queues))
            while flying:
                blocks, stop = flying[0].result()
                flying.popleft()
                flying.extend(pool.submit(search, part) for part in itertools.islice(coming, stop is None))
                yield from blocks
                if stop is not None:
                    raise stop
        finally:
            if not all(future.done() for future in flying):
                source.clock.stop()


def delivered(source: Source, ranges: Iterable[range], count: int, on_host: bool = True, whole: bool = True) -> Blocks:
    """The same where the caller wants them. With `whole`, the bands of a large board are put together.

    One block is searched while the last is copied and the one before is used.
    """
    blocks, memory = searched(source, ranges, count), source.backend.memory
    overlapping = source.may_overlap(count)
    if overlapping:
        blocks = ahead(blocks, source.clock.stop)
    if whole and source.in_bands:
        blocks = _joined(blocks, source, on_host)
    elif on_host:
        blocks = _copied(blocks, source)
    return ahead(blocks, source.clock.stop) if overlapping and on_host and not memory.on_host else blocks


def _copied(blocks: Blocks, source: Source) -> Blocks:
    def to_host(block: Block) -> Block:
        with source.clock.phase("copy", limited=False) as tick:
            return replace(block, boards=source.backend.memory.to_host(block.boards, tick))

    with contextlib.closing(blocks):
        yield from map(to_host, blocks)


def _joined(bands: Blocks, source: Source, on_host: bool) -> Blocks:
    """A block for each whole board, on the host or in the back end's memory."""
    memory, n = source.backend.memory, source.job.problem.n
    with contextlib.closing(bands):
        for band in bands:
            if not band.top:
                try:
                    board = (HostMemory() if on_host else memory).empty((1, n), band.boards.dtype)
                except MemoryError:
                    raise OutOfMemoryError.during(n, source.backend.name) from None
                restarts = 0
            restarts += band.restarts[0]
            with source.clock.phase("copy", limited=False) as tick:
                if on_host:
                    memory.to_host(band.boards[0], tick, board[0][band.top : n - band.below])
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
