"""The kernels' source text, from the installed package or from a checkout."""

import functools
import re
from pathlib import Path

from gpuqueens.core.errors import UnavailableError

OPTIONS = ("--std=c++17",)

# The modules that are compiled: for each, a file and the definitions to put before it.
MODULES = {
    "large": ("descent.cu", ""),
    "small": ("descent.cu", "#define CONSTRAINED false\n#define COUNTS ByteCounts\n"),
    "constrained": ("descent.cu", "#define CONSTRAINED true\n#define COUNTS ByteCounts\n"),
    "bands": ("bands.cu", ""),
    "long bands": ("bands.cu", "#define COLUMN u32\n#define INDEX u64\n"),
    "wide bands": ("bands.cu", "#define COLUMN u64\n#define INDEX u64\n"),
    "weighted": ("weighted.cu", ""),
    "anneal": ("anneal.cu", ""),
    "verify": ("verify.cu", ""),
    "wide verify": ("verify.cu", "#define COLUMN u64\n"),
    "count": ("count.cu", ""),
}


def folder() -> Path:
    package = Path(__file__).resolve().parents[2]
    for candidate in (package / "kernels", package.parent / "kernels"):
        if (candidate / "common.cuh").is_file():
            return candidate
    raise UnavailableError(f"the CUDA kernels are missing from {package}; install gpuqueens again")


@functools.cache
def source(module: str) -> str:
    """A module's source with its headers inlined, because CuPy's cache would miss an edit to an included file."""
    name, preamble = MODULES[module]
    included = set()

    def inline(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = (folder() / name).read_text(encoding="utf-8")
        return re.sub(r'^#include "(.+)"$', lambda match: inline(match[1]), text, flags=re.MULTILINE)

    return preamble + inline(name)
