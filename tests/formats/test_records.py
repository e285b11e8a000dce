"""Records with fields, and every way of writing n² squares, as boards and as problems."""

import csv
import io
import json
import random
import sys

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from helpers import brute_force_conflicts

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.cli import run
from gpuqueens.formats.reading import read_file
from gpuqueens.formats.report import check

SOLUTION, OTHER, ATTACKED = [3, 0, 4, 1, 5, 2], [1, 3, 5, 0, 2, 4], [1, 0, 5, 3, 2, 4]


@pytest.fixture
def saved(tmp_path):
    def saved(data, name="file"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return str(tmp_path / name)

    return saved


def in_bytes(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def as_csv(records):
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def matrix(board):
    return np.array([[int(column == at) for at in range(len(board))] for column in board])


def grid(board):
    return "\n".join(" ".join("_Q"[square] for square in row) for row in matrix(board))


CONTAINERS = {
    "json": lambda records: json.dumps(records, indent=1),
    "nested json": lambda records: json.dumps({"version": "1.2.3", "runs": records}),
    "json lines": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "csv": as_csv,
    "parquet": lambda records: in_bytes(lambda to: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), to)),
    "npz": lambda records: in_bytes(lambda to: np.savez(to, **{k: [r[k] for r in records] for k in records[0]})),
}
VALUES = {
    "list": list,
    "list in a string": lambda board: " ".join(str(column + 1) if column >= 0 else "0" for column in board),
    "grid": grid,
    "reply": lambda board: f"Let me place the queens, 1 row at a time.\n<answer>{grid(board)}</answer>",
    "rows": lambda board: grid(board).replace(" ", "").split(),
    "matrix": lambda board: matrix(board).tolist(),
    "tokens": lambda board: (matrix(board) + 1).ravel().tolist(),
    "digits": lambda board: "".join(map(str, matrix(board).ravel())),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("value", VALUES)
def test_a_field_holds_the_boards(saved, container, value):
    for boards in ([SOLUTION], [ATTACKED], [SOLUTION, ATTACKED, OTHER]):
        records = [
            {"id": 1000 + at, "model": "a-7", "out": VALUES[value](b), "time": 0.5} for at, b in enumerate(boards)
        ]
        assert read_file(saved(CONTAINERS[container](records))).columns.tolist() == boards
        path = saved(CONTAINERS[container]([record | {"truth": OTHER} for record in records]))
        with pytest.raises(InputError, match=r"several fields .*out'.*truth'; name one with --field"):
            gpuqueens.load(path)
        assert np.atleast_2d(gpuqueens.load(path, field="out")).tolist() == boards


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("value", VALUES)
def test_a_field_holds_the_problem(saved, container, value):
    path = saved(CONTAINERS[container]([{"question": VALUES[value]([3, -1, -1, 1, -1, -1]), "answer": SOLUTION}]))
    with pytest.raises(InputError, match="several fields"):
        gpuqueens.load_problem(path)
    assert gpuqueens.load_problem(path, field="question") == Problem(6, queens=[(0, 3), (3, 1)])
    with pytest.raises(InputError, match=r"no field 'x'; the fields are .*question'"):
        gpuqueens.load_problem(path, field="x")


@pytest.mark.parametrize("container", CONTAINERS)
def test_tables_of_queens_and_of_squares(saved, container):
    boards = [SOLUTION, ATTACKED]
    queens = [{"col": c, "board": at, "row": r} for at, b in enumerate(boards) for r, c in enumerate(b)]
    squares = [{"row": r, "col": c, "value": int(v)} for (r, c), v in np.ndenumerate(matrix(ATTACKED))]
    assert read_file(saved(CONTAINERS[container](queens))).columns.tolist() == boards
    assert read_file(saved(CONTAINERS[container](squares))).columns.tolist() == [ATTACKED]
    wide = [{"cost": 3} | {f"q{row}": board[row] for row in (4, 1, 0, 5, 3, 2)} for board in boards]
    if container != "npz":
        assert read_file(saved(CONTAINERS[container](wide))).columns.tolist() == boards


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"answer": null}', "line 2, answer: found no board"),
        ('{"answer": "I give up"}', "line 2, answer: found no board"),
        ('{"answer": "_ Q _ _\\n_ _', "line 2: this is not JSON"),
        ('{"answer": [1, 3, 0, 2]}', "line 2, answer: .* one size"),
        ('{"answer": [3, 0, 4, 1, 5, 9]}', r"line 2, answer\[5\]: 9 is off"),
        ('{"Answer": [3, 0, 4, 1, 5, 5]}', "several fields"),
    ],
)
def test_no_record_is_passed_over(saved, second, message):
    with pytest.raises(InputError, match=message):
        read_file(saved(f'{{"answer": {SOLUTION}}}\n{second}'))


def lines_of(values):
    return "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(values))


def variables(squares, form, values=("0", "1")):
    named = [form.format(r=r, c=c, v=values[v], at=r * len(squares) + c) for (r, c), v in np.ndenumerate(squares)]
    return "\n".join(random.Random(1).sample(named, len(named)))


