"""Reads problems: parameter files, facts, JSON, grids and partly filled lists."""

import contextlib
import json
import os
import re

import numpy as np

from gpuqueens.core.arguments import board_size, path_of
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints
from gpuqueens.formats.decoding import decode, named, simplify
from gpuqueens.formats.grids import find_drawing
from gpuqueens.formats.tokens import Span, Tokens, quote, tokenize, uncommented

_KEYS = "n, base, queens, blocked, excluded_sums, excluded_differences, blocks, init, diags, numdiags, m, row, col, q"
_PAIR_FACTS, _SIZE_FACTS = ("queen(", "q(", "block(", "blocked("), ("board(", "size(", "n(", "num(", "row(", "col(")
_STATEMENT = re.compile(rb'(?i)\bletting\s++(\w++)\s*+(?:=|be\b)|\b([a-z_]\w*+)(?:\s*+=|(?=\( *+-?\d))|"([^"]*+)"\s*+:')
_TWO, _ENTRY = rb"\s*+-?0\s*+,\s*+-?0\s*+,?\s*+", rb"-?0|_|<>|null|None"
_PAIRS = rb"\[\|(?:%s(?:\|(?!\]))?)*+|\(\s*+\[(?:%s)*+|\[(?:\s*+\[%s\]\s*+,?)*+" % (_TWO, _TWO, _TWO)  # or array2d's
_VALUES = (  # by width: what is expected, and a pattern that goes as far as it is met, with a group if it is complete
    ("a whole number", rb"(-?0$)"),
    ("a list of whole numbers", rb"\(?\s*+\[(?:\s*+-?0\s*+(?:,|(?=\])))*+(\s*+\]\s*+\)?$)?"),
    ("a pair such as [1, 2]", rb"(?:%s)(\s*+\|?\]\s*+\)?$)?" % _PAIRS),
)
_LIST = re.compile(rb"[\s(]*+(\[)?(?:\s*+(?:%s)\s*+[,;]?)++\s*+(?(1)\])[\s);]*+" % _ENTRY)
_ONE_LIST = rb"(?:.*?[a-z]{3}.*+|\n)*+[ \t]*+(?:\[(?=.*0)[\s0_,]++\]|0[ \t0,;]++)\s*+"  # below any title
_TELLING = rb'(?i)\b(?:(?:init|block(?:s|ed)|diags|excluded_\w+)"?\s*+(?:[=:]|be)\s*+[\[(]|block\w*+\(0|m = 0;\srow)'


def load_problem(path: str | os.PathLike[str], *, n: int | None = None, first_diagonals: int | None = None) -> Problem:
    """Reads a CSPLib or MiniZinc file, ASP facts, JSON, a grid or a partly filled list, whatever the file's name.

    Args:
        n: the size expected. It is needed only if the file gives none.
        first_diagonals: keep only this many of a CSPLib file's excluded diagonals.

    Raises:
        InputError: the file is unreadable or wrong. The message names the place.
    """
    with named(name := path_of(path)), open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
        return _parse(simplify(decode(file.read())), n, first_diagonals)


def problem_json(problem: Problem) -> bytes:
    """The JSON form. Equal problems give equal bytes."""
    lists = {name: values.tolist() for name, values in constraints(problem).items()}
    return json.dumps({"n": problem.n, "base": 0, **lists}, separators=(",", ":")).encode() + b"\n"


