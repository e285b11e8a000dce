"""What is asked of a reader, and what it returns: the boards in a file, and how the file was understood."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gpuqueens.check.validity import valid_boards
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError

MAX_GRID = 4096  # the largest n of a text grid or 0/1 matrix, whose size grows as n squared
LEAST_MEANT = 4  # fewer queens than this, beside other things, may be an accident of the words
MIXED_SIZES = "the boards of a file must all have one size, so mend this one, or give each size a file of its own"
Layout = Literal["chess", "unlabelled"] | None  # with row 1 at the bottom, or drawn with no row labels, or neither
Where = Callable[[int], str]  # says where a file's i-th value stands, such as "line 3, number 2"


class NoBoard(InputError):
    """There is nothing here that looks like a board, not even a damaged one."""


class Request(NamedTuple):
    """What is known before parsing: from flags, or because the file declares it."""

    format: str = "auto"
    base: int | None = None
    field: str | None = None
    field_flag: str = "--field"  # the option that gives it
    n: int | None = None
    # Answers to puzzles keep their values that are off the board. A problem may have empty rows and blocked squares.
    purpose: Literal["boards", "answers", "problem"] = "boards"
    constrained: bool = False  # the verdict depends on which solution this is
    listed: bool = False  # each line of numbers is known to be a board of its own


class LooseQueens(NamedTuple):
    """Queens as three 0-based int64 arrays, sorted by board, row and column."""

    boards: Array
    rows: Array
    columns: Array


@dataclass(frozen=True, eq=False)
class Reading:
    """`count` boards of size `n`, all 0-based.

    `columns` holds, in order, those with one queen in every row, and may be memory-mapped. The
    others are in `loose`, and `regular` then says which are which.
    """

    form: str  # for people: "1-based list"
    n: int
    count: int
    base: int  # the number that the file gives its first row, column and board
    columns: Array
    loose: LooseQueens | None = None
    regular: Array | None = None
    many: bool = False  # a file of many boards, even if it holds just one
    lettered: bool = False  # it names squares as chess does
    layout: Layout = None
    upside_down: bool = False  # turned for drawing, so that its first row is the one with the highest number
    blocked: Array | None = None  # of a problem, as (row, column) pairs
    field: str | None = None  # of the file's records, if it has any
    labels: Array | None = None  # the file's own board numbers, if it has any
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        form = f"{self.form} in the field {self.field!r}" if self.field else self.form
        return f"{form}, {self.count} boards of n = {self.n}" if self.count > 1 else f"{form}, n = {self.n}"

    def is_valid(self) -> bool:
        """Whether every board is a solution."""
        return self.loose is None and bool(valid_boards(self.columns).all())

    def queens(self) -> LooseQueens:
        """Those of all its boards."""
        numbers = np.arange(self.count) if self.regular is None else np.flatnonzero(self.regular)
        rows = np.arange(self.columns.size) % self.n
        regular = np.stack([np.repeat(numbers, self.n), rows, self.columns.ravel().astype(np.int64)])
        queens = regular if self.loose is None else np.hstack([regular, np.stack(self.loose)])
        return LooseQueens(*queens[:, queens[0].argsort(kind="stable")])

    def board(self, index: int) -> Array | LooseQueens:
        """One board: `column[row]` if it has one queen in every row."""
        if self.loose is None or self.regular is None:
            return np.asarray(self.columns[index])
        if self.regular[index]:
            return np.asarray(self.columns[np.count_nonzero(self.regular[:index])])
        low, high = np.searchsorted(self.loose.boards, [index, index + 1])
        return LooseQueens(np.zeros(high - low, np.int64), self.loose.rows[low:high], self.loose.columns[low:high])

    def numbers(self, indices: Array) -> list[int]:
        """What the file calls these boards."""
        return list((indices + self.base if self.labels is None else self.labels[indices]).tolist())

    def square(self, row: int, column: int) -> str:
        """What the file calls a square."""
        return ("{1}{0}" if self.lettered else "({0}, {1})").format(self.row(row), self.column(column))

    def row(self, row: int) -> int:
        return (self.n - 1 - row if self.upside_down else row) + self.base

    def column(self, column: int) -> str:
        return chr(ord("a") + column) if self.lettered else str(column + self.base)


def require_size(reading: Reading, n: int | None, request: Request) -> None:
    """`n` is the size that the file itself states, if it does."""
    if n not in (None, reading.n) and request.purpose == "problem":
        raise InputError(f"the file gives two sizes, {min(n or 0, reading.n)} and {max(n or 0, reading.n)}")
    if n not in (None, reading.n) and request.format == "auto":
        advice = "mend the file, or give --input-format to go by the board alone"
        raise InputError(f"the file says n = {n}, but it reads as: {reading}; {advice}")


def in_doubt(place: str, first: Reading, second: Reading, advice: str) -> InputError:
    """The refusal of a file that has two likely readings."""
    one, other = (f"{'valid' if each.is_valid() else 'invalid'} ({each})" for each in (first, second))
    return InputError(f"{place}: this reads as {one}, and also as {other}; {advice}")


def from_queens(
    boards: Array | None, rows: Array, columns: Array, *, form: str, n: int, count: int, base: int
) -> Reading:
    """Boards from 0-based queens in any order. Takes memory for the queens alone, whatever n is."""
    boards = np.broadcast_to(np.int64(0), rows.shape) if boards is None else boards
    if len(rows) == count * n:
        table = np.full((count, n), n, np.uint32)
        table[boards, rows] = columns
        if table.max() < n:
            return Reading(form, n, count, base, table, many=count > 1)
    order = np.lexsort((columns, rows, boards))
    boards, rows, columns = (part[order].astype(np.int64) for part in (boards, rows, columns))
    regular = np.bincount(boards, minlength=count) == n
    regular[boards[1:][(boards[1:] == boards[:-1]) & (rows[1:] == rows[:-1])]] = False
    kept = regular[boards]
    loose = LooseQueens(boards[~kept], rows[~kept], columns[~kept])
    table = columns[kept].astype(np.uint32).reshape(-1, n)
    return Reading(form, n, count, base, table, loose, regular, many=count > 1)
