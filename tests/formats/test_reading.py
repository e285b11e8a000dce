"""Every notation reads as the board that it shows; damage is an error or an invalid board."""

import io
import json
import pickle
import random
import tracemalloc

import numpy as np
import pytest

from gpuqueens import load
from gpuqueens.core.errors import InputError
from gpuqueens.formats import text as text_module
from gpuqueens.formats.decoding import decode
from gpuqueens.formats.model import MAX_GRID
from gpuqueens.formats.reading import INPUT_FORMATS, read_stream
from gpuqueens.formats.report import check
from gpuqueens.formats.scanning import MAX_DEPTH

SOLUTION, OTHER, ATTACKED = [3, 0, 4, 1, 5, 2], [1, 3, 5, 0, 2, 4], [1, 0, 5, 3, 2, 4]


def read(data, **options):
    return read_stream(io.BytesIO(data.encode() if isinstance(data, str) else data), "in", **options)


def npy(array, **options):
    stream = io.BytesIO()
    np.save(stream, array, **options)
    return stream.getvalue()


def numbers(board, between=" ", base=1):
    return between.join(str(column + base) for column in board)


def pairs(board, form, between="\n", base=1):
    return between.join(form.format(r=row + base, c=column + base) for row, column in enumerate(board))


def rows(board, queen="Q", empty=".", between=" "):
    return [between.join(queen if at == column else empty for at in range(len(board))) for column in board]


def grid(board, *style, form="{}", rule=None):
    lines = [form.format(row, up=at + 1, zero=at) for at, row in enumerate(rows(board, *style))]
    return "\n".join(lines) if rule is None else f"\n{rule}\n".join(["", *lines, ""])


def matrix(board):
    return np.eye(len(board), dtype=int)[board]


def squares(board, between=" "):
    return between.join(f"{chr(97 + column)}{row + 1}" for row, column in enumerate(board))


def fen(board):
    return "/".join(f"{column or ''}Q{len(board) - 1 - column or ''}" for column in reversed(board))


