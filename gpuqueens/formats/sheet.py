"""The text that the parsers work on. Each blanks what it has used, so line numbers never move."""

import codecs
import functools
import re
import unicodedata
from collections.abc import Iterator

from gpuqueens.core.errors import InputError

NUMERIC = b"0123456789 \t\n,;|:=<>()[]{}.+-"
"""All that lists of numbers are made of."""

_CHUNK = 1 << 16
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
# Not "#1", nor a spreadsheet's "#N/A" and "#REF!".
_COMMENT = re.compile(rb"#(?!\d|N/A|[A-Z/0]{3,6}[!?])|(?<![Qq\d])//|(?<!\d)%|/\*|<!--")
_LOOKALIKES = {
    "Q": "♛♕👑👸🜲",
    ".": "·•∙⋅◦○□■▢▪▫◻◼◽◾⬜⬛░▒▓█",
    "x": "×✗✕❌",
    "|": "│┃║╎┆",
    "-": "─━═−–—‐‑",
    "->": "→↦",
    '"': "“”„«»",
    "'": "‘’",
    ",": "、",
    "[": "【⟨",
    "]": "】⟩",
    "\n": "\x85\u2028\u2029",
    "": "\ufeff\ufe0e\ufe0f",
}


@functools.lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    for plain, others in _LOOKALIKES.items():
        if character in others:
            return plain
    if "\u2500" <= character <= "\u257f":  # the corners and joints of a drawn box
        return "+"
    category = unicodedata.category(character)
    if category == "Cf":  # invisible
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    return character if category == "No" else unicodedata.normalize("NFKC", character)


def _simplify(text: bytes) -> bytearray:
    """UTF-8 with ASCII in place of the characters that mean the same on a board."""
    if b"\x1b" in text:
        text = _COLOUR.sub(b"", text)
    decoder = codecs.getincrementaldecoder("utf-8")()
    out = bytearray()
    for start in range(0, len(text), _CHUNK):
        chunk = decoder.decode(text[start : start + _CHUNK])
        if not chunk.isascii():
            chunk = chunk.translate({ord(one): _plain(one) for one in set(chunk) if not one.isascii()})
        out += chunk.encode().replace(b"\f", b" ").replace(b"\v", b" ")
    return out


def quote(token: bytes | bytearray) -> str:
    """A piece of the input, fit for an error message."""
    text = token[:200].decode(errors="replace").strip()
    return repr(text if len(text) <= 24 else text[:24] + "...")


class Sheet:
    """A file's text as mutable bytes, mostly ASCII."""

    def __init__(self, utf8: bytes) -> None:
        self.replace(_simplify(utf8))

    def replace(self, text: bytes | bytearray) -> None:
        self.text = text if isinstance(text, bytearray) else bytearray(text)
        self._spans: list[tuple[int, int]] = []
        size = len(self.text)
        for start in range(0, size, _CHUNK):
            inner = 0 < start < size - _CHUNK
            if inner and not self.text[start : start + _CHUNK].translate(None, NUMERIC + b"e"):
                continue
            # Widen to whole lines, where lines are short.
            low = self.text.rfind(b"\n", max(0, start - _CHUNK), start) + 1 or max(0, start - _CHUNK)
            high = self.text.find(b"\n", start + _CHUNK, start + 2 * _CHUNK) + 1 or start + 2 * _CHUNK
            if self._spans and low <= self._spans[-1][1]:
                low = self._spans.pop()[0]
            self._spans.append((low, min(high, size)))

    def find(self, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """Matches near words and near the file's ends. Long stretches of numbers are not searched."""
        for start, end in self._spans:
            yield from pattern.finditer(self.text, start, end)

    def has(self, pattern: re.Pattern[bytes]) -> bool:
        return next(self.find(pattern), None) is not None

    def blank(self, start: int, end: int) -> None:
        self.text[start:end] = self.text[start:end].translate(_BLANKS)

    def translate(self, table: bytes) -> None:
        for start in range(0, len(self.text), _CHUNK):
            self.text[start : start + _CHUNK] = self.text[start : start + _CHUNK].translate(table)

    def blank_comments(self) -> None:
        done = 0
        for match in self.find(_COMMENT):
            if match.start() >= done:
                closer = {b"/*": b"*/", b"<!--": b"-->"}.get(bytes(match[0]), b"\n")
                end = self.text.find(closer, match.end())
                if end < 0 and closer != b"\n":
                    raise self.error(match.start(), "this comment never closes")
                done = len(self.text) if end < 0 else end + len(closer)
                self.blank(match.start(), done)

    def line_end(self, offset: int) -> int:
        end = self.text.find(b"\n", offset)
        return len(self.text) if end < 0 else end

    def line(self, offset: int) -> int:
        return self.text.count(b"\n", 0, offset) + 1

    def error(self, offset: int, cause: str) -> InputError:
        return InputError(f"line {self.line(offset)}: {cause}")
