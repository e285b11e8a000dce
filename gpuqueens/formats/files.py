"""Output that arrives whole, or fails aloud."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import Any, Self

from gpuqueens.core.errors import InputError, UnavailableError

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


class ReaderGone(BrokenPipeError):
    """It has no error number, by which click would know it and exit 1."""


@contextlib.contextmanager
def _reporting_full_disk(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        raise UnavailableError(
            f"cannot write {path}: {os.strerror(error.errno).lower()}; free some space or write elsewhere"
        ) from None


class Outlet(io.FileIO):
    """The one writer of every byte that leaves: it delivers all that it is given, or raises.

    It has no buffer, so nothing can be lost later, and a file can be cut short and saved after its disk has filled.
    """

    def __init__(self, descriptor: int, path: str, closefd: bool = True) -> None:
        super().__init__(descriptor, "wb", closefd)
        self._path = path

    def write(self, data: Any, /) -> int:
        view = memoryview(data).cast("B") if len(data) else memoryview(b"")
        done = 0
        try:
            with _reporting_full_disk(self._path):
                while done < len(view):  # a signal, a limit or a full pipe may each cut a write short
                    done += self._write_some(view[done:])
        except BrokenPipeError:
            raise ReaderGone(f"the reader of {self._path} has gone") from None
        except OSError as error:
            cause = "it is closed" if error.errno == errno.EBADF else str(error.strerror).lower()
            raise UnavailableError(f"cannot write {self._path}: {cause}") from None
        return done

    def _write_some(self, view: memoryview) -> int:
        try:
            return os.write(self.fileno(), view)
        except BlockingIOError:  # whoever shares this pipe has made it non-blocking
            import select

            select.select([], [self], [])
            return 0


class AtomicFile:
    """Write to `stream`, then `commit`. Until then the path keeps whatever it held.

    The bytes go to a hidden file beside the target, which leaving the `with` block removes. A device
    or a FIFO cannot be replaced, and is written directly: `temporary` is then None.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.temporary: str | None = None
        self.path = os.fspath(path)
        self._target = os.path.realpath(self.path)
        try:
            with _reporting_full_disk(self.path):
                self.stream: io.FileIO = Outlet(self._open(), self.path)
        except OSError as error:
            self._remove_temporary()
            raise InputError(f"cannot write {self.path}: {self._cause(error)}") from None

    def _open(self) -> int:
        folder, name = os.path.split(self.path)
        if not self.path:
            raise InputError("the output path is empty; give a file name")
        # These may lead to a regular file that the shell opened, which must not be replaced.
        if self.path in _STANDARD_STREAMS:
            return os.dup(_STANDARD_STREAMS[self.path])
        if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
            return os.dup(int(name))
        if not name or os.path.isdir(self.path):
            raise InputError(f"cannot write {self.path}: it is a folder; give a file name")
        flags = os.O_WRONLY | getattr(os, "O_BINARY", 0)
        try:
            mode = os.stat(self.path).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            return os.open(self.path, flags)
        if mode is not None and not os.access(self.path, os.W_OK):
            raise InputError(f"cannot write {self.path}: the file is read-only")
        folder, name = os.path.split(self._target)
        self.temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.part")
        descriptor = os.open(self.temporary, flags | os.O_CREAT | os.O_EXCL, 0o666)
        if mode is not None:
            with contextlib.suppress(OSError):  # some file systems have no permissions
                os.chmod(self.temporary, stat.S_IMODE(mode))
        return descriptor

    def _cause(self, error: OSError) -> str:
        folder = os.path.dirname(self._target)
        if error.errno == errno.ENOENT and not os.path.isdir(folder):
            return f"the folder {folder} does not exist"
        if error.errno in (errno.EACCES, errno.EROFS) and os.path.isdir(folder):
            return f"no permission to write in {folder}"
        return (error.strerror or str(error)).lower()

    def commit(self) -> None:
        """Puts what was written in the path's place, durably."""
        if self.stream.closed:
            return
        with _reporting_full_disk(self.path):
            if self.temporary is not None:
                os.fsync(self.stream.fileno())
            self.stream.close()
            if self.temporary is not None:
                os.replace(self.temporary, self._target)
                self.temporary = None

    def discard(self) -> None:
        """Drops what was written, unless it was committed."""
        with contextlib.suppress(OSError):
            self.stream.close()
        self._remove_temporary()

    def _remove_temporary(self) -> None:
        if self.temporary is not None:
            with contextlib.suppress(OSError):
                os.unlink(self.temporary)
            self.temporary = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def __del__(self) -> None:
        self._remove_temporary()  # Ctrl-C can land between the constructor and the `with`
