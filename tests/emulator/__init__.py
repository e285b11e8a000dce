"""A test-only CPU emulator for the kernels, dressed as CuPy.

`site/cupy` offers the few CuPy calls that the product makes, so the product's own start-up, device and
launch code run unchanged. It compiles the kernels with g++ against `runtime.h`. Put `SITE` on
PYTHONPATH to give a whole process an emulated GPU, or call `load` for one inside this process.
"""

import importlib.util
import json
import os
from pathlib import Path

from emulator import faults

SITE = Path(__file__).resolve().parent / "site"


def load(**machine):
    """A fresh emulated `cupy` module. See MACHINE there for what can be set."""
    _check_edit(machine)
    spec = importlib.util.spec_from_file_location("emulated_cupy", SITE / "cupy" / "__init__.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.MACHINE.update(machine)
    return module


def environment(**machine):
    """The environment of a process whose `import cupy` finds the emulator."""
    _check_edit(machine)
    paths = [SITE, SITE.parent.parent, SITE.parents[2]]
    variables = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    return variables | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "EMULATED_MACHINE": json.dumps(machine),
    }


def _check_edit(machine):
    if machine.get("edit"):
        faults.require_one_occurrence(machine["edit"][0], faults.KERNEL_SOURCES)
