"""Draws a 0-based board, `column[row]`: chequered while its squares can be seen, else as a density map."""

import base64

from numpy.typing import ArrayLike

from gpuqueens.checking import as_boards
from gpuqueens.picture import png, svg, terminal
from gpuqueens.picture.drawing import draw
from gpuqueens.picture.scene import Marks, Scene
from gpuqueens.picture.terminal import Screen
from gpuqueens.problem import Problem

__all__ = ["Marks", "Screen", "marks_of", "mime_bundle", "to_png", "to_svg", "to_text"]


def marks_of(problem: Problem) -> Marks:
    return Marks(problem.queens, problem.blocked, problem.excluded_sums, problem.excluded_differences)


def to_text(board: ArrayLike, marks: Marks | None = None, *, screen: Screen | None = None) -> str:
    """Lines for a terminal, with no final newline. By default they suit stdout: `Screen.of(sys.stdout)`."""
    return terminal.render(Scene.of(as_boards(board), marks), screen or Screen.of())


def to_svg(board: ArrayLike, marks: Marks | None = None) -> str:
    return svg.render(draw(Scene.of(as_boards(board), marks)))


def to_png(board: ArrayLike, marks: Marks | None = None) -> bytes:
    return png.render(draw(Scene.of(as_boards(board), marks)))


def mime_bundle(board: ArrayLike, marks: Marks | None = None) -> dict[str, str]:
    """For `_repr_mimebundle_`. A PNG, since untrusted notebooks and GitHub do not show SVG."""
    return {"image/png": base64.b64encode(to_png(board, marks)).decode()}
