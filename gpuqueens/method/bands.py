"""Bands: how a large plain board is made a few rows at a time, in little memory. `kernels/bands.h` is the twin.

The rows are cut into bands, and the columns into zones. Every row of a band is placed before any row of the next, so a
finished band can be verified, written and forgotten. All that outlives it is a bit for each free column and for each
taken diagonal. A band depends only on those bits and on its key, so stored bands are a checkpoint.

A band's rows are shuffled and dealt out to the zones, so any row can get any column. Each zone places its rows
greedily, as `kernels/place.h` describes. A zone is a little wider than a band is high. Two zones that are not
neighbours therefore share no diagonal within a band, and can be placed at the same time.

The zones do not get equal shares. Evenly spread queens would use up the long diagonals, and leave no safe square in the
corners of the last band. So the corners and the centre get fewer queens, and the middles of the edges more, which is
also the shape of a typical solution (Michael Simkin, "The number of n-queens configurations", 2021). No diagonal then
has more than four chances in five of being taken.

A change to any value here changes the boards that a seed gives, so raise SEARCH_VERSION with it.
"""

import dataclasses
import functools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method import plans, rng
from gpuqueens.method.words import word_count

_LEAST_FRAME = 1 << 20  # rows; a smaller frame would save little memory, and would have to slide often
_ZONE_MARGIN = 128  # columns; a probe reads whole words of memory, a little past the diagonals that it needs


def band_count(n: int) -> int:
    """More bands take less memory and give more zones. Fewer give each zone more rows, and so fuller rounds."""
    if n <= plans.LARGEST_SINGLE_BAND:
        return 1
    wanted = min(max(16, math.isqrt(n) // 128), 64 if n < 2**29 else 128 if n < 2**32 else 256)
    return 1 << max(wanted, n >> 29).bit_length() - 1


@dataclass(frozen=True, eq=False)
class Bands:
    """The plan of a board of several bands."""

    n: int
    count: int  # even, and at least 4
    frame_bands: int  # the number of bands in a frame, which is the range of rows whose diagonals have a bit
    last: plans.Descent  # the limits of placing, and of the repair among the last band's rows

    @classmethod
    def of(cls, n: int, count: int, frame_bands: int | None = None, **limits: Any) -> "Bands":
        height = _height(n, count)
        if count > 4 and 32 * (word_count(n) // (count - 2) - 1) < height + _ZONE_MARGIN:
            raise ValueError(f"the zones of n = {n} are too narrow for {count} bands")
        frame_bands = frame_bands or min(count, max(1, count // 16, _LEAST_FRAME // height))
        return cls(n, count, frame_bands, dataclasses.replace(plans.descent(n - (count - 1) * height), **limits))

    @cached_property
    def height(self) -> int:
        """The rows in a band. The last band may have a few less."""
        return _height(self.n, self.count)

    def rows(self, band: int) -> range:
        return range(band * self.height, min(self.n, (band + 1) * self.height))

    @property
    def zones(self) -> int:
        return self.count - 2

    @property
    def words(self) -> int:
        return word_count(self.n)

    @property
    def wide_words(self) -> int:
        """The number of words with 32 columns. They come first, and the others have 31."""
        return self.n - 31 * self.words

    def first_columns(self, words: Array) -> Array:
        firsts: Array = 31 * words + np.minimum(words, self.wide_words)
        return firsts

    @cached_property
    def zone_words(self) -> Array:
        """The first word of each zone, and the end of the last."""
        return np.array([zone * self.words // self.zones for zone in range(self.zones + 1)], np.int64)

    @cached_property
    def shares(self) -> Array:
        """For each band, where each zone's rows begin in the band's shuffle, and then its height."""
        n = self.n
        rows = np.array([min(n, band * self.height) for band in range(self.count + 1)], object)
        columns = self.first_columns(self.zone_words).astype(object)
        # The number of queens above each row and left of each column. Python's integers make it exact on any machine.
        queens = (2 * np.outer(rows, columns) - np.outer(_surplus(rows, n), _surplus(columns, n))) // (2 * n)
        shares: Array = np.diff(queens, axis=0).astype(np.uint32)
        return shares

    # Half of the diagonals are out of reach at any time. So only the diagonals that cross a frame of a few bands have a
    # bit. When the bands reach the bottom of the frame, the frame moves down and the bits are shifted to match.

    @cached_property
    def frame(self) -> int:
        """The number of rows in a frame."""
        return self.frame_bands * self.height

    @property
    def set_words(self) -> int:
        """The 32-bit words that hold the frame's diagonals of one kind, with padding for a probe of the last one."""
        return (self.n + self.frame) // 32 + 2

    @property
    def first_difference(self) -> int:
        """The bit of the difference diagonal through column 0 of the frame's top row. The sums start at bit 0."""
        return 32 * self.set_words + self.frame - 1

    def offset(self, band: int) -> int:
        """The number of rows from the top of the frame to the top of this band."""
        return band * self.height % self.frame

    @property
    def crowded_room(self) -> int:
        return 2 * self.last.suspect_capacity + 8


def _height(n: int, count: int) -> int:
    return -(-n // (32 * count)) * 32


def _surplus(lines: Array, n: int) -> Array:
    """n times the integral of g(x) = 1 - 30 x^2 (1 - x)^2 up to x = lines / n. The density is 1 - g(x) g(y) / 2."""
    surplus: Array = lines - lines**3 * (10 * n * n - 15 * n * lines + 6 * lines * lines) // n**4
    return surplus


@functools.lru_cache(4)
def bands(n: int) -> Bands:
    return Bands.of(n, band_count(n))


def band_keys(seed: int, number: int, restart: int, count: int) -> list[int]:
    """The key of each band of board `number`, for this restart."""
    key = rng.restart_keys(seed, np.array([number]), np.array([restart]))
    keys: list[int] = rng.draw(key, np.arange(count), rng.BAND).tolist()
    return keys
