"""Files that belong to a running process, and how to tell them from those that a killed process has left.

The owner holds an `flock` on its file, which the kernel drops however the process ends. Only whoever holds the lock
may remove or rename the file. So after taking a lock, everyone checks that the name still leads to the locked file.

Some file systems have no locks. There every file can be taken, and none is known to be in use or to be abandoned.
"""

import contextlib
import errno
import os
import sys

if sys.platform != "win32":
    import fcntl

_WRITING = os.O_WRONLY | getattr(os, "O_BINARY", 0)
_CAUTIOUS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # a link or a FIFO is not one of these files


def _lock(descriptor: int, wait: bool) -> bool:
    """False if this file system has no locks. Without `wait`, raises BlockingIOError if another has the lock."""
    if sys.platform == "win32":
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True


def _leads_to(path: str, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.lstat(path), file)
    except OSError:
        return False


def _open_to_lock(path: str, flags: int = 0) -> int:
    """NFS locks only a file that is open for writing. Elsewhere, reading is enough for another user's file."""
    try:
        return os.open(path, os.O_WRONLY | _CAUTIOUS | flags, 0o666)
    except PermissionError:
        return os.open(path, os.O_RDONLY | _CAUTIOUS | flags, 0o666)


def remove_if_abandoned(path: str) -> bool:
    """Removes the file if its owner has died. Returns whether a running process holds it."""
    try:
        descriptor = _open_to_lock(path)
    except OSError:
        return False
    try:
        if _lock(descriptor, wait=False) and _leads_to(path, os.fstat(descriptor)):
            with contextlib.suppress(OSError):
                os.unlink(path)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


class OwnedFile:
    """A file that is this process's from `create` or `acquire` until `close`, which removes it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor: int | None = None  # it carries the lock
        self._file: os.stat_result | None = None
        self._creating = False

    def create(self) -> int | None:
        """Makes the file, and returns a descriptor that the caller writes to and closes. None if the name is taken."""
        self._creating = True
        try:
            self._descriptor = os.open(self.path, _WRITING | os.O_CREAT | os.O_EXCL, 0o666)
            descriptor = os.dup(self._descriptor)
        except FileExistsError:
            self._creating = False
            return None
        if self._take():
            return descriptor
        os.close(descriptor)  # another process took it for abandoned before it was locked
        return None

    def acquire(self) -> None:
        """Waits until no other process has a file of this name."""
        self._creating = True
        while self._file is None:
            self._descriptor = _open_to_lock(self.path, os.O_CREAT)
            self._take()

    def _take(self) -> bool:
        assert self._descriptor is not None
        file = os.fstat(self._descriptor)
        if not _lock(self._descriptor, wait=True) or _leads_to(self.path, file):
            self._file = file
        if self._file is None or sys.platform == "win32":  # Windows cannot rename a file that is open
            self._unlock()
        return self._file is not None

    def is_at(self, path: str) -> bool:
        return self._file is not None and _leads_to(path, self._file)

    def move_to(self, target: str) -> None:
        """Gives the file this name, in place of any that has it. It is safe to repeat after an interrupt."""
        if not self.is_at(target):
            os.replace(self._own_path(), target)

    def move_to_new(self, target: str) -> bool:
        """The same, unless another file has that name. Returns whether the file has it now."""
        try:
            os.link(self._own_path(), target)  # unlike a rename, a link never replaces
        except OSError:
            if not os.path.lexists(target):  # a file system with no links
                self.move_to(target)
                return True
            return self.is_at(target)
        return True

    def _own_path(self) -> str:
        if not self.is_at(self.path):
            raise FileNotFoundError(errno.ENOENT, "another program removed the file that was being written", self.path)
        return self.path

    def close(self) -> None:
        if self.is_at(self.path):
            with contextlib.suppress(OSError):
                os.unlink(self.path)
        interrupted = self._creating and self._file is None
        self._creating, self._file = False, None
        self._unlock()
        if interrupted:  # the file may have been made, but was not yet locked
            remove_if_abandoned(self.path)

    def _unlock(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            with contextlib.suppress(OSError):
                os.close(descriptor)

    def __del__(self) -> None:
        self.close()  # Ctrl-C can land before a caller's `with` or `try` has begun
