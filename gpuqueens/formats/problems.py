"""Reads problems: the keys of JSON and parameter files, and facts. A grid or a list is read as a board is."""

import contextlib
import json
import os
import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arguments import board_size, path_of
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats import containers
from gpuqueens.formats.model import NoBoard, Reading, Request
from gpuqueens.formats.reading import Contents, open_file_or_stdin, read_contents, reading_of, require_field
from gpuqueens.formats.tables import BLANK, read_array
from gpuqueens.formats.text import Text, plain_text, quote

_CONSTRAINT_KEYS = [
    "queens",
    "blocked",
    "excluded_sums",
    "excluded_differences",
    "blocks",
    "init",
    "diags",
    "row",
    "col",
    "q",
]
_NOTES = ("id", "name", "completions", "difficulty")  # keys of a JSON problem that do not constrain it
_KEYS = ["n", "base", *_CONSTRAINT_KEYS, "numdiags", "m"]
_SQUARE_FACTS = {"queen": "queens", "q": "queens", "block": "blocked", "blocked": "blocked"}
_SIZE_FACTS = ("board", "size", "n", "num", "row", "col")
_STATEMENT = re.compile(
    r"(?i)\bletting\s++(\w++)\s*+(?:=|be\b)|\b([a-z_]\w*+)\s*+=|\b(?!array\dd)([a-z_]\w*+)(?=\( *+-?\d)"
)
_FACT = re.compile(r"\( *+(?:(-?\d++) *+,|\d++\.\.)? *+(-?\d++) *+\)[\s.]*+")
_STATES_A_PROBLEM = re.compile(
    r'(?i)\b(?:(?:init|block(?:s|ed)|diags|excluded_\w+)"?\s*+(?:[=:]|be)\s*+[\[(]|block\w*+\(\d|m = \d+;\srow)'
)


class SeveralProblems(InputError):
    def __init__(self, message: str, reading: Reading | None = None) -> None:
        super().__init__(message)
        self.reading = reading


class _Key(NamedTuple):
    value: Any
    line: int


def load_problem(
    path: str | os.PathLike[str], *, n: int | None = None, first_diagonals: int | None = None, field: str | None = None
) -> Problem:
    """Reads a CSPLib or MiniZinc file, ASP facts, JSON, a grid or a partly filled list, whatever the file's name.

    Args:
        n: the size expected. It is needed only if the file gives none.
        first_diagonals: keep only this many of a CSPLib file's excluded diagonals.
        field: the field of a record that holds the problem, if several could.

    Raises:
        InputError: the file is unreadable or wrong. The message names the place.
    """
    return read_problem_file(path_of(path), Request(field=field, n=n), first_diagonals)[0]


def read_problem_file(name: str, request: Request, first_diagonals: int | None) -> tuple[Problem, str | None]:
    """The problem, and its `Reading.layout` if it is drawn."""
    with reading_of(name):
        return parse_problem(open_file_or_stdin(name), request, first_diagonals)


def problem_in_text(text: str) -> Problem:
    if not text.strip():
        raise InputError("found no problem: the text is empty")
    return parse_problem(text, Request())[0]


def boards_or_problem(contents: Contents, request: Request) -> Reading | Problem:
    """For a file that may hold either. Queens that attack, or lack just one, are a board."""
    if isinstance(contents, str) and any(Text(contents).find(_STATES_A_PROBLEM)):
        return parse_problem(contents, request)[0]
    failure = boards = None
    try:
        boards = read_contents(contents, request)
    except InputError as error:
        failure = error
    has_puzzle = isinstance(contents, str) and '"puzzle"' in contents[: 1 << 16] and request.field is None
    if boards is None or has_puzzle or (boards.count == 1 and boards.n < 1 << 17 and not boards.is_valid()):
        with contextlib.suppress(InputError):
            problem = parse_problem(contents, request)[0]
            if boards is None or has_puzzle or _is_unfinished(problem, boards):
                return problem
    if boards is None:
        raise failure or AssertionError()
    return boards


