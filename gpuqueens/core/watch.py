"""The clock of a run: its limits, its progress, and the seconds of each phase."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Literal

from gpuqueens.core.arrays import Tick

Status = Literal["solved", "impossible", "gave_up"]
Progress = Callable[[str, float | None, str], None]
"""Is told a phase, the fraction done if that is known, and any detail."""

PHASES = ("compile", "search", "copy", "verify", "write")
PATIENCE = 60.0  # seconds without a new board, after which a constrained search with no time limit gives up


class Stop(Exception):
    """The work ends without the next board: it is proven that there is none, or a limit is reached."""

    def __init__(self, status: Status, reason: str, engine: str = "search") -> None:
        super().__init__(status, reason, engine)
        self.status, self.reason, self.engine = status, reason, engine


class Watch:
    def __init__(self, time_limit: float | None = None, progress: Progress | None = None) -> None:
        self.began = self._last_board = time.monotonic()
        self.time_limit, self.progress = time_limit, progress
        self.patience: float | None = None
        self.seconds = dict.fromkeys(PHASES, 0.0)
        # Of the board in hand: the restarts that have failed, and the fewest conflicts reached.
        self.restarts = 0
        self.fewest: int | None = None
        self.cancelled = False  # set from another thread

    def found_board(self) -> None:
        self._last_board = time.monotonic()

    def reached(self, conflicts: int) -> None:
        if conflicts and (self.fewest is None or conflicts < self.fewest):
            self.fewest = conflicts

    def lose_patience(self) -> None:
        """From now on, a long wait for a board ends the run, unless the caller has set a limit."""
        if self.time_limit is None:
            self.patience = PATIENCE

    def remaining(self) -> float | None:
        return None if self.time_limit is None else self.time_limit - (time.monotonic() - self.began)

    def check(self) -> None:
        remaining = self.remaining()
        if remaining is not None and remaining <= 0:
            raise Stop("gave_up", f"the time limit of {self.time_limit:g} s was reached")
        if self.patience is not None and time.monotonic() - self._last_board > self.patience:
            raise Stop("gave_up", f"no new board in {self.patience:g} s; set a time limit to search longer")

    @contextlib.contextmanager
    def phase(self, name: str, limited: bool = True) -> Iterator[Tick]:
        """Times a phase. Limits do not stop one that only delivers verified boards."""

        def tick(fraction: float) -> None:
            if self.cancelled:
                raise Stop("gave_up", "the run was cancelled")
            if limited:
                self.check()
            if self.progress is not None and self.fewest and name == "search":
                self.progress(name, None, f"fewest conflicts {self.fewest}")
            elif self.progress is not None:
                self.progress(name, fraction, "")

        began = time.perf_counter()
        try:
            yield tick
        finally:
            if name in self.seconds:
                self.seconds[name] += time.perf_counter() - began
