"""`gpuqueens.score`: judges a reply's final answer, and gives it a reward for training."""

import functools
from collections import Counter
from typing import Any, NamedTuple

from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.outcome import Stop
from gpuqueens.scoring.puzzle import Puzzle, Square, as_puzzle
from gpuqueens.scoring.replies import final_answer

MOST_PARTIAL_REWARD = 0.5

_QUICK_STEPS, _QUICK_N = 20_000, 64  # a puzzle that needs more goes to the full solver
_MOST_SECONDS = 60


class Score(NamedTuple):
    """What `score` found. It is true only if the answer is valid."""

    valid: bool
    """Whether the final answer is right."""
    reward: float
    """1 for a right answer, and otherwise from 0 to 0.5."""
    board: list[int] | None
    """The 0-based column of each row, with -1 for a row that has no queen or several. None if there is no board."""
    reason: str

    def __bool__(self) -> bool:
        return self.valid


def score(reply: object, puzzle: Any) -> Score:
    """Judges the final answer in a reply, such as a language model's. It takes any text, and never raises on it.

    The final answer is the last `<answer>` element or `\\\\boxed{}`, or else the last board in the text. It may be a
    grid, a list of columns, (row, column) pairs or just the added queens, or it may say that the puzzle is impossible.

    Args:
        puzzle: a `Problem`, a 0-based list with -1 for an empty row, or a grid. Raises InputError if it is none of
            these.

    >>> score("First [0, 1, 2, 3]. No: <answer>[1, 3, 0, 2]</answer>", [1, -1, -1, -1]).reward
    1.0
    """
    puzzle = as_puzzle(puzzle)
    answer = final_answer(_as_text(reply), puzzle)
    if answer is None:
        return Score(False, 0.0, None, f"no board of n = {puzzle.n} was found")
    if answer.queens is not None:
        return _of_board(answer.queens | puzzle.presets if answer.are_added else answer.queens, puzzle)
    if (solvable := is_solvable(puzzle)) is False:
        return Score(True, 1.0, None, "the puzzle is indeed impossible")
    return Score(False, 0.0, None, "the puzzle has a solution" if solvable else "the puzzle could not be decided")


def _as_text(reply: object) -> str:
    """A chat message is its content, and a list of them is the last that the model wrote."""
    if isinstance(reply, list) and reply and all(isinstance(each, dict) and "content" in each for each in reply):
        return _as_text(next((each for each in reversed(reply) if each.get("role", "assistant") == "assistant"), ""))
    if isinstance(reply, dict) and isinstance(reply.get("content"), str):
        return str(reply["content"])
    if isinstance(reply, bytes):
        return reply.decode(errors="replace")
    return reply if isinstance(reply, str) else str(reply.tolist() if hasattr(reply, "tolist") else reply)


def _of_board(queens: frozenset[Square], puzzle: Puzzle) -> Score:
    n, added = puzzle.n, queens - puzzle.presets
    in_row, board = Counter(row for row, _ in queens), [-1] * n
    if not all(0 <= row < n and 0 <= column < n for row, column in added):
        return Score(False, 0.0, None, "a queen is off the board")
    for row, column in queens:
        board[row] = column if in_row[row] == 1 else -1
    if len(queens) > n:
        is_moved = not queens >= puzzle.presets
        return Score(False, 0.0, board, "a preset queen was moved" if is_moved else f"there are more than {n} queens")
    if not queens >= puzzle.presets or any(row in puzzle.preset_rows for row, _ in added):
        return Score(False, 0.0, board, "a preset queen was moved")
    columns, sums, differences = (Counter(column + slope * row for row, column in queens) for slope in (0, 1, -1))
    faulty = {
        (row, column)
        for row, column in queens
        if in_row[row] + columns[column] + sums[column + row] + differences[column - row] > 4
        or puzzle.forbids(row, column)
    }
    if len(queens) == n and not faulty:
        return Score(True, 1.0, board, "the board is a solution")
    if not added:
        return Score(False, 0.0, board, "no queen was added")
    # A faulty queen takes half a point away, so that queens placed at random earn nothing on average.
    points = len(added - faulty) - len(added & faulty) / 2
    reward = MOST_PARTIAL_REWARD * max(0.0, points) / (n - len(puzzle.presets))
    reason = (
        f"{len(faulty)} queens are attacked or on forbidden squares" if faulty else f"only {len(queens)} of {n} queens"
    )
    return Score(False, reward, board, reason)


@functools.lru_cache(4096)
def is_solvable(puzzle: Puzzle) -> bool | None:
    """None if the full solver gives up on it."""
    if puzzle.n <= _QUICK_N and (found := _quickly_solvable(puzzle)) is not None:
        return found
    from gpuqueens.backends.choice import host_backend
    from gpuqueens.search.search import Search
    from gpuqueens.search.spec import BoardSpec

    try:
        next(Search(BoardSpec(puzzle.problem(), 0), host_backend()[0], Clock(Limits(_MOST_SECONDS))).find(0, 1))
    except Stop as stop:
        return False if stop.status == "impossible" else None
    return True


def _quickly_solvable(puzzle: Puzzle) -> bool | None:
    """Backtracking in plain Python, on the row with the fewest squares. It starts far sooner than the full solver."""
    n, steps = puzzle.n, 0
    options = dict.fromkeys(range(n), (1 << n) - 1)  # for each row with no queen yet, its usable columns
    if puzzle.blocked or puzzle.excluded_sums or puzzle.excluded_differences:
        options = {row: sum(1 << column for column in range(n) if not puzzle.forbids(row, column)) for row in range(n)}
    for row, column in puzzle.presets:
        options[row] &= 1 << column

    def search(options: dict[int, int]) -> bool | None:
        nonlocal steps
        if not options:
            return True
        row = min(options, key=lambda row: options[row].bit_count())
        untried = options.pop(row)
        while untried:
            queen, untried, steps = untried & -untried, untried & untried - 1, steps + len(options)
            if steps > _QUICK_STEPS:
                return None
            left = {r: each & ~(queen | queen << abs(r - row) | queen >> abs(r - row)) for r, each in options.items()}
            if (found := search(left)) is not False:
                return found
        return False

    return search(options)
