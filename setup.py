"""Builds the native back end. Where that fails, the install goes on, and gpuqueens runs on NumPy."""

import runpy

import pybind11
from pybind11.setup_helpers import ParallelCompile
from setuptools import Extension, find_packages, setup

sources = runpy.run_path("gpuqueens/backends/native/sources.py")
files = sources["files"](".")

native = Extension(
    "gpuqueens.backends.native._compiled",
    sources=[name for name in files if name.endswith(".cpp")],
    depends=[name for name in files if name.endswith(".h")],
    include_dirs=["kernels", pybind11.get_include()],
    define_macros=[("SOURCE_HASH", sources["source_hash"]("."))],
    # No -march: the code chooses its vector instructions at run time.
    extra_compile_args=["-std=c++17", "-O3", "-g0", "-fvisibility=hidden", "-pthread", "-Wall", "-Wextra"],
    extra_link_args=["-pthread"],
    language="c++",
    optional=True,
)

ParallelCompile(max=4).install()
setup(packages=[*find_packages(include=["gpuqueens*"]), "gpuqueens.kernels"], ext_modules=[native])
