"""Ctrl-C and SIGTERM as an exception, which a short step can put off until it is done."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from types import FrameType

_GRACE_SECONDS = 1  # a reader that has stalled must not keep the program from stopping

_holding = False
_put_off: list[tuple[int, threading.Timer]] = []


class Signalled(BaseException):
    """Ctrl-C or SIGTERM. Not a KeyboardInterrupt, which click would turn into exit code 1."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number
        super().__init__("interrupted" if number == signal.SIGINT else "terminated")


def install() -> None:
    signal.signal(signal.SIGINT, _on_signal)
    signal.signal(signal.SIGTERM, _on_signal)


def _on_signal(number: int, frame: FrameType | None) -> None:
    if not _holding or _put_off:
        raise Signalled(number)
    again = threading.Timer(_GRACE_SECONDS, os.kill, (os.getpid(), number))
    _put_off.append((number, again))
    again.start()


@contextlib.contextmanager
def held() -> Iterator[None]:
    """A signal within this block is raised at its end, or after a second."""
    global _holding
    _holding = True
    try:
        yield
    finally:
        _holding = False
        if _put_off:
            number, again = _put_off.pop()
            again.cancel()
            raise Signalled(number)
