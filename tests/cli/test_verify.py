"""`verify` and `show`, as users run them."""

import csv
import json

import numpy as np
import pytest
from helpers import cli, plain_fingerprint, shared
from PIL import Image

from gpuqueens.cli import run

MESSAGES = {
    "attacked-14.txt": "(1, 2) and (2, 1)",
    "attacked-repeated-column.txt": "column 6 is used twice",
    "bad-empty.txt": "empty",
    "bad-numpy-truncated.txt": "numpy.save",
    "bad-cut-short.txt": "never closes",
    "bad-fraction.txt": "line 1, number 4: 6.5",
    "bad-out-of-range.txt": "40 is off a board of n = 8",
    "bad-ragged-grid.txt": "line 3",
    "bad-cut-short.npy": "incomplete",
}


@pytest.fixture
def on(tmp_path, capsys):
    """Runs a command, in this process, on a file of this text."""

    def command(name, text, *options):
        (tmp_path / "board").write_text(text)
        return run([name, str(tmp_path / "board"), *map(str, options)]), *capsys.readouterr()

    return command


def test_the_boards_that_people_bring(capsys):
    folder = shared("boards")
    with open(folder / "expected.tsv") as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert len(cases) > 30
    for case in cases:
        path, code = str(folder / case["file"]), int(case["exit"])
        assert run(["verify", path]) == code, path
        assert MESSAGES.get(case["file"], "") in "".join(capsys.readouterr())
        if code < 2:
            assert run(["verify", path, "--json"]) == code
            answer = json.loads(capsys.readouterr().out)
            assert (answer["n"], answer["conflicts"]) == (int(case["n"]), int(case["conflicts"]))
            assert (answer["valid"], answer["notes"]) == (code == 0, [])
        assert run(["show", path]) == (code if code == 2 else 0)
        capsys.readouterr()


def test_text_and_npy_through_a_pipe(tmp_path):
    done = cli("verify", "-", input="[2,4,1,3]")
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "valid: no conflicts (1-based list, n = 4)\n",
        "",
    )
    np.save(tmp_path / "board.npy", np.arange(5000))
    done = cli("verify", "-", "--json", input=(tmp_path / "board.npy").read_bytes(), text=False)
    assert (done.returncode, json.loads(done.stdout)["conflicts"]) == (1, 5000 * 4999 // 2)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("0 1", "(0, 0) and (1, 1) share a diagonal"),
        ("2 1", "(1, 2) and (2, 1) share an antidiagonal"),
        ("b1 d2 a3 d4", "d2 and d4: column d is used twice"),
        ("QQ2/3Q/4/2Q1", "a4 and b4: row 4 is used twice"),
        ("4 Q Q . .\n3 . . . Q\n2 . . . .\n1 . . Q .", "no queen in row 2"),
        ("1,2\n2,4\n3,1\n4,3\n4,3", "(4, 3) is given twice"),
        ("board,row,column\n7,1,1\n9,1,1\n9,1,1", "board 9: 2 queens where 1 belong"),
    ],
)
def test_faults_are_named_as_the_file_names_them(text, named, on):
    code, out, _ = on("verify", text)
    assert code == 1
    assert named in out


def test_json(on):
    attacks = [{"kind": "column", "queens": [[2, 4], [4, 4]]}]
    counts = {"conflicts": 1, "by_kind": {"row": 0, "column": 1, "diagonal": 0, "antidiagonal": 0}}
    assert json.loads(on("verify", "[2,4,1,3]\n[2,4,1,4]", "--json")[1]) == {
        "valid": False,
        "n": 4,
        **counts,
        "exact": True,
        "attacks": attacks,
        "read_as": "1-based lists",
        "base": 1,
        "boards": 2,
        "invalid_boards": [2],
        "faults": [{"board": 2, "queens": 4, "empty_rows": [], **counts, "attacks": attacks, "breaches": 0}],
        "fingerprint": f"{plain_fingerprint([[1, 3, 0, 2], [1, 3, 0, 3]]):016x}",
        "notes": [],
    }


def test_many_bad_boards_are_summed_up(on):
    code, out, _ = on("verify", "[2,4,1,3]\n[1,2,3,4]\n" * 150)
    assert code == 1
    assert out.startswith("invalid: 150 of 300 boards")
    assert out.endswith("198, 200 and 50 more, which --json lists\n")


