"""Finds large plain boards a band at a time, and lets no band leave unverified."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.bands import BandPlacer
from gpuqueens.backends.protocol import Backend, BackendArray
from gpuqueens.core import memory
from gpuqueens.core.arrays import Boards, Tick
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError, OutOfMemoryError
from gpuqueens.core.outcome import Stop
from gpuqueens.method.bands import Bands, band_keys, bands
from gpuqueens.search.job import Block, Blocks, Job
from gpuqueens.search.search import withheld
from gpuqueens.search.sizing import require_memory
from gpuqueens.search.stream import ahead

StoredBands = Callable[[int], Iterable[Boards]]
"""Gives the first bands of a board, by its number, as an earlier run left them. It never gives the last."""

_OVERLAPPED_ROWS = 1 << 19  # a lower band is made in less time than it takes to hand it to another thread
_LARGEST_SIDE_BY_SIDE = 1 << 24  # a larger board has enough zones to keep a back end busy alone
_SIDE_BY_SIDE_BYTES = 16  # for each queen of such a board, while it is made and while it waits for its turn
_MOST_RESTARTS = 64  # of one band; a sound back end hardly ever needs one


class _Placed(NamedTuple):
    band: int
    columns: BackendArray
    restarts: int
    swaps: int


class BandSearch:
    """A `stream.Source`, whose blocks are bands. Raises UnavailableError at once if the board cannot fit."""

    predictable, in_bands = False, True

    def __init__(
        self,
        job: Job,
        backend: Backend,
        clock: Clock,
        on_host: bool = True,
        whole: bool = True,
        count: int = 1,
        stored: StoredBands | None = None,
        plan: Bands | None = None,
    ) -> None:
        """`on_host` and `whole` say how the caller will hold the boards, and `count` about how many it wants."""
        require_memory(job, backend, on_host, whole)
        self.job, self.backend, self.clock = job, backend, clock
        self._plan, self._stored, self._whole = plan or bands(job.problem.n), stored, whole
        self._queues = 1
        if count > 1 and job.problem.n <= _LARGEST_SIDE_BY_SIDE:
            queues, each = backend.side_by_side()
            room = min(backend.memory.free_bytes(), memory.host_free_bytes()) // (_SIDE_BY_SIDE_BYTES * job.problem.n)
            if min(count, room, job.batch or queues) >= queues:
                self._queues, self.backend = queues, each

    def queues(self, count: int) -> int:
        return self._queues

    def block_size(self, count: int) -> int:
        return 1

    def may_overlap(self, count: int) -> bool:
        """A caller that waits for whole boards has nothing to do meanwhile, unless it must copy them."""
        idle = self._whole and self.backend.memory.on_host
        return self.backend.searcher.overlaps and self._plan.height >= _OVERLAPPED_ROWS and not idle

    def find(self, first: int, count: int) -> Blocks:
        try:
            yield from self._board(first)
        except MemoryError:
            raise OutOfMemoryError.during(self._plan.n, self.backend.name) from None

    def _board(self, number: int) -> Blocks:
        plan, backend, clock = self._plan, self.backend, self.clock
        with clock.phase("compile"):
            placer, marks = backend.searcher.band_placer(plan), backend.verifier.marks(plan.n, number, plan.height)
        adopted = 0
        with clock.phase("resume") as tick:
            for stored in self._stored(number) if self._stored else ():
                columns, within = backend.memory.from_host(stored), _at(tick, adopted / plan.count)
                marks.add(columns, within)
                if marks.sound:
                    placer.adopt(adopted, columns, within)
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
                with clock.phase("verify") as tick:
                    marks.add(columns, _at(tick, band / plan.count))
                if not marks.sound:
                    raise withheld(number, self.job, backend)
                rows = plan.rows(band)
                yield Block(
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
        keys = functools.cache(functools.partial(band_keys, self.job.seed, number, count=self._plan.count))
        for band in range(first, self._plan.count):
            yield self._restarted(placer, band, keys)

    def _restarted(self, placer: BandPlacer, band: int, keys: Callable[[int], list[int]]) -> _Placed:
        """The band's lowest restart that is not stuck."""
        most = int(min(self.job.restart_limit - 1, _MOST_RESTARTS))
        with self.clock.phase("search") as tick:
            within = _at(tick, band / self._plan.count)
            for restart in range(most + 1):
                within(0.0)
                if found := placer.place(band, keys(restart)[band], within):
                    return _Placed(band, found[0], restart, found[1])
        raise Stop("gave_up", f"the limit of {most} restarts was reached", restarts=most)


def _at(tick: Tick, done: float) -> Tick:
    """A band is too small a part of the board for its own progress to count."""
    return lambda fraction: tick(done)
