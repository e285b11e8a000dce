"""Options that several commands share, and numbers as people type them."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from gpuqueens.backends.choice import BACKENDS
from gpuqueens.cli.paths import PATH as PATH
from gpuqueens.core.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])

_NUMBER = re.compile(r"([+-]?)(\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?", re.ASCII)


def parse_whole(name: str, text: str) -> int:
    """Reads 1000000, 1e6, 2.5e5, 1_000_000 or 1,000,000, exactly."""
    if len(text) < 100 and (match := _NUMBER.fullmatch(text.strip())):
        sign, digits, fraction, exponent = match.groups("")
        value, shift = int(sign + digits.replace(",", "") + fraction), int(exponent or 0) - len(fraction)
        if shift >= 0 or value % 10**-shift == 0:
            return int(value * 10**shift if shift >= 0 else value // 10**-shift)
    raise InputError(f"{name} must be a whole number such as 8, 1e6 or 1,000,000, not {text[:40]!r}")


class _Whole(click.ParamType):  # type: ignore[type-arg]
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        name = max(param.opts, key=len) if isinstance(param, click.Option) else "n"
        return value if isinstance(value, int) else parse_whole(name, value)


WHOLE = _Whole()


def examples(*commands: str) -> str:
    """The end of a command's help."""
    return "\b\nExamples:\n" + "\n".join(f"  gpuqueens {command}" for command in commands)


def option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that can also come from the environment: --time-limit from GPUQUEENS_TIME_LIMIT."""
    long = next(name for name in names if name.startswith("--"))
    return click.option(*names, envvar="GPUQUEENS_" + long[2:].upper().replace("-", "_"), **settings)


def group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(options):
            command = decorator(command)
        return command

    return decorate


json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
quiet_option = option("-q", "--quiet", is_flag=True, help="No summary and no progress.")
time_limit_option = option("--time-limit", type=float, metavar="SECONDS", help="Give up after this long.")
backend_options = group(
    option(
        "--backend",
        type=click.Choice(BACKENDS, case_sensitive=False),
        default="auto",
        help="auto takes the first of the others that works; they never fall back.  [default: auto]",
    ),
    option("--device", type=WHOLE, metavar="I", help="The GPU to use.  [default: 0]"),
    option("--threads", type=WHOLE, metavar="T", help="Threads of the native back end.  [default: the usable cores]"),
)
