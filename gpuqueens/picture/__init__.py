"""Draws a 0-based board, `column[row]`: chequered while its squares can be seen, else as a density map."""

import base64
from typing import Any

from numpy.typing import ArrayLike

from gpuqueens.check.verdict import as_boards
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, optional_problem
from gpuqueens.formats.suffixes import suffix_of
from gpuqueens.picture import png, svg, terminal
from gpuqueens.picture.drawing import draw
from gpuqueens.picture.scene import Scene
from gpuqueens.picture.terminal import Screen


def scene_of(subject: ArrayLike | Problem, problem: Problem | None = None) -> Scene:
    """A board under a problem's constraints, or a problem alone."""
    if isinstance(subject, Problem):
        return Scene.of_problem(subject)
    board, problem = as_boards(subject), optional_problem(problem)
    if problem is not None and problem.n != len(board):
        raise InputError(f"the problem has n = {problem.n}, and the board n = {len(board)}")
    return Scene.of(board, problem)


def encode(scene: Scene, name: str) -> bytes:
    """The contents of a picture file of this name: a PNG, unless it ends in .svg."""
    drawing = draw(scene)
    return svg.render(drawing).encode() if suffix_of(name) == ".svg" else png.render(drawing)


class Picture:
    """What `show` returns. A notebook displays it as an image, and a prompt or `print` as text."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def __repr__(self) -> str:
        return terminal.render(self._scene, Screen())

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        # A PNG, since untrusted notebooks and GitHub do not show SVG.
        return {"image/png": base64.b64encode(encode(self._scene, "a.png")).decode()}


def show(board: Any, problem: Problem | None = None) -> Picture:
    """Draws a 0-based board, with attacked queens marked, or a `Problem`, or the board of a `Result`.

    A notebook displays what this returns as an image, and `print` gives it as text. With a `problem`, a
    board is drawn under its constraints. A large board becomes a density map.
    """
    if isinstance(own := getattr(board, "problem", None), Problem):
        board, problem = own if board.board is None else board.board, problem or own
    return Picture(scene_of(board, problem))
