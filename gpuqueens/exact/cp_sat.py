"""Settles a constrained board with OR-Tools CP-SAT, which can both find one and prove that there is none."""

import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from gpuqueens.core import memory
from gpuqueens.core.arrays import Boards
from gpuqueens.core.cores import usable_cores
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.outcome import Stop
from gpuqueens.core.ticks import tick
from gpuqueens.method.free_space import FreeSpace, whole_boards

_SQUARE_BYTES = 1000  # for a usable square, in the model and again in each worker


def require_solver() -> None:
    if importlib.util.find_spec("ortools") is None:
        raise UnavailableError(f"CP-SAT needs OR-Tools; run: {sys.executable} -m pip install ortools")


def settle(space: FreeSpace, seed: int, workers: int | None = None, varied: bool = False) -> Boards:
    """Returns a board that is not yet verified. Raises Stop if there is none, or when `tick` does.

    Unless `varied` is set, CP-SAT gives much the same board for every seed.
    """
    from ortools.sat.python import cp_model

    needed = space.density() * len(space.rows) ** 2 * _SQUARE_BYTES
    memory.require_bytes(
        int(2 * needed), f"CP-SAT, for {len(space.rows)} free rows,", "leave the problem to the search"
    )
    affordable = int(memory.host_free_bytes() / max(1, needed)) - 1
    squares, model, chosen = space.squares, cp_model.CpModel(), []
    for size in np.diff(squares.starts):
        tick()
        row = [model.new_bool_var("") for _ in range(size)]
        model.add_exactly_one(row)
        chosen += row
    order = np.argsort(squares.lines.ravel(), kind="stable")
    sizes = np.bincount(squares.lines.ravel(), minlength=squares.line_count)
    for line, members in enumerate(np.split(order % max(1, len(chosen)), np.cumsum(sizes)[:-1])):
        tick()
        add = model.add_exactly_one if line < len(space.rows) else model.add_at_most_one
        add([chosen[square] for square in members])

    solver = cp_model.CpSolver()
    solver.parameters.random_seed = seed % 2**31
    solver.parameters.num_workers = workers or max(1, min(16, usable_cores(), affordable))
    solver.parameters.linearization_level = 0  # the model is all clauses, and an LP only slows it
    if varied:
        solver.parameters.permute_variable_randomly = True
        solver.parameters.keep_all_feasible_solutions_in_presolve = True
        solver.parameters.symmetry_level = 0
    solver.parameters.catch_sigint_signal = False
    with ThreadPoolExecutor(1) as pool:  # The solver runs in another thread, so that limits and Ctrl-C reach this one.
        solving = pool.submit(solver.solve, model)
        try:
            while not wait([solving], 0.05).done:
                tick()
        finally:
            while not wait([solving], 0.01).done:
                solver.stop_search()
    status = solving.result()
    if status == cp_model.INFEASIBLE:
        raise Stop("impossible", "CP-SAT proved that no board exists", "cp-sat")
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise Stop("gave_up", f"CP-SAT ended with {solver.status_name(status)}", "cp-sat")
    columns = space.columns[squares.lines[0][np.flatnonzero(solver.response_proto.solution)]]
    board: Boards = whole_boards(space, columns[None])[0]
    return board
