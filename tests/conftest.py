import functools
import os
import shutil

import emulator
import pytest

from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.startup import NoCudaError, import_cupy, open_backend
from gpuqueens.backends.cuda.tuning import Tuning

for _name in [name for name in os.environ if name.startswith("GPUQUEENS_")]:
    del os.environ[_name]


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=["auto", "gpu", "emulator"],
        default="auto",
        help="where the kernel tests run; auto takes a GPU if there is one",
    )
    parser.addoption("--no-pool", action="store_true", help="allocate each GPU array apart, so memcheck sees its end")


@functools.cache
def _real_gpu():
    try:
        return open_backend().device
    except NoCudaError:
        return None


@pytest.fixture(scope="session")
def gpu(request):
    """The real device that the kernel tests use, or None for the emulator."""
    if request.config.getoption("--no-pool"):
        import_cupy().cuda.set_allocator(None)
    choice = request.config.getoption("--device")
    return open_backend().device if choice == "gpu" else _real_gpu() if choice == "auto" else None


@pytest.fixture
def cuda(gpu):
    """Makes a CUDA back end with this tuning. `order` seeds the emulator's order of threads and blocks."""

    def make(order=1, **tuning):
        device = gpu or Device(emulator.load(order=order), 0, chunk_bytes=4096)
        return CudaBackend(device, Tuning(**{"team_threads": 64, "blocks_per_multiprocessor": 4} | tuning))

    return make


@pytest.fixture
def huge_cuda():
    """An emulated 80 GB card, whose large arrays take memory only where they are touched."""
    if not shutil.which("g++"):
        pytest.skip("the emulator needs g++")
    return CudaBackend(Device(emulator.load(memory=80 << 30), 0), Tuning(team_threads=32))
