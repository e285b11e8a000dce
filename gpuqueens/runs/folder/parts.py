"""A folder of numbered parts, whatever they hold. docs/deploy.md describes it, and every later release must read it."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arguments import path_of
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import Error, InputError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import tick
from gpuqueens.formats.encoders import npy_header
from gpuqueens.formats.exports import problem_json
from gpuqueens.formats.problems import load_problem
from gpuqueens.formats.streams import is_folder
from gpuqueens.formats.suffixes import compression_of, well_known_suffix
from gpuqueens.runs.folder.directory import Directory, open_directory
from gpuqueens.runs.folder.shards import Shard

FORMAT_VERSION = 3
MANIFEST, PROBLEM = "manifest.json", "problem.json"
_PART = re.compile(r"part-(\d{12})-([0-9a-f]{16})(?:-next(\d+))?\.npy")
_CHUNK = 1 << 24

Fields = dict[str, Any]

# Formats 1 and 2 left these out of a manifest of boards while they had these values.
_UNSTATED: Fields = {"engine": "auto", "up_to_symmetry": False, "timed": False}


class Part(NamedTuple):
    directory: Directory
    name: str
    size: int
    number: int
    checksum: str  # the first 16 digits of the file's SHA-256
    next_board: int | None  # where a --distinct stream goes on

    @property
    def path(self) -> str:
        return self.directory.path_of(self.name)

    def array(self, check: bool = True) -> Array | None:
        """None if the file is not a whole array, or does not have its checksum."""
        return self.directory.array(self.name, self.checksum if check else "")

    def remove(self) -> None:
        self.directory.remove(self.name)


def folder_path(output: object) -> str:
    """A caller's `output`. It need not end in a slash, which a Path would drop."""
    path = path_of(output)
    if (well_known_suffix(path) or compression_of(path) or path.lower().endswith(".txt")) and not is_folder(path):
        raise InputError(f"output is a folder of parts, and {path} looks like a file; end it in a slash, or use save()")
    return path


def is_job_file(name: str) -> bool:
    """Whether a file of this name in a folder is read as belonging to its job."""
    return name in (MANIFEST, PROBLEM) or bool(_PART.fullmatch(name) or re.fullmatch(r"search-\d+\.json", name))


def problem_checksum(problem: Problem) -> str | None:
    """A manifest's `problem_sha256`."""
    return None if is_plain(problem) else hashlib.sha256(problem_json(problem)).hexdigest()


