"""Checks of the values that callers pass, each with a message that names the fault."""

import numbers
from collections.abc import Sequence

from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.errors import InputError


def whole(name: str, value: object, low: int, high: int = 2**63 - 1) -> int:
    """The value as an int in [low, high]. A float that is whole, such as 1e6, passes."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if int(value) < low:
        raise InputError(f"{name} must be at least {low}, not {value}")
    if int(value) > high:
        raise InputError(f"{name} must be at most {high}, not {value}")
    return int(value)


def board_size(value: object) -> int:
    return whole("n", value, 1, MAX_N)


def seconds(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return float(value)


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
