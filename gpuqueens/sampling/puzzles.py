"""Makes completion puzzles from solutions, by taking queens away in a random order, and measures them."""

import numpy as np

from gpuqueens.backends.protocol import Brancher
from gpuqueens.core.arrays import Array, Boards, slices
from gpuqueens.exact.complete import Exploration
from gpuqueens.exact.completions import EMPTY, PlainBoard
from gpuqueens.method import rng
from gpuqueens.method.branching import bit_of

UNKNOWN = -1  # in an array, a number of completions or a difficulty that is not known
MOST_ROUNDS = 1024  # of the complete search on one puzzle, which is about a quarter of a million steps

_MOST_MOVES = 24  # that are tried to make one puzzle unsolvable
SHIFT_PURPOSE = _MOST_MOVES + 1  # for `random_bits`, after the order of removal and those moves


def random_bits(seed: int, numbers: Array, purpose: int, size: int) -> Array:
    """`size` random 64-bit numbers for each unit. Each purpose, from 0 up, has its own."""
    keys = rng.restart_keys(seed, numbers, np.array([-2 - purpose]))
    return rng.draw(keys[:, None], np.arange(size), rng.PICK)


def removal_orders(seed: int, numbers: Array, n: int) -> Array:
    """A uniformly random order of the rows for each board number."""
    return random_bits(seed, numbers, 0, n).argsort(axis=1)


def with_presets(solutions: Boards, orders: Array, presets: int) -> Array:
    puzzles = solutions.astype(np.int32)
    np.put_along_axis(puzzles, orders[:, presets:], EMPTY, axis=1)
    return puzzles


def thinned(board: PlainBoard, brancher: Brancher, solutions: Boards, orders: Array, fewest: int) -> Array:
    """Takes away only queens that the rest imply, so each puzzle keeps exactly one completion.

    Each keeps `fewest` queens, or more if no other can go. A queen that cannot go never can later, with fewer others,
    so one pass is enough.
    """
    puzzles = solutions.astype(np.int32)
    for some in slices(len(puzzles), board.stacks // 4):
        group, queens = puzzles[some], np.full(len(puzzles[some]), board.n)
        for rows in orders[some].T:
            trying = np.flatnonzero(queens > fewest)
            if len(trying):
                going = trying[~_has_another(board, brancher, group[trying], rows[trying])]
                group[going, rows[going]] = EMPTY
                queens[going] -= 1
    return puzzles


def _has_another(board: PlainBoard, brancher: Brancher, puzzles: Array, rows: Array) -> Array:
    """Whether each puzzle has a solution with the queen of that row elsewhere. It changes `puzzles`."""
    index = np.arange(len(puzzles))
    moved = board.n * rows + puzzles[index, rows]
    puzzles[index, rows] = EMPTY
    roots = board.roots(puzzles)
    roots[index, moved >> 6] &= ~bit_of(moved)
    spare = min(board.stacks - len(puzzles), 512)
    search = Exploration(board.tables, brancher, index.astype(np.uint64), spare=spare, roots=roots)
    another = np.zeros(len(puzzles), bool)
    while not search.finished:
        another[search.play(1, first_only=True).searches] = True
    return another


def spoilt(board: PlainBoard, brancher: Brancher, puzzles: Array, seed: int, numbers: Array) -> tuple[Array, Array]:
    """Moves one preset after another to a random unattacked square, until the complete search finds no completion.

    Returns the puzzles, which have as many presets as before, and whether each is proven unsolvable.
    """
    n, puzzles, is_proven = board.n, puzzles.copy(), np.zeros(len(puzzles), bool)
    for move in range(1, _MOST_MOVES + 1):
        for some in slices(
            len(trying := np.flatnonzero(~is_proven & (puzzles != EMPTY).any(axis=1))), (1 << 20) // n**2
        ):
            places = trying[some]
            group, index = puzzles[places], np.arange(len(places))
            bits = random_bits(seed, numbers[places], move, n + n * n) | np.uint64(1)
            group[index, (bits[:, :n] * (group != EMPTY)).argmax(axis=1)] = EMPTY
            is_open = np.unpackbits(board.roots(group).astype("<u8").view(np.uint8), axis=1, bitorder="little")[
                :, : n * n
            ]
            rows, columns = np.divmod((bits[:, n:] * (is_open & (group == EMPTY).repeat(n, axis=1))).argmax(axis=1), n)
            group[index, rows] = columns
            found = board.examine(board.roots(group), brancher, 0, MOST_ROUNDS)
            puzzles[places], is_proven[places] = group, found.is_exhausted & (found.solutions == 0)
    return puzzles, is_proven


def measured(board: PlainBoard, brancher: Brancher, roots: Array, most: int) -> tuple[Array, Array]:
    """The number of completions of each, where that is at most `most`; and its difficulty.

    The difficulty is the number of dead ends that the complete search meets for each completion, rounded up. That is
    about how many wrong guesses it takes to find one. With no completion, it is all the dead ends of the proof.
    """
    found = board.examine(roots, brancher, most, MOST_ROUNDS)
    completions = np.where(found.is_exhausted & (found.solutions <= most), found.solutions, UNKNOWN)
    return completions, -(-found.dead_ends // np.maximum(1, found.solutions))
