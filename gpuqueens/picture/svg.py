"""A drawing as SVG."""

import base64
from html import escape

from gpuqueens.picture import palette, png
from gpuqueens.picture.drawing import Chequerboard, Disc, Drawing, Label, Line, Point, Polygon, Raster, Shape


def render(drawing: Drawing) -> str:
    width, height, title, shapes = drawing
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" '
            'font-family="Helvetica, Arial, sans-serif">',
            f"<title>Queens, {escape(title)}</title>",
            f'<rect width="{width}" height="{height}" fill="{palette.PAPER}"/>',
            *map(_element, shapes),
            "</svg>\n",
        ]
    )


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)


def _element(shape: Shape) -> str:
    match shape:
        case Polygon(points, colour):
            return f'<polygon points="{_points(points)}" fill="{colour}"/>'
        case Disc((x, y), radius, colour):
            return f'<circle cx="{x:g}" cy="{y:g}" r="{radius:g}" fill="{colour}"/>'
        case Line(points, stroke, colour):
            pen = f'stroke="{colour}" stroke-width="{stroke:g}"'
            return f'<polyline points="{_points(points)}" fill="none" {pen}/>'
        case Label((x, y), text, size, anchor):
            return (
                f'<text x="{x:g}" y="{y + 0.35 * size:g}" font-size="{size}" text-anchor="{anchor}" '
                f'fill="{palette.TEXT}">{escape(text)}</text>'
            )
        case Chequerboard((x, y), n, cell):
            # Where an odd row and an odd column cross, the even-odd rule leaves the square light.
            size = n * cell
            stripes = "".join(
                f"M{x + at} {y}h{cell}v{size}h-{cell}zM{x} {y + at}v{cell}h{size}v-{cell}z"
                for at in range(cell, size, 2 * cell)
            )
            return (
                f'<rect x="{x}" y="{y}" width="{size}" height="{size}" fill="{palette.LIGHT}"/>\n'
                f'<path d="{stripes}" fill="{palette.DARK}" fill-rule="evenodd"/>'
            )
        case Raster((x, y), (width, height), _):
            # Enlarged beforehand, since viewers smooth a small image whatever it asks for.
            data = base64.b64encode(png.encode(png.enlarge(shape, 1))).decode()
            return (
                f'<image x="{x}" y="{y}" width="{width}" height="{height}" xlink:href="data:image/png;base64,{data}"/>'
            )
