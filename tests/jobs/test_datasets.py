"""What `generate` adds for data sets."""

import json
from collections import Counter

import numpy as np
import pytest
from helpers import brute_force_fits

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.method.symmetry import canonical

SOLUTIONS = np.concatenate(list(gpuqueens.solutions(8)))


def completions(puzzles):
    return ((puzzles[:, None] == SOLUTIONS) | (puzzles[:, None] < 0)).all(axis=2).sum(axis=1).tolist()


def test_completions_are_exact_up_to_the_cap():
    made = gpuqueens.generate(8, 100, presets=1, seed=1, max_completions=10)
    assert made.completions.tolist() == [each if each <= 10 else -1 for each in completions(made.puzzles)]
    assert (len(set(made.ids)), {-1, 8} <= set(made.completions.tolist())) == (100, True)
    assert [gpuqueens.generate(n, presets=0).completions[0] for n in (1, 10, 11, 200)] == [1, 724, -1, -1]


def test_a_record_depends_on_neither_the_back_end_nor_the_count():
    options = {"presets": 3, "seed": 1, "unsolvable": 0.25, "split": "3/1"}
    few, many = gpuqueens.generate(10, 9, backend="numpy", **options), gpuqueens.generate(10, 40, threads=2, **options)
    for name in ("puzzles", "completions", "difficulty", "ids", "splits"):
        assert np.array_equal(getattr(few, name), getattr(many, name)[:9])


def test_difficulty_is_the_dead_ends_for_each_completion_and_selects():
    assert gpuqueens.generate(8, 20, presets=7).difficulty.tolist() == [0] * 20
    every = gpuqueens.generate(12, 400, presets=3, seed=1)
    for wanted, least, greatest in (("hard", 10, 10**9), ("2-3", 2, 3), (4, 4, 4)):
        kept = every.puzzles[(every.difficulty >= least) & (every.difficulty <= greatest)]
        assert gpuqueens.generate(12, 5, presets=3, seed=1, difficulty=wanted).puzzles.tolist() == kept[:5].tolist()


@pytest.mark.parametrize("options", [{}, {"presets": 2}, {"unique": True}])
def test_the_unsolvable_share_is_exact_and_has_no_attack(options):
    made = gpuqueens.generate(8, 50, unsolvable=0.2, seed=1, **options)
    assert (made.completions.tolist(), completions(made.puzzles).count(0)) == (completions(made.puzzles), 10)
    assert not gpuqueens.verify_many(made.puzzles).conflicts.any()
    assert np.array_equal((made.solutions < 0).all(axis=1), made.completions == 0)
    assert options.get("unique") or len(set((made.puzzles >= 0).sum(axis=1).tolist())) == 1


@pytest.mark.parametrize("n", [7, 8, 20])
def test_no_solution_and_no_puzzle_is_in_two_splits(n):
    made = gpuqueens.generate(n, 200, split="80/10/10", seed=1, max_completions=0)
    assert Counter(made.splits) == {"train": 160, "validation": 20, "test": 20}
    for boards in (canonical(made.solutions), made.puzzles):
        keys = list(map(bytes, boards))
        assert len(set(zip(keys, made.splits, strict=True))) == len(set(keys))


@pytest.mark.parametrize("n", [8, 41])
def test_a_prompt_shows_its_puzzle_and_asks_for_what_score_reads(n):
    made = gpuqueens.generate(n, prompt=True, seed=1, max_completions=0)
    (puzzle,), (prompt,) = made.puzzles, made.prompts
    assert gpuqueens.score(prompt.partition("Your final")[0], puzzle).board == puzzle.tolist()
    assert gpuqueens.score(f"{prompt}\n<answer>{made.solutions[0].tolist()}</answer>", puzzle).valid


