"""`gpuqueens doctor`: says whether CUDA and the native code work here, and if not, what mends it."""

import click

from gpuqueens.cli.invocation import print_json
from gpuqueens.cli.options import INTEGER, examples, json_option, option
from gpuqueens.core.arguments import checked_integer
from gpuqueens.diagnostics.doctor import examine


@click.command("doctor", epilog=examples("doctor", "doctor --device 1 --json"))
@option("--device", type=INTEGER, metavar="I", help="Check only this GPU.")
@json_option
def command(device: int | None, as_json: bool) -> int:
    """Check the native code, the driver, CuPy and every GPU. Exits 0 if CUDA works, and 4 with the remedy if not."""
    report = examine(None if device is None else checked_integer("--device", device, 0))
    if as_json:
        print_json(report)
        return 0 if report["ok"] else 4
    native = report["native"]
    lines = {
        "gpuqueens": report["gpuqueens"],
        "Python": report["python"],
        "NumPy": f"{report['numpy']}, largest n {report['numpy_largest_n']}",
        "native": "{instructions}, {threads} threads, largest n {largest_n}".format(**native)
        if native["ok"]
        else "does not work",
        "CuPy": report["cupy"],
        "driver": report["driver"],
        "NVRTC": report["nvrtc"],
        "kernel cache": report["kernel_cache"],
    }
    for name, value in lines.items():
        click.echo(f"{name:14}{value or ('not found' if report['cupy'] or name == 'CuPy' else 'not checked')}")
    for gpu in report["gpus"]:
        room = f", {gpu['free_bytes'] / 1e9:.1f} GB free, largest n {gpu['largest_n']}" if gpu["largest_n"] else ""
        click.echo(f"GPU {gpu['index']:<10}{gpu['name']}{room}")
        for name, outcome in gpu["checks"].items():
            click.echo(f"  {name:14}{outcome}")
    if not native["ok"]:
        click.echo(
            f"Without a GPU, only the slower NumPy back end runs: {native['cause']}.\nTo mend it, {native['remedy']}"
        )
    if report["ok"]:
        click.echo("CUDA works.")
        return 0
    click.echo(f"CUDA does not work: {report['cause']}.\nTo mend it, {report['remedy']}")
    return 4
