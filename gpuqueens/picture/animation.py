"""The trace of a search: as an animation of the board beside a plot of its conflicts, or as a table."""

import base64
import io
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gpuqueens.core.arguments import path_of
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import tick
from gpuqueens.core.words import counted
from gpuqueens.formats.streams import write_whole
from gpuqueens.formats.suffixes import suffix_of
from gpuqueens.picture import palette, png
from gpuqueens.picture.drawing import MARGIN, Drawing, chequered, queen_shapes
from gpuqueens.picture.scene import Scene
from gpuqueens.search.trace import Step

if TYPE_CHECKING:
    from PIL.Image import Image

_CAPTION, _PLOT_WIDTH, _PLOT_GAP = 30, 300, 24
_SECONDS, _SHORTEST_MS, _LONGEST_MS, _LAST_MS = 20, 40, 800, 3000  # it aims at a length, within limits for one frame
_MOVED = "#f7d774"  # the rows of a swap


def require_trace_name(path: str) -> None:
    if suffix_of(path) not in (".gif", ".csv"):
        raise InputError(f"a trace is saved as .gif or .csv, not as {path}")


class Trace:
    """The steps of a search. A notebook displays it as an animation.

    Attributes:
        steps: for the start of each restart and for each swap, its `restart`, the `rows` that swapped, the `conflicts`
            and the `board`. All count from 0.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = list(steps)

    def __repr__(self) -> str:
        return f"Trace({len(self.steps)} steps)"

    def save(self, path: str | os.PathLike[str], *, base: int = 1) -> None:
        """Writes a .gif, or a .csv whose rows and columns count from `base`."""
        require_trace_name(name := path_of(path))
        write_whole(name, self.contents(name, base))

    def contents(self, name: str, base: int) -> bytes:
        return _gif(self.steps) if suffix_of(name) == ".gif" else _csv(self.steps, base)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        data = base64.b64encode(_gif(self.steps)).decode()
        return {
            "image/gif": data,
            "text/html": f'<img alt="The search, swap by swap" src="data:image/gif;base64,{data}">',
        }


def _csv(steps: Sequence[Step], base: int) -> bytes:
    lines = ["step,restart,event,row,other_row,conflicts,board"]
    for number, step in enumerate(steps):
        rows = ",".join(str(row + base) for row in step.rows) or ","
        board = ",".join(str(column + base) for column in step.board)
        lines.append(f'{number},{step.restart},{"swap" if step.rows else "start"},{rows},{step.conflicts},"[{board}]"')
    return "\n".join([*lines, ""]).encode()


def _gif(steps: Sequence[Step]) -> bytes:
    """A restart's last frame stays twice as long as the others."""
    each = max(_SHORTEST_MS, min(_LONGEST_MS, 1000 * _SECONDS // len(steps))) // 10 * 10
    durations = [*(each if following.rows else 2 * each for following in steps[1:]), _LAST_MS]
    frames, data = _Frames(steps).all(), io.BytesIO()
    next(frames).save(
        data,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=durations if len(steps) > 1 else _LAST_MS,
        loop=0,
        optimize=False,
    )
    return data.getvalue()


class _Frames:
    """The empty board and a queen are drawn smoothly once, and pasted into each frame."""

    def __init__(self, steps: Sequence[Step]) -> None:
        from PIL import Image, ImageFont, ImageOps

        self._steps, n = steps, len(steps[0].board)
        self._cell = cell = min(48, max(6, 384 // n))
        board = png.image_of(chequered(Scene.of_problem(Problem(n)), cell))
        self._side, self._font = n * cell, ImageFont.load_default(15)
        self._left, self._top = board.width + _PLOT_GAP, _CAPTION + MARGIN  # of the plot
        self._height = max(self._side, 160)
        self._paper = Image.new(
            "RGB", (self._left + _PLOT_WIDTH + 20, self._top + self._height + MARGIN), palette.PAPER
        )
        self._paper.paste(board, (0, _CAPTION))
        queen = png.image_of(Drawing(cell, cell, "", list(queen_shapes((0, 0), cell, "#000000"))))
        self._queen = ImageOps.invert(queen.convert("L"))
        self._most = max(1, *(step.conflicts for step in steps))
        self._draw_axes()

    def all(self) -> Iterator["Image"]:
        from PIL import Image

        colours = self._colours()
        for number in range(len(self._steps)):
            tick(number / len(self._steps))
            self._extend_plot(number)
            yield self._frame(number).quantize(palette=colours, dither=Image.Dither.NONE)

    def _colours(self) -> "Image":
        """One palette for all frames: each ink, blended in steps with each ground."""
        from PIL import Image, ImageColor

        inks = np.array(
            [ImageColor.getrgb(each) for each in (palette.QUEEN, palette.ATTACKED, palette.PRESET, palette.TEXT)]
        )
        grounds = np.array([ImageColor.getrgb(each) for each in (palette.PAPER, palette.LIGHT, palette.DARK, _MOVED)])
        shares = np.linspace(0, 1, 8)[:, None, None, None]
        colours = Image.new("P", (1, 1))
        colours.putpalette((inks[:, None] * shares + grounds * (1 - shares)).round().astype(np.uint8).tobytes())
        return colours

    def _point(self, number: int) -> tuple[float, float]:
        across = number / max(1, len(self._steps) - 1)
        return self._left + _PLOT_WIDTH * across, self._top + self._height * (
            1 - self._steps[number].conflicts / self._most
        )

    def _draw_axes(self) -> None:
        from PIL import ImageDraw

        pen, left, top, bottom = ImageDraw.Draw(self._paper), self._left, self._top, self._top + self._height
        pen.line([(left, top), (left, bottom), (left + _PLOT_WIDTH, bottom)], palette.TEXT)
        for place, text, anchor in (
            ((left, top - 15), "conflicts", "lm"),
            ((left - 8, top), str(self._most), "rm"),
            ((left - 8, bottom), "0", "rm"),
            ((left + _PLOT_WIDTH, bottom + 16), counted(len(self._steps) - 1, "step"), "rm"),
        ):
            pen.text(place, text, palette.TEXT, self._font, anchor)

    def _extend_plot(self, number: int) -> None:
        """Each restart has a curve of its own, which begins at a dot."""
        from PIL import ImageDraw

        pen, (x, y) = ImageDraw.Draw(self._paper), self._point(number)
        if self._steps[number].rows:
            pen.line([self._point(number - 1), (x, y)], palette.PRESET, 2)
        else:
            pen.ellipse([x - 2, y - 2, x + 2, y + 2], palette.PRESET)

    def _frame(self, number: int) -> "Image":
        from PIL import ImageDraw

        step, cell, frame = self._steps[number], self._cell, self._paper.copy()
        pen, found = ImageDraw.Draw(frame), Scene.of(np.array(step.board), None).chequers()

        def corner(row: float, column: float) -> tuple[int, int]:
            return round(MARGIN + column * cell), round(self._top + row * cell)

        for row, other in zip(step.rows, step.rows[::-1], strict=True):  # where each queen is, and where it was
            pen.rectangle(
                [corner(row, step.board[row]), corner(row + 1 - 1 / cell, step.board[row] + 1 - 1 / cell)], _MOVED
            )
            was = [corner(row, step.board[other]), corner(row + 1 - 1 / cell, step.board[other] + 1 - 1 / cell)]
            pen.rectangle(was, outline=palette.PRESET, width=max(1, cell // 20))
            pen.line(
                [corner(row + 0.5, step.board[other] + 0.5), corner(row + 0.5, step.board[row] + 0.5)],
                palette.PRESET,
                max(1, cell // 24),
            )
        for a, b, c, d in found.links:
            pen.line([corner(a + 0.5, b + 0.5), corner(c + 0.5, d + 0.5)], palette.ATTACKED, max(1, cell // 20))
        for row, column in enumerate(step.board):
            frame.paste(
                palette.ATTACKED if found.attacked[row, column] else palette.QUEEN, corner(row, column), self._queen
            )
        x, y = self._point(number)
        pen.ellipse([x - 4, y - 4, x + 4, y + 4], palette.ATTACKED if step.conflicts else palette.QUEEN)
        pen.text((MARGIN, _CAPTION - 10), self._caption(number), palette.QUEEN, self._font, "lm")
        return frame

    def _caption(self, number: int) -> str:
        step, is_last = self._steps[number], number + 1 == len(self._steps) or not self._steps[number + 1].rows
        event = f"rows {step.rows[0] + 1} and {step.rows[1] + 1} swap" if step.rows else "a new board"
        ending = ", so it is solved" if not step.conflicts else ", and the search is stuck" if is_last else ""
        attempt = f"Restart {step.restart}" if step.restart else "First attempt"
        return f"{attempt}: {event}. It has {counted(step.conflicts, 'conflict')}{ending}."
