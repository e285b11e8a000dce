"""Grids with numbered or lettered rows and columns, in every cell style, read as the board or problem they show."""

import itertools
import random
import string

import pytest

import gpuqueens
from gpuqueens import InputError, Problem

SOLUTIONS = [[1, 3, 0, 2], [0, 2, 4, 1, 3], [0, 4, 7, 5, 2, 6, 1, 3], [0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9]]
CELLS = {"dots": ".Q", "dashes": "-Q", "bits": "01", "blank": ["", "Q"], "spaces": " Q", "blank and 1": ["", "1"]}
LINES = {"csv": ("{}", ","), "ended": ("{};", ";"), "tsv": ("{}", "\t"), "markdown": ("| {} |", " | ")}
ROWS = {
    "from 1": lambda row: str(row + 1),
    "from 0": lambda row: str(row),
    "ranks": lambda row: str(row + 1),
    "letters": lambda row: string.ascii_uppercase[row],
    "quoted": lambda row: f'"{row + 1}"',
    "worded": lambda row: f"Row {row + 1}",
}
COLUMNS = [None, string.ascii_lowercase, range(1, 99), range(99)]


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "grid").write_text(text)
        return tmp_path / "grid"

    return saved


def drawn(squares, line, rows, columns):
    (form, between), n = LINES[line], len(squares)
    table = [["", *map(str, columns[:n])]] if columns else []
    body = [[ROWS[rows](row), *cells] for row, cells in enumerate(squares)]
    table += body[::-1] if rows == "ranks" else body
    return "".join(form.format(between.join(cells)) + "\n" for cells in table)


@pytest.mark.parametrize("cells", CELLS)
def test_a_labelled_problem_keeps_every_square_in_place(saved, cells):
    rng, (free, queen) = random.Random(cells), CELLS[cells]
    for style in itertools.product(LINES, ROWS, COLUMNS):
        n = rng.choice([4, 5, 8, 11])
        chosen = rng.sample(list(itertools.product(range(n), repeat=2)), 3)
        queens, blocked = chosen[: (cut := rng.randrange(4))], chosen[cut : rng.randint(max(1, cut), 3)]
        marks = dict.fromkeys(queens, queen if free else "Q") | dict.fromkeys(blocked, "x")
        text = drawn([[marks.get((row, column), free) for column in range(n)] for row in range(n)], *style)
        assert gpuqueens.load_problem(saved(text)) == Problem(n, queens=queens, blocked=blocked), text


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cells", CELLS)
def test_a_labelled_board_is_read_or_refused(saved, cells):
    rng, read = random.Random(cells), 0
    for style in (styles := list(itertools.product(LINES, ROWS, COLUMNS))):
        solution = rng.choice(SOLUTIONS)
        n = len(solution)
        for board in (solution, rng.choices(range(n), k=n), [n - 1] * n):
            text = drawn([[CELLS[cells][column == at] for column in range(n)] for at in board], *style)
            try:
                assert gpuqueens.load(saved(text)).tolist() == board, text
                read += board is solution
            except InputError:
                assert cells == "bits", text  # a header of numbers above a matrix may be a board itself
    assert read > 0.8 * len(styles)


@pytest.mark.parametrize(
    "text",
    [
        "0 0 1 0 4\n1 0 0 0 3\n0 0 0 1 2\n0 1 0 0 1",
        "1 0 1 0 0 1\n2 0 0 0 1 2\n3 1 0 0 0 3\n4 0 0 1 0 4",
        ";1;2;3;4\nZeile 1;.;Q;.;.\nZeile 2;.;.;.;Q\nZeile 3;Q;.;.;.\nZeile 4;.;.;Q;.",
    ],
)
def test_labels_on_either_side_and_in_any_words(saved, text):
    assert gpuqueens.load(saved(text)).tolist() == SOLUTIONS[0]


@pytest.mark.parametrize("cells", CELLS)
@pytest.mark.parametrize("heading", ["{letter}", "{number}", "col{number}"])
def test_labels_say_where_a_square_is(saved, cells, heading):
    rng = random.Random(cells + heading)
    for board in SOLUTIONS * 5:
        n = len(board)
        rows, columns = rng.sample(range(n), n), rng.sample(range(n), n)
        table = [["", *(heading.format(letter=chr(97 + at), number=at + 1) for at in columns)]]
        table += [[str(row + 1), *(CELLS[cells][board[row] == at] for at in columns)] for row in rows]
        text = "\n".join(map(",".join, table))
        assert gpuqueens.load(saved(text)).tolist() == board, text
        assert gpuqueens.load_problem(saved(text)) == Problem(n, queens=list(enumerate(board))), text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,c,d,e\n,Q,,,\n,,,,\n,,,,\n,,x,,\n", "line 1: 5 columns are labelled, but the grid has 4 rows"),
        ("|||Q\n|||\n|||Q\nQ|x||\n", "line 2: this row has 2 squares"),
    ],
)
def test_a_problem_never_shrinks_to_fit(saved, text, words):
    with pytest.raises(InputError, match=words):
        gpuqueens.load_problem(saved(text))
