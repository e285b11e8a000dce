"""Writes a JSON line about a run at a fixed interval, and one at its end."""

import contextlib
import json
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from gpuqueens.core import memory
from gpuqueens.core.arguments import is_url
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import Error, InputError, UnavailableError
from gpuqueens.formats.suffixes import compression_of
from gpuqueens.runs.job import Job


class Rate:
    """How fast a job has gone since this was last asked."""

    def __init__(self, job: Job[Any, Any]) -> None:
        self._job, self._time, self._amount = job, time.monotonic(), job.amount()

    def measure(self) -> float:
        now, amount = time.monotonic(), self._job.amount()
        rate = (amount - self._amount) / max(now - self._time, 1e-9)
        self._time, self._amount = now, amount
        return max(0.0, rate)


class MetricsLog:
    """Lines are added to whatever the file holds, so a resumed job has one log. "-" is stderr."""

    def __init__(self, path: str) -> None:
        self._add = _adder(path)
        self._ending, self._thread = threading.Event(), threading.Thread()

    def begin(self, job: Job[Any, Any], clock: Clock, every: float, device_bytes: Callable[[], int | None]) -> None:
        self._job, self._clock, self._rate, self._device_bytes = job, clock, Rate(job), device_bytes

        def keep_writing() -> None:
            while not self._ending.wait(min(every - clock.elapsed() % every, threading.TIMEOUT_MAX)):
                with contextlib.suppress(Error, OSError):  # a fault that lasts will show at the last line
                    self._write(None)

        self._thread = threading.Thread(target=keep_writing, daemon=True)
        self._thread.start()

    def end(self, status: str | None) -> None:
        self._ending.set()
        self._thread.join()
        self._write(status)

    def _write(self, status: str | None) -> None:
        line = {
            "seconds": round(self._clock.elapsed(), 3),
            **self._job.metrics(),
            f"{self._job.measure}_per_second": self._rate.measure(),
            "memory_bytes": memory.resident_bytes(),
            "device_memory_bytes": self._device_bytes(),
            "status": status,
        }
        self._add(json.dumps(line, separators=(",", ":")) + "\n")


def _adder(path: str) -> Callable[[str], object]:
    """It has been tried once, so a path that cannot be written is refused before any work."""
    if path == "-":
        return lambda text: sys.stderr.write(text)
    add = _rewriter(path) if is_url(path) or compression_of(path) else lambda text: _append(path, text)
    add("")
    return add


def _append(path: str, text: str) -> None:
    try:
        with open(path, "a") as file:
            file.write(text)
    except OSError as error:
        kind = UnavailableError if text else InputError
        raise kind(f"cannot write {path}: {str(error.strerror).lower()}") from None


def _rewriter(path: str) -> Callable[[str], None]:
    """An object or a compressed file cannot be added to, so it is written again with each line."""
    from gpuqueens.formats.streams import open_input, write_whole

    held = bytearray()
    with contextlib.suppress(FileNotFoundError), open_input(path) as older:
        held += older.read()

    def add(text: str) -> None:
        held.extend(text.encode())
        write_whole(path, bytes(held))

    return add
