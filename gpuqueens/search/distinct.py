"""Skips the boards of a stream that have come before."""

import contextlib

import numpy as np

from gpuqueens.core.arrays import Boards
from gpuqueens.core.outcome import Stop
from gpuqueens.search.job import Blocks

ENDLESS = 2**62  # the end of a range of board numbers that the filter will cut short


class Distinct:
    """Passes each board the first time it comes. It keeps a key of at most 64 bytes for each."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._repeats = 0

    def __len__(self) -> int:
        return len(self._seen)

    @property
    def most_repeats(self) -> int:
        """Repeats in a row after which there is very likely nothing new to find."""
        return max(20_000, 100 * len(self._seen))

    def remember(self, boards: Boards) -> None:
        self._seen.update(_keys(boards))

    def filter(self, blocks: Blocks) -> Blocks:
        with contextlib.closing(blocks):
            for block in blocks:
                new, most_repeats = [], self.most_repeats
                for place, key in enumerate(_keys(block.boards)):
                    if key not in self._seen:
                        self._seen.add(key)
                        new.append(place)
                        self._repeats, most_repeats = 0, self.most_repeats
                    elif (repeats := self._repeats + 1) < most_repeats:
                        self._repeats = repeats
                    else:
                        yield block[np.array(new, int)]
                        raise Stop("gave_up", f"the last {repeats} boards were all repeats")
                yield block if len(new) == len(block) else block[np.array(new, int)]


def _keys(boards: Boards) -> list[bytes]:
    n = boards.shape[1]
    if n <= 64:
        keys: list[bytes] = boards.astype(np.uint8).view(f"V{n}").ravel().tolist()
        return keys
    import hashlib

    return [hashlib.sha256(board.data).digest() for board in np.ascontiguousarray(boards)]
