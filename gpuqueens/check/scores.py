"""Scores many boards at once, each against its own puzzle."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.check.conflicts import KINDS, queens_on_lines
from gpuqueens.check.foreign import on_host
from gpuqueens.core.arrays import Array, first_where, slices
from gpuqueens.core.errors import InputError

_CHUNK = 1 << 15  # queens at a time


class Scores(NamedTuple):
    """What `verify_many` found: an entry for each board."""

    valid: Array
    """Whether it is a solution, and completes its puzzle."""
    conflicts: Array
    """Its attacking pairs. A queen off the board attacks none."""
    breaches: Array
    """The preset queens of its puzzle that it lacks."""

    def __bool__(self) -> bool:
        """True only if every board is valid."""
        return bool(self.valid.all())


def verify_many(boards: ArrayLike, puzzles: Any = None) -> Scores:
    """Scores a (K, n) array of 0-based boards. A value off the board makes just that board invalid.

    `puzzles` is a (K, n) array as `generate` makes it, with -1 in an empty row, or one such puzzle for all boards.

    >>> verify_many([[1, 3, 0, 2], [1, 3, 0, 9]]).valid.tolist()
    [True, False]
    """
    answers = _table("boards", boards, 2)
    count, n = answers.shape
    presets = np.broadcast_to(-1, (count, n)) if puzzles is None else _presets(puzzles, count, n)
    whole, (conflicts, lacking) = np.empty(count, bool), np.zeros((2, count), np.int64)
    for chunk in slices(count, max(1, _CHUNK // n)):
        values = answers[chunk]
        inside = (values >= 0) & (values < n)
        if values.dtype.kind == "f":
            inside &= values == np.floor(values)
        columns = np.where(inside, values, 0).astype(np.int64)
        for kind in KINDS[1:]:
            crowds = queens_on_lines(kind, columns, inside)
            conflicts[chunk] += (crowds * (crowds - 1)).sum(axis=1) // 2
        whole[chunk] = inside.all(axis=1)
        lacking[chunk] = ((presets[chunk] >= 0) & (presets[chunk] != values)).sum(axis=1)
    return Scores(whole & (conflicts == 0) & (lacking == 0), conflicts, lacking)


def _table(name: str, given: Any, *dimensions: int) -> Array:
    try:
        values = np.asarray(on_host(given))
        if values.dtype == object:  # a number of more than 64 bits makes it so
            values = np.clip(values, -2, 2**53).astype(float)
    except (ValueError, TypeError):
        raise InputError(f"{name} must be a (K, n) array of numbers, with n numbers for every board") from None
    if (
        values.ndim not in dimensions
        or values.dtype.kind not in "iuf"
        or not values.shape[-1]
        or np.ma.is_masked(given)
    ):
        raise InputError(f"{name} must be a (K, n) array of numbers, not {values.dtype} of shape {values.shape}")
    return values


def _presets(puzzles: Any, count: int, n: int) -> Array:
    values = _table("puzzles", getattr(puzzles, "puzzles", puzzles), 1, 2)
    if values.shape not in ((n,), (1, n), (count, n)):
        raise InputError(f"the boards have the shape {(count, n)}, and the puzzles {values.shape}")

    def wrong(chunk: Array) -> Array:
        outside: Array = (chunk < -1) | (chunk >= n) | (chunk != np.floor(chunk))
        return outside

    if wrong(values).any():
        index = first_where(values, wrong)
        raise InputError(
            f"puzzle {index // n} has {values.flat[index]} in row {index % n}; use 0 to {n - 1}, or -1 for an empty row"
        )
    return np.broadcast_to(values, (count, n))
