"""Makes flags, both from the options that Python shares (`core/options.py`) and for the command line alone."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from gpuqueens.cli.paths import PATH as PATH
from gpuqueens.core.arguments import parse_integer
from gpuqueens.core.options import FILE, FLAG, Kind, Option, Options, options_of

Command = TypeVar("Command", bound=Callable[..., Any])


class _OfKind(click.ParamType):  # type: ignore[type-arg]
    name = "value"

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        name = max(param.opts, key=len) if isinstance(param, click.Option) else "n"
        assert self._kind.parse is not None
        return self._kind.check(name, self._kind.parse(name, value)) if isinstance(value, str) else value


INTEGER = _OfKind(Kind(parse=parse_integer))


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


def flags_of(*groups: type[Options]) -> Callable[[Command], Command]:
    """A flag for each option of these groups."""
    declared = {name: each for options in groups for name, each in options_of(options).items()}
    return group(*(_flag(name, each) for name, each in declared.items() if each.kind.parse is not None))


def _flag(name: str, declared: Option) -> Callable[[Any], Any]:
    flag, kind = "--" + name.replace("_", "-"), declared.kind
    if kind is FLAG:
        return option(flag, is_flag=True, help=declared.help)
    values: Any = (
        click.Choice(kind.choices, case_sensitive=False) if kind.choices else PATH if kind is FILE else _OfKind(kind)
    )
    return option(
        flag, type=values, default=declared.default, show_default=True, metavar=declared.metavar, help=declared.help
    )


json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
report_options = group(
    option("--dry-run", is_flag=True, help="Write nothing, and say what the run would use."),
    json_option,
    option("-q", "--quiet", is_flag=True, help="Show no summary and no progress."),
)
