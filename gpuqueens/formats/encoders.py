"""The bytes of each output format. docs/formats.md describes them, and they are a promise."""

import io

import numpy as np

from gpuqueens.core.arrays import Array, column_type
from gpuqueens.formats import digits

_CHUNK = 1 << 15  # queens at a time, so that temporaries stay in cache


def npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    """NumPy pads it so that the first axis can grow in place."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


class Encoder:
    """A file is `head`, then every board in pieces, then `tail`."""

    def __init__(self, n: int, base: int, count: int | None) -> None:
        self.n, self.base, self.count = n, base, count
        self.chunk = _CHUNK
        self._cells = digits.cells_for(n - 1 + base)

    def head(self, count: int) -> bytes:
        """The start of a file of `count` boards. Its length does not depend on the count."""
        return b""

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        """Several whole boards, or part of one: `columns[0, 0]` is row `top` of that board number."""
        raise NotImplementedError

    def tail(self) -> bytes:
        return b""

    def size(self) -> int:
        """The least bytes that one solution takes, on average."""
        return digits.total_digits(self.n - 1 + self.base) + 1 - self.base + self.n

    def _list(self, columns: Array, top: int, before: bytes, after: bytes) -> Array:
        count, width = columns.shape
        cells = np.empty((count, width * self._cells + 2), np.uint32)
        digits.spell(columns + self.base, b",", cells[:, 1:-1].reshape(count, width, self._cells))
        ends = top + width == self.n
        cells[:, 0] = digits.cell(before if top == 0 else b"")
        cells[:, -1] = digits.cell(after if ends else b"")
        if ends:
            cells.view(np.uint8)[:, -5] = ord("]")  # in place of the last comma
        return cells


class BareList(Encoder):
    def piece(self, columns: Array, board: int, top: int) -> bytes:
        return digits.squeeze(self._list(columns, top, b"[", b""))


class List(Encoder):
    def size(self) -> int:
        return super().size() + 2

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        return digits.squeeze(self._list(columns, top, b"[", b"\n"))


class Json(Encoder):
    def size(self) -> int:
        return super().size() + (1 if self.count is None else 3)

    def head(self, count: int) -> bytes:
        key = '"board":' if self.count is None else '"boards":[\n'
        return f'{{"n":{self.n},"base":{self.base},{key}'.encode()

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        text = digits.squeeze(self._list(columns, top, b",\n[", b""))
        return text[2:] if board == top == 0 else text

    def tail(self) -> bytes:
        return b"}\n" if self.count is None else b"\n]}\n"


class Lines(Encoder):
    def piece(self, columns: Array, board: int, top: int) -> bytes:
        cells = np.empty((*columns.shape, self._cells), np.uint32)
        digits.spell(columns + self.base, b"\n", cells)
        return digits.squeeze(cells)


class Csv(Encoder):
    def head(self, count: int) -> bytes:
        return b"row,column\n" if self.count is None else b"board,row,column\n"

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        count, width = columns.shape
        board, top = board + self.base, top + self.base
        lead = 0 if self.count is None else digits.cells_for(board + count)
        cells = np.empty((count, width, lead + 2 * self._cells), np.uint32)
        if lead:
            digits.spell(np.arange(board, board + count)[:, None], b",", cells[..., :lead])
        digits.spell(np.arange(top, top + width, dtype=column_type(self.n)), b",", cells[..., lead : -self._cells])
        digits.spell(columns + self.base, b"\n", cells[..., -self._cells :])
        return digits.squeeze(cells)

    def size(self) -> int:
        """Each queen has its board's number too, and nine tenths of those are nearly as long as the largest."""
        return 2 * super().size() + (0 if self.count is None else self.n * max(2, len(str(min(self.count, 10**9)))))


class Grid(Encoder):
    def __init__(self, n: int, base: int, count: int | None) -> None:
        super().__init__(n, base, count)
        self.chunk = max(1, 8 * _CHUNK // n)

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        count, width = columns.shape
        text = np.empty((count, 1 + width * 2 * self.n), np.uint8)
        text[:, 0] = ord("\n")  # the blank line between boards
        text[:, 1:] = np.frombuffer((b". " * (self.n - 1) + b".\n") * width, np.uint8)
        np.put_along_axis(text, 1 + 2 * (np.arange(width) * self.n + columns), ord("Q"), axis=1)
        return text.ravel()[int(board == 0 or top > 0) :].tobytes()

    def size(self) -> int:
        return 2 * self.n * self.n


class Npy(Encoder):
    def __init__(self, n: int, base: int, count: int | None) -> None:
        super().__init__(n, base, count)
        self.chunk = 8 * _CHUNK
        self._type = np.dtype(column_type(n)).newbyteorder("<")

    def head(self, count: int) -> bytes:
        return npy_header(self._type.str, (self.n,) if self.count is None else (count, self.n))

    def piece(self, columns: Array, board: int, top: int) -> bytes:
        return columns.astype(self._type, copy=False).tobytes()

    def size(self) -> int:
        return self._type.itemsize * self.n


ENCODERS: dict[str, type[Encoder]] = {
    "list": List,
    "lines": Lines,
    "grid": Grid,
    "json": Json,
    "csv": Csv,
    "npy": Npy,
}