class Folder:
    """Its manifest says what the job is. One with no `job` in it is a job of boards."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.directory = open_directory(self.path)
        self._mended_problem, self._token_name = False, ""
        self._token: Token | None = None

    def file(self, name: str) -> str:
        return self.directory.path_of(name)

    def manifest(self) -> Fields | None:
        fields = self._fields_in(MANIFEST)
        while fields and not self.directory.has_locks and (later := self._fields_in(_extension_of(fields))):
            fields = later
        return fields

    def _fields_in(self, name: str) -> Fields | None:
        if (data := self.directory.read(name)) is None:
            return None
        try:
            fields: Fields = json.loads(data)
            newer = fields["format_version"] > FORMAT_VERSION
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise self.damaged(error) from None
        if newer:
            raise InputError(f"{self.file(name)} is of format {fields['format_version']}; upgrade gpuqueens to read it")
        return fields

    def required_manifest(self) -> Fields:
        if (fields := self.manifest()) is None:
            what = "a directory" if self.directory.has_locks else "a prefix, or a bucket that does not exist,"
            raise InputError(f"{self.path} is {what} with no {MANIFEST}; give a file, or a folder of parts")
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

    def _problem_checksum(self) -> str | None:
        return None if (data := self.directory.read(PROBLEM)) is None else hashlib.sha256(data).hexdigest()

    def parts(self) -> dict[int, list[Part]]:
        """The files of each part, largest first. A part has two only while a whole one replaces a short one."""
        parts: dict[int, list[Part]] = {}
        for name, entry in sorted(self.directory.listing().items(), key=lambda each: -each[1].size):
            if match := _PART.fullmatch(name):
                part = Part(
                    self.directory, name, entry.size, int(match[1]), match[2], int(match[3]) if match[3] else None
                )
                parts.setdefault(part.number, []).append(part)
        return parts

    @contextlib.contextmanager
    def begin(
        self, wanted: Fields, problem: Problem, shard: Shard, may_differ: Collection[str] = (), bands: int = 1
    ) -> Iterator[Fields]:
        """Takes a shard of this job until `close`, and gives the manifest.

        It refuses a folder of another job. Where there are locks, it also refuses one where another run has any of
        these parts, and no other run begins until the `with` statement ends. A shard takes all the `bands` of its
        boards.
        """

        def is_mine(name: str) -> bool:
            """Another shard may be writing its own parts, or a JSON file that is not there yet."""
            if part := re.match(r"part-(\d{12})-", name):
                return int(part[1]) // bands % shard.total == shard.number
            return name.endswith(".json") and os.path.exists(self.file(name))

        with self.directory.beginning(shard), self.closed_on_failure():
            stored = self._manifest_of(wanted, may_differ)
            self._store_problem(problem)
            self.directory.remove_leftovers(is_mine)
            self._token_name = f".token-{shard.number}-of-{shard.total}"
            if self.directory.has_locks:
                self.directory.remove(self._token_name)
            yield stored

    def new_token(self) -> "Token":
        """Puts random bytes in the folder until `close`, by which a worker can tell that it sees this very folder."""
        self._token = Token(self._token_name, os.urandom(16))
        self.directory.write(self._token.name, [self._token.contents])
        return self._token

    def close(self) -> None:
        """Lets other runs have the parts that `begin` took."""
        if self._token is not None:
            with contextlib.suppress(Error, OSError):
                self.directory.remove(self._token.name)
        self.directory.close()

    @contextlib.contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _manifest_of(self, wanted: Fields, may_differ: Collection[str]) -> Fields:
        strays = any(name == PROBLEM or _PART.fullmatch(name) for name in self.directory.listing())
        if self.manifest() is None:
            if strays:
                raise InputError(f"{self.path} holds files of a job but no {MANIFEST}; choose another folder")
            self.write_once(MANIFEST, _encoded(wanted))
        stored = self.required_manifest()
        stored = {**_UNSTATED, **stored} if "job" not in stored else stored
        for name in ("job", "timed", *wanted, *stored):
            if name not in ("format_version", *may_differ) and stored.get(name) != wanted.get(name):
                raise self.other_job(name, stored.get(name), wanted.get(name))
        return stored

    def _store_problem(self, problem: Problem) -> None:
        """The manifest has shown that it is this job's, so a file that differs is damaged."""
        if is_plain(problem):
            return
        if (checksum := self._problem_checksum()) is None:
            self.write_once(PROBLEM, problem_json(problem))
        elif checksum != problem_checksum(problem):
            self._replace(PROBLEM, problem_json(problem))
            self._mended_problem = True

    def other_job(self, name: str, stored: object, wanted: object) -> InputError:
        stored, wanted = ("left out" if value is None and name != "job" else value for value in (stored, wanted))
        timed = "it has no count, only a duration" if stored else "it has a count, so give that too"
        change = {"timed": timed, "problem_sha256": "other constraints", "job": f"it is of {stored or 'boards'}"}
        return InputError(
            f"{self.path} holds another job ({change.get(name, f'{name} {stored}, not {wanted}')}); "
            "choose another folder"
        )

    def write_once(self, name: str, data: bytes) -> None:
        """Of shards that start together, the first one's file stays."""
        self.directory.write(name, [data], replace=False)

    def extend(self, older: Fields, fields: Fields) -> None:
        """Replaces the manifest. With no locks another run may do so first, so read it again afterwards.

        The first run to create the hidden file for the older manifest wins, and readers follow such files. So a
        manifest that a slow run writes late does no harm.
        """
        if not self.directory.has_locks:
            self.write_once(_extension_of(older), _encoded(fields))
            fields = self.required_manifest()
        self._replace(MANIFEST, _encoded(fields))

    def _replace(self, name: str, data: bytes) -> None:
        # Where there are no locks, another shard may take the hidden file for a leftover. It then writes this itself.
        with contextlib.suppress(FileNotFoundError):
            self.directory.write(name, [data])

    def store(self, number: int, array: Array, next_board: int | None = None, fingerprint: int | None = None) -> str:
        """Writes a part, whole or not at all, and returns its name. Boards that are verified have a fingerprint."""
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
        self.directory.write(name := f"part-{number:012}-{digest.hexdigest()[:16]}{suffix}.npy", chunks)
        if fingerprint is not None:
            self.directory.give_receipt(name, fingerprint)
        return name


class Token(NamedTuple):
    name: str
    contents: bytes


_tokens_seen: dict[Token, bool] = {}


def is_reachable(folder: Folder, token: Token) -> bool:
    """Whether this process, a worker, can write in the folder that holds this token. It looks once for each token."""
    if token not in _tokens_seen:
        try:
            is_same = folder.directory.is_writable() and folder.directory.read(token.name) == token.contents
        except (Error, OSError):
            is_same = False
        _tokens_seen[token] = is_same
    return _tokens_seen[token]


def _extension_of(fields: Fields) -> str:
    return f".extension-{hashlib.sha256(_encoded(fields)).hexdigest()[:16]}.json"


def _encoded(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, indent=2).encode() + b"\n"


def joined(ranges: Iterable[range]) -> Iterator[range]:
    """Neighbours merged, up to a bound, so that small parts do not make small batches."""
    run = None
    for index, following in enumerate(ranges):
        if run is not None and following.start == run.stop and index % 4096:
            run = range(run.start, following.stop, run.step)
            continue
        if run is not None:
            yield run
        run = following
    if run is not None:
        yield run