NOTATIONS = {
    "python": str,
    "tuple": lambda b: str(tuple(b)),
    "nested": lambda b: str([b]),
    "strings": lambda b: json.dumps([str(column) for column in b]),
    "tabs": lambda b: numbers(b, "\t"),
    "semicolons": lambda b: numbers(b, "; "),
    "bars": lambda b: f"| {numbers(b, ' | ')} |",
    "hyphens": lambda b: numbers(b, "-"),
    "arrows": lambda b: f"<{numbers(b, ', ')}>",
    "full-width": lambda b: f"［{numbers(b, '，')}］",
    "one a line": lambda b: numbers(b, "\n"),
    "one a line under q": lambda b: "q\n" + numbers(b, "\n"),
    "one a line with commas": lambda b: "[\n  " + numbers(b, ",\n  ") + ",\n]",
    "yaml": lambda b: "board:\n- " + numbers(b, "\n- "),
    "size first": lambda b: f"6\n{numbers(b)}",
    "wrapped": lambda b: f"{numbers(b[:4])}\n{numbers(b[4:])}",
    "wrapped evenly": lambda b: f"{numbers(b[:3])}\n{numbers(b[3:])}",
    "floats": lambda b: str(np.array(b, float)),
    "savetxt": lambda b: "\n".join(f"{column:.18e}" for column in b),
    "repr": lambda b: repr(np.array(b, np.uint8)),
    "column vector": lambda b: str(np.array(b)[:, None]),
    "scalars": lambda b: str(list(np.array(b))),
    "torch": lambda b: f"tensor({b}, device='cuda:0', dtype=torch.int32)",
    "c": lambda b: f"int queens[6] = {{{numbers(b, ', ', 0)}}};  // found in 12 steps",
    "r": lambda b: f"[1] {numbers(b)}",
    "r source": lambda b: f"q <- c({numbers(b, 'L, ')}L)",
    "julia": lambda b: "6-element Vector{Int64}:\n " + numbers(b, "\n "),
    "minizinc": lambda b: f"q = array1d(1..6, [{numbers(b, ', ')}]);\n----------\n==========",
    "labelled": lambda b: f"Solution 1: {numbers(b)}",
    "sentence": lambda b: f"Found {b} after 12 steps (3 restarts).",
    "log": lambda b: f"[2024-03-01 10:00:00] INFO n=6 board={b} time=0.25",
    "report": lambda b: f"N = 6\n6 x 6 board\n{b}\n4 solutions\n0.004",
    "json object": lambda b: json.dumps({"n": 6, "seconds": {"a": 1e-05, "b": 0.5}, "board": b, "seed": 7}),
    "pretty json": lambda b: json.dumps({"size": [6, 6], "queens": b, "steps": 31}, indent=2),
    "wide csv": lambda b: "q1,q2,q3,q4,q5,q6\n" + numbers(b, ","),
    "dict": lambda b: str(dict(reversed(list(enumerate(b))))),
    "json dict": lambda b: json.dumps(dict(enumerate(b)), indent=1),
    "java map": lambda b: "{" + pairs(b, "{r}={c}", ", ") + "}",
    "mapsto": lambda b: pairs(b, "{r} -> {c}"),
    "tuples": lambda b: str(list(enumerate(b))),
    "tuple lines": lambda b: pairs(b, "({r}, {c})"),
    "list lines": lambda b: pairs(b, "[{r}, {c}]"),
    "argwhere": lambda b: repr(np.argwhere(matrix(b))),
    "csv": lambda b: pairs(b, "{r},{c}"),
    "quoted csv": lambda b: '"Row","Col"\n' + pairs(b, '"{r}","{c}"'),
    "remarks": lambda b: "Piece,Row,Column,Remarks\n" + pairs(b, 'Q{r},{r},{c},"checked, 2 times"'),
    "tuples under a header": lambda b: "row, col\n" + str(list(enumerate(b))),
    "column first": lambda b: "column;row\n" + pairs(b, "{c};{r}"),
    "pandas": lambda b: ",row,column\n" + pairs(b, "{r},{r},{c}", base=0),
    "markdown": lambda b: "| row | column |\n|---|---|\n" + pairs(b, "| {r} | {c} |"),
    "records": lambda b: json.dumps([{"row": r, "col": c} for r, c in enumerate(b)], indent=2),
    "prose pairs": lambda b: pairs(b, "Row {r}, Column {c}"),
    "queen at": lambda b: pairs(b, "Queen {r} placed at ({r}, {c})"),
    "variables": lambda b: pairs(b, "q[{r}] = {c}"),
    "z3": lambda b: "[" + pairs(b, "Q_{r} = {c}", ",\n ") + "]",
    "integer program": lambda b: "\n".join(f"x[{r},{c}] = {v}.0" for (r, c), v in np.ndenumerate(matrix(b))),
    "clingo": lambda b: (
        f"clingo version 5.6.2\nSolving...\nAnswer: 1\nrow(1) cell(1,1) {pairs(b, 'queen({r},{c})', ' ')}\n"
        "SATISFIABLE\n\nModels       : 1+\nTime         : 0.004s (Solving: 0.00s 1st Model: 0.00s)"
    ),
    "facts": lambda b: pairs(b, "Q({r}, {c})."),
    "squares": squares,
    "square lines": lambda b: squares(b, "\n").upper(),
    "square list": lambda b: "Queens: " + json.dumps(["Q" + square for square in squares(b).split()]),
    "r string": lambda b: f'[1] "{numbers(b)}"',
    "quoted under a number": lambda b: f"1: `{numbers(b, '; ')}`",
    "quoted under a name": lambda b: f"queens `{numbers(b)}`",
    "cat -n": lambda b: f"     1\t{numbers(b)}",
    "angled tuples": lambda b: "{" + pairs(b, "<{r},{c}>", "; ") + "}",
    "headed arrows": lambda b: "row column\n" + pairs(b, "{r} => {c}"),
    "php": lambda b: "Array\n(\n" + pairs(b, "    [{r}] => {c}", base=0) + "\n)",
    "php dump": lambda b: "array(6) {\n" + pairs(b, "  [{r}]=>\n  int({c})", base=0) + "\n}",
    "subscripts": lambda b: pairs(b, "[{r}] = {c}"),
    "bash": lambda b: "declare -a q=(" + pairs(b, '[{r}]="{c}"', " ", base=0) + ")",
    "rust": lambda b: f"let q: [u8; 6] = {b};",
    "fen": lambda b: f'[FEN "{fen(b)} w - - 0 1"]',
    "black fen": lambda b: fen(b).lower(),
    "grid": grid,
    "tight grid": lambda b: grid(b, "q", ".", ""),
    "dashes": lambda b: grid(b, "Q", "-", ""),
    "spaced dashes": lambda b: "-----------\n" + grid(b, "Q", "-") + "\n-----------",
    "crosses": lambda b: grid(b, "X", "."),
    "stars": lambda b: grid(b, "*", "-"),
    "noughts": lambda b: grid(b, "X", "O"),
    "hash for empty": lambda b: grid(b, "Q", "#"),
    "hash for queen": lambda b: grid(b, "#", "."),
    "zero for empty": lambda b: grid(b, "Q", "0"),
    "emoji": lambda b: grid(b, "👑", "⬜", ""),
    "colour": lambda b: grid(b, "\x1b[31m♕\x1b[0m", "·"),
    "boxed": lambda b: grid(b, "Q", " ", " | ", form="| {} |", rule="+---" * 6 + "+"),
    "box drawing": lambda b: grid(b, "♛", " ", " │ ", form="{up} │ {} │", rule="  ├" + "───┼" * 5 + "───┤"),
    "framed": lambda b: "+-------------+\n" + grid(b, form="| {} |") + "\n+-------------+",
    "cells": lambda b: grid(b, "[Q]", "[ ]", ""),
    "numbered": lambda b: "  0 1 2 3 4 5\n" + grid(b, form="{zero} {}"),
    "lettered": lambda b: grid(b, form="{up} {} {up}") + "\n  a b c d e f",
    "sheet": lambda b: grid(b, "Q", "", ";"),
    "sheet of ones": lambda b: grid(b, "1", "", ","),
    "leetcode": lambda b: "Output: " + json.dumps([rows(b, "Q", ".", "")]),
    "pretty leetcode": lambda b: json.dumps({"board": rows(b, "Q", ".", "")}, indent=2),
    "leetcode object": lambda b: json.dumps({"n": 6, "board": rows(b, "Q", ".", ""), "steps": 3}),
    "character lists": lambda b: str([list(row) for row in rows(b, "Q", " ", "")]),
    "grid and list": lambda b: f"{b}\n{grid(b)}",
    "matrix": lambda b: grid(b, "1", "0"),
    "tight matrix": lambda b: grid(b, "1", "0", ""),
    "ones and dots": lambda b: grid(b, "1", "."),
    "json matrix": lambda b: str(matrix(b).tolist()),
    "float matrix": lambda b: str(matrix(b).astype(float)),
    "bool matrix": lambda b: str(matrix(b).astype(bool)),
    "matlab": lambda b: "[" + "; ".join(rows(b, "1", "0")) + "]",
    "minizinc matrix": lambda b: "[| " + "\n | ".join(rows(b, "1", "0", ", ")) + "\n |]",
}
DRESSINGS = {
    "clean": lambda text: text,
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n") + "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "  \n\n") + "\n \n",
    "titled": lambda text: f"Résultat for 6 queens (run 2), 2024-03-01\n=====\n\n{text}\n\nDone in 12 ms\n",
    "comments": lambda text: f"# 1 2 3 4\n// [4, 3, 2, 1]\n{text}\n% the end\n",
    "fenced": lambda text: f"```\n{text}\n```\n",
}


