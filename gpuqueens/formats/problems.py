"""Reads problems: parameter files, facts, grids, partly filled lists and JSON."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuqueens.core.arguments import board_size
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints
from gpuqueens.formats.decoding import decode, simplify
from gpuqueens.formats.grids import find_drawing
from gpuqueens.formats.tokens import Span, Tokens, quote, tokenize, uncommented

_JSON_KEYS = ("n", "base", "queens", "blocked", "blocks", "excluded_sums", "excluded_differences")
_PARAMETERS = ("n", "blocks", "init", "diags", "numdiags", "m", "row", "col", "q", "queens")
_FACTS = {"queen": 2, "q": 2, "block": 2, "blocked": 2} | dict.fromkeys(("board", "size", "n", "num", "row", "col"), 1)
_STATEMENT = re.compile(rb"(?i)\bletting\s++(\w++)\s*+(?:=|be\b)|(?:#const\s++)?\b([a-z_]\w*+)(?:\s*+=|(?=\( *+-?\d))")
_ENTRY = re.compile(rb"(?i)-?\d|_|<>|null|none")
_LIST = re.compile(rb"(?i)[\s(]*+(\[)?(?:\s*+(?:%s)\s*+[,;]?)++\s*+(?(1)\])[\s);]*+" % _ENTRY.pattern[4:])
_ONLY_IN_PROBLEMS = re.compile(
    rb"""(?i)\b(?:init|blocks|blocked|diags|excluded_\w++)"?\s*+(?:[=:]|be)\s*+[\[(]|\bblock(?:ed)?\(\d|\bm ?= ?\d;\s*+row"""
)


def load_problem(path: str | os.PathLike[str], *, n: int | None = None, first_diagonals: int | None = None) -> Problem:
    """Reads a CSPLib or MiniZinc file, ASP facts, a grid, a partly filled list or JSON, whatever the file's name.

    Args:
        n: the size expected. It is needed only if the file gives none.
        first_diagonals: keep only this many of a CSPLib file's excluded diagonals.

    Raises:
        InputError: the file is unreadable or wrong. The message names the place.
    """
    name = os.fspath(path)
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            return _parse(simplify(decode(file.read())), n, first_diagonals)
    except OSError as error:
        raise InputError(f"cannot read {name}: {str(error.strerror).lower()}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def meant_problem(tokens: Tokens) -> Problem | None:
    """The problem in a file that may hold boards instead. A board with a fault or two is still a board."""
    if any(tokens.find(_ONLY_IN_PROBLEMS)):
        return _parse(tokens.text, None, None)
    gaps = b"-0" in tokens.shape or b"_" in tokens.shape
    try:
        problem = _parse(tokens.text, None, None) if gaps or len(tokens.values) < 1 << 17 else None
    except InputError:
        return None
    if problem is None:
        return None
    rows, columns = (problem.queens if len(problem.queens) else problem.blocked).T
    if not len(problem.queens):  # X may be a queen
        return None if len(rows) == len(set(rows.tolist())) == problem.n else problem
    if len(problem.blocked):
        return problem if len(problem.queens) + len(problem.blocked) < problem.n**2 else None
    peaceful = all(len(set(line.tolist())) == len(rows) for line in (rows, columns, rows + columns, rows - columns))
    return (
        problem
        if (peaceful and len(rows) < problem.n - 1) or re.search(rb"[\[,] ?(?:-0|_) ?[,\]]", tokens.shape)
        else None
    )


def _parse(text: bytes, n: int | None, first_diagonals: int | None) -> Problem:
    tokens = tokenize(re.sub(rb"(?:\$|```|#(?!const )).*+", b"", uncommented(text)))
    statements = list(_STATEMENT.finditer(tokens.shape))
    if first_diagonals is not None and not any((match[1] or match[2]).lower() == b"diags" for match in statements):
        raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
    if tokens.text.lstrip().startswith(b"{"):
        return _from_json(tokens.text, n)
    listed = any(re.match(rb"\s*+[\[(]", tokens.shape[match.end() : match.end() + 99]) for match in statements)
    if not listed and (problem := _from_grid(tokens) or _from_list(tokens, statements)):
        _agreed_size(problem.n, n)
        for size in re.finditer(rb"(?im)^[ \t]*+n ?= ?(\d{1,10})\W*+$", tokens.text):
            if int(size[1]) != problem.n:
                raise InputError(f"the file says n = {int(size[1])}, but it has {problem.n} rows")
        return problem
    if not statements:
        raise InputError(
            "found no problem: expected `n = 8`, facts, a grid of Q, x and ., a partly filled list or JSON"
        )
    return _from_statements(tokens, statements, n, first_diagonals)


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


def _from_json(text: bytes, expected: int | None) -> Problem:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if len(set(keys)) < len(keys):
            raise InputError(f"the key {Counter(keys).most_common(1)[0][0]!r} is there twice")
        return dict(pairs)

    try:
        fields = json.loads(
            text, object_pairs_hook=once, parse_float=lambda x: int(v) if (v := float(x)) % 1 == 0 else v
        )
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("the JSON nests too deep, or holds a number too long") from None
    if unknown := [key for key in fields if key not in _JSON_KEYS]:
        raise InputError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_JSON_KEYS)}")
    n, base = _agreed_size(fields.get("n"), expected), fields.get("base", int("blocks" not in fields))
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
        blocked=np.vstack([listed(key, True, 0, n - 1, base).reshape(-1, 2) for key in ("blocked", "blocks")]),
        excluded_sums=listed("excluded_sums", False, 0, 2 * n - 2, 2 * base),
        excluded_differences=listed("excluded_differences", False, 1 - n, n - 1, 0),
    )