def meant_problem(tokens: Tokens) -> Problem | None:
    """The problem in a file that may hold boards instead. Queens that attack, or lack just one, are a board."""
    if any(tokens.find(re.compile(_TELLING))):
        return _parse(tokens.text)
    unfilled = any(tokens.find(re.compile(rb"[\[,] ?(?:-0|_) ?[,\]]")))
    with contextlib.suppress(InputError):
        if unfilled or len(tokens.values) < 1 << 17:
            n, queens, blocked = (problem := _parse(tokens.text)).n, problem.queens, problem.blocked
            if len(blocked):  # an X in every row is a queen, and an X in every other square is an empty one
                crosses = not len(queens) and len(set(blocked[:, 0].tolist())) == len(blocked) == n
                return None if crosses or len(queens) + len(blocked) == n * n else problem
            lines = [set((queens @ slope).tolist()) for slope in ((1, 0), (0, 1), (1, 1), (1, -1))]
            full = len(tokens.values) <= n + 1 and re.search(rb"0[\s,;]++0[\s,;]++0", tokens.shape)  # zeros or not
            sparse = 0 < len(queens) < n and (n - 1 in lines[1] or 2 * len(queens) < n) if full else len(queens) < n - 1
            return problem if unfilled or (min(map(len, lines)) == len(queens) and sparse) else None
    return None


def _parse(text: bytes, expected: int | None = None, first_diagonals: int | None = None) -> Problem:
    fields = _Fields(tokenize(re.sub(rb"#const |(?:\$|```|#).*+", b"", bytes(uncommented(text)))))
    sizes = {len(fields.drawn), *(size for size, _ in fields.lists)} - {0} | set(fields.numbers("n", 0).tolist())
    for name in fields.spans.keys() & _SIZE_FACTS:  # `row(1..8).`, or `row(1).` up to `row(8).`
        given = set(fields.numbers(name, 1).tolist())
        sizes |= {max(given)} if len(fields.spans[name]) == 1 or len(given) == max(given) else given
    if len(sizes) > 1:
        raise InputError(f"the file gives two sizes, {min(sizes)} and {max(sizes)}")
    if not sizes and expected is None:
        raise InputError("the file gives no n; add it, or give N")
    if expected not in (None, n := board_size(sizes.pop() if sizes else expected)):
        raise InputError(f"the file's n is {n}, which disagrees with n = {expected}")
    usual = int(not (fields.json and "blocks" in fields.spans))  # PyCSP3 counts from 0
    if not (usual or "base" in fields.spans) and any(map(fields.spans.get, ("queens", "blocked", "excluded_sums"))):
        raise InputError('"blocks" counts from 0 and the other keys from 1; say which is meant, with "base": 0 or 1')
    if (base := next(iter(fields.numbers("base", 0).tolist()), usual)) not in (0, 1):
        raise InputError(f"base must be 0 or 1, not {base}")

    def listed(name: str, width: int, first: int = base, low: int = 0, high: int | Array = n - 1) -> Array:
        values = fields.numbers(name, width).reshape(-1, width) - first
        for index in np.flatnonzero(((values < low) | (values > high)).any(1))[:1].tolist():
            span = f": use {low + first} to {high + first}" * isinstance(high, int)
            value = (values[index] + first).squeeze().tolist()
            raise InputError(f"{fields.place(name, width, index)}: {value} is off a board of n = {n}{span}")
        return values

    row, col, diagonals = listed("row", 1), listed("col", 1), listed("diags", 2, 0, 0, np.array([2 * n - 2, 1]))
    for key, name, length in (("numdiags", "diags", len(diagonals)), ("m", "row", len(row))):
        if (count := fields.numbers(key, 0).tolist()) not in ([], [length]):
            raise InputError(f"{key} is {count[0]}, but {name} lists {length}")
    if len(row) != len(col):
        raise InputError(f"row lists {len(row)} squares, but col lists {len(col)}")
    if first_diagonals is not None and "diags" not in fields.spans:
        raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
    if not 0 <= (first_diagonals or 0) <= len(diagonals):
        raise InputError(f"--first-diagonals is {first_diagonals}, but diags lists {len(diagonals)}")
    lines, kinds = diagonals[:first_diagonals].T
    queens = [listed("init", 2, 0), *(listed(name, 2) for name in ("queens", "q", *_PAIR_FACTS[:2]))]
    blocked = [np.hstack([row, col]), *(listed(name, 2) for name in ("blocks", "blocked", *_PAIR_FACTS[2:]))]
    return Problem(
        n,
        queens=np.vstack([*queens, *(part for _, part in fields.lists), np.argwhere(np.isin(fields.drawn, [*b"Q1"]))]),
        blocked=np.vstack([*blocked, np.argwhere(np.isin(fields.drawn, [*b"X*"]))]),
        excluded_sums=np.append(lines[kinds == 1], listed("excluded_sums", 1, 2 * base, 0, 2 * n - 2)),
        excluded_differences=np.append(lines[kinds == 0] - (n - 1), listed("excluded_differences", 1, 0, 1 - n)),
    )


