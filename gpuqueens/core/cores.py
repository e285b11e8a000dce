"""How many cores this process may really use."""

import functools
import os

from gpuqueens.core import cgroups

MAX_THREADS = 1024


def usable_cores() -> int:
    """The least of what the affinity mask, the control groups and Slurm allow."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    if slurm.isdecimal():
        limits.append(int(slurm))
    return max(1, min(*limits, *cgroup_cores(), MAX_THREADS))


@functools.cache
def cgroup_cores(membership: str = cgroups.MEMBERSHIP, mount: str = cgroups.MOUNT) -> tuple[int, ...]:
    """Every quota of processor time, in cores. A part of a core counts as one."""
    cores = []
    for group in cgroups.groups("cpu", membership, mount):
        names = ["cpu.max"] if group.version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        quota, _, period = " ".join(map(group.read, names)).partition(" ")
        if quota.isdigit() and period.isdigit():
            cores.append(-(-int(quota) // int(period)))
    return tuple(cores)
