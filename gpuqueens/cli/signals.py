"""Ctrl-C and SIGTERM as an exception, which a short step can put off until it is done.

Python drops an exception that is raised within a finalizer, such as the one that ends every import, and some
extension modules drop one too. So a signal whose exception vanishes before it is reported is sent again.
"""

import contextlib
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterator
from types import FrameType

_GRACE_SECONDS = 1  # a reader that has stalled must not keep the program from stopping
_RESEND_SECONDS = 0.01  # long enough to have left the code that dropped the exception

_holding = False
_reported = False
_put_off: list[tuple[int, threading.Timer]] = []


class Signalled(BaseException):
    """Ctrl-C or SIGTERM. Not a KeyboardInterrupt, which click would turn into exit code 1."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number
        super().__init__("interrupted" if number == signal.SIGINT else "terminated")


def install() -> None:
    signal.signal(signal.SIGINT, _on_signal)
    signal.signal(signal.SIGTERM, _on_signal)
    sys.unraisablehook = _on_dropped_exception


def mark_reported() -> None:
    """The command has ended, so no signal is sent again."""
    global _reported
    _reported = True


def _on_dropped_exception(dropped: "sys.UnraisableHookArgs") -> None:
    if not isinstance(dropped.exc_value, Signalled):
        sys.__unraisablehook__(dropped)


def _exception_for(number: int) -> Signalled:
    error = Signalled(number)
    weakref.finalize(error, _resend, number).atexit = False
    return error


def _resend(number: int) -> None:
    if not _reported:
        _send_later(number, _RESEND_SECONDS)


def _send_later(number: int, seconds: float) -> threading.Timer:
    timer = threading.Timer(seconds, os.kill, (os.getpid(), number))
    timer.daemon = True
    timer.start()
    return timer


def _on_signal(number: int, frame: FrameType | None) -> None:
    if not _holding or _put_off:
        raise _exception_for(number)
    _put_off.append((number, _send_later(number, _GRACE_SECONDS)))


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
            raise _exception_for(number)
