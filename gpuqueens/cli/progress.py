"""Progress on stderr: a bar on a terminal, and a plain line now and then in a log."""

import contextlib
import functools
import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

from gpuqueens.core.ticks import watched_by

if TYPE_CHECKING:
    import rich.progress

_FIRST_BAR, _NEXT_BAR, _NEXT_LINE = 0.5, 0.1, 30.0  # seconds
_UNITS = (("y", 31_557_600), ("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def duration(seconds: float) -> str:
    """In the two largest units, such as `1 h 53 min`."""
    whole = round(seconds)
    if whole >= 2 * _UNITS[0][1]:
        return f"{whole // _UNITS[0][1]:,} years"
    for (name, size), (finer, finer_size) in itertools.pairwise(_UNITS):
        if whole >= size:
            return f"{whole // size} {name} {whole % size // finer_size} {finer}"
    return f"{whole} s"


class Progress:
    """An `Observer`. Short work shows nothing. The time left goes by this run's own pace in the phase."""

    def __init__(self, quiet: bool = False, first_line: float = _NEXT_LINE) -> None:
        self._terminal = sys.stderr.isatty()
        self._began = self._phase_began = time.monotonic()
        self._due = float("inf") if quiet else self._began + (_FIRST_BAR if self._terminal else first_line)
        self._phase, self._first_fraction = "", 0.0
        self._bar: rich.progress.Progress | None = None
        self._drawing = threading.Lock()
        self.rate: Callable[[], str] | None = None  # a log gives it too

    def __call__(self, phase: str, fraction: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if phase != self._phase:
            self._phase, self._phase_began, self._first_fraction = phase, now, fraction or 0.0
        if now < self._due:
            return
        self._due = now + (_NEXT_BAR if self._terminal else _NEXT_LINE)
        words = [duration(now - self._began), detail]
        if fraction is not None:
            words.insert(0, f"{fraction:.0%}")
            if fraction > self._first_fraction and now - self._phase_began > 1:
                left = (now - self._phase_began) * (1 - fraction) / (fraction - self._first_fraction)
                words.insert(2, f"(about {duration(left)} left)")
        text = " ".join(words).rstrip()
        if self._terminal:
            with self._drawing:
                self._draw(phase, fraction, text)
        else:
            rate = f", {self.rate()}" if self.rate else ""
            sys.stderr.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {phase} {text}{rate}\n")

    def _draw(self, phase: str, fraction: float | None, text: str) -> None:
        if self._bar is None:
            self._bar = _open_bar()
        self._bar.update(self._bar.task_ids[0], description=phase, completed=fraction or 0, text=text, refresh=True)

    def clear(self) -> None:
        with self._drawing:
            if self._bar is not None:
                self._bar.stop()
                self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()


@contextlib.contextmanager
def shown_progress(phase: str) -> Iterator[None]:
    """Shows the ticks of a command that has one phase and no limits."""
    with Progress() as progress, watched_by(functools.partial(progress, phase)):
        yield


def _open_bar() -> "rich.progress.Progress":
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(24),
        progress.TextColumn("{task.fields[text]}", markup=False),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=1, text="")
    bar.start()
    bar.console.show_cursor()  # or Ctrl-Z, or a kill, would leave the shell without one
    return bar
