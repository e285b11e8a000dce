"""Problems on which uniform boards are hard to draw, at any size. Each depends on its arguments alone."""

import numpy as np

from gpuqueens import Problem


def _confining(n, allowed):
    """Each row in `allowed` may use only its columns there."""
    blocked = np.zeros((n, n), bool)
    for row, columns in allowed.items():
        blocked[row] = ~np.isin(np.arange(n), columns)
    return Problem(n, blocked=np.argwhere(blocked))


def scattered(n, *counts):
    """For each count, that many different lines."""
    random = np.random.default_rng(2)
    return [random.choice(n, count, replace=False) for count in counts]


def corner_or_middle(n):
    """The first row may use only its first or its middle column."""
    return _confining(n, {0: [0, n // 2]})


def tight_rows(n, rows=10, squares=3):
    tight, columns = scattered(n, rows, rows * squares)
    return _confining(n, dict(zip(tight, columns.reshape(rows, squares), strict=True)))


def tight_columns(n):
    """Six columns have five squares each."""
    return Problem(n, blocked=tight_rows(n, 6, 5).blocked[:, ::-1])


def blocked_regions(n):
    """A corner, a block near the centre, and all but a tenth of a band of rows."""
    blocked = np.zeros((n, n), bool)
    blocked[: n // 5, : n // 5] = blocked[2 * n // 5 : n // 2, n // 2 : 3 * n // 4] = True
    blocked[-(n // 100) :, n // 10 :] = True
    return Problem(n, blocked=np.argwhere(blocked))


def excluded_diagonals(n):
    """One in twenty of each direction."""
    sums, differences = scattered(2 * n - 1, n // 10, n // 10)
    return Problem(n, excluded_sums=sums, excluded_differences=differences - (n - 1))


def confined_rows(n, rows=5):
    """A few rows may use only as many columns."""
    tight, columns = scattered(n, rows, rows)
    return _confining(n, dict.fromkeys(tight, columns))


def ring_of_rows(n, rows):
    """Each of some rows has its own column and the next one's. There are two classes of solutions, far apart."""
    random = np.random.default_rng(2)
    while True:  # until the queens of neither class attack each other
        tight, columns = (random.choice(n, rows, replace=False) for _ in range(2))
        classes = np.stack([columns, np.roll(columns, 1)])
        if all(len(set(each + slope * tight)) == rows for each in classes for slope in (1, -1)):
            return _confining(n, dict(zip(tight, classes.T, strict=True)))


def ring_of_groups(n, groups, size):
    """The same with groups of rows and of columns. No line is frozen, but the flow around the ring nearly is."""
    rows, columns = (lines.reshape(groups, size) for lines in scattered(n, groups * size, groups * size))
    return _confining(n, {row: columns[[at - 1, at]] for at, group in enumerate(rows) for row in group})
