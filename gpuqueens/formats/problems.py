"""Reads problems: CSPLib and MiniZinc parameter files, typed grids, and our JSON form."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuqueens.core.arguments import board_size
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints
from gpuqueens.formats.decoding import decode

_JSON_KEYS = ("n", "base", "queens", "blocked", "excluded_sums", "excluded_differences")
_PARAMETERS = ("n", "blocks", "init", "diags", "numdiags")
_COMMENTS = re.compile(r"/\*.*?\*/|(?:[$%#]|//|```)[^\n]*|^[ \t]*language\b[^\n]*", re.DOTALL | re.MULTILINE | re.I)
_ASSIGNMENT = re.compile(r"(?:\bletting\s+(\w+)\s*(?:=|be\b)|\b([a-z_]\w*)\s*=)", re.I)
_GRID_SEPARATORS = str.maketrans("♛♕qX·_", "QQQx..", ' \t\xa0,;|"')


def load_problem(path: str | os.PathLike[str], *, n: int | None = None, first_diagonals: int | None = None) -> Problem:
    """Reads a CSPLib .param or MiniZinc .dzn file, a typed grid or a JSON problem, whatever its name.

    Args:
        n: the size expected. It is needed only if the file gives none.
        first_diagonals: keep only this many of a CSPLib file's excluded diagonals.

    Raises:
        InputError: the file is unreadable or wrong. The message names the place.
    """
    name = os.fspath(path)
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            text = _uncommented(decode(file.read()))
        if text.lstrip().startswith("{"):
            problem, diagonals = _from_json(text, n), False
        elif _is_grid(text):
            problem, diagonals = _from_grid(text), False
        else:
            problem, diagonals = _from_parameters(text, n, first_diagonals)
        if first_diagonals is not None and not diagonals:
            raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
        _agreed_size(problem.n, n)
    except OSError as error:
        raise InputError(f"cannot read {name}: {str(error.strerror).lower()}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return problem


def problem_json(problem: Problem) -> bytes:
    """The JSON form. Equal problems give equal bytes."""
    lists = {name: values.tolist() for name, values in constraints(problem).items()}
    return json.dumps({"n": problem.n, "base": 0, **lists}, separators=(",", ":")).encode() + b"\n"


def _agreed_size(stated: object, expected: int | None) -> int:
    if stated is None and expected is None:
        raise InputError("the file gives no n; add it, or give N")
    n = board_size(expected if stated is None else stated)
    if expected not in (None, n):
        raise InputError(f"the file's n is {n}, which disagrees with n = {expected}")
    return n


def _on_board(values: Array, low: int | Array, high: int | Array, n: int, where: Callable[[int], str]) -> Array:
    if (off := (values < low) | (values > high)).any():
        index = int(np.argwhere(off)[0, 0])
        span = f": use {low} to {high}" if isinstance(low, int) else ""
        raise InputError(f"{where(index)}: {values[index].tolist()} is off a board of n = {n}{span}")
    return values


def _whole_or_float(text: str) -> int | float:
    return int(value) if (value := float(text)).is_integer() else value


def _from_json(text: str, expected: int | None) -> Problem:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if len(set(keys)) < len(keys):
            raise InputError(f"the key {max(keys, key=keys.count)!r} is there twice")
        return dict(pairs)

    try:
        fields = json.loads(text, object_pairs_hook=once, parse_float=_whole_or_float)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("the JSON nests too deep, or holds a number too long") from None
    if unknown := [key for key in fields if key not in _JSON_KEYS]:
        raise InputError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_JSON_KEYS)}")
    n, base = _agreed_size(fields.get("n"), expected), fields.get("base", 1)
    if type(base) is not int or base not in (0, 1):
        raise InputError(f"base must be 0 or 1, not {base!r}")

    def listed(key: str, pairs: bool, low: int, high: int, shift: int) -> Array:
        entries = fields.get(key, [])
        if not isinstance(entries, list):
            raise InputError(f"{key} must be a list")
        for index, entry in enumerate(entries):
            numbers = entry if pairs and isinstance(entry, list) else [entry]
            if len(numbers) != 1 + pairs or any(type(x) is not int or abs(x) > 2**62 for x in numbers):
                kind = "a [row, column] pair of whole numbers" if pairs else "a whole number"
                raise InputError(f"{key}[{index}]: {json.dumps(entry)[:40]} is not {kind}")
        values = np.array(entries, np.int64)
        return _on_board(values, low + shift, high + shift, n, lambda index: f"{key}[{index}]") - shift

    return Problem(
        n,
        queens=listed("queens", True, 0, n - 1, base),
        blocked=listed("blocked", True, 0, n - 1, base),
        excluded_sums=listed("excluded_sums", False, 0, 2 * n - 2, 2 * base),
        excluded_differences=listed("excluded_differences", False, 1 - n, n - 1, 0),
    )


def _uncommented(text: str) -> str:
    return _COMMENTS.sub(lambda match: "\n" * match[0].count("\n"), text)


def _with_dots(text: str) -> str:
    """A spreadsheet's grid may leave its free squares blank."""
    if re.search(r"(?m)(?:^|[\s,;|\"])[.·_]+(?:$|[\s,;|\"])", text):
        return text

    def dotted(row: re.Match[str]) -> str:
        return "".join(cell.strip(' "') or "." for cell in row[0].split(row[1]))

    return re.sub(r'(?m)^[QqXx♛♕ "]*+([,;\t])(?:[QqXx♛♕ "]|\1)*+$', dotted, text)


def _grid_lines(text: str) -> list[tuple[int, str]]:
    lines = (line.translate(_GRID_SEPARATORS) for line in _with_dots(text).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip("+-")]


