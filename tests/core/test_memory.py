"""Planning memory, and living with less than was planned."""

import re
import resource
from types import SimpleNamespace

import emulator
import pytest
from helpers import cli, find

from gpuqueens import Problem, UnavailableError
from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core import memory
from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.clock import Clock
from gpuqueens.core.cores import cgroup_cores
from gpuqueens.search import sizing
from gpuqueens.search.search import Search
from gpuqueens.search.spec import BoardSpec


def emulated(**machine):
    cupy = emulator.load(**machine)
    return CudaBackend(Device(cupy, 0)), cupy.COUNTS


def test_container_limits_of_both_kinds(tmp_path):
    files = {
        "self": "0::/pod/job\n4:memory:/old\n2:cpu:/old\n",
        "pod/memory.max": "1000",
        "pod/memory.current": "700",
        "pod/memory.stat": "anon 500\ninactive_file 200\n",
        "pod/job/memory.max": "max",
        "pod/job/memory.current": "10",
        "memory/memory.limit_in_bytes": "900\n",
        "memory/memory.usage_in_bytes": "100\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.cgroup_rooms(tmp_path / "self", tmp_path) == [500, 800]
    assert memory.cgroup_rooms(tmp_path / "absent", tmp_path) == []


def test_a_throttle_is_a_limit_and_controllers_may_be_mounted_in_any_order(tmp_path):
    files = {
        "self": "0::/\n3:cpu,cpuacct:/\n",
        "memory.max": "max",
        "memory.high": "600",
        "memory.current": "100",
        "cpuacct,cpu/cpu.cfs_quota_us": "300000",
        "cpuacct,cpu/cpu.cfs_period_us": "100000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (memory.cgroup_rooms(tmp_path / "self", tmp_path), cgroup_cores(tmp_path / "self", tmp_path)) == (
        [500],
        (3,),
    )


def test_what_cannot_fit_is_refused_with_the_largest_n_that_does():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    done = cli("solve", "1e10", "--backend", "numpy", "--format", "none", preexec_fn=limit)
    assert done.returncode == 4
    needed, free, largest = map(int, re.search(r"needs (\d+) b.* and (\d+) b.* fits is (\d+)", done.stderr).groups())
    assert free < 4 << 30 < needed
    sizes = [sizing.plain_bytes(n, NumpyBackend()) for n in (largest, largest + 1)]
    assert sizes[0] <= free < sizes[1]


def test_a_small_gpu_refuses_and_a_large_one_takes_any_n():
    with pytest.raises(UnavailableError, match=r"of GPU memory .* largest n that fits is 9\d{8}"):
        find(emulated(memory=1 << 30)[0], 2 * 10**9)
    assert sizing.plain_bytes(5 * 10**10, emulated()[0]) < 60e9
    assert sizing.plain_bytes(MAX_N, emulated()[0]) < MAX_N


@pytest.mark.parametrize("n", [200_000, 600_000])
def test_a_solve_on_the_device_stays_in_its_plan_and_copies_one_board(n):
    backend, counts = emulated()
    find(backend, n)
    assert counts["peak_bytes"] <= sizing.plain_bytes(n, backend) < 10 * n
    assert 4 * n <= counts["bytes_to_host"] < 4 * n + 12_000


def test_what_the_pool_cannot_give_back_is_not_free():
    cupy = emulator.load(memory=1000)
    device, calls = Device(cupy, 0), []
    cupy.get_default_memory_pool = lambda: SimpleNamespace(
        free_bytes=lambda: 500, free_all_blocks=lambda: calls.append(1)
    )
    assert (device.free_bytes(), calls) == (1000, [1])


def test_only_the_winner_of_a_batch_is_copied():
    backend, counts = emulated(multiprocessors=16)
    find(backend, 20)
    assert (counts["search_in_shared"], counts["waits"]) == (1, 3)
    assert counts["bytes_to_host"] == 16 * 40 + 16 + 4 * 20  # states, verdict and fingerprint, board


def test_a_batch_shrinks_when_memory_runs_out():
    backend, _ = emulated(memory=60_000, claims_free=1 << 30)
    assert find(backend, 100, 200) == find(NumpyBackend(), 100, 200)
    with pytest.raises(UnavailableError, match="ran out of memory"):
        find(backend, 20_000)


def test_stages_overlap_only_where_their_boards_fit():
    def overlaps(n, count, free=4 << 30):
        return Search(BoardSpec(Problem(n), 1), emulated(memory=free)[0], Clock()).may_overlap(count)

    assert overlaps(1000, 10**6)
    assert not overlaps(1000, 10)
    assert not overlaps(500_000, 1000, 1 << 23)
