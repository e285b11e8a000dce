"""The CUDA back end. Importing it does not import CuPy."""
