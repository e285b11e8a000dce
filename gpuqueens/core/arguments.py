"""Checks of the values that callers pass, each with a message that names the fault."""

import numbers
import os
import re
from collections.abc import Sequence

from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.errors import InputError

# One slash is enough, because pathlib turns s3://bucket into s3:/bucket. One letter alone is a Windows drive.
_URL = re.compile(r"\s*((?:\w+::)*[A-Za-z][\w+.-]+):/")
_NUMBER = re.compile(r"([+-]?)(\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?", re.ASCII)


def checked_integer(name: str, value: object, low: int, high: int = 2**63 - 1) -> int:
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


def parse_integer(name: str, text: str) -> int:
    """Reads 1000000, 1e6, 2.5e5, 1_000_000 or 1,000,000, exactly."""
    if len(text) < 100 and (match := _NUMBER.fullmatch(text.strip())):
        sign, digits, fraction, exponent = match.groups("")
        value, shift = int(sign + digits.replace(",", "") + fraction), int(exponent or 0) - len(fraction)
        if shift >= 0 or value % 10**-shift == 0:
            return int(value * 10**shift if shift >= 0 else value // 10**-shift)
    raise InputError(f"{name} must be a whole number such as 8, 1e6 or 1,000,000, not {text[:40]!r}")


def parse_real(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{name} must be a number, not {text[:40]!r}") from None


def board_size(value: object) -> int:
    return checked_integer("n", value, 1, MAX_N)


def first_number(base: object) -> int:
    if isinstance(base, bool) or not isinstance(base, numbers.Real) or base not in (0, 1):
        raise InputError(f"the base must be 0 or 1, not {base!r}")
    return int(base == 1)


def seed_or_drawn(seed: object) -> int:
    return int.from_bytes(os.urandom(6)) if seed is None else checked_integer("seed", seed, 0, 2**64 - 1)


def path_of(value: object) -> str:
    """A local path. The refusal of a URL repeats only its scheme, since the rest may hold a password."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise InputError(f"a path must be a string or a Path, not {type(value).__name__}")
    path = os.fsdecode(value)
    if url := _URL.match(path):
        raise InputError(
            f"{url[1]}://... is a URL, and gpuqueens reads and writes only local files; "
            "give a local or mounted path, and copy to or from there"
        )
    return path


def checked_seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return float(value)


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
