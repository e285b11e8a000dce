"""Writes a problem for other solvers. A format that cannot say all of a problem refuses it."""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator

from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, constraints
from gpuqueens.formats.suffixes import well_known_suffix

MAX_CNF_N = 200  # it has about 5 n³ / 3 clauses

_KINDS = {
    "queens": "preset queens",
    "blocked": "blocked squares",
    "excluded_sums": "excluded diagonals",
    "excluded_differences": "excluded diagonals",
}


def problem_json(problem: Problem) -> bytes:
    """The JSON form. Equal problems give equal bytes."""
    lists = {name: values.tolist() for name, values in constraints(problem).items()}
    return json.dumps({"n": problem.n, "base": 0, **lists}, separators=(",", ":")).encode() + b"\n"


def _kinds_in(problem: Problem) -> list[str]:
    return list(dict.fromkeys(_KINDS[name] for name, values in constraints(problem).items() if len(values)))


def _refusal(format: str, what: str) -> InputError:
    return InputError(f"a .{format} file cannot say {what}; .json and .cnf can say any problem")


def _cnf(problem: Problem) -> Iterator[str]:
    """The square in row r and column c is variable r * n + c + 1. With no other variables, a model is just a board."""
    if (n := problem.n) > MAX_CNF_N:
        raise InputError(f"a .cnf has clauses in n cubed, and is offered up to n = {MAX_CNF_N}, not {n}")
    lines = defaultdict[tuple[str, int], list[int]](list)
    for variable, (row, column) in enumerate(itertools.product(range(n), repeat=2), 1):
        for line in (("row", row), ("column", column), ("sum", row + column), ("difference", row - column)):
            lines[line].append(variable)
    excluded = [("sum", each) for each in problem.excluded_sums.tolist()]
    excluded += [("difference", each) for each in problem.excluded_differences.tolist()]
    clauses = [[row * n + column + 1] for row, column in problem.queens.tolist()]
    clauses += [[-(row * n + column + 1)] for row, column in problem.blocked.tolist()]
    clauses += [[-variable] for line in excluded for variable in lines[line]]
    clauses += [lines[kind, number] for kind in ("row", "column") for number in range(n)]
    pairs = sum(len(line) * (len(line) - 1) // 2 for line in lines.values())
    yield f"c {n} queens: variable (row - 1) * {n} + column is true if a queen stands there\n"
    yield f"p cnf {n * n} {len(clauses) + pairs}\n"
    yield "".join(f"{' '.join(map(str, clause))} 0\n" for clause in clauses)
    for variables in lines.values():
        yield "".join(f"-{first} -{second} 0\n" for first, second in itertools.combinations(variables, 2))


def _dzn(problem: Problem) -> Iterator[str]:
    columns = dict((problem.queens + 1).tolist())
    if "excluded diagonals" in _kinds_in(problem):
        raise _refusal("dzn", "excluded diagonals")
    if len(columns) < len(problem.queens):
        raise _refusal("dzn", "two preset queens in one row")
    yield f"n = {problem.n};\n"
    if columns:
        yield f"q = [{', '.join(str(columns.get(row, '_')) for row in range(1, problem.n + 1))}];\n"
    if len(problem.blocked):
        rows, blocked_columns = (problem.blocked + 1).T.tolist()
        yield f"m = {len(rows)};\nrow = {rows};\ncol = {blocked_columns};\n"


def _lp(problem: Problem) -> Iterator[str]:
    if "excluded diagonals" in _kinds_in(problem):
        raise _refusal("lp", "excluded diagonals")
    yield f"board({problem.n}).\n"
    for fact, squares in (("queen", problem.queens), ("block", problem.blocked)):
        yield "".join(f"{fact}({row},{column}).\n" for row, column in (squares + 1).tolist())


def _param(problem: Problem) -> Iterator[str]:
    """CSPLib has a model for each kind of constraint, and none for a mix of them."""
    if len(kinds := _kinds_in(problem)) > 1:
        raise _refusal("param", f"both {kinds[0]} and {kinds[1]}")
    yield f"letting n = {problem.n}\n"
    if len(problem.queens):
        yield f"letting init = {problem.queens.tolist()}\n"
    if len(problem.blocked):
        yield f"letting blocks = {(problem.blocked + 1).tolist()}\n"
    if kinds == ["excluded diagonals"]:
        diagonals = [[each, 1] for each in problem.excluded_sums.tolist()]
        diagonals += [[each + problem.n - 1, 0] for each in problem.excluded_differences.tolist()]
        yield f"letting numdiags = {len(diagonals)}\nletting diags = {diagonals}\n"


PROBLEM_FORMATS: dict[str, Callable[[Problem], Iterator[str]]] = {
    "json": lambda problem: iter([problem_json(problem).decode()]),
    "cnf": _cnf,
    "dzn": _dzn,
    "lp": _lp,
    "param": _param,
}
_OTHER_SUFFIXES = {"jsonl": "json", "ndjson": "json", "dimacs": "cnf", "asp": "lp"}


def exported(problem: Problem, path: str | None, format: str | None) -> Iterator[bytes]:
    """The text in chunks, in this format or else in the one that the path's suffix names. A refusal comes first."""
    if format is None:
        suffix = (well_known_suffix(path) or ".json")[1:]
        format = _OTHER_SUFFIXES.get(suffix, suffix)
    if format not in PROBLEM_FORMATS:
        names = ", ".join(f".{name}" for name in PROBLEM_FORMATS)
        raise InputError(f"a problem cannot be saved as .{format}; it is saved as one of {names}")
    return map(str.encode, PROBLEM_FORMATS[format](problem))
