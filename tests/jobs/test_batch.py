"""Batches of problems, exports for other solvers, and traces of the search."""

import csv
import itertools
import json

import numpy as np
import pytest
from helpers import brute_force_conflicts, brute_force_fits, planted
from PIL import Image
from pysat.formula import CNF
from pysat.solvers import Solver

import gpuqueens
from gpuqueens import Problem
from gpuqueens.cli import run


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name="t.csv"):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_a_row_for_each_file_in_order(tmp_path):
    (tmp_path / "in").mkdir()
    problems = {"007": Problem(3), "=a.json": planted(12, 1, 0.2, 0.2, 0.1), "p2.param": planted(40, 1, blocked=0.2)}
    for name, problem in problems.items():
        gpuqueens.save_problem(f"in/{name}", problem)
    for name in ("p10.txt", "README.md", ".hidden"):
        (tmp_path / "in" / name).write_text("no problem here")
    assert run(["solve", "--problem", "in", "-o", "t.csv", "--base", "0"]) == 2
    rows = table()
    assert [(row["name"], row["n"], row["status"]) for row in rows] == [
        ("'007", "3", "impossible"),
        ("'=a.json", "12", "solved"),
        ("p2.param", "40", "solved"),
        ("p10.txt", "", "error"),
    ]
    assert all(brute_force_fits(problems[row["name"].lstrip("'")], json.loads(row["board"])) for row in rows[1:3])
    assert "found no problem" in rows[3]["reason"]
    assert (run(["solve", "--problem", "in", "-o", "in/=a.json"]), gpuqueens.load_problem("in/=a.json")) == (
        2,
        problems["=a.json"],
    )


@pytest.mark.parametrize("name", ["a.jsonl", "a.npz", "a.parquet", "a.npy", "lists.txt", "grids.txt", "a.csv"])
def test_a_file_of_many(tmp_path, name):
    made = gpuqueens.generate(9, 10, unsolvable=0.3, seed=1)
    texts = {
        "lists.txt": "\n".join(map(str, made.puzzles.tolist())),
        "grids.txt": "\n\n".join(
            "\n".join("".join(".Q"[c == at] for c in range(9)) for at in p) for p in made.puzzles.tolist()
        ),
        "a.csv": "id,puzzle\n" + "\n".join(f'p{i},"{p}"' for i, p in enumerate(made.puzzles.tolist())),
    }
    if name in texts:
        (tmp_path / name).write_text(texts[name])
    elif name == "a.npy":
        np.save(name, made.puzzles)
    else:
        run(f"generate 9 --count 10 --unsolvable 0.3 --seed 1 -o {name}".split())
    assert run(f"solve --problem {name} -o t.csv".split()) == 0
    boards = np.array([json.loads(row["board"] or str([0] * 9)) for row in table()]) - 1
    assert gpuqueens.verify_many(boards, made.puzzles).valid.tolist() == (made.completions > 0).tolist()
    assert [row["status"] for row in table()].count("impossible") == 3


