"""What a parser returns: the boards in a file, and how the file was understood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from gpuqueens.core.arrays import Array

MAX_GRID = 4096  # the largest n of a text grid or 0/1 matrix, whose size grows as n squared
Where = Callable[[int], str]  # says where a file's i-th value stands, such as "line 3, number 2"
Claim = tuple["Reading", list[tuple[int, int]]]  # a parser's reading, and the ascending spans of tokens it explains


class LooseQueens(NamedTuple):
    """Queens as three 0-based int64 arrays, sorted by board, row and column."""

    boards: Array
    rows: Array
    columns: Array


class Rival(NamedTuple):
    """Another way to read the same file, worth a mention if its verdict differs."""

    advice: str
    read: Callable[[], "Reading"]
    remote: bool = True  # so unlikely that it matters only if it turns out to be a solution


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
    notation: Literal["numbers", "chess", "fen"] = "numbers"
    labels: Array | None = None  # the file's own board numbers, if it has any
    notes: tuple[str, ...] = ()
    rivals: tuple[Rival, ...] = ()

    def __str__(self) -> str:
        return f"{self.form}, " + (f"{self.count} boards of " if self.count > 1 else "") + f"n = {self.n}"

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
        return ("({0}, {1})" if self.notation == "numbers" else "{1}{0}").format(self.row(row), self.column(column))

    def row(self, row: int) -> int:
        return self.n - row if self.notation == "fen" else row + self.base

    def column(self, column: int) -> str:
        return str(column + self.base) if self.notation == "numbers" else chr(ord("a") + column)


def noted(reading: Reading, *doubts: str | Rival) -> Reading:
    notes, rivals = [d for d in doubts if isinstance(d, str)], [d for d in doubts if isinstance(d, Rival)]
    return replace(reading, notes=(*reading.notes, *notes), rivals=(*reading.rivals, *rivals))


def from_squares(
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


class Request(NamedTuple):
    """What is known before parsing: from flags, or because the file declares it."""

    format: str = "auto"
    base: int | None = None
    n: int | None = None
    lenient: bool = False  # keep values that are off the board
