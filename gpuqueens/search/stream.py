"""Boards in order, a block at a time: sizing the blocks, and overlapping their stages."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.search.job import Block, Blocks

_BLOCK_SECONDS = 0.25  # a stopped run loses its block in hand, so blocks of slow boards stay small


class Source(Protocol):
    """Where numbered boards come from."""

    backend: Backend
    clock: Clock
    predictable: bool  # whether a full block takes a known, short time

    def may_overlap(self, count: int) -> bool:
        """Whether `count` boards make several blocks, and memory holds the few that are then in flight."""

    def find(self, first: int, count: int) -> Blocks:
        """Yields from one to `count` verified boards from number `first` on, in the back end's memory.

        If a board cannot be found, it yields any before that one, and raises Stop.
        """


def searched(source: Source, ranges: Iterable[range], count: int) -> Blocks:
    """The boards of these numbers, of which about `count` are wanted, still in the back end's memory."""
    size = count if source.predictable else 1
    for numbers in ranges:
        while numbers:
            began = time.monotonic()
            for block in source.find(numbers.start, min(size, len(numbers))):
                if time.monotonic() - began < _BLOCK_SECONDS:
                    size = max(size, 4 * len(block))
                numbers = numbers[len(block) :]
                yield block
                del block  # or it would stay in memory beside the next


def delivered(source: Source, ranges: Iterable[range], count: int) -> Blocks:
    """The same on the host. A GPU searches one block while the last is copied and the one before is used."""

    def to_host(block: Block) -> Block:
        with source.clock.phase("copy", limited=False) as tick:
            return replace(block, boards=source.backend.memory.to_host(block.boards, tick))

    def copied(blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            yield from map(to_host, blocks)

    blocks = searched(source, ranges, count)
    if source.may_overlap(count):
        return _ahead(copied(_ahead(blocks, source.clock)), source.clock)
    return copied(blocks)


def _ahead(blocks: Blocks, clock: Clock) -> Blocks:
    """Makes each next block in a thread while the caller uses this one. Leaving early stops the clock."""
    from concurrent.futures import ThreadPoolExecutor

    with contextlib.closing(blocks), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        try:
            while (block := coming.result()) is not None:
                coming = pool.submit(next, blocks, None)
                yield block
        finally:
            if not coming.done():
                clock.stop()
