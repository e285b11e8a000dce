"""What a folder of parts holds. docs/deploy.md describes it, and every later release must read it."""

import hashlib
import io
import json
import os
import re
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.problems import load_problem

FORMAT_VERSION = 1
MANIFEST, PROBLEM = "manifest.json", "problem.json"

_PART = re.compile(r"part-(\d{12})-([0-9a-f]{16})(?:-next(\d+))?\.npy")
_CHUNK = 1 << 24


@dataclass(frozen=True)
class Manifest:
    format_version: int
    search_version: int
    n: int
    problem_sha256: str | None  # of problem.json; None for a plain board
    seed: int
    count: int
    start: str
    distinct: bool
    prove: bool
    boards_per_part: int

    @property
    def parts(self) -> int:
        return -(-self.count // self.boards_per_part)

    def span(self, part: int) -> range:
        """The places, in the job's whole sequence, of a part's boards."""
        return range(part * self.boards_per_part, min(self.count, (part + 1) * self.boards_per_part))

    def encode(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"


def read_manifest(folder: str) -> Manifest | None:
    path = os.path.join(folder, MANIFEST)
    try:
        with open(path, "rb") as file:
            fields = json.load(file)
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is of format {fields['format_version']}; upgrade gpuqueens to read it")
        manifest = Manifest(**fields)
        sizes = (manifest.n, manifest.count, manifest.boards_per_part, manifest.seed + 1)
        if not all(type(size) is int and size > 0 for size in sizes):
            raise ValueError("a size is not a positive whole number")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a gpuqueens manifest: {error}") from None
    return manifest


def read_problem(folder: str, manifest: Manifest) -> Problem:
    if manifest.problem_sha256 is None:
        return Problem(manifest.n)
    path = os.path.join(folder, PROBLEM)
    problem = load_problem(path, n=manifest.n)
    with open(path, "rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != manifest.problem_sha256:
            raise InputError(f"{path} has changed since the job began")
    return problem


class Part(NamedTuple):
    number: int
    path: str
    checksum: str  # the first 16 digits of the file's SHA-256
    next_board: int | None  # where a --distinct stream goes on

    def boards(self, n: int) -> Boards | None:
        """Memory-mapped. None if the file is not a whole (k, n) array."""
        try:
            boards: Boards = np.load(self.path, mmap_mode="r")
        except Exception:  # NumPy lets through whatever a damaged header raises
            return None
        sound = isinstance(boards, np.ndarray) and boards.dtype == np.uint32 and boards.shape[1:] == (n,)
        return boards if sound else None

    def intact(self, tick: Tick) -> bool:
        digest = hashlib.sha256()
        with open(self.path, "rb") as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
                tick(0.0)
        return digest.hexdigest().startswith(self.checksum)


def list_parts(folder: str) -> dict[int, list[Part]]:
    """The files of each part, largest first. A part has two only while a whole one replaces a short one."""
    parts: dict[int, list[Part]] = {}
    for entry in os.scandir(folder):
        if match := _PART.fullmatch(entry.name):
            part = Part(int(match[1]), entry.path, match[2], int(match[3]) if match[3] else None)
            parts.setdefault(part.number, []).append(part)
    for files in parts.values():
        if len(files) > 1:
            files.sort(key=lambda part: os.path.getsize(part.path), reverse=True)
    return parts


def encode_part(number: int, boards: Boards, next_board: int | None, tick: Tick) -> tuple[str, list[memoryview]]:
    """A part's file name, and its contents in chunks."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<u4", "fortran_order": False, "shape": boards.shape})
    data = np.ascontiguousarray(boards, "<u4").data.cast("B")
    chunks = [header.getbuffer(), *(data[first : first + _CHUNK] for first in range(0, len(data), _CHUNK))]
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        tick(0.0)
    suffix = "" if next_board is None else f"-next{next_board}"
    return f"part-{number:012}-{digest.hexdigest()[:16]}{suffix}.npy", chunks


def write_once(path: str, data: bytes) -> None:
    """Of shards that start together, the first one's file stays."""
    with AtomicFile(path) as file:
        file.stream.write(data)
        os.fsync(file.stream.fileno())
        try:
            os.link(str(file.temporary), path)
        except FileExistsError:
            pass
        except OSError:  # a file system with no links
            file.commit()
