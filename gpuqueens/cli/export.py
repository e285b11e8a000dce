"""`gpuqueens export`: writes a problem for another solver."""

import sys

import click

from gpuqueens.cli.constraints import read_problem
from gpuqueens.cli.options import INTEGER, PATH, examples, option
from gpuqueens.formats.exports import PROBLEM_FORMATS, exported
from gpuqueens.formats.store import save_problem


@click.command("export", epilog=examples("export puzzle.json -o puzzle.cnf", "export blocked.param --format lp"))
@click.argument("path", type=PATH, metavar="PROBLEM")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="A .cnf, .dzn, .lp, .param or .json file, or else stdout."
)
@click.option("--format", type=click.Choice(list(PROBLEM_FORMATS), case_sensitive=False), help="[default: by suffix]")
@option("--field", metavar="NAME", help="The field of the problem's record that holds it.")
@option("--first-diagonals", type=INTEGER, metavar="D", help="Exclude only the file's first D diagonals.")
def command(path: str, output: str | None, format: str | None, field: str | None, first_diagonals: int | None) -> int:
    """Write the problem in the file PROBLEM (- for stdin) as DIMACS, MiniZinc data, ASP facts or a CSPLib file.

    Exits 2, and writes nothing, if the format cannot say all of the problem.
    """
    problem = read_problem(None, path, first_diagonals, (), (), field)
    if output is None or output == "-":
        for chunk in exported(problem, None, format):
            sys.stdout.buffer.write(chunk)
    else:
        save_problem(output, problem, format=format)
    return 0
