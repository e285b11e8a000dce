"""A folder whose parts are the bands of large boards: reading them, and writing those that an earlier run did not."""

import contextlib
import functools
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace

from gpuqueens.backends.protocol import Backend
from gpuqueens.check import fingerprint
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Boards
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error
from gpuqueens.core.ticks import share, standing_at
from gpuqueens.method.band_origin import is_band_of
from gpuqueens.method.bands import bands
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, Token, is_reachable, joined
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.job import Stage
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.spec import BoardPiece, Receipt
from gpuqueens.search.stream import BoardWork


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
        """None if the part is missing or damaged."""
        return next(
            (columns for part in self.parts.get(number, ()) if (columns := self.manifest.band(part)) is not None), None
        )


@dataclass(frozen=True)
class _BandWriter:
    """What it takes to go on with the boards that are not whole. A worker gets a copy."""

    folder: Folder
    manifest: Manifest
    files: dict[int, Part]  # the sound bands of those boards

    def stored_bands(self, board: int) -> Iterator[Boards]:
        """Its first bands, up to a gap. The last band is always made again, since only that can be taken back."""
        for number in range(board * self.manifest.bands, (board + 1) * self.manifest.bands - 1):
            if number not in self.files or (columns := self.files[number].array(check=False)) is None:
                return
            yield columns

    def write(self, piece: BoardPiece) -> None:
        """A piece may be whole boards, which are cut into their bands. A board's last band has its fingerprint."""
        height, n = self.manifest.band_rows or 0, self.manifest.n
        for board, columns, terms in zip(
            piece.numbers.tolist(), piece.boards, piece.fingerprints.tolist(), strict=True
        ):
            for row in range(0, len(columns), height):
                number, is_last = (
                    board * self.manifest.bands + (piece.top + row) // height,
                    piece.top + row + height >= n,
                )
                name = self.folder.store(number, columns[row : row + height], None, terms if is_last else 0)
                if (older := self.files.get(number)) and older.name != name:
                    older.remove()


@dataclass(frozen=True)
class _BandWork:
    """A `Work` whose units are boards. A worker that can reach the folder writes their bands as they come."""

    boards: BoardWork
    writer: _BandWriter
    token: Token
    most_in_task = 1

    def least_in_task(self, backend: Backend) -> int:
        return 1

    def pieces(
        self, ranges: Iterable[range], backend: Backend, clock: Clock
    ) -> Generator[BoardPiece | Receipt, None, None]:
        if not is_reachable(self.writer.folder, self.token):
            yield from self.boards.pieces(ranges, backend, clock)
            return
        work = replace(self.boards, whole=False, stored_bands=self.writer.stored_bands)
        with contextlib.closing(work.pieces(ranges, backend, clock)) as bands:
            for band in bands:
                assert isinstance(band, BoardPiece)
                with clock.phase("write", limited=False):
                    self.writer.write(band)
                yield band.receipt()


class BandSink(BoardSink):
    """A stored band needs a receipt or a check. A board that is not whole goes on after its last sound band."""

    keeps_as_it_goes = True

    def __init__(self, folder: Folder, manifest: Manifest, shard: Shard, verifier: Verifier) -> None:
        if (manifest.search_version, manifest.band_rows) != (SEARCH_VERSION, bands(manifest.n).height):
            raise folder.damaged("its bands are not those of its search version")
        self._folder, self._files, self._mine = folder, BandFiles(folder, manifest), shard.parts(manifest.count)
        super().__init__(len(self._mine))
        self._writer, self._workers_write = _BandWriter(folder, manifest, {}), False
        self._whole, self._damaged = set[int](), set[int]()  # numbers of boards, and of parts
        self._fingerprint: int | None = 0
        begun = [board for board in self._files.begun() if board in self._mine]
        receipts = folder.directory.receipts() if begun else {}
        for done, board in enumerate(begun):
            files = {
                number: self._files.parts[number]
                for number in self._files.numbers(board)
                if number in self._files.parts
            }
            if all(len(each) == 1 and each[0].name in receipts for each in files.values()):
                sound = {number: each[0] for number, each in files.items()}
                terms = functools.reduce(fingerprint.total, (receipts[part.name] for part in sound.values()), 0)
            else:
                with share(done, 1, len(begun)):
                    sound, terms = self._checked(board, verifier)
            if len(sound) < manifest.bands:
                self._writer.files.update(sound)
            else:
                self._whole.add(board)
                self._fingerprint = fingerprint.total(terms, self._fingerprint or 0)
        self.written = self.resumed = len(self._whole)
        self.note = folder.remaking(self._damaged)

    def _checked(self, board: int, verifier: Verifier) -> tuple[dict[int, Part], int]:
        """The board's sound bands, and its fingerprint if those are all. Its other files are removed."""
        manifest, sound = self._files.manifest, dict[int, Part]()
        marks = verifier.checked_marks(manifest.n, board, manifest.band_rows)
        for band, number in enumerate(self._files.numbers(board)):
            with standing_at(band / manifest.bands):
                if (found := self._sound_file(number)) is None:
                    continue
                sound[number], columns = found
                if len(sound) <= band:  # after a gap it cannot be verified, and will be made again
                    continue
                marks.add(columns)
            if not marks.sound:  # either of two bands that attack each other may be at fault, so none is kept
                self._damaged.add(number)
                self._remove(self._files.numbers(board))
                return {}, 0
            self._folder.directory.give_receipt(
                sound[number].name, marks.fingerprint if band + 1 == manifest.bands else 0
            )
        return sound, marks.fingerprint

    def _sound_file(self, number: int) -> tuple[Part, Boards] | None:
        """The file of this part that is intact and comes from the job's seed. Any other file of it is removed."""
        manifest, files = self._files.manifest, self._files.parts.get(number, [])
        board, band = divmod(number, manifest.bands)
        for part in files:
            columns = manifest.band(part)
            if columns is not None and is_band_of(bands(manifest.n), manifest.seed, board, band, columns):
                self._remove([number], but=part.name)
                return part, columns
        if files:
            self._damaged.add(number)
            self._remove([number])
        return None

    def _remove(self, numbers: Iterable[int], but: str | None = None) -> None:
        for number in numbers:
            for part in self._files.parts.get(number, ()):
                if part.name != but:
                    part.remove()

    def held_fingerprint(self) -> int | None:
        return self._fingerprint

    def unfinished_bands(self) -> str | None:
        with contextlib.suppress(OSError, Error):  # the folder may be what stopped the run
            return BandFiles(self._folder, self._files.manifest).unfinished(self._mine)
        return None

    def missing(self, distinct: Distinct | None) -> Iterable[range]:
        return joined(range(board, board + 1) for board in self._mine if board not in self._whole)

    def stored_bands(self, number: int) -> Iterable[Boards]:
        return self._writer.stored_bands(number)

    def stage_for_workers(self, work: BoardWork) -> Stage:
        self._workers_write = True
        return Stage(_BandWork(work, self._writer, self._folder.new_token()), self.missing(None))

    def write(self, piece: BoardPiece | Receipt) -> None:
        if isinstance(piece, BoardPiece):
            self._writer.write(piece)
        self.written += piece.finished
        self._fingerprint = fingerprint.total(piece.receipt().fingerprint, self._fingerprint or 0)

    def commit(self, complete: bool) -> None:
        """A run that stops has not seen the receipts of all the boards that its workers finished."""
        if self._workers_write:
            whole = sum(board in self._mine for board in BandFiles(self._folder, self._files.manifest).complete())
            if whole > self.written:
                self.written, self._fingerprint = whole, None

    def close(self) -> None:
        self._folder.close()
