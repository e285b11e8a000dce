"""The baselines, each as a function from (n, count, seed) to seconds. Every board is verified here too."""

import importlib.util
import subprocess
import time
from pathlib import Path

import common
import numpy as np

from gpuqueens.backends.choice import host_backend


def valid_boards(boards):
    return host_backend()[0].verifier.valid(boards)


def compiled(folder):
    """textbook, qs4 and tuned, from baselines.cpp."""
    program, boards = Path(folder, "baselines"), Path(folder, "boards")
    source = common.ROOT / "bench" / "baselines.cpp"
    subprocess.run(["g++", "-std=c++17", "-O3", "-march=native", source, "-o", program], check=True)

    def rival(method):
        def run(n, count, seed):
            seconds = float(subprocess.check_output([program, method, str(n), str(count), str(seed), boards]))
            assert valid_boards(np.fromfile(boards, np.uint32).reshape(count, n)).all(), method
            return seconds

        return run

    return {method: rival(method) for method in ("textbook", "qs4", "tuned")}


def cp_sat(n, count, seed):
    """The usual model, three all-different constraints, on one worker."""
    from ortools.sat.python import cp_model

    began = time.perf_counter()
    for number in range(count):
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        columns = [model.new_int_var(0, n - 1, "") for _ in range(n)]
        for slope in (0, 1, -1):
            model.add_all_different([column + slope * row for row, column in enumerate(columns)])
        solver.parameters.num_workers, solver.parameters.random_seed = 1, seed + number
        solver.solve(model)
        assert valid_boards(np.array([[solver.value(column) for column in columns]])).all()
    return time.perf_counter() - began


HAS_CP_SAT = importlib.util.find_spec("ortools") is not None
