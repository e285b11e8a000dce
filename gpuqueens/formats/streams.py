"""Opens any input or output by its name: a local path or a URL, and compressed if it ends in .gz or .zst."""

import contextlib
import errno
import io
import os
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Self, cast

from gpuqueens.core.arguments import is_url
from gpuqueens.core.errors import Error, InputError, UnavailableError
from gpuqueens.formats.files import AtomicFile, partial_names
from gpuqueens.formats.stores import Store
from gpuqueens.formats.suffixes import compression_of

_READ_AHEAD = 1 << 24
_LEAST_UPLOAD_BLOCK, _UPLOAD_BLOCK_OF_UNKNOWN, _MOST_UPLOAD_BLOCKS = 1 << 24, 1 << 27, 9000  # S3 allows 10,000
_MOST_UPLOAD_BLOCK = 1 << 29
_COPIED = 1 << 22


def is_folder(path: str) -> bool:
    if is_url(path):
        return path.endswith("/") or Store(path).kind() == "directory"
    return path != "-" and os.path.isdir(path)


def open_input(path: str) -> BinaryIO:
    """Raises OSError if there is no such file."""
    stream = _open_object(Store(path), path) if is_url(path) else open(path, "rb")  # noqa: SIM115
    return _decompressed(stream, compression_of(path))


def _open_object(store: Store, url: str) -> BinaryIO:
    if url == store.url and (kind := store.kind()) != "file":
        raise OSError(errno.ENOENT, "it is a folder" if kind else "no such object or bucket")
    with store.reporting("read"):
        return io.BufferedReader(_Reader(store.files.open(url, "rb", block_size=_READ_AHEAD), store.reporting))


def _decompressed(stream: BinaryIO, compression: str | None) -> BinaryIO:
    if compression is None:
        return stream
    from fsspec.compression import compr

    @contextlib.contextmanager
    def reporting(verb: str) -> Iterator[None]:
        try:
            yield
        except (Error, MemoryError):
            raise
        except Exception as error:  # each decompressor has exceptions of its own
            raise InputError(f"this is not whole {compression} data, though its name says so: {error}") from None

    return io.BufferedReader(_Reader(compr[compression](stream, mode="rb"), reporting, stream))


class _Reader(io.RawIOBase):
    """A library's file, whose faults become our errors. It has no descriptor, so nobody takes it for a plain file."""

    def __init__(
        self, file: Any, reporting: Callable[[str], contextlib.AbstractContextManager[None]], below: Any = None
    ) -> None:
        self._file, self._reporting, self._below, self.name = file, reporting, below, ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._below is None or bool(self._below.seekable())

    def readinto(self, buffer: Any, /) -> int:
        with self._reporting("read"):
            data = self._file.read(min(len(buffer), _READ_AHEAD))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_READ_AHEAD), b""))

    def seek(self, offset: int, whence: int = 0, /) -> int:
        with self._reporting("read"):
            return int(self._file.seek(offset, whence))

    def close(self) -> None:
        for file in filter(None, (self._file, self._below)):
            file.close()
        super().close()


def open_output(path: str, size: int | None = 0, may_end_short: bool = False) -> "AtomicFile | StreamedFile":
    """`size` is roughly the bytes to come, if that is known. `may_end_short` says if `commit` may be told `short`."""
    if is_url(path):
        return StreamedFile(path, lambda: _Upload(path, size, may_end_short))
    return StreamedFile(path, lambda: AtomicFile(path)) if compression_of(path) else AtomicFile(path)


def open_nowhere(path: str) -> "AtomicFile | StreamedFile":
    """It compresses as the output of this name would, and keeps nothing."""
    return StreamedFile(path, lambda: AtomicFile(os.devnull)) if compression_of(path) else AtomicFile(os.devnull)


def write_whole(path: str, data: bytes) -> None:
    with open_output(path) as file:
        file.stream.write(data)
        file.commit()


