"""What defines the complete search: its tables, its frames, and one step.

A frame holds the usable squares as a bitset, and for each line (a free row or column) the number left in
it. A lane is a stack of frames. A step looks at the top one:

- If a line has no square, the first such gains weight and the frame is dropped.
- If a line has one, a queen goes there.
- Otherwise it takes the line with the most weight / squares^2, and a random square of it. The frame loses
  that square, and a copy with a queen there goes on top.

A queen's own square stays in the bitset, so a frame whose lines are all filled is a solution.
"""

from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.free_space import FreeSpace, whole_boards

MAX_COMPLETE_ROWS = 128  # a line's number is a byte
FILLED = 0xFFFF  # else a line's entry is 256 * its squares + its number, so that the least names its line


class Tables:
    def __init__(self, space: FreeSpace) -> None:
        self.space, self.rows = space, len(space.rows)
        squares = space.squares
        count = int(squares.starts[-1])
        self.words, self.width = max(1, -(-count // 64)), max(32, 1 << (2 * self.rows - 1).bit_length())
        # A diagonal with one square excludes nothing, so all such share the last mask, which is empty.
        crowded = np.bincount(squares.lines.ravel(), minlength=squares.line_count) > 1
        crowded[: self.rows] = True
        empty = self.rows + int(crowded.sum())
        numbers = np.where(crowded, self.rows + np.cumsum(crowded) - 1, empty)
        own_rows = np.repeat(np.arange(self.rows), np.diff(squares.starts))
        self.lines = np.column_stack([own_rows, *numbers[squares.lines]]).astype(np.uint32)  # the four of each square
        self.masks = np.zeros((empty + 1, self.words), np.uint64)  # the squares of each line
        index = np.arange(count)
        np.bitwise_or.at(self.masks, (self.lines.T, index >> 6), bit_of(index))
        self.masks[empty] = 0

    @property
    def lane_bytes(self) -> int:
        return (self.rows + 1) * (8 * self.words + 2 * self.width)

    def everything(self) -> Array:
        bits: Array = np.bitwise_or.reduce(self.masks[: self.rows])
        return bits

    def left_by(self, squares: Array) -> Array:
        """The bitset that a queen on each of these squares leaves."""
        left: Array = ~np.bitwise_or.reduce(self.masks[self.lines[squares]], axis=-2)
        left[np.arange(len(squares)), squares >> 6] |= bit_of(squares)
        return left

    def entries(self, bitsets: Array) -> Array:
        entries = np.full((len(bitsets), self.width), FILLED, np.uint16)
        for line in range(2 * self.rows):
            entries[:, line] = np.bitwise_count(bitsets & self.masks[line]).sum(axis=1, dtype=np.uint16) << 8 | line
        return entries

    def columns(self, solutions: Array) -> Array:
        """Of the free rows."""
        places = self.lines[set_bits(solutions)[1], 1].reshape(-1, self.rows) - self.rows
        columns: Array = self.space.columns[places]
        return columns

    def boards(self, solutions: Array) -> Boards:
        return whole_boards(self.space, self.columns(solutions))


@dataclass(frozen=True)
class Lanes:
    """A pool of stacks. The frames of lane i are those from `bottom[i]` to before `top[i]`."""

    bitsets: Array  # (lanes, rows + 1, words) uint64
    entries: Array  # (lanes, rows + 1, width) uint16
    bottom: Array  # uint32
    top: Array
    search: Array  # the search that each works for
    bits: Array  # uint64; mixed again for each random choice
    weights: Array  # (searches, width) float32, which stay as they are during a round


@dataclass(frozen=True)
class Round:
    """What each of the lanes that ran has met."""

    dead_ends: Array  # (lanes, width) uint16, by line
    found: Array  # solutions
    solutions: Array  # (lanes, room, words): the first `found` of them. With no room, they are only counted.

    @classmethod
    def empty(cls, tables: Tables, lanes: int, room: int) -> "Round":
        return cls(
            np.zeros((lanes, tables.width), np.uint16),
            np.zeros(lanes, np.uint32),
            np.empty((lanes, room, tables.words), np.uint64),
        )


def bit_of(index: Array) -> Array:
    bits: Array = np.uint64(1) << (index & 63).astype(np.uint64)
    return bits


def set_bits(bitsets: Array) -> tuple[Array, Array]:
    """The line and the bit of each, in order."""
    data = bitsets.astype("<u8", copy=False).view(np.uint8)
    used = np.flatnonzero(data != 0)
    bits = np.flatnonzero(np.unpackbits(data.take(used), bitorder="little").view(bool))
    bits = used.take(bits >> 3) << 3 | bits & 7
    lines = bits // (64 * bitsets.shape[1])
    return lines, bits - lines * (64 * bitsets.shape[1])
