"""Counting and listing all solutions."""

import itertools
import json
import pickle
import signal
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import COMMAND, ROOT, brute_force_conflicts, brute_force_fits, cli, count_solutions, planted

import gpuqueens
from gpuqueens import Problem
from gpuqueens.backends.choice import host_backend
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.counter import count_leaves
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.exact import parts as exact_parts
from gpuqueens.exact.parts import CountPlan, plan_count
from gpuqueens.exact.rotations import unchanged_by_rotation
from gpuqueens.method import tree
from gpuqueens.method.colours import Colouring

# OEIS A000170 and A002562, from n = 1.
ALL = [1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184]
CLASSES = [1, 0, 0, 1, 2, 1, 6, 12, 46, 92, 341, 1787, 9233, 45752, 285053]


def count(*arguments):
    return cli("count", "--backend", "numpy", *arguments)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_known_counts(backend):
    assert [gpuqueens.count(n, backend=backend) for n in range(1, 16)] == ALL
    assert [gpuqueens.count(n, up_to_symmetry=True, backend=backend) for n in range(1, 16)] == CLASSES


def parts_of(problem, method, parts):
    job = CountPlan(problem, method, parts)
    return [job.count_part(part, host_backend()[0]) for part in range(parts)]


def test_both_methods_agree_with_a_filter_in_plain_python():
    random, totals = np.random.default_rng(1), []
    for n in [1, 2, 3, 4, *[5, 6, 7] * 25]:
        queens, blocked = (random.integers(0, n, (random.integers(most), 2)) for most in (3, 2 * n))
        problem = Problem(n, queens=queens, blocked=blocked, excluded_sums=random.integers(0, n, random.integers(2)))
        boards = gpuqueens.solutions(n, backend="numpy") if n > 5 else [itertools.permutations(range(n))]
        totals.append(sum(brute_force_fits(problem, board) for some in boards for board in some))
        for method in ("colours", "backtracking"):
            assert sum(parts_of(problem, method, 3)) == totals[-1], (vars(problem), method)
    assert 15 < sum(map(bool, totals)) < 65


SYMMETRIES = {
    "none": ([], 1),
    "mirror": ([np.fliplr], 2),
    "flip": ([np.flipud], 2),
    "rotation": ([np.flip], 2),
    "all": ([np.fliplr, np.flipud], 4),
}


@pytest.mark.parametrize("n", [11, 12])
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_colours_divide_out_a_symmetry_of_the_constraints(n, symmetry):
    blocked, (images, order) = np.random.default_rng(n).random((n, n)) < 0.06, SYMMETRIES[symmetry]
    for image in images:
        blocked = blocked | image(blocked)
    problem, colouring = Problem(n, blocked=np.argwhere(blocked)), Colouring(~blocked)
    whites = colouring.whites(np.arange(colouring.count))
    assert colouring.weights(whites).max() << colouring.splits(whites).mirrored.max() == order
    assert sum(parts_of(problem, "colours", 5)) == sum(parts_of(problem, "backtracking", 5)) > 0


def test_the_method_suits_the_problem():
    loose, tight = (planted(24, 1, blocked=share) for share in (0.1, 0.65))
    methods = [plan_count(problem).method for problem in (Problem(9), loose, tight, planted(32, 1, presets=0.6))]
    assert methods == ["colours", "colours", "backtracking", "backtracking"]


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_complete_search_gives_the_same_parts_and_lists(monkeypatch, mirrored):
    blocked = np.random.default_rng(2).random((13, 13)) < 0.25
    problem = Problem(13, blocked=np.argwhere(blocked | (mirrored & blocked[:, ::-1])))

    def answers():
        values = [parts_of(problem, "backtracking", parts) for parts in (1, 3)]
        return values, np.vstack([*gpuqueens.solutions(problem)]).tolist()

    expected = answers()
    monkeypatch.setattr(exact_parts, "_SEARCHED_NODES", 0)
    monkeypatch.setattr(exact_parts, "_WATCHED_NODES", 1 << 12)
    monkeypatch.setattr(type(host_backend()[0]), "counter", None)
    assert answers() == expected
    assert expected[0][0] == [len(expected[1])] != [0]


def test_few_free_rows_on_a_large_board(tmp_path):
    board = gpuqueens.solve(40, seed=1).board.tolist()
    problem = Problem(40, queens=list(enumerate(board))[6:])
    completions = ([*head, *board[6:]] for head in itertools.permutations(sorted(board[:6])))
    expected = [completion for completion in completions if brute_force_fits(problem, completion)]
    assert np.vstack([*gpuqueens.solutions(problem)]).tolist() == expected
    assert [gpuqueens.count(problem, output=output) for output in (None, tmp_path, tmp_path)] == [len(expected)] * 3
    with pytest.raises(gpuqueens.InputError, match="free rows"):
        gpuqueens.count(Problem(200, queens=[(0, 1)]))


def test_a_dead_line_is_seen_before_any_search():
    for blocked in ([(31, column) for column in range(32)], [(row, 31) for row in range(32)]):
        assert gpuqueens.count(Problem(32, blocked=blocked), backend="numpy", time_limit=20) == 0


