"""Constrained boards: found when they exist, and called impossible only with a reason."""

import csv
import itertools
import json

import numpy as np
import pytest
from helpers import brute_force_conflicts, brute_force_fits, cli, planted, shared

import gpuqueens
from gpuqueens import Problem
from gpuqueens.search import engines


def solve(problem, **options):
    return gpuqueens.solve(problem, **{"seed": 99, "backend": "numpy"} | options)


def pigeonholes(n):
    """Three rows with two columns between them: impossible, which only an exact engine can show."""
    return Problem(n, blocked=[(row, column) for row in (0, 10, 20) for column in range(2, n)])


def test_verdicts_and_counts_agree_with_brute_force():
    random, seen = np.random.default_rng(1), set()
    solutions = {
        n: [board for board in itertools.permutations(range(n)) if not brute_force_conflicts(board)]
        for n in range(1, 8)
    }
    for n in random.choice([1, 2, 3, 4, 5, 6, 7, 7, 7, 7], 150):
        problem = Problem(
            n,
            queens=random.integers(n, size=(random.integers(3), 2)),
            blocked=random.integers(n, size=(random.integers(n), 2)),
            excluded_sums=random.integers(2 * n - 1, size=random.integers(2)),
            excluded_differences=random.integers(1 - n, n, size=random.integers(2)),
        )
        fitting = [board for board in solutions[n] if brute_force_fits(problem, board)]
        result = solve(problem)
        assert result.status == ("solved" if fitting else "impossible")
        assert tuple(result.board) in fitting if fitting else result.reason
        assert gpuqueens.count(problem, backend="numpy") == len(fitting)
        seen.add((result.status, result.engine))
    assert seen == {
        ("solved", "search"),
        ("solved", "complete"),
        ("impossible", "inspection"),
        ("impossible", "exhaustive"),
    }


@pytest.mark.parametrize(
    ("n", "shares"),
    [
        (30, {"blocked": 0.7}),
        (200, {"blocked": 0.9}),
        (300, {"presets": 0.3, "blocked": 0.3, "excluded": 0.1}),
        (600, {"presets": 0.9}),
        (50, {"presets": 1.0}),
    ],
)
def test_planted_problems_are_solved(n, shares):
    problem = planted(n, 1, **shares)
    assert brute_force_fits(problem, solve(problem).board)


@pytest.mark.parametrize("presets", [0.1, 0.5, 0.99, 0.9999])
def test_a_large_completion(presets):
    problem = planted(200_000, 1, presets=presets)
    board = solve(problem).board
    assert gpuqueens.verify(board).valid
    assert (board[problem.queens[:, 0]] == problem.queens[:, 1]).all()


def test_a_completion_that_leaves_hundreds_of_rows_to_repair():
    n = 22_000
    problem = Problem(n, queens=np.c_[np.arange(n), np.r_[1:n:2, 0:n:2]][::2])
    assert gpuqueens.verify(solve(problem, max_restarts=3).board, problem).valid


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (Problem(900, queens=[(0, 0), (5, 7), (3, 3)]), "(1, 1) and (4, 4) attack"),
        (Problem(8, queens=[(2, 1), (2, 5)]), "(3, 2) and (3, 6) attack"),
        (Problem(8, queens=[(2, 1)], blocked=[(2, 1)]), "(3, 2) stands on a blocked square"),
        (Problem(8, queens=[(2, 1)], excluded_differences=[1]), "excluded diagonal"),
        (Problem(3000, blocked=[(77, column) for column in range(3000)]), "row 78 has no square"),
        (Problem(3000, excluded_sums=range(40, 3040), blocked=[]), "row 41 has no square"),
        (Problem(100, blocked=[(row, 9) for row in range(100)]), "column 10 has no square"),
        (Problem(6, queens=[(0, 0)]), "exhaustive search of the 5 free rows"),
        (pigeonholes(128), "exhaustive search"),
    ],
)
def test_impossible_comes_with_its_reason(problem, reason):
    result = solve(problem)
    assert (result.status, result.board) == ("impossible", None)
    assert reason in result.reason


def test_what_is_not_proven_is_given_up(monkeypatch):
    result = solve(pigeonholes(140), max_restarts=4)
    assert (result.status, result.restarts, result.fewest_conflicts) == ("gave_up", 4, 1)
    monkeypatch.setattr("gpuqueens.jobs.boards.STALL_SECONDS", 0.2)
    assert "no new board in 0.2 s" in solve(pigeonholes(140)).reason
    assert "time limit" in solve(pigeonholes(140), time_limit=0.5).reason


def test_cp_sat_gives_varied_boards():
    pytest.importorskip("ortools")
    boards = np.concatenate(list(gpuqueens.solve_many(6, 4, engine="cp-sat", distinct=True, seed=1, time_limit=60)))
    assert sorted(boards.tolist()) == np.concatenate(list(gpuqueens.solutions(6))).reshape(-1, 6).tolist()


