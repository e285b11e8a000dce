"""Object stores, through fsspec: reaching one, riding out its outages, and putting its faults in our own words.

Keys are found by each store's own library, in its usual places. We never see them, and never print or store them.
"""

import contextlib
import errno
import functools
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gpuqueens.core.arguments import STORE_EXTRAS
from gpuqueens.core.errors import Error, InputError, UnavailableError

# botocore waits a random time of up to 1, 2, 4, ... 20 s between attempts, so ten ride out about a minute.
_S3_ATTEMPTS, _S3_FIRST_ATTEMPTS = 10, 3
_SECRET_VARIABLE = re.compile(r"^(AWS|AZURE|GOOGLE|GCS|FSSPEC)\w*(KEY|SECRET|TOKEN|CONNECTION_STRING)")
_STAMPS = ("ETag", "etag", "md5Hash", "crc32c", "created")  # what a listing may give that changes with the contents


class Entry(NamedTuple):
    size: int
    stamp: str = ""  # changes whenever the object is written with other contents


class Store:
    """The object, or the prefix of objects, at one URL. Each method raises our own errors, or FileNotFoundError."""

    def __init__(self, url: str) -> None:
        self.url, self._scheme = url, url.partition("://")[0].lower()
        self._outage: str | None = None
        self._was_called = False

    def __getstate__(self) -> dict[str, object]:
        """A worker connects for itself, with its own keys."""
        return {name: value for name, value in vars(self).items() if name != "files"}

    @property
    def is_s3(self) -> bool:
        return STORE_EXTRAS[self._scheme] == "s3"

    @functools.cached_property
    def files(self) -> Any:
        """The fsspec file system. Use it within `reporting`."""
        return self._file_system(_S3_ATTEMPTS)

    def _files_for_now(self) -> Any:
        """The first call makes few attempts, so that a store that cannot be reached at all fails quickly."""
        is_first, self._was_called = not self._was_called, True
        return self._file_system(_S3_FIRST_ATTEMPTS) if is_first and self.is_s3 else self.files

    def _file_system(self, s3_attempts: int) -> Any:
        import fsspec

        options: dict[str, Any] = {"use_listings_cache": False}  # a cache would miss what other shards write
        if self.is_s3:
            attempts = int(os.environ.get("AWS_MAX_ATTEMPTS") or s3_attempts)
            ours = {"retries": {"mode": "standard", "total_max_attempts": attempts}}
            options["config_kwargs"] = ours | fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        try:
            files = fsspec.filesystem(self._scheme, **options)
        except ImportError:
            extra = STORE_EXTRAS[self._scheme]
            raise UnavailableError(
                f"{self._scheme}:// needs the extra `{extra}`; run: pip install 'gpuqueens[{extra}]'"
            ) from None
        if self.is_s3:
            files.retries = 1  # s3fs would multiply botocore's attempts by its own
        return files

    @contextlib.contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        """After one call has outlasted its retries, the later ones fail at once, so that the run can end."""
        if self._outage is not None:
            raise UnavailableError(self._outage)
        try:
            yield
        except (Error, MemoryError, FileExistsError):
            raise
        except FileNotFoundError:
            if verb == "write":
                raise InputError(f"cannot write {self.url}: its bucket does not exist; create it first") from None
            raise FileNotFoundError(errno.ENOENT, "no such object or bucket", self.url) from None
        except PermissionError as error:
            cause = f"the store refused access ({_without_secrets(error)}); check the keys and their permissions"
            raise UnavailableError(f"cannot {verb} {self.url}: {cause}") from None
        except Exception as error:  # each store's library has exceptions of its own
            self._outage = f"cannot {verb} {self.url}: {_without_secrets(error)}; check the keys, endpoint and network"
            raise UnavailableError(self._outage) from None

    def require_writable(self, name: str) -> None:
        """Writes and removes an empty object at this URL."""
        with self.reporting("write"):
            files = self._files_for_now()
            files.pipe_file(name, b"")
            files.rm_file(name)

    def kind(self) -> str | None:
        """ "file", "directory" or None."""
        with contextlib.suppress(FileNotFoundError), self.reporting("read"):
            return str(self._files_for_now().info(self.url.rstrip("/"))["type"])
        return None

    def entry(self, url: str) -> Entry | None:
        with contextlib.suppress(FileNotFoundError), self.reporting("read"):
            return _entry(details) if (details := self.files.info(url))["type"] == "file" else None
        return None

    def listing(self, url: str) -> dict[str, Entry]:
        """The objects directly under a prefix, by name."""
        with contextlib.suppress(FileNotFoundError), self.reporting("read"):
            found = self._files_for_now().ls(url.rstrip("/"), detail=True)
            return {each["name"].rpartition("/")[2]: _entry(each) for each in found if each["type"] == "file"}
        return {}

    def read(self, url: str) -> bytes:
        with self.reporting("read"):
            return bytes(self._files_for_now().cat_file(url))

    def write(self, url: str, data: bytes, replace: bool = True) -> None:
        """The object appears whole or not at all. Without `replace`, one that is there already stays."""
        with contextlib.suppress(FileExistsError), self.reporting("write"):
            self.files.pipe_file(url, data, mode="overwrite" if replace else "create")

    def remove(self, url: str) -> None:
        with contextlib.suppress(FileNotFoundError), self.reporting("remove"):
            self.files.rm_file(url)


def _entry(details: dict[str, Any]) -> Entry:
    stamp = next((details[key] for key in _STAMPS if details.get(key)), "")
    return Entry(int(details["size"]), str(stamp.timestamp() if hasattr(stamp, "timestamp") else stamp).strip('"'))


def _without_secrets(error: Exception) -> str:
    """A library's message may quote a key, or a URL that is signed or holds a password."""
    message = re.sub(r"(?<=://)[^/\s]*@|\?[^\s\"']+", "", " ".join(str(error).split())) or type(error).__name__
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.match(name) and len(value) > 3:
            message = message.replace(value, f"${name}")
    return message[:300].rstrip(".")
