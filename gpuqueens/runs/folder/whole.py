"""A folder whose parts hold whole boards: adopting those that are there, and writing the rest."""

import contextlib
import functools
import itertools
import json
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check import fingerprint
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import standing_at, unwatched
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, Token, is_reachable, joined
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.job import Stage
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.spec import BoardPiece, Receipt
from gpuqueens.search.stream import BoardWork

_MOST_WRITTEN_IN_TASK = 1024  # parts


class _Gatherer:
    """Gathers pieces of boards until they fill a part. `gaps` gives each part to fill, and the boards that it lacks."""

    def __init__(self, gaps: Iterator[tuple[int, range]]) -> None:
        self._gaps, self.held = gaps, list[BoardPiece]()
        self.part: int | None = None
        self.next_part()

    def next_part(self) -> None:
        self.part, lacking = next(self._gaps, (None, range(0)))
        self._room = len(lacking)

    def filled_by(self, piece: BoardPiece) -> Iterator[tuple[int, list[BoardPiece]]]:
        while len(piece):
            assert self.part is not None
            self.held.append(taken := piece[: self._room])
            piece, self._room = piece[len(taken) :], self._room - len(taken)
            if not self._room:
                part, pieces, self.held = self.part, self.held, []
                self.next_part()
                yield part, pieces


