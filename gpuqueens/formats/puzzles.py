"""The records of a data set of puzzles. docs/datasets.md describes them, and they are a promise."""

from typing import Any, NamedTuple

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem

_MOST_DRAWN = 40  # a prompt lists the presets of a larger board


class PuzzleSet(NamedTuple):
    """Some puzzles, as arrays with an entry for each. An empty row or an unknown number is -1."""

    puzzles: Array
    solutions: Array
    completions: Array
    difficulty: Array
    ids: list[str]
    splits: list[str] | None = None
    prompts: list[str] | None = None
    problems: list[Problem] | None = None  # only of the random families, whose puzzles have no presets

    def columns(self) -> dict[str, Any]:
        """For JSON Lines and Parquet."""
        count, n = self.puzzles.shape
        found: dict[str, Any] = {"n": [n] * count, "base": [0] * count, "puzzle": self.puzzles, "id": self.ids}
        found["solution"] = [None if each[0] < 0 else each for each in self.solutions.tolist()]
        for name in ("completions", "difficulty"):
            found[name] = [None if each < 0 else each for each in getattr(self, name).tolist()]
        for name in ("blocked", "excluded_sums", "excluded_differences") if self.problems else ():
            found[name] = [getattr(problem, name).tolist() for problem in self.problems or ()]
        return found | {"split": self.splits, "prompt": self.prompts}

    def arrays(self, flat: bool) -> dict[str, Any]:
        """For a .npz. With `flat`, each board is also given as n² squares, row by row, with 1 for a queen."""
        found = {name: np.asarray(each) for name, each in self._asdict().items() if each is not None}
        for name, boards in (("puzzle_squares", self.puzzles), ("solution_squares", self.solutions)) if flat else ():
            found[name] = (boards[:, :, None] == np.arange(boards.shape[1])).reshape(len(boards), -1).astype(np.uint8)
        return found


def column_types(family: str, has_splits: bool, has_prompts: bool) -> dict[str, str]:
    stated = {
        "completion": {"puzzle": "integers", "solution": "integers"},
        "blocked": {"blocked": "pairs"},
        "diagonals": {"excluded_sums": "integers", "excluded_differences": "integers"},
    }[family]
    types = {
        "n": "integer",
        "base": "integer",
        **stated,
        "id": "text",
        "completions": "integer",
        "difficulty": "integer",
    }
    return types | ({"split": "text"} if has_splits else {}) | ({"prompt": "text"} if has_prompts else {})


def prompt_for(puzzle: list[int]) -> str:
    """Its words are the same whether or not the puzzle has a completion."""
    n = len(puzzle)
    if n <= _MOST_DRAWN:
        rows = "\n".join(" ".join("Q" if column == queen else "." for column in range(n)) for queen in puzzle)
        board, form = f"Q is a queen and . is an empty square.\n\n{rows}\n", "the whole board, drawn in the same way"
    else:
        presets = ", ".join(f"({row}, {column})" for row, column in enumerate(puzzle) if column >= 0) or "none"
        board = f"Rows and columns count from 0. The queens so far, as (row, column), are: {presets}\n"
        form = f"a list of {n} numbers, which are the column of the queen in each row"
    return (
        f"Add queens to this {n} x {n} chessboard until it has {n}, "
        "so that no two share a row, a column or a diagonal. "
        f"The queens that are there already must stay where they are. {board}\n"
        f"Your final answer is {form}. If the board has no completion, it is just the word impossible. "
        "End your reply with the final answer, between the tags <answer> and </answer>."
    )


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