def _from_grid(tokens: Tokens) -> Problem | None:
    if (
        re.search(rb"(?m)^[][ \t\d,_-]*+$", tokens.shape.strip())
        and tokens.values.max(initial=0) > 1
        and not re.search(rb"[.QqXx*]", tokens.shape)
    ):
        return None
    if b"-0" in tokens.shape or not (drawing := find_drawing(tokens.text, True, b"QX*1")):
        return None
    squares, lines, n = drawing.squares, drawing.lines, drawing.squares.shape[1]
    if len(squares) != n:
        raise InputError(f"line {lines[n]}: the grid goes on after {n} rows of {n} squares")
    if n == 1 and len(tokens.text.strip(b"\n")) > 1:
        raise InputError(f"line {lines[0]}: the grid's free squares cannot be counted; draw each as a dot")
    for row, column in np.argwhere(~np.isin(squares, list(b"Q1X*._-0")))[:1]:
        stray = chr(squares[row, column]).lower()
        raise InputError(f"line {lines[row]}: {stray!r} is not a square; use Q (preset), x (blocked) or . (free)")
    queens, blocked = (np.argwhere(np.isin(squares, list(marks))) for marks in (b"Q1", b"X*"))
    return Problem(n, queens=queens, blocked=blocked)


def _from_list(tokens: Tokens, statements: list[re.Match[bytes]]) -> Problem | None:
    """A list that stands by itself, below any title."""
    lines = re.finditer(rb"(?m)^[ \t]*+[\[(\d_-]", tokens.shape)
    start = next((line.start() for line in lines if _ENTRY.search(tokens.shape, line.start(), line.end() + 9)), 0)
    if not start or any(match.end() > start for match in statements) or not _LIST.fullmatch(tokens.shape, start):
        return None
    if b"[" not in tokens.shape and re.search(rb"[\d_][ \t,;]++-?[\d_].*+\s++\S", tokens.shape[start:]):
        return None  # a table
    n, queens = _presets(tokens, (start, len(tokens.shape)), None)
    return Problem(n, queens=queens)


def _presets(tokens: Tokens, span: Span, usual_base: int | None) -> tuple[int, Array]:
    """The length and the 0-based queens of a list whose empty rows hold -1, 0 or a blank such as `_`."""
    listed = tokens.only([span])
    entries = np.array(_ENTRY.findall(listed.shape))
    n, rows, values = len(entries), np.flatnonzero(np.isin(entries, [b"0", b"-0"])), listed.values.astype(np.int64)
    if not _LIST.fullmatch(tokens.shape, *span) or len(rows) != len(values):
        raise tokens.error(span[0], "expected a list of whole numbers, with -1 or _ for an empty row")
    values[entries[rows] == b"-0"] *= -1
    empty: int | None = -1
    if (values == -1).any():
        base = 0
    elif len(rows) == n and (np.count_nonzero(values == 0) > 1 or n in values):
        base, empty = 1, 0
    elif (base := 0 if 0 in values else 1 if n in values or not values.size else usual_base) is None:
        raise tokens.error(span[0], "these columns could count from 0 or from 1; mark empty rows with -1, or with 0")
    filled = np.flatnonzero(values != empty)
    columns = _on_board(values[filled], base, n - 1 + base, n, lambda index: listed.where(int(filled[index])))
    return n, np.column_stack([rows[filled], columns - base])