def _joined_boards(arrays: list[Boards]) -> Boards:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass(frozen=True)
class _PartWork:
    """A `Work` whose units are parts. A worker that can reach the folder writes them, and gives a receipt for each.

    It sends the boards instead if it cannot, if the part has some boards already, or if it stops in the middle of one.
    """

    boards: BoardWork
    folder: Folder
    token: Token
    manifest: Manifest
    begun: dict[int, int]  # the boards that each short part has

    @property
    def most_in_task(self) -> int:
        if is_reachable(self.folder, self.token):
            return _MOST_WRITTEN_IN_TASK
        largest = max([self.manifest.boards_per_part, *(size for _, size in self.manifest.extensions)])
        return max(1, self.boards.most_in_task // largest)

    def least_in_task(self, backend: Backend) -> int:
        return -(-self.boards.least_in_task(backend) // self.manifest.boards_per_part)

    def pieces(
        self, ranges: Iterable[range], backend: Backend, clock: Clock
    ) -> Generator[BoardPiece | Receipt, None, None]:
        gaps = {part: self.manifest.span(part)[self.begun.get(part, 0) :] for parts in ranges for part in parts}
        found = self.boards.pieces(joined(gaps.values()), backend, clock)
        if not is_reachable(self.folder, self.token):
            yield from found
            return
        gatherer = _Gatherer(iter(gaps.items()))
        try:
            with contextlib.closing(found):
                for piece in found:
                    assert isinstance(piece, BoardPiece)
                    for part, pieces in gatherer.filled_by(piece):
                        yield from pieces if part in self.begun else [self._stored(part, pieces, clock)]
        except Stop:
            yield from gatherer.held
            raise

    def _stored(self, part: int, pieces: list[BoardPiece], clock: Clock) -> Receipt:
        receipt = functools.reduce(Receipt.plus, (piece.receipt() for piece in pieces))
        with clock.phase("write", limited=False):
            self.folder.store(part, _joined_boards([piece.boards for piece in pieces]), None, receipt.fingerprint)
        return receipt


class _Held(NamedTuple):
    """What a part is known to hold."""

    boards: int = 0
    fingerprint: int = 0


class FolderSink(BoardSink):
    """For a folder whose parts hold whole boards."""

    keeps_as_it_goes = True

    def __init__(self, folder: Folder, manifest: Manifest, problem: Problem, shard: Shard, verifier: Verifier) -> None:
        self._folder, self._manifest, self._mine = folder, manifest, shard.parts(manifest.parts)
        super().__init__(manifest.boards_in(self._mine), takes_bands=False)
        self._problem, self._verifier, self._seen = problem, verifier, Distinct(manifest.up_to_symmetry)
        self._held, self._workers_write = dict[int, _Held](), False
        stored = folder.parts()
        self._files = {number: files for number, files in sorted(stored.items()) if number in self._mine}
        self._adopt(self._files)
        self.resumed, self._adopted = self.written, dict(self._held)
        self._gatherer = _Gatherer(self._gaps())
        self._places = itertools.chain.from_iterable(lacking for _, lacking in self._gaps())
        notes = [folder.remaking([number for number, held in self._held.items() if not held.boards])]
        if manifest.search_version < SEARCH_VERSION and self._gatherer.part is not None:
            sizes = {number: manifest.boards_by_size(files[0]) for number, files in stored.items()}
            sizes |= {number: held.boards for number, held in self._held.items()}
            notes.append(
                _take_over(folder, manifest, (manifest.span(part)[:size] for part, size in sorted(sizes.items())))
            )
        self.note = "; ".join(filter(None, notes)) or None

    def _adopt(self, files: dict[int, list[Part]]) -> None:
        """Takes the largest file of each part for all its boards, or for none if it is damaged."""
        receipts = self._folder.directory.receipts() if files and not self._manifest.distinct else {}
        for done, (number, (part, *shorter)) in enumerate(files.items()):
            if part.name in receipts:
                held = _Held(self._manifest.boards_by_size(part), receipts[part.name])
            else:
                with standing_at(done / len(files)):
                    held = self._checked(part)
            self._record(number, held)
            for replaced in shorter if held.boards == len(self._manifest.span(number)) else ():
                replaced.remove()

    def _checked(self, part: Part) -> _Held:
        if (boards := self._manifest.boards(part)) is None or not len(boards):
            return _Held()
        valid, terms = self._verifier.check(boards, self._manifest.span(part.number).start)
        if not (valid.all() and obeys(self._problem, boards).all()):
            return _Held()
        if not self._manifest.distinct:
            self._folder.directory.give_receipt(part.name, fingerprint.total(terms))
        elif part.next_board is None or part.next_board >= ENDLESS or not self._seen.remember_if_all_new(boards):
            return _Held()
        return _Held(len(boards), fingerprint.total(terms))

    def _record(self, number: int, held: _Held) -> None:
        self.written += held.boards - self._held.get(number, _Held()).boards
        self._held[number] = held

    def _gaps(self) -> Iterator[tuple[int, range]]:
        """Each part that was not whole when the run began, with the places of the boards that it lacked."""
        gaps = ((part, self._manifest.span(part)[self._adopted.get(part, _Held()).boards :]) for part in self._mine)
        return ((part, lacking) for part, lacking in gaps if lacking)

    def held_fingerprint(self) -> int:
        return functools.reduce(fingerprint.total, (held.fingerprint for held in self._held.values()), 0)

    def missing(self, distinct: Distinct | None) -> Iterable[range]:
        if distinct is None:
            return joined(lacking for _, lacking in self._gaps())
        distinct.remember_those_of(self._seen)
        self._seen, first_gap = Distinct(), self._gatherer.part
        before = [
            part for part, held in self._adopted.items() if held.boards and (first_gap is None or part <= first_gap)
        ]
        return [range((self._files[max(before)][0].next_board or 0) if before else 0, ENDLESS)]

    def stage_for_workers(self, work: BoardWork) -> Stage:
        self._workers_write, step = True, self._mine.step
        begun = {
            part: held.boards
            for part, held in self._adopted.items()
            if 0 < held.boards < len(self._manifest.span(part))
        }
        token = self._folder.new_token()
        parts = joined((range(part, part + step, step) for part, _ in self._gaps()))
        return Stage(_PartWork(work, self._folder, token, self._manifest, begun), parts)

    def fingerprints_of(self, boards: Boards, held: int) -> Array:
        """Each call goes on where the last one ended. The places need not be consecutive, since a part may be lost."""
        places = np.fromiter(self._places, np.int64, len(boards))
        runs = np.split(np.arange(len(boards)), np.flatnonzero(np.diff(places) != 1) + 1)
        return np.concatenate([BoardSink.fingerprints_of(self, boards[run], int(places[run[0]])) for run in runs])

    def write(self, piece: BoardPiece | Receipt) -> None:
        if isinstance(piece, BoardPiece):
            for part, pieces in self._gatherer.filled_by(piece):
                self._store(part, pieces)
            return
        assert self._gatherer.part is not None
        self._record(self._gatherer.part, _Held(piece.finished, piece.fingerprint))
        self._gatherer.next_part()

    def commit(self, complete: bool) -> None:
        """Keeps the boards of an unfinished part as a short file, which a later run goes on from."""
        pieces, self._gatherer.held = self._gatherer.held, []
        with unwatched():
            if pieces and self._gatherer.part is not None:
                self._store(self._gatherer.part, pieces)
            if self._workers_write:
                self._adopt_what_workers_wrote()

    def _adopt_what_workers_wrote(self) -> None:
        """A run that stops has not seen every receipt. Workers also leave the damaged files that they have replaced."""
        unseen = {}
        for number, files in self._folder.parts().items():
            earlier = [part.name for part in self._files.get(number, ())]
            if number not in self._mine or not (new := [part for part in files if part.name not in earlier]):
                continue
            if self._manifest.boards_by_size(new[0]) > self._held.get(number, _Held()).boards:
                unseen[number] = new
            for part in (part for part in files if part.name in earlier):
                part.remove()
        self._adopt(unseen)

    def close(self) -> None:
        self._folder.close()

    def _store(self, number: int, pieces: list[BoardPiece]) -> None:
        held, arrays = self._held.get(number, _Held()), [piece.boards for piece in pieces]
        if held.boards:
            if (kept := (older := self._files[number][0]).array()) is None:
                raise UnavailableError(f"{older.path} has gone or changed during the run; run it again")
            arrays.insert(0, kept)
        boards = _joined_boards(arrays)
        terms = fingerprint.total(np.concatenate([piece.fingerprints for piece in pieces]), held.fingerprint)
        next_board = int(pieces[-1].numbers[-1]) + 1 if self._manifest.distinct else None
        name = self._folder.store(number, boards, next_board, terms)
        self._record(number, _Held(len(boards), terms))
        for older in self._files.pop(number, []):
            if older.name != name:
                older.remove()


def _take_over(folder: Folder, manifest: Manifest, kept: Iterable[range]) -> str:
    """Records that today's search goes on after these boards, and returns a note that says so.

    A seed gives other boards under another version of the search, so `search-VERSION.json` lists those that were found.
    """
    runs: list[list[int]] = []
    for span in kept:
        if runs and runs[-1][1] == span.start:
            runs[-1][1] = span.stop
        elif span:
            runs.append([span.start, span.stop])
    name = f"search-{SEARCH_VERSION}.json"
    if folder.directory.read(name) is None:
        folder.write_once(name, json.dumps({"search_version": SEARCH_VERSION, "earlier_boards": runs}).encode() + b"\n")
    may_be_biased = manifest.search_version < 3 and manifest.sweeps and manifest.problem_sha256
    bias = (
        ". That version's uniform boards are biased if the problem has tight rows or columns" if may_be_biased else ""
    )
    return (
        f"{folder.path} was begun with search version {manifest.search_version}. Its boards are kept, and {name} lists "
        f"them; the missing ones come from search version {SEARCH_VERSION}, which gives other boards for a seed{bias}"
    )
