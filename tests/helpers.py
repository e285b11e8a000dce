"""What many test files need."""

import itertools
import subprocess
import sys
from pathlib import Path

import pytest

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
