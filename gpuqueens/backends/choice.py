"""Which back end does the work."""

from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arguments import one_of, whole
from gpuqueens.core.errors import InputError

BACKENDS = ("auto", "cuda", "numpy")


def choose_backend(name: str, device: int | None = None) -> tuple[Backend, str | None]:
    """The back end, and why `auto` fell back if it did. Naming a device asks for CUDA."""
    one_of("backend", name, BACKENDS)
    if name == "numpy":
        if device is not None:
            raise InputError("a device is a GPU, and the back end is numpy; leave out one of them")
        return NumpyBackend(), None
    from gpuqueens.backends.cuda.startup import NoCudaError, open_backend

    try:
        return open_backend(0 if device is None else whole("device", device, 0)), None
    except NoCudaError as error:
        if name == "cuda" or device is not None:
            raise
        return NumpyBackend(), error.cause
