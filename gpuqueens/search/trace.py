"""Replays the search for a seed's first board on NumPy, one swap at a time.

Every back end makes the same swaps, so this is the search that found the board, wherever that ran.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuqueens.backends.numpy.descent import DescentRestarts
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import is_plain
from gpuqueens.method import plans, rng
from gpuqueens.search.spec import BoardSpec

MAX_TRACED_N = 100


class Step(NamedTuple):
    """The board as a restart begins, or after one swap. Rows and columns count from 0."""

    restart: int
    rows: tuple[int, ...]  # the two that have just swapped columns; none at the start of a restart
    conflicts: int
    board: list[int]


def require_traceable(spec: BoardSpec) -> None:
    if spec.problem.n > MAX_TRACED_N:
        raise InputError(f"a trace is offered up to n = {MAX_TRACED_N}, not {spec.problem.n}")
    if not (is_plain(spec.problem) and spec.is_plain) or spec.uniform or (spec.count or 1) > 1:
        raise InputError(
            "a trace shows the swaps of one plain board; leave out constraints, --engine, --uniform and --count"
        )


def traced_steps(spec: BoardSpec, restarts: int) -> Iterator[Step]:
    """Those of up to so many restarts, until one solves the board.

    A restart begins with the board that dealing or greedy placement has made.
    """
    plan = plans.descent(spec.problem.n, spec.start)
    for restart in range(restarts):
        batch = DescentRestarts(plan, rng.restart_keys(spec.seed, np.zeros(1, int), np.array([restart])), work=1)
        before = None
        for states in (batch.advance() for _ in itertools.count()):
            if states.phase[0] < plans.REPAIRING:
                continue
            rows = () if before is None else tuple(np.flatnonzero(batch.boards[0] != before).tolist())
            if before is None or rows:
                before = batch.boards[0].copy()
                yield Step(restart, rows, int(states.conflicts[0]), before.tolist())
            if states.phase[0] == plans.SOLVED:
                return
            if states.phase[0] == plans.STUCK:
                break
