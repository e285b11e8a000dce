"""Reading problems, and the public instances where they are at hand."""

import csv
import json
import random

import numpy as np
import pytest
from helpers import brute_force_fits, planted, shared

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.formats.exports import problem_json


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "problem").write_bytes(text if isinstance(text, bytes) else text.encode())
        return problem_json(gpuqueens.load_problem(tmp_path / "problem", **options))

    return read


SMALL = problem_json(Problem(4, queens=[(0, 1)], blocked=[(1, 0), (3, 3)]))


@pytest.mark.parametrize(
    "text",
    [
        ".Q..\nx...\n....\n...x\n",
        "My puzzle\n\n. q . .\r\nX . . .\r\n. . . .\r\n. . . X  # corner\r\n",
        "n = 4\n.;Q;.;.\nx;.;.;.\n.;.;.;.\n.;.;.;x\n;;;\n".encode("utf-16"),
        "+-+-+-+-+\n|·|♛|·|·|\n|x|·|·|·|\n|·|·|·|·|\n|·|·|·|x|\n+-+-+-+-+",
        "letting n = 4\nletting init = [[0, 1]]\nletting blocks = [[2,1],\n[4,4],\n]\n",
        "\ufefflanguage ESSENCE' 1.0\n$ a comment\nLETTING N BE 4\n"
        "letting init be [[0,1]] letting blocks be [[2,1],[4,4]]",
        "% MiniZinc\nn = 4;\ninit = [| 0, 1 |];\nblocks = [| 2, 1\n | 4, 4 |];",
        '{"n": 4, "queens": [[1, 2]], "blocked": [[4, 4], [2, 1], [2, 1]]}',
        ",Q,,\nx,,,\n,,,\n,,,x\n",
        '```json\n// mine\n{"n": 4, "queens": [[1.0, 2.0]], "blocked": [[4, 4], [2, 1]]}\n```',
        '{"n": 4, "base": 0, "queens": [[0, 1]], "blocked": [[1, 0], [3, 3]]}',
        '{"n": 4, "queens": [1, -1, -1, -1], "blocks": [[1, 0], [3, 3]]}',
        "#const n=4.\nqueen(1,2). % preset\nblock(2,1). block(4, 4).",
        "row(1). row(2). row(3). row(4).\nq(1,2).\nblocked(2,1).\nblocked(4,4).",
        "num(1..4).\nq(1,2).\nblocked(2,1).\nblocked(4,4).",
        "n = 4;\nm = 2;\nrow = [2,4];\ncol = [1,4];\nq = [2, _, _, _];",
        "q = [2, 0, 0, 0];\nblocks = array2d(1..2, 1..2, [2, 1, 4, 4]);",
        "-Q--\n*---\n----\n---*",
        '[["_","Q","_","_"],["X","_","_","_"],["_","_","_","_"],["_","_","_","X"]]',
        ",Q,,,\nx,,,,\n,,,,\n,,,x,\n",
        "  1 2 3 4\n1 . Q . .\n2 x . . .\n3 . . . .\n4 . . . x",
    ],
)
def test_forms_of_one_problem(read, text):
    assert read(text) == SMALL


PARTIAL = {
    "-1": lambda n, at: str([at.get(row, -1) for row in range(n)]),
    "bare": lambda n, at: "My puzzle\n" + " ".join(str(at.get(row, -1)) for row in range(n)),
    "a line each": lambda n, at: "\n".join(str(at.get(row, -1)) for row in range(n)),
    "zeros": lambda n, at: str([at.get(row, -1) + 1 for row in range(n)]),
    "dzn": lambda n, at: f"n = {n};\nq = [{', '.join(str(at[row] + 1) if row in at else '_' for row in range(n))}];",
    "facts": lambda n, at: f"board({n}).\n" + "".join(f"queen({row + 1},{at[row] + 1}).\n" for row in at),
    "matrix": lambda n, at: "\n".join(" ".join(str(int(at.get(r) == c)) for c in range(n)) for r in range(n)),
    "nested": lambda n, at: str([[int(at.get(r) == c) for c in range(n)] for r in range(n)]),
    "indented": lambda n, at: json.dumps([["_Q"[at.get(r) == c] for c in range(n)] for r in range(n)], indent=2),
    "sheet": lambda n, at: "\n".join(",".join("Q" * (at.get(r) == c) for c in range(n)) for r in range(n)),
    "gym": lambda n, at: json.dumps([["_Q"[at.get(r) == c] for c in range(n)] for r in range(n)]),
}


@pytest.mark.parametrize("form", PARTIAL)
def test_partly_filled_boards(read, form):
    rng = random.Random(form)
    for n in [*range(4, 14)] * 4:
        at = {row: rng.randrange(n) for row in rng.sample(range(n), rng.randrange(n - 1))}
        assert read(text := PARTIAL[form](n, at)) == problem_json(Problem(n, queens=list(at.items()))), text


def test_diagonals(read):
    text = "n = 5\nnumdiags = 3\ndiags = [[4, 1], [0, 0], [8, 0]]"
    assert read(text) == problem_json(Problem(5, excluded_sums=[4], excluded_differences=[-4, 4]))
    assert read(text, first_diagonals=2) == read('{"excluded_sums": [6], "excluded_differences": [-4]}', n=5)
    assert read(text, first_diagonals=0) == read("n = 5;")


