"""Finds numbered boards, each drawn from all the solutions with equal chance.

Where the solutions are few enough to list, a board is a choice from the list. Elsewhere it comes from simulated
annealing (Kirkpatrick, Gelatt and Vecchi) by the Metropolis-Hastings rule. In equilibrium that rule gives all boards
with the same number of conflicts the same chance, so the first restart that ends with none is a uniform solution. A
problem is annealed only once trials have shown that it reaches equilibrium. A board depends on the problem, the seed,
its number and the least sweeps alone.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gpuqueens.backends.protocol import Annealed, Backend, BackendBoards, Memory, RestartStates
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.exact.few_rows import few_completions
from gpuqueens.method import annealing, rng
from gpuqueens.method.annealing import Annealing
from gpuqueens.method.free_space import FreeSpace, whole_boards
from gpuqueens.method.plans import MAX_SWEEPS, SOLVED, STUCK, UNKNOWN
from gpuqueens.sampling.batches import Batches
from gpuqueens.sampling.trials import Schedule, mixing_schedule
from gpuqueens.search.restarts import RestartRunner
from gpuqueens.search.search import Search, refuse_tiny
from gpuqueens.search.spec import MAX_BOARDS, BoardPiece, BoardSpec
from gpuqueens.search.wanted import Wanted

LEAST_SWEEPS = 2000  # plain boards have been measured to mix in these, so they need no trials

_TIGHT_OFFERS = 1 << 19  # of swaps: up to these, a constrained board gets more
_MOST_LISTED_N = 13  # a larger plain board has too many solutions
_RESTARTS_A_STAGE = 8  # then the sweeps double: restarts that keep failing are too short to mix
_LISTED_QUEENS = 1 << 22  # in a piece

Value = TypeVar("Value")


def least_sweeps(spec: BoardSpec) -> int:
    """Those that were asked for, or else the default for this problem."""
    if spec.sweeps is not None:
        return spec.sweeps
    space = FreeSpace(spec.problem)
    most = _TIGHT_OFFERS // max(16, len(space.rows), len(space.columns))
    if most <= LEAST_SWEEPS:
        return LEAST_SWEEPS
    # The fewer of its squares are usable, the slower a problem mixes. A small one can afford to make up for that.
    usable = space.is_usable(space.rows[:, None], space.columns)
    return min(most, LEAST_SWEEPS * usable.size**4 // max(1, int(usable.sum())) ** 4)


class _Last:
    """Keeps the last value that was made. A worker makes a source for each task, and should not work it out again."""

    def __init__(self) -> None:
        self._kept: tuple[object, Any] = None, None

    def get(self, key: object, make: Callable[[], Value]) -> Value:
        if (kept := self._kept)[0] != key:
            kept = self._kept = key, make()
        value: Value = kept[1]
        return value


class _EndedRestarts:
    """Annealed restarts that have run to their end, as the `Restarts` protocol."""

    def __init__(self, ended: Annealed, space: FreeSpace | None, memory: Memory) -> None:
        self._ended, self._space, self._memory = ended, space, memory

    def advance(self) -> RestartStates:
        ended = self._ended
        return RestartStates(np.where(ended.conflicts, STUCK, SOLVED), ended.swaps, np.full(len(ended.swaps), UNKNOWN))

    def collect(self, into: BackendBoards | None, count: int, winners: Array, places: Array) -> BackendBoards:
        found = whole_boards(self._space, self._ended.columns[winners])
        boards = np.empty((count, found.shape[1]), np.uint32) if into is None else self._memory.fetch(into)
        boards[places] = found
        return self._memory.from_host(boards)


class _AnnealedRestarts(RestartRunner[Annealing]):
    def __init__(self, wanted: Wanted, seed: int, batches: Batches, memory: Memory) -> None:
        super().__init__(wanted, seed)
        self._batches, self._memory = batches, memory

    def _fitting(self, plan: Annealing, count: int) -> int:
        return self._batches.fitting(plan, count)

    def _spare(self, plan: Annealing, failed_batches: int) -> int:
        return self._batches.spare(plan)

    def _start(self, plan: Annealing, keys: Array) -> _EndedRestarts:
        return _EndedRestarts(self._batches.run(plan, keys), plan.space, self._memory)


class UniformSearch(Search):
    """With `listing` off it anneals every board, so that annealing can be tested on small ones."""

    _last_list, _last_schedule = _Last(), _Last()

    def __init__(
        self, spec: BoardSpec, backend: Backend, clock: Clock, on_host: bool = True, listing: bool = True
    ) -> None:
        super().__init__(spec, backend, clock, on_host)
        self._least_sweeps, self._listing = max(LEAST_SWEEPS, least_sweeps(spec)), listing
        self._batches, self._plans = Batches(backend, clock, spec.batch), dict[int, Annealing]()

    @classmethod
    def least_in_task(cls, spec: BoardSpec, backend: Backend) -> int:
        plan = annealing.for_boards(spec.problem.n, None, max(LEAST_SWEEPS, least_sweeps(spec)))
        batches = Batches(backend, Clock(), spec.batch)
        return batches.fitting(plan, MAX_BOARDS) if spec.is_plain else batches.spare(plan)

    def first_size(self, count: int) -> int:
        """Nobody knows how many restarts the boards of a problem will take."""
        is_predictable = self.spec.is_plain or self._solutions is not None
        return count if is_predictable else self.least_in_task(self.spec, self.backend)

    def piece_size(self, count: int) -> int:
        if self._solutions is not None:
            return min(count, _LISTED_QUEENS // self.spec.problem.n)
        schedule = self._schedule  # its trials time their own phases
        with self.clock.phase("search"):
            return self._batches.fitting(self._annealing(schedule.sweeps), count)

    def may_overlap(self, count: int) -> bool:
        """An annealed board takes hundreds of times longer to make than to write."""
        return False

    def _look_for(self, wanted: Wanted) -> None:
        spec, pending = self.spec, wanted.pending
        if (solutions := self._solutions) is not None:
            choices = rng.restart_keys(spec.seed, wanted.numbers, np.zeros(1, np.int64)) % np.uint64(len(solutions))
            wanted.take_boards(pending, whole_boards(self._space, solutions[choices]), "listing")
            return
        restarts = _AnnealedRestarts(wanted, spec.seed, self._batches, self.backend.memory)
        while len(wanted.pending) and wanted.failures < spec.restart_limit:
            doublings = wanted.failures // _RESTARTS_A_STAGE
            plan = self._annealing(min(self._schedule.sweeps << min(doublings, 20), MAX_SWEEPS))
            restarts.run(plan, min((doublings + 1) * _RESTARTS_A_STAGE, spec.restart_limit))

    def _verified(self, wanted: Wanted, limited: bool) -> BoardPiece:
        piece = super()._verified(wanted, limited)
        return replace(piece, engine="annealing", sweeps=self._schedule.sweeps) if self._solutions is None else piece

    @cached_property
    def _space(self) -> FreeSpace | None:
        if self._prepared is None:
            refuse_tiny(self.spec.problem.n)
            return None
        with self.clock.phase("search"):
            return self._prepared.space

    @cached_property
    def _solutions(self) -> Array | None:
        """None if they are too many to list. Raises Stop unless there is one."""
        if self._space is None and (self.spec.problem.n > _MOST_LISTED_N or not self._listing):
            return None
        return self._last_list.get((self.spec.problem, self._listing), self._list)

    @cached_property
    def _schedule(self) -> Schedule:
        """Raises Stop if the problem does not mix."""
        if (space := self._space) is None:
            return Schedule(self._least_sweeps)
        return self._last_schedule.get(
            (self.spec.problem, self._least_sweeps),
            lambda: mixing_schedule(space, self._least_sweeps, self.backend, self.clock, self.spec.batch),
        )

    def _list(self) -> Array | None:
        spec, space = self.spec, self._space
        with self.clock.phase("search"):
            listed = few_completions(space or FreeSpace(spec.problem), self.backend) if self._listing else None
        if listed is None or not len(listed):  # annealing could try for ever; this finds a board, or a proof
            next(Search(BoardSpec(spec.problem, spec.seed, prove=spec.prove), self.backend, self.clock).find(0, 1))
        return listed

    def _annealing(self, sweeps: int) -> Annealing:
        if sweeps not in self._plans:
            self._plans[sweeps] = annealing.for_boards(self.spec.problem.n, self._space, sweeps, self._schedule.colder)
        return self._plans[sweeps]
