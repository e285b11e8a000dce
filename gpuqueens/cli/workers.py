"""The options that spread a job over workers or shards."""

import contextlib
import os
import re

from gpuqueens.backends.choice import thread_count
from gpuqueens.cli.options import group, option, parse_whole
from gpuqueens.core.arguments import whole
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.outcome import Stop
from gpuqueens.runs.site import Site, Unreached, open_site

worker_options = group(
    option("--workers", metavar="W|all", help="Start W local Dask workers, or one for each GPU or core."),
    option("--scheduler", metavar="ADDRESS", help="Use the workers of this Dask scheduler."),
)
shard_option = option("--shard", metavar="I/M", help="Do one M-th of a job in a folder.")


class SiteOptions:
    """The values of `backend_options` and `worker_options`, checked before anything is written."""

    def __init__(
        self,
        backend: str,
        device: int | None,
        threads: int | None,
        workers: str | None = None,
        scheduler: str | None = None,
    ) -> None:
        self._choice, self._scheduler = (backend, device, thread_count(threads)), scheduler
        self._on_cluster = workers is not None or scheduler is not None
        if workers is not None and scheduler is not None:
            raise InputError("give --workers or --scheduler, not both")
        if self._on_cluster and device is not None:
            raise InputError("workers choose GPUs by CUDA_VISIBLE_DEVICES, not --device")
        self._workers = None
        if workers is not None and workers != "all":
            self._workers = whole("--workers", parse_whole("--workers", workers), 1, 1024)

    def open(self, clock: Clock, stack: contextlib.ExitStack, slower_on_gpu: str | None = None) -> Site:
        """Any workers last as long as the stack. The wait for them counts against the clock's limit."""
        if not self._on_cluster:
            return open_site(clock, *self._choice, slower_on_gpu=slower_on_gpu)
        from gpuqueens.runs.cluster.connect import local_client, remote_client

        backend = self._choice[0]
        try:
            if self._scheduler is not None:
                client = stack.enter_context(remote_client(self._scheduler, clock))
            else:
                client = stack.enter_context(local_client(self._workers, backend, clock))
        except Stop as stop:
            return Unreached(backend, stop)
        return open_site(clock, *self._choice, client)


def folder_of(output: str | None) -> str | None:
    """-o names a folder by ending in a slash."""
    return output if output and output.endswith(("/", os.sep)) else None


def parse_shard(text: str | None, output: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
        raise InputError(f"--shard takes I/M with I from 0 to M - 1, such as 0/4, not {text!r}")
    if folder_of(output) is None:
        raise InputError("--shard writes parts to a folder; give -o DIR/")
    return int(match[1]), int(match[2])
