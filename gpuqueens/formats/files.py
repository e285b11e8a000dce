"""Output that arrives whole, or fails aloud."""

import contextlib
import errno
import io
import itertools
import os
import shutil
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, Self

from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.locks import OwnedFile, remove_if_abandoned
from gpuqueens.formats.suffixes import split_suffix

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_HIDDEN_NAMES_CLEARED = 16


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
        self._hidden: OwnedFile | None = None
        self.partial_file: str | None = None  # where a short result went, if an older file had the path
        self.path = os.fspath(path)
        self._target = os.path.realpath(self.path)
        try:
            with _reporting_full_disk(self.path):
                self.stream: io.FileIO = Outlet(self._open(), self.path)
        except OSError as error:
            self._remove_hidden()
            raise InputError(f"cannot write {self.path}: {self._cause(error)}") from None

    @property
    def temporary(self) -> str | None:
        return None if self._hidden is None else self._hidden.path

    @property
    def revocable(self) -> bool:
        """Whether what is written can be taken back, with `cut` or `discard`."""
        return self._hidden is not None

    in_place = revocable  # whether `stream` can seek

    def cut(self, size: int, head: bytes = b"", tail: bytes = b"") -> None:
        """Keeps the first `size` bytes, puts `head` in place of as many at the start, and adds `tail`."""
        self.stream.truncate(size)
        self.stream.seek(0)
        self.stream.write(head)
        self.stream.seek(size)
        self.stream.write(tail)

    def read_back(self) -> BinaryIO:
        return open(str(self.temporary), "rb")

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
        try:
            mode = os.stat(self.path).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            return os.open(self.path, os.O_WRONLY | getattr(os, "O_BINARY", 0))
        if mode is not None and not os.access(self.path, os.W_OK):
            raise InputError(f"cannot write {self.path}: the file is read-only")
        paths, descriptor = self._hidden_paths(), None
        while descriptor is None:
            self._hidden = OwnedFile(next(paths))
            descriptor = self._hidden.create()
        if mode is not None:
            with contextlib.suppress(OSError):  # some file systems have no permissions
                os.chmod(str(self.temporary), stat.S_IMODE(mode))
        return descriptor

    def _hidden_path(self, tag: object) -> str:
        folder, name = os.path.split(self._target)
        return os.path.join(folder, f".{name[:50]}.{tag}.part")

    def _hidden_paths(self) -> Iterator[str]:
        """The names to try, once the files that killed runs left under them are removed.

        They are numbered, so that those files are found without listing a folder that may hold millions.
        """
        for number in itertools.count():
            if os.path.lexists(self._hidden_path(number)):
                remove_if_abandoned(self._hidden_path(number))
            elif number >= _HIDDEN_NAMES_CLEARED:
                break
        return map(self._hidden_path, itertools.count())

    def _cause(self, error: OSError) -> str:
        folder = os.path.dirname(self._target)
        if error.errno == errno.ENOENT and not os.path.isdir(folder):
            return f"the folder {folder} does not exist"
        if error.errno in (errno.EACCES, errno.EROFS) and os.path.isdir(folder):
            return f"no permission to write in {folder}"
        return (error.strerror or str(error)).lower()

    def commit(self, *, short: bool = False) -> None:
        """Puts what was written in the path's place, durably. It is safe to repeat after an interrupt.

        A `short` result holds less than was asked for. It never replaces an older file, but goes beside it.
        """
        with _reporting_full_disk(self.path):
            self._finish()
            if self._hidden is None:
                return
            if not short or _is_empty_file(self._target):
                self._hidden.move_to(self._target)
            elif not self._hidden.move_to_new(self._target):
                self.partial_file = next(filter(self._hidden.move_to_new, self._partial_paths()))

    def commit_if_new(self) -> None:
        """Like `commit`, but if the path has a file already, that one stays and this one is dropped."""
        assert self._hidden is not None
        with _reporting_full_disk(self.path):
            self._finish()
            self._hidden.move_to_new(self._target)

    def _finish(self) -> None:
        try:
            if self._hidden is not None and not self.stream.closed:
                os.fsync(self.stream.fileno())
            self.stream.close()
        except OSError:
            self.discard()  # a second fsync would succeed, though the bytes are lost
            raise

    def _partial_paths(self) -> Iterator[str]:
        folder = os.path.dirname(self._target if os.path.islink(self.path) else self.path)
        return partial_names(os.path.join(folder, os.path.basename(self.path)))

    def discard(self) -> None:
        """Drops what was written, unless it was committed."""
        with contextlib.suppress(OSError):
            self.stream.close()
        self._remove_hidden()

    def _remove_hidden(self) -> None:
        if self._hidden is not None:
            self._hidden.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()


def partial_names(path: str) -> Iterator[str]:
    """boards.partial.npy, boards.partial-2.npy and so on. They keep the suffixes, which name the format."""
    name = os.path.basename(path)
    stem, suffix, compression = split_suffix(name)
    while len(os.fsencode(stem + suffix)) > 226:  # a name holds 255 bytes
        stem, suffix = (stem[:-1], suffix) if len(stem) > len(suffix) else (stem, suffix[:-1])
    for number in itertools.count(1):
        yield f"{path.removesuffix(name)}{stem}.partial{'' if number == 1 else f'-{number}'}{suffix}{compression}"


def require_disk(path: str, on_disk: str, needed: int) -> None:
    """Refuses an output whose bytes cannot fit the disk that holds the existing file or folder `on_disk`."""
    disk = shutil.disk_usage(on_disk)
    if disk.total and disk.free < needed:  # some network file systems report no size at all
        raise UnavailableError(
            f"{path} needs {needed:,} bytes of disk and {disk.free:,} are free; free some space or write elsewhere"
        )


def _is_empty_file(path: str) -> bool:
    """Such a file, as `mktemp` makes it, only reserves a name."""
    try:
        return os.path.getsize(path) == 0
    except OSError:
        return False
