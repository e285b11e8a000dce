"""Draws a 0-based board, `column[row]`: chequered while its squares can be seen, else as a density map."""

import base64

from numpy.typing import ArrayLike

from gpuqueens.check.verdict import as_boards
from gpuqueens.core.problem import Problem
from gpuqueens.picture import png, svg, terminal
from gpuqueens.picture.drawing import draw
from gpuqueens.picture.scene import Scene
from gpuqueens.picture.terminal import Screen

__all__ = ["Screen", "mime_bundle", "to_png", "to_svg", "to_text"]


def to_text(board: ArrayLike, problem: Problem | None = None, *, screen: Screen | None = None) -> str:
    """Lines for a terminal, with no final newline. By default they suit stdout: `Screen.of(sys.stdout)`."""
    return terminal.render(Scene.of(as_boards(board), problem), screen or Screen.of())


def to_svg(board: ArrayLike, problem: Problem | None = None) -> str:
    return svg.render(draw(Scene.of(as_boards(board), problem)))


def to_png(board: ArrayLike, problem: Problem | None = None) -> bytes:
    return png.render(draw(Scene.of(as_boards(board), problem)))


def mime_bundle(board: ArrayLike, problem: Problem | None = None) -> dict[str, str]:
    """For `_repr_mimebundle_`. A PNG, since untrusted notebooks and GitHub do not show SVG."""
    return {"image/png": base64.b64encode(to_png(board, problem)).decode()}
