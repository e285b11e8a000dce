"""`gpuqueens bench`: times this machine's back ends."""

import time
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.backends.choice import working_backends
from gpuqueens.cli import options as common
from gpuqueens.cli.invocation import print_json
from gpuqueens.core.arguments import board_size
from gpuqueens.core.errors import InputError, OutOfMemoryError
from gpuqueens.diagnostics import timing
from gpuqueens.runs.settings import BackendOptions

_HEADER = f"{'backend':8}{'n':>11}{'median ms':>12}{'min':>11}{'max':>11}{'ns/queen':>11}{'boards/s':>11}"
_HEADER += f"{'peak MB':>10}{'warm-up ms':>12}"


@click.command("bench", epilog=common.examples("bench", "bench 1000 1e7 --backend native --json"))
@click.argument("sizes", metavar="[N]...", type=common.INTEGER, nargs=-1)
@common.flags_of(BackendOptions)
@common.json_option
def command(sizes: tuple[int, ...], backend: str, device: int | None, threads: int | None, as_json: bool) -> int:
    """Time one board, and a stream of boards, at each N on every back end that works.

    The default sizes run from 50 to 1e7 on NumPy, 1e8 natively and 1e9 on CUDA. Times include
    verification. A size that does not fit memory is skipped; any other fault ends the command with 4.
    """
    if any(board_size(n) in (2, 3) for n in sizes):
        raise InputError("n = 2 and n = 3 have no solution, so there is no search to time")
    began = time.perf_counter()
    backends, fallback = working_backends(backend, device, threads)
    opening = time.perf_counter() - began
    compiling = {each.name: timing.compile_seconds(each) for each in backends}
    compiling[backends[0].name] += opening
    if not as_json:
        for name, seconds in compiling.items():
            click.echo(f"{name}: start-up and compiling took {seconds:.3f} s, which no figure below includes")
        click.echo(f"not available: {fallback}\n{_HEADER}" if fallback else _HEADER)
    results, skipped = [], []
    for each in backends:
        for n in sizes or timing.default_sizes(each):
            try:
                results.append(timing.measure(n, each))
            except OutOfMemoryError as error:
                skipped.append({"backend": each.name, "n": n, "reason": str(error)})
                click.echo(f"skipped on {each.name}: {error}", err=True)
            else:
                if not as_json:
                    click.echo(_row(results[-1]))
    if as_json:
        record = {"gpuqueens": __version__, "compile_seconds": compiling, "fallback": fallback}
        print_json(record | {"results": results, "skipped": skipped})
    return 0 if results else 4


def _row(result: dict[str, Any]) -> str:
    median, low, high, warm = (1e3 * result[f"{name}_seconds"] for name in ("median", "min", "max", "warm_up"))
    return (
        f"{result['backend']:8}{result['n']:11}{median:12.2f}{low:11.2f}{high:11.2f}"
        f"{result['ns_per_queen']:11.2f}{result['boards_per_second']:11.4g}"
        f"{result['peak_bytes'] / 1e6:10.2f}{warm:12.2f}"
    )
