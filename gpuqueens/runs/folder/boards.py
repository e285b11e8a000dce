"""Writes a job of boards into a folder of parts, or those that an earlier run left unwritten."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator

import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.check import fingerprint
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import standing_at, tick, unwatched
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.bands import BandSink
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, joined, remove
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.spec import BoardPiece, BoardSpec


def seed_for(path: str | os.PathLike[str], seed: int | None, shard: object, distinct: bool) -> int | None:
    """The seed given, or else the one that the folder's job has."""
    if shard is not None and seed is None:
        raise InputError("--shard needs --seed, so that all shards do one job")
    if shard is not None and distinct:
        raise InputError("--shard cannot be --distinct: a shard does not see the others")
    return Manifest.read(Folder(path)).seed if seed is None and Folder(path).manifest() else seed


def open_folder(path: str, spec: BoardSpec, shard: Shard | None, threads: int | None) -> "FolderSink | BandSink":
    """Whatever the folder holds of the job is verified before it is adopted. The sink's `note` is for the user.

    Other runs are kept from these parts until the sink is closed.
    """
    folder, shard = Folder(path), shard or Shard()
    with folder.closed_on_failure():
        manifest, verifier = _begin(folder, spec, shard), host_backend(threads)[0].verifier
        if manifest.band_rows is None:
            return FolderSink(folder, manifest, spec.problem, shard, verifier)
        return BandSink(folder, manifest, shard, verifier)


class FolderSink(BoardSink):
    """For a folder whose parts hold whole boards."""

    def __init__(self, folder: Folder, manifest: Manifest, problem: Problem, shard: Shard, verifier: Verifier) -> None:
        self._folder, self._manifest, self._mine = folder, manifest, shard.parts(manifest.parts)
        super().__init__(manifest.boards_in(self._mine), takes_bands=False)
        stored = folder.parts()
        self._files = {number: files for number, files in sorted(stored.items()) if number in self._mine}
        self._sizes, seen = {}, Distinct(manifest.up_to_symmetry)
        for done, (number, files) in enumerate(self._files.items()):
            with standing_at(done / len(self._files)):
                self._sizes[number] = self._adopt(files[0], problem, verifier, seen)
        self._whole = {number for number, size in self._sizes.items() if size == len(manifest.span(number))}
        self.written = self.resumed = sum(self._sizes.values())
        self._to_write = self._unfinished()
        self._part = next(self._to_write, None)
        self._unstored: list[BoardPiece] = []
        self._places = itertools.chain.from_iterable(map(self._unwritten, self._unfinished()))
        for number in self._whole:
            for replaced in self._files[number][1:]:
                remove(replaced.path)
        notes = [folder.remaking([number for number, size in self._sizes.items() if not size])]
        if manifest.search_version < SEARCH_VERSION and self._part is not None:
            others = {number: manifest.boards(files[0]) for number, files in stored.items() if number not in self._mine}
            sizes = self._sizes | {number: len(boards) for number, boards in others.items() if boards is not None}
            kept = (manifest.span(number)[:size] for number, size in sorted(sizes.items()))
            notes.append(_take_over(folder, manifest, kept))
        self.note = "; ".join(filter(None, notes)) or None

    def missing(self, distinct: Distinct | None) -> Iterable[range]:
        if distinct is None:
            return joined(map(self._unwritten, self._unfinished()))
        next_board = 0
        for number in sorted(number for number, size in self._sizes.items() if size):
            part = self._files[number][0]
            assert part.next_board is not None
            tick()
            distinct.remember(np.load(part.path))
            if self._part is None or number <= self._part:
                next_board = part.next_board
        return [range(next_board, ENDLESS)]

    def fingerprints_of(self, boards: Boards, held: int) -> Array:
        """Each call goes on where the last one ended. The places need not be consecutive, since a part may be lost."""
        places = np.fromiter(self._places, np.int64, len(boards))
        runs = np.split(np.arange(len(boards)), np.flatnonzero(np.diff(places) != 1) + 1)
        return np.concatenate([BoardSink.fingerprints_of(self, boards[run], int(places[run[0]])) for run in runs])

    def write(self, piece: BoardPiece) -> None:
        while len(piece):
            assert self._part is not None
            room = len(self._unwritten(self._part)) - sum(map(len, self._unstored))
            self._unstored.append(piece[:room])
            if len(piece) >= room:
                self._store()
                self._part = next(self._to_write, None)
            piece = piece[room:]

    def commit(self, complete: bool) -> None:
        """Keeps the boards of an unfinished part as a short file, which a later run goes on from."""
        if self._unstored:
            with unwatched():
                self._store()

    def close(self) -> None:
        self._folder.close()

    def _unwritten(self, number: int) -> range:
        return self._manifest.span(number)[self._sizes.get(number, 0) :]

    def _unfinished(self) -> Iterator[int]:
        return (number for number in self._mine if number not in self._whole)

    def _adopt(self, part: Part, problem: Problem, verifier: Verifier, seen: Distinct) -> int:
        """The boards to keep of a part: all of them, or none if it is damaged. `seen` has those of earlier parts."""
        boards = self._manifest.boards(part)
        if boards is None or not len(boards) or not part.intact():
            return 0
        valid, terms = verifier.check(boards, self._manifest.span(part.number).start)
        if not (valid.all() and obeys(problem, boards).all()):
            return 0
        if self._manifest.distinct and (
            part.next_board is None or part.next_board >= ENDLESS or len(seen.new(boards)) < len(boards)
        ):
            return 0
        self.resumed_fingerprint = fingerprint.total(terms, self.resumed_fingerprint)
        return len(boards)

    def _store(self) -> None:
        assert self._part is not None
        new, self._unstored = self._unstored, []
        kept = [np.load(self._files[self._part][0].path)] if self._sizes.get(self._part) else []
        pieces = [*kept, *(piece.boards for piece in new)]
        boards: Boards = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        next_board = int(new[-1].numbers[-1]) + 1 if self._manifest.distinct else None
        path = self._folder.store(self._part, boards, next_board)
        self.written += sum(map(len, new))
        for older in self._files.get(self._part, []):
            if older.path != path:
                remove(older.path)


