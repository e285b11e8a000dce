"""Random boards, valid and attacked, in the forms that solvers and libraries print: none is misread in silence."""

import contextlib
import csv
import functools
import io
import json
import random

import numpy as np
import pytest
from helpers import brute_force_conflicts, shared

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.problems import boards_or_problem
from gpuqueens.formats.reading import open_contents, read_file, read_stream
from gpuqueens.formats.report import check

read_answers = functools.partial(read_stream, purpose="answers")


def read_either(stream, name):
    return boards_or_problem(open_contents(stream), Request())


def read(text, reader=read_stream, **options):
    return reader(io.BytesIO(text.encode() if isinstance(text, str) else text), "in", **options)


@functools.cache
def solution(n, seed):
    return tuple(gpuqueens.solve(n, seed=seed, backend="numpy").board.tolist())


def random_board(rng, n):
    """A solution; or one with two queens swapped, with one moved, or all shuffled."""
    board = list(solution(n, rng.randrange(3)))
    board = rng.choice([board, board[::-1], [n - 1 - column for column in board]])
    a, b = rng.sample(range(n), 2)
    match rng.randrange(5):
        case 0:
            board[a], board[b] = board[b], board[a]
        case 1 if 0 < board[a] < n - 1:  # the base stays plain
            board[a] = board[b]
        case 2 if n > 6:
            rng.shuffle(board)
    return board


def join(values, between=" ", base=0, width=0):
    return between.join(f"{value + base:{width}}" for value in values)


def each(board, form, between="\n", row=0, column=0):
    return between.join(form.format(r=r + row, c=c + column) for r, c in enumerate(board))


def drawn(board, form="{}", queen="1", empty="0", between=" "):
    rows = (between.join(queen if at == column else empty for at in range(len(board))) for column in board)
    return "".join(form.format(row, zero=r, up=r + 1, down=len(board) - 1 - r) + "\n" for r, row in enumerate(rows))