@pytest.mark.parametrize("notation", NOTATIONS)
def test_every_notation_in_every_dressing(notation):
    for name, dress in DRESSINGS.items():
        for board in (SOLUTION, ATTACKED):
            reading = read(dress(NOTATIONS[notation](board)))
            assert reading.columns.tolist() == [board], name
            assert check(reading).valid == (board is SOLUTION), name
            assert not check(reading).notes, name


MANY = {
    "lists": lambda bs: "\n".join(map(str, bs)),
    "nested": str,
    "array": lambda bs: str(np.array(bs)),
    "bare": lambda bs: "\n".join(map(numbers, bs)),
    "numbered": lambda bs: "\n".join(f"{at}. {b}" for at, b in enumerate(bs, 1)),
    "labelled": lambda bs: "\n".join(f"Solution {at}: {numbers(b)}" for at, b in enumerate(bs, 1)),
    "json lines": lambda bs: "\n".join(json.dumps({"n": 6, "board": b}) for b in bs),
    "minizinc": lambda bs: "".join(f"q = {b};\n----------\n" for b in bs),
    "grids": lambda bs: "".join(f"Solution {at}, time = 0.1 s\n{grid(b, 'Q', '_')}\n\n" for at, b in enumerate(bs)),
    "leetcode": lambda bs: json.dumps([rows(b, "Q", ".", "") for b in bs]),
    "matrices": lambda bs: "\n\n".join(grid(b, "1", "0") for b in bs),
    "clingo": lambda bs: "".join(f"Answer: {at}\n{pairs(b, 'q({r},{c})', ' ')}\n" for at, b in enumerate(bs)),
    "dicts": lambda bs: "\n".join(str(dict(enumerate(b))) for b in bs),
    "lists of pairs": lambda bs: str([list(enumerate(b)) for b in bs]),
    "squares": lambda bs: "\n".join(map(squares, bs)),
    "fens": lambda bs: "\n".join(map(fen, bs)),
    "npy": lambda bs: npy(np.asfortranarray(bs)),
    "npy matrices": lambda bs: npy(np.array([matrix(b) for b in bs], bool)),
}


