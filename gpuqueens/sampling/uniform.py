"""Numbered boards, each drawn from all the solutions with equal chance.

Where the solutions are few enough to list, a board is a choice from the list. Elsewhere it is the end of its
lowest annealed restart that has no conflict left. Either way it depends on the problem, the seed, its number
and the least sweeps alone. A problem is annealed only once trials have shown that it mixes.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import whole
from gpuqueens.core.arrays import Array, pieces
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.exact.few_rows import few_completions
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method import annealing, rng
from gpuqueens.method.annealing import MAX_SWEEPS, Annealing
from gpuqueens.method.free_space import FreeSpace, whole_boards
from gpuqueens.sampling.batches import Batches
from gpuqueens.sampling.trials import Schedule, mixing_schedule
from gpuqueens.search.job import MAX_BOARDS, Block, Blocks, Job
from gpuqueens.search.search import Search, refuse_tiny, verified

MAX_UNIFORM_N = 200_000
LEAST_SWEEPS = 2000  # plain boards have been measured to mix in these, so they need no trials

_TIGHT_OFFERS = 1 << 19  # of swaps: up to these, a constrained board gets more
_MOST_LISTED_N = 13  # a larger plain board has too many solutions
_RESTARTS_A_STAGE = 8  # then the sweeps double: restarts that keep failing are too short to mix
_LISTED_QUEENS = 1 << 22  # in a block
_QUICK_SECONDS = 0.25  # blocks of constrained boards grow until they take this long

Value = TypeVar("Value")


def checked_sweeps(problem: Problem, sweeps: int | None) -> int:
    """The least sweeps of a job, where None stands for the default. Refuses a board that is too large."""
    if problem.n > MAX_UNIFORM_N:
        raise InputError(f"uniform boards are offered up to n = {MAX_UNIFORM_N}, not {problem.n}")
    if sweeps is not None:
        return whole("sweeps", sweeps, 1, MAX_SWEEPS)
    space = FreeSpace(problem)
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


class UniformSource:
    """A `stream.Source`. With `listing` off it anneals every board, so that annealing can be tested on small ones."""

    predictable = True  # it sizes its own blocks
    in_bands = False
    _last_list, _last_schedule = _Last(), _Last()

    def __init__(
        self, job: Job, backend: Backend, clock: Clock, sweeps: int | None = None, listing: bool = True
    ) -> None:
        self.job, self.backend, self.clock = job, backend, clock
        self._least_sweeps, self._listing = max(LEAST_SWEEPS, checked_sweeps(job.problem, sweeps)), listing
        self._batches, self._growth = Batches(backend, clock, job.batch), 1
        self._plans: dict[int, Annealing] = {}

    @staticmethod
    def least_block(job: Job, backend: Backend, sweeps: int | None = None) -> int:
        """Fewer boards at once would leave most of the back end idle."""
        plan = annealing.for_boards(job.problem.n, None, max(LEAST_SWEEPS, checked_sweeps(job.problem, sweeps)))
        batches = Batches(backend, Clock(), job.batch)
        return batches.fitting(plan, MAX_BOARDS) if is_plain(job.problem) else batches.spare(plan)

    def block_size(self, count: int) -> int:
        return count

    def queues(self, count: int) -> int:
        return 1

    def may_overlap(self, count: int) -> bool:
        """An annealed board takes thousands of times longer to make than to write."""
        return False

    def find(self, first: int, count: int) -> Blocks:
        if self._solutions is not None:
            yield self._verified(self._chosen(self._solutions, first, count), limited=True)
            return
        plan, began = self._plan(0), time.monotonic()
        if plan.space is not None:  # nobody knows how many restarts its boards take
            count = min(count, self._growth * self._batches.spare(plan))
        count = self._batches.fitting(plan, count)
        columns, (restarts, swaps) = np.empty((count, plan.free), np.uint32), np.full((2, count), -1)
        block = Block(np.arange(first, first + count), columns, restarts, swaps, "annealing", sweeps=plan.sweeps)
        try:
            self._anneal(block)
        except Stop:
            if found := int(block.restarts.argmin()):
                yield self._verified(block[:found], limited=False)
            raise
        if time.monotonic() - began < _QUICK_SECONDS:
            self._growth = min(4 * self._growth, count)
        yield self._verified(block, limited=True)

    @cached_property
    def _space(self) -> FreeSpace | None:
        problem = self.job.problem
        if is_plain(problem):
            refuse_tiny(problem.n)
            return None
        with self.clock.phase("search") as tick:
            return with_forced_queens(inspected(problem, tick), tick)

    @cached_property
    def _solutions(self) -> Array | None:
        """None if they are too many to list. Raises Stop unless there is one."""
        if self._space is None and (self.job.problem.n > _MOST_LISTED_N or not self._listing):
            return None
        return self._last_list.get((self.job.problem, self._listing), self._list)

    @cached_property
    def _schedule(self) -> Schedule:
        """Raises Stop if the problem does not mix."""
        if (space := self._space) is None:
            return Schedule(self._least_sweeps)
        return self._last_schedule.get(
            (self.job.problem, self._least_sweeps),
            lambda: mixing_schedule(space, self._least_sweeps, self.backend, self.clock, self.job.batch),
        )

    def _list(self) -> Array | None:
        job, space = self.job, self._space
        with self.clock.phase("search") as tick:
            listed = few_completions(space or FreeSpace(job.problem), self.backend, tick) if self._listing else None
        if listed is None or not len(listed):  # annealing could try for ever; this finds a board, or a proof
            next(Search(Job(job.problem, job.seed, prove=job.prove), self.backend, self.clock).find(0, 1))
        return listed

    def _chosen(self, solutions: Array, first: int, count: int) -> Block:
        numbers = np.arange(first, first + min(count, _LISTED_QUEENS // self.job.problem.n))
        restarts, swaps = np.zeros((2, len(numbers)), np.int64)
        choices = rng.restart_keys(self.job.seed, numbers, restarts) % np.uint64(len(solutions))
        return Block(numbers, solutions[choices], restarts, swaps, "listing")

    def _plan(self, restart: int) -> Annealing:
        sweeps = min(self._schedule.sweeps << min(restart // _RESTARTS_A_STAGE, 20), MAX_SWEEPS)
        if sweeps not in self._plans:
            with self.clock.phase("search") as tick:
                n, colder = self.job.problem.n, self._schedule.colder
                self._plans[sweeps] = annealing.for_boards(n, self._space, sweeps, colder, tick)
        return self._plans[sweeps]

    def _anneal(self, block: Block) -> None:
        """Fills in the block, whose restarts are -1 where it has no board yet."""
        restart = 0
        try:
            while len(pending := np.flatnonzero(block.restarts < 0)):
                if restart >= self.job.restart_limit:
                    raise Stop("gave_up", f"the limit of {self.job.max_restarts} restarts was reached")
                plan, stage_end = self._plan(restart), (restart // _RESTARTS_A_STAGE + 1) * _RESTARTS_A_STAGE
                width = max(1, self._batches.spare(plan) // len(pending))
                restarts = np.arange(restart, int(min(restart + width, stage_end, self.job.restart_limit)))
                groups = pieces(len(pending), self._batches.fitting(plan, len(pending)))
                if all(self._batch(plan, block, pending[group], restarts) for group in groups):
                    restart += len(restarts)
        except Stop as stop:
            raise stop.after(max(0, restart - 1), None) from None

    def _batch(self, plan: Annealing, block: Block, places: Array, restarts: Array) -> bool:
        """Runs these restarts of the boards at `places`. False if memory ran out."""
        keys = rng.restart_keys(self.job.seed, block.numbers[places, None], restarts)
        if (ended := self._batches.run(plan, keys.ravel())) is None:
            return False
        solved = (ended.conflicts == 0).reshape(keys.shape)
        won = np.flatnonzero(solved.any(axis=1))
        places, lowest = places[won], solved[won].argmax(axis=1)
        slots = won * len(restarts) + lowest
        block.boards[places], block.swaps[places] = ended.columns[slots], ended.swaps[slots]
        block.restarts[places] = restarts[lowest]
        return True

    def _verified(self, block: Block, limited: bool) -> Block:
        """From a block that holds the free rows, on the host."""
        boards = self.backend.memory.from_host(whole_boards(self._space, block.boards))
        return verified(replace(block, boards=boards), self.job, self.backend, self.clock, limited)
