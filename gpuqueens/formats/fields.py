"""What the names of fields mean, whether they are a record's keys, a table's header or the labels of lists."""

import re
from collections.abc import Collection

from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Request

_SUFFIX = r"(?:[_ ]?(?:ids?|index|indices|idx|number|no))?"
_ROW_AND_COLUMN = [(f"rows?{_SUFFIX}", f"col(?:umn)?s?{_SUFFIX}"), ("r", "c"), ("y", "x"), ("i", "j"), ("rank", "file")]
_BOARD_NUMBER = re.compile(f"(?:board|solution){_SUFFIX}")
_BOARD = re.compile(r"(?:board|solution|sol|queen|q|col(?:umn)?|pos(?:ition)?|placement|perm(?:utation)?|answer)s?")
_PUZZLE = re.compile(r"(?:puzzle|problem)s?")


def _last_word(name: str) -> str:
    """Of a nested field such as `result.board`."""
    return name.rpartition(".")[2].strip().lower()


def _first(pattern: str | re.Pattern[str], names: Collection[str]) -> str | None:
    return next((name for name in names if re.fullmatch(pattern, _last_word(name))), None)


def row_and_column(names: Collection[str]) -> tuple[str, str] | None:
    """The two of these names that mean a square's row and its column. Among many, single letters mean nothing."""
    for patterns in _ROW_AND_COLUMN if sum(len(name) == 1 for name in names) < 5 else _ROW_AND_COLUMN[:1]:
        row, column = (_first(pattern, names) for pattern in patterns)
        if row and column:
            return row, column
    return None


def board_number(names: Collection[str]) -> str | None:
    """The name that, beside a row and a column, says which board a queen is on."""
    return _first(_BOARD_NUMBER, names)


def suggests_board(name: str) -> bool:
    return bool(_BOARD.fullmatch(_last_word(name)) or _PUZZLE.fullmatch(_last_word(name)))


def only_candidate(names: Collection[str], request: Request) -> str:
    """A field that is called a puzzle holds the problem, and not the board, if there is a choice."""
    problem = request.purpose == "problem"
    fitting = [name for name in names if bool(_PUZZLE.fullmatch(_last_word(name))) == problem] or list(names)
    if len(fitting) > 1:
        what = "problem" if problem else "board"
        raise InputError(
            f"several fields could hold the {what}: {_listed(fitting)}; name one with {request.field_flag}"
        )
    return fitting[0]


def full_name(name: str, names: Collection[str]) -> str:
    """A nested field may be named by its last part alone."""
    matches = {name} if name in names else {each for each in names if each.endswith(f".{name}")}
    if len(matches) != 1:
        others = [each for each in dict.fromkeys(names) if each]
        raise InputError(
            f"there is no field {name!r}; " + (f"the fields are {_listed(others)}" if others else "the file has none")
        )
    return matches.pop()


def _listed(names: Collection[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:20]) + (", ..." if len(names) > 20 else "")
