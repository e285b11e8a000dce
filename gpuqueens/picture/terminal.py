"""A scene as lines of text that fit a terminal."""

import contextlib
import os
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, TextIO

import numpy as np
from rich.console import Console
from rich.style import Style

from gpuqueens.core.arrays import Array
from gpuqueens.picture import palette
from gpuqueens.picture.scene import Chequers, Scene

# From the 256-colour palette, which more terminals have than true colour.
_LIGHT, _DARK, _BLOCKED, _EXCLUDED = 254, 151, 243, 172
_QUEEN, _ATTACKED, _PRESET, _WHITE = 16, 160, 26, 231
_RAMP = (17, 18, 19, 25, 31, 37, 73, 79, 115, 151, 187, 229)
_ASCII_RAMP = " .:-=+*#%@"
_SPARE_LINES = 4  # for the captions and the prompt


@dataclass(frozen=True)
class Screen:
    """What a terminal can show."""

    width: int = 80
    height: int | None = None  # None for a pipe or a file
    colour: bool = False
    unicode: bool = False

    @classmethod
    def of(cls, stream: TextIO | None = None) -> Self:
        """A stream's window, by default stdout's. Honours NO_COLOR, FORCE_COLOR, COLUMNS and LINES."""
        console, environment = Console(file=stream or sys.stdout), os.environ
        colour = console.color_system is not None and not console.no_color
        # Python writes UTF-8 in the C locale too, where the terminal may not expect it.
        unicode = console.encoding.startswith("utf") and environment.get("LC_ALL") not in ("C", "POSIX")
        width, height = 80, 24  # rich would take the window of stdin or stderr for a pipe
        with contextlib.suppress(OSError, ValueError):
            size = os.get_terminal_size(console.file.fileno())
            width, height = size.columns or width, size.lines or height
        width, height = (
            int(given) if (given := environment.get(name, "")).isdecimal() and int(given) else found
            for name, found in (("COLUMNS", width), ("LINES", height))
        )
        return cls(width, height if console.file.isatty() else None, colour, unicode)


def render(scene: Scene, screen: Screen) -> str:
    """Takes the largest squares that fit. With no colour, a board may be taller than the window."""
    n = scene.n
    room = n if screen.height is None else max(4, screen.height - _SPARE_LINES)
    gutter = len(str(n)) + 1
    fancy = screen.colour and screen.unicode
    if scene.chequered and gutter + 2 * n <= screen.width and (n <= room or not fancy):
        lines = _squares(scene, screen, 3 if screen.colour and gutter + 3 * n <= screen.width else 2)
    elif scene.chequered and n <= min(screen.width, 2 * room) and fancy:
        lines = _pixels(scene, screen)
    elif scene.chequered and n <= screen.width and not fancy:
        lines = _characters(scene, screen)
    else:
        lines = _density(scene, screen)
    return "\n".join(lines)


def _paint(text: str, ink: int, ground: int | None) -> str:
    return Style.parse(f"color({ink})" + ("" if ground is None else f" on color({ground})")).render(text)


def _grounds(chequers: Chequers) -> Array:
    grounds = np.where(np.indices(chequers.queen.shape).sum(axis=0) % 2, _DARK, _LIGHT)
    grounds[chequers.blocked] = _BLOCKED
    return grounds


def _symbols(chequers: Chequers) -> Array:
    """One ASCII character for each square, as if it had no queen."""
    symbols = np.where(np.indices(chequers.queen.shape).sum(axis=0) % 2, ":", ".")
    symbols[chequers.on_sum] = "/"
    symbols[chequers.on_difference] = "\\"
    symbols[chequers.on_sum & chequers.on_difference] = "x"
    symbols[chequers.blocked] = "#"
    symbols[chequers.preset] = "@"
    return symbols


def _legend(chequers: Chequers, screen: Screen, attacked: str, preset: str, blocked: str, excluded: str) -> list[str]:
    entries = [
        (chequers.attacked, f"{attacked} attacked"),
        (chequers.preset, f"{preset} preset"),
        (chequers.blocked, f"{blocked} blocked"),
        (chequers.on_sum | chequers.on_difference, f"{excluded} excluded"),
    ]
    return textwrap.wrap(", ".join(text for mask, text in entries if mask.any()), screen.width)


