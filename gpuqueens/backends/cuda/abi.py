"""Reads kernel signatures and struct layouts from the source, and checks a launch's arguments against them.

CuPy itself checks nothing: it passes a Python int as a long long, and ignores strides.
"""

import functools
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Members = dict[str, str]
"""The names and C types of a struct's members or a kernel's parameters, in order."""

_SCALARS = {"u8": np.uint8, "u32": np.uint32, "u64": np.uint64}
_NULL = np.uint64(0)


class Abi:
    def __init__(self, source: str) -> None:
        code = re.sub(r"//.*", "", source)
        if column := re.search(r"#define COLUMN (\w+)", code):  # the first definition holds
            code = re.sub(r"\bColumn\s*\*", f"{column[1]}*", code)
        structs = re.findall(r"struct\s+SHARED_WITH_HOST\s+(\w+)\s*\{(.*?)\};", code, re.DOTALL)
        kernels = re.findall(r"^KERNEL\((\d+),\s*\d+\)\s*(\w+)\((.*?)\)\s*\{", code, re.DOTALL | re.MULTILINE)
        self.structs = {name: _members(body.split(";")[:-1]) for name, body in structs}
        self.kernels = {name: _members(parameters.split(",")) for _, name, parameters in kernels}
        self.most_threads = {name: int(threads) for threads, name, _ in kernels}
        self.dtype, self.converter = functools.cache(self._dtype), functools.cache(self._converter)

    def _dtype(self, c_type: str) -> np.dtype[Any]:
        if c_type.endswith("*"):
            return np.dtype(np.uint64)
        if c_type in _SCALARS:
            return np.dtype(_SCALARS[c_type])
        return np.dtype([(name, self.dtype(kind)) for name, kind in self.structs[c_type].items()], align=True)

    def _converter(self, name: str, c_type: str) -> Callable[[Any], Any]:
        """Returns a function that checks a value and converts it for CuPy. A struct is a dict, and null is None."""
        if c_type in _SCALARS:
            zero: Any = _SCALARS[c_type](0)
            # Adding is quicker than the type's constructor, and also raises if the value is out of range.
            return lambda value: zero + operator.index(value)
        if c_type in self.structs:
            # CuPy passes an array of one element by value, and takes far less time over plain bytes than over fields.
            return lambda value: self._struct(name, c_type, value).view(f"V{self.dtype(c_type).itemsize}")
        return functools.partial(_pointer, name, c_type, self.dtype(c_type[:-1]))

    def _struct(self, name: str, c_type: str, values: Mapping[str, Any]) -> Any:
        members = self.structs[c_type]
        if values.keys() != members.keys():
            raise TypeError(f"{name} takes {sorted(members)}, not {sorted(values)}")
        fields = (
            self._struct(f"{name}.{member}", kind, values[member])[0]
            if kind in self.structs
            else self.converter(f"{name}.{member}", kind)(values[member])
            for member, kind in members.items()
        )
        return np.array([tuple(fields)], self.dtype(c_type))


def _pointer(name: str, c_type: str, element: np.dtype[Any], value: Any) -> np.uint64:
    if value is None:
        return _NULL
    if isinstance(value, np.ndarray) or not hasattr(value, "data"):
        raise TypeError(f"{name} must be an array on the device")
    if not value.flags.c_contiguous:
        raise TypeError(f"{name} must be contiguous")
    # An array of structs is held as a (structs, words) array of uint32.
    if element.names is not None:
        matches = value.dtype == np.uint32 and value.shape[-1] * 4 == element.itemsize
    else:
        matches = value.dtype == element
    if not matches:
        raise TypeError(f"{name} must be {c_type}, not {value.dtype} of shape {value.shape}")
    address: np.uint64 = _NULL + value.data.ptr
    return address


def _members(declarations: list[str]) -> Members:
    """Parses declarations such as `const u32* keys`, however they are spaced."""
    tokens = (re.findall(r"\w+|\S", re.sub(r"\bconst\b", "", declaration)) for declaration in declarations)
    return {name: "".join(c_type) for *c_type, name in tokens}
