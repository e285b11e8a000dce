"""Keeps two runs from working on the same parts of a folder at once.

While it runs, each run owns a hidden file that names its shard. Runs take turns to begin, so of two that start
together one comes first, and only one at a time reads and rewrites the manifest.
"""

import contextlib
import math
import os
import re
from collections.abc import Iterator

from gpuqueens.core.errors import InputError
from gpuqueens.formats.locks import OwnedFile, remove_if_abandoned

_CLAIM = re.compile(r"\.run-(\d+)-of-([1-9]\d*)\.lock")


@contextlib.contextmanager
def turn_to_begin(folder: str) -> Iterator[None]:
    """Waits while another run is beginning in this folder."""
    with contextlib.closing(OwnedFile(os.path.join(folder, ".begin.lock"))) as turn:
        turn.acquire()
        yield


def claim(folder: str, number: int, total: int) -> OwnedFile:
    """Takes shard `number` of `total` until the result is closed. Call it within `turn_to_begin`."""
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
