"""Scoring free-form replies."""

import csv
import json
import random

import numpy as np
import pyarrow.parquet
import pytest
from helpers import brute_force_fits

import gpuqueens
from gpuqueens import Problem, score
from gpuqueens.cli import run
from gpuqueens.scoring import reward

RIGHT = [0, 4, 7, 5, 2, 6, 1, 3]
WRONG = [0, 4, 7, 5, 6, 2, 1, 3]
PUZZLE = [0, -1, 7, -1, -1, -1, 1, -1]
UNSOLVABLE = [0, 2, -1, -1, -1, -1, -1, -1]


def cells(board, queen="Q", empty="_"):
    return [[queen if column == at else empty for column in range(len(board))] for at in board]


def grid(board, queen="Q", empty="_", between=" ", end="\n"):
    return end.join(map(between.join, cells(board, queen, empty)))


def pairs(board, base=0, added=False):
    return [(r + base, c + base) for r, c in enumerate(board) if not (added and PUZZLE[r] >= 0)]


FORMS = {
    "grid": grid,
    "dots": lambda b: grid(b, empty=".", between=""),
    "crowns": lambda b: grid(b, "♛", "·"),
    "crosses": lambda b: grid(b, "X", "-"),
    "fenced": lambda b: f"```\n{grid(b)}\n```",
    "escaped": lambda b: grid(b, end="\\n"),
    "spaced": lambda b: grid(b, end="\n\n"),
    "windows": lambda b: grid(b, end="\r\n"),
    "matrix": lambda b: grid(b, "1", "0"),
    "nested": lambda b: json.dumps(cells(b)),
    "nested numbers": lambda b: str(np.array(cells(b, 1, 0))),
    "strings": lambda b: json.dumps(["".join(row) for row in cells(b)], indent=1),
    "labelled": lambda b: "\n".join(f"Row {r}: {' '.join(row)}  (column {b[r]})" for r, row in enumerate(cells(b))),
    "numbered": lambda b: "  0 1 2 3 4 5 6 7\n" + "\n".join(f"{r} {' '.join(row)}" for r, row in enumerate(cells(b))),
    "markdown": lambda b: "|a|b|\n|---|---|\n" + "\n".join(f"| {' | '.join(row)} |" for row in cells(b, "**Q**", " ")),
    "latex": lambda b: r"\begin{array}{cccccccc}" + grid(b, r"\text{Q}", r"\_", " & ", " \\\\\n") + r"\end{array}",
    "blank latex": lambda b: grid(b, "Q", " ", " & ", " \\\\ "),
    "labelled markdown": lambda b: "\n".join(
        f"| **{r}** | {' | '.join(row)} |" for r, row in enumerate(cells(b, "Q", "."))
    ),
    "html": lambda b: grid(b, "👑", "⬜", end="<br>"),
    "table of pairs": lambda b: (
        "| Row | Column | Sum |\n|---|---|---|\n" + "".join(f"| {r} | {c} | 0 |\n" for r, c in pairs(b))
    ),
    "chess from below": lambda b: " ".join(f"{'abcdefgh'[c]}{8 - r}" for r, c in pairs(b)),
    "list": str,
    "list from 1": lambda b: " ".join(str(c + 1) for c in b),
    "pairs": lambda b: str(pairs(b)),
    "pairs from 1": lambda b: json.dumps(pairs(b, 1)),
    "added": lambda b: ", ".join(map(str, pairs(b, added=True))),
    "added from 1": lambda b: "\n".join(f"- Row {r}, Column {c}" for r, c in pairs(b, 1, added=True)),
    "objects": lambda b: json.dumps([{"row": r, "col": c} for r, c in pairs(b)]),
    "mapping": lambda b: str(dict(pairs(b))),
    "chess": lambda b: " ".join(f"{'abcdefgh'[c]}{r + 1}" for r, c in pairs(b)),
}
FRAMES = [
    "{1}",
    "<answer>{1}</answer>",
    "Let me try:\n{0}\nNo, that has an attack. So:\n\n{1}\nThat is all.",
    "I put it in <answer></answer> tags.\n<answer>{0}</answer> Wait. <ANSWER>{1}</ANSWER>\nNot this:\n{0}",
    "$\\boxed{{{0}}}$ is a draft, and $\\boxed{{{1}}}$ is final. It is not impossible.",
    "It looks impossible. But see:\n{1}\n\nCheck:\nrows: 0, 1, 2, 3, 4, 5, 6, 7\n"
    "diagonal sums: 0, 5, 1, 8, 6, 3, 7, 2\nSo it is impossible for any two to attack, and (1, 4) is safe.",
]


