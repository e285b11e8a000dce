"""Files of puzzles: a .npz of two arrays, or JSON lines. Both are 0-based, with -1 in an empty row."""

import io
import json
import sys
from typing import BinaryIO

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.digits import total_digits
from gpuqueens.formats.files import AtomicFile, require_disk
from gpuqueens.formats.streams import open_output
from gpuqueens.formats.suffixes import suffix_of


def json_lines(puzzles: Array, solutions: Array) -> bytes:
    pairs = zip(puzzles.tolist(), solutions.tolist(), strict=True)
    records = ({"n": len(puzzle), "base": 0, "puzzle": puzzle, "solution": solution} for puzzle, solution in pairs)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def npz(puzzles: Array, solutions: Array) -> memoryview:
    archive = io.BytesIO()
    np.savez(archive, puzzles=puzzles, solutions=solutions)
    return archive.getbuffer()


def read_puzzles(path: str, field: str | None = None) -> Array:
    """The puzzles of any file that a problem may come from, as a (count, n) array."""
    from gpuqueens.formats.reading import read_file

    reading = read_file(path, field=field, field_flag="--problem-field", purpose="problem", base=0)
    boards, rows, columns = reading.queens()
    puzzles = np.full((reading.count, reading.n), -1, np.int64)
    puzzles[boards, rows] = columns
    if np.count_nonzero(puzzles >= 0) < len(rows) or np.size(reading.blocked if reading.blocked is not None else ()):
        raise InputError(f"{path}: a puzzle has at most one queen in a row and no blocked square; use --problem")
    return puzzles


class PuzzleWriter:
    """Writes up to `count` puzzles. No path is stdout. A file appears only at `commit`."""

    def __init__(self, path: str | None, count: int, size: int = 0, must_fit: bool = False) -> None:
        """`size` is the least bytes that all the puzzles take, and `must_fit` says that they are sure to come."""
        suffix = suffix_of(path)
        if suffix not in ("", ".npz", ".jsonl", ".ndjson"):
            raise InputError(f"puzzles are saved as .npz or .jsonl, not as {suffix}")
        self._holds_all = self.holds_all(path)
        self.kept = 0  # the puzzles that the output has, once it is committed
        self._count = count
        self._file = None if path is None else open_output(path, size, may_end_short=count > 1)
        if must_fit and isinstance(self._file, AtomicFile) and self._file.temporary:
            require_disk(self._file.path, self._file.temporary, size)
        self._revocable = self._file is not None and self._file.revocable
        self._held: list[tuple[Array, Array]] = []
        self._written = 0, 0  # whole puzzles and their bytes, replaced in one step

    @staticmethod
    def holds_all(path: str | None) -> bool:
        """Whether the puzzles for this path stay in memory until `commit`."""
        return suffix_of(path) == ".npz"

    @classmethod
    def least_bytes(cls, path: str | None, n: int) -> int:
        """What one puzzle takes at the least."""
        return 8 * n if cls.holds_all(path) else 40 + total_digits(n - 1) + n + 2 * n

    @property
    def partial_file(self) -> str | None:
        return None if self._file is None else self._file.partial_file

    @property
    def _stream(self) -> BinaryIO:
        return sys.stdout.buffer if self._file is None else self._file.stream

    def write(self, puzzles: Array, solutions: Array) -> None:
        """After a failure, only commit or leave."""
        if self._holds_all:
            self._held.append((puzzles, solutions))
            return
        (count, size), text = self._written, json_lines(puzzles, solutions)
        try:
            self._stream.write(text)
        except UnavailableError:
            if (
                self._file is not None and self._file.in_place
            ):  # the disk is full, and the lines that did fit are worth keeping
                end = text.rfind(b"\n", 0, self._stream.tell() - size) + 1
                self._written = count + text.count(b"\n", 0, end), size + end
            raise
        self._written = count + len(puzzles), size + len(text)

    def commit(self) -> None:
        """Makes a valid file of the whole puzzles so far; of none, no file. It is safe to repeat after an interrupt."""
        if self._held and not self._written[0]:
            puzzles, solutions = map(np.concatenate, zip(*self._held, strict=True))
            if self._file is not None and self._revocable:
                self._file.cut(0)
            self._written = len(puzzles), self._stream.write(npz(puzzles, solutions))
        count, size = self._written
        if self._file is not None and count:
            if self._revocable and not self._stream.closed:
                self._file.cut(size)
            self._file.commit(short=count < self._count)
        self.kept = count

    def close(self) -> None:
        if self._file is not None:
            self._file.discard()
