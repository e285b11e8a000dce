"""Reads the boards of a folder of parts."""

import os
from collections.abc import Iterator

import numpy as np

from gpuqueens.check.large import LargeBoard
from gpuqueens.core import memory
from gpuqueens.core.arrays import Boards, column_type
from gpuqueens.core.errors import InputError
from gpuqueens.runs.folder.bands import BandFiles
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part
from gpuqueens.runs.folder.shards import Shard


class StoredBoards:
    """A part's checksum is checked when it is read. A board that lacks a band is not there."""

    def __init__(self, path: str | os.PathLike[str], shard: Shard | None = None) -> None:
        self._folder, shard = Folder(path), shard or Shard()
        self.manifest = manifest = Manifest.read(self._folder)
        self.problem = self._folder.problem(manifest.n, manifest.problem_sha256)
        self._parts: list[Part] = []
        self._in_bands: list[int] = []
        if manifest.band_rows is None:
            mine = shard.parts(manifest.parts)
            self._parts = [files[0] for number, files in sorted(self._folder.parts().items()) if number in mine]
        else:
            self._bands = BandFiles(self._folder, manifest)
            self._in_bands = [board for board in self._bands.complete() if board in shard.parts(manifest.count)]

    def __iter__(self) -> Iterator[Boards]:
        """(k, n) arrays in order: a part at a time, or a board that is put together from its bands."""
        return (self._whole(each)[None] if isinstance(each, LargeBoard) else each for each in self.as_stored())

    def as_stored(self) -> Iterator[Boards | LargeBoard]:
        yield from map(self._checked, self._parts)
        yield from map(self._large, self._in_bands)

    def count(self) -> int:
        return sum(map(self.manifest.boards_by_size, self._parts)) + len(self._in_bands)

    def shortfall(self) -> str | None:
        """A note, if the job is not finished."""
        if (count := self.count()) == self.manifest.count or self.manifest.timed:
            return None
        stored = self.manifest.band_rows and self._bands.unfinished(range(self.manifest.count))
        held = f"{count} of its {self.manifest.count} boards" + (f" ({stored})" if stored else "")
        return f"the job is unfinished, and has {held}; run it again for the rest"

    def all(self) -> Boards:
        boards, done = self._empty(self.count()), 0
        for each in self.as_stored():
            if isinstance(each, LargeBoard):
                self._whole(each, boards[done])
            else:
                boards[done : done + len(each)] = each
            done += 1 if isinstance(each, LargeBoard) else len(each)
        return boards

    def board(self, place: int | None) -> tuple[int, Boards]:
        """The board at this place in the job's sequence, by default the first that is there, with its place."""
        place, found = self.find(place)
        return place, self._whole(found) if isinstance(found, LargeBoard) else found

    def find(self, place: int | None) -> tuple[int, Boards | LargeBoard]:
        """The same, without putting its bands together."""
        for board in self._in_bands:
            if place in (None, board):
                return board, self._large(board)
        for part in self._parts:
            span = self.manifest.span(part.number)
            if place is None:
                return span.start, self._checked(part)[0]
            if place in span and place - span.start < len(boards := self._checked(part)):
                return place, boards[place - span.start]
        which = "boards" if place is None else f"board {place}, counting from 0"
        raise InputError("; ".join(filter(None, [f"{self._folder.path} holds no {which}", self.shortfall()])))

    def _large(self, board: int) -> LargeBoard:
        def bands() -> Iterator[Boards]:
            for number in self._bands.numbers(board):
                if (columns := self._bands.band(number)) is None or columns.max() >= self.manifest.n:
                    raise _damaged(self._bands.parts[number][0])
                yield columns

        return LargeBoard(self.manifest.n, bands, rereadable=True)

    def _empty(self, count: int) -> Boards:
        n, kind = self.manifest.n, column_type(self.manifest.n)
        what = f"loading {'a board' if count == 1 else f'{count} boards'} of n = {n}"
        memory.require_bytes(count * n * kind().itemsize, what, "read one part at a time with numpy.load")
        return np.empty((count, n), kind)

    def _whole(self, board: LargeBoard, into: Boards | None = None) -> Boards:
        whole, top = self._empty(1)[0] if into is None else into, 0
        for band in board.bands():
            whole[top : top + len(band)] = band
            top += len(band)
        return whole

    def _checked(self, part: Part) -> Boards:
        if (boards := self.manifest.boards(part)) is None:
            raise _damaged(part)
        return boards


def _damaged(part: Part) -> InputError:
    return InputError(f"{part.path} is damaged; run the job again to make it anew")