def test_every_file_holds_the_same_records(tmp_path):
    job = [
        "generate",
        "8",
        "--count",
        "10",
        "--unsolvable",
        "0.2",
        "--split",
        "1/1",
        "--prompt",
        "--seed",
        "1",
        "-q",
        "-o",
    ]
    for name in (["a.jsonl"], ["a.parquet"], ["a.npz", "--flat"]):
        assert run([*job, f"{tmp_path}/{name[0]}", *name[1:]]) == 0
    records, arrays = (
        list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())),
        np.load(tmp_path / "a.npz"),
    )
    assert pytest.importorskip("pyarrow.parquet").read_table(tmp_path / "a.parquet").to_pylist() == records
    assert list(records[0]) == ["n", "base", "puzzle", "solution", "id", "completions", "difficulty", "split", "prompt"]
    assert [each["solution"] or [-1] * 8 for each in records] == arrays["solutions"].tolist()
    assert [each["id"] for each in records] == arrays["ids"].tolist()
    assert np.array_equal(arrays["puzzle_squares"].reshape(10, 8, 8) @ np.arange(1, 9) - 1, arrays["puzzles"])


@pytest.mark.parametrize(
    ("family", "amount", "size"), [("blocked", {"density": 0.3}, 19), ("diagonals", {"number": 5}, 5)]
)
def test_the_random_families(tmp_path, capsys, family, amount, size):
    made = gpuqueens.generate(8, 12, family=family, seed=1, **amount)
    assert {len(each.blocked) + len(each.excluded_sums) + len(each.excluded_differences) for each in made.problems} == {
        size
    }
    assert made.completions.tolist() == [sum(brute_force_fits(each, b) for b in SOLUTIONS) for each in made.problems]
    ((flag, value),) = amount.items()
    for name in ("a.jsonl", "a.parquet"):
        assert (
            run(f"generate 8 --count 12 --family {family} --{flag} {value} --seed 1 -o {tmp_path}/{name}".split()) == 0
        )
        assert run(["solve", "--problem", f"{tmp_path}/{name}"]) == 0
        rows = list(map(json.loads, capsys.readouterr().out.splitlines()))
        assert [(row["name"], row["status"] == "solved") for row in rows] == list(
            zip(made.ids, made.completions > 0, strict=True)
        )


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("6 --split 80/10/10", 2, "each split needs its own"),
        ("8 --split 80", 2, "two or three"),
        ("8 --unsolvable 20", 2, "from 0 to 1"),
        ("8 --difficulty 5-2", 2, "a range such as"),
        ("200 --unsolvable 0.1", 2, "up to n = 128"),
        ("8 --flat", 2, "ends in .npz"),
        ("8 --density 0.5", 2, "--family"),
        ("8 --family blocked", 2, "either --density or --number"),
        ("8 --family diagonals --number 31", 2, "at most 30"),
        ("8 --family blocked --number 3 --unique", 2, "is for completion puzzles"),
        ("5 --presets 0 --unsolvable 1", 3, "meets --unsolvable"),
    ],
)
def test_what_cannot_be_made_is_refused(capsys, line, code, words):
    assert (run(["generate", *line.split()]), words in capsys.readouterr().err) == (code, True)


def test_no_image_of_a_puzzle_is_in_another_split():
    made, owners = gpuqueens.generate(8, 1000, distinct=True, unsolvable=0.2, split="80/10/10", seed=1), {}
    assert made
    for puzzle, split in zip(made.puzzles, made.splits, strict=True):
        squares = puzzle[:, None] == np.arange(8)
        images = (np.rot90(each, turns).tobytes() for each in (squares, squares.T) for turns in range(4))
        assert owners.setdefault(min(images), split) == split


def test_the_position_of_a_puzzle_does_not_tell_whether_it_is_solvable():
    is_unsolvable = gpuqueens.generate(10, 500, unsolvable=0.2, seed=1).completions == 0
    assert is_unsolvable.sum() == 100
    assert is_unsolvable.reshape(-1, 5).sum(axis=0).min() > 5
