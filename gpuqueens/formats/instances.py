"""Reads a batch of problems: a folder of files, or one file of many. An unreadable one spoils no other."""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arguments import is_url
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, of_columns
from gpuqueens.formats.model import Request
from gpuqueens.formats.problems import SeveralProblems, parse_problem
from gpuqueens.formats.reading import Contents, open_file_or_stdin, reading_of
from gpuqueens.formats.rows import MISSING, Record, records_in
from gpuqueens.formats.stores import Store
from gpuqueens.formats.streams import is_folder

_PROBLEM_FIELDS = ("puzzle", "puzzles", "problem")
_NAME_FIELDS = ("name", "id", "ids")
_NO_INSTANCE = re.compile(r"\.|(?i:readme|licen[sc]e)")  # the starts of the names in a folder that are passed over


class Instance(NamedTuple):
    name: str
    problem: Problem | None
    error: str | None = None


def read_instances(path: str, request: Request, first_diagonals: int | None) -> Problem | list[Instance]:
    """The problem, if the path is a file that holds just one."""
    if not is_folder(path):
        return _of_file(path, os.path.basename(path) if path != "-" else "stdin", request, first_diagonals)
    instances = list[Instance]()
    for name in instance_files(path):
        try:
            found = _of_file(f"{path.rstrip('/')}/{name}", name, request, first_diagonals)
        except InputError as error:
            found = [Instance(name, None, str(error))]
        instances += [Instance(name, found)] if isinstance(found, Problem) else found
    if not instances:
        raise InputError(f"the folder {path} holds no problem files")
    return instances


def instance_files(folder: str) -> list[str]:
    """In the order of their names, with 2 before 10."""
    names = (
        Store(folder).listing(folder)
        if is_url(folder)
        else [each.name for each in os.scandir(folder) if not each.is_dir()]
    )
    kept = (name for name in names if not _NO_INSTANCE.match(name))
    return sorted(kept, key=lambda name: (re.sub(r"[0-9]+", lambda digits: digits[0].zfill(30), name), name))


def _of_file(path: str, name: str, request: Request, first_diagonals: int | None) -> Problem | list[Instance]:
    with reading_of(path):
        contents = open_file_or_stdin(path)
        read = partial(_parsed, request=request, first_diagonals=first_diagonals)
        if len(records := records_in(contents) or []) > 1 and _hold_problems(records, request.field):
            return [
                _instance(_name_of(record, f"{name}:{number}"), partial(_of_record, record, request, read))
                for number, record in enumerate(records, 1)
            ]
        try:
            return read(contents)
        except InputError as error:
            if len(readers := list(_several(contents, error, read))) < 2:
                raise
            return [_instance(f"{name}:{number}", each) for number, each in enumerate(readers, 1)]


def _parsed(contents: Contents, request: Request, first_diagonals: int | None) -> Problem:
    return parse_problem(contents, request, first_diagonals)[0]


def _instance(name: str, read: Callable[[], Problem]) -> Instance:
    try:
        return Instance(name, read())
    except InputError as error:
        return Instance(name, None, str(error))


def _hold_problems(records: list[Record], field: str | None) -> bool:
    """Records that only name a row and a column are the queens of a single problem."""
    names = (field,) if field else (*_PROBLEM_FIELDS, "n")
    sample = [record for record in records[:100] if record.error is None and "row" not in record.values]
    return any(record.get(name) is not MISSING for record in sample for name in names)


def _name_of(record: Record, default: str) -> str:
    return str(next((each for each in map(record.get, _NAME_FIELDS) if each not in (MISSING, None, "")), default))


def _of_record(record: Record, request: Request, read: Callable[..., Problem]) -> Problem:
    if record.error:
        raise InputError(record.error)
    names = (request.field,) if request.field else _PROBLEM_FIELDS
    value = next((each for each in map(record.get, names) if each is not MISSING), MISSING)
    plain = request._replace(field=None)
    if value is MISSING and request.field:
        raise InputError(f"there is no field {request.field!r}")
    if value is MISSING:
        return read(
            json.dumps(
                {name: _unspelt(each) for name, each in record.values.items() if each not in (None, "")}, default=str
            ),
            request=plain,
        )
    value, base = _unspelt(value), _unspelt(record.values.get("base", 0 if "puzzles" in record.values else None))
    if _is_list_from_0(value, base) and request.n in (None, len(value)):  # the reader would take a millisecond
        return of_columns(value)
    if isinstance(value, dict):
        return read(json.dumps(value, default=str), request=plain)
    return read(
        json.dumps({"puzzle": value, "base": base, "n": _unspelt(record.values.get("n"))}, default=str),
        request=plain._replace(field="puzzle"),
    )


def _unspelt(value: Any) -> Any:
    """A CSV holds its numbers and lists as text."""
    try:
        return json.loads(value) if isinstance(value, str) and re.match(r"[\[{]|\d{1,7}\Z", value) else value
    except (ValueError, RecursionError):
        return value


def _is_list_from_0(value: Any, base: Any) -> bool:
    is_list = isinstance(value, list) and value and all(type(each) is int and -1 <= each < len(value) for each in value)
    return bool(is_list and (base == 0 or -1 in value))


def _several(contents: Contents, error: InputError, read: Callable[..., Problem]) -> Iterator[Callable[[], Problem]]:
    """The problems of a file that is not one problem: lists or drawings one after another, or a (K, n) array."""
    if isinstance(error, SeveralProblems) and (reading := error.reading) and reading.blocked is None:
        boards, rows, columns = reading.queens()
        for squares in np.split(np.column_stack([rows, columns]), np.searchsorted(boards, np.arange(1, reading.count))):
            yield partial(Problem, reading.n, queens=squares)
    elif isinstance(contents, str):
        lines, paragraphs = contents.strip().split("\n"), re.split(r"\n\s*\n", contents.strip())
        if 2 * sum(bool(re.fullmatch(r"\s*\[[-\d, ]*-1[-\d, ]*\]\s*", line[:4096])) for line in lines) >= len(lines):
            yield from (partial(read, line) for line in lines if line.strip())
        elif all(len(each.split("\n")) > 2 and re.search(r"[._] ?[._]", each) for each in paragraphs):
            yield from (partial(read, each) for each in paragraphs)
