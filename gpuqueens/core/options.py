"""Options that are declared once, as the fields of frozen dataclasses.

A field gives an option's name, default, range and help. The command line makes its flags from these fields
(`cli/options.py`), and `takes` makes the keywords and the documentation of a Python function from them.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self, TypeVar, cast

from gpuqueens.core.arguments import checked_integer, checked_seconds, one_of, parse_integer, path_of, seed_or_drawn

Function = TypeVar("Function", bound=Callable[..., Any])


def _unchanged(name: str, value: Any) -> Any:
    return value


class Kind(NamedTuple):
    """What values an option takes. Both functions are given the option's name, for their messages."""

    check: Callable[[str, Any], Any] = _unchanged  # returns a Python value in its usual type, or raises InputError
    parse: Callable[[str, str], Any] | None = _unchanged  # reads the text of a flag; None if there is no flag
    choices: tuple[str, ...] = ()


def integer(low: int, high: int = 2**63 - 1) -> Kind:
    return Kind(lambda name, value: checked_integer(name, value, low, high), parse_integer)


def choice(*names: str) -> Kind:
    return Kind(lambda name, value: one_of(name, value, names), choices=names)


FLAG = Kind(lambda name, value: bool(value))
TIME = Kind(checked_seconds)
FILE = Kind(lambda name, value: path_of(value))
SEED = Kind(lambda name, value: seed_or_drawn(value), parse_integer)
TEXT = Kind()
PYTHON_ONLY = Kind(parse=None)


class Option(NamedTuple):
    default: Any
    kind: Kind
    metavar: str | None
    help: str


def option(default: Any, kind: Kind, metavar: str | None, help: str) -> Any:
    """A field of an `Options` class. The help may call the value by its metavar."""
    return dataclasses.field(default=default, metadata={"option": Option(default, kind, metavar, help)})


def flag(help: str) -> Any:
    return option(False, FLAG, None, help)


def seed_option() -> Any:
    return option(
        None, SEED, "S", "The same seed gives the same result on any back end. By default one is drawn and reported."
    )


@dataclasses.dataclass(frozen=True)
class Options:
    """The base of every group of options. It checks each value when the group is made."""

    def __post_init__(self) -> None:
        for name, declared in options_of(type(self)).items():
            value = getattr(self, name)
            if value is not declared.default or declared.kind is SEED:
                object.__setattr__(self, name, declared.kind.check(name, value))

    @classmethod
    def among(cls, given: Mapping[str, Any], **others: Any) -> Self:
        """Takes this group's own options from those that a function or a command was given."""
        return cls(**{name: given[name] for name in options_of(cls) if name in given} | others)


def options_of(group: type[Options]) -> Mapping[str, Option]:
    return _declared(cast(Any, group))


@functools.cache
def _declared(group: type[Options]) -> Mapping[str, Option]:
    return {field.name: field.metadata["option"] for field in group.__dataclass_fields__.values() if field.metadata}


def takes(*groups: type[Options], but: Collection[str] = ()) -> Callable[[Function], Function]:
    """Makes the `**options` of a public function stand for the options of these groups, in `help()` too."""
    declared = {name: each for group in groups for name, each in options_of(group).items() if name not in but}

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD}
        keywords = {
            name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in declared.items()
            if name not in own
        }

        @functools.wraps(function)
        def checked(*arguments: Any, **given: Any) -> Any:
            for name in given.keys() - own.keys() - keywords.keys():
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
            return function(*arguments, **given)

        lines = (
            f"    {name}{f'={declared[name].metavar}' if declared[name].metavar else ''}: {declared[name].help}"
            for name in keywords
        )
        checked.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Keywords:", *lines])
        checked.__signature__ = signature.replace(parameters=[*own.values(), *keywords.values()])  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate
