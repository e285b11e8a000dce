"""The limits of a run, and the clock that holds it to them."""

import functools
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gpuqueens.core.outcome import Stop
from gpuqueens.core.ticks import Watcher, watched_by

Observer = Callable[[str, float | None, str], None]
"""Is told a phase, the fraction done if that is known, and any detail. It may raise Stop."""

PHASES = ("compile", "search", "copy", "verify", "write")


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None  # in all
    stall_seconds: float | None = None  # with no new board


NO_LIMITS = Limits()


class Clock:
    """Times the phases of a run, and watches the ticks within each to enforce the limits. Any thread may use it."""

    def __init__(
        self, limits: Limits = NO_LIMITS, observer: Observer | None = None, began: float | None = None
    ) -> None:
        """`began` is a reading of `time.monotonic`, by default now."""
        self.limits, self._observer, self.is_stopped = limits, observer, False
        self._last_board = time.monotonic()
        self._began = self._last_board if began is None else began
        self._seconds = dict.fromkeys(PHASES, 0.0)

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def remaining(self) -> float | None:
        return None if self.limits.seconds is None else self.limits.seconds - self.elapsed()

    def seconds(self) -> dict[str, float]:
        """By phase."""
        return dict(self._seconds)

    def add(self, seconds: Mapping[str, float]) -> None:
        for phase in seconds.keys() & self._seconds.keys():
            self._seconds[phase] += seconds[phase]

    def reset_stall(self) -> None:
        """A new board has come, so the stall limit counts from now."""
        self._last_board = time.monotonic()

    def stop(self) -> None:
        """Every later tick raises Stop, but for those of phases that only deliver verified boards."""
        self.is_stopped = True

    def check(self) -> None:
        limits = self.limits
        if limits.seconds is not None and self.elapsed() >= limits.seconds:
            raise Stop("gave_up", f"the time limit of {limits.seconds:g} s was reached")
        if limits.stall_seconds is not None and time.monotonic() - self._last_board > limits.stall_seconds:
            raise Stop("gave_up", f"no new board in {limits.stall_seconds:g} s; set a time limit to search longer")

    def tick(self, phase: str, fraction: float | None, detail: str = "", *, limited: bool = True) -> None:
        if limited:
            self.check()
            if self.is_stopped:
                raise Stop("gave_up", "the run was cancelled")
        if self._observer is not None:
            self._observer(phase, fraction, detail)

    def phase(self, name: str, limited: bool = True) -> "_Phase":
        """Times a phase, less any compiling within it. Limits do not stop one that only delivers verified boards."""
        return _Phase(self._seconds, name, functools.partial(self.tick, name, limited=limited))


class _Phase(watched_by):
    def __init__(self, seconds: dict[str, float], name: str, watcher: Watcher) -> None:
        super().__init__(watcher)
        self._seconds, self._name = seconds, name

    def __enter__(self) -> None:
        super().__enter__()
        self._began, self._compiling = time.perf_counter(), self._seconds["compile"]

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        if self._name in self._seconds:
            compiling = self._seconds["compile"] - self._compiling if self._name == "search" else 0
            self._seconds[self._name] += time.perf_counter() - self._began - compiling
