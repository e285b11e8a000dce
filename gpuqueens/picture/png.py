"""A drawing as PNG, through Pillow, which is imported only when it is needed."""

import io
from typing import TYPE_CHECKING

import numpy as np

from gpuqueens.picture import palette
from gpuqueens.picture.drawing import Chequerboard, Disc, Drawing, Label, Line, Point, Polygon, Raster

if TYPE_CHECKING:
    from PIL.Image import Image

_SCALE = 3  # Pillow does not smooth edges, so the picture is drawn large and reduced
_ANCHORS = {"start": "lm", "middle": "mm", "end": "rm"}


def encode(image: "Image") -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG")
    return data.getvalue()


def enlarge(raster: Raster, scale: int) -> "Image":
    from PIL import Image

    width, height = raster.size
    return Image.fromarray(raster.pixels).resize((width * scale, height * scale), Image.Resampling.NEAREST)


def render(drawing: Drawing) -> bytes:
    return encode(image_of(drawing))


def image_of(drawing: Drawing) -> "Image":
    from PIL import Image, ImageColor, ImageDraw, ImageFont

    image = Image.new("RGB", (drawing.width * _SCALE, drawing.height * _SCALE), palette.PAPER)
    pen = ImageDraw.Draw(image)

    def scaled(*points: Point) -> list[Point]:
        return [(x * _SCALE, y * _SCALE) for x, y in points]

    def paste(raster: Raster) -> None:
        image.paste(enlarge(raster, _SCALE), (raster.corner[0] * _SCALE, raster.corner[1] * _SCALE))

    for shape in drawing.shapes:
        match shape:
            case Polygon(points, colour):
                pen.polygon(scaled(*points), colour)
            case Disc((x, y), radius, colour):
                pen.ellipse(scaled((x - radius, y - radius), (x + radius, y + radius)), colour)
            case Line(points, width, colour):
                pen.line(scaled(*points), colour, round(width * _SCALE), "curve")
            case Label(at, text, size, anchor):
                font = ImageFont.load_default(size * _SCALE)
                pen.text(scaled(at)[0], text, palette.TEXT, font, _ANCHORS[anchor])
            case Chequerboard(corner, n, cell):
                colours = np.array([ImageColor.getrgb(palette.LIGHT), ImageColor.getrgb(palette.DARK)], np.uint8)
                paste(Raster(corner, (n * cell, n * cell), colours[np.indices((n, n)).sum(axis=0) % 2]))
            case Raster():
                paste(shape)
    return image.reduce(_SCALE)