def _begin(folder: Folder, spec: BoardSpec, shard: Shard) -> Manifest:
    """The folder's manifest, extended if it has this job with a smaller count."""
    may_differ = ("search_version", "boards_per_part", "count", "extensions", "band_rows")
    wanted, earlier, count = Manifest.of(spec), folder.manifest(), spec.count or 1
    bands = (Manifest.read(folder) if earlier and "job" not in earlier else wanted).bands
    with folder.begin(wanted.fields(), spec.problem, shard, may_differ, bands):
        last_part = max(folder.parts(), default=0)  # before the manifest, which a run extends before it adds parts
        stored = Manifest.read(folder)
        _require_known(folder, stored)
        if count < stored.count:
            raise folder.other_job("count", stored.count, f"{count}, and a job can only grow")
        manifest = stored.extended(count) if count > stored.count else stored
        if last_part >= manifest.parts:
            raise InputError(
                f"{folder.path} holds part {last_part}, but a job of {count} boards ends with part "
                f"{manifest.parts - 1}; restore the manifest that the later parts came with, or move them away"
            )
        if manifest is not stored:
            folder.replace_manifest(manifest.fields())
    return manifest


def _take_over(folder: Folder, manifest: Manifest, kept: Iterable[range]) -> str:
    """Records that today's search goes on after these boards, unless a run has before. Returns a note that says so.

    A seed gives other boards under another version of the search, so `search-VERSION.json` lists those that were found.
    """
    runs: list[list[int]] = []
    for span in kept:
        if runs and runs[-1][1] == span.start:
            runs[-1][1] = span.stop
        elif span:
            runs.append([span.start, span.stop])
    name = f"search-{SEARCH_VERSION}.json"
    if not os.path.exists(folder.file(name)):
        folder.write_once(name, json.dumps({"search_version": SEARCH_VERSION, "earlier_boards": runs}).encode() + b"\n")
    may_be_biased = manifest.search_version < 3 and manifest.sweeps and manifest.problem_sha256
    bias = (
        ". That version's uniform boards are biased if the problem has tight rows or columns" if may_be_biased else ""
    )
    return (
        f"{folder.path} was begun with search version {manifest.search_version}. Its boards are kept, and {name} lists "
        f"them; the missing ones come from search version {SEARCH_VERSION}, which gives other boards for a seed{bias}"
    )


def _require_known(folder: Folder, manifest: Manifest) -> None:
    if manifest.search_version not in range(1, SEARCH_VERSION + 1):
        raise InputError(
            f"{folder.path} holds a job of search version {manifest.search_version}, and this release has "
            f"{SEARCH_VERSION}; upgrade gpuqueens, or choose another folder"
        )
