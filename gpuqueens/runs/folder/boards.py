"""Writes a job of boards into a folder of parts, or those that an earlier run left unwritten."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from gpuqueens.core.arrays import Boards, Tick, no_tick
from gpuqueens.core.errors import InputError
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder import searches
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder, Part, Shard, joined, remove
from gpuqueens.runs.sinks import Sink
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.job import Block, Job


def seed_for(path: str | os.PathLike[str], seed: int | None, shard: object, distinct: bool) -> int | None:
    """The seed given, or else the one that the folder's job has."""
    if shard is not None and seed is None:
        raise InputError("--shard needs --seed, so that all shards do one job")
    if shard is not None and distinct:
        raise InputError("--shard cannot be --distinct: a shard does not see the others")
    return Manifest.read(Folder(path)).seed if seed is None and Folder(path).manifest() else seed


class FolderSink(Sink):
    """`note` is something to tell the user, or None."""

    needs_boards = True

    def __init__(self, path: str | os.PathLike[str], job: Job, count: int, shard: Shard) -> None:
        self._folder = folder = Folder(path)
        self._manifest = manifest = _begin(folder, job, count, shard)
        self._mine = shard.parts(manifest.parts)
        super().__init__(manifest.boards_in(self._mine))
        stored = folder.parts()
        self._files = {number: files for number, files in stored.items() if number in self._mine}
        self._sizes = {number: self._size(files[0]) for number, files in self._files.items()}
        self._whole = {number for number, size in self._sizes.items() if size == len(manifest.span(number))}
        self.written = self.resumed = sum(self._sizes.values())
        self._to_write = self._unfinished()
        self._part = next(self._to_write, None)
        self._unstored: list[Block] = []
        for number in self._whole:
            for replaced in self._files[number][1:]:
                remove(replaced.path)
        self.note = None
        if manifest.search_version < SEARCH_VERSION and self._part is not None:
            kept = (manifest.span(number)[: self._size(files[0])] for number, files in sorted(stored.items()))
            self.note = searches.take_over(folder, manifest, kept)

    def missing(self, distinct: Distinct | None, tick: Tick) -> Iterable[range]:
        if distinct is None:
            return joined(map(self._unwritten, self._unfinished()))
        next_board = 0
        for number in sorted(number for number, size in self._sizes.items() if size):
            part = self._files[number][0]
            if not part.intact(tick) or part.next_board is None:
                raise InputError(f"{part.path} is damaged; delete it and run again")
            distinct.remember(np.load(part.path))
            if self._part is None or number <= self._part:
                next_board = part.next_board
        return [range(next_board, ENDLESS)]

    def write(self, block: Block, tick: Tick) -> None:
        while len(block):
            assert self._part is not None
            room = len(self._unwritten(self._part)) - sum(map(len, self._unstored))
            self._unstored.append(block[:room])
            if len(block) >= room:
                self._store(tick)
                self._part = next(self._to_write, None)
            block = block[room:]

    def commit(self) -> None:
        """Keeps the boards of an unfinished part as a short file, which a later run goes on from."""
        if self._unstored:
            self._store(no_tick)

    def _unwritten(self, number: int) -> range:
        return self._manifest.span(number)[self._sizes.get(number, 0) :]

    def _unfinished(self) -> Iterator[int]:
        return (number for number in self._mine if number not in self._whole)

    def _size(self, part: Part) -> int:
        """The boards to keep of a part. A short one gets a new checksum, so its old one must hold."""
        boards = self._manifest.boards(part)
        if boards is None or (len(boards) < len(self._manifest.span(part.number)) and not part.intact(no_tick)):
            return 0
        return len(boards)

    def _store(self, tick: Tick) -> None:
        assert self._part is not None
        new, self._unstored = self._unstored, []
        kept = [np.load(self._files[self._part][0].path)] if self._sizes.get(self._part) else []
        pieces = [*kept, *(block.boards for block in new)]
        boards: Boards = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        next_board = int(new[-1].numbers[-1]) + 1 if self._manifest.distinct else None
        path = self._folder.store(self._part, boards, tick, next_board)
        self.written += sum(map(len, new))
        for older in self._files.get(self._part, []):
            if older.path != path:
                remove(older.path)


def _begin(folder: Folder, job: Job, count: int, shard: Shard) -> Manifest:
    """The folder's manifest, extended if it has this job with a smaller count."""
    may_differ = ("search_version", "boards_per_part", "count", "extensions")
    folder.begin(Manifest.of(job, count).fields(), job.problem, shard, may_differ)
    stored = Manifest.read(folder)
    searches.require_known(folder, stored)
    if count < stored.count:
        raise folder.other_job("count", stored.count, f"{count}, and a job can only grow")
    if count > stored.count:
        folder.replace_manifest((stored := stored.extended(count)).fields())
    return stored
