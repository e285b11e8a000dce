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
_TIME = re.compile(r"((?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf) ?(ms|min|[smhd]|$) ?", re.ASCII)
_SECONDS_IN = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}

# The schemes of object stores, each with the extra that it needs. fsspec's memory:// stands in for them in tests.
STORE_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure", "memory": ""}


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


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def path_of(value: object) -> str:
    """A local path, or the URL of an object store. A refusal repeats only the scheme, which holds no password."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise InputError(f"a path must be a string or a Path, not {type(value).__name__}")
    if not (url := _URL.match(path := os.fsdecode(value))):
        return path
    scheme, rest = url[1].lower(), path[url.end() :]
    if scheme not in STORE_EXTRAS:
        advice = "give a local path, or an s3://, gs:// or az:// URL"
    elif not re.match("/[^/]", rest):
        advice = f"write it as {scheme}://BUCKET/NAME, and as a string, because a Path drops one of the slashes"
    elif "?" in rest or re.match("/[^/]*:", rest):
        advice = "it must name only a bucket and an object; give keys and endpoints in the store's own variables"
    else:
        return f"{scheme}:/{rest}"
    raise InputError(f"{url[1]}://... is a URL that gpuqueens cannot use; {advice}")


def checked_seconds(name: str, value: object) -> float:
    """A number of seconds, or a text such as 90, 90s, 10m, 2h or 1h30m."""
    seconds = value
    if isinstance(value, str) and re.fullmatch(f"(?:{_TIME.pattern})+", value.strip().lower()) and len(value) < 40:
        seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in _TIME.findall(value.lower()))
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
        raise InputError(
            f"{name} must be a positive number of seconds, or a time such as 90s, 10m or 2h, not {value!r}"
        )
    return float(seconds)


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
