"""How much memory is really free, and the refusal of work that cannot fit."""

import bisect
import contextlib
from collections.abc import Callable, Iterator

from gpuqueens.core import cgroups
from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.errors import OutOfMemoryError

SURELY_FREE = 64 << 20  # work this small is not worth the time it takes to ask

# A control group's limits and use, and the key in memory.stat for cache that would be given back. Above memory.high a
# process is not killed, but it is slowed to a crawl.
_CGROUP_FILES = {
    2: (("memory.max", "memory.high"), "memory.current", "inactive_file"),
    1: (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_inactive_file"),
}


def host_free_bytes() -> int:
    """The least of what the machine, the container and `ulimit -v` leave to this process."""
    import psutil

    rooms = [psutil.virtual_memory().available, *cgroup_rooms()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            rooms.append(limit - process.memory_info().vms)
    return max(0, int(min(rooms)))


def resident_bytes() -> int:
    """The memory that this process and the workers that it has started are using."""
    import psutil

    total = 0
    for process in (this := psutil.Process(), *this.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def cgroup_rooms(membership: str = cgroups.MEMBERSHIP, mount: str = cgroups.MOUNT) -> list[int]:
    """The room under every memory limit of this process's control group and its ancestors, v1 or v2."""
    rooms = []
    for group in cgroups.groups("memory", membership, mount):
        limit_files, usage_file, cache_key = _CGROUP_FILES[group.version]
        limits, usage = [int(text) for text in map(group.read, limit_files) if text.isdigit()], group.read(usage_file)
        if limits and usage.isdigit():
            words = group.read("memory.stat").split()
            cache = int(words[words.index(cache_key) + 1]) if cache_key in words else 0
            rooms.append(min(limits) - int(usage) + cache)
    return rooms


def largest_n(needed: Callable[[int], int], free: int) -> int:
    return bisect.bisect_right(range(1, MAX_N + 1), free, key=needed)


def require(n: int, needed: Callable[[int], int], free: Callable[[], int], where: str, advice: str = "") -> None:
    """Refuses an n whose `needed(n)` bytes are more than are free."""
    if needed(n) > SURELY_FREE and needed(n) > (room := free()):
        raise OutOfMemoryError(
            f"n={n} needs {_size(needed(n))} of {where} memory and {_size(room)} are free; "
            f"the largest n that fits is {largest_n(needed, room)}{advice}"
        )


def require_bytes(needed: int, what: str, remedy: str) -> None:
    """Refuses work that needs more host memory than is free."""
    if needed > SURELY_FREE and needed > (room := host_free_bytes()):
        raise OutOfMemoryError(f"{what} needs {_size(needed)} of host memory and {_size(room)} are free; {remedy}")


@contextlib.contextmanager
def explained(what: str, remedy: str) -> Iterator[None]:
    """For work whose need is not known beforehand."""
    try:
        yield
    except MemoryError:
        raise OutOfMemoryError(f"{what} needs more memory than is free; {remedy}") from None


def _size(count: int) -> str:
    return f"{count} bytes ({count / 1e9:.1f} GB)"
