"""How a job is run, whatever its kind. No setting changes a job's result, though a limit may cut it short."""

from dataclasses import dataclass
from typing import Any

from gpuqueens.backends.choice import BACKENDS
from gpuqueens.core.arguments import checked_integer, parse_integer
from gpuqueens.core.cores import MAX_THREADS
from gpuqueens.core.errors import InputError
from gpuqueens.core.options import FILE, PYTHON_ONLY, TEXT, TIME, Kind, Options, choice, integer, option

_WORKERS = Kind(
    lambda name, value: value if value == "all" else checked_integer(name, value, 1, 1024),
    lambda name, text: text if text == "all" else parse_integer(name, text),
)


@dataclass(frozen=True, kw_only=True)
class BackendOptions(Options):
    backend: str = option(
        "auto", choice(*BACKENDS), None, "auto takes the first of the others that works. A named one never falls back."
    )
    device: int | None = option(None, integer(0), "I", "Use GPU number I. By default the first is used.")
    threads: int | None = option(
        None, integer(1, MAX_THREADS), "T", "Run native code on T threads. By default it has every usable core."
    )


@dataclass(frozen=True, kw_only=True)
class Settings(BackendOptions):
    time_limit: float | None = option(None, TIME, "TIME", "Give up after this long, such as 90, 90s, 10m or 2h.")
    workers: int | str | None = option(
        None, _WORKERS, "W|all", "Start W Dask workers on this machine, or one for each GPU or core."
    )
    scheduler: str | None = option(None, TEXT, "ADDRESS", "Use the workers of the Dask scheduler at this address.")
    metrics: str | None = option(
        None, FILE, "FILE", "Add JSON lines about the run's progress to this file. - is stderr."
    )
    every: float = option(10, TIME, "TIME", "Write a line of metrics this often.")
    client: Any = option(None, PYTHON_ONLY, None, "Use the workers of this `distributed.Client`.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(each is not None for each in (self.workers, self.scheduler, self.client)) > 1:
            raise InputError("give --workers or --scheduler, not both; a client takes the place of either")
        if self.has_workers and self.device is not None:
            raise InputError("workers choose their GPUs by CUDA_VISIBLE_DEVICES, not --device; leave out the device")

    @property
    def has_workers(self) -> bool:
        return not (self.workers is None and self.scheduler is None and self.client is None)
