"""N-Queens by batched random search, on CUDA kernels, native threads or NumPy.

>>> import gpuqueens
>>> gpuqueens.verify(gpuqueens.solve(1000).board).valid
True

The names in `__all__` are the public interface. Every submodule is private.
"""

import lazy_loader

__version__ = "0.4.0"

# __init__.pyi lists the public names. Each is imported when it is first used, because importing takes most of the time
# of a small solve.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