def test_the_time_limit_is_for_each_and_a_bad_record_spoils_no_other(tmp_path, capsys):
    lines = ['{"n": 30000000, "queens": [[1, 1]]}', '{"n": 8}', '{"n": 4, "puzzle": [1, -1, -1, -1]}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert run(["solve", "--problem", "a.jsonl", "--time-limit", "0.01", "-o", "t.csv"]) == 3
    assert [row["status"] for row in table()] == ["gave_up", "solved", "solved"]
    (tmp_path / "a.jsonl").write_text("\n".join(["{oops", *lines[1:], '{"n": 4, "queens": [[9, 9]]}']))
    assert run(["solve", "--problem", "a.jsonl", "--block", "1,2", "-o", "t.csv", "--json"]) == 2
    assert [row["status"] for row in table()] == ["error", "solved", "impossible", "error"]
    assert json.loads(capsys.readouterr().out)["statuses"] == {"solved": 1, "impossible": 1, "gave_up": 0, "error": 2}
    assert run(["solve", "--problem", "a.jsonl", "--count", "2"]) == 2


def test_a_sat_solver_agrees_and_verify_reads_its_model(tmp_path):
    draw, verdicts = np.random.default_rng(1), set()
    for n in [*range(1, 11)] * 3:
        squares = {
            "queens": draw.integers(n, size=(draw.integers(2), 2)),
            "blocked": draw.integers(n, size=(n // 2, 2)),
        }
        lines = {
            "excluded_sums": draw.integers(2 * n - 1, size=n // 5),
            "excluded_differences": draw.integers(1 - n, n, n // 6),
        }
        gpuqueens.save_problem("p.json", problem := Problem(n, **squares, **lines))
        assert run(["export", "p.json", "-o", "p.cnf"]) == 0
        formula = CNF("p.cnf")
        assert f"p cnf {n * n} {len(formula.clauses)}\n" in (tmp_path / "p.cnf").read_text()
        with Solver("cadical195", bootstrap_with=formula) as solver:
            models = list(solver.enum_models())
        assert len(models) == gpuqueens.count(problem)
        verdicts.add(bool(models))
        for model in models[:1]:
            (tmp_path / "model.txt").write_text(f"s SATISFIABLE\nv {' '.join(map(str, model))} 0\n")
            assert run(["verify", "model.txt", "--problem", "p.json"]) == 0
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("suffix", "sayable"), [("dzn", "q b qb"), ("lp", "q b qb"), ("param", "q b d"), ("json", None)]
)
def test_a_format_says_all_of_a_problem_or_refuses(tmp_path, suffix, sayable):
    kinds = {
        "q": {"queens": [(0, 1)]},
        "b": {"blocked": [(2, 0), (4, 5)]},
        "d": {"excluded_sums": [3], "excluded_differences": [-2]},
    }
    for mix in ("".join(each) for size in range(4) for each in itertools.combinations(kinds, size)):
        problem, name = (
            Problem(6, **{key: value for kind in mix for key, value in kinds[kind].items()}),
            f"p{mix}.{suffix}",
        )
        if sayable is None or mix in ["", *sayable.split()]:
            gpuqueens.save_problem(name, problem)
            assert gpuqueens.load_problem(name) == problem
        else:
            with pytest.raises(gpuqueens.InputError, match="cannot say"):
                gpuqueens.save_problem(name, problem)
            assert not (tmp_path / name).exists()


@pytest.mark.parametrize(("n", "start"), [(1, "greedy"), (8, "random"), (8, "greedy"), (40, "random"), (100, "greedy")])
def test_a_trace_is_the_search_that_found_the_board(n, start):
    result = gpuqueens.solve(n, seed=4, start=start, backend="native", trace=True)
    steps = result.trace.steps
    assert (steps[-1].board, steps[-1].restart) == (result.board.tolist(), result.restarts)
    assert sum(step.restart == result.restarts for step in steps) == result.swaps + 1
    assert [step.conflicts for step in steps] == [brute_force_conflicts(step.board) for step in steps]
    assert [len(step.rows) for step in steps].count(0) == result.restarts + 1


def test_a_trace_as_an_animation_and_as_numbers():
    result = gpuqueens.solve(8, seed=4, start="random", trace=True)
    for name in ("a.gif", "t.csv"):
        assert run(f"solve 8 --seed 4 --start random --trace {name}".split()) == 0
    with Image.open("a.gif") as animation:
        assert animation.n_frames == len(result.trace.steps) == len(table()) > 2
    assert (table()[-1]["conflicts"], json.loads(table()[-1]["board"])) == ("0", (result.board + 1).tolist())
    assert "image/gif" in result._repr_mimebundle_()
    for wrong in ("101 --trace a.gif", "8 --trace a.png", "8 --queen 1,1 --trace a.gif", "8 --trace t.csv -o t.csv"):
        assert run(f"solve {wrong}".split()) == 2


@pytest.mark.parametrize(
    ("above", "below"),
    [("", "  \n"), ("My puzzles,\n\n", ""), ("sep=,\n", ""), ("Date,2026-01-01\n", ""), ("```csv\n", "```")],
)
def test_a_table_as_people_save_it(tmp_path, capsys, above, below):
    (path := tmp_path / "p.csv").write_text(f'{above}ID,Puzzle\na,"[1,-1,-1,-1]"\nb,"[0,-1,-1,-1]"\n{below}')
    assert run(["solve", "--problem", str(path)]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(row["name"], row["status"]) for row in rows] == [("a", "solved"), ("b", "impossible")]
