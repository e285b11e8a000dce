"""Files of puzzles: a .npz of two arrays, or JSON lines. Both are 0-based, with -1 in an empty row."""

import io
import json

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError


def json_lines(puzzles: Array, solutions: Array) -> bytes:
    pairs = zip(puzzles.tolist(), solutions.tolist(), strict=True)
    records = ({"n": len(puzzle), "base": 0, "puzzle": puzzle, "solution": solution} for puzzle, solution in pairs)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def npz(puzzles: Array, solutions: Array) -> memoryview:
    archive = io.BytesIO()
    np.savez(archive, puzzles=puzzles, solutions=solutions)
    return archive.getbuffer()


def read_puzzles(path: str, field: str | None = None) -> Array:
    """The puzzles of any file that a problem may come from, as a (count, n) array."""
    from gpuqueens.formats.reading import read_file

    reading = read_file(path, field=field, field_flag="--problem-field", purpose="problem", base=0)
    boards, rows, columns = reading.queens()
    puzzles = np.full((reading.count, reading.n), -1, np.int64)
    puzzles[boards, rows] = columns
    if np.count_nonzero(puzzles >= 0) < len(rows) or np.size(reading.blocked if reading.blocked is not None else ()):
        raise InputError(f"{path}: a puzzle has at most one queen in a row and no blocked square; use --problem")
    return puzzles