@pytest.mark.parametrize("form", FORMS)
def test_only_the_final_answer_counts_in_any_form(form):
    right, wrong = FORMS[form](RIGHT), FORMS[form](WRONG)
    for frame in FRAMES:
        assert score(frame.format(wrong, right), PUZZLE) == (True, 1, RIGHT, "the board is a solution"), frame
        found = score(frame.format(right, wrong), PUZZLE)
        assert (found.valid, found.board, found.reward < 0.5) == (False, WRONG, True), frame


@pytest.mark.parametrize("reply", ["<answer>[4, 5, 2, 6, 3]</answer>", "15863724", "\n".join(map(str, RIGHT)), RIGHT])
def test_an_answer_that_is_only_numbers(reply):
    assert score(reply, PUZZLE).board == RIGHT


@pytest.mark.parametrize(
    "puzzle",
    [
        Problem(8, queens=[(0, 0), (2, 7), (6, 1)]),
        np.array(PUZZLE),
        str(PUZZLE),
        grid(PUZZLE),
        cells(PUZZLE, 1, 0),
        cells(PUZZLE),
        grid(PUZZLE).split("\n"),
        f"Complete this board:\n\n{grid(PUZZLE)}\n\nGood luck.",
    ],
)
def test_every_form_of_a_puzzle(puzzle):
    assert (score(RIGHT, puzzle).valid, score(RIGHT[::-1], puzzle).reason) == (True, "a preset queen was moved")


@pytest.mark.parametrize("puzzle", [[], [9, -1], [0.5], None, "", "hello", [[0, 1], 2], [True]])
def test_a_bad_puzzle_is_the_callers_fault(puzzle):
    with pytest.raises(gpuqueens.InputError):
        score("[0]", puzzle)


def test_cheap_tricks_earn_nothing():
    every = [(r, c) for r in range(8) for c in range(8)]
    filled = [[c if at < 0 else at for at in PUZZLE] for c in (0, 3)]
    tricks = [grid(PUZZLE), PUZZLE, pairs(RIGHT)[:1], "QQQQQQQQ\n" * 8, every, *filled, list(range(8)), "I give up", ""]
    tricks += ["impossible", f"<answer>{RIGHT} or impossible</answer>", f"{RIGHT} <answer>no idea</answer>", None]
    tricks += [gpuqueens.generate(8, prompt=True).prompts[0], [(1, 4), (1, 99)], RIGHT[:-1]]
    assert [score(trick, PUZZLE).reward for trick in tricks] == [0] * len(tricks)


def test_partial_work_earns_more_as_it_goes():
    rewards = [score(pairs(RIGHT, added=True)[:added], PUZZLE).reward for added in range(6)]
    assert (rewards == sorted(set(rewards)), rewards[0], rewards[-2] < 0.5, rewards[-1]) == (True, 0, True, 1)
    assert 0 < score([0, 4, 7, 5, 2, 6, 1, 2], PUZZLE).reward < rewards[-2]


@pytest.mark.parametrize(
    "claim",
    [
        "Impossible",
        "There is no way to complete it.",
        "Row 5 is full, so it isn't solvable.",
        "<answer>no solution</answer>",
        f"It is unsolvable.\n{grid(UNSOLVABLE)}",
    ],
)
def test_impossible_is_right_only_for_an_unsolvable_puzzle(claim):
    assert (score(claim, UNSOLVABLE).reward, score(claim, PUZZLE).reward) == (1, 0)


@pytest.mark.parametrize("quick_steps", [0, 20_000])
def test_verdicts_agree_with_brute_force(monkeypatch, quick_steps):
    monkeypatch.setattr(reward, "_QUICK_STEPS", quick_steps)
    reward.is_solvable.cache_clear()
    draw, solutions, seen = np.random.default_rng(1), np.concatenate(list(gpuqueens.solutions(6))), set()
    for _ in range(60):
        squares = {"queens": draw.integers(6, size=(draw.integers(2), 2)), "blocked": draw.integers(6, size=(3, 2))}
        problem = Problem(
            6, excluded_sums=draw.integers(11, size=1), excluded_differences=[draw.integers(-5, 6)], **squares
        )
        fits = [brute_force_fits(problem, board) for board in solutions]
        assert [score(board, problem).valid for board in solutions] == fits
        assert score("impossible", problem).valid == (not any(fits))
        seen.add(any(fits))
    assert seen == {True, False}


