"""Reads .npy files: mapped rather than loaded, and never unpickled."""

import dataclasses
import io
import math
import warnings
from typing import Any, BinaryIO

import numpy as np

from gpuqueens.core.arrays import MAX_N, Array, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.tables import Table, read_table

MAGIC = b"\x93NUMPY"


def read_npy(stream: BinaryIO, request: Request) -> Reading:
    """The boards in a seekable stream that stands at the start of a .npy."""
    values = _array(stream)
    shape = values.shape

    def where(index: int) -> str:
        return f"index {[int(part) for part in np.unravel_index(index, shape)]}"

    if request.format == "chess":
        raise InputError("a .npy holds numbers, not chess squares; leave out --input-format")
    if values.dtype.kind == "f":
        whole = (values == np.floor(values)) & (np.abs(values) <= np.float64(MAX_N))
        if not whole.all():
            index = first_where(whole, np.logical_not)
            raise InputError(f"{where(index)}: {values.flat[index]} is not a column number")
        values = values.astype(np.int64)
    elif values.dtype.kind == "b":
        values = values.view(np.uint8)
    if values.ndim == 3:
        if shape[1] != shape[2] or request.format not in ("auto", "grid"):
            raise InputError(f"an array of shape {shape} is neither a board nor a stack of 0/1 matrices")
        request = request._replace(format="grid")
    reading = read_table(Table(values.reshape(-1, shape[-1]), where, binary=True), request)
    return dataclasses.replace(reading, many=True) if shape == (1, reading.n) else reading


def _header(stream: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    # A copy of bounded length, since the header's own length is a claim too.
    start = stream.tell()
    head = io.BytesIO(stream.read(1 << 14))
    try:
        with warnings.catch_warnings(action="ignore"):
            if np.lib.format.read_magic(head) == (1, 0):
                header = np.lib.format.read_array_header_1_0(head)
            else:
                header = np.lib.format.read_array_header_2_0(head)
    except Exception:  # NumPy lets through whatever Python's parser raises
        raise InputError("the .npy file is incomplete, or its header is damaged") from None
    stream.seek(start + head.tell())
    return header


def _array(stream: BinaryIO) -> Array:
    shape, fortran, dtype = _header(stream)
    if dtype.hasobject:
        raise InputError("the .npy holds pickled objects, which are never loaded; save an integer array")
    if dtype.kind not in "iubf":
        raise InputError(f"the .npy holds {dtype}, not integers")
    if not 1 <= len(shape) <= 3 or min(shape) < 1 or shape[-1] > MAX_N:
        raise InputError(f"an array of shape {shape} is not a board")
    shape = tuple(int(length) for length in shape)
    start = stream.tell()
    needed, held = math.prod(shape) * dtype.itemsize, stream.seek(0, io.SEEK_END) - start
    if held < needed:
        raise InputError(
            f"the .npy file is incomplete: its header promises {needed:,} bytes of data, and {held:,} follow"
        )
    if held > needed:
        raise InputError(f"{held - needed:,} bytes follow the .npy's array; save one array a file")
    if isinstance(stream, io.BytesIO):
        flat = np.frombuffer(stream.getvalue(), dtype, offset=start)
    else:
        flat = np.asarray(np.memmap(stream, dtype, "r", start))
    return flat.reshape(shape, order="F" if fortran else "C")
