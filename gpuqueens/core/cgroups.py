"""The control groups that limit this process, as a container or a batch system sets them."""

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

MEMBERSHIP, MOUNT = "/proc/self/cgroup", "/sys/fs/cgroup"


class Group(NamedTuple):
    version: int
    folder: str

    def read(self, name: str) -> str:
        """Empty if the group has no such file."""
        return _read(os.path.join(self.folder, name))


def groups(controller: str, membership: str = MEMBERSHIP, mount: str = MOUNT) -> Iterator[Group]:
    """This process's group under one controller, and its ancestors."""
    for line in _read(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        parts = [part for part in path.split("/") if part]
        # Controllers that share a mount may be named there in another order, as in `cpuacct,cpu`.
        names = [*map(",".join, itertools.permutations(controllers.split(",")[:4])), controller]
        name = next((name for name in names if os.path.isdir(os.path.join(mount, name))), controllers)
        for depth in range(len(parts) + 1):  # in a container, the mount itself is the group
            yield Group(1 if controllers else 2, os.path.join(mount, name, *parts[:depth]))


def _read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read().strip()
    except OSError:
        return ""
