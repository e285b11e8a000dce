"""How a long loop lets itself be watched and stopped.

The loop calls `tick` often, with the fraction of its work that is done. Whoever runs it decides, with `watched_by`,
what a tick does: usually it draws progress, and raises Stop at a limit. So the code in between passes nothing along.

The watcher belongs to the thread that set it, and a new thread begins with none. A generator must not yield inside
one of these `with` statements, or its caller would go on under that watcher.
"""

from collections.abc import Callable
from contextvars import ContextVar

Watcher = Callable[[float], None]


def _ignore(fraction: float) -> None:
    """The watcher of work that nobody watches."""


_watcher = ContextVar[Watcher]("watcher", default=_ignore)


def tick(fraction: float = 0.0) -> None:
    _watcher.get()(fraction)


class watched_by:
    """A context manager that sends ticks to this watcher. Every band enters several, so it is a plain class."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def __enter__(self) -> None:
        self._token = _watcher.set(self._watcher)

    def __exit__(self, *exception: object) -> None:
        _watcher.reset(self._token)


def unwatched() -> watched_by:
    """For work that must not be stopped, such as saving what a stopped run has made."""
    return watched_by(_ignore)


def share(first: float, size: float, total: float) -> watched_by:
    """For `size` of `total` items of work, after the `first` ones. Its ticks report a fraction of the total."""
    outer = _watcher.get()
    return watched_by(lambda fraction: outer((first + fraction * size) / total))


def standing_at(fraction: float) -> watched_by:
    """For a step whose own progress says nothing of the whole. Its ticks all report this fraction."""
    return share(fraction, 0, 1)
