"""Says what a run would use, from a probe: the first few seconds of the real job, with nothing written."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from gpuqueens.core import memory
from gpuqueens.core.arguments import is_url
from gpuqueens.core.clock import Limits
from gpuqueens.runs.job import Job, Outcome, Piece, Progress, Sink
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings

_LEAST_SECONDS, _MOST_SECONDS = 2.5, 10.0  # it goes on past the first only until it has seen enough progress
_LEAST_STEPS = 4
# A probe must not write, so it assumes these speeds, in bytes a second.
_DISK_SPEED, _STORE_SPEED = 1e9, 1e8


class Forecast(NamedTuple):
    memory_bytes: int  # at the peak, of this process and the workers that it starts
    device_memory_bytes: int | None
    output_bytes: int | None  # before any compression
    expected_seconds: float | None  # None if the probe has not shown how long the job is


def forecast(
    job: Job[Piece, Any], settings: Settings, open_sink: Callable[[], Sink[Piece]], output: str | None, began: float
) -> tuple[Outcome, Forecast]:
    """The sink keeps nothing, and says how much the real one would write."""
    steps: list[tuple[float, float]] = []  # the times at which the job got further, and how far

    def observe(progress: Progress) -> None:
        now = run.clock.elapsed()
        if progress.is_overall and progress.fraction and progress.fraction > (steps[-1][1] if steps else 0):
            steps.append((now, progress.fraction))
        if now - start > (_LEAST_SECONDS if len(steps) >= _LEAST_STEPS else _MOST_SECONDS):
            run.clock.stop()

    run = Run(job, replace(settings, metrics=None), open_sink, began=began)
    limit, start, idle_bytes = run.clock.limits.seconds, run.clock.elapsed(), memory.resident_bytes()
    run.clock.limits, run.observer = Limits(), observe
    with _PeakMemory() as peak:
        outcome = run.finish()
    was_cut_short = run.clock.is_stopped and outcome.status == "gave_up"
    seconds = _extrapolated(steps) if was_cut_short else outcome.total_seconds
    size, share = run.sink.expected_bytes, 1.0
    if seconds is not None and size and output not in (None, "-"):
        seconds += size / (_STORE_SPEED if is_url(output or "") else _DISK_SPEED)
    if limit is not None:
        share, seconds = min(1, (limit - start) / (seconds - start)) if seconds else 0, min(limit, seconds or limit)
    on_host, on_device = job.planned_bytes(max(0, share))
    return outcome, Forecast(
        max(peak.bytes, idle_bytes + on_host) + run.sink.buffer_bytes,
        on_device,
        None if size is None or share <= 0 else round(size * share),
        None if seconds is None else round(seconds, 3),
    )


def _extrapolated(steps: list[tuple[float, float]]) -> float | None:
    """At the pace of the later steps, since the first ones also compile, warm up and touch new memory."""
    if len(steps) < 2:
        return None
    (first_time, _), (last_time, last_done) = steps[0], steps[-1]
    time, done = [step for step in steps[:-1] if step[0] <= first_time + (last_time - first_time) / 3][-1]
    return last_time + (1 - last_done) * (last_time - time) / (last_done - done)


class _PeakMemory(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.bytes, self._ending = 0, threading.Event()

    def run(self) -> None:
        while not self._ending.wait(0.02):
            self.bytes = max(self.bytes, memory.resident_bytes())

    def __enter__(self) -> "_PeakMemory":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        self.join()
        self.bytes = max(self.bytes, memory.resident_bytes())
