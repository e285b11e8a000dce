"""Reads the boards of a folder of parts."""

import os
from collections.abc import Iterator

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.arrays import Boards, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, Shard


class StoredBoards:
    """A part's checksum is checked when its boards are read."""

    def __init__(self, path: str | os.PathLike[str], shard: Shard | None = None) -> None:
        self._folder = Folder(path)
        self.manifest = manifest = Manifest.read(self._folder)
        self.problem = self._folder.problem(manifest.n, manifest.problem_sha256)
        mine = (shard or Shard()).parts(manifest.parts)
        self._parts = [files[0] for number, files in sorted(self._folder.parts().items()) if number in mine]

    def __iter__(self) -> Iterator[Boards]:
        """A part at a time, in order, memory-mapped."""
        return map(self._checked, self._parts)

    def count(self) -> int:
        return sum(len(self._mapped(part)) for part in self._parts)

    def shortfall(self) -> str | None:
        """A note, if the job is not finished."""
        if (count := self.count()) == self.manifest.count:
            return None
        return f"the job is unfinished, and has {count} of its {self.manifest.count} boards; run it again for the rest"

    def all(self) -> Boards:
        count, n = self.count(), self.manifest.n
        memory.require_bytes(4 * count * n, f"loading {count} boards", "read one part at a time with numpy.load")
        boards, done = np.empty((count, n), np.uint32), 0
        for part in self:
            boards[done : done + len(part)] = part
            done += len(part)
        return boards

    def board(self, place: int | None) -> tuple[int, Boards]:
        """The board at this place in the job's sequence, by default the first that is there, with its place."""
        for part in self._parts:
            span = self.manifest.span(part.number)
            if place is None:
                return span.start, self._checked(part)[0]
            if place in span and place - span.start < len(boards := self._checked(part)):
                return place, boards[place - span.start]
        which = "boards" if place is None else f"board {place}, counting from 0"
        raise InputError(f"{self._folder.path} holds no {which}")

    def _mapped(self, part: Part) -> Boards:
        if (boards := self.manifest.boards(part)) is None:
            raise _damaged(part)
        return boards

    def _checked(self, part: Part) -> Boards:
        if not part.intact(no_tick):
            raise _damaged(part)
        return self._mapped(part)


def _damaged(part: Part) -> InputError:
    return InputError(f"{part.path} is damaged; delete it, and run the job again")
