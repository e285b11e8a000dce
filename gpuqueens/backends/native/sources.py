"""Lists the files that the native code is built from. `setup.py` runs this file, so it must not import gpuqueens."""

import os
import zlib


def files(root: str) -> list[str]:
    """The paths of the sources, relative to the root of a checkout."""
    kinds = {"native": (".cpp", ".h"), "kernels": (".h",)}
    names = ((folder, name) for folder in kinds for name in sorted(os.listdir(os.path.join(root, folder))))
    return [f"{folder}/{name}" for folder, name in names if name.endswith(kinds[folder])]


def source_hash(root: str) -> str:
    """A hash of the sources. It is built into the code, so that a checkout notices when its build is out of date."""
    value = 0
    for name in files(root):
        with open(os.path.join(root, name), "rb") as file:
            value = zlib.crc32(file.read(), value)
    return f"crc_{value:08x}"
