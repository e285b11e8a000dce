"""Compiles kernel source for the CPU, with assertions that the launcher reads it as the compiler does."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

from emulator import ptx
from gpuqueens.backends.cuda.abi import Abi

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / "build" / "emulator"
FLAGS = {
    "plain": "-O2",
    "address": "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all",
    "thread": "-O1 -g -fsanitize=thread",
}
_RUNTIMES = {"address": "libasan.so", "thread": "libtsan.so"}


class CompileError(Exception):
    pass


def sanitized_environment(mode):
    """What a Python process needs to load kernels built with a sanitizer."""
    if mode == "plain":
        return dict(os.environ)
    libraries = (_RUNTIMES[mode], "libstdc++.so")  # the first must find the second, to watch exceptions
    paths = (subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip() for name in libraries)
    return os.environ | {
        "EMULATOR_MODE": mode,
        "LD_PRELOAD": " ".join(paths),
        "ASAN_OPTIONS": "detect_leaks=0",
        "TSAN_OPTIONS": "halt_on_error=1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _epilogue(source):
    abi = Abi(source)
    for struct, members in abi.structs.items():
        layout = abi.dtype(struct)
        yield f"static_assert(sizeof({struct}) == {layout.itemsize});"
        for name, c_type in members.items():
            yield f"static_assert(offsetof({struct}, {name}) == {layout.fields[name][1]});"
            yield f"static_assert(std::is_same_v<emulator::Unqualified<decltype({struct}::{name})>::type, {c_type}>);"
    for kernel, members in abi.kernels.items():
        expected = f"void (*)({', '.join(members.values())})"
        yield f"static_assert(std::is_same_v<decltype(emulator::unqualified({kernel})), {expected}>);"
        yield f"EXPORT({kernel})"


def build(source, from_ptx=False):
    """The path of a shared library of these kernels, or of what NVRTC compiles them to."""
    flags = f"-std=c++17 -shared -fPIC -fno-strict-aliasing -fno-gnu-unique -Wl,-Bsymbolic {FLAGS[mode()]}"
    code = [ptx.translated(source)] if from_ptx else [source, *_epilogue(source)]
    text = "\n".join([(HERE / "runtime.h").read_text().replace("#pragma once", ""), "#line 1", *code])
    library = CACHE / f"{hashlib.sha256((flags + text).encode()).hexdigest()[:24]}.so"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(library.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".part")
            environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
            command = ["g++", *flags.split(), "-xc++", "-", "-o", partial]
            done = subprocess.run(command, input=text, text=True, capture_output=True, env=environment)
            if done.returncode:
                raise CompileError(done.stderr)
            partial.rename(library)
    return library


def mode():
    return os.environ.get("EMULATOR_MODE", "plain")
