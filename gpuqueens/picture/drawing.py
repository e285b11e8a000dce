"""Lays a scene out as plain shapes, so that the SVG and the PNG are the same picture."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.picture import palette
from gpuqueens.picture.scene import MOST_CELLS, Chequers, Scene

Point = tuple[float, float]


class Polygon(NamedTuple):
    points: list[Point]
    colour: str


class Disc(NamedTuple):
    centre: Point
    radius: float
    colour: str


class Line(NamedTuple):
    points: list[Point]
    width: float
    colour: str


class Label(NamedTuple):
    at: Point  # vertically, the middle
    text: str
    size: int
    anchor: Literal["start", "middle", "end"]


class Chequerboard(NamedTuple):
    corner: tuple[int, int]
    n: int
    cell: int


class Raster(NamedTuple):
    corner: tuple[int, int]
    size: tuple[int, int]
    pixels: Array  # (height, width, 3) bytes, enlarged without smoothing


Shape = Polygon | Disc | Line | Label | Chequerboard | Raster


class Drawing(NamedTuple):
    width: int
    height: int
    title: str
    shapes: list[Shape]


MARGIN = 36
# A crown in a square of 100: its points, their tips' pearls, and its base.
_TIPS = [(15, 33), (31, 22), (50, 17), (69, 22), (85, 33)]
_DIPS = [(34, 54), (44, 50), (56, 50), (66, 54)]
_CROWN = [
    (27, 71),
    *(point for pair in zip(_TIPS, _DIPS, strict=False) for point in pair),
    _TIPS[-1],
    (73, 71),
]
_BASE = [(27, 74.5), (73, 74.5), (77, 82), (77, 85), (23, 85), (23, 82)]


def draw(scene: Scene) -> Drawing:
    return chequered(scene) if scene.chequered else _density(scene)


def _frame(left: float, top: float, right: float, bottom: float, width: float, colour: str) -> Line:
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return Line([*corners, *corners[:2]], width, colour)


def chequered(scene: Scene, cell: int | None = None) -> Drawing:
    n, chequers = scene.n, scene.chequers()
    cell = cell or min(64, max(4, (560 if n <= 24 else 900) // n))
    end = MARGIN + n * cell

    def at(row: float, column: float) -> Point:
        return MARGIN + column * cell, MARGIN + row * cell

    shapes: list[Shape] = [Chequerboard((MARGIN, MARGIN), n, cell)]
    for row, column in np.argwhere(chequers.blocked).tolist():
        corners = [at(row, column), at(row, column + 1), at(row + 1, column + 1), at(row + 1, column)]
        shapes.append(Polygon(corners, palette.BLOCKED))
    thin = max(1, cell / 22)
    for row, column in _line_starts(chequers.on_difference):
        length = n - max(row, column)
        shapes.append(Line([at(row, column), at(row + length, column + length)], thin, palette.EXCLUDED))
    for row, mirrored in _line_starts(chequers.on_sum[:, ::-1]):
        length, column = n - max(row, mirrored), n - mirrored
        shapes.append(Line([at(row, column), at(row + length, column - length)], thin, palette.EXCLUDED))
    for row, column in np.argwhere(chequers.preset).tolist():
        corners_at = (*at(row + 0.05, column + 0.05), *at(row + 0.95, column + 0.95))
        shapes.append(_frame(*corners_at, thin, palette.PRESET))
    for a, b, c, d in chequers.links:
        shapes.append(Line([at(a + 0.5, b + 0.5), at(c + 0.5, d + 0.5)], thin, palette.ATTACKED))
    for row, column in np.argwhere(chequers.queen).tolist():
        shapes += queen_shapes(at(row, column), cell, queen_colour(chequers, row, column))
    shapes.append(_frame(MARGIN - 1, MARGIN - 1, end + 1, end + 1, 2, palette.QUEEN))
    step = next(step for step in (1, 2, 5, 10, 20) if step * cell >= 22)
    for index in range(n):
        middle = MARGIN + (index + 0.5) * cell
        if (index + scene.reading.base) % step == 0:
            shapes.append(Label((middle, MARGIN - 15), scene.reading.column(index), 13, "middle"))
            shapes.append(Label((MARGIN - 9, middle), str(scene.reading.row(index)), 13, "end"))
    return Drawing(end + MARGIN, end + MARGIN, scene.title(), shapes)


def _line_starts(mask: Array) -> list[tuple[int, int]]:
    """The marked squares on the top and left edges."""
    top = [(0, column) for column in np.flatnonzero(mask[0]).tolist()]
    return top + [(row, 0) for row in np.flatnonzero(mask[:, 0]).tolist() if row]


def queen_colour(chequers: Chequers, row: int, column: int) -> str:
    if chequers.attacked[row, column]:
        return palette.ATTACKED
    return palette.PRESET if chequers.preset[row, column] else palette.QUEEN


def queen_shapes(corner: Point, cell: int, colour: str) -> Iterator[Shape]:
    def place(x: float, y: float) -> Point:
        return corner[0] + x * cell / 100, corner[1] + y * cell / 100

    if cell < 16:  # too small for a crown
        yield Disc(place(50, 50), max(3, 0.45 * cell), colour)
        return
    for outline in (_CROWN, _BASE):
        yield Polygon([place(*point) for point in outline], colour)
    for tip in _TIPS:
        yield Disc(place(*tip), 0.052 * cell, colour)


def _density(scene: Scene) -> Drawing:
    counts = scene.density(MOST_CELLS)
    side = len(counts)
    size = 640 // side * side
    low, high = float(counts.min()), float(counts.max())
    top, bar = 2 * MARGIN, MARGIN + size + 20
    first, last = scene.reading.base, scene.n - 1 + scene.reading.base
    shapes: list[Shape] = [
        Label((MARGIN, 24), scene.title(), 18, "start"),
        Label((MARGIN, 50), scene.density_caption(side), 14, "start"),
        Raster((MARGIN, top), (size, size), palette.shades(palette.fractions(counts))),
        Raster((bar, top), (16, size), palette.shades(np.linspace(1, 0, 128)[:, None] * (high > low))),
        Label((MARGIN, top + size + 16), f"column {first}", 13, "start"),
        Label((MARGIN + size, top + size + 16), f"{last:,}", 13, "end"),
    ]
    marks = np.linspace(low, high, 5)
    for count in sorted(set((marks.round() if scene.mean is None else marks).tolist())):
        y = top + size - size * (count - low) / (high - low or 1)
        shapes.append(Line([(bar + 16, y), (bar + 21, y)], 1, palette.TEXT))
        shapes.append(Label((bar + 25, y), scene.density_label(count), 13, "start"))
    return Drawing(bar + 45 + 8 * len(scene.density_label(high)), top + size + MARGIN, scene.title(), shapes)
