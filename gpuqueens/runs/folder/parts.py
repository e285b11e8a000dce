"""A folder of numbered parts, whatever they hold. docs/deploy.md describes it, and every later release must read it."""

import contextlib
import errno
import hashlib
import itertools
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arguments import path_of
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import tick
from gpuqueens.formats.encoders import npy_header
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.locks import OwnedFile, remove_if_abandoned
from gpuqueens.formats.problems import load_problem, problem_json
from gpuqueens.formats.suffixes import well_known_suffix
from gpuqueens.runs.folder.shards import Shard, beginning_alone, claim

FORMAT_VERSION = 3
MANIFEST, PROBLEM = "manifest.json", "problem.json"
_PART = re.compile(r"part-(\d{12})-([0-9a-f]{16})(?:-next(\d+))?\.npy")
_LEFTOVER = re.compile(r"\.(part-(\d{12})-.*|[\w-]+\.json)\.\w+\.part")  # the hidden file of a write that was killed
_CHUNK = 1 << 24

Fields = dict[str, Any]

# Formats 1 and 2 left these out of a manifest of boards while they had these values.
_UNSTATED: Fields = {"engine": "auto", "up_to_symmetry": False}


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

    def intact(self) -> bool:
        digest = hashlib.sha256()
        with open(self.path, "rb") as file:
            while chunk := file.read(_CHUNK >> 4):
                digest.update(chunk)
                tick()
        return digest.hexdigest().startswith(self.checksum)


def folder_path(output: object) -> str:
    """A caller's `output`. It need not end in a slash, which a Path would drop."""
    path = path_of(output)
    if (well_known_suffix(path) or path.lower().endswith(".txt")) and not os.path.isdir(path):
        raise InputError(f"output is a folder of parts, and {path} looks like a file; end it in a slash, or use save()")
    return path


def is_job_file(name: str) -> bool:
    """Whether a file of this name in a folder is read as belonging to its job."""
    return name in (MANIFEST, PROBLEM) or bool(_PART.fullmatch(name) or re.fullmatch(r"search-\d+\.json", name))


def problem_checksum(problem: Problem) -> str | None:
    """A manifest's `problem_sha256`."""
    return None if is_plain(problem) else hashlib.sha256(problem_json(problem)).hexdigest()


class _FolderFile(AtomicFile):
    """Its hidden file has a random name, and `Folder.begin` clears those that killed runs have left.

    Shards on several machines write the same manifest at once, and a file system may not share its locks among them.
    """

    def _hidden_paths(self) -> Iterator[str]:
        return (self._hidden_path(os.urandom(6).hex()) for _ in itertools.count())