def test_parts_are_fair_samples():
    values = parts_of(Problem(16), "colours", 8)
    assert sum(values) == 14772512
    assert max(values) < 1.25 * min(values)


@pytest.mark.parametrize(("n", "parts"), [(4, 16), (9, 5), (32, 1 << 16)])
def test_units_fill_the_parts(n, parts):
    job = CountPlan(Problem(n), "colours", parts)
    spans = [job.units_of(part) for part in range(parts)]
    assert [span.start for span in spans] == [0, *(span.stop for span in spans[:-1])]
    assert spans[-1].stop == job.units
    assert all(job.part_of(span[0]) == job.part_of(span[-1]) == part for part, span in enumerate(spans) if span)
    assert len(pickle.dumps(job)) < 2000


def with_join(join):
    counter = SimpleNamespace(join=join, table_bytes=NumpyBackend().counter.table_bytes)
    memory = SimpleNamespace(free_bytes=lambda: 10**8, on_host=True)
    return SimpleNamespace(name="faulty", counter=counter, memory=memory)


def test_one_part_is_exact_past_64_bits():
    backend = with_join(lambda splits: np.full(len(splits), 2**64 - 1, np.uint64))
    assert CountPlan(Problem(8), "colours", 1).count_part(0, backend) == 70 * (2**64 - 1)  # 8 choose 4 splits


def test_a_wrong_count_fails_the_check_modulo_8():
    def join(splits):
        counts = NumpyBackend().counter.join(splits)
        counts[0] += 1
        return counts

    with pytest.raises(gpuqueens.UnavailableError, match="modulo 8"):
        count_solutions(Problem(10), False, with_join(join))


def test_a_table_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(OutOfMemoryError, match="n=32 needs 662547600 bytes"):  # 4 x (16 choose 8)^2
        count_solutions(Problem(32), False, with_join(None))


@pytest.mark.parametrize("n", [1, 4, 5, 6, 7, 12, 13])
def test_the_solutions_that_a_rotation_leaves_unchanged(n):
    boards = np.concatenate(list(gpuqueens.solutions(n))).astype(int)
    half, quarter = n - 1 - boards[:, ::-1], n - 1 - boards.argsort(axis=1)
    expected = [int((boards == image).all(axis=1).sum()) for image in (half, quarter)]
    assert [unchanged_by_rotation(n, quarters) for quarters in (2, 1)] == expected


@pytest.mark.parametrize("n", [8, 9])
def test_a_problem_that_is_its_own_mirror_image_is_halved(n):
    usable = np.random.default_rng(n).random((n, n)) > 0.1
    usable &= usable[:, ::-1]
    forest = tree.fewest_trees(usable)
    assert forest.weights.tolist() == [2, 1]
    whole = count_leaves(tree.roots(tree.single_tree(usable)))
    assert count_leaves(tree.roots(forest)) == whole > 0


def test_all_32_columns():
    board = gpuqueens.solve(32, seed=1, backend="numpy").board
    assert gpuqueens.count(Problem(32, queens=list(enumerate(board))[4:]), backend="numpy") >= 1


def test_totals_do_not_overflow(cuda):
    forest = tree.single_tree(np.ones((8, 8), bool))
    heavy = tree.roots(tree.Forest(forest.allowed, np.array([2**32 - 1], np.uint32), 8))
    assert count_leaves(heavy) == cuda().counter.count(heavy) == 92 * (2**32 - 1)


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


def test_solutions_as_arrays_and_in_a_file(tmp_path):
    boards = np.concatenate(list(gpuqueens.solutions(9)))
    assert (boards.shape, boards.dtype) == ((352, 9), np.uint32)
    assert sum(map(len, gpuqueens.solutions(9, up_to_symmetry=True))) == 46
    assert list(gpuqueens.solutions(3)) == []
    for arguments in ({"n": 33}, {"n": 8, "backend": "abacus"}):
        with pytest.raises(gpuqueens.InputError):
            gpuqueens.solutions(**arguments)
    for name in ("all.npy", "all.json", "all.txt"):
        report = json.loads(count(9, "--list", "-o", tmp_path / name, "--json").stdout)
        assert (report["count"], "boards" in report) == (352, False)
        assert np.array_equal(gpuqueens.load(tmp_path / name), boards)


def test_a_list_that_is_empty_or_cut_short_leaves_no_file(tmp_path):
    empty = count(3, "--list", "-o", tmp_path / "a.npy", "-q")
    assert (empty.returncode, "was not written" in empty.stderr) == (0, True)
    assert count(20, "--list", "-o", tmp_path / "a.npy", "--time-limit", 1).returncode == 3
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        [33],
        [0],
        [8, "--up-to-symmetry", "--block", "1,1"],
        [8, "-o", "total.txt"],
        [8, "--shard", "0/2"],
        [8, "--list", "-o", "parts/"],
    ],
)
def test_refusals(arguments):
    done = count(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
