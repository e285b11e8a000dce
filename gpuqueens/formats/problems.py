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
_VALUES = (  # a number, a list, and pairs as in [[1, 2], [3, 4]], [| 1, 2 | 3, 4 |] or array2d(..., [1, 2, 3, 4])
    rb"\s*+(?:-?0$)?",
    rb"\s*+(?:\(?\s*+\[(?:\s*+-?0\s*+(?:,|(?=\])))*+(\s*+\]\s*+\)?$)?)?",
    rb"\s*+(?:(?:\[\|(?:%s(?:\|(?!\]))?)*+|\(\s*+\[(?:%s)*+|\[(?:\s*+\[%s\]\s*+,?)*+)(\s*+\|?\]\s*+\)?$)?)?" % ((_TWO,) * 3),
)
_LIST = re.compile(rb"[\s(]*+(\[)?(?:\s*+(?:%s)\s*+[,;]?)++\s*+(?(1)\])[\s);]*+" % _ENTRY)
_ONE_LIST = rb"(?:.*?[a-z]{3}.*+|\n)*+[ \t]*+(?:\[(?=.*0)[\s0_,]++\]|0[ \t0,;]++)\s*+"  # below any title
_TELLING = rb'(?i)\b(?:(?:init|blocks|blocked|diags|excluded_\w++)"?\s*+(?:[=:]|be)\s*+[\[(]|block(?:ed)?\(0|m = 0;\srow)'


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
                board = len(queens) + len(blocked) == n * n or np.array_equal(blocked[:, 0], range(n * (not queens.size)))
                return None if board else problem
            peaceful = all(len(set((queens @ line).tolist())) == len(queens) for line in ((1, 0), (0, 1), (1, 1), (1, -1)))
            return problem if unfilled or (peaceful and len(queens) < n - 1) else None
    return None


def _parse(text: bytes, expected: int | None = None, first_diagonals: int | None = None) -> Problem:
    tokens = tokenize(re.sub(rb"#const |(?:\$|```|#).*+", b"", uncommented(text)))
    fields = _Fields(tokens)
    if first_diagonals is not None and "diags" not in fields.spans:
        raise InputError("--first-diagonals is for a CSPLib file with a list `diags`, and this has none")
    drawn, lists = fields.drawn, [_presets(tokens, span, usual) for span, usual in fields.lists]
    sizes = {size for size, _ in lists} | set(fields.numbers("n", 0).tolist()) | ({len(drawn)} - {0})
    sizes |= {int(fields.numbers(name, 1).max()) for name in _SIZE_FACTS if name in fields.spans}
    if len(sizes) > 1 or (not sizes and expected is None):
        raise InputError(f"the file gives two sizes, {min(sizes)} and {max(sizes)}" if sizes else "the file gives no n; add it, or give N")
    if expected not in (None, n := board_size(sizes.pop() if sizes else expected)):
        raise InputError(f"the file's n is {n}, which disagrees with n = {expected}")
    usual = int(not (fields.json and "blocks" in fields.spans))  # PyCSP3 counts from 0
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
    claims = [(key, *fields.numbers(key, 0), of) for key, of in (("numdiags", "diags"), ("m", "row")) if key in fields.spans]
    claims += [("the length of row", len(row), "col"), ("--first-diagonals", first_diagonals, "diags")]
    for key, count, of in claims:
        size = len({"diags": diagonals, "row": row, "col": col}[of])
        if count not in (None, size) and not (key.startswith("--") and 0 <= count < size):
            raise InputError(f"{key} is {count}, but {of} lists {size}")
    lines, kinds = diagonals[:first_diagonals].T
    queens = [listed("init", 2, 0), *(listed(name, 2) for name in ("queens", "q", *_PAIR_FACTS[:2]))]
    blocked = [np.hstack([row, col]), *(listed(name, 2) for name in ("blocks", "blocked", *_PAIR_FACTS[2:]))]
    return Problem(
        n,
        queens=np.vstack([*queens, *(part for _, part in lists), np.argwhere(np.isin(drawn, list(b"Q1")))]),
        blocked=np.vstack([*blocked, np.argwhere(np.isin(drawn, list(b"X*")))]),
        excluded_sums=np.append(lines[kinds == 1], listed("excluded_sums", 1, 2 * base, 0, 2 * n - 2)),
        excluded_differences=np.append(lines[kinds == 0] - (n - 1), listed("excluded_differences", 1, 0, 1 - n)),
    )


