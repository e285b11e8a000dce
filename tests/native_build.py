"""Builds the native code with a sanitizer and warnings as errors, and puts it in the place of the installed build."""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from emulator import faults
from emulator.build import FLAGS

from gpuqueens.backends.native import sources, startup

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build" / "native"


def _compiled(flags, name, edit):
    """One object file, made again only when its source or a header has changed."""
    import pybind11

    texts = {path: (ROOT / path).read_text() for path in sources.files(ROOT) if path == name or path.endswith(".h")}
    included = [name]
    for path in included:
        included += [other for other in texts if f'"{Path(other).name}"' in texts[path] and other not in included]
    texts = {path: faults.planted(texts[path], edit) for path in included}
    if name.endswith("module.cpp"):
        flags = [*flags, f"-DSOURCE_HASH={sources.source_hash(ROOT)}"]
    folder = CACHE / hashlib.sha256(repr((flags, texts)).encode()).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "code.o").exists():
            for path, text in texts.items():
                (folder / Path(path).name).write_text(text)
            system = ["-isystem", pybind11.get_include(), "-isystem", sysconfig.get_path("include")]
            _gcc(*flags, *system, "-c", folder / Path(name).name, "-o", folder / "partial.o")
            shutil.move(folder / "partial.o", folder / "code.o")
    return folder / "code.o"


def _gcc(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(["g++", *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"the native sources do not compile: {done.stderr}"


def install(mode, edit, folder):
    """`edit` is None, or a fault to plant, as `emulator.faults` describes."""
    if edit:
        faults.require_one_occurrence(edit[0], faults.NATIVE_SOURCES)
    flags = f"-std=c++17 -fPIC -pthread -fvisibility=hidden -Wall -Wextra -Werror {FLAGS[mode]}".split()
    objects = [_compiled(flags, name, edit) for name in sources.files(ROOT) if name.endswith(".cpp")]
    _gcc(*flags, "-shared", *objects, "-o", folder / "_compiled.so")
    spec = importlib.util.spec_from_file_location(startup.MODULE, folder / "_compiled.so")
    sys.modules[startup.MODULE] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    startup.compiled.cache_clear()
    assert startup.compiled() is module
