"""Reads .npy files: mapped rather than loaded, and never unpickled."""

import dataclasses
import io
import re
import warnings
from typing import BinaryIO

import numpy as np

from gpuqueens.core.arrays import MAX_N, Array, first_where
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.tables import Table, read_table

MAGIC = b"\x93NUMPY"


def read_npy(stream: BinaryIO, path: str | None, request: Request) -> Reading:
    """The boards in a seekable stream that holds a .npy. It is mapped if its path is known."""
    values = _array(stream, path)
    shape = values.shape

    def where(index: int) -> str:
        return f"index {[int(part) for part in np.unravel_index(index, shape)]}"

    if request.format == "chess":
        raise InputError("a .npy holds numbers, not chess squares; leave out --input-format")
    if values.dtype.kind == "f":
        whole = (values == np.floor(values)) & (np.abs(values) <= np.float64(MAX_N))
        if not whole.all() and not request.lenient:
            index = first_where(whole, np.logical_not)
            raise InputError(f"{where(index)}: {values.flat[index]} is not a column number")
        values = np.where(whole, values, -1).astype(np.int64)
    elif values.dtype.kind == "b":
        values = values.view(np.uint8)
    if values.ndim == 3:
        if shape[1] != shape[2] or request.format not in ("auto", "grid"):
            raise InputError(f"an array of shape {shape} is neither a board nor a stack of 0/1 matrices")
        request = request._replace(format="grid")
    reading = read_table(Table(values.reshape(-1, shape[-1]), where, binary=True), request)
    return dataclasses.replace(reading, many=True) if shape == (1, reading.n) else reading


def _array(stream: BinaryIO, path: str | None) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"):
            values: Array = np.load(path or stream, mmap_mode="r" if path else None, allow_pickle=False)
    except Exception as error:  # NumPy lets through whatever Python's parser raises
        if re.search("(?i)object arrays|python objects", str(error)):
            raise InputError("the .npy holds pickled objects, which are never loaded; save an integer array") from None
        raise InputError("the .npy file is incomplete, or its header is damaged") from None
    if values.dtype.kind not in "iubf":
        raise InputError(f"the .npy holds {values.dtype}, not integers")
    if not 1 <= values.ndim <= 3 or not values.size or values.shape[-1] > MAX_N:
        raise InputError(f"an array of shape {values.shape} is not a board")
    end = values.offset + values.nbytes if isinstance(values, np.memmap) else stream.tell()
    if extra := stream.seek(0, io.SEEK_END) - end:
        raise InputError(f"{extra:,} bytes follow the .npy's array; save one array a file")
    return np.asarray(values)