def test_our_json_reads_back(read):
    data = problem_json(planted(30, 1, presets=0.2, blocked=0.2, excluded=0.2))
    assert read(data) == data


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", {}, "empty"),
        ("  Q \n    \n    \n    \n", {}, "draw each as a dot"),
        (",Q,,\n,,,\n", {}, "ends after 2 rows"),
        ("hello", {}, "found no problem"),
        ("n = 4\nblocks = [[1,1],\n[1,5]]", {}, r"line 2, blocks\[1\]: \[1, 5\] is off a board of n = 4"),
        ("n = 4\ninit = [[4,0]]", {}, "line 2, init.*use 0 to 3"),
        ("n = 4\ndiags = [[1,2]]", {}, "line 2, diags"),
        ("n = 4\n\nblock = [[1,1]]", {}, "line 3: unknown key 'block'"),
        ("n = 4\nn = 5", {}, "line 2: n is set twice"),
        ("n = 4\nblocks = [[1,1],\n[1,2,3]]", {}, r"blocks\[1\].*not a pair"),
        ("n = 4\nblocks = [[1,1],", {}, "never closes"),
        ("n = four", {}, "line 1, n: 'four'"),
        ("n = 4\nnumdiags = 2\ndiags = [[1,1]]", {}, "numdiags is 2"),
        ("n = 4\ndiags = [[1,1]]", {"first_diagonals": 2}, "diags lists 1"),
        ("n = 4", {"first_diagonals": 2}, "has none"),
        ("n = 4", {"n": 5}, "disagrees"),
        ("blocks = []", {}, "gives no n"),
        ("....\n..o.\n....\n....", {}, "line 2: '..o.'"),
        ("....\n...\n....\n....", {}, "line 2: this row has 3"),
        ("....\n....\n....", {}, "ends after 3 rows"),
        ("...\n...\n...", {"n": 4}, "disagrees"),
        ("board(4).\nblock(1,2).\nwall(1,1).", {}, "line 3: 'wall.*not a fact"),
        ("board(4).\nblock(1,2).\nblock(1,", {}, "line 3: .*not a fact"),
        ("board(4).\nblock(1,2).\nblock(0,1).", {}, r"blocked facts: \[0, 1\] is off"),
        ("board(8). board(9).", {}, "two sizes, 8 and 9"),
        ('{"n": 8, "blocks": [[1, 1]], "queens": [[2, 3]]}', {}, 'say which is meant, with "base"'),
        ("n = 4; m = 2; row = [1]; col = [1];", {}, "m is 2, but row lists 1"),
        ("n = 4; row = [1, 2]; col = [1];", {}, "col lists 1"),
        ("n = 5; q = [1, _, _, _];", {}, "two sizes, 4 and 5"),
        ("n = 5\n....\n....\n....\n....", {}, "two sizes, 4 and 5"),
        ("[4, -1, -1, -1]", {}, "4 is off a board of n = 4: use 0 to 3"),
        ("[2, None, None, None]", {}, "from 0 or from 1"),
        ("[1, -1, -1, -1]\n[2, -1, -1, -1]", {}, "holds 2 problems"),
        ("n = 4\n" + "/* " * 200_000, {}, "line 2: this comment never closes"),
        ('{"n": 4, "queen": []}', {}, "unknown key 'queen'"),
        ('{"n": 4, "queens": [], "queens": []}', {}, "twice"),
        ('{"n": 4, "blocked": [[1, 1], [0, 1]]}', {}, r"blocked\[1\].*use 1 to 4"),
        ('{"n": 4, "queens": [[1, true]]}', {}, r"queens\[0\]"),
        ('{"n": 4,\n "queens": [[1, 1]', {}, "line 2"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_the_place(read, text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)


def test_mangled_files_give_a_problem_or_a_clear_error(read):
    rng, outcomes = np.random.default_rng(1), set()
    samples = [SMALL, b".Q..\nx...\n....\n...x\n", b"letting n = 4\nblocks = [[2,1],[4,4]]\ndiags = [| 1, 1 |];"]
    for sample in samples * 300:
        data = bytearray(sample)
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(data) + 1)
            data[at : at + rng.integers(3)] = bytes([rng.choice([*sample, 255, 45, 57])])
        try:
            outcomes.add(type(json.loads(read(bytes(data)))))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {dict, InputError}


@pytest.mark.slow
def test_public_instances_that_are_quick():
    with open(shared("instances/answers.tsv")) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 30
    for row in rows:
        first = None if row["first_diagonals"] == "-" else int(row["first_diagonals"])
        problem = gpuqueens.load_problem(shared(f"instances/{row['file']}"), first_diagonals=first)
        assert problem.n == int(row["n"])
        if problem.n <= 12 or (problem.n == 28 and float(row["cp_sat_seconds"]) < 0.1):
            result = gpuqueens.solve(problem, seed=1, backend="numpy")
            assert result.status == {"solvable": "solved", "impossible": "impossible"}[row["answer"]]
            assert result.board is None or brute_force_fits(problem, result.board)
