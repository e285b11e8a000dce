"""JSON, JSON Lines, CSV with named columns, .npy, .npz and Parquet, each read by its library into named fields."""

import contextlib
import csv
import io
import itertools
import json
import math
import re
import warnings
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.fields import row_and_column
from gpuqueens.formats.text import Text, has_words

NPY_MAGIC, ZIP_MAGIC, PARQUET_MAGIC = b"\x93NUMPY", b"PK\x03\x04", b"PAR1"

WAY_OUT = "save the board as a .npy of its columns, which `verify` and `show` read a piece at a time"

_JSON_VALUE_BYTES, _CSV_LINE_BYTES = 56, 500  # of memory, once they are Python objects
_JSON_START = re.compile(r'(?m)^[ \t]*+((?:\[\s*+){0,32}+\{\s*+")')
_NEXT_JSON = re.compile(r'[\s,]*+(?=\{\s*+")')
_LINE = re.compile(r"(?m)^.*\S.*")
_NUMBERED_NAME = re.compile(r"(\D*?)[ _.\[]?(\d{1,9})\]?")  # q1, Row 1, q[1] or board.1
_RULE = re.compile(r"[\s|:+=`-]*+|\s*+(?:#(?![A-Z/])|//|%).*")  # or a comment


@dataclass
class Field:
    """One field, over all the records that have it."""

    values: Any = field(default_factory=list)  # a list, or an array of numbers
    places: Any = field(default_factory=list)  # each value's line, or its record's number
    groups: list[int] = field(default_factory=list)  # the values of one list of records share a group
    unit: str = "line"

    def where(self, index: int) -> str:
        return f"{self.unit} {self.places[index]}"


Fields = dict[str, Field]


def load_npy(stream: BinaryIO, path: str | None) -> Array:
    """Mapped if its path is known, and never unpickled."""
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, _, kind = npy_header(stream)
    except Exception:  # NumPy lets through whatever Python's parser raises
        raise InputError("the .npy file is incomplete, or its header is damaged") from None
    if kind.hasobject:
        raise InputError("the .npy holds pickled objects, which are never loaded; save an integer array")
    if kind.kind not in "iubfU":
        raise InputError(f"the .npy holds {kind}, not integers")
    end = stream.tell() + math.prod(shape) * kind.itemsize
    if (extra := stream.seek(0, io.SEEK_END) - end) < 0 or min(shape, default=0) < 0:
        raise InputError("the .npy file is incomplete, or its header is damaged")
    if extra:
        raise InputError(f"{extra:,} bytes follow the .npy's array; save one array a file")
    stream.seek(0)
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(np.load(path or stream, mmap_mode="r" if path else None))


def npy_header(stream: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the array is stored by columns, and the type."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(stream)


def npz_fields(stream: BinaryIO) -> Fields:
    try:
        with np.load(stream) as archive:
            arrays = {name: archive[name] for name in archive.files if f"{name}.npy" in archive.zip.namelist()}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"this is a zip archive, but no whole .npz of numbers: {error}") from None
    if not arrays:
        raise InputError("this is a zip archive (.zip, .xlsx, .pt) with no .npy in it; save the board as CSV or .npy")
    return {name: Field([array[()]], [1], [0], "record") for name, array in arrays.items()}


def import_parquet() -> Any:
    """The module pyarrow, with its part for Parquet loaded."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise UnavailableError("Parquet needs pyarrow; run: pip install 'gpuqueens[parquet]'") from None
    return pyarrow


def parquet_fields(stream: BinaryIO) -> Fields:
    pyarrow = import_parquet()
    try:
        records = pyarrow.parquet.ParquetFile(stream).read(use_threads=False).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is incomplete or damaged: {str(error).splitlines()[0]}") from None
    return record_fields(enumerate(records, 1), "record")


def json_records(chars: str) -> tuple[list[tuple[int, Any]], str]:
    """The JSON objects, and lists of them, that start on a line of their own; with their lines. Also the other text."""
    records, spans, line, done = list[tuple[int, Any]](), list[tuple[int, int]](), 1, 0
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    while match := (spans and _NEXT_JSON.match(chars, done)) or ("{" in chars and _JSON_START.search(chars, done)):
        start = match.start(1) if match.lastindex else match.end()
        line += chars.count("\n", spans[-1][0] if spans else 0, start)
        if not spans:
            memory.require_bytes(_JSON_VALUE_BYTES * chars.count(","), "reading this JSON", WAY_OUT)
        try:
            value, done = decoder.raw_decode(chars, start)
        except (ValueError, RecursionError) as error:
            if isinstance(error, InputError):
                raise InputError(f"line {line}: {error}") from None
            at = getattr(error, "pos", len(chars))
            if records or "\\n" in chars or not re.match(r"[A-Za-z'(/#]|,?\s*[]}]", chars[at : at + 99]):
                raise not_json(error) from None
            break  # it may be Python's or JavaScript's notation, which is read as any other text
        records.append((line, value))
        spans.append((start, done))
    return records, Text(chars).without(spans, "").chars


def not_json(error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        return InputError(f"line {error.lineno}: this is not JSON, or it never closes: {error.msg.lower()}")
    return InputError("this JSON nests too deep, or holds too long a number")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise InputError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0][:40]!r} is set twice")
    return record


def record_fields(records: Iterable[tuple[int, Any]], unit: str = "line") -> Fields:
    """Nested objects give names such as `result.board`, and a list of objects gives more records."""
    fields: Fields = defaultdict(lambda: Field(unit=unit))
    lists = 0

    def add(name: str, value: Any, place: int, group: int) -> None:
        nonlocal lists
        if isinstance(value, dict):
            for key, inner in _joined(value).items():
                add(f"{name}.{key}".strip("."), inner, place, group)
        elif isinstance(value, list) and _holds_records(value):
            lists = group = lists + 1
            for inner in value:
                add(name, inner, place, group)
        else:
            fields[name].values.append(value)
            fields[name].places.append(place)
            fields[name].groups.append(group)

    try:
        for place, record in records:
            add("", record, place, 0)
    except RecursionError as error:
        raise not_json(error) from None
    return dict(fields)


def _holds_records(values: Any) -> bool:
    while isinstance(values, list) and values:
        values = values[0]
    return isinstance(values, dict)


def _joined(record: dict[str, Any]) -> dict[str, Any]:
    """With numbered keys such as q1 to q8, or 0 to 7, joined into one list."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for key in record if len(record) > 3 else ():
        if match := _NUMBERED_NAME.fullmatch(key):
            series[match[1]][int(match[2])] = key
    for name, keys in series.items():
        if len(keys) > 3 and min(keys) < 2 and max(keys) - min(keys) == len(keys) - 1:
            joined, taken = [record[keys[number]] for number in sorted(keys)], set(keys.values())
            record = {key: value for key, value in record.items() if key not in taken} | {name: joined}
    return record


