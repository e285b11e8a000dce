"""The one loop that runs every long job, for the command line and for Python alike.

A job says what to do, the settings say how, and a sink takes the results. The loop hands the job's stages to an
executor, and passes each piece that comes back through the job to the sink. However it ends, by a limit, a signal or
an error, the sink keeps the whole results that it was given.
"""

import contextlib
import functools
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, Self

from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.errors import Error
from gpuqueens.core.outcome import Stop
from gpuqueens.runs.executor import Executor, ThisProcess, Unreached
from gpuqueens.runs.job import Job, Outcome, Piece, Progress, Sink
from gpuqueens.runs.settings import Settings

if TYPE_CHECKING:
    from gpuqueens.runs.metrics import MetricsLog


class Run(Generic[Piece]):
    """Making it opens the executor and the sink. Then call `finish`, or iterate over `stream`.

    Args:
        open_sink: is called only once the job is known to fit, so that a refused job leaves nothing behind.
        observer: is shown the progress.
        began: the reading of `time.monotonic` from which the time limit counts, by default now.
        backend: one that is open already, in place of the one that the settings name.
    """

    def __init__(
        self,
        job: Job[Piece, Any],
        settings: Settings,
        open_sink: Callable[[], Sink[Piece]] = Sink,
        *,
        observer: Callable[[Progress], object] | None = None,
        began: float | None = None,
        backend: Backend | None = None,
    ) -> None:
        self.job, self.observer, self._has_begun = job, observer, False
        self._stop: Stop | None = None
        self._has_failed, self._has_metrics = False, settings.metrics is not None
        limit = min(filter(None, [settings.time_limit, job.duration]), default=None)
        self.clock = Clock(Limits(limit, job.stall_seconds() if limit is None else None), self._observe, began)
        with contextlib.ExitStack() as stack:
            metrics = _open_metrics(settings.metrics)
            self._executor = ThisProcess(self.clock, backend) if backend else self._open_executor(settings, stack)
            backend = self._executor.backend if isinstance(self._executor, ThisProcess) else None
            if backend is not None:
                job.require_room(backend)
            with self.clock.phase("resume", limited=False):
                self.sink = stack.enter_context(contextlib.closing(open_sink()))
            job.begin(self.sink, self.clock, backend)
            self.clock.reset_stall()
            if metrics is not None:
                metrics.begin(
                    job, self.clock, settings.every, lambda: backend.memory.device_bytes() if backend else None
                )
                stack.push(functools.partial(self._end_metrics, metrics))
            self._has_begun, self._resources = True, stack.pop_all()

    def _open_executor(self, settings: Settings, stack: contextlib.ExitStack) -> Executor:
        if not settings.has_workers:
            with self.clock.phase("compile"):
                choice = settings.backend, settings.device, settings.threads, self.job.slower_on_gpu(settings.threads)
                return ThisProcess(self.clock, *choose_backend(*choice))
        from gpuqueens.runs.cluster.connect import client_for
        from gpuqueens.runs.cluster.coordinator import Cluster

        try:
            client = stack.enter_context(client_for(settings, self.clock))
        except Stop as stop:
            return Unreached(settings.backend, stop)
        return Cluster(client, settings.backend, settings.threads, self.clock)

    def finish(self, each: Callable[[Piece], object] | None = None) -> Outcome:
        """Runs the job into the sink. `each` sees the pieces too."""
        with self, contextlib.closing(self._loop()) as pieces:
            for piece in pieces:
                if each is not None:
                    each(piece)
                del piece  # or it would stay in memory beside the next
        return self.outcome()

    def stream(self) -> Generator[Piece, None, None]:
        """Runs the job as the caller asks for its pieces."""
        with self:
            yield from self._loop()

    def _loop(self) -> Generator[Piece, None, None]:
        job = self.job
        try:
            for work, ranges in job.stages():
                with contextlib.closing(self._executor.pieces(work, ranges)) as pieces:
                    for piece in pieces:
                        if (piece := job.accept(piece)) is not None:
                            with self.clock.phase("write", limited=False):
                                self.sink.write(piece)
                            yield piece
                            self.clock.reset_stall()
                        del piece
                        if job.has_enough():
                            break
        except Stop as stop:
            self._stop = stop
        has_lasted = self._has_lasted_its_duration()
        with self.clock.phase("write", limited=False):
            self.sink.commit(complete=self._stop is None or (has_lasted and job.done > self.sink.resumed))
        if self.sink.written > job.done:  # workers have written parts whose receipts never came
            job.keep_only(self.sink.written)
        if has_lasted and job.done > self.sink.resumed:  # a run that has made nothing in its time has not succeeded
            self._stop, job.wanted = None, job.done

    def _has_lasted_its_duration(self) -> bool:
        job, limit = self.job, self.clock.limits.seconds
        is_time_up = limit is not None and limit == job.duration and self.clock.elapsed() >= limit
        return is_time_up and self._stop is not None and self._stop.status == "gave_up"

    def _end_metrics(self, metrics: "MetricsLog", *exception: object) -> None:
        """A fault here must not hide the one that has ended the run."""
        with contextlib.suppress(Error, OSError) if self._has_failed else contextlib.nullcontext():
            metrics.end(self.status)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._resources:
            if isinstance(error, GeneratorExit):
                self.abandon()
            elif error is not None:
                self._keep_what_is_whole(error)

    def abandon(self) -> None:
        """Ends a run whose caller wants no more."""
        if self.status is None:
            self._stop = Stop("gave_up", "the stream was closed")
        self._resources.close()

    def _keep_what_is_whole(self, error: BaseException) -> None:
        self._has_failed, is_signal = True, not isinstance(error, Exception)
        self._stop = Stop("gave_up", (str(error) or "interrupted") if is_signal else "stopped by an error")
        try:
            self.sink.commit(complete=False)
        except (Error, OSError):
            self.job.keep_only(self.sink.written if self.sink.keeps_as_it_goes else self.sink.resumed)
        else:
            self.job.keep_only(self.sink.written)

    @property
    def status(self) -> str | None:
        """None while more may come."""
        if self._stop is not None:
            return self._stop.status
        return self.job.success if self.job.is_complete() else None

    def outcome(self) -> Outcome:
        assert self.status is not None
        return Outcome(
            status=self.status,
            stop=self._stop and self.job.explained(self._stop),
            n=self.job.n,
            backend=self._executor.backend_name,
            fallback=self._executor.fallback,
            phase_seconds=self.clock.seconds(),
            total_seconds=self.clock.elapsed(),
        )

    def _observe(self, phase: str, fraction: float | None, detail: str) -> None:
        if self.observer is None and not self._has_metrics:  # a job may keep its amount up to date from its progress
            return
        shown = (
            self.job.progress(phase, fraction, detail) if self._has_begun else Progress(phase, fraction, detail, False)
        )
        if shown is None or self.observer is None:
            return
        if (limit := self.clock.limits.seconds) and shown.is_overall and self.job.has_partial_result and self.job.done:
            shown = shown._replace(fraction=min(1.0, max(shown.fraction or 0, self.clock.elapsed() / limit)))
        self.observer(shown)


def _open_metrics(path: str | None) -> "MetricsLog | None":
    if path is None:
        return None
    from gpuqueens.runs.metrics import MetricsLog

    return MetricsLog(path)
