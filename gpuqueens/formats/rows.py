"""Reads a file of records one record at a time, so that a bad one spoils no other."""

import csv
import io
import itertools
import json
import re
from typing import Any, NamedTuple

from gpuqueens.core.errors import InputError
from gpuqueens.formats.containers import Fields
from gpuqueens.formats.reading import Contents

MISSING: Any = object()

_MOST_ABOVE_HEADER = 20
_NAME = re.compile(r"(?=.*[^\W\d_]).{1,100}|")  # of a column; that of an index is blank


class Record(NamedTuple):
    values: dict[str, Any]
    error: str | None = None  # why it could not be read

    def get(self, name: str) -> Any:
        """A field, which may be nested as in `metadata.puzzle` or `choices.0.text`. It is MISSING if there is none."""
        if name in self.values:
            return self.values[name]
        for key in (key for key in self.values if key.lower() == name):
            return self.values[key]
        value: Any = self.values
        for key in name.split("."):
            if isinstance(value, list) and key.isdecimal():
                value = {str(index): each for index, each in enumerate(value)}
            value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
        return value


def records_in(contents: Contents) -> list[Record] | None:
    """Those of JSON Lines, a JSON list of objects, CSV with a header, Parquet or a .npz. None for anything else."""
    if isinstance(contents, dict):
        return _of_fields(contents)
    if not isinstance(contents, str):
        return None
    if contents.lstrip()[0] not in "[{" and '\n{"' not in contents[: 1 << 16]:
        return _of_csv(contents)
    try:
        whole = json.loads(contents)
    except (ValueError, RecursionError):
        records = [
            _of_json_line(line, number)
            for number, line in enumerate(contents.split("\n"), 1)
            if not _is_no_record(line)
        ]
        return records if 2 * sum(record.error is None for record in records) >= len(records) else _of_csv(contents)
    objects = whole if isinstance(whole, list) else [whole]
    return [Record(each) for each in objects] if objects and all(isinstance(each, dict) for each in objects) else None


def _is_no_record(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(("#", "//", "```"))


def _of_json_line(line: str, number: int) -> Record:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return Record({}, f"line {number} is not JSON")
    return Record(value) if isinstance(value, dict) else Record({}, f"line {number} is not a JSON object")


def _of_csv(text: str) -> list[Record] | None:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    headers = {delimiter: _header(text, delimiter) for delimiter in ",;\t"}
    delimiter = max(headers, key=lambda each: len(headers[each]))
    if not (header := headers[delimiter]):
        return None
    reader, names = csv.reader(io.StringIO(text), delimiter=delimiter), [name.strip() for name in header]
    next(row for row in reader if row == header)
    return [
        Record({}, f"line {reader.line_num} has {len(row)} fields, and the header has {len(names)}")
        if any(row[len(names) :])
        else Record(dict(zip(names, row, strict=False)))
        for row in reader
        if "".join(row).strip() not in ("", "```")
    ]


def _header(text: str, delimiter: str) -> list[str]:
    """The first of the fullest rows of names near the top, so that a title or notes may stand above it."""
    rows = itertools.islice(csv.reader(io.StringIO(text[: 1 << 16]), delimiter=delimiter), _MOST_ABOVE_HEADER)
    above = itertools.takewhile(lambda row: not any(cell.lstrip().startswith("[") for cell in row), rows)
    named = [row for row in above if all(_NAME.fullmatch(cell.strip()) for cell in row)]
    fullest = max(named, key=lambda row: sum(map(bool, row)), default=[])
    return fullest if len(fullest) > 1 and any(fullest) else []


def _of_fields(fields: Fields) -> list[Record]:
    """A .npz has one value for each name, which is an array with an entry for each record."""
    columns = {name: (field.places, field.values) for name, field in fields.items()}
    if all(len(values) == 1 and hasattr(values[0], "shape") for _, values in columns.values()):
        arrays = {name: values[0] for name, (_, values) in columns.items() if values[0].ndim}
        count = max(map(len, arrays.values()), default=0)
        columns = {name: (range(count), each.tolist()) for name, each in arrays.items() if len(each) == count}
    records: dict[int, dict[str, Any]] = {}
    for name, (places, values) in columns.items():
        for place, value in zip(places, values, strict=True):
            records.setdefault(place, {})[name] = value
    return [Record(records[place]) for place in sorted(records)]


def field_among(records: list[Record], given: str | None, usual: tuple[str, ...], flag: str) -> str:
    """The field that was named, or else the only one of the usual names that the records have."""
    present = [
        name for name in ((given,) if given else usual) if any(each.get(name) is not MISSING for each in records)
    ]
    if len(present) == 1:
        return present[0]
    names = ", ".join(map(repr, list(dict.fromkeys(name for record in records[:100] for name in record.values))[:20]))
    cause = f"there is no field {given!r}" if given else f"name a field with {flag}"
    raise InputError(f"{cause}; the fields are {names}")