def csv_fields(chars: str) -> tuple[Fields, str, InputError | None]:
    """The fields of a table under a header of names, which may stand below a title, and the other text.

    Also the error for a line that does not fit the header, which matters only if the table holds the board.
    """
    for header in itertools.islice(_LINE.finditer(chars, 0, 1 << 16), 30):
        delimiter = max(",;\t|", key=header[0].count) if re.search(r"[,;\t|]", header[0]) else " "
        names = _cells(next(csv.reader([header[0].strip(" ")], delimiter=delimiter, skipinitialspace=True)))
        words = [name for name in names if re.fullmatch(r"(?=.*[^\W\d])[\w .:()\[\]/-]{1,40}", name)]
        is_header = len(words) == len(set(words)) >= max(2, len(names) - 2) and not _RULE.fullmatch(header[0])
        is_grid_row = {"Q", "x", "X"} & set(names) and re.search(r"[,;\t|] *[,;\t|]", header[0])
        if is_header and (row_and_column(words) or not (delimiter == " " or is_grid_row)):
            fields, other, ragged = _table(
                chars[header.end() :], chars.count("\n", 0, header.end()) + 1, names, delimiter
            )
            if fields:
                return fields, chars[: header.start()] + other, ragged
    return {}, chars, None


def _cells(row: Sequence[str]) -> list[str]:
    """Without the empty cells that a spreadsheet adds on the right."""
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _table(body: str, line: int, names: list[str], delimiter: str) -> tuple[Fields, str, InputError | None]:
    """As `csv_fields`, for the text behind the header on this line. No fields if the next line does not fit."""
    if len(body) > 1 << 20 and row_and_column(names) and not has_words(body):
        with contextlib.suppress(ValueError):  # this way is fast, and the one below can say what is wrong
            table = np.loadtxt(io.BytesIO(body.encode()), np.int64, delimiter=delimiter.strip(" ") or None, ndmin=2)
            lines = range(line + 1, line + 1 + len(table))
            return {name: Field(values, lines) for name, values in zip(names, table.T, strict=True)}, "", None
    memory.require_bytes(_CSV_LINE_BYTES * body.count("\n"), "reading this table", WAY_OUT)
    source = [each.strip(" ") for each in body.split("\n")]
    csv.field_size_limit(max(csv.field_size_limit(), min(len(body), 2**31 - 1)))
    reader = csv.reader((f"{each}\n" for each in source), delimiter=delimiter, skipinitialspace=True)
    records: list[tuple[int, dict[str, str]]] = []
    other, ragged, done = [""] * len(source), None, 0
    for row in reader:
        cells, index, done = _cells(row), done, reader.line_num
        if not cells or cells == names or _RULE.fullmatch(source[index]):
            continue
        if len(cells) == len(names) + 1 and cells[0].isdigit():  # pandas prints an index with no name
            cells = cells[1:]
        fits = len(cells) <= len(names) <= len(row) and not (delimiter == " " and re.search(r"[(\[=:]", source[index]))
        if not records and not (fits and re.search(r"\d|(?:[._Qq-].*?){3}", "".join(cells))):
            break
        if fits and not (delimiter == " " and len(names) == 2 and has_words(source[index])):
            cells += [""] * (len(names) - len(cells))
            records.append((line + index, {name: cell for name, cell in zip(names, cells, strict=True) if name}))
        elif has_words(source[index]) and (len(cells) == 1 or delimiter == " "):
            other[index] = source[index]
        elif ragged is None:
            ragged = InputError(f"line {line + index}: {len(cells)} fields are here, and the header has {len(names)}")
    squares = {cell for _, record in records[:64] for name, cell in record.items() if name != names[0]}
    if len(records) == len(names) - 1 > 3 and len(squares) < 4 and max(map(len, squares)) < 2:
        records = []  # a grid, whose labels say where its squares are
    return record_fields(records), "\n".join(other), ragged
