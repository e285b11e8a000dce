"""Making puzzles, and scoring answers to them."""

import json
import signal
import subprocess

import numpy as np
import pytest
from helpers import COMMAND, ROOT, brute_force_conflicts, wait_for

import gpuqueens
from gpuqueens.cli import run


def completions(puzzle, everything):
    return int(((everything == puzzle) | (puzzle < 0)).all(axis=1).sum())


def images(board):
    matrix = np.eye(len(board), dtype=int)[board]
    return frozenset(tuple(np.rot90(side, turn).argmax(axis=1)) for side in (matrix, matrix.T) for turn in range(4))


@pytest.mark.parametrize("n", [1, 4, 8, 10])
def test_unique_puzzles_have_one_completion_and_no_spare_queen(n):
    everything = np.concatenate(list(gpuqueens.solutions(n)))
    puzzles, solutions = gpuqueens.generate(n, 60, unique=True, seed=1)
    assert puzzles.shape == solutions.shape == (60, n)
    assert gpuqueens.verify_many(solutions, puzzles).valid.all()
    for puzzle in puzzles:
        assert completions(puzzle, everything) == 1
        for row in np.flatnonzero(puzzle >= 0):
            assert completions(np.where(np.arange(n) == row, -1, puzzle), everything) > 1


def test_a_unique_puzzle_past_what_can_be_listed():
    (puzzle,), _ = gpuqueens.generate(30, unique=True, seed=1)
    queens = np.column_stack([np.arange(30), puzzle])[puzzle >= 0]
    assert gpuqueens.count(gpuqueens.Problem(30, queens=queens)) == 1
    assert gpuqueens.count(gpuqueens.Problem(30, queens=queens[1:])) > 1


@pytest.mark.parametrize("options", [{}, {"presets": 3}, {"presets": 2, "unique": True}, {"up_to_symmetry": True}])
def test_a_seed_repeats_on_any_back_end(options):
    made = gpuqueens.generate(9, 40, seed=5, backend="native", **options)
    again = gpuqueens.generate(9, 25, seed=5, backend="numpy", **options)
    assert (made.status, made.puzzles[:25].tolist()) == ("solved", again.puzzles.tolist())
    assert set((made.puzzles >= 0).sum(axis=1)) == {options.get("presets", 4)}
    assert (made.puzzles >= 0).any(axis=0).all()
    if options.get("unique"):
        everything = np.concatenate(list(gpuqueens.solutions(9)))
        assert {completions(puzzle, everything) for puzzle in made.puzzles} == {1}


def test_up_to_symmetry_gives_each_class_once():
    made = gpuqueens.generate(8, 20, up_to_symmetry=True, seed=1)
    stream = gpuqueens.solve_many(8, 20, distinct=True, up_to_symmetry=True, seed=1)
    for boards, outcome in ((made.solutions, made), (np.concatenate(list(stream)), stream)):
        assert (len(boards), len(set(map(images, boards))), outcome.status) == (12, 12, "gave_up")
        assert "exactly 12 solutions up to symmetry" in outcome.reason


def test_distinct_and_up_to_symmetry_both_hold():
    options = {"presets": 2, "distinct": True, "up_to_symmetry": True, "max_completions": 0, "seed": 1}
    puzzles, solutions = gpuqueens.generate(12, 1000, **options)
    assert len(set(map(tuple, puzzles))) == len(set(map(images, solutions))) == 1000
    assert gpuqueens.verify_many(solutions, puzzles).valid.all()
    assert gpuqueens.generate(12, 300, backend="numpy", **options).puzzles.tolist() == puzzles[:300].tolist()


def test_a_repeated_puzzle_does_not_use_up_its_solution():
    made = gpuqueens.generate(9, 99, presets=1, distinct=True, up_to_symmetry=True, seed=1)
    assert (len(set(map(tuple, made.puzzles))), "exactly 46 solutions" in made.reason) == (46, True)
    assert len(gpuqueens.generate(8, 2, presets=0, distinct=True, up_to_symmetry=True).puzzles) == 1


def test_what_cannot_be_made():
    assert gpuqueens.generate(3).status == "impossible"
    assert "ask for more presets" in gpuqueens.generate(6, unique=True, presets=0).reason
    assert len(gpuqueens.generate(4, 99, presets=1, distinct=True).puzzles) == 8
    for arguments in ({"presets": 9}, {"count": 0}, {"n": 129, "unique": True}):
        with pytest.raises(gpuqueens.InputError):
            gpuqueens.generate(**{"n": 8} | arguments)


