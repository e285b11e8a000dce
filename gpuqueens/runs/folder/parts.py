"""A folder of numbered parts, whatever they hold. docs/deploy.md describes it, and every later release must read it."""

import contextlib
import errno
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arguments import path_of, whole
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.formats.encoders import npy_header
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.problems import load_problem, problem_json

FORMAT_VERSION = 3
MANIFEST, PROBLEM = "manifest.json", "problem.json"
_PART = re.compile(r"part-(\d{12})-([0-9a-f]{16})(?:-next(\d+))?\.npy")
_LEFTOVER = re.compile(r"\.(part-(\d{12})-.*|[\w-]+\.json)\.\w+\.part")  # the hidden file of a write that was killed
_CHUNK = 1 << 24

Fields = dict[str, Any]


class Shard(NamedTuple):
    """It takes the parts whose number is `number` modulo `total`."""

    number: int = 0
    total: int = 1

    @classmethod
    def of(cls, shard: object) -> "Shard":
        """From None or a pair (i, m). Shard m of m is shard 0, so that job arrays may count from 0 or from 1."""
        if shard is None:
            return cls()
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise InputError(f"shard must be a pair such as (0, 4), not {shard!r}")
        total = whole("the number of shards", shard[1], 1)
        return cls(whole("the shard", shard[0], 0, total) % total, total)

    def parts(self, count: int) -> range:
        return range(self.number, count, self.total)


class Part(NamedTuple):
    number: int
    path: str
    checksum: str  # the first 16 digits of the file's SHA-256
    next_board: int | None  # where a --distinct stream goes on

    def array(self) -> Array | None:
        """Memory-mapped. None if the file is not a whole array."""
        try:
            array = np.load(self.path, mmap_mode="r")
        except Exception:  # NumPy lets through whatever a damaged header raises
            return None
        return array if isinstance(array, np.ndarray) else None

    def intact(self, tick: Tick) -> bool:
        digest = hashlib.sha256()
        with open(self.path, "rb") as file:
            while chunk := file.read(_CHUNK >> 4):
                digest.update(chunk)
                tick(0.0)
        return digest.hexdigest().startswith(self.checksum)


def folder_path(output: object) -> str:
    """A caller's `output`. It need not end in a slash, which a Path would drop."""
    path = path_of(output)
    if os.path.splitext(path)[1].lower() in (".npy", ".npz", ".txt", ".json", ".csv") and not os.path.isdir(path):
        raise InputError(f"output is a folder of parts, and {path} looks like a file; end it in a slash, or use save()")
    return path


def problem_checksum(problem: Problem) -> str | None:
    """A manifest's `problem_sha256`."""
    return None if is_plain(problem) else hashlib.sha256(problem_json(problem)).hexdigest()


