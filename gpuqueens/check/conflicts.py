"""Counts attacking pairs exactly, and finds the first few, in linear time."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpuqueens.core.arrays import Array, column_type, slices
from gpuqueens.core.ticks import tick

KINDS = ("row", "column", "diagonal", "antidiagonal")
EXAMPLES = 5
# Where all the lines of a board share one numbering, each kind begins at this multiple of n.
FIRST_LINES = {"column": 0, "antidiagonal": 1, "diagonal": 3}

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache
_LEAST_WINDOW = 1 << 18  # lines counted in one pass
_FEW_PASSES = 1 << 24  # up to this n, time counts for more than memory


class Attack(NamedTuple):
    """Two queens that attack each other, each as a 0-based (row, column)."""

    first: tuple[int, int]
    second: tuple[int, int]
    kind: str
    """row, column, diagonal (row - column is the same) or antidiagonal (row + column is)."""


Conflicts = tuple[dict[str, int], tuple[Attack, ...]]
# A function that yields the columns of a board, band by band from the top, each time that it is called.
BandReader = Callable[[], Iterable[Array]]
"""Gives the columns of a board from the top down, each time that it is called."""


def lines_of(kind: str, rows: Array, columns: Array, n: int) -> Array:
    """The number, below 2n, of each queen's line of this kind; broadcasts.

    This is the one numbering of the verifier, and `lines_of` in `kernels/verify.h` is its twin.
    """
    if kind == "diagonal":
        return np.asarray(rows + (n - 1) - columns)
    if kind == "antidiagonal":
        return rows + columns
    return rows if kind == "row" else columns


def _pairs(counts: Array) -> int:
    total = 0
    for start in range(0, len(counts), _CHUNK):
        chunk = counts[start : start + _CHUNK].astype(np.uint64)
        if chunk.sum() >> np.uint64(32):  # their squares might not fit
            chunk = chunk.astype(object)
        total += int((chunk * (chunk - 1)).sum()) // 2
    return total


def _first(attacks: list[Attack]) -> tuple[Attack, ...]:
    """The first few attacks, by row. Those in a row or column come before those on a diagonal, as the plainer fault."""
    return tuple(sorted(set(attacks), key=lambda attack: (attack.kind in KINDS[2:], attack))[:EXAMPLES])


def _scan(n: int, bands: BandReader, kind: str) -> Iterator[tuple[int, Array, Array]]:
    """Yields the first row, the columns and the lines of each chunk of queens."""
    top = 0
    for band in bands():
        for chunk in slices(len(band), _CHUNK):
            columns = band[chunk].astype(np.int64)
            yield top, band[chunk], lines_of(kind, np.arange(top, top + len(columns)), columns, n)
            top += len(columns)


def board_conflicts(board: Array) -> Conflicts:
    """The attacking pairs of one board by kind, and the first few of them."""
    return scanned_conflicts(len(board), lambda: [board])


def scanned_conflicts(n: int, bands: BandReader) -> Conflicts:
    """Like `board_conflicts`, for a board that can be read many times but need not fit memory.

    Counters for every line would take 8 bytes a queen, so each pass counts one window of the lines. That takes 4/3
    bytes a queen, or half as much on a large board.
    """
    counter = column_type(n)
    window = max(-(-n // 3) if n <= _FEW_PASSES else -(-2 * n // (3 * counter().itemsize)), min(_LEAST_WINDOW, 2 * n))
    passes = [(kind, low) for kind in KINDS[1:] for low in range(0, n if kind == "column" else 2 * n, window)]
    totals = dict.fromkeys(KINDS, 0)
    suspects: dict[str, list[tuple[int, int]]] = {kind: [] for kind in KINDS[1:]}
    counts = np.empty(window, counter)
    for done, (kind, low) in enumerate(passes):
        counts[:] = 0
        for top, _, lines in _scan(n, bands, kind):
            tick((done + top / n) / len(passes))
            lines -= low
            np.add.at(counts, lines.take(np.flatnonzero(lines.view(np.uint64) < window)), counter(1))
        if pairs := _pairs(counts):
            totals[kind] += pairs
            suspects[kind] += _first_attacked(_scan(n, bands, kind), low, counts)
    attacks = []
    for kind, found in suspects.items():
        for queens in _first_on_lines(_scan(n, bands, kind), {line for _, line in sorted(found)[: 2 * EXAMPLES]}):
            attacks += [Attack(a, b, kind) for a, b in itertools.combinations(queens, 2)]
    return totals, _first(attacks)


def _first_attacked(scan: Iterator[tuple[int, Array, Array]], low: int, counts: Array) -> list[tuple[int, int]]:
    """The (row, line) of the first queens on this window's crowded lines: enough to find the first EXAMPLES pairs."""
    found: list[tuple[int, int]] = []
    for top, _, lines in scan:
        inside = np.flatnonzero((lines - low).view(np.uint64) < len(counts))
        crowded = inside[counts[lines[inside] - low] > 1][: 2 * EXAMPLES]
        found += zip((top + crowded).tolist(), lines[crowded].tolist(), strict=True)
        if len(found) >= 2 * EXAMPLES:
            break
    return found


