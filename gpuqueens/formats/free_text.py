"""Reads the boards of a text. Each finder takes out its own notation, and the numbers that remain are read last.

A verdict needs one reading: nothing that could belong to a board may be left over, and two notations must agree.
"""

import contextlib
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuqueens.core.errors import InputError
from gpuqueens.formats.drawings import find_drawings
from gpuqueens.formats.fields import full_name, only_candidate, row_and_column, suggests_board
from gpuqueens.formats.model import LEAST_MEANT, NoBoard, Reading, Request, in_doubt, require_size
from gpuqueens.formats.named_squares import find_chess_squares, find_fen, find_literals, find_variables
from gpuqueens.formats.numbers import read_numbers
from gpuqueens.formats.pairs import read_pairs
from gpuqueens.formats.prose import labelled_lists
from gpuqueens.formats.tables import BLANK, counts_up
from gpuqueens.formats.text import TAKEN, Text, has_words, plain_text

# Each with the values of --input-format that mean its notation.
_FINDERS = {
    find_drawings: ("grid",),
    find_fen: ("chess",),
    find_variables: ("pairs", "grid"),
    find_chess_squares: ("chess",),
    find_literals: ("grid",),
}
_DECLARED_SIZE = re.compile(r"""(?i)(?<![\w.-])n["']? ?[=:] ?(\d{1,13}+)(?![.,_]\d|[a-z])""")
_MENTIONED_SIZE = re.compile(
    r"""(?i)\b(?:(?:board|size|n|row|col)\((?:\d\.\.)?(\d{1,13})\)|size["']? ?[=:] ?(\d{1,13})"""
    r"|(\d{1,13})[ -](?:queens|element)\b)"
)
_XCSP_VARIABLES = re.compile(r"(?:\b\w++\[\d++\]\s++){3,}+")  # those that the values belong to
_LOOSE_QUEEN = re.compile(  # a queen with two empty squares beside it
    r"(?<!\w)(?:{0}{1}{0}{1}[QX](?!\w)|[QX]{1}{0}{1}{0}|{0}{1}Q{1}{0})".format("[._]", "[ ,;|]{0,3}")
)
_LEFT_OVER = "this could belong to the board, but is written another way than the rest; mend or remove it"
_BLANK_ROW = re.compile(r"(?<![\w.])(?:_|<>|null|None)(?![\w.])")


class _Candidate(NamedTuple):
    reading: Reading
    line: int
    flag: str  # the option that picks it


def read_text(chars: str, request: Request, in_records: tuple[Reading, int] | None = None) -> Reading:
    """`in_records` is what the records of the same file hold, and their first line."""
    text = plain_text(chars)
    declared, mentioned = _sizes(text.uncommented())
    request = request._replace(n=request.n or declared)
    found = [_Candidate(*in_records, "--field")] if in_records else []
    for finder, formats in _FINDERS.items():
        wanted = request.format in ("auto", *formats)
        with contextlib.nullcontext() if wanted else contextlib.suppress(InputError):
            if outcome := finder(text, request._replace(format="auto")):
                reading, line, text = outcome
                found += [_Candidate(reading, line, f"--input-format {formats[0]}")] if wanted else []
        if finder is find_drawings:  # to which # may be a square
            text = text.uncommented()
    if request.format == "auto":
        for queen in text.find(_LOOSE_QUEEN):
            raise text.error(queen.start(), "this looks like a row of a grid, but belongs to none")
    if request.format == "auto" or not (found or request.format == "chess"):
        found += _find_lists(text, request, beside_others=bool(found))
    if not found:
        what = "board" if request.format == "auto" else f"board in the format {request.format!r}"
        raise NoBoard(f"found no {what}; a board is a list such as [2,4,1,3], a grid, pairs or a .npy")
    reading = _agreed(found, request) if request.format == "auto" else found[0].reading
    require_size(reading, declared or (mentioned if reading.n < mentioned != reading.n**2 else None), request)
    return reading


def _sizes(text: Text) -> tuple[int | None, int]:
    """The n that the text declares, and the largest size that it speaks of."""
    if not any(digit in text.chars for digit in "123456789"):
        return None, 0
    declared = {int(match[1]) for match in text.find(_DECLARED_SIZE)} - {0}
    mentioned = [int(match[match.lastindex or 0]) for match in text.find(_MENTIONED_SIZE)]
    return declared.pop() if len(declared) == 1 else None, max(mentioned, default=0)


