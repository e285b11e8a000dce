"""What counting asks of a back end."""

from collections.abc import Iterator
from typing import Protocol

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.colours import Splits
from gpuqueens.method.tree import Prefixes


class Counter(Protocol):
    busy_splits: int  # the fewest splits that keep the whole back end busy, however large they are

    def join(self, splits: Splits) -> Array:
        """The number of solutions of each of one or more splits, as uint64."""

    def table_bytes(self, entries: int) -> int:
        """The least memory that `join` needs for tables with this many entries."""

    def count(self, roots: Prefixes) -> int:
        """The weighted number of leaves of a forest."""

    def complete(self, roots: Prefixes) -> Iterator[Boards]:
        """Yields every leaf of one tree as a board, in lexicographic order. The root must have a path."""