SQUARES = {
    "matrix": lines_of,
    "flat": lambda squares: lines_of(squares.ravel()),
    "flat list": lambda squares: str(squares.ravel().tolist()),
    "flat floats": lambda squares: in_bytes(lambda to: np.save(to, squares.ravel() * 0.9999999 - 1e-9)),
    "flat column": lambda squares: lines_of(squares.reshape(-1, 1)),
    "digits": lambda squares: "".join(map(str, squares.ravel())),
    "tokens": lambda squares: lines_of(squares + 1),
    "flat tokens": lambda squares: str((squares + 1).ravel().tolist()),
    "token cube": lambda squares: in_bytes(lambda to: np.save(to, squares[None].astype("u1") + 1)),
    "pixels": lambda squares: in_bytes(lambda to: np.save(to, squares * 255)),
    "literals": lambda squares: "v " + lines_of((squares.ravel() * 2 - 1) * (np.arange(squares.size) + 1)) + " 0",
    "gurobi": lambda squares: variables(squares, "x[{r},{c}] {v}", ("-1e-10", "0.9999999996")),
    "pulp": lambda squares: variables(squares, "x_({r},_{c}) = {v}", ("0.0", "1.0")),
    "cbc": lambda squares: variables(squares, "  {at} x({r},{c})   {v}   -1"),
    "cplex": lambda squares: variables(squares, '<variable name="x_{r}_{c}" index="{at}" value="{v}"/>'),
    "smt": lambda squares: variables(squares, "(define-fun q_{r}_{c} () Bool\n  {v})", ("false", "true")),
    "z3py": lambda squares: variables(squares, " q_{r}_{c} = {v},", ("False", "True")),
    "one subscript": lambda squares: variables(squares, "x[{at}] {v}"),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SQUARES)
def test_squares_give_the_size_whatever_queens_they_hold(saved, form):
    rng = random.Random(form)
    for n in [*range(4, 12)] * 3:
        board = gpuqueens.solve(n, seed=rng.randrange(9), backend="numpy").board.tolist()
        squares = matrix(board)
        assert gpuqueens.load(saved(SQUARES[form](squares))).tolist() == board
        assert not brute_force_conflicts(board)
        extra = squares.copy()
        extra[0, (board[0] + 1) % n] = 1
        short = squares * (np.arange(n) < n - 1) * (np.arange(n) < n - 1)[:, None]
        for wrong in (extra, short):
            report = check(read_file(saved(SQUARES[form](wrong))))
            assert (report.valid, report.reading.n, report.faults[0].queens) == (False, n, wrong.sum())
        rows = rng.sample(range(n), rng.randint(1, 3))
        puzzle = squares * np.isin(range(n), rows)[:, None]
        assert gpuqueens.load_problem(saved(SQUARES[form](puzzle))) == Problem(n, queens=np.argwhere(puzzle))


def test_n_decides_between_a_list_and_squares(saved):
    path = saved(str([1] + [0] * 15))
    assert gpuqueens.load_problem(path) == Problem(4, queens=[(0, 0)])
    assert gpuqueens.load_problem(path, n=16) == Problem(16, queens=[(0, 0)])
    assert gpuqueens.load_problem(saved(str([5] + [0] * 15))) == Problem(16, queens=[(0, 4)])
    assert gpuqueens.load_problem(saved(str([1] + [-1] * 15))) == Problem(16, queens=[(0, 1)])
    with pytest.raises(InputError, match="give N"):
        gpuqueens.load_problem(saved(str([0] * 16)))


def test_a_line_from_generate_is_a_problem(saved, tmp_path, capsys):
    assert run(["generate", "9", "--count", "3", "--unique", "--seed", "1", "-o", str(tmp_path / "all.jsonl")]) == 0
    line = (tmp_path / "all.jsonl").read_text().splitlines()[1]
    path, record = saved(line), json.loads(line)
    capsys.readouterr()
    assert run(["solve", "--problem", path, "--base", "0"]) == 0
    assert json.loads(capsys.readouterr().out) == record["solution"]
    assert run(["show", path]) == 0
    assert "a problem of n = 9" in capsys.readouterr().err
    assert run(["verify", path, "--problem", path]) == 0
    assert run(["verify", str(tmp_path / "all.jsonl"), "--puzzles", str(tmp_path / "all.jsonl")]) == 0
    assert run(["count", "--problem", str(tmp_path / "all.jsonl")]) == 2
    assert "holds 3 problems" in capsys.readouterr().err


def test_the_flags_for_fields(saved, capsys):
    task = saved(json.dumps({"question": grid([3, -1, -1, -1, -1, -1]), "right": grid(SOLUTION), "reply": grid(OTHER)}))
    for command in ("solve", "count", "estimate"):
        assert run([command, "--problem", task]) == 2
        assert run([command, "--problem", task, "--field", "question"]) == 0
    both = ["verify", task, "--problem", task, "--problem-field", "question", "--field"]
    assert (run([*both, "right"]), run([*both, "reply"]), run([*both, "typo"])) == (0, 1, 2)
    assert run([*both[:4], "--field", "right"]) == 2
    assert "name one with --problem-field" in capsys.readouterr().err
    board = saved(str(SOLUTION), "board")
    assert run(["verify", board, "--problem", task, "--field", "question"]) == 0
    assert run(["verify", board, "--field", "question"]) == 2
    assert run(["show", task, "--field", "question"]) == 0
    assert "a problem of n = 6" in capsys.readouterr().err


def test_replies_are_scored_against_their_puzzles(saved, capsys):
    replies = [SOLUTION, OTHER, [3, 0, 4, 1, 5, -1]]
    path = saved(CONTAINERS["json lines"]([{"puzzle": [3] + [-1] * 5, "reply": grid(board)} for board in replies]))
    assert run(["verify", path, "--puzzles", path, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["scores"]["valid"] == [True, False, False]


def test_parquet_names_its_extra(saved, monkeypatch):
    path = saved(CONTAINERS["parquet"]([{"board": SOLUTION}]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(gpuqueens.Error, match=r"gpuqueens\[parquet\]"):
        gpuqueens.load_problem(path)
