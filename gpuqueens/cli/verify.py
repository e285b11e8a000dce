"""`gpuqueens verify`: checks the boards in a file, and says what is wrong with them."""

import functools
import os
from collections.abc import Iterator
from typing import Any

import click

from gpuqueens.backends.choice import choose_verifier
from gpuqueens.check import fingerprint
from gpuqueens.check.conflicts import KINDS, Attack
from gpuqueens.check.constraints import count_broken
from gpuqueens.cli.broken import name_broken
from gpuqueens.cli.constraints import problem_options_beside_boards, read_problem
from gpuqueens.cli.invocation import note, print_json
from gpuqueens.cli.options import PATH, backend_options, examples, json_option, option
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.reading import problem_for, read_boards, reading_options
from gpuqueens.core import memory
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.formats.model import LooseQueens, Reading, Request
from gpuqueens.formats.report import Fault, FileVerdict, check, check_stream

_NAMED = 100  # bad boards; --json names them all


@click.command(
    "verify",
    epilog=examples(
        "verify board.txt",
        "verify board.txt --problem puzzle.param --json",
        "verify answers.npy --puzzles puzzles.npz",
        "verify boards/",
    ),
)
@click.argument("path", type=PATH, metavar="FILE|DIR")
@reading_options
@problem_options_beside_boards
@option("--puzzles", type=PATH, metavar="FILE", help="Score each board against its puzzle from `generate`.")
@backend_options
@json_option
def command(
    path: str,
    input_format: str,
    base: int | None,
    board_field: str | None,
    backend: str,
    device: int | None,
    threads: int | None,
    puzzles: str | None,
    as_json: bool,
    **stated: Any,
) -> int:
    """Check the board, or boards, in FILE (- for stdin), or a whole folder of parts.

    Reads lists, .npy arrays, grids, 0/1 matrices, (row, column) pairs, chess squares, FEN and solver
    output. Exits 0 if valid, 1 if not, and 2 if the file cannot be read.
    """
    request = Request(input_format, base, board_field)
    if puzzles is not None:
        from gpuqueens.cli.verify_answers import verify_answers

        puzzle_field = stated.pop("field")
        if any(stated.values()) or input_format not in ("auto", "boards"):
            raise InputError("--puzzles takes one board a line, and gives each its constraints; leave out the others")
        return verify_answers(path, request._replace(purpose="answers"), puzzles, puzzle_field, as_json)
    if path != "-" and os.path.isdir(path):
        from gpuqueens.cli.verify_count import verify_count
        from gpuqueens.cli.verify_folder import verify_boards
        from gpuqueens.runs.folder.parts import Folder

        check_folder = verify_count if "job" in Folder(path).required_manifest() else verify_boards
        return check_folder(path, backend, device, threads, as_json, stated)
    with Progress() as progress, memory.explained(f"checking {path}", "use a machine with more memory"):
        progress("read", None)
        found, tick = read_boards(path, request, stated), functools.partial(progress, "verify")
        verifier = choose_verifier(backend, device, threads, found.n, found.count)
        if isinstance(found, Reading):
            problem = problem_for(found, request, stated)
            report = check(found, verifier, problem, tick)
        else:
            problem = read_problem(found.n, **stated)
            report = check_stream(found, verifier, tick)
    if as_json:
        print_json(to_json(report, problem))
    else:
        click.echo("\n".join(describe(report, problem)))
    for text in report.notes:
        note(text)
    return 0 if report.valid else 1


def _broken(reading: Reading, fault: Fault, problem: Problem) -> tuple[int, list[str]]:
    """How many constraints a board breaks, and the first few. A board with empty rows has worse faults."""
    if is_plain(problem) or isinstance(board := reading.board(fault.index), LooseQueens):
        return 0, []
    return count_broken(problem, board), list(name_broken(problem, board, reading))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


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
            more = f" and {len(report.bad) - _NAMED} more, which --json lists" * (len(report.bad) > _NAMED)
            yield f"  also board{'s' * (len(rest) > 1)} {', '.join(map(str, rest))}{more}"


def _summary(fault: Fault, broken: int) -> str:
    pairs = _count(fault.verdict.conflicts, "attacking pair")
    pairs += f", {_count(broken, 'broken constraint')}" * bool(broken)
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
