"""Finds the one field of a file's records that holds its boards, or its problem, and reads that."""

import contextlib
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats import fields as names_of
from gpuqueens.formats.containers import Field, Fields
from gpuqueens.formats.decoding import named
from gpuqueens.formats.free_text import read_text
from gpuqueens.formats.model import LEAST_MEANT, MIXED_SIZES, Reading, Request, Where, from_queens, require_size
from gpuqueens.formats.pairs import read_pairs
from gpuqueens.formats.tables import BLANK, read_array, whole_numbers
from gpuqueens.formats.text import has_words, quote

_SAMPLE = 32  # records that are tried, to tell whether a field holds boards
_LIKE_A_BOARD = re.compile(  # even a damaged one
    r"(?:(?<![\w.:-])\d++[][ ,;()\n]++){3}\d|\b[012]{16}|(?:[._-][ ,|]?){2}[Q♛♕](?!\w)|(?<!\w)[Q♛♕](?:[ ,|]?[._-]){2}"
)


def read_records(fields: Fields, request: Request) -> Reading | None:
    """None if no field holds a board."""
    pairs = _pair_fields(fields)
    if request.field is not None:
        name = names_of.full_name(request.field, [*pairs, *fields])
    else:
        paired = {name for names in pairs.values() for name in names}
        candidates = [*pairs, *(name for name in fields if name not in paired and _could_hold(name, fields, request))]
        if not candidates:
            return None
        name = names_of.only_candidate(candidates, request)
    size, base = _declared(fields, name, ("n", "size")), _declared(fields, name, ("base",))
    base = base if request.base is None and base in (0, 1) else request.base
    known = request._replace(n=request.n or size, base=base, field=None)
    reading = _read_pairs(fields, pairs[name], known) if name in pairs else _read_field(name, fields[name], known)
    if size != reading.n**2:
        require_size(reading, size, request)
    is_obvious = request.field is None and (name in ("", "board", "boards") or name in pairs)
    return reading if is_obvious else replace(reading, field=name)


def _declared(fields: Fields, name: str, keys: tuple[str, ...]) -> int | None:
    """The whole number that the records give for one of these keys, beside that field or at the top."""
    parent = name.rpartition(".")[0].lower()
    for key in (each for each in fields if each.lower().removeprefix(f"{parent}.") in keys):
        values = {str(value) for value in fields[key].values[: 1 << 16] if np.isscalar(value)}
        if len(values) == 1 and re.fullmatch(r"[0-9]{1,13}", value := values.pop()):
            return int(value)
    return None