@pytest.mark.parametrize("notation", MANY)
def test_many_boards(notation):
    for boards in ([SOLUTION, OTHER], [SOLUTION, ATTACKED, OTHER], [OTHER] * 5 + [ATTACKED]):
        reading = read(MANY[notation](boards))
        assert reading.columns.tolist() == boards
        assert check(reading).bad.tolist() == [at for at, board in enumerate(boards) if board is ATTACKED]


@pytest.mark.parametrize(
    ("text", "n", "queens", "conflicts"),
    [
        (". Q . .\n. . . .\nQ . . .\n. . Q .", 4, 3, 0),
        ("-Q--\n----\nQ---\n--Q-", 4, 3, 0),
        ("| |Q| | |\n| | | | |\n|Q| | | |\n| | |Q| |", 4, 3, 0),
        (",Q,,\n,,,\nQ,,,\n,,Q,", 4, 3, 0),
        (",Q,,\n,,,Q\nQ,,,\n,,,", 4, 3, 0),
        (". . . .\n" * 4, 4, 0, 0),
        ("0 0 0 0\n" * 4, 4, 0, 0),
        ("Q Q . .\n. . . Q\nQ . . .\n. . Q .", 4, 5, 2),
        ("Q Q . .\n. . . .\nQ . . .\n. . Q .", 4, 4, 2),
        ("0 1 0 0\n0 0 0 1\n0 0 0 0\n0 0 1 0", 4, 3, 0),
        ("row,column\n1,2\n2,4\n4,3", 4, 3, 0),
        ("1,2\n2,4\n3,1\n4,3\n4,3", 4, 5, 1),
        ("n = 5\nqueen(1,2) queen(2,4) queen(3,1) queen(4,3)", 5, 4, 0),
        ("(1,2) (2,4) (3,4000000000)", 4_000_000_000, 3, 0),
        ("b1 d2 a3", 4, 3, 0),
        ("1Q2/4/Q3/2Q1", 4, 3, 0),
        ("[1,1,1,1]", 4, 4, 6),
    ],
)
def test_missing_and_extra_queens_are_invalid(text, n, queens, conflicts):
    report = check(read(text))
    assert not report.valid
    assert (report.reading.n, report.faults[0].queens, report.conflicts) == (n, queens, conflicts)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (" \n", "empty"),
        ("[]", "found no board"),
        ("=====UNSATISFIABLE=====", "found no board"),
        ('{"status": "impossible", "n": 3, "seed": 5}', "found no board"),
        ("[2,4,1,", "never closes"),
        ('{"boards":[\n[2,4,1,3],\n[3,1,4,2]\n', "never closes"),
        ("2,4,1,3]", "never opened"),
        ("[2,4,1,3]\n[3,1,4]\n[3,1,4,2]", "line 2: 3 numbers"),
        ("2 4 1 3\n3 1 4", "line 2: 3 numbers"),
        ("Solution 1: [2,4,1,3]\nSolution 2: [3,1,4]", "line 2: 3 numbers"),
        ("2 4 1 3\n3 1 4 7", "line 2, number 4: 7 is off a board of n = 4"),
        ("[2,4,1,3]\n[3,1,x,2]", "line 2: 'x'"),
        ("[2,4,1,3]\n[x,1,4,2]", "line 2: 'x'"),
        ("2 4 1 3 x", "line 1: 'x'"),
        ("[2,4,1,3,NaN]", "'NaN'"),
        ("2\n4\nfive\n1\n3", "line 4: the text just above"),
        ("2\n4\n1\n3\n5o", "line 5: '5o'"),
        ("1,2\n2,4\n3,x\n4,3", "line 3: 'x'"),
        ("NaN,2\n2,4\n3,1\n4,3", "line 1: 'NaN'"),
        ("2\n4\n1\n3\n#N/A", "line 5: '#N/A'"),
        ("row,column\n#REF!,2\n2,4\n3,1\n4,3", "line 2: the row is '#REF!'"),
        ("row,column\n1,\n2,", "line 2: the column is empty"),
        ('{"n": 4, "board": [x,1,2,3]}\n{"n": 4, "board": [2,4,1,3]}', "line 1: 'x'"),
        ("1Q2/3Q/Q3/2Q1\n1Q2/x3/Q3/2Q1", "line 2: .*damaged"),
        ("b1 d2 a3 c4\n11 d2 a3 c4", "line 2: these chess squares"),
        (" Q\n   Q\nQ\n  Q", "cannot be counted"),
        (".Q..\n1..Q\nQ...\n..Q.", "line 2"),
        ("1Q2/3Q/Q3/2Q1\n1Q2/3Q//Q3/2Q1", "line 2: .*damaged"),
        ("Solution 1: 2 4 1 3\nSolution 2: 1 2=3 4", "expected `row: column`"),
        ("[2,4,,1,3]", "a value is missing"),
        ("[2,-4,1,3]", "number 2: -4 is off"),
        ("[0,4,1,3]", "4 is off a board of n = 4.*since there is a 0"),
        ("[2,4,1," + "9" * 5000 + "]", "off any board"),
        ("[2,4,1,18446744073709551619]", "off any board"),
        ("[2,4,1,4294967299]", "4294967299 is off"),
        ("2 4 1 3.5", "3.5 is not a whole number"),
        (str(np.arange(2000)), "NumPy shortened"),
        (repr(np.zeros((200, 200), int)), "NumPy shortened"),
        ('{"n": 5, "board": [2,4,1,3]}', "says n = 5"),
        ("{1: 2, 2: 4, 3: 1, 4}", "expected `row: column`"),
        ("queen(1,2) queen(2,4) queen(3,1) queen(4,3) queen(5,", "'queen\\(5,' is not a row and a column"),
        ("b1 d2 a3 c4 e", "'e' is not a chess square"),
        ("1Q2/3Q/Q3/2K1", "not a queen"),
        ("1Q2/3Q/Q4/2Q1", "'Q4' is not 4 squares"),
        (".Q..\n...Q\nQ...", "ends after 3 rows"),
        (".Q..\n...Q\n.?..\nQ...", "line 3"),
        ("0 1 0 0\n0 0 0 1\n1 0 0 0", "ends after 3 rows"),
        ("[" * (MAX_DEPTH + 1) + "1" + "]" * (MAX_DEPTH + 1), "nest more than"),
        ("[" * 100_000 + "1", "nest more than"),
        (("Q" + "." * MAX_GRID + "\n") * 2, f"up to {MAX_GRID}"),
        (b"PK\x03\x04", "zip"),
        (b"\x28\xb5\x2f\xfd\x00\x58", "Zstandard"),
        (b"PAR1\x15\x04", "Parquet file is incomplete"),
        ("[2,4,1,3]".encode("utf-16-le"), "UTF-16 or UTF-32 with no byte order mark"),
        ("[2,4,1,3]".encode("utf-32-be"), "UTF-16 or UTF-32 with no byte order mark"),
        (b"[2,4,1\x00,3]", "line 1: byte 0x00"),
        (pickle.dumps([1, 3, 0, 2]), "pickle"),
        (b"[2,4,\x00\x011,3]", "not text"),
        (npy(np.array([1, None]), allow_pickle=True), "never loaded"),
        (npy(np.array([1j])), "not integers"),
        (npy(np.array([1, 3, 0.5, 2])), r"index \[2\]: 0.5"),
        (npy(np.array([1, 3, -1, 2])), r"index \[2\]: -1 is off"),
        (npy(np.zeros(0, int)), "not a board"),
        (npy(np.arange(4))[:-1], "incomplete"),
        (npy(np.arange(4))[:40], "incomplete"),
        (npy(np.arange(4)).replace(b"(4,), }" + b" " * 9, b"(4000000000,), }"), "incomplete"),
        (npy(np.arange(4)) * 2, "one array a file"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_unreadable_input_names_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("text", "flag", "options", "valid"),
    [
        ("2 4\n1 3", "--input-format list", {"format": "list"}, True),
        ("2 4\n1 3", "--input-format pairs", {"format": "pairs"}, False),
        ("1 2 3 4\n2 4 1 3", "--input-format pairs", {"format": "pairs"}, True),
        ("1 2 3 4\n2 4 1 3", "--input-format boards", {"format": "boards"}, False),
        ("1 2 2 4 3 1 4 3", "--input-format pairs", {"format": "pairs"}, True),
        ("1\n1\n1\n1", "--input-format boards", {"format": "boards"}, True),
        ("{0: 2, 1: 4, 2: 1, 3: 3}", "--base 1", {"base": 1}, True),
        ("{0: 2, 1: 4, 2: 1, 3: 3}", "--base 0", {"base": 0}, False),
        ("1 2 4 1 3\n2 3 1 4 2", "--input-format boards", {"format": "boards"}, False),
        ("0,1,2,3\n1,3,0,2\n2,0,3,1", "--input-format boards", {"format": "boards"}, False),
        ("Solution: 2 4 1 3\n2", "--input-format list", {"format": "list"}, False),
        ("0\n1\n3\n0\n2", "--input-format list", {"format": "list"}, False),
        ("1 2 3 1 " * 4, "--input-format list", {"format": "list"}, False),
        (f"{ATTACKED}\n{grid(SOLUTION)}", "--input-format list", {"format": "list"}, False),
        (f"{ATTACKED}\n{grid(SOLUTION)}", "--input-format grid", {"format": "grid"}, True),
        (f"start: {ATTACKED}\nend: {SOLUTION}", "'start', 'end'; name one with --field", {"field": "end"}, True),
        (f"start: {ATTACKED}\nend: {SOLUTION}", "--field", {"field": "start"}, False),
        ("costs: [9, 7, 4, 2, 0]\nboard: [2, 4, 1, 3]", "--field", {"field": "board"}, True),
    ],
)
def test_two_likely_readings_give_no_verdict_until_a_flag_decides(text, flag, options, valid):
    with pytest.raises(InputError, match=flag):
        read(text)
    assert check(read(text, **options)).valid == valid


