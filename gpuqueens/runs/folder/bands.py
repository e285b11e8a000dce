"""A folder whose parts are the bands of large boards: reading them, and writing those that an earlier run did not."""

import contextlib
from collections.abc import Iterable

import numpy as np

from gpuqueens.check import fingerprint
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Boards
from gpuqueens.core.ticks import share, standing_at
from gpuqueens.method.band_origin import is_band_of
from gpuqueens.method.bands import bands
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, joined, remove
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.spec import BoardPiece


class BandFiles:
    """The files that a folder held when this was made."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.manifest = manifest
        self.parts = {number: files for number, files in folder.parts().items() if number < manifest.parts}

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

    def band(self, number: int) -> Boards | None:
        """Memory-mapped. None if the part is missing or damaged."""
        for part in self.parts.get(number, ()):
            if (columns := self.manifest.band(part)) is not None and part.intact():
                return columns
        return None


class BandSink(BoardSink):
    """Every stored band is checked, and a board that is not whole goes on after its last sound band."""

    def __init__(self, folder: Folder, manifest: Manifest, shard: Shard, verifier: Verifier) -> None:
        if (manifest.search_version, manifest.band_rows) != (SEARCH_VERSION, bands(manifest.n).height):
            raise folder.damaged("its bands are not those of its search version")
        self._folder, self._files, self._mine = folder, BandFiles(folder, manifest), shard.parts(manifest.count)
        super().__init__(len(self._mine))
        self._whole = set[int]()
        self._first_bands: dict[int, list[Part]] = {}  # of each board that is not whole, those to go on from
        self._damaged = set[int]()  # numbers of parts
        begun = [board for board in self._files.begun() if board in self._mine]
        for done, board in enumerate(begun):
            with share(done, 1, len(begun)):
                self._adopt(board, verifier)
        self.written = self.resumed = len(self._whole)
        self.note = folder.remaking(self._damaged)

    def _adopt(self, board: int, verifier: Verifier) -> None:
        """Keeps the board's bands up to the first that is missing or damaged."""
        manifest, kept = self._files.manifest, list[Part]()
        marks = verifier.checked_marks(manifest.n, board, manifest.band_rows)
        for band, number in enumerate(self._files.numbers(board)):
            with standing_at(band / manifest.bands):
                part = self._sound_file(number)
                if part is None or len(kept) < band:
                    continue
                marks.add(_columns(part))
            if not marks.sound:  # either of two bands that attack each other may be at fault, so none is kept
                self._damaged.add(number)
                self._remove(self._files.numbers(board))
                return
            kept.append(part)
        if len(kept) < manifest.bands:
            self._first_bands[board] = kept
        else:
            self._whole.add(board)
            self.resumed_fingerprint = fingerprint.total(marks.fingerprint, self.resumed_fingerprint)

    def _sound_file(self, number: int) -> Part | None:
        """The file of this part that is intact and comes from the job's seed. Any other file of it is removed."""
        manifest, files = self._files.manifest, self._files.parts.get(number, [])
        board, band = divmod(number, manifest.bands)
        for part in files:
            columns = manifest.band(part)
            if columns is None or not part.intact():
                continue
            if is_band_of(bands(manifest.n), manifest.seed, board, band, columns):
                self._remove([number], but=part.path)
                return part
        if files:
            self._damaged.add(number)
            self._remove([number])
        return None

    def _remove(self, numbers: Iterable[int], but: str | None = None) -> None:
        for number in numbers:
            for part in self._files.parts.get(number, ()):
                if part.path != but:
                    remove(part.path)

    def unfinished_bands(self) -> str | None:
        with contextlib.suppress(OSError):  # the folder may be what stopped the run
            return BandFiles(self._folder, self._files.manifest).unfinished(self._mine)
        return None

    def missing(self, distinct: Distinct | None) -> Iterable[range]:
        return joined(range(board, board + 1) for board in self._mine if board not in self._whole)

    def stored_bands(self, number: int) -> Iterable[Boards]:
        return map(_columns, self._first_bands.get(number, ()))

    def write(self, piece: BoardPiece) -> None:
        """Workers send whole boards, which are cut into their bands here."""
        height = self._files.manifest.band_rows
        assert height is not None
        for board, columns in zip(piece.numbers.tolist(), piece.boards, strict=True):
            for row in range(0, len(columns), height):
                number = self._files.numbers(board)[(piece.top + row) // height]
                self._remove([number], but=self._folder.store(number, columns[row : row + height]))
            self.written += not piece.below

    def close(self) -> None:
        self._folder.close()


def _columns(part: Part) -> Boards:
    columns: Boards = np.load(part.path, mmap_mode="r")
    return columns
