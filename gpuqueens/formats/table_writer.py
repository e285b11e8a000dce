"""Writes a table as JSON Lines, CSV, Parquet or a .npz, to a file or to stdout."""

import csv
import io
import json
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.containers import import_parquet
from gpuqueens.formats.files import AtomicFile, require_disk
from gpuqueens.formats.streams import open_output
from gpuqueens.formats.suffixes import suffix_of

Columns = Mapping[str, Any]  # for each name, a list or an array with a value for each record
Types = Mapping[str, str]  # for each name: "text", "integer", "real", "truth", "integers" or "pairs"

_KINDS = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".parquet": "parquet", ".npz": "npz"}
# A spreadsheet would take these for a formula, or turn them into a number, a date or a truth value.
_NOT_TEXT_IN_SPREADSHEET = re.compile(r"\s*[=+\-@]|[\t\r]|\s*(?:[\d$.(][\d\s.,:/eE%$()+-]*|(?i:true|false))\s*\Z")


def table_kind(path: str | None, allowed: Collection[str]) -> str:
    """One of the allowed kinds, by the path's suffix. With no path or no suffix it is JSON Lines."""
    if (kind := _KINDS.get(suffix := suffix_of(path))) not in allowed:
        raise InputError(f"this is saved as {' or '.join(f'.{each}' for each in allowed)}, not as {suffix}")
    return str(kind)


class TableWriter:
    """Writes up to `count` records. No path is stdout. A file appears only at `commit`.

    `size` is the least bytes that all the records take, and `must_fit` says that they are sure to come.
    """

    def __init__(
        self, path: str | None, kind: str, types: Types, count: int, size: int = 0, must_fit: bool = False
    ) -> None:
        if kind == "parquet":
            import_parquet()
        self._kind, self._types, self._count = kind, types, count
        self._file = None if path is None else open_output(path, size, may_end_short=True)
        if must_fit and isinstance(self._file, AtomicFile) and self._file.temporary:
            require_disk(self._file.path, self._file.temporary, size)
        self._held: list[Any] = []  # of a kind of file that can only be written whole
        self._written = 0, 0  # whole records and their bytes, replaced in one step
        self.kept = 0  # the records that the output has, once it is committed

    @property
    def partial_file(self) -> str | None:
        return None if self._file is None else self._file.partial_file

    @property
    def _stream(self) -> BinaryIO:
        return sys.stdout.buffer if self._file is None else self._file.stream

    def write(self, columns: Columns) -> None:
        """After a failure, only commit or close."""
        if self._kind == "npz":
            self._held.append(columns)
            return
        lists = [each.tolist() if isinstance(each := columns[name], np.ndarray) else each for name in self._types]
        if self._kind == "parquet":
            self._held.append(self._arrow_table(lists))
            return
        count, size = self._written
        lines = (self._json_lines if self._kind == "jsonl" else self._csv_lines)(lists)
        try:
            self._stream.write(b"".join(lines))
        except UnavailableError:
            if (
                self._file is not None and self._file.in_place
            ):  # the disk is full, but the lines that fit are worth keeping
                ends = size + np.cumsum([0, *map(len, lines)])
                whole = int(np.searchsorted(ends, self._stream.tell(), "right")) - 1
                self._written = count + whole, int(ends[whole])
            raise
        self._written = count + len(lines), size + sum(map(len, lines))

    def _json_lines(self, lists: list[Sequence[Any]]) -> list[bytes]:
        encode = json.JSONEncoder(separators=(",", ":")).encode
        return [
            f"{encode(dict(zip(self._types, record, strict=True)))}\n".encode() for record in zip(*lists, strict=True)
        ]

    def _csv_lines(self, lists: list[Sequence[Any]]) -> list[bytes]:
        """The header is part of the first record's bytes."""
        writer, lines = csv.writer(text := io.StringIO()), []
        if not self._written[0]:
            text.write(",".join(self._types) + "\n")
        for record in zip(*lists, strict=True):
            writer.writerow(map(_cell, record))
            lines.append(text.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n")
            text.seek(text.truncate(0))
        return lines

    def _arrow_table(self, lists: list[Sequence[Any]]) -> Any:
        arrow = import_parquet()
        integers = arrow.list_(arrow.int64())
        types = {"text": arrow.string(), "integer": arrow.int64(), "real": arrow.float64(), "truth": arrow.bool_()}
        types |= {"integers": integers, "pairs": arrow.list_(integers)}
        return arrow.table(lists, schema=arrow.schema([(name, types[kind]) for name, kind in self._types.items()]))

    def _whole_file(self) -> tuple[int, memoryview]:
        data = io.BytesIO()
        if self._kind == "npz":
            arrays: dict[str, Any] = {
                name: np.concatenate([each[name] for each in self._held]) for name in self._held[0]
            }
            np.savez(data, **arrays)
            return len(next(iter(arrays.values()))), data.getbuffer()
        arrow = import_parquet()
        arrow.parquet.write_table(table := arrow.concat_tables(self._held), data)
        return len(table), data.getbuffer()

    def commit(self) -> None:
        """Makes a valid file of the whole records so far; of none, no file. It is safe to repeat after an interrupt."""
        file = self._file
        if self._held and not self._written[0]:
            count, data = self._whole_file()
            if file is not None and file.revocable:
                file.cut(0)
            self._written = count, self._stream.write(data)
        count, size = self._written
        if file is not None and count:
            if file.revocable and not self._stream.closed:
                file.cut(size)
            file.commit(short=count < self._count)
        self.kept = count

    def close(self) -> None:
        if self._file is not None:
            self._file.discard()


def _cell(value: Any) -> Any:
    """An apostrophe keeps a text from being taken for anything else."""
    if isinstance(value, str):
        return f"'{value}" if _NOT_TEXT_IN_SPREADSHEET.match(value) else value
    return str(value).lower().replace(" ", "") if isinstance(value, (list, bool)) else value  # as in JSON
