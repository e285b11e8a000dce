"""Which back end does the work."""

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import one_of, whole
from gpuqueens.core.cores import MAX_THREADS, usable_cores
from gpuqueens.core.errors import InputError, NoBackendError

BACKENDS = ("auto", "cuda", "native", "numpy")

_no_cuda: str | None = None  # once known; finding it out again would take longer than a small solve


def choose_backend(name: str, device: int | None = None, threads: int | None = None) -> tuple[Backend, str | None]:
    """The back end, and why `auto` passed over any. Naming a device asks for CUDA."""
    global _no_cuda
    one_of("backend", name, BACKENDS)
    threads = thread_count(threads)
    if name in ("native", "numpy"):
        if device is not None:
            raise InputError(f"a device is a GPU, and the back end is {name}; leave out one of them")
        return _native(threads) if name == "native" else _numpy(), None
    if name == "cuda" or device is not None:
        return _cuda(0 if device is None else whole("device", device, 0)), None
    cause = _no_cuda
    if cause is None:
        try:
            return _cuda(0), None
        except NoBackendError as error:
            cause = error.cause
            _no_cuda = None if error.problem == "kernel_failed" else cause  # a busy GPU may come free
    backend, passed_over = host_backend(threads)
    return backend, cause if passed_over is None else f"{cause}; {passed_over}"


def host_backend(threads: int | None = None) -> tuple[Backend, str | None]:
    """Native, or else NumPy and the reason."""
    try:
        return _native(thread_count(threads)), None
    except NoBackendError as error:
        return _numpy(), error.cause


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else whole("threads", threads, 1, MAX_THREADS)


def _cuda(device: int) -> Backend:
    from gpuqueens.backends.cuda.startup import open_backend

    return open_backend(device)


def _native(threads: int | None) -> Backend:
    from gpuqueens.backends.native.backend import NativeBackend
    from gpuqueens.backends.native.tuning import Tuning

    return NativeBackend(Tuning(threads or usable_cores()))


def _numpy() -> Backend:
    from gpuqueens.backends.numpy.backend import NumpyBackend

    return NumpyBackend()
