"""Boards in order, a block at a time: sizing blocks, overlapping their stages, and skipping repeats."""

import contextlib
import time
from collections.abc import Generator, Iterable
from typing import TypeVar

import numpy as np

from gpuqueens.job import Block
from gpuqueens.search import Search
from gpuqueens.watch import Stop, Watch

Item = TypeVar("Item")
Blocks = Generator[Block, None, None]

ENDLESS = 2**62  # the end of a range of board numbers that a filter will cut short
_BLOCK_SECONDS = 0.25  # a stopped run loses its block in hand, so blocks of slow boards stay small


def searched(search: Search, ranges: Iterable[range], first_size: int) -> Blocks:
    """The boards of these numbers, still in the back end's memory."""
    size = first_size if search.predictable else 1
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


def delivered(search: Search, ranges: Iterable[range], first_size: int) -> Blocks:
    """The same on the host. A GPU searches one block while the last is copied and the one before is used."""

    def copied(blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            yield from map(search.to_host, blocks)

    blocks = searched(search, ranges, first_size)
    if search.backend.overlaps and 1 < search.most_boards(first_size + 1) <= first_size:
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


class Distinct:
    """Passes each board the first time it comes. It keeps a key of at most 64 bytes for each."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._repeats = 0

    def __len__(self) -> int:
        return len(self._seen)

    @property
    def patience(self) -> int:
        """Repeats in a row after which there is very likely nothing new to find."""
        return max(20_000, 100 * len(self._seen))

    def remember(self, boards: np.ndarray) -> None:
        self._seen.update(_keys(boards))

    def filter(self, blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            for block in blocks:
                new, patience = [], self.patience
                for place, key in enumerate(_keys(block.boards)):
                    if key not in self._seen:
                        self._seen.add(key)
                        new.append(place)
                        self._repeats, patience = 0, self.patience
                    elif (repeats := self._repeats + 1) < patience:
                        self._repeats = repeats
                    else:
                        yield block[np.array(new, int)]
                        raise Stop("gave_up", f"the last {repeats} boards were all repeats")
                yield block if len(new) == len(block) else block[np.array(new, int)]


def _keys(boards: np.ndarray) -> list[bytes]:
    n = boards.shape[1]
    if n <= 64:
        keys: list[bytes] = boards.astype(np.uint8).view(f"V{n}").ravel().tolist()
        return keys
    import hashlib

    return [hashlib.sha256(board.data).digest() for board in np.ascontiguousarray(boards)]