class Folder:
    """Its manifest says what the job is. One with no `job` in it is a job of boards."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def manifest(self) -> Fields | None:
        try:
            with open(self.file(MANIFEST), "rb") as file:
                fields: Fields = json.load(file)
            newer = fields["format_version"] > FORMAT_VERSION
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InputError(f"cannot read {self.file(MANIFEST)}: {str(error.strerror).lower()}") from None
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise self.damaged(error) from None
        if newer:
            raise InputError(
                f"{self.file(MANIFEST)} is of format {fields['format_version']}; upgrade gpuqueens to read it"
            )
        return fields

    def required_manifest(self) -> Fields:
        if (fields := self.manifest()) is None:
            raise InputError(f"{self.path} is a directory with no {MANIFEST}; give a file, or a folder of parts")
        return fields

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.file(MANIFEST)} is damaged, or is not a gpuqueens manifest: {cause}")

    def remaking(self, damaged: Collection[int]) -> str | None:
        """A note for the user, if a run has found any damaged parts."""
        more = f", like {len(damaged) - 1} more" * (len(damaged) > 1)
        return f"part {min(damaged)} in {self.path} is damaged and will be made again{more}" if damaged else None

    def problem(self, n: int, checksum: str | None) -> Problem:
        if checksum is None:
            return Problem(n)
        problem = load_problem(self.file(PROBLEM), n=n)
        with open(self.file(PROBLEM), "rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
                raise InputError(f"{self.file(PROBLEM)} has changed since the job began")
        return problem

    def parts(self) -> dict[int, list[Part]]:
        """The files of each part, largest first. A part has two only while a whole one replaces a short one."""
        parts: dict[int, list[Part]] = {}
        for entry in os.scandir(self.path):
            if match := _PART.fullmatch(entry.name):
                part = Part(int(match[1]), entry.path, match[2], int(match[3]) if match[3] else None)
                parts.setdefault(part.number, []).append(part)
        for files in parts.values():
            if len(files) > 1:
                files.sort(key=lambda part: os.path.getsize(part.path), reverse=True)
        return parts

    def begin(
        self, wanted: Fields, problem: Problem, shard: Shard, may_differ: Collection[str] = (), bands: int = 1
    ) -> Fields:
        """Makes the folder ready for a shard of this job, and returns its manifest. Refuses one of another job.

        A shard takes all the parts of a board that has several `bands`.
        """
        try:
            os.makedirs(self.path, exist_ok=True)
            strays = bool(self.parts()) or os.path.exists(self.file(PROBLEM))
        except OSError as error:
            kind = UnavailableError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
            raise kind(f"cannot use {self.path} as a folder: {str(error.strerror).lower()}") from None
        if self.manifest() is None:
            if strays:
                raise InputError(f"{self.path} holds files of a job but no {MANIFEST}; choose another folder")
            self.write_once(MANIFEST, _encoded(wanted))
        stored = self.required_manifest()
        for name in ("job", *wanted, *stored):
            if name not in ("format_version", *may_differ) and stored.get(name) != wanted.get(name):
                raise self.other_job(name, stored.get(name), wanted.get(name))
        if not os.access(self.path, os.W_OK):
            raise InputError(f"no permission to write in {self.path}")
        if not is_plain(problem) and not os.path.exists(self.file(PROBLEM)):
            self.write_once(PROBLEM, problem_json(problem))
        self._remove_leftovers(shard, bands)
        return stored

    def other_job(self, name: str, stored: object, wanted: object) -> InputError:
        stored, wanted = ("left out" if value is None and name != "job" else value for value in (stored, wanted))
        change = {"problem_sha256": "other constraints", "job": f"it is of {stored or 'boards'}"}
        return InputError(
            f"{self.path} holds another job ({change.get(name, f'{name} {stored}, not {wanted}')}); "
            "choose another folder"
        )

    def write_once(self, name: str, data: bytes) -> None:
        """Of shards that start together, the first one's file stays."""
        with AtomicFile(self.file(name)) as file:
            file.stream.write(data)
            os.fsync(file.stream.fileno())
            try:
                os.link(str(file.temporary), file.path)
            except OSError:
                if not os.path.exists(file.path):  # a file system with no links
                    file.commit()

    def replace_manifest(self, fields: Fields) -> None:
        # Another shard may take the hidden file for a leftover. It then writes the manifest itself.
        with AtomicFile(self.file(MANIFEST)) as file, contextlib.suppress(FileNotFoundError):
            file.stream.write(_encoded(fields))
            file.commit()

    def store(self, number: int, array: Array, tick: Tick, next_board: int | None = None) -> str:
        """Writes a part, whole or not at all, and returns its path."""
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        data = array.data.cast("B")
        chunks = [
            memoryview(npy_header(array.dtype.str, array.shape)),
            *(data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK)),
        ]
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            tick(0.0)
        suffix = "" if next_board is None else f"-next{next_board}"
        with AtomicFile(self.file(f"part-{number:012}-{digest.hexdigest()[:16]}{suffix}.npy")) as file:
            for done, chunk in enumerate(chunks):
                tick(done / len(chunks))
                file.stream.write(chunk)
            file.commit()
        return file.path

    def _remove_leftovers(self, shard: Shard, bands: int) -> None:
        """Another shard may be writing its own parts, or a JSON file that is not there yet."""
        for entry in os.scandir(self.path):
            if (match := _LEFTOVER.fullmatch(entry.name)) and (
                int(match[2]) // bands % shard.total == shard.number
                if match[2]
                else os.path.exists(self.file(match[1]))
            ):
                remove(entry.path)


def _encoded(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, indent=2).encode() + b"\n"


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def joined(ranges: Iterable[range]) -> Iterator[range]:
    """Neighbours merged, up to a bound, so that small parts do not make small batches."""
    run = None
    for index, following in enumerate(ranges):
        if run is not None and following.start == run.stop and index % 4096:
            run = range(run.start, following.stop)
            continue
        if run is not None:
            yield run
        run = following
    if run is not None:
        yield run