def _agreed(found: list[_Candidate], request: Request) -> Reading:
    """The first of these readings, if they all give one verdict."""
    if len(found) > 1 and (found[0].reading.n, found[0].reading.form) == (1, "grid"):
        found = found[1:]  # a lone Q is a heading
    first, *others = found
    for other in others:
        queens = first.reading.queens(), other.reading.queens()
        if first.reading.n == other.reading.n and np.array_equal(*queens):
            continue
        for each, (_, rows, _) in zip((first, other), queens, strict=True):
            if len(rows) < LEAST_MEANT:
                raise InputError(f"line {each.line}: {_LEFT_OVER}")
        if request.constrained or request.purpose != "boards" or first.reading.is_valid() != other.reading.is_valid():
            advice = f"the file holds both, so give {first.flag} for the first, or {other.flag} for the second"
            raise in_doubt(f"line {other.line}", first.reading, other.reading, advice)
    return first.reading


def _find_lists(text: Text, request: Request, beside_others: bool) -> list[_Candidate]:
    """The boards that the remaining numbers make. Lists with different labels are like the fields of a record."""
    if request.purpose == "problem":
        text = Text(_BLANK_ROW.sub(str(BLANK), text.chars))
    labelled = {label: each for label, each in labelled_lists(text).items() if _first_digit(each) >= 0}
    lists = {label: each for label, each in labelled.items() if _could_be_board(label, each)}
    if not lists and not beside_others and len(labelled) == 1 and not _is_lone_number(text, *labelled.values()):
        lists = labelled  # a board of n = 1 or 2
    if request.field is not None and (request.field.lower() in lists or len(lists) > 1):
        label = full_name(request.field.lower(), lists)
        lists = {label: lists[label]}
    if not lists:
        return []
    line = min(each.line(_first_digit(each)) for each in lists.values())
    if len(lists) > 1:
        reading = _read_together(lists, request, line)
    else:
        ((label, numbers),) = lists.items()
        reading = read_numbers(numbers, request, "" if label else _heading(text, line))
        reading = replace(reading, field=label) if request.field and label == request.field.lower() else reading
    for names in text.find(_XCSP_VARIABLES):
        order = np.array(re.findall(r"\[(\d{1,18})", names[0]), np.int64)
        if len(order) != reading.n or not counts_up(order):
            raise text.error(names.start(), f"these variables are not those of {reading.n} rows, in order")
    format = "pairs" if "pairs" in reading.form else "boards" if reading.many else "list"
    return [_Candidate(reading, line, f"--input-format {format}")]


def _first_digit(text: Text) -> int:
    return match.start() if (match := re.search(r"\d", text.chars)) else -1


def _could_be_board(label: str, numbers: Text) -> bool:
    """A few numbers alone on their lines, or two behind a word that means no board, are sizes, counts and times."""
    start = _first_digit(numbers)
    counts = [len(re.findall(r"\d+(?:\.\d+)?", line)) for line in numbers.chars[start : start + 4096].split("\n")]
    if label in ("", TAKEN):
        return sum(counts) >= LEAST_MEANT or max(counts) > 1 or bool(re.search(r"\d{16}", numbers.chars))
    return sum(counts) > (1 if suggests_board(label) else 2)


def _is_lone_number(text: Text, numbers: Text) -> bool:
    """Whether it is one digit or two among words, such as the count under `No solution`."""
    return has_words(text.chars) and bool(re.fullmatch(r"\s*+\d\d?(?:\.\d++)?\s*+", numbers.chars))


def _heading(text: Text, line: int) -> str:
    """The nearest line above this one that is no rule."""
    above = text.chars[: 1 << 16].split("\n", line)[: line - 1]
    return next((each for each in reversed(above) if each.strip(" \t,;|=+:-")), "")


def _read_together(lists: dict[str, Text], request: Request, line: int) -> Reading:
    """Lists with several labels: the rows and the columns of a board, or boards that are all solutions."""
    if len(lists) == 2 and (labels := row_and_column(lists)):
        as_written = Request("boards", base=0, purpose="answers")
        rows, columns = (read_numbers(lists[label], as_written).columns for label in labels)
        if rows.shape != columns.shape:
            raise InputError(f"line {line}: there are {rows.size} rows, but {columns.size} columns")
        boards = np.repeat(np.arange(len(rows)) + 1, rows.shape[1]) if len(rows) > 1 else None
        return read_pairs(rows.ravel(), columns.ravel(), boards, request, lambda index: f"line {line}")
    if request.purpose == "boards" and not request.constrained:
        with contextlib.suppress(InputError):
            readings = [read_numbers(each, request) for each in lists.values()]
            if all(reading.is_valid() and reading.n == readings[0].n for reading in readings):
                columns = np.vstack([reading.columns for reading in readings])
                return replace(readings[0], count=len(columns), columns=columns, many=True, labels=None)
    for bare in (lists[label] for label in (TAKEN, "") if label in lists):
        raise bare.error(_first_digit(bare), _LEFT_OVER)
    label = only_candidate(lists, request)
    return replace(read_numbers(lists[label], request), field=label)
