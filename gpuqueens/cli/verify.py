"""`gpuqueens verify`: checks the boards in a file, and says what is wrong with them."""

import json
from collections.abc import Iterator
from typing import Any

import click

from gpuqueens.cli.progress import Progress
from gpuqueens.cli.reading import read_boards, reading_options
from gpuqueens.conflicts import KINDS, Attack
from gpuqueens.formats.model import Reading
from gpuqueens.report import Fault, Report, check

_NAMED = 100  # bad boards; --json names them all


@click.command("verify")
@click.argument("file")
@reading_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(file: str, input_format: str, base: int | None, as_json: bool) -> int:
    """Check the board, or boards, in FILE (- for stdin).

    Reads lists, .npy arrays, grids, 0/1 matrices, (row, column) pairs, chess squares, FEN and solver
    output. Exits 0 if valid, 1 if not, and 2 if the file cannot be read.
    """
    with Progress() as progress:
        reading = read_boards(file, input_format, base, progress)
        report = check(reading, tick=lambda fraction: progress("verify", fraction))
    click.echo(json.dumps(to_json(report)) if as_json else "\n".join(describe(report)))
    for note in report.notes:
        click.echo(f"note: {note}", err=True)
    return 0 if report.valid else 1


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def describe(report: Report) -> Iterator[str]:
    """The verdict on the first line, and then the reasons, in the file's own numbering."""
    reading = report.reading
    if report.valid:
        yield f"valid: no conflicts ({reading})"
    elif reading.count == 1:
        yield f"invalid: {_summary(report.faults[0])} ({reading})"
        yield from (f"  {line}" for line in _reasons(reading, report.faults[0]))
    else:
        yield f"invalid: {len(report.bad)} of {reading.count} boards ({reading})"
        numbers = reading.numbers(report.bad[:_NAMED])
        for number, fault in zip(numbers, report.faults, strict=False):
            first = "".join(f"; {_attack(reading, attack)}" for attack in fault.verdict.attacks[:1])
            yield f"  board {number}: {_summary(fault)}{first}"
        if rest := numbers[len(report.faults) :]:
            more = f" and {len(report.bad) - _NAMED} more, which --json lists" * (len(report.bad) > _NAMED)
            yield f"  also board{'s' * (len(rest) > 1)} {', '.join(map(str, rest))}{more}"


def _summary(fault: Fault) -> str:
    pairs = _count(fault.verdict.conflicts, "attacking pair")
    if fault.queens == fault.verdict.n:
        return pairs
    return f"{_count(fault.queens, 'queen')} where {fault.verdict.n} belong, {pairs}"


def _reasons(reading: Reading, fault: Fault) -> Iterator[str]:
    verdict = fault.verdict
    if fault.empty_rows:
        rows = ", ".join(str(reading.row(row)) for row in fault.empty_rows)
        yield f"no queen in row{'s' * (len(fault.empty_rows) > 1)} {rows}"
    if not verdict.conflicts:
        return
    row, column, diagonal, anti = (verdict.by_kind[kind] for kind in KINDS)
    yield f"{row} in rows, {column} in columns, {diagonal} on diagonals, {anti} on antidiagonals"
    if reading.notation == "numbers":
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


def to_json(report: Report) -> dict[str, Any]:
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
            }
            for number, fault in zip(numbers, report.faults, strict=False)
        ],
        "notes": list(report.notes),
    }