class _Fields:
    """A file's assignments, JSON keys and facts, each of which reaches up to the next; or its grid, or its list."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.json, shape = tokens, tokens.text.lstrip().startswith(b"{"), tokens.shape
        self.spans: dict[str, list[Span]] = {}  # a fact's name ends in a bracket
        self.lists: list[tuple[Span, int | None]] = []  # partly filled, with the base that their language uses
        try:
            json.loads(tokens.text if self.json else "{}")
        except (RecursionError, ValueError) as error:
            raise InputError(f"not JSON: {error}") from None
        statements = list(_STATEMENT.finditer(shape))
        plain = not self.json and not any(re.match(rb"\s*+[\[(]", shape[m.end() : m.end() + 99]) for m in statements)
        self.drawn, end = _grid(tokens) if plain else np.empty((0, 0)), len(shape)
        if plain and (bare := re.search(rb"(?m)^[ \t]*+[\[(]?\s*+(?:%s)[\s,;]++(?:%s)" % (_ENTRY, _ENTRY), shape)):
            end = end if self.drawn.size else bare.start()
            self.lists += [((end, len(shape)), None)] * (not self.drawn.size)
        if not (statements or self.lists or self.drawn.size or self.json):
            raise InputError("found no problem: expected `n = 8`, facts, JSON, a grid of Q, x and ., or a list")
        if statements and not plain and (title := re.search(rb"[\[\]]", shape[: statements[0].start()])):
            raise tokens.error(title.start(), "this list has no name")
        for match, stop in zip(statements, [*(match.start() for match in statements[1:]), end], strict=False):
            name = match[match.lastindex or 0].lower().decode(errors="replace") + "(" * (match[0] == match[2])
            value = shape[match.end() : shape.find(b"\n", match.end()) if self.drawn.size else stop].rstrip(b";,.} \t\n")
            fact = rb"\( *+-?0 *+, *+-?0 *+\)" if name in _PAIR_FACTS else rb"\( *+(?:0\.\.)?0 *+\)" * (name in _SIZE_FACTS)
            span = (match.end(), match.end() + len(value))
            if self.drawn.size and name != "n":
                continue  # part of a title
            if name[-1:] == "(" and not re.fullmatch(fact, value):
                text = quote(tokens.spell(match.start(), stop))
                raise tokens.error(span[0], f"{text} is not a fact such as board(8), queen(1,2) or block(1,2)")
            if not fact and (name in self.spans or name not in _KEYS.split(", ")):
                cause = f"{name} is set twice" if name in self.spans else f"unknown key {name!r}; the keys are {_KEYS}"
                raise tokens.error(span[0], cause)
            if name in ("q", "queens") and _LIST.fullmatch(value):
                self.lists.append((span, None if self.json else 1))
            else:
                self.spans.setdefault(name, []).append(span)

    def place(self, name: str, width: int, index: int, offset: int | None = None) -> str:
        part = self.tokens.only(self.spans[name])
        line = part.where(index * width).partition(",")[0] if offset is None else f"line {self.tokens.line(offset)}"
        return f"{line}, {name.rstrip('(')}" + f"[{index}]" * (self.json and width > 0)

    def numbers(self, name: str, width: int) -> Array:
        """All in a number (width 0), a list (1) or pairs (2)."""
        for start, end in self.spans.get(name, []) if name[-1] != "(" else ():
            good = re.compile(_VALUES[width]).match(self.tokens.shape, start, end)
            at = end - len(self.tokens.shape[good.end() if good else start : end].lstrip())
            if at < end or not (good and (good[1] if width else good[0].strip())):
                kind = ("a whole number", "a list of whole numbers", "a pair such as [1, 2]")[width]
                cause = f"{quote(self.tokens.spell(at, end))} is not {kind}" if at < end or not width else "the list never closes"
                raise InputError(f"{self.place(name, width, self.tokens.count(start, at) // max(1, width), at)}: {cause}")
        return self.tokens.only(self.spans.get(name, [])).signed()


def _grid(tokens: Tokens) -> Array:
    """Its squares, or none."""
    listed = b"-0" in tokens.shape or re.fullmatch(_ONE_LIST, tokens.shape)
    if listed or not (drawing := find_drawing(tokens.text, True, b"QX*1")):
        return np.empty((0, 0))
    squares, _, lines, _ = drawing
    if len(squares) != (n := squares.shape[1]) or (n == 1 and len(tokens.text.strip(b"\n")) > 1):
        cause = f"goes on after {n} rows" if n > 1 else "has free squares that cannot be counted; draw each as a dot"
        raise InputError(f"line {lines[min(n, len(lines) - 1)]}: the grid {cause}")
    for row, column in np.argwhere(~np.isin(squares, list(b"QX*._-0" + b"1" * (ord("Q") not in squares))))[:1]:
        stray = chr(squares[row, column]).lower()
        raise InputError(f"line {lines[row]}: {stray!r} is not a square; use Q (preset), x (blocked) or . (free)")
    return squares


def _presets(tokens: Tokens, span: Span, usual_base: int | None) -> tuple[int, Array]:
    """The length and the 0-based queens of a list whose empty rows hold -1, 0 or a blank such as `_`."""
    listed = tokens.only([span])
    if not _LIST.fullmatch(listed.shape) or re.search(rb"\A[^\[]*?\d[ \t,;]++-?\d[^\[\n]*+\s++-?\d", listed.shape[:9999]):
        raise tokens.error(span[0], "expected one list of whole numbers, with -1 or _ for an empty row")
    entries, values = np.array(re.findall(_ENTRY, listed.shape)), listed.signed()
    n, rows = len(entries), np.flatnonzero(np.isin(entries, [b"0", b"-0"]))
    empty = 0 if len(rows) == n and -1 not in values and (np.count_nonzero(values == 0) > 1 or n in values) else -1
    base = 1 if not empty else 0 if -1 in values or 0 in values else 1 if n in values or not rows.size else usual_base
    if base is None:
        raise tokens.error(span[0], "these columns could count from 0 or from 1; mark empty rows with -1, or with 0")
    for index in np.flatnonzero((values != empty) & ((values < base) | (values >= n + base)))[:1].tolist():
        raise InputError(f"{listed.where(index)}: {values[index]} is off a board of n = {n}: use {base} to {n - 1 + base}")
    return n, np.column_stack([rows, values - base])[values != empty]
