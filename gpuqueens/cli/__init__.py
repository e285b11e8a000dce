"""The command line: finds the command, and turns every way of ending into an exit code."""

import contextlib
import importlib
import os
import re
import sys
import time
from typing import NoReturn

import click

from gpuqueens import __version__
from gpuqueens.cli import console, signals
from gpuqueens.cli.invocation import Invocation
from gpuqueens.cli.signals import Signalled
from gpuqueens.core.errors import Error

# A command is made from the class of its job, or else by the module of its name in this folder.
_COMMANDS = {
    "solve": None,
    "verify": None,
    "show": None,
    "count": None,
    "estimate": "gpuqueens.jobs.estimate:EstimateJob",
    "generate": "gpuqueens.jobs.puzzles:PuzzleJob",
    "score": "gpuqueens.jobs.scores:ScoreJob",
    "export": None,
    "bench": None,
    "doctor": None,
}


class _Commands(click.Group):
    """Imports only the command that runs: start-up time is most of a small solve."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if job := _COMMANDS[cmd_name]:
            from gpuqueens.cli.jobs import command_for

            module, _, name = job.partition(":")
            return command_for(cmd_name, getattr(importlib.import_module(module), name))
        command: click.Command = importlib.import_module(f"gpuqueens.cli.{cmd_name}").command
        return command


_EPILOG = """\b
Examples:
  gpuqueens solve 8 --show
  gpuqueens solve 1e8 -o board.npy && gpuqueens verify board.npy
  gpuqueens count 14

\b
For completion in bash (or zsh_source in zsh):
  eval "$(_GPUQUEENS_COMPLETE=bash_source gpuqueens)"
"""


@click.group(cls=_Commands, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gpuqueens")
def _group() -> None:
    """Place n queens so that none attacks another, on a GPU or on every core."""


def run(arguments: list[str] | None = None) -> int:
    """Runs one command line and returns its exit code. A command returns its own code."""
    arguments, invocation = sys.argv[1:] if arguments is None else arguments, Invocation()
    try:
        return int(_group.main(arguments, "gpuqueens", standalone_mode=False, obj=invocation) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except BrokenPipeError:
        signals.mark_reported()
        return 141
    except (Exception, Signalled) as error:
        signals.mark_reported()
        message, code = _explained(error)
    click.echo(message if code > 128 else f"error: {message}", err=True)
    if invocation.end_json is not None or _wants_json(arguments):
        unknown = {"n": None, "backend": None, "fallback": None, "total_seconds": time.monotonic() - invocation.began}
        failure = {"status": "error", "reason": message, "error": message, "exit_code": code, "version": __version__}
        with contextlib.suppress(Error, OSError):
            invocation.print_json({**failure, **unknown, **invocation.known, **failure})
    return code


def _explained(error: BaseException) -> tuple[str, int]:
    """No error gives 1, which is an answer."""
    if isinstance(error, click.NoSuchOption) and re.match(r"-[\d.]", error.option_name):
        return "n must be at least 1, not negative", 2  # click takes -5 for an option
    if isinstance(error, click.ClickException):
        return error.format_message(), 2
    if isinstance(error, Error | Signalled):
        return str(error), error.exit_code
    if isinstance(error, MemoryError):
        return "out of memory", 4
    if isinstance(error, OSError):
        return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ""), 4
    import traceback

    error = error.__cause__ or error if isinstance(error, click.Abort) else error
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {error!r} at {os.path.basename(place.filename)}:{place.lineno}; please report it", 4


def _wants_json(arguments: list[str]) -> bool:
    """Asked of the raw arguments, since the error may be that they do not parse."""
    return "--json" in arguments or os.environ.get("GPUQUEENS_JSON", "").lower() in ("1", "true", "t", "yes", "y", "on")


def main() -> NoReturn:
    signals.install()
    console.install()
    sys.exit(run())
