"""N-Queens by batched random search, on CUDA kernels, native threads or NumPy.

>>> import gpuqueens
>>> gpuqueens.verify(gpuqueens.solve(1000).board).valid
True

The names in `__all__` are the public interface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Each is imported when it is first used, since start-up is most of the time of a small solve.
_HOMES = {
    "solve": "api",
    "solve_many": "api",
    "solve_bands": "api",
    "BoardStream": "api",
    "Result": "runs.result",
    "Problem": "core.problem",
    "count": "runs.counts",
    "estimate": "runs.estimates",
    "Estimate": "runs.estimates",
    "solutions": "runs.counts",
    "verify": "api",
    "Verdict": "check.verdict",
    "load": "api",
    "save": "formats.store",
    "show": "picture",
    "load_problem": "formats.problems",
    "generate": "runs.puzzles",
    "Puzzles": "runs.puzzles",
    "verify_many": "check.scores",
    "Scores": "check.scores",
    "save_problem": "formats.store",
    "Error": "core.errors",
    "InputError": "core.errors",
    "UnavailableError": "core.errors",
}
__all__ = [
    "BoardStream",
    "Error",
    "Estimate",
    "InputError",
    "Problem",
    "Puzzles",
    "Result",
    "Scores",
    "UnavailableError",
    "Verdict",
    "count",
    "estimate",
    "generate",
    "load",
    "load_problem",
    "save",
    "save_problem",
    "show",
    "solutions",
    "solve",
    "solve_bands",
    "solve_many",
    "verify",
    "verify_many",
]

if TYPE_CHECKING:
    from gpuqueens.api import BoardStream, load, solve, solve_bands, solve_many, verify
    from gpuqueens.check.scores import Scores, verify_many
    from gpuqueens.check.verdict import Verdict
    from gpuqueens.core.errors import Error, InputError, UnavailableError
    from gpuqueens.core.problem import Problem
    from gpuqueens.formats.problems import load_problem
    from gpuqueens.formats.store import save, save_problem
    from gpuqueens.picture import show
    from gpuqueens.runs.counts import count, solutions
    from gpuqueens.runs.estimates import Estimate, estimate
    from gpuqueens.runs.puzzles import Puzzles, generate
    from gpuqueens.runs.result import Result
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'gpuqueens' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gpuqueens.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
