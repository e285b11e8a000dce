"""Pictures show the right squares, fit their window, and stay small for a huge board."""

import base64
import io
import re
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

import gpuqueens
from gpuqueens.cli import run
from gpuqueens.core.problem import Problem
from gpuqueens.formats.reading import read_stream
from gpuqueens.picture import encode, palette, scene_of, show, terminal
from gpuqueens.picture.scene import Scene
from gpuqueens.picture.terminal import Screen

SOLUTION = [1, 3, 0, 2]
PROBLEM = Problem(4, queens=[(0, 1)], blocked=[(2, 2)], excluded_sums=[4], excluded_differences=[-2])


def to_text(board, problem=None, *, screen):
    return terminal.render(scene_of(board, problem), screen)


def to_svg(board):
    return encode(scene_of(board), "a.svg").decode()


def test_plain_text():
    assert to_text([1, 3, 0, 3], screen=Screen()).splitlines() == [
        "  1 2 3 4",
        "1 . Q . :",
        "2 : . : Q!",
        "3 Q : . :",
        "4 : . : Q!",
        "Q! attacked",
    ]
    assert to_text(SOLUTION, PROBLEM, screen=Screen()).splitlines()[1:5] == [
        "1 . Q@\\ :",
        "2 : . : Q!",
        "3 Q : # :",
        "4 : / Q .",
    ]


@pytest.mark.parametrize(
    ("problem", "rows"),
    [
        (Problem(4), []),
        (Problem(4, queens=np.array([[0, 1], [2, 3]])), [2]),
        (Problem(4, blocked=np.array([[3, 2], [0, 0]])), [3]),
        (Problem(4, excluded_sums=np.array([2])), [2]),
        (Problem(4, excluded_differences=np.array([-1, 3])), [0]),
    ],
)
def test_a_broken_constraint_marks_its_queen(problem, rows):
    assert np.nonzero(Scene.of(np.array(SOLUTION), problem).chequers().attacked)[0].tolist() == rows


@pytest.mark.parametrize("n", [1, 4, 8, 12, 30, 60])
def test_plain_text_reads_back(n):
    board = np.random.default_rng(n).permutation(n)
    text = to_text(board, screen=Screen())
    assert read_stream(io.BytesIO(text.encode()), "").columns.tolist() == [board.tolist()]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("unicode", [False, True])
def test_text_fits_the_window(colour, unicode):
    for width, height in ((80, 24), (41, 50), (200, 60)):
        for n in (1, 8, 19, 20, 21, 26, 39, 41, 80, 81, 113, 301, 5000):
            text = to_text(np.arange(n), screen=Screen(width, height, colour, unicode))
            lines = re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()
            assert max(map(len, lines)) <= width
            assert len(lines) < height or (n <= width and not (colour and unicode))
            assert ("\x1b" in text) <= colour
            assert text.isascii() or (colour and unicode)


def test_the_screen_follows_the_environment(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    for name in ("NO_COLOR", "FORCE_COLOR", "LC_ALL", "TERM", "LINES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "50")
    assert Screen.of(Terminal(io.BytesIO(), "utf-8")) == Screen(50, 24, True, True)
    assert Screen.of(io.TextIOWrapper(io.BytesIO(), "utf-8")) == Screen(50, None, False, True)
    monkeypatch.setenv("NO_COLOR", "1")
    assert Screen.of(Terminal(io.BytesIO(), "ascii")) == Screen(50, 24, False, False)


def test_png_squares_have_their_colours():
    image = Image.open(io.BytesIO(base64.b64decode(show(SOLUTION, PROBLEM)._repr_mimebundle_()["image/png"])))
    margin = (image.width - 4 * 64) // 2
    expected = {
        (0, 1): palette.PRESET,
        (1, 3): palette.ATTACKED,
        (2, 0): palette.QUEEN,
        (2, 2): palette.BLOCKED,
        (0, 0): palette.LIGHT,
        (1, 0): palette.DARK,
    }
    for (row, column), colour in expected.items():
        assert image.getpixel((margin + 64 * column + 32, margin + 64 * row + 40)) == ImageColor.getrgb(colour)


def test_svg_joins_neighbouring_attackers():
    for board, links in ((SOLUTION, 0), ([0, 1, 2, 3], 3), ([1, 3, 0, 3], 1)):
        elements = ElementTree.fromstring(to_svg(board)).iter()
        assert sum(element.get("stroke") == palette.ATTACKED for element in elements) == links


def test_density_counts_every_queen_in_its_cell():
    n = 100_003
    board = np.random.default_rng(7).permutation(n)
    expected = np.zeros((16, 16), int)
    np.add.at(expected, (np.arange(n) * 16 // n, board * 16 // n), 1)
    assert np.array_equal(Scene.of(board, None).density(16), expected)


def test_a_large_board_is_a_density_map_in_bounded_memory():
    board = np.arange(128 * 50_000, dtype=np.uint32)
    assert Image.open(io.BytesIO(encode(scene_of(board[:301]), "a.png"))).format == "PNG"
    tracemalloc.start()
    picture = to_svg(board)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    labels = [element.text for element in ElementTree.fromstring(picture).iter()]
    assert {"0", "50,000", "queens in each cell of 50,000 x 50,000 squares"} <= set(labels)
    assert peak < 4_000_000


def test_the_mean_density_of_many_boards(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    boards = np.concatenate(list(gpuqueens.solve_many(10, 300, output="parts/")))
    gpuqueens.save("boards.txt", boards)
    squares = np.eye(10)[boards].mean(axis=0) * 10
    assert run(["show", "parts", "--average", "-o", "a.npy"]) == 0
    assert np.load("a.npy") == pytest.approx(squares)
    assert run(["show", "boards.txt", "--average", "--cells", "3", "-o", "a.csv"]) == 0
    bands = slice(0, 4), slice(4, 7), slice(7, 10)
    expected = [[squares[rows, columns].mean() for columns in bands] for rows in bands]
    assert np.loadtxt("a.csv", delimiter=",") == pytest.approx(np.array(expected), abs=1e-6)
    assert run(["show", "parts", "--average"]) == run(["show", "parts", "--average", "-o", "a.png"]) == 0
    assert "the mean of 300 boards" in capsys.readouterr().out
    assert run(["show", "parts", "-o", "a.csv"]) == run(["show", "parts", "--average", "--cells", "11"]) == 2


def test_a_problem_file_is_drawn_as_a_problem(tmp_path, capsys):
    for text in (
        "letting n = 4\nletting init = [[0, 1]]\nletting blocks = [[2, 1]]",
        ". Q . .\nx . . .\n. . . .\n. . . .",
    ):
        (tmp_path / "p").write_text(text)
        assert run(["show", str(tmp_path / "p")]) == 0
        assert capsys.readouterr().out.splitlines()[1:3] == ["1 . Q@. :", "2 # . : ."]
