"""Dask clients: of a new cluster on this machine, or of a scheduler's address."""

import contextlib
import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing import resource_tracker
from typing import Any

from gpuqueens.backends.choice import gpus_for
from gpuqueens.core.clock import Clock
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.runs.cluster.coordinator import WORKER_WAIT
from gpuqueens.runs.settings import Settings

_CONNECT_SECONDS = 5


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise UnavailableError(f"workers need Dask; run: {sys.executable} -m pip install distributed") from None
    return distributed


def client_for(settings: Settings, clock: Clock) -> contextlib.AbstractContextManager[Any]:
    """The wait for workers counts against the clock's limit."""
    if settings.client is not None:
        return contextlib.nullcontext(settings.client)
    if settings.scheduler is not None:
        return remote_client(settings.scheduler, clock)
    return local_client(settings.workers if isinstance(settings.workers, int) else None, settings.backend, clock)


def _wait(ready: Callable[[], bool], seconds: float, clock: Clock) -> None:
    """Raises TimeoutError after so many seconds, or Stop at the clock's time limit."""
    end = time.monotonic() + seconds
    while not ready():
        clock.tick("wait", None, "for workers")
        if time.monotonic() > end:
            raise TimeoutError
        time.sleep(0.02)
    clock.reset_stall()


@contextlib.contextmanager
def remote_client(address: str, clock: Clock) -> Iterator[Any]:
    distributed = _distributed()
    connecting: Future[Any] = Future()

    def connect() -> None:
        try:
            connecting.set_result(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            connecting.set_exception(error)

    # Dask's own timeout does not cover a peer that accepts the connection and then says nothing.
    threading.Thread(target=connect, daemon=True).start()
    try:
        _wait(connecting.done, _CONNECT_SECONDS + 1, clock)
        client = connecting.result()
    except (ValueError, TypeError) as error:
        raise InputError(f"{address!r} is not a scheduler's address such as tcp://host:8786: {error}") from None
    except OSError:
        raise UnavailableError(
            f"the Dask scheduler at {address} did not answer within {_CONNECT_SECONDS} s; check that it runs"
        ) from None
    try:
        yield client
    finally:
        with contextlib.suppress(Exception):
            client.close(timeout=1)


@contextlib.contextmanager
def local_client(workers: int | None, backend: str, clock: Clock) -> Iterator[Any]:
    """Single-threaded workers on loopback, which are dealt the GPUs one by one. None is one for each GPU, or core."""
    distributed = _distributed()
    import dask

    gpus = gpus_for(backend)
    clock.check()  # workers that have begun to start take a second or two to stop

    class Cluster(distributed.LocalCluster):  # type: ignore[name-defined,misc]
        def new_worker_spec(self) -> Any:
            ((name, spec),) = super().new_worker_spec().items()
            if gpus:
                variables = {"CUDA_VISIBLE_DEVICES": gpus[name % len(gpus)]}
                spec = {**spec, "options": {**spec["options"], "env": variables}}
            return {name: spec}

    settings = {
        "distributed.worker.profile.enabled": False,
        # Dask watches itself fifty times a second, which costs the commanding process a twentieth of a core.
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.scheduler.allowed-failures": 10,
        # Dask makes malloc return every freed page at once, which halves the speed of NumPy's temporaries.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with dask.config.set(settings), contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuqueens-", ignore_cleanup_errors=True))
        with _deaf_to_ctrl_c():
            cluster = Cluster(
                n_workers=0,  # only workers that `scale` adds pass through new_worker_spec
                threads_per_worker=1,
                memory_limit=0,  # the search plans its own memory
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                local_directory=scratch,
                silence_logs=logging.CRITICAL,
            )
            stack.callback(cluster.close)
            stack.callback(_kill_workers, cluster)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        count = workers or len(gpus) or usable_cores()
        clock.check()
        cluster.scale(count)
        try:
            _wait(lambda: len(client.nthreads()) >= count, WORKER_WAIT, clock)
        except TimeoutError:
            raise UnavailableError(f"{count} workers did not start within {WORKER_WAIT:g} s; try fewer") from None
        yield client


def _kill_workers(cluster: Any) -> None:
    """They hold nothing that is still wanted, and closing them gently would take two seconds."""
    from distributed.core import Status

    for nanny in list(cluster.workers.values()):
        if pid := nanny.pid:
            nanny.status = Status.closing_gracefully  # or the nanny would start another
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches a whole process group, and is the coordinator's to handle.

    Threads started within this, and the workers that they spawn at any time, inherit a blocked SIGINT.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # or it would start later, and unblock the signal in its thread
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
