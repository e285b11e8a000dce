import faulthandler
import functools
import os
import sys

import emulator
import native_build
import pytest
from emulator import build

from gpuqueens.backends.choice import host_backend
from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.device import Device
from gpuqueens.backends.cuda.startup import import_cupy, open_backend
from gpuqueens.backends.cuda.tuning import Tuning
from gpuqueens.backends.native.startup import MODULE
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import NoBackendError
from gpuqueens.jobs.boards import BoardJob

for _name in [name for name in os.environ if name.startswith("GPUQUEENS_")]:
    del os.environ[_name]

# Hundreds of tests start the command, and without a cache of bytecode each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# No test may reach a real store, or ask a cloud's metadata address for keys. Nothing listens on this port.
for _name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
    del os.environ[_name]
os.environ |= {
    "AWS_ACCESS_KEY_ID": "made-up-key-id",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=["auto", "gpu", "emulator"],
        default="auto",
        help="where the kernel tests run; auto takes a GPU if there is one",
    )
    parser.addoption("--no-pool", action="store_true", help="allocate each GPU array apart, so memcheck sees its end")
    parser.addoption("--hang-seconds", type=float, default=120, help="when a test of kernels or native code has hung")
    parser.addoption(
        "--native-edit", nargs=2, metavar=("OLD", "NEW"), help="plant a fault in the sanitized native code"
    )


@pytest.fixture(autouse=True)
def _end_a_hang(request):
    """A kernel or native loop that never ends takes no signal, so a watchdog ends the process."""
    if not request.path.name.startswith(("test_kernels", "test_native")):
        yield
        return
    faulthandler.dump_traceback_later(request.config.getoption("--hang-seconds"), exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture(scope="session")
def native_code(request, tmp_path_factory):
    """Under a sanitizer, the native code is built with it."""
    if build.mode() != "plain":
        native_build.install(build.mode(), request.config.getoption("--native-edit"), tmp_path_factory.mktemp("native"))


@pytest.fixture
def native_built(native_code):
    pytest.importorskip(MODULE, reason="a machine that only checks its GPU may have no native build")


@functools.cache
def _real_gpu():
    try:
        return open_backend().device
    except NoBackendError:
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
        tuning = Tuning(**{"team_threads": 64, "blocks_per_multiprocessor": 4} | tuning)
        return CudaBackend(device, tuning, lambda: host_backend()[0])

    return make


@pytest.fixture
def huge_cuda(gpu):
    """The real device, or an emulated 80 GB card whose large arrays take memory only where they are touched."""
    if gpu is not None and gpu.free_bytes() < 36 << 30:
        pytest.skip("these arrays need 36 GB on the GPU")
    return CudaBackend(gpu or Device(emulator.load(memory=80 << 30), 0), Tuning(team_threads=32))


@pytest.fixture
def time_is_up_when(monkeypatch):
    """Makes a day seem to pass as soon as a condition holds, so that a test need not race the machine."""

    def arrange(condition):
        elapsed = Clock.elapsed
        monkeypatch.setattr(Clock, "elapsed", lambda clock: elapsed(clock) + 86_400 * bool(condition()))

    return arrange


@pytest.fixture
def time_for_three_pieces(monkeypatch, time_is_up_when):
    """The time of each run of boards is up when it has had three pieces."""
    accept, begin, pieces = BoardJob.accept, BoardJob.__init__, []
    monkeypatch.setattr(BoardJob, "__init__", lambda job, spec: pieces.clear() or begin(job, spec))
    monkeypatch.setattr(BoardJob, "accept", lambda job, piece: pieces.append(None) or accept(job, piece))
    time_is_up_when(lambda: len(pieces) >= 3)
