"""What this machine offers CUDA, and whether the kernels give NumPy's results on it."""

import contextlib
import platform
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpuqueens import __version__
from gpuqueens.backends.cuda import startup
from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.cuda.startup import NoCudaError
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core import memory
from gpuqueens.core.arrays import no_tick
from gpuqueens.core.errors import Error
from gpuqueens.core.problem import Problem
from gpuqueens.core.watch import Stop, Watch
from gpuqueens.exact.counting import count_solutions
from gpuqueens.method import plans
from gpuqueens.search.job import Job
from gpuqueens.search.winners import Search


def examine(device: int | None = None) -> dict[str, Any]:
    """The report of `gpuqueens doctor --json`, on one GPU or on all."""
    report: dict[str, Any] = {
        "ok": False,
        "gpuqueens": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        **dict.fromkeys(("cupy", "driver", "nvrtc", "kernel_cache", "problem", "cause", "remedy")),
        "numpy_largest_n": _largest_n(NumpyBackend()),
        "gpus": [],
    }
    try:
        cupy = startup.import_cupy()
        driver = cupy.cuda.runtime.driverGetVersion()
        report["cupy"], report["kernel_cache"] = cupy.__version__, startup.cache_folder() or "in memory"
        report["driver"] = f"CUDA {driver // 1000}.{driver % 1000 // 10}" if driver else None
        with contextlib.suppress(Exception):  # open_backend diagnoses a missing NVRTC
            report["nvrtc"] = ".".join(map(str, cupy.cuda.nvrtc.getVersion()))
        for index in range(startup.gpu_count(cupy)) if device is None else [device]:
            report["gpus"].append(gpu := _examine_gpu(startup.open_backend(index)))
            if failed := [name for name, outcome in gpu["checks"].items() if outcome != "ok"]:
                raise NoCudaError(
                    "self_test_failed",
                    f"GPU {index} failed the check '{failed[0]}': {gpu['checks'][failed[0]]}",
                    "use --backend numpy, and report this with the output of: gpuqueens doctor --json",
                )
    except NoCudaError as error:
        return report | {"problem": error.problem, "cause": error.cause, "remedy": error.remedy}
    return report | {"ok": True}


def _largest_n(backend: Backend) -> int:
    return memory.largest_n(lambda n: backend.restart_bytes(plans.descent(n)), backend.free_bytes())


def _examine_gpu(backend: CudaBackend) -> dict[str, Any]:
    spread = CudaBackend(backend.device, replace(backend.tuning, shared_bytes=0, narrow=16))
    rows, columns = np.indices((12, 12))
    tight = Problem(12, blocked=np.argwhere((3 * rows + 5 * columns) % 7 < 3))
    checks: dict[str, tuple[Backend, Callable[[Backend], object]]] = {
        "one block": (backend, lambda on: _board(Problem(200), on)),
        "whole GPU": (spread, lambda on: _board(Problem(3000), on)),
        "constrained": (backend, lambda on: _board(tight, on)),
        "count": (backend, lambda on: count_solutions(Problem(9), False, on, no_tick)),
    }
    outcomes = {}
    for name, (on, check) in checks.items():
        try:
            outcomes[name] = "ok" if check(on) == check(NumpyBackend()) else "its result differs from NumPy's"
        except Error as error:
            outcomes[name] = str(error)
    working = set(outcomes.values()) == {"ok"}
    return {
        "index": backend.device.index,
        "name": backend.device.name,
        "free_bytes": backend.free_bytes() if working else None,
        "largest_n": _largest_n(backend) if working else None,
        "checks": outcomes,
    }


def _board(problem: Problem, backend: Backend) -> object:
    search = Search(Job(problem, seed=1, max_restarts=100), backend, Watch())
    try:
        return search.to_host(search.find(0, 1)[0]).boards.tolist()
    except Stop as stop:
        return stop.reason