def test_prove_settles_both_ways(monkeypatch):
    pytest.importorskip("ortools")
    result = solve(pigeonholes(140), prove=True, max_restarts=1)
    assert (result.status, result.engine) == ("impossible", "cp-sat")
    monkeypatch.setattr(engines, "PROVE_RESTARTS", 1)
    problem = planted(24, 1, presets=0.1, blocked=0.6, excluded=0.1)
    result = solve(problem, prove=True, engine="search")
    assert (result.status, result.engine) == ("solved", "cp-sat")
    boards = np.concatenate(list(gpuqueens.solve_many(problem, 3, engine="cp-sat", backend="numpy")))
    assert all(brute_force_fits(problem, board) for board in [result.board, *boards])
    assert len(boards) == 3


def test_naucks_puzzle():
    nauck = Problem(8, queens=[(3, 1), (4, 3)])
    assert gpuqueens.count(nauck, backend="numpy") == 2
    stream = gpuqueens.solve_many(nauck, 2, distinct=True, seed=1, backend="numpy")
    assert len({tuple(board) for boards in stream for board in boards if brute_force_fits(nauck, board)}) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"queens": [(0, 8)]}, r"queens\[0\] = \[0, 8\] is off the board"),
        ({"blocked": [(1, 1), (-1, 0)]}, r"blocked\[1\]"),
        ({"blocked": [1, 2]}, "pairs"),
        ({"queens": [(1.5, 2)]}, "whole numbers"),
        ({"queens": [(1, 2), (3,)]}, "pairs"),
        ({"excluded_sums": [15]}, "0 to 14"),
        ({"excluded_differences": [-8]}, "-7 to 7"),
    ],
)
def test_bad_problems(arguments, words):
    with pytest.raises(gpuqueens.InputError, match=words):
        Problem(8, **arguments)


def test_verify_knows_the_constraints(tmp_path):
    board = [1, 3, 0, 2]
    problem = Problem(4, queens=[(0, 0)], blocked=[(1, 3), (1, 1)], excluded_sums=[2], excluded_differences=[1, 3])
    verdict = gpuqueens.verify(board, problem)
    assert (verdict.valid, verdict.conflicts, verdict.breaches) == (False, 0, 4)
    assert gpuqueens.verify(board, Problem(4, queens=[(0, 1)])).valid
    path = tmp_path / "problem.json"
    path.write_text(json.dumps({"n": 4, "queens": [[1, 1]], "excluded_sums": [4], "excluded_differences": [1]}))
    done = cli("verify", "-", "--problem", path, "--block", "2,4", input="[2,4,1,3]")
    assert done.returncode == 1
    assert done.stdout.splitlines()[1:] == [
        "  the preset queen at (1, 1) is missing",
        "  (2, 4) is a blocked square",
        "  (3, 1) is on an excluded antidiagonal",
        "  (4, 3) is on an excluded diagonal",
    ]
    assert cli("verify", "-", "--problem", path, input="[1]").returncode == 2
    assert "Q!" in cli("show", "-", "--problem", path, input="[2,4,1,3]").stdout


def test_the_command_line():
    done = cli("solve", 8, "--queen", "4,2", "--queen", "5,4", "--block", "1,3", "--backend", "numpy", "--json")
    board = np.array(json.loads(done.stdout)["board"]) - 1
    assert brute_force_fits(Problem(8, queens=[(3, 1), (4, 3)], blocked=[(0, 2)]), board)
    done = cli("solve", 8, "--queen", "1,1", "--queen", "2,2", "--backend", "numpy")
    assert (done.returncode, done.stdout) == (1, "")
    assert "(1, 1) and (2, 2) attack each other" in done.stderr


@pytest.mark.parametrize("problem", [8, planted(40, 1, presets=0.2, blocked=0.3)])
@pytest.mark.parametrize("engine", ["search", "complete"])
def test_an_engine_can_be_picked(problem, engine):
    result = solve(problem, engine=engine)
    assert (result.engine, brute_force_fits(result.problem, result.board)) == (engine, True)


def test_what_a_picked_engine_cannot_do():
    assert solve(pigeonholes(30), engine="search", max_restarts=4).status == "gave_up"
    assert solve(pigeonholes(30), max_restarts=0).status == solve(3, engine="complete").status == "impossible"
    with pytest.raises(gpuqueens.InputError, match="up to 128 free rows, and this problem has 129"):
        solve(129, engine="complete")


def test_distinct_says_when_there_are_no_more():
    done = cli("solve", 8, "--queen", "4,2", "--queen", "5,4", "--count", 3, "--distinct")
    assert (done.returncode, len(done.stdout.splitlines())) == (3, 2)
    assert "there are no more: the problem has exactly 2 solutions" in done.stderr


def test_the_published_answers():
    folder = shared("instances")
    with open(folder / "answers.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            first = None if row["first_diagonals"] == "-" else int(row["first_diagonals"])
            result = gpuqueens.solve(gpuqueens.load_problem(folder / row["file"], first_diagonals=first), seed=1)
            assert result.status == ("solved" if row["answer"] == "solvable" else "impossible"), row