def test_scores_agree_with_brute_force():
    random = np.random.default_rng(1)
    puzzles, boards = gpuqueens.generate(7, 6000, presets=2, seed=1)
    boards = np.where(random.random(boards.shape) < 0.1, random.integers(-2, 9, boards.shape), boards)
    scores = gpuqueens.verify_many(boards, puzzles)
    for board, puzzle, valid, conflicts, breaches in zip(boards.tolist(), puzzles.tolist(), *scores, strict=True):
        apart = [column if 0 <= column < 7 else 100 * 2**row for row, column in enumerate(board)]
        assert conflicts == brute_force_conflicts(apart)
        assert breaches == sum(0 <= preset != column for preset, column in zip(puzzle, board, strict=True))
        assert valid == (apart == board and conflicts == breaches == 0)
    assert 2000 < scores.valid.sum() < 4000
    assert gpuqueens.verify_many([[1, 3, 0, 2.0], [1, 3, np.nan, 2], [1, 3, 0, 2.5]]).valid.tolist() == [
        True,
        False,
        False,
    ]
    assert gpuqueens.verify_many([[1, 3, 0, 10**400], [1, 3, 0, 2]]).valid.tolist() == [False, True]
    assert gpuqueens.verify_many([[1, 3, 0, 2], [2, 0, 3, 1]], [1, -1, -1, -1]).breaches.tolist() == [0, 1]
    for wrong in ([[1, 3, 0]], [[4, -1, -1, -1]], "puzzles.npz"):
        with pytest.raises(gpuqueens.InputError):
            gpuqueens.verify_many([[1, 3, 0, 2]], wrong)


@pytest.mark.parametrize("name", ["p.npz", "p.jsonl"])
def test_from_generate_to_verify(name, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["generate", "8", "--count", "30", "--unique", "--seed", "1", "-o", name, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["count"] == 30
    puzzles, answers = gpuqueens.generate(8, 30, unique=True, seed=1)
    if name == "p.npz":
        assert [np.load(name)[key].tolist() for key in ("puzzles", "solutions")] == [puzzles.tolist(), answers.tolist()]
    np.save("a.npy", answers)
    assert run(["verify", "a.npy", "--puzzles", name]) == 0
    answers[3, 0], answers[7, 5], answers[9] = 8, -1, answers[9, ::-1].copy()
    np.save("a.npy", answers)
    assert run(["verify", "a.npy", "--puzzles", name]) == 1
    assert "values off the board: 1" in capsys.readouterr().out
    assert run(["verify", "a.npy", "--puzzles", name, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["invalid_boards"] == [3, 7, 9]
    np.save("a.npy", answers[1:])
    assert run(["verify", "a.npy", "--puzzles", name]) == run(["generate", "8", "-o", "p.csv"]) == 2


def test_a_stopped_run_keeps_its_puzzles(tmp_path):
    command = [*COMMAND, "generate", "12", "--count", "1e9", "--time-limit", "1h", "-o", tmp_path / "p.jsonl"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(path.stat().st_size > 10_000 for path in tmp_path.iterdir()))
        process.send_signal(signal.SIGINT)
        summary = process.communicate()[1]
    records = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert (process.returncode, f"puzzles={len(records)} of" in summary) == (130, True)


def test_a_problem_is_saved(tmp_path):
    problem = gpuqueens.Problem(9, queens=[(0, 1)], blocked=[(8, 8)], excluded_sums=[3], excluded_differences=[-2])
    gpuqueens.save_problem(tmp_path / "p.json", problem)
    assert gpuqueens.load_problem(tmp_path / "p.json") == problem


@pytest.mark.parametrize("name", ["puzzles.npz", "puzzles.jsonl"])
def test_the_puzzle_files_of_a_release_still_score_answers(tmp_path, name):
    stored = ROOT / "tests" / "stored" / "puzzles-e0ddf95"
    answers = np.load(stored / "puzzles.npz")["solutions"]
    for order, code in ((answers, 0), (answers[::-1], 1)):
        np.save(tmp_path / "answers.npy", order)
        assert run(["verify", str(tmp_path / "answers.npy"), "--puzzles", str(stored / name)]) == code
