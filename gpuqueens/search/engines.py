"""The order in which engines try a constrained board. docs/problems.md has `Engines._turns` as a table.

A turn is one engine's share of the work. Engines hand over after fixed amounts of work, never by the clock,
so a seed gives one board on any machine.
"""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arrays import Array, Boards
from gpuqueens.core.outcome import Stop
from gpuqueens.core.ticks import tick, watched_by
from gpuqueens.method import plans, rng
from gpuqueens.search.branching import BranchRunner
from gpuqueens.search.prepared import Prepared
from gpuqueens.search.restarts import PlacingRestarts
from gpuqueens.search.spec import BoardSpec
from gpuqueens.search.tight import TightLines
from gpuqueens.search.wanted import Wanted

DESCENT_RESTARTS = 4
PROVE_RESTARTS = 256
LAST_ROUNDS = 40  # the complete search has had at least this many, before --max-restarts ends a run

Turn = Callable[[], None]
Branching = Callable[[Array], tuple[Array, Boards]]


def shares(turn: int) -> tuple[int, int]:
    """The restarts of the weighted search, and the rounds of the complete one, up to the end of a turn."""
    return min(8**turn, 16 * 2**turn), 8 + 16 * 2**turn


class Engines:
    """The engines that look for the boards of one `Wanted`."""

    def __init__(
        self, spec: BoardSpec, backend: Backend, prepared: Prepared, wanted: Wanted, restarts: PlacingRestarts
    ) -> None:
        self._spec, self._backend = spec, backend
        self._prepared, self._wanted, self._restarts = prepared, wanted, restarts

    def take_turns(self) -> None:
        """Until no board is pending, or the restarts allowed are used up."""
        for turn in self._turns():
            turn()
            if not len(self._wanted.pending):
                return

    def _turns(self) -> Iterator[Turn]:
        spec, prepared, wanted = self._spec, self._prepared, self._wanted
        searching, limit = spec.engine in ("auto", "search"), self._limit
        if searching:
            yield partial(self._restart, prepared.first_plan, 1)
            yield partial(self._restart, prepared.descent, DESCENT_RESTARTS)
        if prepared.tables:
            yield partial(self._branch, self._branches.glance)
        first = wanted.failures
        for restarts, rounds in map(shares, itertools.count()) if spec.engine != "cp-sat" else ():
            last = searching and first + restarts >= limit
            search = partial(self._search, first + restarts) if searching else None
            if prepared.tables:
                explore = partial(self._branches.explore, max(rounds, LAST_ROUNDS * last))
                yield partial(self._both, search, explore)
            elif search:
                yield search
            if last:
                break
        while spec.prove or spec.engine == "cp-sat":
            yield self._ask_cp_sat

    @property
    def _limit(self) -> float:
        return min(self._spec.restart_limit, PROVE_RESTARTS if self._spec.prove else np.inf)

    @cached_property
    def _branches(self) -> BranchRunner:
        assert self._prepared.tables is not None
        return BranchRunner(self._prepared.tables, self._backend.brancher, self._spec.seed, self._wanted.numbers)

    def _restart(self, plan: plans.Plan, end: int) -> None:
        self._restarts.run(plan, min(end, self._limit))

    def _search(self, end: int) -> None:
        prepared = self._prepared
        if prepared.weighted:
            self._restart(prepared.weighted, end)
        elif prepared.tight:
            self._seat_tight_lines(prepared.tight, end)
        else:
            self._restart(prepared.descent, end)

    def _seat_tight_lines(self, tight: TightLines, end: int) -> None:
        wanted = self._wanted
        while wanted.failures < min(end, self._limit) and len(wanted.pending):
            restart = np.array([wanted.failures])
            for place in wanted.pending[:, None]:
                key = rng.restart_keys(self._spec.seed, wanted.numbers[place], restart)
                if space := tight.seated(key):
                    self._restarts.batch(plans.descent(space.n, self._spec.start, space), place, restart)
            wanted.failures += 1

    def _branch(self, branching: Branching) -> None:
        if len(pending := self._wanted.pending):
            self._wanted.take_boards(*branching(pending), "complete")

    def _both(self, search: Turn | None, branching: Branching) -> None:
        """The search, then the complete search. Beside a GPU the second starts at once, to the same effect."""
        if search is None or self._backend.memory.on_host:
            if search is not None:
                search()
            self._branch(branching)
            return
        from concurrent.futures import ThreadPoolExecutor

        needless = threading.Event()

        def stop_if_needless(fraction: float) -> None:
            if needless.is_set():
                raise Stop("gave_up", "the search has found every board")

        def branch(pending: Array) -> tuple[Array, Boards]:
            with watched_by(stop_if_needless):
                return branching(pending)

        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(branch, self._wanted.pending)
            try:
                search()
                while len(pending := self._wanted.pending):
                    with contextlib.suppress(TimeoutError):
                        places, boards = coming.result(0.05)
                        still = np.isin(places, pending)
                        self._wanted.take_boards(places[still], boards[still], "complete")
                        return
                    tick()
            finally:
                needless.set()

    def _ask_cp_sat(self) -> None:
        from gpuqueens.exact.cp_sat import settle

        place = self._wanted.pending[:1]
        number = int(self._wanted.numbers[place[0]])
        board = settle(self._prepared.space, self._spec.seed + number, varied=number > 0)
        self._wanted.take_boards(place, board[None], "cp-sat")
