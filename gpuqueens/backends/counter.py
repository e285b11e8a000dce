"""What counting asks of a back end."""

from collections.abc import Iterator
from typing import Protocol

from gpuqueens.core.arrays import Array, Boards
from gpuqueens.method.colours import Splits
from gpuqueens.method.tree import Prefixes


class Counter(Protocol):
    busy_splits: int  # the fewest that keep all of it at work, however large they are

    def join(self, splits: Splits) -> Array:
        """The solutions of each of one or more splits, as uint64."""

    def table_bytes(self, entries: int) -> int:
        """The least memory of its own that `join` needs for tables of this size."""

    def count(self, roots: Prefixes) -> int:
        """The weighted number of leaves of a forest."""

    def complete(self, roots: Prefixes) -> Iterator[Boards]:
        """Every leaf of one tree whose root has a path, as boards in lexicographic order."""