def _is_unfinished(problem: Problem, board: Reading) -> bool:
    """Whether a file that reads both as this problem and as this invalid board is meant as the problem."""
    n, queens, blocked = problem.n, problem.queens, problem.blocked
    if len(blocked):  # an X in every row is a queen, and an X in every other square is an empty one
        return board.loose is not None and len(queens) + len(blocked) < n * n
    lines = [set((queens @ slope).tolist()) for slope in ((1, 0), (0, 1), (1, 1), (1, -1))]
    sparse = len(queens) < n - 1 if board.loose is not None else 0 < 2 * len(queens) < n
    return sparse and min(map(len, lines)) == len(queens)


def parse_problem(
    contents: Contents, request: Request, first_diagonals: int | None = None
) -> tuple[Problem, str | None]:
    n, field = request.n, request.field
    if isinstance(contents, str) and (keys := _json_keys(contents, field)):
        return _from_keys(keys, True, n, first_diagonals), None
    if isinstance(contents, str) and field is None and (keys := _statements(contents)):
        return _from_keys(keys, False, n, first_diagonals), None
    if first_diagonals is not None:
        raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
    try:
        reading = read_contents(contents, request._replace(purpose="problem"))
    except NoBoard:
        raise InputError("found no problem: expected `n = 8`, facts, JSON, a grid of Q, x and ., or a list") from None
    require_field(reading, field)
    if reading.count > 1:
        raise SeveralProblems(
            f"this holds {reading.count} problems of n = {reading.n}; give just one, such as one line", reading
        )
    if n not in (None, reading.n):
        raise InputError(f"the file's n is {reading.n}, which disagrees with n = {n}")
    blocked = () if reading.blocked is None else reading.blocked
    return Problem(reading.n, queens=np.column_stack(reading.queens()[1:]), blocked=blocked), reading.layout


def _json_keys(chars: str, field: str | None) -> dict[str, _Key] | None:
    """The keys of a JSON object that states a problem. None if it is a record that holds one in a field."""
    records = containers.json_records(chars)[0]
    if not records and re.match(r'\s*+\{\s*+"', chars):
        try:
            json.loads(chars)
        except (ValueError, RecursionError) as error:
            raise containers.not_json(error) from None
    if len(records) != 1 or not isinstance(record := records[0][1], dict):
        return None
    inner = record.get(field or "problem")
    record = inner if isinstance(inner, dict) else record if field is None else {}
    record = {key: value for key, value in record.items() if key not in _NOTES}
    stated = {key.lower() for key, value in record.items() if not isinstance(value, str)} & set(_CONSTRAINT_KEYS)
    if not record or (not stated and any(isinstance(value, str | list | dict) and value for value in record.values())):
        return None
    return {key.lower(): _Key(value, records[0][0]) for key, value in record.items()}