def literals(board):
    n = len(board)
    return [(at + 1) * (1 if board[at // n] == at % n else -1) for at in range(n * n)] + [0]


def cut(values, width):
    return [(first, values[first : first + width]) for first in range(0, len(values), width)]


def boxes(board, queen, form="| {} |"):
    return drawn(board, form + "\n  " + "-" * (4 * len(board) + 1), queen, " ", " | ")


def r_matrix(board, across):
    return "".join(
        "     "
        + "".join(f" [,{column + 1}]" for column in columns)
        + "\n"
        + "".join(f"{f'[{r + 1},]':>5}{join([c == at for at in columns], '', width=5)}\n" for r, c in enumerate(board))
        for _, columns in cut(range(len(board)), across)
    )


def matlab(board):
    def heading(first, part):
        return f"Columns {first + 1} through {first + len(part)}" if part[1:] else f"Column {first + 1}"

    return "\nq =\n\n" + "".join(f"  {heading(*p)}\n\n{join(p[1], '', 1, 6)}\n\n" for p in cut(board, 8))


def heads(board, between, base=0, width=0):
    return join(range(len(board)), between, base, width) + "\n"


ONE = {
    "boxes": lambda b: boxes(b, "O"),
    "numbered boxes": lambda b: "  " + heads(b, " ", 1, 3) + boxes(b, "X", "{up:2} | {} |"),
    "numbered noughts": lambda b: "  " + heads(b, " ", 1, 3) + boxes(b, "O", "{up} | {} |"),
    "numbered crosses": lambda b: "  " + heads(b, " ", 1) + drawn(b, "{up} {}", "X", "."),
    "numbered ones": lambda b: drawn(b, "{up} {}", "1", "."),
    "numbered on the right": lambda b: drawn(b[::-1], "{} {down}", "&", ".") + heads(b, " "),
    "ballot boxes": lambda b: drawn(b, "{}", "♕", "☐"),
    "markdown": lambda b: "c solved in 0.01s <br>\n" + drawn(b, "[{}] <br>", "'Q'", "'-'", ", "),
    "latex": lambda b: "\\begin{{bmatrix}}\n{}\\end{{bmatrix}}".format(drawn(b, "{} \\\\", between=" & ")),
    "chr": lambda b: each(b, "q({r})in[{c}],", row=1, column=1),
    "nonzero": lambda b: repr(np.nonzero(np.eye(len(b))[b])),
    "row and column lines": lambda b: f"ROW     {heads(b, ' ', 1, 2)}COLUMN  {join(b, ' ', 1, 2)}",
    "frame": lambda b: " " + heads(b, "", width=3) + drawn(b, "{zero:<2} {}", between="  "),
    "frame csv": lambda b: "," + heads(b, ",") + drawn(b, "{zero},{}", between=","),
    "frame csv with no index": lambda b: heads(b, ",") + drawn(b, between=","),
    "series": lambda b: ",0\n" + each(b, "{r},{c}"),
    "series in tabs": lambda b: "\tqueen\n" + each(b, "{r}\t{c}", column=1),
    "1-based series": lambda b: ",queen\n" + each(b, "{r},{c}", column=1),
    "r matrix": lambda b: r_matrix(b, 99),
    "wide r matrix": lambda b: r_matrix(b, 4),
    "matlab": matlab,
    "xcsp": lambda b: (
        f'<instantiation id="sol1">\n <list> q[] </list>\n <values> {join(b)} </values>\n</instantiation>'
    ),
    "xcsp lines": lambda b: (
        f"s SATISFIABLE\nv <instantiation>\nv <list> {each(b, 'q[{r}]', ' ')} </list>\n"
        f"v <values> {join(b)} </values>\nv </instantiation>"
    ),
    "xcsp line": lambda b: (
        f"v <instantiation id='sol1' type='solution'> <list> q[] </list> <values> {join(b)} </values> </instantiation>"
    ),
    "minisat": lambda b: "SAT\n" + join(literals(b)),
    "smt": lambda b: "sat\n(\n{}\n)".format(each(b, "  (define-fun q{r} () Int\n    {c})", row=1, column=1)),
    "smt from 0": lambda b: "sat\n(\n{}\n)".format(each(b, "  (define-fun q_{r} () Int {c})", row=1)),
    "prolog": lambda b: f"S = [{each(b, '{r}/{c}', ', ', 1, 1)}] .",
    "planner": lambda b: json.dumps([{"id": r, "columnIndex": c, "rowIndex": r} for r, c in enumerate(b)], indent=1),
    "hyphens": lambda b: join(b, "-", 1),
    "indented squares": lambda b: json.dumps([["_Q"[at == c] for at in range(len(b))] for c in b], indent=2),
    "frame of pairs": lambda b: f"   row  col\n{each(b, '{r}  {r}  {c}')}\n\n[{len(b)} rows x 2 columns]",
    "under a sentence": lambda b: f"{len(b)} * {len(b)}\nrow by column\n" + each(b, "{r} {c}"),
    "gurobi": lambda b: "".join(f"x[{r},{c}] {v:.0f}\n" for (r, c), v in np.ndenumerate(np.eye(len(b))[b])),
    "columns first": lambda b: each(b, "column: {c}, row: {r}"),
}
MANY = {
    "gecode": lambda bs: (
        "Queens\n" + "".join("queens" + "".join(f"\t{join(p, ', ')}, \n" for _, p in cut(b, 10)) for b in bs)
    ),
    "choco": lambda bs: "".join(f"Solution: {each(b, 'Q_{r}={c}, ', '', column=1)}\n" for b in bs),
    "numbered table": lambda bs: (
        f"NO.     PLACES\n #      {heads(bs[0], ' ', 1)}\n"
        + "".join(f"{at:2}      {join(b, base=1)}\n" for at, b in enumerate(bs, 1))
    ),
    "frame of boards": lambda bs: (
        "," + heads(bs[0], ",") + "".join(f"{at},{join(b, ',')}\n" for at, b in enumerate(bs))
    ),
    "flat": lambda bs: "\n".join(drawn(b).replace("\n", " ") for b in bs),
    "minizinc matrices": lambda bs: "".join(
        "x = \n[" + drawn(b, " | {}", between=", ")[1:] + " |];\n----------\n" for b in bs
    ),
    "sat": lambda bs: "".join(
        "s SATISFIABLE\n" + "".join(f"v {join(part)}\n" for _, part in cut(literals(b), 20)) for b in bs
    ),
    "joined squares": lambda bs: "\n".join("".join(f"{chr(97 + c)}{r + 1}" for r, c in enumerate(b)) for b in bs),
}


@pytest.mark.parametrize("form", [*ONE, *MANY])
def test_a_form_reads_as_its_boards(form):
    rng = random.Random(form)
    for n in [*range(4, 14), 16, 21] * 2:
        boards = [random_board(rng, n) for _ in range(1 if form in ONE else rng.choice([1, 2, 3, n]))]
        text = ONE[form](boards[0]) if form in ONE else MANY[form](boards)
        report = check(read(text))
        assert report.reading.columns.tolist() == boards, text
        assert report.conflicts == sum(map(brute_force_conflicts, boards)), text
        assert not (report.valid and report.notes), text


@pytest.mark.parametrize("base", [0, 1])
def test_one_digit_a_queen(base):
    rng = random.Random(base)
    for n in [*range(4, 11 - base)] * 5:
        boards = [random_board(rng, n) for _ in range(rng.choice([1, 2, 5]))]
        assert read("\n".join(join(board, "", base) for board in boards)).columns.tolist() == boards


@pytest.mark.slow
def test_wrapped_labelled_and_numbered_lists_are_read_rightly_or_refused():
    rng, refused = random.Random(5), 0
    for _ in range(1500):
        n, base, between = rng.randrange(4, 25), rng.randrange(2), rng.choice([" ", ", ", ",  ", "\t"])
        boards = [random_board(rng, n) for _ in range(rng.choice([1, 1, 2, 4]))]
        label = rng.choice(["", "queens ", "Solution {}: ", "q = ", "{}: ", "{}) ", "Board {}\n", "result: "])
        opener, closer = rng.choice([("", ""), ("", between.rstrip()), ("[", "]"), ("(", ")"), ("{", "};")])
        indent, across = rng.choice(["", "  ", "\t"]), rng.choice([4, 5, 8, 10, 99])
        text = rng.choice(["", "Queens\n", f"n = {n}\n"])
        for at, board in enumerate(boards, 1):
            lines = (join(part, between, base) for _, part in cut(board, across))
            text += label.format(at) + opener + f"{between.rstrip()}\n{indent}".join(lines) + closer + "\n"
        text += rng.choice(["", "Done in 12 ms\n", f"{len(boards)} solutions\n"])
        try:
            report = check(read(text))
        except InputError:
            refused += 1
            continue
        assert report.reading.columns.tolist() == boards, text
    assert refused < 15


@pytest.mark.parametrize(
    ("text", "n", "valid"),
    [
        ("2 4 1 3\nfive", 4, True),
        ("2 4 1 3\n3 1 4 2\n40", 4, True),
        ("0\n2\n4\n1\n3", 5, True),
        ("[0,1,0,0,0,0,0,1,1,0,0,0,1,0,0,0]", 4, False),
        ("  1 2 3 4\n1 . Q . .\n2 . . . Q\n3 Q . . .\n4 . . Q .\n[2, 4, 1, 3]", 4, True),
        ("2\n2 4 1 3\n3 1 4 2", 4, True),
        ("1\n2 4 1 3\n2\n3 1 4 4", 4, False),
        ("4\n1 2\n2 4\n3 1\n4 3\n4\n1 3\n2 1\n3 4\n4 2", 4, True),
        ("[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]", 16, False),
        ("[1, 2, 1, 2, 1, 2, 1, 2]", 8, False),
    ],
)
def test_what_cannot_belong_to_the_board_does_not_stop_a_verdict(text, n, valid):
    report = check(read(text))
    assert (report.reading.n, report.valid) == (n, valid)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q(1,2) q(2,4) q(3,1) q(4,3)\n5 5", "line 2"),
        ("1,2\n2,4\n3,1\n4,3\nabout 5,5", "line 5"),
        (each([1, 3, 0, 2], "(col: {c}, row: {r})") + "\n(col: NaN, row: 4)", "line 5"),
        ("Q_0=2, Q_1=4, Q_2=1, Q_3=3, Q_4=", "'Q_4=' is not"),
        ("1 . Q . .\n2 . . . Q\n3 Q . . .\n4 . . Q .\n  . Q . .", "line 5: this looks like a row"),
        ('{"rows": [".Q..", "...Q", "Q...", "..Q."], "board": [1, 2, 3, 4]}', "'rows', 'board'"),
        ("x[0,0] 0.5\nx[0,1] 0.5\nx[1,0] 1\nx[1,1] 0", "line 1: 0.5 is neither 0 nor 1"),
        ("2,0\n4,0\n1,0\n3,0", "decimal comma"),
        ("No solution\n0", "found no board"),
        ("Qs = [7, 3, 1, 11, 9|...].", "shortened"),
        ("  a  b  c  d\n1    #\n2          #\n3 #\n4       #", "cannot be counted"),
        ("0 1 0 0   0 0 1 0\n0 0 0 1   1 0 0 0\n1 0 0 0   0 0 0 1\n0 0 1 0   0 1 0 0\n" * 2, "side by side"),
        ("1 . X . .\n3 X . . .\n2 . . . X\n5 . . X .", "line 1: .* rows skip or repeat"),
        ("v -1 2 -3 -4 -5 -6 -7 8 9 -10 -11 -12 -13 -14 0", "14 SAT variables"),
        ("v -1 2 -3 -4 -5 -7 -6 8 9 0", "in order"),
        ("Columns 1 through 3\n2 4 1\nColumn 5\n3", "line 3: .* not columns 5 to 5"),
        ("queens 1, 3, 0, 2,\n 40,", "line 2"),
        ("2 4 1 3\n3 1 4 2\n3", "line 3: 1 number"),
        ("2 4 - 1 3", "'-' is not a number"),
        ("row,column\n1,2\n2,4\n3,1\n4", "line 5"),
        (random.Random(1).randbytes(5000), "not text"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_what_cannot_be_accounted_for_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_public_forms():
    with open(shared("forms/expected.tsv")) as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert len(cases) > 80
    for case in cases:
        path = shared(f"forms/{case['file']}")
        try:
            if case["command"] == "count":
                problem = gpuqueens.load_problem(path)
                found = 0, problem.n, gpuqueens.count(problem, backend="numpy")
                assert read(path.read_bytes(), read_either) == problem, path
            else:
                report = check(read_file(path))
                found = int(not report.valid), report.reading.n, report.conflicts
        except InputError:
            assert case["or"] == "refusal" or case["exit"] == "2", path
            continue
        assert tuple(map(str, found)) == (case["exit"], case["n"], case["value"]), path


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("letting n = 8\nletting init = [[3, 1], [4, 3]]", Problem(8, queens=[(3, 1), (4, 3)])),
        ("n = 4\nblocks = [[1,2],[2,4],[3,1],[4,3]]", Problem(4, blocked=[(0, 1), (1, 3), (2, 0), (3, 2)])),
        (".Q..\nx...\n....\n...x", Problem(4, queens=[(0, 1)], blocked=[(1, 0), (3, 3)])),
        ("x..x\n....\n....\n....", Problem(4, blocked=[(0, 0), (0, 3)])),
        ("[1, 3, 0, -1]", Problem(4, queens=[(0, 1), (1, 3), (2, 0)])),
        ("n = 8;", Problem(8)),
        (".X..\n...X\nX...\n..X.", None),
        ("xQxx\nxxxQ\nQxxx\nxxQx", None),
        (".Q..\n...Q\nQ...\n....", None),
        ("QQ..\n....\n....\n....", None),
        ("n = 4;\nq = [2, 4, 1, 3];", None),
        ("[2, 4, 1, 3]", None),
        ("1 1 1 1", None),
        ("[1, 3, 5, 0, 0, 4]", None),
        ("queen(1,2) queen(2,4) queen(3,1) queen(4,3)", None),
    ],
)
def test_a_problem_is_told_from_a_board(text, problem):
    found = read(text, read_either)
    assert found == problem if problem else isinstance(found, Reading)


def test_a_damaged_problem_is_not_drawn_as_a_board():
    with pytest.raises(InputError, match=r"blocks\[1\]: .* is off a board"):
        read("n = 4\nblocks = [[1,2],[2,5]]", read_either)


def test_answers_keep_values_that_are_off_the_board():
    boards = np.array([[1, 3, 0, 2], [2, 0, 3, 1], [1, 4, 0, 2], [-1, 3, 70000, 2]])
    for base in (0, 1):
        stream = io.BytesIO()
        np.save(stream, boards + base)
        for data in (stream.getvalue(), "\n".join(join(b, base=base) for b in boards), str((boards + base).tolist())):
            reading = read(data, read_answers)
            assert (reading.columns.tolist(), reading.base) == (boards.tolist(), base)
    assert read("1 3 0 2.5\n1 3 0 99999999999999", read_answers).columns.tolist() == [[1, 3, 0, -1]] * 2
    with pytest.raises(InputError, match="line 2: 3 numbers"):
        read("1 3 0 2\n1 3 0", read_answers)


@pytest.mark.parametrize(
    ("text", "board"),
    [
        ("ROW     2 4 1 3\nCOLUMN  2 4 1 3", [0, 1, 2, 3]),
        ("cols = [2, 4, 1, 3]\nrows = [1, 2, 3, 4]", [1, 3, 0, 2]),
        ("r1c2 r2c4 r3c1 r4c3", [1, 3, 0, 2]),
    ],
)
def test_rows_and_columns_go_by_their_names(text, board):
    assert (read(text).columns.tolist(), read(text).notes) == ([board], ())


FACTS = "queen(1,2). queen(2,4). queen(3,1). queen(4,3)."


@pytest.mark.parametrize(
    "text",
    [
        *(f"{size}\n{FACTS}" for size in ("board(5).", "row(1..5).", "row(1) row(2) row(3) row(4) row(5)")),
        *(f"{FACTS}\n{stray}" for stray in ("q(1,1)", "(1,1)", "a1")),
        *(f"{title} 2 4 1 3" for title in ("5 queens:", "5-element Vector{Int64}:\n")),
        *(f"[2,4,1,3]{stray}" for stray in (" 2", ",5")),
        '{"size":5,"queens":[[1,2],[2,4],[3,1],[4,3]]}',
        "q[1]=2\nq[2]=4\nq[3]=1\nq[4]=3\nq [5]=1",
        "queens\t2, 4, 1, 3, \nqueens\t1, ",
        ". Q . .\n. . . Q\nQ . . .\n. . Q .\n\nX . . .\n. X . .\n. . X .\n. . . X",
        "0    1\n1    1\n2    4\n3    2\ndtype: int64",
        "<list> q[1] q[0] q[2] q[3] </list> <values> 1 3 0 2 </values>",
        "<list> q[0] q[1] q[2] q[3] q[4] </list> <values> 1 3 0 2 </values>",
        "\n".join("   ".join([" ".join(map(str, row))] * 5) for row in np.eye(5, dtype=int)[[0, 2, 4, 1, 3]]),
    ],
)
def test_a_solution_with_something_left_over_is_not_called_valid(text):
    with contextlib.suppress(InputError):
        assert not check(read(text)).valid


def test_a_list_with_zeros(tmp_path):
    for text in ("[2,0,0,0]", "[2,4,1,0]"):
        assert read(text, read_either).queens[0].tolist() == [0, 1]
    (tmp_path / "p").write_text("[6,4,7,1,0,2,5,3]")
    with pytest.raises(InputError, match="a column or an empty row"):
        gpuqueens.load_problem(tmp_path / "p")
