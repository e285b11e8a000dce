"""Finds numbered boards by min-conflicts local search with restarts, and lets none leave unverified.

A restart places most queens greedily, each on a square that no earlier queen attacks, and repairs the few conflicts
that are left by swapping columns. That works because nearly all of a large board can be placed with no conflict, and
a repair then has many partners to choose from. Repair by fewest conflicts is due to Minton, Johnston, Philips and
Laird, and the greedy placement with swaps to Sosic and Gu. `docs/design.md` describes this form of it.
"""

import functools
from dataclasses import replace
from typing import Self

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import is_plain
from gpuqueens.core.ticks import watched_by
from gpuqueens.method import plans
from gpuqueens.search.restarts import PlacingRestarts
from gpuqueens.search.sizing import BatchSizer, require_memory
from gpuqueens.search.spec import BoardPiece, BoardPieces, BoardSpec
from gpuqueens.search.stream import BoardWork, Source
from gpuqueens.search.wanted import Wanted


class Search(Source):
    """For boards that are a single band. Raises UnavailableError at once if one cannot fit."""

    @classmethod
    def for_work(cls, work: BoardWork, count: int, backend: Backend, clock: Clock) -> Self:
        return cls(work.spec, backend, clock, work.on_host)

    def __init__(self, spec: BoardSpec, backend: Backend, clock: Clock, on_host: bool = True) -> None:
        super().__init__(spec, backend, clock)
        require_memory(spec, backend, on_host)
        self._sizer = BatchSizer(backend, spec.batch)
        self._plan = plans.descent(spec.problem.n, spec.start)
        self._prepared = None
        if not spec.is_plain:
            from gpuqueens.search.prepared import Prepared

            self._prepared = Prepared(spec, backend)
        self._is_predictable = self._prepared is None and spec.start == "greedy"

    def first_size(self, count: int) -> int:
        return count if self._is_predictable else 1

    def queues(self, count: int) -> int:
        """While Python attends to one batch, a GPU works on the next."""
        return 2 if self._is_predictable and not self.backend.memory.on_host and self.may_overlap(count) else 1

    def may_overlap(self, count: int) -> bool:
        several_pieces = self.backend.searcher.overlaps and count > 1 and self.piece_size(count) < count
        return several_pieces and self._sizer.room(self._plan) > 0

    def find(self, first: int, count: int) -> BoardPieces:
        while True:
            wanted = Wanted(first, self.piece_size(count))
            try:
                with self.clock.phase("search"), watched_by(functools.partial(self._show, wanted)):
                    self._look_for(wanted)
                if len(wanted.pending):
                    raise Stop("gave_up", f"the limit of {self.spec.max_restarts} restarts was reached")
            except Stop as stop:
                if wanted.pending[0]:
                    yield self._verified(wanted, limited=False)
                raise stop.after(max(0, wanted.failures - 1), wanted.fewest_conflicts) from None
            except MemoryError:
                self._sizer.halve(self.spec.problem.n, len(wanted.numbers) if len(wanted.numbers) > 1 else None)
            else:
                yield self._verified(wanted, limited=True)
                return

    def piece_size(self, count: int) -> int:
        return self._sizer.fitting(self._plan, count)

    def _show(self, wanted: Wanted, fraction: float) -> None:
        if fewest := wanted.fewest_conflicts:
            self.clock.tick("search", None, f"fewest conflicts {fewest}")
        else:
            self.clock.tick("search", fraction)

    def _look_for(self, wanted: Wanted) -> None:
        spec = self.spec
        restarts = PlacingRestarts(wanted, spec.seed, self.backend.searcher, self._sizer, self.clock)
        if self._prepared is not None:
            from gpuqueens.search.engines import Engines

            Engines(spec, self.backend, self._prepared, wanted, restarts).take_turns()
        else:
            refuse_tiny(spec.problem.n)
            restarts.run(self._plan, spec.restart_limit)

    def _verified(self, wanted: Wanted, limited: bool) -> BoardPiece:
        """Raises UnavailableError unless every board that was found solves the problem."""
        piece, problem, backend = wanted.piece(self.backend.memory), self.spec.problem, self.backend
        with self.clock.phase("verify", limited):
            sound, fingerprints = backend.verifier.check(piece.boards, int(piece.numbers[0]))
            if not is_plain(problem):
                sound &= obeys(problem, backend.memory.to_host(piece.boards))
        if not sound.all():
            raise self.withheld(int(piece.numbers[sound.argmin()]))
        return replace(piece, fingerprints=fingerprints)


def refuse_tiny(n: int) -> None:
    if n in (2, 3):
        raise Stop("impossible", f"every placement of {n} queens has two that attack", "exhaustive")
