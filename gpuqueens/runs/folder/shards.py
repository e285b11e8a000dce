"""Shards: how several runs divide the parts of one folder among them, and keep out of each other's way.

While it runs, each run owns a hidden file that names its shard. Runs begin one at a time, so of two that start together
one comes first, and only one at a time reads and rewrites the manifest.
"""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gpuqueens.core.arguments import checked_integer
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import Kind, Options, option
from gpuqueens.formats.locks import OwnedFile, remove_if_abandoned

_CLAIM = re.compile(r"\.run-(\d+)-of-([1-9]\d*)\.lock")


class Shard(NamedTuple):
    """It takes the parts whose number is `number` modulo `total`."""

    number: int = 0
    total: int = 1

    def parts(self, count: int) -> range:
        return range(self.number, count, self.total)


def _checked(name: str, shard: object) -> Shard:
    """Shard m of m is shard 0, so that job arrays may count from 0 or from 1."""
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputError(f"{name} must be a pair such as (0, 4), not {shard!r}")
    total = checked_integer("the number of shards", shard[1], 1)
    return Shard(checked_integer("the shard", shard[0], 0, total) % total, total)


def _parsed(name: str, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
        raise InputError(f"{name} takes I/M with I from 0 to M - 1, such as 0/4, not {text!r}")
    return int(match[1]), int(match[2])


@dataclass(frozen=True, kw_only=True)
class Sharding(Options):
    shard: Shard | None = option(
        None, Kind(_checked, _parsed), "I/M", "Do shard I of M of a job in a folder. In Python it is a pair (i, m)."
    )

    def of_folder(self, folder: str | None) -> Shard | None:
        if self.shard is not None and folder is None:
            raise InputError("a shard writes parts to a folder; give -o DIR/, or in Python give output")
        return self.shard


@contextlib.contextmanager
def beginning_alone(folder: str) -> Iterator[None]:
    """Waits while another run is beginning in this folder."""
    with contextlib.closing(OwnedFile(os.path.join(folder, ".begin.lock"))) as lock:
        lock.acquire()
        yield


def claim(folder: str, number: int, total: int) -> OwnedFile:
    """Takes shard `number` of `total` until the result is closed. Call it within `beginning_alone`."""
    for name in os.listdir(folder):
        if (match := _CLAIM.fullmatch(name)) and remove_if_abandoned(os.path.join(folder, name)):
            other_number, other_total = int(match[1]), int(match[2])
            # Some part has both remainders exactly if they agree modulo the common divisor of the totals.
            if (number - other_number) % math.gcd(total, other_total) == 0:
                shard = "" if other_total == 1 else f" (shard {other_number}/{other_total})"
                raise InputError(
                    f"another run{shard} is writing the same parts of {folder}; "
                    "wait until it has ended, and run this again"
                )
    file = OwnedFile(os.path.join(folder, f".run-{number}-of-{total}.lock"))
    file.acquire()
    return file
