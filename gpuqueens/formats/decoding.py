"""Bytes to text, or a refusal that says what the bytes are."""

import contextlib
import math
from collections.abc import Iterator

from charset_normalizer import from_bytes

from gpuqueens.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_FILES = {
    b"\x1f\x8b": "a gzip archive; end its name in .gz, or unpack it first",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive; end its name in .zst, or unpack it first",
    b"\xfd7zXZ": "an xz archive; unpack it first",
    b"BZh": "a bzip2 archive; unpack it first",
    b"\x89PNG": "a PNG picture; give the file that it was drawn from",
    b"\xff\xd8\xff": "a JPEG picture; give the board as text or a .npy",
    b"%PDF": "a PDF document; save its contents as text",
    b"\xd0\xcf\x11\xe0": "an Office document; save it as CSV",
    b"\x89HDF": "an HDF5 file; save the array with numpy.save",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\x80\x04\x95": "a pickle, which is never loaded; save the array with numpy.save",
    b"\x80\x05\x95": "a pickle, which is never loaded; save the array with numpy.save",
}
_CONTROLS = [chr(code) for code in (*range(8), *range(14, 26), *range(28, 32))]


@contextlib.contextmanager
def named(name: str) -> Iterator[None]:
    """Puts the name of a file, or of a place in it, in the errors of reading it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {str(error.strerror).lower()}") from None
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def decode(data: bytes) -> str:
    """The text in UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with \\n line ends."""
    for magic, what in _OTHER_FILES.items():
        if data.startswith(magic):
            raise InputError(f"this is {what}")
    # A board looks like no prose, so the library is to go by what decodes, and by nothing that the text says.
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError("this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252; is it the right file?")
    text = str(match).removeprefix("\ufeff")
    if 0 in data[:2] and "\0" in text[:2] and "\0" in text[2:4]:
        raise InputError("this is not text, unless it is UTF-16 or UTF-32 with no byte order mark; save that as UTF-8")
    if controls := [text.index(control) for control in _CONTROLS if control in text]:
        line = text.count("\n", 0, min(controls)) + 1
        raise InputError(f"line {line}: byte 0x{ord(text[min(controls)]):02x} is not text; is it the right file?")
    return text.replace("\r\n", "\n").replace("\r", "\n")