def _statements(chars: str) -> dict[str, _Key] | None:
    """The assignments and facts of a text, each of which reaches up to the next. None for a grid or a list."""
    if re.match(r"\s*+\[", chars):
        return None
    text = Text(re.sub(r"#const |(?:\$|```).*+", "", plain_text(chars).chars)).uncommented()
    matches = list(_STATEMENT.finditer(text.chars))
    ends = [*(match.start() for match in matches[1:]), len(text.chars)]
    values = [text.chars[match.end() : end].strip(" \t\n;,") for match, end in zip(matches, ends, strict=False)]
    names = [match[match.lastindex or 0].lower() for match in matches]
    has_lists = any(value.startswith(("[", "(")) for value in values)
    if not any(
        name in ((*_SQUARE_FACTS, *_SIZE_FACTS) if match[3] else _KEYS)
        for match, name in zip(matches, names, strict=True)
    ):
        return None
    if not has_lists and (len(set(names)) > 1 or any("\n" in value for value in values)):
        return None  # its title may say `n = 8`
    if re.search(r"[\[\]]", text.chars[: matches[0].start()]):
        raise text.error(text.chars.index("["), "this list has no name")
    keys, facts, line, done = {}, defaultdict(list), 1, 0
    for match, name, value in zip(matches, names, values, strict=True):
        line, done = line + text.chars.count("\n", done, match.start()), match.start()
        if match[3]:
            fact = _FACT.fullmatch(value)
            if not fact or name not in (_SQUARE_FACTS if fact[1] else _SIZE_FACTS):
                cause = "is not a fact such as board(8), queen(1,2) or block(1,2)"
                raise InputError(f"line {line}: {quote(name + value)} {cause}")
            facts[_SQUARE_FACTS[name] if fact[1] else name].append([int(each) for each in fact.groups() if each])
        elif name in keys:
            raise InputError(f"line {line}: {name} is set twice")
        else:
            keys[name] = _Key(_value(value, f"line {line}, {name}"), line)
    sizes = {keys["n"].value} if isinstance(keys.get("n", _Key(None, 0)).value, int) else set()
    for name, given in facts.items():  # `row(1..8).`, or `row(1).` up to `row(8).`
        if name in _SIZE_FACTS:
            numbers = {number for (number,) in given}
            sizes |= {max(numbers)} if len(numbers) == max(numbers) else numbers
        else:
            keys[f"{name} facts"] = _Key(given, 0)
    if len(sizes) > 1:
        raise InputError(f"the file gives two sizes, {min(sizes)} and {max(sizes)}")
    if sizes:
        keys.setdefault("n", _Key(sizes.pop(), 1))
    return keys


def _value(chars: str, place: str) -> Any:
    """The value of an assignment in MiniZinc or Essence, which differs little from JSON."""
    as_json = re.sub(r"\s*+,\s*+(?=[\]|])", "", re.sub(r"\b_\b|<>|\bNone\b", "null", chars.rstrip(". \n")))
    as_json = re.sub(r"\[\|\s*+\|\]", "[]", as_json).replace("[|", "[[").replace("|]", "]]").replace("|", "],[")
    try:
        return json.loads(as_json.removeprefix("(").removesuffix(")"))
    except (ValueError, RecursionError):
        cause = "never closes" if chars.count("[") > chars.count("]") else "is not a whole number or a list of them"
        raise InputError(f"{place}: {quote(chars)} {cause}") from None


