"""The command line: finds the command, and turns every way of ending into an exit code."""

import errno
import importlib
import os
import re
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click

from gpuqueens import __version__
from gpuqueens.core.errors import Error

_COMMANDS = ["solve", "verify", "show", "count", "bench", "doctor"]


class Signalled(BaseException):
    """Ctrl-C or SIGTERM. Not a KeyboardInterrupt, which click would turn into exit code 1."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number
        super().__init__("interrupted" if number == signal.SIGINT else "terminated")


class _Commands(click.Group):
    """Imports only the command that runs: start-up time is most of a small solve."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"gpuqueens.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # caught here, since click would exit 1
            _discard_stdout()
            return 141
        return code


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gpuqueens")
def _group() -> None:
    """Place n queens so that none attacks another, on a GPU or on every core."""


def _discard_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _on_signal(number: int, frame: FrameType | None) -> NoReturn:
    raise Signalled(number)


def _fail(message: str, code: int) -> int:
    click.echo(f"error: {message}", err=True)
    return code


def run(arguments: list[str] | None = None) -> int:
    """Runs one command line and returns its exit code. A command returns its own code."""
    try:
        return int(_group.main(arguments, "gpuqueens", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.NoSuchOption as error:
        negative = re.match(r"-[\d.]", error.option_name)  # click takes -5 for an option
        return _fail("n must be at least 1, not negative" if negative else error.format_message(), 2)
    except click.ClickException as error:
        return _fail(error.format_message(), 2)
    except Error as error:
        return _fail(str(error), error.exit_code)
    except MemoryError:
        return _fail("out of memory", 4)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and error.filename is None:
            _discard_stdout()  # or Python would try its buffer again on the way out
        return _fail(f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ""), 4)
    except Signalled as stop:
        click.echo(str(stop), err=True)
        return stop.exit_code


def main() -> NoReturn:
    signal.signal(signal.SIGINT, _on_signal)
    signal.signal(signal.SIGTERM, _on_signal)
    sys.exit(run())
