"""Kernel signatures and struct layouts, read from the source, and the check of arguments against them.

CuPy checks nothing: a Python int becomes a long long, and strides are ignored.
"""

import functools
import operator
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

Members = dict[str, str]
"""Names and C types, in order."""

_SCALARS = {"u8": np.uint8, "u32": np.uint32, "u64": np.uint64}


class Abi:
    def __init__(self, source: str) -> None:
        code = re.sub(r"//.*", "", source)
        structs = re.findall(r"struct SHARED_WITH_HOST (\w+) \{(.*?)\};", code, re.DOTALL)
        kernels = re.findall(r"^KERNEL\((\d+), \d+\) (\w+)\((.*?)\) \{", code, re.DOTALL | re.MULTILINE)
        self.structs = {name: _members(body.split(";")[:-1]) for name, body in structs}
        self.kernels = {name: _members(parameters.split(",")) for _, name, parameters in kernels}
        self.most_threads = {name: int(threads) for threads, name, _ in kernels}
        self.dtype = functools.cache(self._dtype)

    def _dtype(self, c_type: str) -> np.dtype[Any]:
        if c_type.endswith("*"):
            return np.dtype(np.uint64)
        if c_type in _SCALARS:
            return np.dtype(_SCALARS[c_type])
        return np.dtype([(name, self.dtype(kind)) for name, kind in self.structs[c_type].items()], align=True)

    def arguments(self, kernel: str, values: Mapping[str, Any]) -> tuple[Any, ...]:
        """What CuPy is to be passed. A struct is given as a dict, and a null pointer as None."""
        return tuple(self._convert(kernel, self.kernels[kernel], values))

    def _convert(self, owner: str, members: Members, values: Mapping[str, Any]) -> list[Any]:
        if values.keys() != members.keys():
            raise TypeError(f"{owner} takes {sorted(members)}, not {sorted(values)}")
        return [self._value(f"{owner}.{name}", c_type, values[name]) for name, c_type in members.items()]

    def _value(self, name: str, c_type: str, value: Any) -> Any:
        if c_type in _SCALARS:
            return _SCALARS[c_type](operator.index(value))  # raises if it is out of range
        if c_type in self.structs:  # CuPy passes a NumPy array of one element by value
            members = self._convert(name, self.structs[c_type], value)
            return np.array([tuple(part[0] if part.shape else part for part in members)], self.dtype(c_type))
        if value is None:
            return np.uint64(0)
        element = self.dtype(c_type[:-1])
        if isinstance(value, np.ndarray) or not hasattr(value, "data"):
            raise TypeError(f"{name} must be an array on the device")
        if not value.flags.c_contiguous:
            raise TypeError(f"{name} must be contiguous")
        # An array of structs is held as words, a line for each.
        if element.names is not None:
            matches = value.dtype == np.uint32 and value.shape[-1] * 4 == element.itemsize
        else:
            matches = value.dtype == element
        if not matches:
            raise TypeError(f"{name} must be {c_type}, not {value.dtype} of shape {value.shape}")
        return np.uint64(value.data.ptr)


def _members(declarations: list[str]) -> Members:
    words = [declaration.removeprefix("const ").split() for declaration in map(str.strip, declarations)]
    return {name: c_type for c_type, name in words}