def _first_on_lines(scan: Iterator[tuple[int, Array, Array]], wanted: set[int]) -> list[list[tuple[int, int]]]:
    queens: dict[int, list[tuple[int, int]]] = {line: [] for line in wanted}
    for top, columns, lines in scan if wanted else ():
        for line, found in queens.items():
            places = np.flatnonzero(lines == line)[: EXAMPLES + 1 - len(found)]
            found += zip((top + places).tolist(), columns[places].tolist(), strict=True)
    return list(queens.values())


def queens_on_lines(kind: str, boards: Array, counted: Array | None = None) -> Array:
    """A (k, 2n) array that counts the queens on each line of one kind, for a (k, n) int64 array of boards.

    If `counted` is given, only the queens where that mask is true are counted.
    """
    count, n = boards.shape
    lines = np.arange(count)[:, None] * (2 * n) + lines_of(kind, np.arange(n), boards, n)
    return np.bincount(lines.ravel() if counted is None else lines[counted], minlength=2 * n * count).reshape(-1, 2 * n)


def batch_totals(boards: Array) -> dict[str, int]:
    """The attacking pairs by kind, summed over a (k, n) array of boards that is small enough to copy."""
    columns = boards.astype(np.int64)
    return {"row": 0} | {kind: _pairs(queens_on_lines(kind, columns).ravel()) for kind in KINDS[1:]}


def _runs(*keys: Array) -> tuple[Array, Array, Array]:
    """A stable order that brings equal keys together, and each group's start and size in it."""
    order = np.lexsort(keys)
    new = np.arange(len(order)) == 0
    for key in keys:
        new[1:] |= np.diff(key[order]) != 0
    starts = np.flatnonzero(new)
    return order, starts, np.diff(starts, append=len(order))


def loose_conflicts(boards: Array, rows: Array, columns: Array, n: int) -> Conflicts:
    """Like `board_conflicts`, for sorted queens that may stand anywhere on their boards.

    Two queens on one square count as one pair, which shares a row.
    """
    doubled = _pairs(_runs(columns, rows, boards)[2])
    totals, attacks = {}, []
    for kind in KINDS:
        order, starts, sizes = _runs(lines_of(kind, rows, columns, n), boards)
        totals[kind] = _pairs(sizes) - (0 if kind == "row" else doubled)
        crowded = np.flatnonzero(sizes > 1)
        for group in crowded[np.argsort(order[starts[crowded]])[:EXAMPLES]]:
            members = order[starts[group] :][: min(sizes[group], EXAMPLES + 1)]
            queens = zip(rows[members].tolist(), columns[members].tolist(), strict=True)
            attacks += [Attack(a, b, kind) for a, b in itertools.combinations(queens, 2) if a != b or kind == "row"]
    return totals, _first(attacks)
