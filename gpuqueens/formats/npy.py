"""Reads .npy files: mapped rather than loaded, and never unpickled."""

import io
import warnings
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import Reading, Request
from gpuqueens.formats.tables import Table, read_table

MAGIC = b"\x93NUMPY"


def read_npy(stream: BinaryIO, path: str | None, request: Request) -> Reading:
    """The boards in a seekable stream that holds a .npy. It is mapped if its path is known."""
    try:
        with warnings.catch_warnings(action="ignore"):
            values = np.load(path or stream, mmap_mode="r" if path else None, allow_pickle=False)
    except Exception as error:  # NumPy lets through whatever Python's parser raises
        if "Object arrays" in str(error) or "Python objects" in str(error):
            raise InputError("the .npy holds pickled objects, which are never loaded; save an integer array") from None
        raise InputError("the .npy file is incomplete, or its header is damaged") from None
    shape, end = values.shape, values.offset + values.nbytes if path else stream.tell()
    if values.dtype.kind not in "iubf":
        raise InputError(f"the .npy holds {values.dtype}, not integers")
    if request.format == "chess":
        raise InputError("a .npy holds numbers, not chess squares; leave out --input-format")
    stacked = values.ndim == 3 and shape[1] == shape[2] and request.format in ("auto", "grid")
    if not (values.ndim in (1, 2) or stacked) or not values.size or shape[-1] > MAX_N:
        raise InputError(f"an array of shape {shape} is not a board, boards or a stack of 0/1 matrices")
    if extra := stream.seek(0, io.SEEK_END) - end:
        raise InputError(f"{extra:,} bytes follow the .npy's array; save one array a file")

    def where(index: int) -> str:
        return f"index {[int(part) for part in np.unravel_index(index, shape)]}"

    if values.dtype.kind == "f":
        whole = (values == np.floor(values)) & (np.abs(values) <= np.float64(MAX_N))
        if not whole.all() and not request.lenient:
            raise InputError(f"{where(index := int(whole.argmin()))}: {values.flat[index]} is not a column number")
        values = np.where(whole, values, -1).astype(np.int64)
    values = np.asarray(values.view(np.uint8) if values.dtype.kind == "b" else values).reshape(-1, shape[-1])
    reading = read_table(Table(values, where, binary=True), request._replace(format="grid") if stacked else request)
    return replace(reading, many=True) if shape == (1, reading.n) else reading