def _from_statements(
    tokens: Tokens, statements: list[re.Match[bytes]], expected: int | None, first_diagonals: int | None
) -> Problem:
    """From assignments and facts, each of which reaches up to the next."""
    shape = tokens.shape
    if title := re.search(rb"[\[\]]", shape[: statements[0].start()]):
        raise tokens.error(title.start(), "this list has no name")
    found: dict[str, list[Span]] = {}  # a fact's name ends in a bracket
    for match, end in zip(statements, [*(match.start() for match in statements[1:]), len(shape)], strict=True):
        name, value = (match[1] or match[2]).lower().decode(), shape[match.end() : end]
        if match[0][-1:] != b"=" and not match[1]:
            form = rb"\( *+-?0 *+, *+-?0 *+\)" if _FACTS.get(name) == 2 else rb"\( *+(?:0\.\.)?0 *+\)"
            if name not in _FACTS or not re.fullmatch(form + rb"[\s.,]*+", value):
                fact = quote(tokens.spell(match.start(), end))
                raise tokens.error(match.start(), f"{fact} is not a fact such as board(8), queen(1,2) or block(1,2)")
            name += "("
        elif name not in _PARAMETERS:
            key = tokens.spell(*match.span(1 if match[1] else 2)).lower().decode()
            raise tokens.error(match.start(), f"unknown key {key!r}; the keys are {', '.join(_PARAMETERS)}")
        elif name in found:
            raise tokens.error(match.start(), f"{name} is set twice")
        found.setdefault(name, []).append((match.end(), match.end() + len(value.rstrip(b";. \t\n"))))

    def fault(name: str, offset: int, cause: str) -> InputError:
        return InputError(f"line {tokens.line(offset)}, {name}: {cause}")

    def numbers(name: str, entries: bytes, closing: bytes, kind: str) -> Array:
        """Those of an assignment, which must match the patterns, or of all facts of a name."""
        for start, end in found.get(name, []) if name[-1] != "(" else ():
            good = re.compile(entries).match(shape, start, end)
            if not good or not re.compile(closing).fullmatch(shape, good.end(), end):
                at = end - len(shape[good.end() if good else start : end].lstrip())
                raise fault(
                    name,
                    at,
                    f"{quote(tokens.spell(at, end))} is not {kind}"
                    if at < end or not closing
                    else "the list never closes",
                )
        part = tokens.only(found.get(name, []))
        return np.where(np.array(re.findall(rb"-?0", part.shape), "S2") == b"0", 1, -1) * part.values

    def number(name: str) -> int:
        return int(numbers(name, rb"\s*+-?0$", b"", "a whole number")[0])

    def checked(name: str, values: Array, low: int | Array, high: int | Array) -> Array:
        def where(index: int) -> str:
            return f"{tokens.only(found[name]).where(index * values.ndim).split(',')[0]}, {name.rstrip('(')}"

        return _on_board(values, low, high, n, where)

    def pairs(name: str, low: int | Array, high: int | Array) -> Array:
        """From `[[1, 2], [3, 4]]`, or MiniZinc's `[| 1, 2 | 3, 4 |]` and `array2d(1..2, 1..2, [1, 2, 3, 4])`."""
        two = rb"\s*+-?0\s*+,\s*+-?0\s*+,?\s*+"
        entries = rb"\s*+(?:\[\|(?:%s\|(?!\]))*+(?:%s)?+|\(\s*+\[(?:%s)*+|\[(?:\s*+\[%s\]\s*+,?)*+)" % ((two,) * 4)
        return checked(
            name, numbers(name, entries, rb"\s*+\|?\]\s*+\)?", "a pair such as [1, 2]").reshape(-1, 2), low, high
        )

    lists = [_presets(tokens, found[name][0], 1) for name in ("q", "queens") if name in found]
    sizes = [
        int(tokens.only(spans).values.max())
        for name, spans in found.items()
        if name[-1] == "(" and _FACTS[name[:-1]] == 1
    ]
    sizes += [size for size, _ in lists] + ([number("n")] if "n" in found else [])
    if len(set(sizes)) > 1:
        raise InputError(f"the file gives two sizes, {min(sizes)} and {max(sizes)}")
    n = _agreed_size(sizes[0] if sizes else None, expected)
    row, col = (
        checked(
            name,
            numbers(name, rb"\s*+\(?\s*+\[(?:\s*+-?0\s*+(?:,|(?=\])))*+", rb"\s*+\]\s*+\)?", "a whole number"),
            1,
            n,
        )
        for name in ("row", "col")
    )
    diagonals = pairs("diags", np.zeros(2), np.array([2 * n - 2, 1]))
    for count, name, listed in (("numdiags", "diags", diagonals), ("m", "row", row), ("m", "col", col)):
        if count in found and number(count) != len(listed):
            raise InputError(f"{count} is {number(count)}, but {name} lists {len(listed)}")
    if len(row) != len(col):
        raise InputError(f"row lists {len(row)} squares, but col lists {len(col)}")
    if first_diagonals is not None and not 0 <= first_diagonals <= len(diagonals):
        raise InputError(f"--first-diagonals is {first_diagonals}, but diags lists {len(diagonals)}")
    lines, kinds = diagonals[:first_diagonals].T
    queens = [pairs("init", 0, n - 1), pairs("queen(", 1, n) - 1, pairs("q(", 1, n) - 1, *(part for _, part in lists)]
    blocked = [np.column_stack([row, col]), *(pairs(name, 1, n) for name in ("blocks", "block(", "blocked("))]
    sums, differences = lines[kinds == 1], lines[kinds == 0] - (n - 1)
    return Problem(
        n,
        queens=np.vstack(queens),
        blocked=np.vstack(blocked) - 1,
        excluded_sums=sums,
        excluded_differences=differences,
    )
