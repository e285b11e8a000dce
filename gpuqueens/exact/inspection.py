"""Finds what follows from a problem without any search: faulty preset queens, lines with no square, forced queens.

It runs on the host, so all back ends agree.
"""

import numpy as np

from gpuqueens.core.arrays import Array, slices
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, with_queens
from gpuqueens.core.ticks import tick
from gpuqueens.method.diagonals import diagonals_of
from gpuqueens.method.free_space import FreeSpace

_PROBES = 1 << 16  # squares tried at a time
_NONE = -1


def inspected(problem: Problem) -> FreeSpace:
    """Raises Stop if the preset queens attack each other, or stand where no queen may."""
    rows, columns = problem.queens.T
    if pair := _attacking_pair(problem.queens):
        raise _impossible(f"the preset queens at {pair} attack each other")
    space = FreeSpace(problem)
    for fault, mask in (
        ("a blocked square", space.is_blocked(rows, columns)),
        ("an excluded diagonal", np.isin(rows + columns, problem.excluded_sums)),
        ("an excluded diagonal", np.isin(rows - columns, problem.excluded_differences)),
    ):
        if mask.any():
            raise _impossible(f"the preset queen at {_named(problem.queens[mask.argmax()])} stands on {fault}")
    return space


def with_forced_queens(space: FreeSpace) -> FreeSpace:
    """Presets a queen wherever a row or column has one square left, until none has. Raises Stop if a line has none.

    Each line watches two of its usable squares, and looks for another only when it loses one, like the watched literals
    of a SAT solver.
    """
    n, size, forced = space.n, len(space.rows), list[Array]()
    filled = np.zeros((2, size), bool)  # rows, then columns
    watched = np.full((2, 2, size), _NONE, np.int64)
    tried = np.zeros((2, size), np.int64)
    attacked = np.zeros((2, 2 * n), bool)  # by forced queens

    def usable(side: int, lines: Array, crossing: Array) -> Array:
        found = space.crosses(side, lines, crossing)
        if forced:
            rows, columns = (each.astype(np.int64) for each in space.squares_at(side, lines, crossing))
            sums, differences = diagonals_of(rows, columns, n - 1)
            found &= ~(filled[1 - side][crossing] | attacked[0][sums] | attacked[1][differences])
        return found

    def look_further(side: int, lines: Array, into: Array) -> None:
        width = 1
        while len(lines := lines[tried[side][lines] < size]):
            tick()
            attempts = tried[side][lines] + np.arange(width)[:, None]
            crossing = space.probe_order(lines, attempts)
            hits = usable(side, lines, crossing) & (attempts < size)
            first, hit = hits.argmax(axis=0), hits.any(axis=0)
            tried[side][lines] += np.where(hit, first + 1, width)
            into[lines[hit]] = crossing[first[hit], hit]
            lines = lines[~hit]
            width = min(size, 4 * width, max(1, _PROBES // max(1, len(lines))))

    while True:
        singles = []
        for side, name in enumerate(("row", "column")):
            unfilled = np.flatnonzero(~filled[side])
            for lines in (unfilled[chunk] for chunk in _growing(len(unfilled))):
                for slot in watched[side]:
                    lost = lines[(slot[lines] == _NONE) | ~usable(side, lines, slot[lines])] if forced else lines
                    slot[lost] = _NONE
                    look_further(side, lost, slot)
                best, worst = watched[side][:, lines].max(axis=0), watched[side][:, lines].min(axis=0)
                if (best == _NONE).any():
                    number = (space.rows, space.columns)[side][lines[best.argmin()]]
                    after = " once the forced queens are placed" if forced else ""
                    raise _impossible(f"{name} {int(number) + 1} has no square left{after}")
                singles.append(np.column_stack([lines, best])[worst == _NONE][:, :: 1 - 2 * side])
        if not sum(map(len, singles)):
            return FreeSpace(with_queens(space.problem, np.concatenate(forced))) if forced else space
        places = np.unique(np.concatenate(singles), axis=0)
        queens = np.column_stack(space.squares_at(0, *places.T)).astype(np.int64)
        if pair := _attacking_pair(queens):
            raise _impossible(f"queens are forced onto {pair}, which attack each other")
        forced.append(queens)
        filled[0][places[:, 0]] = filled[1][places[:, 1]] = True
        sums, differences = diagonals_of(queens[:, 0], queens[:, 1], n - 1)
        attacked[0][sums] = attacked[1][differences] = True


def _growing(size: int) -> list[slice]:
    """Slices of range(size), small ones first, so that a large board with no usable square is refuted early."""
    early = [slice(0, 16), slice(16, 256)] if size > 4096 else []
    return [*early, *(slice(max(chunk.start, 256 if early else 0), chunk.stop) for chunk in slices(size, _PROBES))]


def _attacking_pair(queens: Array) -> str | None:
    rows, columns = queens.T
    for lines in (rows, columns, rows + columns, rows - columns):
        tick()
        # Numbers whose low 32 bits differ are different, and 32-bit numbers sort in half the time.
        if all((np.diff(np.sort(lines.astype(kind))) == 0).any() for kind in (np.int32, np.int64)):
            order = np.argsort(lines, kind="stable")
            first = int((np.diff(lines[order]) == 0).argmax())
            return f"{_named(queens[order[first]])} and {_named(queens[order[first + 1]])}"
    return None


def _named(square: Array) -> str:
    return f"({square[0] + 1}, {square[1] + 1})"


def _impossible(reason: str) -> Stop:
    return Stop("impossible", f"{reason} (counting from 1)", "inspection")
