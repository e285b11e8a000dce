"""A folder whose parts are the bands of large boards: reading them, and writing those that an earlier run did not."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from gpuqueens.check import fingerprint
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Boards, Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.method.bands import bands
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Shard, joined, remove
from gpuqueens.runs.sinks import Sink
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.job import Block


class BandFiles:
    """The files that a folder held when this was made."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.manifest = manifest
        self.parts = {number: files for number, files in folder.parts().items() if number < manifest.parts}
        self.damaged = set[int]()  # the numbers of the parts that `band` has found damaged

    def numbers(self, board: int) -> range:
        """Of the parts of a board."""
        return range(board * self.manifest.bands, (board + 1) * self.manifest.bands)

    def begun(self) -> list[int]:
        """The boards that have any part."""
        return sorted({number // self.manifest.bands for number in self.parts})

    def complete(self) -> list[int]:
        """The boards that have every part, whether or not it is damaged."""
        return [board for board in self.begun() if all(number in self.parts for number in self.numbers(board))]

    def unfinished(self, boards: range) -> str | None:
        """Says how many bands are stored of the first of these boards that has some but not all."""
        for board in self.begun():
            stored = sum(number in self.parts for number in self.numbers(board))
            if board in boards and stored < self.manifest.bands:
                return f"{stored} of the {self.manifest.bands} bands of board {board} are stored"
        return None

    def band(self, number: int, tick: Tick = no_tick) -> Boards | None:
        """Memory-mapped. None if the part is missing or damaged."""
        for part in self.parts.get(number, ()):
            if (columns := self.manifest.band(part)) is not None and part.intact(tick):
                return columns
        if number in self.parts:
            self.damaged.add(number)
        return None

    def first_bands(self, board: int, tick: Tick = no_tick) -> Iterator[Boards]:
        """Up to the first that is missing or damaged."""
        for number in self.numbers(board):
            if (columns := self.band(number, tick)) is None:
                return
            yield columns


class BandSink(Sink):
    """A board that is there whole is verified again. One that is not goes on after its last sound band."""

    needs_boards = True

    def __init__(self, folder: Folder, manifest: Manifest, shard: Shard, verifier: Verifier, tick: Tick) -> None:
        if (manifest.search_version, manifest.band_rows) != (SEARCH_VERSION, bands(manifest.n).height):
            raise folder.damaged("its bands are not those of its search version")
        self._folder, self._files, self._mine = folder, BandFiles(folder, manifest), shard.parts(manifest.count)
        super().__init__(len(self._mine))
        self._whole = set[int]()
        complete = [board for board in self._files.complete() if board in self._mine]
        for done, board in enumerate(complete):
            marks = verifier.checked_marks(manifest.n, board, manifest.band_rows)

            def within(fraction: float) -> None:
                tick((done + marks.rows / manifest.n) / len(complete))  # noqa: B023

            for columns in self._files.first_bands(board, within):
                marks.add(columns, within)
            if not marks.sound:
                first, *_, last = self._files.numbers(board)
                remedy = f"delete parts {first} to {last} and run again"
                raise InputError(f"board {board} in {folder.path} is not a solution; {remedy}")
            if marks.rows == manifest.n:
                self._whole.add(board)
                self.resumed_fingerprint = fingerprint.total(marks.fingerprint, self.resumed_fingerprint)
        self.written = self.resumed = len(self._whole)
        self.note = folder.remaking(self._files.damaged)

    def unfinished_bands(self) -> str | None:
        with contextlib.suppress(OSError):  # the folder may be what stopped the run
            return BandFiles(self._folder, self._files.manifest).unfinished(self._mine)
        return None

    def missing(self, distinct: Distinct | None, tick: Tick) -> Iterable[range]:
        return joined(range(board, board + 1) for board in self._mine if board not in self._whole)

    def stored_bands(self, number: int) -> Iterable[Boards]:
        return itertools.islice(self._files.first_bands(number), self._files.manifest.bands - 1)

    def write(self, block: Block, tick: Tick) -> None:
        """Workers send whole boards, which are cut into their bands here."""
        height = self._files.manifest.band_rows
        assert height is not None
        for board, columns in zip(block.numbers.tolist(), block.boards, strict=True):
            for row in range(0, len(columns), height):
                number = self._files.numbers(board)[(block.top + row) // height]
                path = self._folder.store(number, columns[row : row + height], tick)
                for older in self._files.parts.get(number, ()):
                    if older.path != path:
                        remove(older.path)
            self.written += not block.below
