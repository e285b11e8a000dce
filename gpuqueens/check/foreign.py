"""Converts the arrays of other libraries, such as CuPy, PyTorch, JAX and Numba, to NumPy arrays."""

from typing import Any

import numpy as np

from gpuqueens.core.errors import InputError, UnavailableError

_ON_HOST = (1, 3)  # DLPack's numbers for ordinary and pinned memory


def on_host(array: Any) -> Any:
    """A view of a DLPack array on the host, or a copy of one on a GPU. Anything else comes back as it is."""
    if isinstance(array, np.ndarray):
        return array
    try:
        on_cuda, packs = hasattr(array, "__cuda_array_interface__"), hasattr(array, "__dlpack__")
        if on_cuda and hasattr(array, "get"):
            return array.get()
        if packs and array.__dlpack_device__()[0] in _ON_HOST:
            return array if hasattr(array, "__array__") else np.from_dlpack(array)
        if packs:
            return _fetched(array)
        return _cupy().asarray(array).get() if on_cuda else array
    except UnavailableError:
        raise
    except (BufferError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"this {type(array).__name__} cannot be read as an array: {error}") from error


def _fetched(array: Any) -> Any:
    try:
        return np.from_dlpack(array, device="cpu")
    except (BufferError, TypeError, ValueError, NotImplementedError):  # a library need not offer that copy
        return _cupy().from_dlpack(array).get()


def _cupy() -> Any:
    try:
        import cupy
    except ImportError:
        raise UnavailableError("reading this array from the GPU needs CuPy; install it, or pass a NumPy copy") from None
    return cupy
