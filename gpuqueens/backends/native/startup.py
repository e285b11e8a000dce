"""Loads the compiled code, or says why it cannot and what mends that."""

import functools
import importlib
import os
import sys
from typing import Any

from gpuqueens.core.errors import NoBackendError

MODULE = "gpuqueens.backends.native._compiled"
_ROOT = os.path.abspath(os.path.join(__file__, *[os.pardir] * 4))


@functools.cache
def compiled() -> Any:
    checkout = os.path.isfile(os.path.join(_ROOT, "native", "module.cpp"))
    remedy = (
        "install a C++17 compiler and Python's headers (on Ubuntu: sudo apt install g++ python3-dev), then in the "
        f"source folder run: {sys.executable} -m pip install {'-e' if checkout else '--no-cache-dir'} ."
    )
    try:
        module = importlib.import_module(MODULE)
    except ModuleNotFoundError:
        raise NoBackendError("not_built", "the native code is not built", remedy) from None
    except ImportError as error:
        raise NoBackendError("broken_build", f"the native code does not load: {error}", remedy) from error
    if checkout:
        from gpuqueens.backends.native.sources import source_hash

        if source_hash(_ROOT) != module.SOURCE_HASH:
            raise NoBackendError("stale_build", "the native code was built from other sources", remedy)
    return module