def test_two_solutions_are_one_verdict_unless_there_are_constraints():
    text = f"{OTHER}\n{grid(SOLUTION)}"
    assert check(read(text)).valid
    with pytest.raises(InputError, match="holds both"):
        read(text, constrained=True)


def test_boards_of_several_sizes_are_told_so():
    for text in (
        "2 4 1 3\n1 3 5 2 4",
        "[2,4,1,3]\n[1,3,5,2,4]",
        f"{numbers(range(20))}\n2 4 1 3",
        '{"board": [2,4,1,3]}\n{"board": [1,3,5,2,4]}',
    ):
        with pytest.raises(InputError, match=r"line 2.* must all have one size") as caught:
            read(text)
        assert "--input-format" not in str(caught.value)


def test_lettered_columns_are_not_a_row_and_a_column():
    assert read("a,b,c,d,e,f,g,h,i\n1,3,6,8,2,4,9,7,5").n == 9


def test_base_is_detected_or_obeyed():
    assert str(read("1 3 0 2")) == "0-based list, n = 4"
    assert str(read("2 4 1 3")) == "1-based list, n = 4"
    assert str(read(npy([2, 4, 1, 3]))) == "1-based .npy array, n = 4"
    assert read("1 1 2 3").columns.tolist() == [[0, 0, 1, 2]]
    assert read("1 1 2 3", base=0).columns.tolist() == [[1, 1, 2, 3]]
    with pytest.raises(InputError, match="0 is off"):
        read("1 3 0 2", base=1)


