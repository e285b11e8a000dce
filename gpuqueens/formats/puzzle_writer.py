"""Writes puzzles to a file or to stdout, as JSON lines or a .npz."""

import os
import sys
from typing import BinaryIO, Self

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.puzzles import json_lines, npz


class PuzzleWriter:
    """Writes up to `count` puzzles. No path is stdout. A file appears only at `commit`."""

    def __init__(self, path: str | None, count: int) -> None:
        suffix = os.path.splitext(path or "")[1].lower()
        if suffix not in ("", ".npz", ".jsonl", ".ndjson"):
            raise InputError(f"puzzles are saved as .npz or .jsonl, not as {suffix}")
        self.holds_all = suffix == ".npz"  # whether the puzzles stay in memory until `commit`
        self.kept = 0  # the puzzles that the output has, once it is committed
        self._count = count
        self._file = None if path is None else AtomicFile(path)
        self._atomic = self._file is not None and self._file.temporary is not None
        self._held: list[tuple[Array, Array]] = []
        self._written = 0, 0  # whole puzzles and their bytes, replaced in one step

    @property
    def partial_file(self) -> str | None:
        return None if self._file is None else self._file.partial_file

    @property
    def _stream(self) -> BinaryIO:
        return sys.stdout.buffer if self._file is None else self._file.stream

    def write(self, puzzles: Array, solutions: Array) -> None:
        """After a failure, only commit or leave."""
        if self.holds_all:
            self._held.append((puzzles, solutions))
            return
        (count, size), text = self._written, json_lines(puzzles, solutions)
        try:
            self._stream.write(text)
        except UnavailableError:
            if self._atomic:  # the disk is full, and the lines that did fit are worth keeping
                end = text.rfind(b"\n", 0, self._stream.tell() - size) + 1
                self._written = count + text.count(b"\n", 0, end), size + end
            raise
        self._written = count + len(puzzles), size + len(text)

    def commit(self) -> None:
        """Makes a valid file of the whole puzzles so far; of none, no file. It is safe to repeat after an interrupt."""
        if self._held and not self._written[0]:
            puzzles, solutions = map(np.concatenate, zip(*self._held, strict=True))
            if self._atomic:
                self._stream.seek(0)
            self._written = len(puzzles), self._stream.write(npz(puzzles, solutions))
        count, size = self._written
        if self._file is not None and count:
            if self._atomic and not self._stream.closed:
                self._stream.truncate(size)
            self._file.commit(short=count < self._count)
        self.kept = count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file is not None:
            self._file.discard()
