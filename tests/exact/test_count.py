"""Counting and listing all solutions."""

import json
import signal
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, ROOT, brute_force_conflicts, cli

import gpuqueens
from gpuqueens import Problem
from gpuqueens.backends.numpy.backtrack import count_leaves
from gpuqueens.core.arrays import no_tick
from gpuqueens.method import tree

# OEIS A000170 and A002562, from n = 1.
ALL = [1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712]
CLASSES = [1, 0, 0, 1, 2, 1, 6, 12, 46, 92, 341, 1787, 9233]


def count(*arguments):
    return cli("count", "--backend", "numpy", *arguments)


def test_known_counts():
    assert [gpuqueens.count(n, backend="numpy") for n in range(1, 14)] == ALL
    assert [gpuqueens.count(n, up_to_symmetry=True, backend="numpy") for n in range(1, 14)] == CLASSES


@pytest.mark.parametrize("n", [8, 9])
def test_a_problem_that_is_its_own_mirror_image_is_halved(n):
    usable = np.random.default_rng(n).random((n, n)) > 0.1
    usable &= usable[:, ::-1]
    forest = tree.fewest_trees(usable)
    assert forest.weights.tolist() == [2, 1]
    whole = count_leaves(tree.roots(tree.single_tree(usable)), no_tick)
    assert count_leaves(tree.roots(forest), no_tick) == whole > 0


def test_all_32_columns():
    board = gpuqueens.solve(32, seed=1, backend="numpy").board
    assert gpuqueens.count(Problem(32, queens=list(enumerate(board))[4:]), backend="numpy") >= 1


def test_totals_do_not_overflow(cuda):
    forest = tree.single_tree(np.ones((8, 8), bool))
    heavy = tree.roots(tree.Forest(forest.allowed, np.array([2**32 - 1], np.uint32), 8))
    assert count_leaves(heavy, no_tick) == cuda().counter.count(heavy, no_tick) == 92 * (2**32 - 1)


def test_the_number_is_alone_on_stdout():
    assert (count(8).stdout, count(8, "--up-to-symmetry").stdout, count(3).stdout) == ("92\n", "12\n", "0\n")
    assert json.loads(count(8, "--queen", "4,2", "--queen", "5,4", "--json").stdout)["count"] == 2


def test_lists_are_in_lexicographic_order():
    boards = [json.loads(line) for line in count(10, "--list").stdout.splitlines()]
    assert len(set(map(tuple, boards))) == 724
    assert boards == sorted(boards)
    assert not any(map(brute_force_conflicts, boards))
    listed = json.loads(count(10, "--list", "--up-to-symmetry", "--json").stdout)
    assert (listed["count"], len(listed["boards"]), listed["boards"][0]) == (92, 92, boards[0])


def test_a_count_stopped_early_is_never_printed():
    done = count(22, "--time-limit", 0.5)
    assert (done.returncode, done.stdout) == (3, "")
    assert json.loads(count(22, "--time-limit", 0.5, "--json").stdout)["count"] is None
    with pytest.raises(TimeoutError):
        gpuqueens.count(22, backend="numpy", time_limit=0.1)
    command = [*COMMAND, "count", "20", "--list", "--backend", "numpy"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"interrupted\n"
    assert process.returncode == 130


@pytest.mark.parametrize("arguments", [[33], [0], [8, "--up-to-symmetry", "--block", "1,1"]])
def test_refusals(arguments):
    done = count(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