class Folder:
    """Its manifest says what the job is. One with no `job` in it is a job of boards."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._claim: OwnedFile | None = None
        self._mended_problem = False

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
        notes = [f"{self.file(PROBLEM)} was damaged and has been written again"] if self._mended_problem else []
        if damaged:
            more = f", like {len(damaged) - 1} more" if len(damaged) > 1 else ""
            notes.append(f"part {min(damaged)} in {self.path} is damaged and will be made again{more}")
        return "; ".join(notes) or None

    def problem(self, n: int, checksum: str | None) -> Problem:
        if checksum is None:
            return Problem(n)
        problem = load_problem(self.file(PROBLEM), n=n)
        if self._problem_checksum() != checksum:
            raise InputError(f"{self.file(PROBLEM)} has changed since the job began")
        return problem

    def _problem_checksum(self) -> str:
        with open(self.file(PROBLEM), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def parts(self) -> dict[int, list[Part]]:
        """The files of each part, largest first. A part has two only while a whole one replaces a short one."""
        parts: dict[int, list[Part]] = {}
        for entry in os.scandir(self.path):
            if match := _PART.fullmatch(entry.name):
                part = Part(int(match[1]), entry.path, match[2], int(match[3]) if match[3] else None)
                parts.setdefault(part.number, []).append(part)
        for files in parts.values():
            if len(files) > 1:
                files.sort(key=_size, reverse=True)
        return parts

    @contextlib.contextmanager
    def begin(
        self, wanted: Fields, problem: Problem, shard: Shard, may_differ: Collection[str] = (), bands: int = 1
    ) -> Iterator[Fields]:
        """Takes a shard of this job until `close`, and gives the manifest. No other run begins within the block.

        It refuses a folder of another job, and one where another run has any of these parts. A shard takes all the
        parts of a board that has several `bands`.
        """
        with contextlib.ExitStack() as stack:
            try:
                os.makedirs(self.path, exist_ok=True)
                if not os.access(self.path, os.W_OK):
                    raise InputError(f"no permission to write in {self.path}")
                stack.enter_context(beginning_alone(self.path))
                self._claim = claim(self.path, *shard)
            except OSError as error:
                kind = UnavailableError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
                raise kind(f"cannot use {self.path} as a folder: {str(error.strerror).lower()}") from None
            with self.closed_on_failure():
                stored = self._manifest_of(wanted, may_differ)
                self._store_problem(problem)
                self._remove_leftovers(shard, bands)
                yield stored

    def close(self) -> None:
        """Lets other runs have the parts that `begin` took."""
        if self._claim is not None:
            self._claim.close()

    @contextlib.contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _manifest_of(self, wanted: Fields, may_differ: Collection[str]) -> Fields:
        strays = bool(self.parts()) or os.path.exists(self.file(PROBLEM))
        if self.manifest() is None:
            if strays:
                raise InputError(f"{self.path} holds files of a job but no {MANIFEST}; choose another folder")
            self.write_once(MANIFEST, _encoded(wanted))
        stored = self.required_manifest()
        stored = {**_UNSTATED, **stored} if "job" not in stored else stored
        for name in ("job", *wanted, *stored):
            if name not in ("format_version", *may_differ) and stored.get(name) != wanted.get(name):
                raise self.other_job(name, stored.get(name), wanted.get(name))
        return stored

    def _store_problem(self, problem: Problem) -> None:
        """The manifest has shown that it is this job's, so a file that differs is damaged."""
        if is_plain(problem):
            return
        if not os.path.exists(self.file(PROBLEM)):
            self.write_once(PROBLEM, problem_json(problem))
        elif self._problem_checksum() != problem_checksum(problem):
            self._replace(PROBLEM, problem_json(problem))
            self._mended_problem = True

    def other_job(self, name: str, stored: object, wanted: object) -> InputError:
        stored, wanted = ("left out" if value is None and name != "job" else value for value in (stored, wanted))
        change = {"problem_sha256": "other constraints", "job": f"it is of {stored or 'boards'}"}
        return InputError(
            f"{self.path} holds another job ({change.get(name, f'{name} {stored}, not {wanted}')}); "
            "choose another folder"
        )

    def write_once(self, name: str, data: bytes) -> None:
        """Of shards that start together, the first one's file stays."""
        with _FolderFile(self.file(name)) as file:
            file.stream.write(data)
            file.commit_if_new()

    def replace_manifest(self, fields: Fields) -> None:
        self._replace(MANIFEST, _encoded(fields))

    def _replace(self, name: str, data: bytes) -> None:
        # Where there are no locks, another shard may take the hidden file for a leftover. It then writes this itself.
        with _FolderFile(self.file(name)) as file, contextlib.suppress(FileNotFoundError):
            file.stream.write(data)
            file.commit()

    def store(self, number: int, array: Array, next_board: int | None = None) -> str:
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
            tick()
        suffix = "" if next_board is None else f"-next{next_board}"
        with _FolderFile(self.file(f"part-{number:012}-{digest.hexdigest()[:16]}{suffix}.npy")) as file:
            for done, chunk in enumerate(chunks):
                tick(done / len(chunks))
                file.stream.write(chunk)
            file.commit()
        return file.path

    def _remove_leftovers(self, shard: Shard, bands: int) -> None:
        """Another shard may be writing its own parts, or a JSON file that is not there yet."""
        for entry in os.scandir(self.path):
            if (
                (match := _LEFTOVER.fullmatch(entry.name))
                and (
                    int(match[2]) // bands % shard.total == shard.number
                    if match[2]
                    else os.path.exists(self.file(match[1]))
                )
                and not remove_if_abandoned(entry.path)
            ):
                remove(entry.path)  # on a file system with no locks, it is still there


def _size(part: Part) -> int:
    try:
        return os.path.getsize(part.path)
    except FileNotFoundError:  # another shard has just replaced it
        return 0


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
