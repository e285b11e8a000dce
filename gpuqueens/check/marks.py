"""Verifies one large board a band of rows at a time, in under half a byte a queen. `kernels/verify.h` is the twin.

Each queen marks a bit for her column and one for each of her diagonals, and no bit may be marked twice. The diagonals
are numbered `row + column` and `row + (n - 1 - column)`, so no row can reach one with a lower number than its own. Each
kind of diagonal therefore needs only a ring buffer of n bits plus one band, which is cleared behind the rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuqueens.check.conflicts import lines_of
from gpuqueens.check.fingerprint import fingerprints
from gpuqueens.core.arrays import Array, column_type, slices
from gpuqueens.core.ticks import standing_at, tick

FINGERPRINT, OFF_BOARD, REPEATS = range(3)  # the tallies
MOST_BUCKETS = 256
MOST_REPEATS = 1 << 16  # the most repeated marks that are listed

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache


def default_height(n: int) -> int:
    return min(max(n // 64, min(n // 32, 1 << 18), 32), 1 << 30)


def fitted(columns: Array, n: int) -> Array:
    """The columns as a contiguous array of the type for n. A value that is off the board stays off the board."""
    if columns.dtype != column_type(n):
        columns = np.minimum(columns.astype(np.uint64), np.uint64(n))
    return np.require(columns, column_type(n), ["C", "A"])


def _whole_words(bits: int) -> int:
    return -(-bits // 512) * 512


class Marks:
    """The marks of one board, whose index in its output is `place`.

    This class works on NumPy. The other back ends override the methods that touch the bits.
    """

    def __init__(self, n: int, place: int = 0, height: int | None = None) -> None:
        self.n, self.height, self.rows = n, height or default_height(n), 0
        self.first_ring, self.ring = _whole_words(n), _whole_words(n + self.height + 128)
        self.shift = ((n - 1) // MOST_BUCKETS).bit_length()
        self.bits = self._zeros((self.first_ring + 2 * self.ring) // 32, np.uint32)
        self.tallies, self.repeats = self._zeros(3, np.uint64), self._zeros(MOST_REPEATS, np.uint64)
        self._first_place, self._tallied = place * n, [0, 0, 0]
        self._repeated: list[Array] = []

    @staticmethod
    def bytes_needed(n: int, height: int | None, row_bytes: int) -> int:
        height = height or default_height(n)
        return (3 * n + 2 * height) // 8 + row_bytes * height + 8 * MOST_REPEATS + 1024

    @property
    def sound(self) -> bool:
        """Whether all the queens so far are on the board, and none attacks another."""
        return not (self._tallied[OFF_BOARD] or self._tallied[REPEATS])

    @property
    def fingerprint(self) -> int:
        return self._tallied[FINGERPRINT]

    @property
    def all_listed(self) -> bool:
        return self._tallied[REPEATS] <= MOST_REPEATS

    def repeated(self) -> Array:
        """The line of each queen that was not the first on that line, for up to MOST_REPEATS queens.

        All three kinds of line are in one numbering; see `conflicts.FIRST_LINES`.
        """
        return np.concatenate([np.empty(0, np.int64), *self._repeated])

    def add(self, columns: Any) -> None:
        """Marks the queens of the next rows, however many there are. On the host, they may be of any integer type."""
        size = columns.shape[0]
        if self.rows + size > self.n:
            raise ValueError(f"a board of n = {self.n} has no room for {size} rows after {self.rows}")
        for band in slices(size, self.height):
            chunk, top, listed = self._fitted(columns[band]), self.rows, self._tallied[REPEATS]
            with standing_at(band.start / size):
                tick()
                self._mark(chunk, (self._first_place + top) % 2**64, top % self.ring)
            self.rows += chunk.shape[0]
            self._forget(top // 32, self.rows // 32)
            self._tallied = self._fetch(self.tallies).tolist()
            if listed < (end := min(self._tallied[REPEATS], MOST_REPEATS)):
                self._repeated.append(self._lines(self._fetch(self.repeats[listed:end]).astype(np.int64), top))

    def struct(self) -> dict[str, Any]:
        names = ("bits", "tallies", "repeats", "n", "first_ring", "ring", "shift")
        return {name: getattr(self, name) for name in names} | {"most_repeats": MOST_REPEATS}

    def _forget(self, first: int, end: int) -> None:
        """Clears the words of the diagonals that later rows cannot reach."""
        size = self.ring // 32
        while first < end:
            start = first % size
            count = min(end - first, size - start)
            for ring in (self.first_ring // 32, self.first_ring // 32 + size):
                self._clear(self.bits[ring + start : ring + start + count])
            first += count

    def _lines(self, places: Array, top: int) -> Array:
        """Converts the indices of marks, in the band that begins at row `top`, to the numbering of `repeated`."""
        kinds, offsets = np.divmod(places - self.first_ring, self.ring)
        return np.where(kinds < 0, places, (1 + 2 * kinds) * self.n + top + (offsets - top) % self.ring)

    def _fitted(self, columns: Array) -> Any:
        return fitted(columns, self.n)

    def _zeros(self, size: int, dtype: DTypeLike) -> Any:
        return np.zeros(size, dtype)

    def _clear(self, words: Any) -> None:
        words[:] = 0

    def _fetch(self, array: Any) -> Array:
        return np.asarray(array)

    def _mark(self, columns: Any, place: int, ring_offset: int) -> None:
        """Marks one band, by adding bits. Adding to a bit that is set carries, so then too few bits end up set.

        Only in that case is the band taken back, and marked again by the slower way that lists the repeats.
        """
        self.tallies[:1] += fingerprints(columns[None], place)
        marks = self.bits.view(np.uint8)
        marked = self._count()
        for lines in self._lines_of(columns, ring_offset):
            np.add.at(marks, *_bytes_and_masks(lines))
            marked += len(lines)
        if columns.max() >= self.n:
            self.tallies[OFF_BOARD] += np.uint64(np.count_nonzero(columns >= self.n))
        if self._count() != marked:
            for lines in self._lines_of(columns, ring_offset):
                np.subtract.at(marks, *_bytes_and_masks(lines))
            for lines in self._lines_of(columns, ring_offset):
                self._mark_and_list(np.sort(lines))

    def _count(self) -> int:
        words, count = self.bits.view(np.uint64), 0
        for chunk in slices(len(words), 1 << 18):
            tick()
            count += int(np.bitwise_count(words[chunk]).sum(dtype=np.uint32))
        return count

    def _lines_of(self, columns: Array, ring_offset: int) -> Iterator[Array]:
        """Yields the indices of the marks of the queens that are on the board, a chunk at a time."""
        n, ring = self.n, self.ring
        index_type: Any = np.uint32 if self.first_ring + 2 * ring <= 2**32 else np.uint64
        for chunk in slices(len(columns), _CHUNK):
            tick()
            own = columns[chunk].astype(index_type, copy=False)
            rows = np.arange(ring_offset + chunk.start, ring_offset + chunk.start + len(own), dtype=index_type)
            if not (inside := columns[chunk] < n).all():
                own, rows = own[inside], rows[inside]
            yield own
            for first, kind in ((self.first_ring, "antidiagonal"), (self.first_ring + ring, "diagonal")):
                lines = lines_of(kind, rows, own, n)
                np.minimum(lines, lines - index_type(ring), out=lines)  # modulo the ring
                lines += index_type(first)
                yield lines

    def _mark_and_list(self, lines: Array) -> None:
        """Marks these lines, which must be sorted, and lists those that were marked already."""
        marks, (places, masks) = self.bits.view(np.uint8), _bytes_and_masks(lines)
        repeated = marks[places] & masks != 0
        repeated[1:] |= lines[1:] == lines[:-1]
        listed = self.repeats[int(self.tallies[REPEATS]) :][: np.count_nonzero(repeated)]
        listed[:] = lines[repeated][: len(listed)]
        self.tallies[REPEATS] += np.uint64(np.count_nonzero(repeated))
        np.add.at(marks, places, masks * ~repeated)


def _bytes_and_masks(lines: Array) -> tuple[Array, Array]:
    return (lines >> 3).astype(np.intp), np.uint8(1) << (lines.astype(np.uint8) & np.uint8(7))