def test_flags_and_their_variables_settle_a_doubt(on, monkeypatch):
    code, _, err = on("verify", "2 4\n1 3")
    assert code == 2
    assert "--input-format list" in err
    assert on("verify", "2 4\n1 3", "--input-format", "list")[0] == 0
    monkeypatch.setenv("GPUQUEENS_INPUT_FORMAT", "list")
    assert on("verify", "2 4\n1 3")[0] == 0
    monkeypatch.setenv("GPUQUEENS_BASE", "0")
    assert on("verify", "2 4\n1 3")[0] == 2


def test_a_missing_file_is_one_line(tmp_path, capsys):
    assert run(["verify", str(tmp_path / "none")]) == 2
    assert capsys.readouterr().err == f"error: cannot read {tmp_path}/none: no such file or directory\n"


def test_show_picks_a_board(on):
    boards = "Q...\n..Q.\n....\n.Q..\n\n..Q.\nQ...\n...Q\n.Q..\n"
    code, out, err = on("show", boards)
    assert (code, out.count("Q")) == (0, 3)
    assert "3 queens where 4 belong" in err
    assert "--board" in err
    assert on("show", boards, "--board", 2)[1].splitlines()[1] == "1 . : Q :"
    assert on("show", boards, "--board", 3)[0] == 2


def test_show_saves_pictures(on, tmp_path):
    assert on("show", "2 4 1 3", "-o", tmp_path / "a.PNG")[:2] == (0, "")
    assert Image.open(tmp_path / "a.PNG").format == "PNG"
    assert on("show", "(1,2) (2,4) (3,4000000000)", "-o", tmp_path / "a.svg")[0] == 0
    assert "n = 4,000,000,000: invalid" in (tmp_path / "a.svg").read_text()
    assert on("show", "2 4 1 3", "-o", tmp_path / "b.jpg")[0] == 2
    assert on("show", "no board", "-o", tmp_path / "b.png")[0] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.PNG", "a.svg", "board"]


B1_PROBLEMS = {
    "ranks": "4 . . . .\n3 . . . .\n2 . . . .\n1 . Q . .\n  a b c d",
    "rows": "  a b c d\n1 . Q . .\n2 . . . .\n3 . . . .\n4 . . . .",
    "fen": "4/4/4/1Q2",
    "bare": "....\n....\n....\n.Q..",
    "square": "n = 4\nb1",
}


@pytest.mark.parametrize("problem", B1_PROBLEMS)
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("b1 d2 a3 c4", "c1 a2 d3 b4"),
        ("2Q1/Q3/3Q/1Q2", "1Q2/3Q/Q3/2Q1"),
        ("4 ..Q.\n3 Q...\n2 ...Q\n1 .Q..", "4 .Q..\n3 ...Q\n2 Q...\n1 ..Q."),
    ],
)
def test_every_chess_notation_agrees_on_where_b1_is(problem, right, wrong, on, tmp_path):
    (tmp_path / "problem").write_text(B1_PROBLEMS[problem])
    assert on("verify", right, "--problem", tmp_path / "problem")[0] == 0
    code, out, _ = on("verify", wrong, "--problem", tmp_path / "problem")
    assert (code, "the preset queen at b1 is missing" in out) == (1, True)
    assert on("verify", right, "--queen", "1,2")[0] == 0


def test_a_bare_grid_is_compared_with_a_chess_diagram_as_it_is_drawn(on, tmp_path):
    (tmp_path / "problem").write_text(B1_PROBLEMS["ranks"])
    options = "--problem", tmp_path / "problem"
    assert on("verify", "..Q.\nQ...\n...Q\n.Q..", *options)[0] == 0
    assert run(["solve", *map(str, options), "--format", "grid", "-o", str(tmp_path / "ours")]) == 0
    ours = (tmp_path / "ours").read_text()
    code, _, err = on("verify", ours, *options)
    assert (code, "--input-format grid" in err) == (2, True)
    assert on("verify", ours, *options, "--input-format", "grid")[0] == 0


def test_show_draws_rank_1_at_the_bottom(on):
    assert on("show", "b1 d2 a3 c4")[1].splitlines()[4].replace(":", ".") == "1 . Q . ."
