"""Progress on stderr: a bar on a terminal, and a plain line now and then in a log."""

import shutil
import sys
import time
from typing import Self

_FIRST_BAR, _NEXT_BAR, _NEXT_LINE = 0.5, 0.1, 30.0  # seconds


class Progress:
    """Call it with the name of a phase and the fraction done, if known. Short work shows nothing."""

    def __init__(self, quiet: bool = False) -> None:
        self._terminal = sys.stderr.isatty()
        self._began = self._phase_began = time.monotonic()
        self._due = float("inf") if quiet else self._began + (_FIRST_BAR if self._terminal else _NEXT_LINE)
        self._phase = ""
        self._drawn = 0

    def __call__(self, phase: str, fraction: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if phase != self._phase:
            self._phase, self._phase_began = phase, now
        if now < self._due:
            return
        self._due = now + (_NEXT_BAR if self._terminal else _NEXT_LINE)
        words = [phase]
        if fraction is not None:
            if self._terminal:
                words.append(f"[{'#' * int(fraction * 24):-<24}]")
            words.append(f"{fraction:.0%}")
        words.append(f"{now - self._began:.0f} s")
        if fraction and now - self._phase_began > 1:
            words.append(f"(about {(now - self._phase_began) * (1 - fraction) / fraction:.0f} s left)")
        line = " ".join([*words, detail]).rstrip()
        if self._terminal:
            line = line[: shutil.get_terminal_size().columns - 1]
            sys.stderr.write(f"\r{line:{self._drawn}}")
            self._drawn = len(line)
        else:
            sys.stderr.write(line + "\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self._drawn:
            sys.stderr.write(f"\r{'':{self._drawn}}\r")
            self._drawn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()