def _squares(scene: Scene, screen: Screen, cell: int) -> Iterator[str]:
    n, reading, chequers = scene.n, scene.reading, scene.chequers()
    gutter, pad = len(str(n)) + 1, " " * (cell - 2)
    grounds, symbols = _grounds(chequers), _symbols(chequers)
    names = [reading.column(column) for column in range(n)]
    step = 1 if len(names[-1]) < cell else 5
    header = " " * (gutter + len(pad))
    for column, name in enumerate(names):
        if (column + reading.base) % step == 0 and gutter + len(pad) + cell * column + len(name) <= screen.width:
            header = header.ljust(gutter + len(pad) + cell * column) + name
    yield header
    queen = "♛" if screen.colour and screen.unicode else "Q"
    for row in range(n):
        line = f"{reading.row(row):>{gutter - 1}} "
        for column in range(n):
            at = row, column
            text, ink, ground = f"{symbols[at]} ", _PRESET if chequers.preset[at] else _EXCLUDED, grounds[at]
            if chequers.attacked[at]:
                text, ink, ground = queen + "!", _WHITE, _ATTACKED
            elif chequers.queen[at]:
                text, ink = (queen + "@", _PRESET) if chequers.preset[at] else (queen + " ", _QUEEN)
            if screen.colour:  # which says all that these characters would
                text = _paint(pad + ("  " if text[0] in ".:#" else text[0] + " "), ink, ground)
            line += text
        yield line if screen.colour else line.rstrip()
    words = ("red:", "blue:", "grey:") if screen.colour else ("Q!", "@", "#")
    yield from _legend(chequers, screen, *words, "/ \\ x")


def _characters(scene: Scene, screen: Screen) -> Iterator[str]:
    """One character a square, so an attacked queen is a lower-case q."""
    chequers = scene.chequers()
    symbols = _symbols(chequers)
    symbols[symbols == ":"] = "."
    symbols[chequers.queen] = "Q"
    symbols[chequers.queen & chequers.preset] = "P"
    symbols[chequers.attacked] = "q"
    yield from map("".join, symbols)
    yield from _legend(chequers, screen, "q is", "P @", "#", "/ \\ x")


def _half_blocks(colours: Array) -> Iterator[str]:
    """Two square pixels a character."""
    for top in range(0, len(colours) - 1, 2):
        yield ("".join(_paint("▀", *pair) for pair in zip(colours[top], colours[top + 1], strict=True)))
    if len(colours) % 2:
        yield "".join(_paint("▀", colour, None) for colour in colours[-1])


def _pixels(scene: Scene, screen: Screen) -> Iterator[str]:
    chequers = scene.chequers()
    colours = _grounds(chequers)
    colours[(chequers.on_sum | chequers.on_difference) & ~chequers.blocked] = _EXCLUDED
    colours[chequers.queen] = _QUEEN
    colours[chequers.preset] = _PRESET
    colours[chequers.attacked] = _ATTACKED
    yield from _half_blocks(colours)
    yield from _legend(chequers, screen, "red:", "blue:", "grey:", "orange:")


def map_side(screen: Screen) -> int:
    """The most cells along a density map that fits."""
    room = screen.width if screen.height is None else max(2, screen.height - _SPARE_LINES - 2)
    return min(screen.width, 2 * room) if screen.colour and screen.unicode else min(screen.width // 2 - 1, room)


def _density(scene: Scene, screen: Screen) -> Iterator[str]:
    fancy = screen.colour and screen.unicode
    counts = scene.density(map_side(screen))
    ramp = np.array(_RAMP if fancy else list(_ASCII_RAMP))
    shades = ramp[(palette.fractions(counts) * (len(ramp) - 1)).round().astype(int)]
    if fancy:
        picture = list(_half_blocks(shades))
        scale = "".join(_paint(" ", colour, colour) for colour in _RAMP)
    else:
        picture = ["|" + "".join(shade * 2 for shade in row) + "|" for row in shades]
        scale = f"[{_ASCII_RAMP}]"
    caption = textwrap.wrap(f"{scene.title()}; {scene.density_caption(len(counts))}:", screen.width)
    yield from [*picture, *caption, f"{scene.density_label(counts.min())} {scale} {scene.density_label(counts.max())}"]
