"""The verdict on a file's boards, in words for people and in JSON for programs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuqueens.check import fingerprint
from gpuqueens.check.conflicts import KINDS, Attack
from gpuqueens.check.constraints import broken_constraints, count_broken
from gpuqueens.core.arrays import Array
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.words import counted, plural
from gpuqueens.formats.model import LooseQueens, Reading
from gpuqueens.formats.report import Fault, FileVerdict

_NAMED = 100  # bad boards; --json names them all
_NAMED_CONSTRAINTS = 5  # of each kind


def _name_broken(problem: Problem, board: Array, reading: Reading) -> Iterator[str]:
    """The first few of each kind, in the file's own numbering."""
    for kind, (broken,) in broken_constraints(problem, board[None]).items():
        for constraint in getattr(problem, kind)[np.flatnonzero(broken)[:_NAMED_CONSTRAINTS]].tolist():
            if kind == "queens":
                yield f"the preset queen at {reading.square(*constraint)} is missing"
            elif kind == "blocked":
                yield f"{reading.square(*constraint)} is a blocked square"
            else:
                sign = 1 if kind == "excluded_sums" else -1
                row = int((np.arange(problem.n) + sign * board.astype(np.int64) == constraint).argmax())
                line = "antidiagonal" if sign == 1 else "diagonal"
                yield f"{reading.square(row, int(board[row]))} is on an excluded {line}"


def _broken(reading: Reading, fault: Fault, problem: Problem) -> tuple[int, list[str]]:
    """How many constraints a board breaks, and the first few. A board with empty rows has worse faults."""
    if is_plain(problem) or isinstance(board := reading.board(fault.index), LooseQueens):
        return 0, []
    return count_broken(problem, board), list(_name_broken(problem, board, reading))


def describe(report: FileVerdict, problem: Problem) -> Iterator[str]:
    """The verdict on the first line, and then the reasons, in the file's own numbering."""
    reading, bound = report.reading, "" if report.exact else "at least "
    if report.valid:
        yield f"valid: no conflicts ({reading})"
    elif reading.count == 1:
        broken, named = _broken(reading, report.faults[0], problem)
        yield f"invalid: {bound}{_summary(report.faults[0], broken)} ({reading})"
        yield from (f"  {line}" for line in (*_reasons(reading, report.faults[0]), *named))
    else:
        yield f"invalid: {len(report.bad)} of {reading.count} boards ({reading})"
        numbers = reading.numbers(report.bad[:_NAMED])
        for number, fault in zip(numbers, report.faults, strict=False):
            broken, named = _broken(reading, fault, problem)
            first = [*(_attack(reading, attack) for attack in fault.verdict.attacks), *named][:1]
            yield "; ".join([f"  board {number}: {bound}{_summary(fault, broken)}", *first])
        if rest := numbers[len(report.faults) :]:
            more = f" and {len(report.bad) - _NAMED} more, which --json lists" if len(report.bad) > _NAMED else ""
            yield f"  also {plural(len(rest), 'board')} {', '.join(map(str, rest))}{more}"


def _summary(fault: Fault, broken: int) -> str:
    pairs = counted(fault.verdict.conflicts, "attacking pair")
    if broken:
        pairs += f", {counted(broken, 'broken constraint')}"
    if fault.queens == fault.verdict.n:
        return pairs
    return f"{counted(fault.queens, 'queen')} where {fault.verdict.n} belong, {pairs}"


def _reasons(reading: Reading, fault: Fault) -> Iterator[str]:
    verdict = fault.verdict
    if fault.empty_rows:
        rows = ", ".join(str(reading.row(row)) for row in fault.empty_rows)
        yield f"no queen in {plural(len(fault.empty_rows), 'row')} {rows}"
    if not verdict.conflicts:
        return
    row, column, diagonal, anti = (verdict.by_kind[kind] for kind in KINDS)
    yield f"{row} in rows, {column} in columns, {diagonal} on diagonals, {anti} on antidiagonals"
    if not verdict.attacks:  # a large board from a pipe
        return
    if not reading.lettered:
        yield "queens as (row, column):"
    yield from (f"  {_attack(reading, attack)}" for attack in verdict.attacks)
    if verdict.conflicts > len(verdict.attacks):
        yield f"  and {verdict.conflicts - len(verdict.attacks)} more"


def _attack(reading: Reading, attack: Attack) -> str:
    queens = f"{reading.square(*attack.first)} and {reading.square(*attack.second)}"
    if attack.first == attack.second:
        return f"{reading.square(*attack.first)} is given twice"
    if attack.kind == "row":
        return f"{queens}: row {reading.row(attack.first[0])} is used twice"
    if attack.kind == "column":
        return f"{queens}: column {reading.column(attack.first[1])} is used twice"
    return f"{queens} share {'a' if attack.kind == 'diagonal' else 'an'} {attack.kind}"


def to_json(report: FileVerdict, problem: Problem) -> dict[str, Any]:
    """The same keys for one board and for many. docs/formats.md lists them."""
    reading = report.reading

    def square(row: int, column: int) -> list[int]:
        return [reading.row(row), column + reading.base]

    def attacks(fault: Fault) -> list[dict[str, Any]]:
        return [
            {"kind": attack.kind, "queens": [square(*attack.first), square(*attack.second)]}
            for attack in fault.verdict.attacks
        ]

    numbers = reading.numbers(report.bad)
    return {
        "valid": report.valid,
        "n": reading.n,
        "conflicts": report.conflicts,
        "exact": report.exact,
        "by_kind": report.by_kind,
        "attacks": attacks(report.faults[0]) if report.faults else [],
        "read_as": reading.form,
        "base": reading.base,
        "boards": reading.count,
        "invalid_boards": numbers,
        "faults": [
            {
                "board": number,
                "queens": fault.queens,
                "empty_rows": [reading.row(row) for row in fault.empty_rows],
                "conflicts": fault.verdict.conflicts,
                "by_kind": fault.verdict.by_kind,
                "attacks": attacks(fault),
                "breaches": _broken(reading, fault, problem)[0],
            }
            for number, fault in zip(numbers, report.faults, strict=False)
        ],
        "fingerprint": None if report.fingerprint is None else fingerprint.spelt(report.fingerprint),
        "notes": list(report.notes),
    }
