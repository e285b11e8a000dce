"""What the complete search asks of a back end."""

from collections.abc import Callable

from gpuqueens.core.arrays import Array
from gpuqueens.method.branching import Stacks, Round, Tables

Brancher = Callable[[Tables, Stacks, Array, int, int], Round]
"""Plays a round: these lanes each make so many steps, and stop early at so many solutions unless that is 0."""
