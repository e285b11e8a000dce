"""What many test files need."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.clock import Clock
from gpuqueens.core.problem import Problem, as_problem
from gpuqueens.jobs.count import CountSpec, count_on
from gpuqueens.jobs.listing import ListJob
from gpuqueens.method import rng
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.search import stream
from gpuqueens.search.bands import BandSearch
from gpuqueens.search.search import Search
from gpuqueens.search.spec import BoardSpec

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "gpuqueens"]


def cli(*arguments, **options):
    """Runs the real command line in its own process."""
    options = {"capture_output": True, "text": True, "cwd": ROOT, "timeout": 120} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], check=False, **options)


def shared(name):
    """A path in the folder of public data beside the checkout; skips the test where that is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is not here")
    return path


def brute_force_conflicts(board):
    """Attacking pairs, by looking at every pair."""
    queens = enumerate(int(column) for column in board)
    return sum(a == b or abs(a - b) == j - i for (i, a), (j, b) in itertools.combinations(queens, 2))


def plain_fingerprint(boards, first=0, n=None, top=0):
    """By its definition, in Python's integers."""
    total, mask = 0, 2**64 - 1
    for place, board in enumerate(boards, first):
        for row, column in enumerate(np.asarray(board).tolist(), top):
            z = (place * (n or len(board)) + row + 1) * 0x9E3779B97F4A7C15 + column & mask
            z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & mask
            z = (z ^ z >> 27) * 0x94D049BB133111EB & mask
            total += z ^ z >> 31
    return total & mask


def find(backend, problem, count=1, seed=1, **options):
    """The first `count` boards of a seed on this very back end, with their restarts and swaps."""
    job = BoardSpec(as_problem(problem), seed, **options)
    search = BandSearch(job, backend, Clock(), count=count) if job.in_bands else Search(job, backend, Clock())
    blocks = list(stream.delivered(search, [range(count)], count))
    parts = (np.concatenate([getattr(block, name) for block in blocks]) for name in ("boards", "restarts", "swaps"))
    return tuple(part.tolist() for part in parts)


def keys_of(count, seed=7):
    return rng.restart_keys(seed, np.arange(count), np.zeros(1, int))


def small_boards():
    """Every way to give four rows a column from 0 to 4, and which are solutions."""
    boards = np.array(list(itertools.product(range(5), repeat=4)), np.uint32)
    return boards, [bool(board.max() < 4) and not brute_force_conflicts(board) for board in boards]


def faulty_boards(n):
    """Solutions, and boards with one kind of fault each; and which are solutions, by sets in plain Python."""
    random, rows = np.random.default_rng(1), np.arange(n)
    boards = np.array(find(NumpyBackend(), n, 24)[0], np.uint32)
    for board in boards[::2]:
        a, b = random.choice(n, 2, replace=False)
        board[a], board[b] = board[b], board[a]
    boards[1], boards[3], boards[5] = 0, rows, rows[::-1]  # only the columns, or one kind of diagonal, are wrong
    boards[7] += 1  # no two attack, but one stands just off the board
    boards[9, 0] = 2**32 - 1
    solution = boards[11].astype(int)  # the last queen moves to a used column, on free diagonals
    boards[11, -1] = rows[~np.isin(n - 1 + rows, rows + solution) & ~np.isin(n - 1 - rows, rows - solution)][0]
    lines = ([set((board + slope * rows).tolist()) for slope in (0, 1, -1)] for board in boards)
    expected = [kinds[0] == set(range(n)) and len(kinds[1]) == len(kinds[2]) == n for kinds in lines]
    assert expected[1:12:2] == [False] * 6
    assert expected[13::2] == [True] * 6
    return boards, expected


def planted(n, seed, presets=0.0, blocked=0.0, excluded=0.0):
    """A problem with these shares of each constraint, built around a solution so that it has one."""
    random = np.random.default_rng(seed)
    rows, board = np.arange(n), np.array(find(NumpyBackend(), n, seed=seed)[0][0])
    squares = np.argwhere(random.random((n, n)) < blocked) if blocked else np.empty((0, 2), int)
    sums = np.setdiff1d(np.flatnonzero(random.random(2 * n - 1) < excluded), rows + board)
    differences = np.setdiff1d(np.flatnonzero(random.random(2 * n - 1) < excluded) - n + 1, rows - board)
    return Problem(
        n,
        queens=np.column_stack([rows, board])[random.random(n) < presets],
        blocked=squares[board[squares[:, 0]] != squares[:, 1]],
        excluded_sums=sums,
        excluded_differences=differences,
    )


def brute_force_fits(problem, board):
    """Whether a board solves a problem, by plain Python."""
    queens = {(row, int(column)) for row, column in enumerate(board)}
    return (
        sorted(column for _, column in queens) == list(range(problem.n))
        and brute_force_conflicts(board) == 0
        and set(map(tuple, problem.queens.tolist())) <= queens
        and not queens & set(map(tuple, problem.blocked.tolist()))
        and not {row + column for row, column in queens} & set(problem.excluded_sums.tolist())
        and not {row - column for row, column in queens} & set(problem.excluded_differences.tolist())
    )


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def count_solutions(problem, up_to_symmetry, backend):
    return count_on(backend, problem, up_to_symmetry)


def list_solutions(problem, up_to_symmetry, backend):
    return Run(ListJob(CountSpec(problem, up_to_symmetry)), Settings(), backend=backend).stream()
