"""`load` and `save`: boards between files and 0-based arrays."""

import os
import warnings

import numpy as np
from numpy.typing import ArrayLike

from gpuqueens.check.verdict import as_boards
from gpuqueens.core import memory
from gpuqueens.core.arguments import first_number, path_of
from gpuqueens.core.arrays import Boards, column_type
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.formats.decoding import named
from gpuqueens.formats.exports import exported
from gpuqueens.formats.reading import read_file, require_field
from gpuqueens.formats.streams import open_output
from gpuqueens.formats.writing import BoardWriter, choose_format, misleading_suffix


def load_file(path: str, format: str, base: int | None, field: str | None) -> Boards:
    """`gpuqueens.load`, for a file."""
    reading = read_file(path, format=format, base=None if base is None else first_number(base), field=field)
    with named(path):
        require_field(reading, field)
    if reading.loose is not None:
        raise InputError(
            f"{path}: some row ({reading}) has no queen or several, so this is not one column "
            "a row; `gpuqueens verify` says which"
        )
    kind = column_type(reading.n)
    advice = "map a .npy with numpy.load(path, mmap_mode='r')"
    memory.require_bytes(reading.columns.size * kind().itemsize, f"loading {path}", advice)
    return np.array(reading.columns if reading.many else reading.columns[0], kind, order="C")


def save(path: str | os.PathLike[str], board: ArrayLike, *, format: str | None = None, base: int = 1) -> None:
    """Writes a 0-based board, or a (count, n) array of them. The file appears whole or not at all.

    `format` is list, lines, grid, json, csv or npy; by default the suffix decides. A well-known suffix of
    another kind is refused, and any other name gets a list. Text is numbered from `base`,
    and a .npy always from 0.

    Raises InputError for a bad board or path, and UnavailableError if the disk is full.
    """
    boards, name = as_boards(board, many=True), path_of(path)
    count = len(boards) if boards.ndim == 2 else None
    format = choose_format(name, format)
    with BoardWriter(name, boards.shape[-1], format=format, base=base, count=count, certain=count or 1) as out:
        if doubt := misleading_suffix(name, format):
            warnings.warn(doubt, stacklevel=2)
        out.write(np.atleast_2d(boards).astype(column_type(boards.shape[-1]), copy=False))
        out.commit()


def save_problem(path: str | os.PathLike[str], problem: Problem, *, format: str | None = None) -> None:
    """Writes a problem as JSON, or for another solver as DIMACS, MiniZinc data, ASP facts or a CSPLib file.

    `format` is json, cnf, dzn, lp or param. By default the suffix decides, and a name that promises nothing gets JSON.

    Raises InputError if the format cannot say all of the problem. The other errors are those of `save`.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"problem must be a Problem, not {type(problem).__name__}")
    chunks = exported(problem, name := path_of(path), format)
    with open_output(name) as file:
        for chunk in chunks:
            file.stream.write(chunk)
        file.commit()
