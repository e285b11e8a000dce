"""Files of puzzles: a .npz of two arrays, or JSON lines. Both are 0-based, with -1 in an empty row."""

import io
import json
import zipfile

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.decoding import decode, named


def json_lines(puzzles: Array, solutions: Array) -> bytes:
    pairs = zip(puzzles.tolist(), solutions.tolist(), strict=True)
    records = ({"n": len(puzzle), "base": 0, "puzzle": puzzle, "solution": solution} for puzzle, solution in pairs)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def npz(puzzles: Array, solutions: Array) -> memoryview:
    archive = io.BytesIO()
    np.savez(archive, puzzles=puzzles, solutions=solutions)
    return archive.getbuffer()


def read_puzzles(path: str) -> Array:
    """Those of either form, or of a bare .npy. `check.scores` checks their values."""
    with named(path), open(path, "rb") as file:
        data = file.read()
        return _from_numpy(data) if data.startswith((b"PK", b"\x93NUMPY")) else _from_lines(decode(data))


def _from_numpy(data: bytes) -> Array:
    try:
        loaded = np.load(io.BytesIO(data))
        puzzles: Array = loaded if isinstance(loaded, np.ndarray) else loaded["puzzles"]
    except KeyError:
        raise InputError(f"the archive has no array `puzzles`, only: {', '.join(loaded.files)}") from None
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not a whole array of numbers: {error}") from None
    return puzzles


def _from_lines(text: str) -> Array:
    puzzles: list[list[int]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(
                line, parse_float=lambda text: int(value) if (value := float(text)).is_integer() else value
            )
            puzzle, base = record["puzzle"], record.get("base", 0)
            sound = base == 0 and all(type(column) is int and abs(column) < 2**31 for column in puzzle)
        except (ValueError, TypeError, KeyError, RecursionError):
            sound = False
        if not sound or not isinstance(puzzle, list):
            raise InputError(f'line {number}: expected an object such as {{"puzzle": [1, -1, -1, 2]}}, 0-based')
        if puzzles and len(puzzle) != len(puzzles[0]):
            raise InputError(f"line {number}: this puzzle has {len(puzzle)} rows, and the first has {len(puzzles[0])}")
        puzzles.append(puzzle)
    if not puzzles:
        raise InputError("the file is empty")
    return np.array(puzzles)
