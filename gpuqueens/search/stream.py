"""Boards in order, a block at a time: sizing the blocks, and overlapping their stages."""

import contextlib
import time
from collections.abc import Generator, Iterable
from typing import TypeVar

from gpuqueens.core.watch import Watch
from gpuqueens.search.job import Blocks
from gpuqueens.search.winners import Search

Item = TypeVar("Item")

_BLOCK_SECONDS = 0.25  # a stopped run loses its block in hand, so blocks of slow boards stay small


def searched(search: Search, ranges: Iterable[range], count: int) -> Blocks:
    """The boards of these numbers, of which about `count` are wanted, still in the back end's memory."""
    size = count if search.predictable else 1
    for numbers in ranges:
        while numbers:
            began = time.monotonic()
            block, ending = search.find(numbers.start, min(size, len(numbers)))
            if time.monotonic() - began < _BLOCK_SECONDS:
                size = max(size, 4 * len(block))
            numbers = numbers[len(block) :]
            yield block
            del block  # or it would stay in memory beside the next
            if ending is not None:
                raise ending


def delivered(search: Search, ranges: Iterable[range], count: int) -> Blocks:
    """The same on the host. A GPU searches one block while the last is copied and the one before is used."""

    def copied(blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            yield from map(search.to_host, blocks)

    blocks = searched(search, ranges, count)
    if search.may_overlap(count):
        return ahead(copied(ahead(blocks, search.watch)), search.watch)
    return copied(blocks)


def ahead(items: Generator[Item, None, None], watch: Watch) -> Generator[Item, None, None]:
    """Makes each next item in a thread while the caller uses this one. Leaving early cancels the run."""
    from concurrent.futures import ThreadPoolExecutor

    with contextlib.closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        try:
            while (item := coming.result()) is not None:
                coming = pool.submit(next, items, None)
                yield item
        finally:
            if not coming.done():
                watch.cancelled = True
