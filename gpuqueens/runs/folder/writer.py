"""Writes a job into a folder of parts, or the parts that an earlier run left unwritten."""

import contextlib
import errno
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from gpuqueens.core.arrays import Boards, Tick, no_tick
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.problem import is_plain
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.problems import problem_json
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder import layout, searches
from gpuqueens.runs.folder.layout import MANIFEST, PROBLEM, Manifest
from gpuqueens.search.distinct import ENDLESS, Distinct
from gpuqueens.search.job import Block, Job

_PART_QUEENS = 1 << 24  # 64 MB
_FEWEST_PARTS = 64  # so that a small job can be sharded too
_LEFTOVER = re.compile(r"\.part-(\d{12})-.*\.part")  # the hidden file of a write that was killed


class FolderWriter:
    """Give it the blocks of `ranges()`, in order. Shard (i, m) takes the parts whose number is i modulo m."""

    def __init__(self, path: str, job: Job, count: int, distinct: bool, shard: tuple[int, int] = (0, 1)) -> None:
        self._path = path
        self._manifest = manifest = _open_job(path, job, count, distinct)
        self._mine = range(shard[0], manifest.parts, shard[1])
        stored = layout.list_parts(path)
        self._files = {number: files for number, files in stored.items() if number in self._mine}
        self._sizes = {number: self._size(files[0]) for number, files in self._files.items()}
        self._whole = {number for number, size in self._sizes.items() if size == len(manifest.span(number))}
        self.count = len(self._mine) * manifest.boards_per_part
        if manifest.parts - 1 in self._mine:
            self.count -= -count % manifest.boards_per_part
        self.written = sum(self._sizes.values())
        self._to_write = self._missing()
        self._part = next(self._to_write, None)
        self._held: list[Block] = []
        self._tidy()
        self.note = None
        if manifest.search_version < SEARCH_VERSION and self._part is not None:
            kept = (manifest.span(number)[: self._size(files[0])] for number, files in sorted(stored.items()))
            self.note = searches.take_over(path, manifest, kept)

    def ranges(self, distinct: Distinct | None, tick: Tick) -> Iterator[range]:
        """The board numbers still to search. A filter of repeats is told the boards already stored."""
        if distinct is None:
            return _joined(map(self._unwritten, self._missing()))
        next_board = 0
        for number in sorted(number for number, size in self._sizes.items() if size):
            part = self._files[number][0]
            if not part.intact(tick) or part.next_board is None:
                raise InputError(f"{part.path} is damaged; delete it and run again")
            distinct.remember(np.load(part.path))
            if self._part is None or number <= self._part:
                next_board = part.next_board
        return iter([range(next_board, ENDLESS)])

    def write(self, block: Block, tick: Tick) -> None:
        while len(block):
            assert self._part is not None
            room = len(self._unwritten(self._part)) - sum(map(len, self._held))
            self._held.append(block[:room])
            if len(block) >= room:
                self._store(tick)
                self._part = next(self._to_write, None)
            block = block[room:]

    def commit(self) -> None:
        """Keeps the boards of an unfinished part as a short file, which a later run goes on from."""
        if self._held:
            self._store(no_tick)

    def _unwritten(self, number: int) -> range:
        return self._manifest.span(number)[self._sizes.get(number, 0) :]

    def _missing(self) -> Iterator[int]:
        whole = frozenset(self._whole)
        return (number for number in self._mine if number not in whole)

    def _size(self, part: layout.Part) -> int:
        """The boards to keep of a part. A short one gets a new checksum, so its old one must hold."""
        boards, whole = part.boards(self._manifest.n), len(self._manifest.span(part.number))
        if boards is None or len(boards) > whole or (len(boards) < whole and not part.intact(no_tick)):
            return 0
        return len(boards)

    def _store(self, tick: Tick) -> None:
        assert self._part is not None
        held, self._held = self._held, []
        kept = [np.load(self._files[self._part][0].path)] if self._sizes.get(self._part) else []
        pieces = [*kept, *(block.boards for block in held)]
        boards: Boards = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        next_board = int(held[-1].numbers[-1]) + 1 if self._manifest.distinct else None
        name, chunks = layout.encode_part(self._part, boards, next_board, tick)
        with AtomicFile(os.path.join(self._path, name)) as file:
            for done, chunk in enumerate(chunks):
                tick(done / len(chunks))
                file.stream.write(chunk)
            file.commit()
        self.written += sum(map(len, held))
        for older in self._files.get(self._part, []):
            if os.path.basename(older.path) != name:
                _remove(older.path)

    def _tidy(self) -> None:
        for number in self._whole:
            for replaced in self._files[number][1:]:
                _remove(replaced.path)
        for entry in os.scandir(self._path):
            if (match := _LEFTOVER.fullmatch(entry.name)) and int(match[1]) in self._mine:
                _remove(entry.path)


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _joined(ranges: Iterator[range]) -> Iterator[range]:
    """Neighbours merged, up to a bound, so that small parts do not make small batches."""
    run = next(ranges, None)
    if run is None:
        return
    for joined, following in enumerate(ranges, 1):
        if following.start == run.stop and joined % 4096:
            run = range(run.start, following.stop)
        else:
            yield run
            run = following
    yield run


def _open_job(path: str, job: Job, count: int, distinct: bool) -> Manifest:
    """The folder's manifest, written now if there is none. Refuses a folder that holds another job."""
    n, problem = job.problem.n, None if is_plain(job.problem) else problem_json(job.problem)
    wanted = Manifest(
        format_version=layout.FORMAT_VERSION,
        search_version=SEARCH_VERSION,
        n=n,
        problem_sha256=None if problem is None else hashlib.sha256(problem).hexdigest(),
        seed=job.seed,
        count=count,
        start=job.start,
        distinct=distinct,
        prove=job.prove,
        boards_per_part=max(1, min(_PART_QUEENS // n, -(-count // _FEWEST_PARTS))),
    )
    try:
        os.makedirs(path, exist_ok=True)
        strays = bool(layout.list_parts(path)) or os.path.exists(os.path.join(path, PROBLEM))
    except OSError as error:
        kind = UnavailableError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise kind(f"cannot use {path} as a folder: {str(error.strerror).lower()}") from None
    if layout.read_manifest(path) is None:
        if strays:
            raise InputError(f"{path} holds files of a job but no {MANIFEST}; choose another folder")
        layout.write_once(os.path.join(path, MANIFEST), wanted.encode())
    stored = layout.read_manifest(path)
    assert stored is not None
    for name, value in asdict(wanted).items():
        if name not in ("format_version", "search_version", "boards_per_part") and getattr(stored, name) != value:
            change = "other constraints" if name == "problem_sha256" else f"{name} {getattr(stored, name)}, not {value}"
            raise InputError(f"{path} holds another job ({change}); choose another folder")
    searches.require_known(path, stored)
    if not os.access(path, os.W_OK):
        raise InputError(f"no permission to write in {path}")
    if problem is not None and not os.path.exists(os.path.join(path, PROBLEM)):
        layout.write_once(os.path.join(path, PROBLEM), problem)
    return stored