@pytest.mark.parametrize("dtype", ["u1", "i1", "<i2", ">u2", ">i4", "u4", "i8", ">u8", "f2", "f8"])
def test_npy_of_any_type(dtype, tmp_path):
    for array in (SOLUTION, np.add(SOLUTION, 1), matrix(SOLUTION), np.argwhere(matrix(SOLUTION))):
        np.save(tmp_path / "board.npy", np.array(array, dtype))
        assert load(tmp_path / "board.npy").tolist() == SOLUTION


@pytest.mark.parametrize(
    ("text", "boards"),
    [
        ("\tSolution: 1 2 4 1 3", [[0, 1, 3, 0, 2]]),
        ("\tqueens\t0, 4, 7, 5, 2, 6, 1, 3", [[0, 4, 7, 5, 2, 6, 1, 3]]),
        ("\tMy board\n1 2 4 1 3", [[0, 1, 3, 0, 2]]),
        ("Index of queens:\n0 1 3 0 2", [[0, 1, 3, 0, 2]]),
        ("id,board\n1,2 4 1 3", [[1, 3, 0, 2]]),
    ],
)
def test_a_first_value_is_a_serial_number_only_where_one_can_stand(text, boards):
    assert read(text).columns.tolist() == boards


def test_numbers_that_may_be_serials_or_subscripts_are_not_dropped_in_silence():
    assert read("Solution: 0: 1\n1: 2\n2: 4\n3: 1\n4: 3").n == 5
    assert read("q\nq_1 1\nq_2 2\nq_3 3\nq_4 4").columns.tolist() == [[0, 1, 2, 3]]
    with pytest.raises(InputError, match="line"):
        read("(0) = 1\n(1) = 3\n(2) = 0\n(3) = 2")