def _from_keys(keys: dict[str, _Key], is_json: bool, expected: int | None, first_diagonals: int | None) -> Problem:
    for name in (name for name in keys if name not in _KEYS and not name.endswith(" facts")):
        raise InputError(f"line {keys[name].line}: unknown key {name[:40]!r}; the keys are {', '.join(_KEYS)}")
    presets = [_presets(keys.pop(name), name, keys, is_json) for name in ("q", "queens") if _is_flat(keys.get(name))]
    sizes = {*_numbers(keys, "n", 0).tolist(), *(reading.n for reading in presets)}
    if len(sizes) > 1:
        raise InputError(f"the file gives two sizes, {min(sizes)} and {max(sizes)}")
    if not sizes and expected is None:
        raise InputError("the file gives no n; add it, or give N")
    if expected not in (None, n := board_size(sizes.pop() if sizes else expected)):
        raise InputError(f"the file's n is {n}, which disagrees with n = {expected}")
    usual = int(not (is_json and "blocks" in keys))  # PyCSP3 counts from 0
    if not usual and "base" not in keys and keys.keys() & {"queens", "blocked", "excluded_sums"}:
        raise InputError('"blocks" counts from 0 and the other keys from 1; say which is meant, with "base": 0 or 1')
    if (base := next(iter(_numbers(keys, "base", 0).tolist()), usual)) not in (0, 1):
        raise InputError(f"base must be 0 or 1, not {base}")

    def listed(name: str, width: int, first: int = base, low: int = 0, high: int | Array = n - 1) -> Array:
        values = _numbers(keys, name, width).reshape(-1, width) - first
        for index in np.flatnonzero(((values < low) | (values > high)).any(1))[:1].tolist():
            span = f": use {low + first} to {high + first}" if isinstance(high, int) else ""
            value = (values[index] + first).squeeze().tolist()
            raise InputError(f"{_place(keys, name, index)}: {value} is off a board of n = {n}{span}")
        return values

    row, col, diagonals = listed("row", 1), listed("col", 1), listed("diags", 2, 0, 0, np.array([2 * n - 2, 1]))
    for key, name, length in (("numdiags", "diags", len(diagonals)), ("m", "row", len(row))):
        if (count := _numbers(keys, key, 0).tolist()) not in ([], [length]):
            raise InputError(f"{key} is {count[0]}, but {name} lists {length}")
    if len(row) != len(col):
        raise InputError(f"row lists {len(row)} squares, but col lists {len(col)}")
    if first_diagonals is not None and "diags" not in keys:
        raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
    if not 0 <= (first_diagonals or 0) <= len(diagonals):
        raise InputError(f"--first-diagonals is {first_diagonals}, but diags lists {len(diagonals)}")
    lines, kinds = diagonals[:first_diagonals].T
    queens = [listed("init", 2, 0), *(listed(name, 2) for name in ("queens", "q", "queens facts"))]
    blocked = [np.hstack([row, col]), *(listed(name, 2) for name in ("blocks", "blocked", "blocked facts"))]
    return Problem(
        n,
        queens=np.vstack([*queens, *(np.column_stack(reading.queens()[1:]) for reading in presets)]),
        blocked=np.vstack(blocked),
        excluded_sums=np.append(lines[kinds == 1], listed("excluded_sums", 1, 2 * base, 0, 2 * n - 2)),
        excluded_differences=np.append(lines[kinds == 0] - (n - 1), listed("excluded_differences", 1, 0, 1 - n)),
    )


def _is_flat(key: _Key | None) -> bool:
    return key is not None and isinstance(key.value, list) and bool(key.value) and not isinstance(key.value[0], list)


def _presets(key: _Key, name: str, keys: dict[str, _Key], is_json: bool) -> Reading:
    """A partly filled list of columns. MiniZinc's is 1-based."""
    filled = {name: key._replace(value=[BLANK if value is None else value for value in key.value])}
    values = _numbers(filled, name, 1)
    stated = next(iter(_numbers(keys, "base", 0).tolist()), None)
    base = 1 if not is_json and not (-1 in values or (0 in values and BLANK in values)) else stated
    request = Request(
        "auto" if is_json else "list", base, n=next(iter(_numbers(keys, "n", 0).tolist()), None), purpose="problem"
    )
    return read_array(values, lambda index: _place(filled, name, index), request)


def _place(keys: dict[str, _Key], name: str, index: int) -> str:
    return f"line {keys[name].line}, {name}[{index}]" if keys[name].line else f"the {name}"


def _numbers(keys: dict[str, _Key], name: str, width: int) -> Array:
    """All in a number (width 0), a list (1) or a list of pairs (2), which MiniZinc may give flat."""
    if name not in keys:
        return np.empty(0, np.int64)
    value = keys[name].value
    if width == 2 and _is_flat(keys[name]) and len(value) % 2 == 0:
        value = [value[at : at + 2] for at in range(0, len(value), 2)]
    if not isinstance(value, list) if width else not _is_whole(value):
        raise InputError(
            f"line {keys[name].line}, {name}: {quote(json.dumps(value))} is not a {'list' if width else 'whole number'}"
        )
    for index, each in enumerate(value if width else ()):
        if not (
            _is_whole(each) if width == 1 else isinstance(each, list) and len(each) == 2 and all(map(_is_whole, each))
        ):
            kind = "a whole number" if width == 1 else "a pair such as [1, 2]"
            raise InputError(f"{_place(keys, name, index)}: {quote(json.dumps(each))} is not {kind}")
    return np.array(value, np.int64).ravel()


def _is_whole(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**53 and value == int(value)
