"""Batches of restarts and their winners, written once for all back ends.

Board number i is the result of its lowest restart that reaches zero conflicts. How restarts are cut
into batches, and where they run, therefore never shows in a board.
"""

import math
from dataclasses import replace

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.constraints import obeys
from gpuqueens.core import memory
from gpuqueens.core.arrays import Array, Tick, pieces
from gpuqueens.core.errors import OutOfMemoryError, UnavailableError
from gpuqueens.core.problem import is_plain
from gpuqueens.core.watch import Stop, Watch
from gpuqueens.method import plans, rng
from gpuqueens.method.plans import SOLVED, STUCK, UNKNOWN, Plan
from gpuqueens.search.job import Block, Job

# A constrained search hands over at these restart numbers, never by the clock.
DESCENT_RESTARTS = 4  # then the weighted search
DEEP_PROOF_RESTARTS = 64  # then a longer exhaustive search is tried, once
PROVE_RESTARTS = 256  # then CP-SAT, if it is asked for

_FREE_SPACE_BYTES = 25  # a queen, while a problem's free rows and columns are listed
_BOARDS_IN_FLIGHT = 4  # blocks that a stream holds at once: being searched, copied and written


class _OutOfRestarts(Stop):
    pass


class Search:
    """Raises Stop at once if the problem is plainly impossible, and UnavailableError if it cannot fit."""

    def __init__(self, job: Job, backend: Backend, watch: Watch, on_host: bool = True) -> None:
        self.job, self.backend, self.watch = job, backend, watch
        n, self._plain = job.problem.n, is_plain(job.problem)
        if self._plain and n in (2, 3):
            raise Stop("impossible", f"every placement of {n} queens has two that attack", "exhaustive")
        self._require_memory(on_host)
        self._proofs = self._weighted = space = None
        if not self._plain:
            from gpuqueens.exact.inspection import Proofs

            with watch.phase("search") as tick:
                self._proofs = Proofs(job.problem, tick)
            space = self._proofs.space
            if len(space.rows) <= plans.MAX_WEIGHTED_ROWS:
                self._weighted = plans.weighted(space)
        self._descent = plans.descent(n, job.start, space)
        self._ceiling = job.batch or 2**31  # restarts at once; lowered when memory runs out
        self._last_batch = 1
        self._rooms: dict[Plan, int] = {}

    @property
    def predictable(self) -> bool:
        """Whether a full block takes a known, short time."""
        return self._plain and self.job.start == "greedy"

    def may_overlap(self, count: int) -> bool:
        """Whether `count` boards make several blocks, and memory holds the few that are then in flight."""
        return (
            self.backend.searcher.overlaps
            and self._fitting(self._descent, count) < count
            and self._room(self._descent) > 0
        )

    def find(self, first: int, count: int) -> tuple[Block, Stop | None]:
        """Up to `count` boards from number `first` on, in the back end's memory.

        A Stop comes with them if the next one cannot be found. With none to give, it is raised.
        """
        while True:
            count = self._fitting(self._descent, count)
            try:
                return self._find(first, count)
            except _OutOfRestarts:
                if not self._may_prove:
                    raise
                return self._prove(first), None
            except MemoryError:
                self._ceiling = max(count, self._last_batch) // 2
            if self._ceiling == 0:
                raise OutOfMemoryError(
                    f"n={self.job.problem.n} ran out of memory on the {self.backend.name} back end; "
                    "stop other programs that use it, or choose a smaller n"
                )

    def to_host(self, block: Block) -> Block:
        with self.watch.phase("copy", limited=False) as tick:
            return replace(block, boards=self.backend.memory.to_host(block.boards, tick))

    def _require_memory(self, on_host: bool) -> None:
        backend, n = self.backend, self.job.problem.n
        extra = 0 if self._plain else _FREE_SPACE_BYTES

        def searching(n: int) -> int:
            return backend.searcher.restart_bytes(plans.descent(n)) + extra * n

        if backend.memory.on_host:
            memory.require(n, searching, backend.memory.free_bytes, "host")
        else:
            memory.require(n, searching, backend.memory.free_bytes, "GPU")
            memory.require(n, lambda n: (4 * on_host + extra) * n, memory.host_free_bytes, "host")

    def _fitting(self, plan: Plan, count: int) -> int:
        """As many of `count` restarts as are worth running at once and fit memory."""
        count = min(count, self._ceiling, self.backend.searcher.best_batch(plan))
        if count == 1 or count * self._bytes_each(plan) <= memory.SURELY_FREE:
            return count
        return max(1, min(count, self._room(plan)))

    def _bytes_each(self, plan: Plan) -> int:
        return self.backend.searcher.restart_bytes(plan) + (
            4 * plan.n * _BOARDS_IN_FLIGHT if plan is self._descent else 0
        )

    def _room(self, plan: Plan) -> int:
        if plan not in self._rooms:
            self._rooms[plan] = min(self.backend.memory.free_bytes(), memory.host_free_bytes()) // self._bytes_each(
                plan
            )
        return self._rooms[plan]

    @property
    def _may_prove(self) -> bool:
        return self.job.prove and self._weighted is not None

    def _find(self, first: int, count: int) -> tuple[Block, Stop | None]:
        block = Block(np.arange(first, first + count), None, *np.zeros((2, count), np.int64))
        pending, restart, failed_batches, ending = np.arange(count), 0, 0, None
        try:
            while len(pending):
                plan, end = self._stage(restart)
                if plan is self._weighted and restart == DESCENT_RESTARTS:
                    failed_batches = 0
                with self.watch.phase("compile"):
                    self.backend.searcher.prepare(plan)
                spare = self._fitting(plan, self.backend.searcher.spare_batch(plan, failed_batches))
                width = int(max(1, min(spare // len(pending), end - restart)))
                group, lost = self._fitting(plan, len(pending)), []
                with self.watch.phase("search") as tick:
                    for places in (pending[part] for part in pieces(len(pending), group)):
                        block, won = self._batch(plan, block, places, np.arange(restart, restart + width), tick)
                        lost.append(places[~won])
                pending, restart, failed_batches = np.concatenate(lost), restart + width, failed_batches + 1
                self.watch.restarts = restart - 1
            self.watch.restarts, self.watch.fewest = 0, None
        except Stop as stop:
            if pending[0] == 0:
                raise
            block = block[: pending[0]]
            ending = None if isinstance(stop, _OutOfRestarts) and self._may_prove else stop
        self._verify(block, limited=ending is None)
        return block, ending

    def _stage(self, restart: int) -> tuple[Plan, float]:
        """The plan of this restart, and the first restart that has another plan or is not allowed."""
        limit = math.inf if self.job.max_restarts is None else self.job.max_restarts + 1
        if self._may_prove:
            limit = min(limit, PROVE_RESTARTS)
        if self._proofs is not None and restart:
            self.watch.lose_patience()
            with self.watch.phase("search") as tick:
                self._proofs.after_failure(tick, deep=restart >= min(limit, DEEP_PROOF_RESTARTS))
        if restart >= limit:
            raise _OutOfRestarts("gave_up", f"the limit of {restart - 1} restarts was reached")
        if self._weighted is None:
            return self._descent, limit
        if restart < DESCENT_RESTARTS:
            return self._descent, min(limit, DESCENT_RESTARTS)
        return self._weighted, limit

    def _batch(self, plan: Plan, block: Block, places: Array, restarts: Array, tick: Tick) -> tuple[Block, Array]:
        """Runs these restarts of the boards at `places`. Returns the block with the winners, and who won."""
        keys = rng.restart_keys(self.job.seed, block.numbers[places, None], restarts)
        self._last_batch = keys.size
        tick(0.0)
        batch = self.backend.searcher.start(plan, keys.ravel(), tick)
        while True:
            report = batch.advance()
            # A board is settled when its lowest restart that is not stuck is solved, or all are stuck.
            slots = np.arange(0, keys.size, len(restarts))
            slots += (report.phase.reshape(keys.shape) != STUCK).argmax(axis=1)
            phases = report.phase[slots]
            if not self._plain and (fewest := int(report.conflicts[: len(restarts)].min())) != UNKNOWN:
                self.watch.reached(fewest)
            if (phases >= SOLVED).all():
                break
            tick(report.placed)
        won = phases == SOLVED
        if won.any():
            slots, places = slots[won], places[won]
            block.restarts[places], block.swaps[places] = restarts[slots % len(restarts)], report.swaps[slots]
            block = replace(block, boards=batch.collect(block.boards, len(block), slots, places))
            if self._proofs is not None:
                self._proofs.solvable = True
        return block, won

    def _prove(self, number: int) -> Block:
        from gpuqueens.exact.cp_sat import settle

        assert self._weighted is not None
        with self.watch.phase("search") as tick:
            board = settle(self._weighted.space, self.job.seed + number, tick)
        restarts, swaps = np.array([[self.watch.restarts], [0]])
        block = Block(np.array([number]), self.backend.memory.from_host(board[None]), restarts, swaps, "cp-sat")
        self.watch.restarts, self.watch.fewest = 0, None
        self._verify(block, limited=False)
        return block

    def _verify(self, block: Block, limited: bool) -> None:
        with self.watch.phase("verify", limited) as tick:
            sound = self.backend.verifier.valid(block.boards, tick)
            if not self._plain:
                sound &= obeys(self.job.problem, self.backend.memory.to_host(block.boards, tick))
        if not sound.all():
            raise UnavailableError(
                f"board {block.numbers[sound.argmin()]} of seed {self.job.seed} failed verification and was "
                f"withheld: the {self.backend.name} back end or its hardware is faulty; run `gpuqueens doctor`"
            )