def _could_hold(name: str, fields: Fields, request: Request) -> bool:
    """A list of whole numbers could, and so could a text with a board in it. A board's name lowers the bar."""
    expected, values = names_of.suggests_board(name), fields[name].values
    for value in values[:: max(1, len(values) // _SAMPLE)]:
        if (numbers := _as_numbers(value)) is not None:
            mostly_whole = 2 * np.count_nonzero(abs(numbers - np.rint(numbers)) < 0.001) > numbers.size
            if (numbers.size >= LEAST_MEANT and mostly_whole) or (expected and numbers.ndim and numbers.size):
                return True
            if len(fields) == 1 < len(values):  # a table of one column
                return True
        elif _LIKE_A_BOARD.search(text := _as_text(value)):
            return True
        elif expected or (len(text) >= LEAST_MEANT and not text.isdigit()):
            with contextlib.suppress(InputError):
                if read_text(text, request._replace(n=None)).n >= (
                    1 if expected and not text.isdigit() else LEAST_MEANT
                ):
                    return True
    return False


def _as_numbers(value: Any) -> Array | None:
    """The value as an array, if it is numbers in a regular shape. A null among them is NaN."""
    try:
        array = np.asarray(value)
        is_spelt = array.dtype.kind == "U" and array.size and max(map(len, array.flat)) < 3  # a table's cells
        if array.ndim and (array.dtype.kind == "O" or is_spelt):
            array = array.astype(float)
    except (ValueError, TypeError, OverflowError):
        return None
    return array if array.dtype.kind in "iubf" else None


def _as_text(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ("\nboard\n" if any("\n" in each for each in value) else "\n").join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if isinstance(value, list) else ""


def _read_field(name: str, field: Field, request: Request) -> Reading:
    values, count = field.values, len(field.values)
    if (numbers := _as_numbers(values[0] if count == 1 else values)) is not None:
        return _read_numbers(name, field, numbers, request)
    texts = [_as_text(value) for value in values]
    if count > 1 and all(re.fullmatch(r".*\d.*", text) for text in texts) and not has_words(lines := "\n".join(texts)):
        with contextlib.suppress(InputError):  # this way is fast, and the one below names the record that is wrong
            reading = read_text(lines, request._replace(listed=not lines.replace("\n", "").isdigit()))
            if reading.count == count or (reading.n == count and max(map(len, texts)) <= len(str(count))):
                return reading
    readings: list[Reading] = []
    for index, text in enumerate(texts):
        with named(f"{field.where(index)}, {name}"):
            readings.append(read_text(text, request))
            if readings[-1].n != readings[0].n:
                raise InputError(f"this board has n = {readings[-1].n}, and the first {readings[0].n}; {MIXED_SIZES}")
    return readings[0] if count == 1 else _joined(readings)


def _read_numbers(name: str, field: Field, numbers: Array, request: Request) -> Reading:
    """`numbers` holds the field's one value, or else all its values."""
    count = len(field.values)
    shape = numbers.shape[count > 1 :]

    def where(index: int) -> str:
        record, within = divmod(index, numbers.size // count)
        subscripts = np.unravel_index(within, shape) if shape else ()
        return f"{field.where(record)}, {name}" + "".join(f"[{subscript}]" for subscript in subscripts)

    if request.purpose == "problem" and numbers.dtype.kind == "f":
        numbers = np.where(np.isnan(numbers), BLANK, numbers)
    if count > 1 and (len(shape) > 2 or (len(shape) == 2 and shape[1] not in (2, shape[0]))):
        numbers = numbers.reshape(-1, *shape[1:])  # each record holds many boards
    listed = (count > 1 and len(shape) == 1) or (name == "boards" and len(shape) == 2)
    binary = isinstance(field.values[0], np.ndarray)
    return read_array(np.atleast_1d(numbers), where, request._replace(listed=listed), binary)


def _joined(readings: list[Reading]) -> Reading:
    first, queens, count = readings[0], [], 0
    for reading in readings:
        boards, rows, columns = reading.queens()
        queens.append(np.stack([boards + count, rows, columns]))
        count += reading.count
    joined = from_queens(*np.hstack(queens), form=first.form, n=first.n, count=count, base=first.base)
    return replace(joined, lettered=first.lettered, layout=first.layout)


def _pair_fields(fields: Fields) -> dict[str, list[str]]:
    """For each level of the records that names a row and a column: those two names, and then the others like them."""
    levels: dict[str, list[str]] = {}
    for name in fields:
        levels.setdefault(name.rpartition(".")[0], []).append(name)
    pairs = {}
    for level, names in levels.items():
        if pair := names_of.row_and_column(names):
            rows = fields[pair[0]].values
            is_listed = isinstance(rows[0], list | np.ndarray)
            # In {"rows": 8, "cols": 8, "board": [...]} they give the size.
            is_size = len(rows) == 1 and not is_listed and not all(map(_is_one_value, fields.values()))
            if not is_size and not (is_listed and _as_numbers(rows[0]) is None):
                alike = [name for name in names if name not in pair and not _could_hold_text(fields[name])]
                alike = [name for name in alike if _length(fields[name].values[0]) == _length(rows[0])]
                pairs[level or pair[0]] = [*pair, *alike]
    return pairs


def _is_one_value(field: Field) -> bool:
    return len(field.values) == 1 and _length(field.values[0]) is None and len(str(field.values[0])) < LEAST_MEANT


def _could_hold_text(field: Field) -> bool:
    return isinstance(field.values[0], str) and bool(_LIKE_A_BOARD.search(field.values[0]))


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, list | np.ndarray) else None


def _read_pairs(fields: Fields, names: list[str], request: Request) -> Reading:
    """Squares by their row and their column: a square a record, or a board a record."""
    first = fields[names[0]]
    is_listed = _length(first.values[0]) is not None
    records = np.arange(len(first.values))
    records = np.repeat(records, [np.size(value) for value in first.values]) if is_listed else records

    def where(index: int) -> str:
        return first.where(int(records[index]))

    def values_of(name: str) -> Any:
        values = fields[name].values
        return [each for value in values for each in np.ravel(value).tolist()] if is_listed else values

    rows, columns = (_coordinates(name, values_of(name), where, len(records), request) for name in names[:2])
    boards: Array | None = records + 1 if is_listed else np.array(first.groups or [0])
    if (label := names_of.board_number(names)) and not has_words("".join(map(str, values_of(label)[:999]))):
        boards = _coordinates(label, values_of(label), where, len(records), request)
    elif label and len(values_of(label)) == len(records):
        boards = np.unique(np.array(values_of(label), str), return_inverse=True)[1] + 1
    elif np.ndim(first.values[0]) == 2:
        boards = np.arange(len(rows)) // np.shape(first.values[0])[1]
    elif boards is not None and boards.min() == boards.max():
        boards = None
    filled, side = None, int(rows.max()) - int(rows.min()) + 1
    if side > 2 and len(rows) == side**2 * (1 if boards is None else len(np.unique(boards))):
        marks = [_rarer_of_two(values_of(name)) for name in names[2:] if name != label]
        if len(found := [mark for mark in marks if mark is not None and len(mark) == len(rows)]) != 1:
            raise InputError(f"{where(0)}: every square is named, and no one field says which hold a queen")
        filled = found[0]
    return replace(read_pairs(rows, columns, boards, request, where, filled), many=boards is not None)


def _coordinates(name: str, values: Any, where: Where, count: int, request: Request) -> Array:
    """Whole numbers, which may be spelt out, or be the letters of chess."""
    if len(values) != count:
        raise InputError(f"{where(0)}: there are {count} rows, but {len(values)} values of {name!r}")
    if not isinstance(values, np.ndarray):
        if all(isinstance(value, str) and re.fullmatch("[a-zA-Z]", value) for value in values):
            return np.array([ord(value.lower()) - ord("a") + 1 for value in values])
        for index, value in enumerate(values):
            if not re.fullmatch(r"[-+]?\d{1,30}(?:\.\d*)?(?:[eE][-+]?\d+)?", str(value)):
                cause = "is empty" if value in ("", None) else f"is {quote(str(value))}, not a number"
                raise InputError(f"{where(index)}: the {name.rpartition('.')[2].lower()} {cause}")
        values = np.array(values, float)
    return whole_numbers(values, where, request._replace(purpose="boards"))


def _rarer_of_two(values: Any) -> Array | None:
    """Which of these values mark a queen, if they are of two kinds and one is rare."""
    _, kinds, counts = np.unique(np.array([str(value) for value in values]), return_inverse=True, return_counts=True)
    return kinds == counts.argmin() if len(counts) == 2 and 3 * counts.min() <= len(kinds) else None
