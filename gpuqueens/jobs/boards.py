"""The job of finding boards. A unit is one board, and a piece is some verified boards or one band of a large one."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.check import fingerprint
from gpuqueens.core.arrays import MAX_N, column_type
from gpuqueens.core.clock import Clock
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import is_plain
from gpuqueens.runs.job import STALL_SECONDS, Job, Outcome, Progress, Stage
from gpuqueens.runs.settings import BackendOptions, Settings
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.distinct import Distinct
from gpuqueens.search.search import Search
from gpuqueens.search.sizing import largest_plain_n, plain_bytes, require_memory
from gpuqueens.search.spec import BoardPiece, BoardSpec, Receipt
from gpuqueens.search.stream import BoardWork, Source

if TYPE_CHECKING:
    from gpuqueens.picture.animation import Trace

_DISTINCT_BYTES = 100  # for each board that the filter of repeats keeps
_LARGE_UNIFORM = 1000  # a smaller uniform board takes a moment on any back end


def require_offered(n: object, options: BackendOptions) -> None:
    """Refuses an n past the limit, and says what this machine could do."""
    if isinstance(n, int | float) and MAX_N < n < math.inf:
        largest = largest_plain_n(choose_backend(options.backend, options.device, options.threads)[0])
        raise InputError(f"n must be at most {MAX_N}, which is 2^40, not {n}; the largest n that fits is {largest}")


class BoardJob(Job[Any, BoardSink]):
    options, noun = BoardSpec, "boards"

    def __init__(self, spec: BoardSpec) -> None:
        super().__init__(spec.problem.n, spec.count or 1)
        self.duration, self.measure = spec.duration, "queens"
        self._source: type[Source] = Search
        if spec.uniform:
            from gpuqueens.sampling.uniform import UniformSearch, least_sweeps

            spec, self._source = replace(spec, sweeps=least_sweeps(spec)), UniformSearch
        elif spec.in_bands:
            from gpuqueens.search.bands import BandSearch

            self._source = BandSearch
        if spec.prove or spec.engine == "cp-sat":
            from gpuqueens.exact.cp_sat import require_solver

            require_solver()
        self.spec, self._distinct = spec, Distinct(spec.up_to_symmetry, spec.problem) if spec.distinct else None
        self._engine = "annealing" if spec.uniform else "search"
        self._restarts = self._swaps = 0
        self._rows = 0  # that have come of the board that is under way
        self._sweeps: int | None = None
        self._fingerprint: int | None = 0
        self._published: tuple[int, str | None] = 0, None  # replaced in one step, so another thread finds them in step

    def stall_seconds(self) -> float | None:
        """A constrained search may never end. The trials before a first uniform board take as long as dozens do."""
        n = self.spec.problem.n
        return None if self.spec.is_plain else STALL_SECONDS + (n // 100 if self.spec.uniform else 2 * (n // 10**6))

    def slower_on_gpu(self, threads: int | None) -> str | None:
        spec = self.spec
        if spec.engine in ("complete", "cp-sat"):
            return f"the {spec.engine} engine runs on the host"
        if spec.uniform and spec.problem.n >= _LARGE_UNIFORM and self.wanted <= (threads or usable_cores()):
            return "a GPU gives a uniform board one warp, which is slower than a core"
        return None

    def require_room(self, backend: Backend) -> None:
        if self.spec.in_bands:
            require_memory(self.spec, backend, on_host=True, whole=False)

    def is_sure_to_finish(self, settings: Settings) -> bool:
        """Whether all its boards will come, so that an output with no room for them can be refused at the start."""
        return settings.time_limit is None and self.duration is None and not self.spec.distinct

    def begin(self, sink: BoardSink, clock: Clock, backend: Backend | None) -> None:
        super().begin(sink, clock, backend)
        self.wanted, self._fingerprint = sink.count, sink.held_fingerprint()  # a shard wants only its own boards
        self._published = self.done, self.fingerprint

    def stages(self) -> Iterator[Stage]:
        if self.is_complete():
            return
        sink, is_filtered, is_here = self.sink, self._distinct is not None, self.backend is not None
        # A worker sends its boards when they are whole, and cannot read the bands that are stored here.
        work = BoardWork(
            self._source,
            self.spec,
            self.wanted,
            on_host=sink.on_host,
            needs_boards=sink.needs_boards or is_filtered,
            whole=is_filtered or not (is_here and sink.takes_bands),
            stored_bands=sink.stored_bands if is_here else None,
        )
        if is_here or is_filtered or not sink.workers_may_write:
            yield Stage(work, sink.missing(self._distinct))
        else:
            yield sink.stage_for_workers(work)

    def accept(self, piece: BoardPiece | Receipt) -> BoardPiece | Receipt | None:
        if self._distinct is not None and isinstance(piece, BoardPiece):
            if not len(new := self._distinct.new(piece.boards)[: self.wanted - self.done]):
                return None
            piece = piece if len(new) == len(piece) else piece[new]
            # A board's place in the output is now not its number, and its fingerprint goes by its place.
            with self.clock.phase("verify", limited=False):
                piece = replace(piece, fingerprints=self.sink.fingerprints_of(piece.boards, self.done))
        receipt = piece.receipt()
        self._rows = self.spec.problem.n - receipt.below if receipt.below else 0
        self.done += receipt.finished
        self._fingerprint = fingerprint.total(receipt.fingerprint, self._fingerprint or 0)
        self._restarts, self._swaps, self._sweeps = (
            self._restarts + receipt.restarts,
            self._swaps + receipt.swaps,
            receipt.sweeps,
        )
        if receipt.engine != "search":
            self._engine = receipt.engine
        self._published = self.done, self.fingerprint
        return piece

    def has_enough(self) -> bool:
        if self._distinct is not None and not self.is_complete():
            with self.clock.phase("search"):
                self._distinct.stop_if_spent()
        return self.is_complete()

    def keep_only(self, count: int) -> None:
        if count != self.done:
            self.done, self._fingerprint = count, self.sink.held_fingerprint()
            self._published = self.done, self.fingerprint

    @property
    def fingerprint(self) -> str | None:
        """Of the boards so far. None if there are none, or if a failed write has left it unclear which were kept."""
        return fingerprint.spelt(self._fingerprint) if self.done and self._fingerprint is not None else None

    def progress(self, phase: str, fraction: float | None, detail: str) -> Progress | None:
        if self.wanted > 1 and phase != "resume":
            done = (self.done + self._rows / self.spec.problem.n) / self.wanted
            return Progress(self.noun, done, f"{self.done_in_words()} {detail}".rstrip())
        if not self.spec.in_bands or phase in ("resume", "wait"):
            return Progress(phase, fraction, detail, is_overall=False)
        # The search's fraction is of the whole board, and the other phases follow a band behind it.
        return Progress("board", fraction) if phase == "search" else None

    def amount(self) -> float:
        return self.done * self.spec.problem.n + self._rows

    def metrics(self) -> dict[str, object]:
        return dict(zip(("boards", "fingerprint"), self._published, strict=True))

    def planned_bytes(self, share: float) -> tuple[int, int | None]:
        spec, backend, n = self.spec, self.backend, self.spec.problem.n
        on_host = int(_DISTINCT_BYTES * share * self.wanted) if spec.distinct else 0
        if backend is None or not spec.in_bands:
            return on_host, None if backend is None else backend.memory.device_bytes()
        on_host += n * column_type(n)().itemsize if spec.distinct or not self.sink.takes_bands else 0
        planned = plain_bytes(n, backend) * 7 // 8  # the plan is an upper bound, and runs take about this share of it
        return (on_host + planned, None) if backend.memory.on_host else (on_host, planned)

    def done_in_words(self) -> str:
        return str(self.done) if self.spec.is_open_ended else super().done_in_words()

    def search_facts(self, outcome: Outcome) -> dict[str, Any]:
        """What both the JSON and a `Result` say of the search."""
        stop = outcome.stop
        return {
            "seed": self.spec.seed,
            "restarts": self._restarts + (stop.restarts if stop else 0),
            "swaps": self._swaps,
            "seconds": {phase: round(seconds, 6) for phase, seconds in outcome.phase_seconds.items()},
            "engine": (stop and stop.engine) or self._engine,
            "sweeps": self._sweeps,
            "fewest_conflicts": stop.fewest_conflicts if stop and stop.status == "gave_up" else None,
            "fingerprint": self.fingerprint,
        }

    def trace(self, outcome: Outcome) -> "Trace | None":
        """The search for its one board, up to the restart that won or the last that failed. None if n is 2 or 3."""
        from gpuqueens.picture.animation import Trace
        from gpuqueens.search.trace import traced_steps

        if outcome.status == "impossible":
            return None
        return Trace(
            list(traced_steps(self.spec, sys.maxsize if self.done else self.search_facts(outcome)["restarts"] + 1))
        )

    def remarks(self, outcome: Outcome) -> Iterator[str]:
        if fewest := self.search_facts(outcome)["fewest_conflicts"]:
            yield f"the fewest conflicts reached was {fewest}"
        if stored := self.sink.unfinished_bands():
            yield f"{stored}, and the same command goes on from them"

    def facts(self, outcome: Outcome) -> dict[str, object]:
        search, is_many, rate = self.search_facts(outcome), self.spec.count is not None, self._rate(outcome)
        if search["engine"] == "search" and is_plain(self.spec.problem):
            search["engine"] = None
        return {
            "boards": self.done_in_words() if is_many else None,
            **{name: search[name] for name in ("seed", "engine", "restarts", "swaps", "sweeps", "fingerprint")},
            "resumed": self.sink.resumed or None,
            "rate": f"{rate:.4g} boards/s" if is_many and rate else None,
        }

    def fields(self, outcome: Outcome) -> dict[str, object]:
        return self.search_facts(outcome) | {
            "count": self.done,
            "requested": None if self.spec.is_open_ended else self.sink.count,
            "resumed": self.sink.resumed,
            "boards_per_second": self._rate(outcome),
            "partial_file": self.sink.partial_file,
        }

    def _rate(self, outcome: Outcome) -> float:
        return (self.done - self.sink.resumed) / outcome.total_seconds