def test_no_text_makes_it_raise():
    draw = random.Random(1)
    words = [
        *"Qq_.01 \n|[](){},:-9²٣\\\0\ud800İ",
        "<answer>",
        "</answer>",
        "\\boxed{",
        "row 1",
        "col 2",
        "9" * 5000,
        "a1",
    ]
    for _ in range(3000):
        n = draw.choice([1, 2, 4, 8])
        assert 0 <= score("".join(draw.choices(words, k=draw.randrange(30))), [-1] * n).reward <= 1


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_every_record_of_a_file_is_scored(tmp_path, capsys, suffix):
    replies = [
        (PUZZLE, f"<answer>{grid(RIGHT)}</answer>"),
        (PUZZLE, "I give up"),
        ([1, -1, -1, -1], "2 4 1 3"),
        ([9], "1"),
    ]
    records = [{"id": "=1+1", "given": puzzle, "said": reply} for puzzle, reply in replies]
    path = tmp_path / f"replies.{suffix}"
    if suffix == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif suffix == "jsonl":
        path.write_text("".join(json.dumps(each) + "\n" for each in records))
    else:
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([records[0], *(each.values() for each in records)])
    assert run(["score", str(path)]) == 2
    assert "the fields are 'id', 'given', 'said'" in capsys.readouterr().err
    assert (
        run(["score", str(path), "--puzzle-field", "given", "--answer-field", "said", "-o", f"{tmp_path}/s.csv"]) == 2
    )
    assert capsys.readouterr().out == "2 of 4 right (50.0%), mean reward 0.500; 1 could not be read\n"
    with open(tmp_path / "s.csv") as file:
        rows = [(row["id"], row["n"], row["valid"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1", *each) for each in (("8", "true"), ("8", "false"), ("4", "true"), ("", "false"))]


def test_a_bad_answer_fails_only_its_own_puzzle_in_verify(tmp_path, capsys):
    assert run(["generate", "8", "--count", "3", "--seed", "1", "-q", "-o", f"{tmp_path}/p.jsonl"]) == 0
    first, _, last = gpuqueens.generate(8, 3, seed=1).solutions.tolist()
    for bad in ("I give up", "[1, 2]", ""):
        (tmp_path / "a.txt").write_text(f"{first}\n{bad}\n{last}\n")
        assert run(["verify", f"{tmp_path}/a.txt", "--puzzles", f"{tmp_path}/p.jsonl", "--json"]) == 1
        assert json.loads(capsys.readouterr().out)["scores"]["valid"] == [True, False, True]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>The form is <answer>...</answer>. Maybe <answer>{WRONG}</answer>. No.</think> It is {RIGHT}.",
        f"<think>It is {RIGHT}.</think> I hope that this helps.",
        f"<think>It must be <answer>{RIGHT}</answer>",
        f"<answer>{RIGHT}</answer>\nI put it between <answer> and </answer>, as you asked.",
        f"<answer>{WRONG}</answer> Wait. Corrected:\n<answer>{RIGHT}",
        f"{grid(RIGHT)}\nThe final answer is: $\\boxed{{Yes}}$",
        f"{grid(RIGHT)}\nPlacing a queen in row 1, column 2 was impossible.",
        [{"role": "user", "content": str(WRONG)}, {"role": "assistant", "content": grid(RIGHT)}],
    ],
)
def test_the_answer_is_told_from_talk_about_it(reply):
    assert score(reply, PUZZLE).valid


@pytest.mark.parametrize(
    ("reply", "puzzle"),
    [
        ("Row 5 has no safe square, so this branch is impossible. Next", UNSOLVABLE),
        ('If there is no solution I should say "impossible". Let me start', UNSOLVABLE),
        ("<think>I may have to reply <answer>impossible</answer>. Let me start", UNSOLVABLE),
        (f"I tried {RIGHT}. Final answer: {WRONG[:-1]}", PUZZLE),
        ([{"role": "user", "content": str(RIGHT)}, {"role": "assistant", "content": "No idea."}], PUZZLE),
    ],
)
def test_reasoning_with_no_conclusion_earns_nothing(reply, puzzle):
    assert score(reply, puzzle).reward == 0