class _Fields:
    """A file's assignments, JSON keys and facts, each of which reaches up to the next; or its grid, or its list."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.json, shape = tokens, tokens.text.lstrip().startswith(b"{"), tokens.shape
        self.spans: dict[str, list[Span]] = {}  # a fact's name ends in a bracket
        self.lists: list[tuple[int, Array]] = []  # partly filled: their lengths and queens
        try:
            json.loads(tokens.text if self.json else "{}")
        except (RecursionError, ValueError) as error:
            raise InputError(f"not JSON: {error}") from None
        statements, end = list(_STATEMENT.finditer(shape)), len(shape)
        plain = not self.json and not any(re.match(rb"\s*+[\[(]", shape[m.end() : m.end() + 99]) for m in statements)
        self.drawn = _grid(tokens) if plain else np.empty((0, 0))
        bare = re.search(rb"(?m)^[ \t]*+(?:[\[(]\s*+)?(?:%s)[\s,;]++(?:%s)" % (_ENTRY, _ENTRY), shape * plain)
        if bare and not self.drawn.size:
            self.lists.append(_presets(tokens, (end := bare.start(), len(shape)), None))
        if not (statements or self.lists or self.drawn.size or self.json):
            raise InputError("found no problem: expected `n = 8`, facts, JSON, a grid of Q, x and ., or a list")
        if statements and not self.drawn.size and (title := re.search(rb"[\[\]]", shape[: statements[0].start()])):
            raise tokens.error(title.start(), "this list has no name")
        for match, stop in zip(statements, [*(match.start() for match in statements[1:]), end], strict=False):
            name = match[match.lastindex or 0].lower().decode(errors="replace") + "(" * (match[0] == match[2])
            stop = shape.find(b"\n", match.end()) if self.drawn.size else stop
            if name == "n" or not self.drawn.size:  # a grid's title may say anything else
                self._add(name, match.end(), match.end() + len(shape[match.end() : stop].rstrip(b";,.} \t\n")))

    def _add(self, name: str, start: int, end: int) -> None:
        tokens, fact = self.tokens, name.endswith("(")
        form = rb"\(%s\)" % _TWO if name in _PAIR_FACTS else rb"\( *+(?:0\.\.)?0 *+\)" * (name in _SIZE_FACTS)
        if fact and not re.fullmatch(form, tokens.shape[start:end]):
            text = quote(name[:-1].encode() + tokens.spell(start, end))
            raise tokens.error(start, f"{text} is not a fact such as board(8), queen(1,2) or block(1,2)")
        if not fact and (name in self.spans or name not in _KEYS.split(", ")):
            cause = f"{name} is set twice" if name in self.spans else f"unknown key {name!r}; the keys are {_KEYS}"
            raise tokens.error(start, cause)
        spans = self.spans.setdefault(name, [])
        if name in ("q", "queens") and _LIST.fullmatch(tokens.shape, start, end):
            self.lists.append(_presets(tokens, (start, end), None if self.json else 1))
        else:
            spans.append((start, end))

    def place(self, name: str, width: int, index: int, line: str = "") -> str:
        line = line or self.tokens.only(self.spans[name]).where(index * width).partition(",")[0]
        return f"{line}, {name.rstrip('(')}" + f"[{index}]" * (self.json and width > 0)

    def numbers(self, name: str, width: int) -> Array:
        """All in a number (width 0), a list (1) or pairs (2)."""
        tokens, (kind, pattern) = self.tokens, _VALUES[width]
        for start, end in self.spans.get(name, []) if name[-1] != "(" else ():
            if not (good := re.compile(rb"\s*+(?:%s)" % pattern).match(tokens.shape, start, end)) or not good[1]:
                at = end - len(tokens.shape[good.end() if good else start : end].lstrip())
                cause = f"{quote(tokens.spell(at, end))} is not {kind}" if at < end else "the value never closes"
                place = self.place(name, width, tokens.count(start, at) // max(1, width), f"line {tokens.line(at)}")
                raise InputError(f"{place}: {cause}")
        return tokens.only(self.spans.get(name, [])).signed()


def _grid(tokens: Tokens) -> Array:
    """Its squares, or none."""
    listed = b"-0" in tokens.shape or re.fullmatch(_ONE_LIST, tokens.shape)
    text = tokens.text if tokens.text.strip(b",;\t\n") else re.sub(rb"(?m)[,;\t]|(?<=.)$", b".", tokens.text)  # blank
    if listed or not (drawing := find_drawing(text, True, b"QX*1")):
        return np.empty((0, 0))
    squares, _, lines, _ = drawing
    if len(squares) != (n := squares.shape[1]) or (n == 1 and len(tokens.text.strip(b"\n")) > 1):
        cause = f"goes on after {n} rows" if n > 1 else "has free squares that cannot be counted; draw each as a dot"
        raise InputError(f"line {lines[min(n, len(lines) - 1)]}: the grid {cause}")
    for line, header in enumerate(tokens.text.lower().split(b"\n")[: lines[0] - 1], 1):
        labels = re.findall(rb"\w++", header)
        runs = [b"%d" % label for label in range(1, len(labels) + 1)], [b"%c" % label for label in range(97, 123)]
        if n != len(labels) > 2 and any(labels == run[: len(labels)] for run in runs):
            raise InputError(f"line {line}: {len(labels)} columns are labelled, but the grid has {n} rows")
    for row, column in np.argwhere(~np.isin(squares, list(b"QX*._-0" + b"1" * (ord("Q") not in squares))))[:1]:
        stray = chr(squares[row, column]).lower()
        raise InputError(f"line {lines[row]}: {stray!r} is not a square; use Q (preset), x (blocked) or . (free)")
    return squares


def _presets(tokens: Tokens, span: Span, usual_base: int | None) -> tuple[int, Array]:
    """The length and the 0-based queens of a list whose empty rows hold -1, 0 or a blank such as `_`."""
    listed = tokens.only([span])
    if not _LIST.fullmatch(listed.shape) or re.match(rb"\s*+-?\d[ \t,;]++-?\d.*+\s++-?\d", listed.shape):
        raise tokens.error(span[0], "expected one list of whole numbers, with -1 or _ for an empty row")
    entries, values = np.array(re.findall(_ENTRY, listed.shape)), listed.signed()
    n, rows = len(entries), np.flatnonzero(np.isin(entries, [b"0", b"-0"]))
    empty = 0 if len(rows) == n and -1 not in values and (np.count_nonzero(values == 0) > 1 or n in values) else -1
    if len(rows) == n and empty and 0 in values and -1 not in values:
        raise tokens.error(span[0], "the 0 could be a column or an empty row; count from 0, with -1 for an empty row")
    base = 1 if not empty else 0 if -1 in values or 0 in values else 1 if n in values or not rows.size else usual_base
    if base is None:
        raise tokens.error(span[0], "these columns could count from 0 or from 1; mark empty rows with -1, or with 0")
    for index in np.flatnonzero((values != empty) & ((values < base) | (values >= n + base)))[:1].tolist():
        cause = f"{values[index]} is off a board of n = {n}: use {base} to {n - 1 + base}"
        raise InputError(f"{listed.where(index)}: {cause}")
    return n, np.column_stack([rows, values - base])[values != empty]