def test_narrow_types_do_not_wrap():
    board = np.arange(256)
    assert check(read(npy(board.astype("u1")))).conflicts == 256 * 255 // 2
    assert check(read(npy(np.stack([board, board], 1).astype("u1")))).conflicts == 256 * 255 // 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_decode(encoding):
    assert decode("é 1\r\n2\r3\n".encode(encoding)) == "é 1\n2\n3\n"


@pytest.mark.parametrize("mention", ["# coding: cp1252", '<meta charset="windows-1252">', 'encoding="utf-16"'])
def test_utf_8_that_mentions_another_charset_is_utf_8(mention):
    assert read(f"{mention}\n{grid(SOLUTION, '♛', '·')}").columns.tolist() == [SOLUTION]


@pytest.mark.parametrize("chunk", [1, 2, 7])
def test_chunk_edges_change_nothing(chunk, monkeypatch):
    monkeypatch.setattr(text_module, "_CHUNK", chunk)
    for notation in ("lists", "array", "dicts", "lists of pairs"):
        assert read(MANY[notation]([SOLUTION, OTHER])).columns.tolist() == [SOLUTION, OTHER]
    with pytest.raises(InputError, match="line 2, number 3: 40 is off"):
        read("[2,4,1,3]\n[3,1,40,2]")