class _Upload:
    """An object that is being written, with the methods of an `AtomicFile`.

    It goes to a hidden name and is moved when it is whole, since only then is it known whether it may replace an older
    object. Moving is a copy within the store. S3 can hold an upload back, so there a single result needs no hidden
    name.
    """

    revocable = True

    def __init__(self, url: str, size: int | None, may_end_short: bool) -> None:
        self._store, self.stream = Store(url), self
        self.partial_file: str | None = None
        folder, _, name = url.rpartition("/")
        if not name or folder.endswith(":/"):
            raise InputError(f"cannot write {url}: it is a folder or a bucket; give a file name")
        hidden = f"{folder}/.{name[:50]}.{os.urandom(6).hex()}.part"
        self._store.require_writable(hidden)
        self._name = url if self._store.is_s3 and not may_end_short else hidden
        block = _UPLOAD_BLOCK_OF_UNKNOWN if size is None else 2 * size // _MOST_UPLOAD_BLOCKS
        block = min(max(block, _LEAST_UPLOAD_BLOCK), _MOST_UPLOAD_BLOCK)
        with self._store.reporting("write"):  # with autocommit, a file that is dropped half-written would be published
            self._file = self._store.files.open(self._name, "wb", block_size=block, autocommit=False)
            self._store.files.transaction.files.remove(
                self._file
            )  # fsspec would keep it for as long as the process lives
        self._is_uploaded = self._is_committed = False

    def write(self, data: bytes) -> int:
        with self._store.reporting("write"):
            return int(self._file.write(data))

    def flush(self) -> None:
        """The library sends a block when it has a whole one."""

    def _finish(self) -> None:
        if not self._is_uploaded:
            with self._store.reporting("write"):
                self._file.close()
                self._file.commit()
            self._is_uploaded = True

    def read_back(self) -> BinaryIO:
        if self._name == self._store.url:
            raise UnavailableError(f"the upload of {self._name} was interrupted")
        self._finish()
        return _open_object(self._store, self._name)

    def commit(self, *, short: bool = False) -> None:
        self._finish()
        store, target = self._store, self._store.url
        if self._name != target and not self._is_committed:
            if short and (older := store.entry(target)) and older.size:
                target = self.partial_file = next(url for url in partial_names(target) if not store.entry(url))
            with store.reporting("write"):
                store.files.cp_file(self._name, target)
        self._is_committed = True

    def discard(self) -> None:
        if not self._is_uploaded:
            with contextlib.suppress(Error, OSError), self._store.reporting("write"):
                self._file.discard()
            with contextlib.suppress(AttributeError):
                self._file.closed = True  # or the library would send what it holds when it is collected
        if self._name != self._store.url:
            with contextlib.suppress(Error):
                self._store.remove(self._name)
            self._name, self._is_uploaded = self._store.url, True


class _Draft:
    """One attempt at a streamed file. A thread of its own writes it, so a signal never cuts a write in half."""

    def __init__(self, file: AtomicFile | _Upload, compression: str | None) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.file, self.size, self.start = file, 0, b""
        self._compressor: Any = None
        if compression is not None:
            from fsspec.compression import compr

            options = {"compresslevel": 1, "mtime": 0} if compression == "gzip" else {}
            self._compressor = compr[compression](file.stream, mode="wb", **options)
        self._thread = ThreadPoolExecutor(1)
        self._last = self._thread.submit(int)
        self.has_ended = False

    def write(self, data: bytes) -> None:
        self.wait()
        self._last = self._thread.submit(self._write, data)

    def _write(self, data: bytes) -> int:
        (self._compressor or self.file.stream).write(data)
        self.size, self.start = self.size + len(data), self.start + data[: 256 - len(self.start)]
        return self.size

    def wait(self) -> None:
        """Raises, now and at every later call, if a write has failed."""
        self._last.result()
        self._thread.submit(int).result()  # a signal may have come before a write was recorded as the last

    def end(self) -> None:
        self.wait()
        if not self.has_ended and self._compressor is not None:
            self._last = self._thread.submit(self._compressor.close)
        self.has_ended = True
        self.wait()

    def discard(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._compressor is not None:
            with contextlib.suppress(Exception):
                self._compressor.close()
        self.file.discard()


class StreamedFile:
    """An output that cannot seek, with the methods of an `AtomicFile`. To cut it is to write it again."""

    in_place = False

    def __init__(self, path: str, new_file: Callable[[], AtomicFile | _Upload]) -> None:
        self.path, self._new_file, self._compression = path, new_file, compression_of(path)
        self._draft = _Draft(new_file(), self._compression)
        self.revocable, self.stream = self._draft.file.revocable, cast(BinaryIO, self)

    @property
    def partial_file(self) -> str | None:
        return self._draft.file.partial_file

    @property
    def closed(self) -> bool:
        return self._draft.has_ended

    def write(self, data: Any) -> int:
        self._draft.write(data := bytes(data))
        return len(data)

    def flush(self) -> None:
        """Nobody reads it before it is committed."""

    def isatty(self) -> bool:
        return False

    def cut(self, size: int, head: bytes = b"", tail: bytes = b"") -> None:
        old = self._draft
        old.wait()
        if old.size != size or not old.start.startswith(head) or old.has_ended:
            old.end()
            new = _Draft(self._new_file(), self._compression)
            try:
                with _decompressed(old.file.read_back(), self._compression) as written:
                    written.read(len(head))
                    new.write(head)
                    for done in range(len(head), size, _COPIED):
                        new.write(written.read(min(_COPIED, size - done)))
                self._draft = new
            finally:
                (old if self._draft is new else new).discard()
        self._draft.write(tail)

    def commit(self, *, short: bool = False) -> None:
        self._draft.end()
        self._draft.file.commit(short=short)

    def discard(self) -> None:
        self._draft.discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()
