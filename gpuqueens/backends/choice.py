"""Chooses the back end that does the work. No other code refers to a back end by its name."""

from gpuqueens.backends.protocol import Backend
from gpuqueens.check.validity import Verifier
from gpuqueens.core.arguments import checked_integer, one_of
from gpuqueens.core.cores import MAX_THREADS, usable_cores
from gpuqueens.core.errors import InputError, NoBackendError

BACKENDS = ("auto", "cuda", "native", "numpy")

# why CUDA is unavailable, once known; to find out again would take longer than a small solve
_no_cuda: str | None = None


def choose_backend(
    name: str, device: int | None = None, threads: int | None = None, slower_on_gpu: str | None = None
) -> tuple[Backend, str | None]:
    """Returns the back end, and the reason why `auto` passed over a faster one. Naming a device asks for CUDA.

    `slower_on_gpu` is a reason why the native code, if it is built, would do this work faster than a GPU.
    """
    global _no_cuda
    one_of("backend", name, BACKENDS)
    threads = thread_count(threads)
    if name in ("native", "numpy"):
        if device is not None:
            raise InputError(f"a device is a GPU, and the back end is {name}; leave out one of them")
        return _native(threads) if name == "native" else _numpy(), None
    if name == "cuda" or device is not None:
        return _cuda(0 if device is None else checked_integer("device", device, 0), threads), None
    if slower_on_gpu is not None and (host := host_backend(threads))[1] is None:
        return host[0], slower_on_gpu
    cause = _no_cuda
    if cause is None:
        try:
            return _cuda(0, threads), None
        except NoBackendError as error:
            cause = error.cause
            _no_cuda = None if error.problem == "kernel_failed" else cause  # a busy GPU may come free
    backend, passed_over = host_backend(threads)
    return backend, cause if passed_over is None else f"{cause}; {passed_over}"


def host_backend(threads: int | None = None) -> tuple[Backend, str | None]:
    """Returns the native back end, or else NumPy and the reason why the native one is unavailable."""
    try:
        return _native(thread_count(threads)), None
    except NoBackendError as error:
        return _numpy(), error.cause


def gpu_backend_name(name: str, needed_by: str) -> str:
    """The name of the back end to ask for in place of `name`, where only a GPU will do."""
    if one_of("backend", name, BACKENDS) not in ("auto", "cuda"):
        raise InputError(f"{needed_by} needs the cuda back end")
    return "cuda"


def gpus_for(name: str) -> list[str]:
    """The GPUs that workers of this back end would use, as CUDA_VISIBLE_DEVICES names them."""
    from gpuqueens.backends.cuda.startup import visible_gpus

    try:
        return visible_gpus() if name in ("auto", "cuda") else []
    except NoBackendError:
        if name == "cuda":
            raise
        return []


def working_backends(name: str, device: int | None, threads: int | None) -> tuple[list[Backend], str | None]:
    """As `choose_backend`, but `auto` gives every one that works, fastest first."""
    chosen, fallback = choose_backend(name, device, threads)
    others = [host_backend(threads)[0], _numpy()] if name == "auto" else []
    return list({backend.name: backend for backend in (chosen, *others)}.values()), fallback


def choose_verifier(name: str, device: int | None, threads: int | None, n: int, count: int) -> Verifier:
    """A verifier for `count` boards on the host. `auto` starts CUDA only if they repay its start-up, and fit."""
    if name != "auto" or device is not None:
        return choose_backend(name, device, threads)[0].verifier
    host = host_backend(threads)[0].verifier
    if n * count < host.gpu_pays_from:
        return host
    best = choose_backend(name, device, threads)[0]
    return best.verifier if best.verifier.bytes_needed(n) <= best.memory.free_bytes() else host


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else checked_integer("threads", threads, 1, MAX_THREADS)


def _cuda(device: int, threads: int | None) -> Backend:
    from gpuqueens.backends.cuda.startup import open_backend

    opened = open_backend(device)
    from gpuqueens.backends.cuda.backend import CudaBackend

    return CudaBackend(opened.device, opened.tuning, lambda: host_backend(threads)[0], threads)


def _native(threads: int | None) -> Backend:
    from gpuqueens.backends.native.backend import NativeBackend
    from gpuqueens.backends.native.tuning import Tuning

    return NativeBackend(Tuning(threads or usable_cores()))


def _numpy() -> Backend:
    from gpuqueens.backends.numpy.backend import NumpyBackend

    return NumpyBackend()
