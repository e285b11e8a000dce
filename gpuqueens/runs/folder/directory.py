"""Where the files of a folder lie: in a local directory, or under a prefix in an object store."""

import contextlib
import errno
import hashlib
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpuqueens.core.arguments import is_url
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.core.ticks import tick
from gpuqueens.formats.files import AtomicFile
from gpuqueens.formats.locks import OwnedFile, remove_if_abandoned
from gpuqueens.formats.stores import Entry, Store
from gpuqueens.runs.folder.shards import Shard, beginning_alone, claim

Chunks = Sequence[bytes | memoryview]

_LEFTOVER = re.compile(r"\.(.*)\.\w+\.part")  # the hidden file of a write that was killed
_HASHED = 1 << 20
_RECEIPTS = ".receipts"


def open_directory(path: str) -> "LocalDirectory | StoreDirectory":
    return StoreDirectory(path) if is_url(path) else LocalDirectory(path)


def _loaded(source: Any, **options: Any) -> Array | None:
    try:
        array = np.load(source, **options)
    except MemoryError:
        raise
    except Exception:  # NumPy lets through whatever a damaged header raises
        return None
    return array if isinstance(array, np.ndarray) else None


class _FolderFile(AtomicFile):
    """Its hidden file has a random name, and `remove_leftovers` clears those that killed runs have left.

    Shards on several machines write the same manifest at once, and a file system may not share its locks among them.
    """

    def _hidden_paths(self) -> Iterator[str]:
        return (self._hidden_path(os.urandom(6).hex()) for _ in itertools.count())


class LocalDirectory:
    """Runs keep apart by file locks. Reading is cheap, so a resumed run checks every part and needs no receipts."""

    has_locks = True

    def __init__(self, path: str) -> None:
        self.path, self._absolute = path, os.path.abspath(path)
        self._claim: OwnedFile | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalDirectory, (self._absolute,)  # a worker has a working directory of its own

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def listing(self) -> dict[str, Entry]:
        found = {}
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(self.path):
                with contextlib.suppress(FileNotFoundError):  # another shard has just replaced it
                    found[entry.name] = Entry(entry.stat().st_size)
        return found

    def read(self, name: str) -> bytes | None:
        try:
            with open(self.path_of(name), "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InputError(f"cannot read {self.path_of(name)}: {str(error.strerror).lower()}") from None

    def array(self, name: str, checksum: str) -> Array | None:
        """It is memory-mapped. None if the file has gone, is no whole array, or lacks this start of its SHA-256."""
        digest = hashlib.sha256()
        try:
            with open(self.path_of(name), "rb") as file:
                while checksum and (chunk := file.read(_HASHED)):
                    digest.update(chunk)
                    tick()
        except FileNotFoundError:
            return None
        return _loaded(self.path_of(name), mmap_mode="r") if digest.hexdigest().startswith(checksum) else None

    def write(self, name: str, chunks: Chunks, replace: bool = True) -> None:
        """The file appears whole or not at all. Without `replace`, one that is there already stays."""
        with _FolderFile(self.path_of(name)) as file:
            for done, chunk in enumerate(chunks):
                if done:
                    tick(done / len(chunks))
                file.stream.write(chunk)
            if replace:
                file.commit()
            else:
                file.commit_if_new()

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path_of(name))

    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    @contextlib.contextmanager
    def beginning(self, shard: Shard) -> Iterator[None]:
        """Takes the shard until `close`. No other run begins in this folder meanwhile."""
        with contextlib.ExitStack() as stack:
            try:
                os.makedirs(self.path, exist_ok=True)
                if not self.is_writable():
                    raise InputError(f"no permission to write in {self.path}")
                stack.enter_context(beginning_alone(self.path))
                self._claim = claim(self.path, *shard)
            except OSError as error:
                kind = UnavailableError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
                raise kind(f"cannot use {self.path} as a folder: {str(error.strerror).lower()}") from None
            yield

    def close(self) -> None:
        if self._claim is not None:
            self._claim.close()

    def remove_leftovers(self, is_mine: Callable[[str], bool]) -> None:
        """`is_mine` says, by the name that a file was to get, that no other run can be writing it."""
        for name in os.listdir(self.path):
            if (
                (match := _LEFTOVER.fullmatch(name))
                and is_mine(match[1])
                and not remove_if_abandoned(self.path_of(name))
            ):
                self.remove(name)  # on a file system with no locks, it is still there

    def give_receipt(self, name: str, fingerprint: int) -> None:
        """It keeps none."""

    def receipts(self) -> dict[str, int]:
        return {}


class StoreDirectory:
    """It has the methods of a `LocalDirectory`, but no locks. Runs that overlap write the same parts twice.

    A *receipt* is an empty object whose name says that a part was verified, and gives its fingerprint. It also names
    the store's own stamp of that part, so it lapses if the part is overwritten. With it, resuming downloads nothing.
    """

    has_locks = False

    def __init__(self, url: str) -> None:
        self.path, self._store = url, Store(url)

    def path_of(self, name: str) -> str:
        return f"{self.path.rstrip('/')}/{name}"

    def listing(self) -> dict[str, Entry]:
        return self._store.listing(self.path)

    def read(self, name: str) -> bytes | None:
        try:
            return self._store.read(self.path_of(name))
        except FileNotFoundError:
            return None

    def array(self, name: str, checksum: str) -> Array | None:
        tick()
        data = self.read(name)
        return _loaded(io.BytesIO(data)) if data and hashlib.sha256(data).hexdigest().startswith(checksum) else None

    def write(self, name: str, chunks: Chunks, replace: bool = True) -> None:
        self._store.write(self.path_of(name), b"".join(chunks), replace)

    def remove(self, name: str) -> None:
        self._store.remove(self.path_of(name))

    def is_writable(self) -> bool:
        """If it is not, this raises with the cause."""
        self._store.require_writable(self.path_of(f".{os.urandom(6).hex()}.probe"))
        return True

    @contextlib.contextmanager
    def beginning(self, shard: Shard) -> Iterator[None]:
        self.is_writable()
        yield

    def close(self) -> None:
        """It holds nothing."""

    def remove_leftovers(self, is_mine: Callable[[str], bool]) -> None:
        """An upload that was cut off leaves no object."""

    def give_receipt(self, name: str, fingerprint: int) -> None:
        if (entry := self._store.entry(self.path_of(name))) and entry.stamp:
            self.write(f"{_RECEIPTS}/{_receipt_for(name, entry)}-{fingerprint:016x}", [])

    def receipts(self) -> dict[str, int]:
        """The fingerprint of each part that has a receipt, by its name."""
        given = dict(name.rpartition("-")[::2] for name in self._store.listing(self.path_of(_RECEIPTS)))
        found = {name: given.get(_receipt_for(name, entry), "") for name, entry in self.listing().items()}
        return {name: int(digits, 16) for name, digits in found.items() if re.fullmatch("[0-9a-f]{16}", digits)}


def _receipt_for(name: str, entry: Entry) -> str:
    return hashlib.sha256(f"{name} {entry.size} {entry.stamp}".encode()).hexdigest()[:32]


Directory = LocalDirectory | StoreDirectory
