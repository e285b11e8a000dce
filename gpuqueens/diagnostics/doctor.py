"""What this machine offers CUDA and the native code, and whether they give NumPy's results on it."""

import contextlib
import functools
import hashlib
import platform
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpuqueens import __version__
from gpuqueens.backends.cuda import startup
from gpuqueens.backends.cuda.backend import CudaBackend
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arrays import Boards
from gpuqueens.core.clock import Clock
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.errors import Error, NoBackendError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.jobs.count import count_on
from gpuqueens.method import annealing
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.search import stream
from gpuqueens.search.bands import BandSearch
from gpuqueens.search.search import Search
from gpuqueens.search.sizing import largest_plain_n
from gpuqueens.search.spec import BoardSpec

_REPORT = "report this with the output of: gpuqueens doctor --json"


def examine(device: int | None = None) -> dict[str, Any]:
    """The report of `gpuqueens doctor --json`, on one GPU or on all."""
    report: dict[str, Any] = {
        "ok": False,
        "gpuqueens": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        **dict.fromkeys(("cupy", "driver", "nvrtc", "kernel_cache", "problem", "cause", "remedy")),
        "numpy_largest_n": largest_plain_n(NumpyBackend()),
        "native": _examine_native(),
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
            _require_passes(f"GPU {index}", gpu["checks"], f"use --backend native, and {_REPORT}")
    except NoBackendError as error:
        return report | _fault(error)
    return report | {"ok": True}


def _fault(error: NoBackendError) -> dict[str, str]:
    return {"problem": error.problem, "cause": error.cause, "remedy": error.remedy}


def _require_passes(who: str, outcomes: dict[str, str], remedy: str) -> None:
    for name, outcome in outcomes.items():
        if outcome != "ok":
            raise NoBackendError("self_test_failed", f"{who} failed the check '{name}': {outcome}", remedy)


def _examine_native() -> dict[str, Any]:
    report: dict[str, Any] = {"ok": False, "threads": usable_cores(), "checks": {}}
    report |= dict.fromkeys(("instructions", "largest_n", "problem", "cause", "remedy"))
    try:
        report["instructions"] = compiled().instructions()
        backend = NativeBackend(Tuning(report["threads"]))
        spread = NativeBackend(Tuning(3, cached_board=0, whole_board=0, unsorted_board=0))
        prefetched = Problem(3000, queens=[(0, 1)])  # of the single bands, only constrained ones are prefetched
        report["checks"] = _outcomes(backend, spread, ("cached", "prefetched"), 600_000, prefetched)
        _require_passes("the native code", report["checks"], f"use --backend numpy, and {_REPORT}")
    except NoBackendError as error:
        return report | _fault(error)
    return report | {"ok": True, "largest_n": largest_plain_n(backend)}


def _examine_gpu(backend: CudaBackend) -> dict[str, Any]:
    device = backend.device
    spread = CudaBackend(device, replace(backend.tuning, shared_bytes=0, mark_bytes=512))
    outcomes = _outcomes(backend, spread, ("shared memory", "global memory"), 530_001 + 50_000 * device.multiprocessors)
    working = set(outcomes.values()) == {"ok"}
    return {
        "index": device.index,
        "name": device.name,
        "free_bytes": backend.memory.free_bytes() if working else None,
        "largest_n": largest_plain_n(backend) if working else None,
        "checks": outcomes,
    }


def _outcomes(
    backend: Backend, spread: Backend, schedules: tuple[str, str], large: int, small: int | Problem = 3000
) -> dict[str, str]:
    """`spread` treats the `small` board as it would a huge one. A board of n = `large` has several bands."""
    checks: dict[str, tuple[Backend, Callable[..., object], object]] = {
        schedules[0]: (backend, _digest, 200),
        schedules[1]: (spread, _digest, small),
        "large board": (backend, _digest, large),
        "constrained": (backend, _digest, _tight()),
        "verifier": (backend, _verdicts, 3000),
        "huge verifier": (spread, _verdicts, 3000),
        "annealing": (backend, _annealed, 100),
        "constrained annealing": (spread, _annealed, _tight()),
        "tight lines": (backend, _annealed, _with_tight_lines()),
        "count": (backend, _count, 9),
        "constrained count": (backend, _count, _tight()),
    }
    outcomes = {}
    for name, (on, check, work) in checks.items():
        try:
            outcomes[name] = "ok" if check(work, on) == _on_numpy(check, work) else "its result differs from NumPy's"
        except (Error, MemoryError) as error:
            outcomes[name] = str(error)
    return outcomes


@functools.cache
def _on_numpy(check: Callable[..., object], work: object) -> object:
    return check(work, NumpyBackend())


@functools.cache
def _tight() -> Problem:
    rows, columns = np.indices((12, 12))
    return Problem(12, blocked=np.argwhere((3 * rows + 5 * columns) % 7 < 3))


@functools.cache
def _with_tight_lines() -> Problem:
    """Most of the first row and of the first column is blocked."""
    return Problem(20, blocked=[square for line in range(17) for square in ((0, line), (line, 0))])


def _boards(problem: Problem, backend: Backend) -> Boards:
    job = BoardSpec(problem, seed=1, max_restarts=100)
    search = BandSearch(job, backend, Clock()) if job.in_bands else Search(job, backend, Clock())
    boards: Boards = next(stream.delivered(search, [range(1)], 1)).boards
    return boards


def _digest(problem: int | Problem, backend: Backend) -> object:
    try:
        return hashlib.sha256(_boards(as_problem(problem), backend).data).digest()
    except Stop as stop:
        return stop.reason


def _verdicts(n: int, backend: Backend) -> object:
    """On a solution, and on boards that are wrong only in their columns, one kind of diagonal, or their edge."""
    solution, rows = _boards(Problem(n), NumpyBackend())[0], np.arange(n)
    boards = np.array([solution, np.zeros(n), rows, rows[::-1], solution + 1], np.uint32)
    valid, fingerprints = backend.verifier.check(boards, 7)
    return valid.tolist(), fingerprints[:-1].tolist()


def _annealed(problem: int | Problem, backend: Backend) -> object:
    space = FreeSpace(problem) if isinstance(problem, Problem) else None
    plan, keys = annealing.for_weights(as_problem(problem).n, space, 20), np.arange(3, dtype=np.uint64)
    return [values.tolist() for values in vars(backend.annealer.anneal(plan, keys)).values()]


def _count(problem: int | Problem, backend: Backend) -> int | None:
    return count_on(backend, as_problem(problem))
