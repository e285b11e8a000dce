"""Opens a GPU, or says why it cannot and what mends that."""

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import os
import sys
import warnings
from typing import TYPE_CHECKING, Any

from gpuqueens.core.errors import NoBackendError
from gpuqueens.core.ticks import unwatched

if TYPE_CHECKING:
    from gpuqueens.backends.cuda.backend import CudaBackend

_TOOLKITS = {12: '"cuda-toolkit[cudart,nvrtc]==12.9.*"', 13: '"cuda-toolkit[cudart,nvrtc]==13.0.*"'}
_DRIVERS = {12: 525, 13: 580}  # the oldest driver that runs each CUDA
_OLDEST_GPU = 50  # the compute capability that CUDA 12 still compiles for
_NO_DEVICE = 100
_WITH_GPUS = "start it with `docker run --gpus all ...`, on a host with a driver and the NVIDIA Container Toolkit"


@functools.cache
def open_backend(index: int = 0) -> "CudaBackend":
    """The back end on one GPU, after a kernel has really compiled and run there."""
    cupy = import_cupy()
    count = gpu_count(cupy)
    if index >= count:
        raise NoBackendError("no_such_device", f"there is no GPU {index}", f"choose a --device from 0 to {count - 1}")
    _check_compiler(cupy, index)
    from gpuqueens.backends.cuda.backend import CudaBackend
    from gpuqueens.backends.cuda.device import Device

    try:
        backend = CudaBackend(Device(cupy, index))
        with unwatched():  # a time limit that ran out here would look like a faulty GPU
            fault = None if backend.works() else "it gave a wrong answer"
    except Exception as error:  # CuPy reports a broken installation through many types
        fault = _first_line(error)
    if fault:
        raise NoBackendError(
            "kernel_failed",
            f"a test kernel failed on GPU {index}: {fault}",
            f"check the GPU with `nvidia-smi`, then run: {_replace_wheel(_major(cupy))}",
        )
    return backend


def visible_gpus() -> list[str]:
    """The usable GPUs, as CUDA_VISIBLE_DEVICES names them. It opens no context, which could lock a worker out."""
    cupy, visible = import_cupy(), os.environ.get("CUDA_VISIBLE_DEVICES")
    count = gpu_count(cupy)
    _check_compiler(cupy, 0)
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


def import_cupy() -> Any:
    if "cupy" not in sys.modules and importlib.util.find_spec("cupy") is None:
        raise NoBackendError("no_cupy", "CuPy is not installed", f"run: {_install(_major_for_driver())}")
    wheels = installed_wheels()
    if len(wheels) > 1:
        raise NoBackendError(
            "two_wheels",
            f"{' and '.join(wheels)} are both installed, and overwrite each other",
            f"run: {_replace_wheel(_major_for_driver())}",
        )
    _secure_cache()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return importlib.import_module("cupy")
    except Exception as error:
        raise NoBackendError(
            "broken_cupy",
            f"CuPy does not import: {_first_line(error)}",
            f"run: {_replace_wheel(_major_for_driver())}",
        ) from error


def installed_wheels() -> list[str]:
    from importlib import metadata

    names = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
    return [name for name in names if any(True for _ in metadata.distributions(name=name))]


def gpu_count(cupy: Any) -> int:
    """The number of GPUs. It raises NoBackendError, with a remedy, if there is none."""
    runtime, major = cupy.cuda.runtime, _major(cupy)
    driver = runtime.driverGetVersion()
    if driver == 0:
        if in_container():
            raise NoBackendError(
                "container_without_gpu", "no NVIDIA driver: this container was started without GPU access", _WITH_GPUS
            )
        raise NoBackendError(
            "no_driver",
            "no NVIDIA driver is installed",
            f"install driver {_DRIVERS[major]} or newer (on Ubuntu: sudo ubuntu-drivers install), then reboot",
        )
    if driver // 1000 < major:
        upgrade = f"install driver {_DRIVERS[major]} or newer (on Ubuntu: sudo ubuntu-drivers install)"
        raise NoBackendError(
            "old_driver",
            f"the driver runs CUDA {driver // 1000}.{driver % 1000 // 10}, too old for CuPy's CUDA {major} wheel",
            f"run: {_replace_wheel(12)}" if driver // 1000 == 12 else upgrade,
        )
    try:
        count = int(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        if error.status != _NO_DEVICE:
            remedy = "check it with `nvidia-smi`; after a driver update, reboot"
            raise NoBackendError("driver_failed", f"the driver does not start: {error}", remedy) from error
        count = 0
    if count:
        return count
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        state = f"is {visible!r}" if visible else "is empty"
        raise NoBackendError(
            "hidden",
            f"CUDA_VISIBLE_DEVICES {state}, which hides every GPU",
            "run: unset CUDA_VISIBLE_DEVICES",
        )
    if in_container():
        raise NoBackendError("container_without_gpu", "this container sees no GPU", _WITH_GPUS)
    raise NoBackendError("no_gpu", "the driver finds no GPU", "list the machine's GPUs with: nvidia-smi -L")


def _check_compiler(cupy: Any, index: int) -> None:
    major = _major(cupy)
    try:
        oldest = min(cupy.cuda.nvrtc.getSupportedArchs())
    except Exception as error:  # the type depends on how CuPy loads the library
        remedy = f"run: {sys.executable} -m pip install {_TOOLKITS[major]}"
        raise NoBackendError("no_nvrtc", "NVRTC, the CUDA compiler library, is missing", remedy) from error
    properties = cupy.cuda.runtime.getDeviceProperties(index)
    capability = 10 * properties["major"] + properties["minor"]
    if capability < oldest:
        older = major > 12 and capability >= _OLDEST_GPU
        raise NoBackendError(
            "old_gpu",
            f"GPU {index} has compute capability {capability / 10}, and CUDA {major} needs {oldest / 10}",
            f"run: {_replace_wheel(12)}" if older else "use a newer GPU, or --backend native",
        )


def in_container() -> bool:
    marks = ("/.dockerenv", "/run/.containerenv")
    variables = ("KUBERNETES_SERVICE_HOST", "APPTAINER_CONTAINER", "container")
    return any(map(os.path.exists, marks)) or any(name in os.environ for name in variables)


def cache_folder() -> str | None:
    """Where compiled kernels are kept, or None if only in memory."""
    if os.environ.get("CUPY_CACHE_IN_MEMORY") == "1":
        return None
    return os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache")


def _secure_cache() -> None:
    """CuPy does not import unless its cache folder exists. Where none can be written, compile in memory."""
    folder = cache_folder()
    if folder is not None and not folder.startswith("~"):
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            if os.access(folder, os.W_OK):
                return
    os.environ.update(CUPY_CACHE_IN_MEMORY="1", CUPY_CACHE_DIR=os.path.dirname(__file__))


def _major(cupy: Any) -> int:
    return 12 if cupy.cuda.driver.get_build_version() < 13000 else 13


def _major_for_driver() -> int:
    """The CUDA that the installed driver runs, asked without CuPy."""
    version = ctypes.c_int(0)
    with contextlib.suppress(OSError):
        library = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        library.cuDriverGetVersion(ctypes.byref(version))
    return 12 if 0 < version.value < 13000 else 13


def _install(major: int) -> str:
    return f"{sys.executable} -m pip install cupy-cuda{major}x {_TOOLKITS[major]}"


def _replace_wheel(major: int) -> str:
    wheels = installed_wheels()
    return (f"{sys.executable} -m pip uninstall -y {' '.join(wheels)} && " if wheels else "") + _install(major)


def _first_line(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line.strip("=")), type(error).__name__)
