"""The chance of a queen on each square of a large problem, by belief propagation: a reference that samples nothing.

A square lies on four lines. A row or a column holds exactly one queen, and a diagonal at most one. Each line tells
each of its squares the odds that the rest of the line leaves for it, until these messages settle. Two lines meet in
one square at most, so the result is close where short loops matter little: on a large board whose tight lines, if
any, seldom compete for the same squares. It shares no code with the product.
"""

import numpy as np


def usable_squares(problem):
    """An (n, n) array, in which a preset queen's row has only her square."""
    rows, columns = np.indices((problem.n, problem.n))
    usable = ~np.isin(rows + columns, problem.excluded_sums) & ~np.isin(rows - columns, problem.excluded_differences)
    usable[tuple(problem.blocked.T)] = False
    for row, column in problem.queens:
        usable[row] = np.arange(problem.n) == column
    return usable


def chances(problem, tolerance=1e-4):
    """An (n, n) array whose rows and columns each add up to 1."""
    n = problem.n
    rows, columns = np.nonzero(usable_squares(problem))
    # The line of each square, and the weight of that line's having no queen. A weight above 0 keeps odds finite.
    families = [(rows + columns, 1), (rows - columns + n, 1), (columns, 1e-12), (rows, 1e-12)]
    messages, odds = np.ones((4, len(rows))), np.full(len(rows), 1 / n)
    messages[3] = odds
    for _ in range(2000):
        before = odds / (1 + odds)
        for message, (lines, empty) in zip(messages, families, strict=True):
            others = odds / message
            message[:] = 1 / (empty + (np.bincount(lines, others)[lines] - others))
            odds = others * message
        if np.bincount(rows, abs(odds / (1 + odds) - before)).max() < tolerance:
            found = np.zeros((n, n))
            found[rows, columns] = odds / (1 + odds)
            return found
    raise RuntimeError("the messages did not settle")


def chances_of_few_rows(problem):
    """The same for the only rows with blocked squares, where those are few and compete for their columns.

    It lists every way to place these rows. Each way is as likely as a plain board is to have those queens.
    """
    usable, plain = usable_squares(problem), chances(type(problem)(problem.n))
    ways = [[]]
    for row in np.unique(problem.blocked[:, 0]):
        squares = [(row, column) for column in np.flatnonzero(usable[row])]
        ways = [[*way, new] for way in ways for new in squares if not any(_attack(new, old) for old in way)]
    found = np.zeros(plain.shape)
    for way in ways:
        squares = tuple(np.transpose(way))
        found[squares] += (plain[squares] * problem.n).prod()
    return found / found.sum(axis=1).max()


def _attack(a, b):
    return abs(a[1] - b[1]) in (0, abs(a[0] - b[0]))
