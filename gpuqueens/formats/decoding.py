"""Bytes to plain text, however an editor, a shell or a spreadsheet saved them."""

import contextlib
import functools
import io
import math
import re
import unicodedata
from collections.abc import Iterator

from charset_normalizer import from_bytes

from gpuqueens.core.arrays import pieces
from gpuqueens.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # offered unmarked UTF-16, it takes a grid of dots for Chinese
_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive (.zip, .npz, .xlsx); unpack it, or save it as CSV or .npy",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\x89PNG": "a PNG picture; give the file that it was drawn from",
    b"%PDF": "a PDF document; save its contents as text",
} | dict.fromkeys((b"\x80\x04\x95", b"\x80\x05\x95"), "a pickle, which is never loaded; save the array with numpy.save")
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 32)])
_LOOKALIKES = {"Q": "♛♕👑👸🜲", ".": "·•∙⋅◦○□☐■▢▪▫◻◼◽◾⬜⬛░▒▓█", "x": "×✗✕❌", "|": "│┃║╎┆", "-": "─━═−–—‐‑"}
_LOOKALIKES |= {"->": "→↦", '"': "“”„«»", "'": "‘’", ",": "、", "[": "【⟨", "]": "】⟩", "": "\ufe0e\ufe0f"}
_LOOKALIKES |= {"\n": "\x85\u2028\u2029", "+": "".join(map(chr, range(0x2500, 0x2580)))}  # the rest of a drawn box


@contextlib.contextmanager
def named(name: str) -> Iterator[None]:
    """Puts the file's name in the errors of reading it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {str(error.strerror).lower()}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def decode(data: bytes) -> str:
    """The text in UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with \\n line ends."""
    for magic, what in _OTHER_FILES.items():
        if data.startswith(magic):
            raise InputError(f"this is {what}")
    # A board looks like no prose, so the library is to go by what decodes, and not by the mess that it finds.
    match = from_bytes(data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise InputError("this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252; is it the right file?")
    # Padding, DOS's end of file and a lone NUL all show as nothing. A run of NULs is a hole in the file.
    text = str(match).removeprefix("\ufeff").rstrip("\0\x1a")
    text = re.sub("(?<!\0)\0(?!\0)", "", text) if "\0" in text else text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@functools.lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    if (category := unicodedata.category(character)) in ("Cf", "Nd"):  # invisible, or a digit
        return str(unicodedata.digit(character, ""))
    usual = character if category == "No" else unicodedata.normalize("NFKC", character)
    return next((plain for plain, others in _LOOKALIKES.items() if character in others), usual)


def simplify(text: str) -> bytes:
    """UTF-8 with no colours, and with ASCII in place of the characters that mean the same on a board."""
    parts, out = (text[piece] for piece in pieces(len(text))), io.BytesIO()
    out.writelines((p if p.isascii() else p.translate({ord(c): _plain(c) for c in set(p)})).encode() for p in parts)
    data = out.getvalue().replace(b"\f", b" ").replace(b"\v", b" ")
    if found := [at for byte in _CONTROLS if (at := data.find(byte)) >= 0]:
        line = data.count(b"\n", 0, min(found)) + 1
        raise InputError(f"line {line}: byte 0x{data[min(found)]:02x} is not text; if this is UTF-16, save it as UTF-8")
    return re.sub(rb"\x1b\[[0-9;?]*+[A-Za-z]", b"", data) if b"\x1b" in data else data
