"""N-Queens by batched random search, on CUDA kernels or NumPy."""

__version__ = "0.1.0"