@pytest.mark.slow
@pytest.mark.parametrize("notation", ["python", "one a line", "savetxt", "scalars", "json dict", "csv", "yaml"])
def test_long_files_read_like_short_ones(notation):
    board = np.random.default_rng(1).permutation(70_000).tolist()
    text = NOTATIONS[notation](board)
    assert read(DRESSINGS["titled"](text)).columns.tolist() == [board]
    middle = text.index(str(board[40_000])[:1], len(text) // 2)
    with pytest.raises(InputError, match="line"):
        read(f"{text[:middle]}oops{text[middle:]}")


def test_a_long_list_takes_a_few_times_its_size_in_memory():
    data = str(np.random.default_rng(2).permutation(1_000_000).tolist()).encode()
    stream = io.BytesIO(data)
    tracemalloc.start()
    reading = read_stream(stream, "in")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reading.n == 1_000_000
    assert peak < 4 * len(data)


@pytest.mark.slow
def test_arbitrary_bytes_give_a_verdict_or_a_clear_error():
    rng = random.Random(3)
    samples = [write(SOLUTION).encode() for write in NOTATIONS.values()]
    samples += [
        text if isinstance(text := write([SOLUTION, OTHER]), bytes) else text.encode() for write in MANY.values()
    ]
    alphabet = b"0011234569 \n\n\t,,;:|[](){}..-+eQqx#/\"'=\xff\xe2\0"
    outcomes = set()
    for _ in range(6000):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.choice([1, 1, 2, 5])):
            at = rng.randrange(len(data) + 1)
            piece = rng.choice([rng.choices(alphabet, k=rng.randrange(3)), rng.choice(samples)[: rng.randrange(30)]])
            data[at : at + rng.choice([0, 1, 1, 5, 1000])] = piece
        data = rng.choice([data] * 8 + [rng.randbytes(rng.randrange(40)), rng.choices(alphabet, k=rng.randrange(12))])
        options = {
            "format": rng.choice(["auto"] * 9 + list(INPUT_FORMATS)),
            "base": rng.choice([None] * 6 + [0, 1]),
        }
        try:
            outcomes.add(check(read(bytes(data), **options)).valid)
        except InputError as error:
            outcomes.add(len(str(error).splitlines()) * "one line")
    assert outcomes == {True, False, "one line"}
