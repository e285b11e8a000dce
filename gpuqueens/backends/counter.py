"""What counting asks of a back end."""

from collections.abc import Iterator
from typing import Protocol

from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.method.tree import Prefixes


class Counter(Protocol):
    def count(self, roots: Prefixes, tick: Tick) -> int:
        """The weighted number of leaves of a forest."""

    def complete(self, roots: Prefixes, tick: Tick) -> Iterator[Boards]:
        """Every leaf of one tree whose root has a path, as boards in lexicographic order."""
