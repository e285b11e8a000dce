"""Bytes to text, however an editor, a shell or a spreadsheet saved them."""

import codecs
import re

from gpuqueens.core.errors import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive (.zip, .npz, .xlsx); unpack it, or save it as CSV or .npy",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\x89PNG": "a PNG picture; give the file that it was drawn from",
    b"%PDF": "a PDF document; save its contents as text",
    b"\x80\x04\x95": "a pickle, which is never loaded; save the array with numpy.save",
    b"\x80\x05\x95": "a pickle, which is never loaded; save the array with numpy.save",
}
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 32)])
_CHUNK = 1 << 20


def decode(data: bytes) -> str:
    """The text in UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with no BOM and with \\n line ends."""
    return to_utf8(data).decode()


def to_utf8(data: bytes) -> bytes:
    """As `decode`, but in UTF-8, which keeps a large file small. Raises InputError if it is not text."""
    for magic, what in _OTHER_FILES.items():
        if data.startswith(magic):
            raise InputError(f"this is {what}")
    if encoding := _wide_encoding(data):
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise InputError(f"the {encoding.upper()} text is damaged or cut short") from None
    elif not _is_utf8(data):
        data = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8).rstrip(b"\0\x1a")  # padding, and the DOS end of file
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if found := [at for byte in _CONTROLS if (at := data.find(byte)) >= 0]:
        line = data.count(b"\n", 0, min(found)) + 1
        raise InputError(f"line {line}: byte 0x{data[min(found)]:02x} is not text; is this the right file?")
    return data


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero byte beside every ASCII character.
    start = data[:256]
    little, big = (len(re.findall(pair, start)) for pair in (rb"[\t-~]\0", rb"\0[\t-~]"))
    if len(data) % 2 or max(little, big) < min(4, max(1, len(start) / 8)):
        return None
    return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"


def _is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _CHUNK):
            decoder.decode(data[start : start + _CHUNK], start + _CHUNK >= len(data))
    except UnicodeDecodeError:
        return False
    return True