def _is_grid(text: str) -> bool:
    if not text.strip():
        raise InputError("the file is empty")
    return "[" not in text and any(not line.strip("Qx.") for _, line in _grid_lines(text))


def _from_grid(text: str) -> Problem:
    lines = _grid_lines(text)
    drawn = [index for index, (_, line) in enumerate(lines) if 2 * sum(map(line.count, "Qx.")) > len(line)]
    rows = lines[drawn[0] : drawn[-1] + 1]  # without a title or a trailer
    widths = [len(line) for _, line in rows]
    n = max(set(widths), key=widths.count)
    for number, line in rows:
        if stray := line.strip("Qx."):
            raise InputError(f"line {number}: {stray[0]!r} is not a square; use Q (preset), x (blocked) or . (free)")
        if len(line) != n:
            raise InputError(f"line {number}: this row has {len(line)} squares, where others have {n}")
    if len(rows) != n:
        raise InputError(f"line {rows[-1][0]}: the grid ends after {len(rows)} rows of {n} squares")
    if n == 1 and text.strip("\n") not in ("Q", "q", "x", "X", "."):
        raise InputError(f"line {rows[0][0]}: the grid's free squares cannot be counted; draw each as a dot")
    for number, line in lines:
        if (size := re.fullmatch(r"[nN]=(\d{1,10})", line)) and int(size[1]) != n:
            raise InputError(f"line {number}: n = {size[1]}, but the grid has {n} rows")
    squares = np.frombuffer("".join(line for _, line in rows).encode(), "S1").reshape(n, n)
    return Problem(n, queens=np.argwhere(squares == b"Q"), blocked=np.argwhere(squares == b"x"))


class _Parameter:
    """The value of one assignment, and where it stands in the text."""

    def __init__(self, name: str, text: str, start: int, end: int) -> None:
        self._name, self._text, self._start = name, text, start
        self._value = text[start:end].rstrip("; \t\n")

    def _at(self, offset: int) -> str:
        return f"line {self._text.count(chr(10), 0, self._start + offset) + 1}, {self._name}"

    def where(self, pair: int) -> str:
        return self._at(list(re.finditer(r"-?\d+", self._value))[2 * pair].start())

    def number(self) -> int:
        if not re.fullmatch(r"\s*-?\d{1,18}", self._value):
            raise InputError(f"{self._at(0)}: {self._value.strip()[:40]!r} is not a whole number")
        return int(self._value)

    def pairs(self) -> Array:
        """From `[[1, 2], [3, 4]]`, or MiniZinc's `[| 1, 2 | 3, 4 |]`."""
        two = r"\s*-?\d{1,18}\s*,\s*-?\d{1,18}\s*,?\s*"
        if self._value.lstrip().startswith("[|"):
            entries, closing = rf"\s*\[\|(?:{two}\|(?!\]))*+(?:{two})?+", r"\s*\|\]"
        else:
            entries, closing = rf"\s*\[(?:\s*\[{two}\]\s*,?)*+", r"\s*\]"
        good = re.match(entries, self._value)
        rest = self._value[good.end() if good else 0 :]
        if not good or not re.fullmatch(closing, rest):
            fault = f"{rest.strip()[:30]!r} is not a pair such as [1, 2]" if rest.strip() else "the list never closes"
            raise InputError(f"{self._at(len(self._value) - len(rest.lstrip()))}: {fault}")
        return np.array(re.findall(r"-?\d+", self._value), np.int64).reshape(-1, 2)


def _from_parameters(text: str, expected: int | None, first_diagonals: int | None) -> tuple[Problem, bool]:
    """The problem, and whether the file lists diagonals."""
    matches = list(_ASSIGNMENT.finditer(text))
    if not matches:
        raise InputError("found no problem: expected `n = 8`, a grid of Q, x and ., or JSON")
    if title := re.search(r"[\[\]]", text[: matches[0].start()]):
        raise InputError(f"line {text.count(chr(10), 0, title.start()) + 1}: this list has no name")
    found: dict[str, _Parameter] = {}
    for match, end in zip(matches, [*(match.start() for match in matches[1:]), len(text)], strict=True):
        name, line = (match[1] or match[2]).lower(), text.count("\n", 0, match.start()) + 1
        if name not in _PARAMETERS:
            raise InputError(f"line {line}: unknown key {name!r}; the keys are {', '.join(_PARAMETERS)}")
        if name in found:
            raise InputError(f"line {line}: {name} is set twice")
        found[name] = _Parameter(name, text, match.end(), end)
    n = _agreed_size(found["n"].number() if "n" in found else None, expected)

    def pairs(name: str, low: int | Array, high: int | Array) -> Array:
        if name not in found:
            return np.empty((0, 2), np.int64)
        return _on_board(found[name].pairs(), low, high, n, found[name].where)

    diagonals = pairs("diags", np.zeros(2), np.array([2 * n - 2, 1]))
    if "numdiags" in found and found["numdiags"].number() != len(diagonals):
        raise InputError(f"numdiags is {found['numdiags'].number()}, but diags lists {len(diagonals)}")
    if "diags" in found and first_diagonals is not None and not 0 <= first_diagonals <= len(diagonals):
        raise InputError(f"--first-diagonals is {first_diagonals}, but diags lists {len(diagonals)}")
    numbers, kinds = diagonals[:first_diagonals].T
    problem = Problem(
        n,
        queens=pairs("init", 0, n - 1),
        blocked=pairs("blocks", 1, n) - 1,
        excluded_sums=numbers[kinds == 1],
        excluded_differences=numbers[kinds == 0] - (n - 1),
    )
    return problem, "diags" in found
