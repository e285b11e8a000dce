"""Finds large plain boards a band of rows at a time, and lets no band leave unverified.

A band never changes once it is placed, so it can be verified, written and forgotten while the next is searched. All
that later bands need is which columns and diagonals are taken. `method/bands.py` says how a band is placed.
"""

import contextlib
import functools
from collections.abc import Callable, Generator
from typing import NamedTuple, Self

import numpy as np

from gpuqueens.backends.bands import BandPlacer
from gpuqueens.backends.protocol import Backend, BackendArray
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError, OutOfMemoryError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.ticks import standing_at, tick
from gpuqueens.method.bands import Bands, band_keys, bands
from gpuqueens.search.sizing import free_on_both_sides, require_memory
from gpuqueens.search.spec import BoardPiece, BoardPieces, BoardSpec
from gpuqueens.search.stream import BoardWork, Source, StoredBands, ahead

_OVERLAPPED_ROWS = 1 << 19  # a lower band is made in less time than it takes to hand it to another thread
_LARGEST_SIDE_BY_SIDE = 1 << 24  # a larger board has enough zones to keep a back end busy alone
_SIDE_BY_SIDE_BYTES = 16  # for each queen of such a board, while it is made and while it waits for its turn
_MOST_RESTARTS = 64  # of one band; a sound back end hardly ever needs one


class _Placed(NamedTuple):
    band: int
    columns: BackendArray
    restarts: int
    swaps: int


class BandSearch(Source):
    """Its pieces are bands. Raises UnavailableError at once if the board cannot fit."""

    in_bands = True

    @classmethod
    def for_work(cls, work: BoardWork, count: int, backend: Backend, clock: Clock) -> Self:
        on_host, whole = work.on_host and work.needs_boards, work.whole and work.needs_boards
        return cls(work.spec, backend, clock, on_host, whole, count, work.stored_bands)

    def __init__(
        self,
        spec: BoardSpec,
        backend: Backend,
        clock: Clock,
        on_host: bool = True,
        whole: bool = True,
        count: int = 1,
        stored: StoredBands | None = None,
        plan: Bands | None = None,
    ) -> None:
        """`on_host` and `whole` say how the caller will hold the boards, and `count` about how many it wants."""
        require_memory(spec, backend, on_host, whole)
        super().__init__(spec, backend, clock)
        self._plan, self._stored, self._whole = plan or bands(spec.problem.n), stored, whole
        self._queues = 1
        if count > 1 and spec.problem.n <= _LARGEST_SIDE_BY_SIDE:
            queues, each = backend.side_by_side()
            room = free_on_both_sides(backend) // (_SIDE_BY_SIDE_BYTES * spec.problem.n)
            if min(count, room, spec.batch or queues) >= queues:
                self._queues, self.backend = queues, each

    def queues(self, count: int) -> int:
        return self._queues

    def piece_size(self, count: int) -> int:
        return 1

    def may_overlap(self, count: int) -> bool:
        """A caller that waits for whole boards has nothing to do meanwhile, unless it must copy them."""
        idle = self._whole and self.backend.memory.on_host
        return self.backend.searcher.overlaps and self._plan.height >= _OVERLAPPED_ROWS and not idle

    def find(self, first: int, count: int) -> BoardPieces:
        try:
            yield from self._board(first)
        except MemoryError:
            raise OutOfMemoryError.during(self._plan.n, self.backend.name) from None

    def _board(self, number: int) -> BoardPieces:
        plan, backend, clock = self._plan, self.backend, self.clock
        with clock.phase("compile"):
            placer, marks = backend.searcher.band_placer(plan), backend.verifier.marks(plan.n, number, plan.height)
        adopted = 0
        with clock.phase("resume"):
            for stored in self._stored(number) if self._stored else ():
                columns = backend.memory.from_host(stored)
                with standing_at(adopted / plan.count):
                    marks.add(columns)
                    if marks.sound:
                        placer.adopt(adopted, columns)
                adopted += 1
            if not marks.sound or (adopted and not placer.can_go_on(adopted)):
                raise InputError(f"the stored bands of board {number} are not this job's; delete them and run again")
        backend.memory.wait()  # before another thread's queue uses the placer
        placed = self._placed(placer, number, adopted)
        if backend.searcher.overlaps_verifier and (plan.height >= _OVERLAPPED_ROWS or not backend.memory.on_host):
            # Boards side by side share the clock, and one that fails must not cancel those before it.
            placed = ahead(placed, clock.stop if self._queues == 1 else lambda: None, backend.memory.own_queue)
        with contextlib.closing(placed):
            for band, columns, restarts, swaps in placed:
                with clock.phase("verify"), standing_at(band / plan.count):
                    marks.add(columns)
                if not marks.sound:
                    raise self.withheld(number)
                rows = plan.rows(band)
                yield BoardPiece(
                    np.array([number]),
                    columns.reshape((1, len(rows))),
                    np.array([restarts]),
                    np.array([swaps]),
                    fingerprints=np.array([marks.fingerprint if rows.stop == plan.n else 0], np.uint64),
                    top=rows.start,
                    below=plan.n - rows.stop,
                )
                del columns  # or they would stay in memory beside the next

    def _placed(self, placer: BandPlacer, number: int, first: int) -> Generator[_Placed, None, None]:
        keys = functools.cache(functools.partial(band_keys, self.spec.seed, number, count=self._plan.count))
        for band in range(first, self._plan.count):
            yield self._restarted(placer, band, keys)

    def _restarted(self, placer: BandPlacer, band: int, keys: Callable[[int], list[int]]) -> _Placed:
        """The band's lowest restart that is not stuck."""
        most = int(min(self.spec.restart_limit - 1, _MOST_RESTARTS))
        with self.clock.phase("search"), standing_at(band / self._plan.count):
            for restart in range(most + 1):
                tick()
                if found := placer.place(band, keys(restart)[band]):
                    return _Placed(band, found[0], restart, found[1])
        raise Stop("gave_up", f"the limit of {most} restarts was reached", restarts=most)
