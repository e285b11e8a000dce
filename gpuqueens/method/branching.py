"""The complete search, which finds a solution, counts them all, or proves that there is none.

It is a depth-first search that places forced queens at once, and otherwise branches on the row or column that looks
most likely to fail. Lines gain weight when they cause a dead end, so the search learns where the problem is hard and
goes there first. This is the dom/wdeg heuristic of Boussemart, Hemery, Lecoutre and Sais, with the domain squared. It
is complete because every square of a line is either tried or still on a stack.

This file defines the tables and one step, and `exact/complete.py` runs the rounds. A frame holds the usable squares as
a bitset, and the number of them in each free row and column. A step looks at the top frame of a stack:

- If a line has no square, the first such line gains weight, and the frame is dropped.
- If a line has one square, a queen goes there.
- Otherwise it takes the line with the highest weight / squares^2, and a random square of it. The frame loses
  that square, and a copy of the frame with a queen there goes on top.

A queen's own square stays in the bitset, so a frame whose lines are all filled is a solution.
"""

from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.free_space import FreeSpace, whole_boards

MAX_COMPLETE_ROWS = 128  # so that the number of a row or column fits a byte
# The entry of a line that has its queen. Any other line's entry is 256 * its squares + its number, so the lowest entry
# also tells which line has the fewest squares.
FILLED = 0xFFFF


class Tables:
    """The usable squares of a problem, numbered, with a bitset for each line."""

    def __init__(self, space: FreeSpace) -> None:
        self.space, self.rows = space, len(space.rows)
        squares = space.squares
        count = int(squares.starts[-1])
        self.words, self.width = max(1, -(-count // 64)), max(32, 1 << (2 * self.rows - 1).bit_length())
        # A diagonal with only one square excludes nothing, so all such diagonals share the last mask, which is empty.
        crowded = np.bincount(squares.lines.ravel(), minlength=squares.line_count) > 1
        crowded[: self.rows] = True
        empty = self.rows + int(crowded.sum())
        numbers = np.where(crowded, self.rows + np.cumsum(crowded) - 1, empty)
        own_rows = np.repeat(np.arange(self.rows), np.diff(squares.starts))
        self.lines = np.column_stack([own_rows, *numbers[squares.lines]]).astype(np.uint32)  # each square's four lines
        self.masks = np.zeros((empty + 1, self.words), np.uint64)  # the squares of each line
        index = np.arange(count)
        np.bitwise_or.at(self.masks, (self.lines.T, index >> 6), bit_of(index))
        self.masks[empty] = 0

    @property
    def stack_bytes(self) -> int:
        return (self.rows + 1) * (8 * self.words + 2 * self.width)

    def everything(self) -> Array:
        """The bitset of all usable squares."""
        bits: Array = np.bitwise_or.reduce(self.masks[: self.rows])
        return bits

    def left_by(self, squares: Array) -> Array:
        """For each of these squares, the bitset of the squares that remain if a queen stands there."""
        left: Array = ~np.bitwise_or.reduce(self.masks[self.lines[squares]], axis=-2)
        left[np.arange(len(squares)), squares >> 6] |= bit_of(squares)
        return left

    def entries(self, bitsets: Array) -> Array:
        entries = np.full((len(bitsets), self.width), FILLED, np.uint16)
        for line in range(2 * self.rows):
            entries[:, line] = np.bitwise_count(bitsets & self.masks[line]).sum(axis=1, dtype=np.uint16) << 8 | line
        return entries

    def columns(self, solutions: Array) -> Array:
        """The columns of the free rows in each solution."""
        places = self.lines[set_bits(solutions)[1], 1].reshape(-1, self.rows) - self.rows
        columns: Array = self.space.columns[places]
        return columns

    def boards(self, solutions: Array) -> Boards:
        return whole_boards(self.space, self.columns(solutions))


@dataclass(frozen=True)
class Stacks:
    """A pool of stacks. Stack i holds the frames from `bottom[i]` up to, but not including, `top[i]`."""

    bitsets: Array  # (stacks, rows + 1, words) uint64
    entries: Array  # (stacks, rows + 1, width) uint16
    bottom: Array  # uint32
    top: Array
    search: Array  # the number of the search that each stack belongs to
    bits: Array  # uint64: each stack's random state, which is mixed again for every choice
    weights: Array  # (searches, width) float32: the weight of each line; it does not change during a round


@dataclass(frozen=True)
class Round:
    """The result of a round, for each stack that ran."""

    dead_ends: Array  # (stacks, width) uint16: how many dead ends each line caused
    found: Array  # the number of solutions
    solutions: Array  # (stacks, room, words): the first `found` are valid. If room is 0, solutions are only counted.

    @classmethod
    def empty(cls, tables: Tables, stacks: int, room: int) -> "Round":
        return cls(
            np.zeros((stacks, tables.width), np.uint16),
            np.zeros(stacks, np.uint32),
            np.empty((stacks, room, tables.words), np.uint64),
        )


def bit_of(index: Array) -> Array:
    bits: Array = np.uint64(1) << (index & 63).astype(np.uint64)
    return bits


def set_bits(bitsets: Array) -> tuple[Array, Array]:
    """For every set bit, in order: the index of its bitset, and its position there."""
    data = bitsets.astype("<u8", copy=False).view(np.uint8)
    used = np.flatnonzero(data != 0)
    bits = np.flatnonzero(np.unpackbits(data.take(used), bitorder="little").view(bool))
    bits = used.take(bits >> 3) << 3 | bits & 7
    lines = bits // (64 * bitsets.shape[1])
    return lines, bits - lines * (64 * bitsets.shape[1])
