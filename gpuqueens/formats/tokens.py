"""Text to tokens, once. Parsers match patterns against the tokens' shape, and never change it."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import MAX_NARROW_N, Array, Tick, no_tick
from gpuqueens.core.errors import InputError

Span = tuple[int, int]  # a stretch of a shape
PLAIN = b"0123456789 \t\n,;|:=<>()[]{}.+-*/&\\\"'`"  # all that is no part of a word

# What stands between a number and the one before it. TITLE is a line of words, and LABEL words on the same line.
NEWLINE, BRACKET, JOINED, SEMICOLON, TITLE, LABEL, TWO_CLOSED, INSIDE = (1 << bit for bit in range(8))

_CHUNK = 1 << 18
_CHUNK_END = re.compile(rb"[^\n]{0,4096}+[^\s,;]*+")
# Not "#1" or "#const", nor a spreadsheet's "#N/A" and "#REF!".
_COMMENT = re.compile(
    rb"#(?!\d|const |N/A|[A-Z/0]{3,6}[!?]).*+|/(?<![Qq\d]/)/.*+|%(?<!\d%).*+|/\*(?s:.*?)(\*/|\Z)|<!--(?s:.*?)(-->|\Z)"
)
_DRESSING = re.compile(  # what languages print around numbers; its group stays
    rb"(?im)(?=[adilnstu<\d])(?:\b(?:np|numpy)\.\w{1,12}\(([^()\n]{1,40})\)|</?[a-z]++ ?/?>|^\d++ ?\* ?\d++$"
    rb"|\bdtype ?= ?[\w.<>|]{1,20}|\bshape ?= ?\([\d, ]{1,40}\)|\bdevice ?= ?['\"]?[\w:]{1,12}|(?<=\[)[ui]\w+; ?\d+"
    rb"|\barray\dd(\()(?: *+\d++ *+\.\. *+\w++ *+,)++|\b(?:array|tensor|list)(?=\([\[(])|(?<=\d)(?:ul?l?|ll?)\b"
    rb"|\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|\b\d\d?[/.-]\d\d?[/.-]\d{4}\b|(?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d++)?(?![\d:]))"
)
_TRUTHS = re.compile(rb"""(?i)\b(?:true|false)(?:[][\s,;|(){}"']++(?:true|false))++\b""")
_DECIMAL = re.compile(rb"(?i)(?=[\d.])(?:(?<![\w.])(?:\d*+\.\d++|\d++\.?(?=e[-+]?\d))(?:e[-+]?\d++)?|\d{10,}+)")
_SPACED = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WORDLESS = re.compile(rb"(?<![%s])[%s]{4096,}+" % (re.escape(PLAIN), re.escape(PLAIN)))
_TITLE = re.compile(rb"(?m)^(?>.*?[^%s]).*+\n" % re.escape(PLAIN))
_MARKS = {b"\n": NEWLINE, b"()[]{}": BRACKET, b":=>/-": JOINED, b";|": SEMICOLON, b"\f": TITLE, b"\v": LABEL}
_GAPS = bytes(sum(flag for marks, flag in _MARKS.items() if byte in marks) for byte in range(256))
_STEPS = bytes(((byte in b"([{") - (byte in b")]}")) % 256 for byte in range(256))


def worded(text: bytes) -> bool:
    return bool(text.translate(None, PLAIN))


def quote(token: bytes) -> str:
    """A piece of the input, fit for an error message."""
    text = token[:200].decode(errors="replace").strip()
    return repr(text if len(text) <= 24 else text[:24] + "...")


@dataclass(frozen=True, eq=False)
class Tokens:
    """`q = [2, 14.5] # x` has the shape `q = [0, 9] `: 0 is a whole number up to MAX_NARROW_N, and 9 is any other."""

    shape: bytes  # starts and ends with a newline
    values: Array  # uint32, one for each number; a 9 has its index in `odd`
    odd: tuple[bytes, ...]
    text: bytes = b""  # as it came, for drawings, whose tokens are single characters

    @functools.cached_property
    def _near_words(self) -> list[Span]:
        gaps = (match.span() for match in _WORDLESS.finditer(self.shape))
        edges = [0, *(edge for start, end in gaps for edge in (start + 2000, end - 2000)), len(self.shape)]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def find(self, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """Matches near words and near the file's ends. Long stretches of numbers are not searched."""
        for start, end in self._near_words:
            yield from pattern.finditer(self.shape, start, end)

    def count(self, start: int, end: int) -> int:
        """How many numbers stand there."""
        return self.shape.count(b"0", start, end) + self.shape.count(b"9", start, end)

    def line(self, offset: int) -> int:
        return self.shape.count(b"\n", 0, offset)

    def error(self, offset: int, cause: str) -> InputError:
        return InputError(f"line {self.line(offset)}: {cause}")

    def spell(self, start: int, end: int) -> bytes:
        """The beginning of that stretch, with its numbers written out."""
        values = map(int, self.values[self.count(0, start) :])
        piece = self.shape[start : min(end, start + 1000)]
        return re.sub(rb"\d", lambda kind: b"%d" % next(values) if kind[0] == b"0" else self.odd[next(values)], piece)

    def where(self, index: int) -> str:
        """Where the number of this index stands."""
        start = 0
        while index >= (count := self.count(start, start + _CHUNK)):
            start, index = start + _CHUNK, index - count
        offset = start + int(_numbers(self.shape[start : start + _CHUNK])[index])
        before = self.count(self.shape.rfind(b"\n", 0, offset), offset)
        return f"line {self.line(offset)}" + (f", number {before + 1}" if before else "")

    def only(self, spans: Iterable[Span], filler: bytes = b"") -> "Tokens":
        """These ascending spans, on their lines, parted by `filler`, or else by \\f at a title and \\v at a label."""
        parts, counts, done = [], [], 0
        for start, end in spans:
            gap = self.shape[done:start]
            titled = not filler and b"\n" in gap and bool(_TITLE.search(self.shape, done, start))
            marks = b"\f" * titled + b"\v" * (not filler and worded(gap.rpartition(b"\n")[2])) + b" " * bool(done)
            parts += [filler * bool(gap) + b"\n" * gap.count(b"\n") + marks, self.shape[start:end]]
            counts += [self.count(done, start), self.count(start, end)]
            done = end
        values = self.values[sum(counts[:1]) : sum(counts)]
        if any(counts[2::2]):
            values = values[np.repeat(np.arange(len(counts) - 1) % 2 == 0, counts[1:])]
        return Tokens(b"".join([*parts, b"\n"]), values, self.odd)

    def without(self, spans: Iterable[Span], filler: bytes = b" ~") -> "Tokens":
        """All but these ascending spans, each of which leaves a word behind."""
        edges = [0, *(edge for span in spans for edge in span), len(self.shape)]
        return self.only(zip(edges[::2], edges[1::2], strict=True), filler)

    def signed(self) -> Array:
        """The values as int64, with their signs, and -1 for a number that is not whole."""
        shape, at = np.frombuffer(self.shape, np.uint8), _numbers(self.shape)
        return np.where(shape[at] == ord("9"), -1, self.values * np.where(shape[at - 1] == ord("-"), -1, 1))

    def gaps(self) -> Array:
        """The flags of each number."""
        gaps, shape, start, depth = bytearray(), self.shape, 0, 0
        while found := re.compile(rb"\d").search(shape, start):
            end = max(found.start(), *(shape.rfind(kind, start, start + _CHUNK) for kind in (b"0", b"9"))) + 1
            numbers, start = _numbers(chunk := shape[start:end]), end
            firsts = np.concatenate([[0], numbers[:-1] + 1])
            flags = np.bitwise_or.reduceat(np.frombuffer(chunk.translate(_GAPS), np.uint8), firsts)
            if any(bracket in chunk for bracket in b"()[]{}"):
                depths = np.cumsum(np.frombuffer(chunk.translate(_STEPS), np.int8), dtype=np.int32) + depth
                flags[depths[numbers] - np.minimum.reduceat(depths, firsts) > 1] |= TWO_CLOSED
                flags[depths[numbers] > 0] |= INSIDE
                depth = int(depths[-1])
            else:
                flags |= INSIDE * (depth > 0)
            gaps += (flags & ~((flags & (NEWLINE | BRACKET) > 0) * np.uint8(JOINED))).tobytes()  # a break outranks it
        return np.frombuffer(gaps, np.uint8)

    def whole(self) -> Array:
        """The values, if none is negative or a fraction. `1-3` and `-0` are not negative."""
        index = done = 0
        for match in re.finditer(rb"9|-(?<!\d-)\d", self.shape) if b"9" in self.shape or b"-" in self.shape else ():
            index, done = index + self.count(done, match.start()), match.start()
            if match[0] != b"-0" or self.values[index]:
                number = self.spell(*match.span()).decode()
                cause = "not a whole number" if 0 < abs(float(number)) % 1 < 1 else "off any board"
                raise InputError(f"{self.where(index)}: {quote(number.encode())[1:-1]} is {cause}")
        return self.values


def _numbers(shape: bytes) -> Array:
    return np.flatnonzero(np.frombuffer(shape.translate(_SPACED), np.uint8) != ord(" "))


def uncommented(text: bytes) -> bytes | bytearray:
    code = bytearray(text) if (marked := any(mark in text for mark in b"#%/!")) else bytearray()
    for match in _COMMENT.finditer(text) if marked else ():
        if b"" in match.groups():
            raise InputError(f"line {text.count(10, 0, match.start()) + 1}: this comment never closes")
        code[match.start() : match.end()] = (b"\n" * match[0].count(b"\n")).ljust(len(match[0]))
    return code or text


def tokenize(text: bytes, tick: Tick = no_tick) -> Tokens:
    if not text or text.isspace():
        raise InputError("the file is empty")
    odd, code, start = {b"nan": 0}, uncommented(text), 0

    def decimal(match: re.Match[bytes]) -> bytes:
        value = float(match[0])
        if not value.is_integer() or value > MAX_NARROW_N:
            value = MAX_NARROW_N + 1 + (odd.setdefault(match[0], len(odd)) if len(odd) < 1 << 16 else 0)
        return b"%d" % value

    shape, values = bytearray(b"\n"), bytearray()  # these grow in place
    while start < len(code):
        tick(start / len(code))
        end = _CHUNK_END.match(code, min(start + _CHUNK, len(code))).end()  # type: ignore[union-attr]
        chunk, outer, start = bytes(code[start:end]), not start or end == len(code), end
        chunk = re.sub(rb"<(\d++[, ]++\d++)>", rb"(\1)", chunk) if b"<" in chunk else chunk  # a tuple
        if outer or chunk.translate(None, PLAIN + b"eQ"):
            chunk = _TRUTHS.sub(lambda run: run[0].lower().replace(b"true", b"1").replace(b"false", b"0"), chunk)
            chunk = _DRESSING.sub(lambda match: match[1] or match[2] or b" ", chunk)
        if b"0" in (zeros := chunk.translate(_ZEROS)) and any(mark in zeros for mark in (b".", b"e", b"E", b"0" * 10)):
            zeros = (chunk := _DECIMAL.sub(decimal, chunk)).translate(_ZEROS)
        kinds = np.frombuffer(zeros, np.uint8).copy()
        kinds[1:] *= (kinds[1:] != ord("0")) | (kinds[:-1] != ord("0"))  # only a number's first digit stays
        numbers = np.fromstring(chunk.translate(_SPACED), np.int64, sep=" ") if b"0" in zeros else np.empty(0)
        if numbers.max(initial=0) > MAX_NARROW_N:
            kinds[np.flatnonzero(kinds == ord("0"))[numbers > MAX_NARROW_N]] = ord("9")
        values += numbers.astype(np.uint32).tobytes()
        shape += kinds.tobytes().translate(None, b"\0")
    del code
    return Tokens(b"%s\n" % shape, np.frombuffer(values, np.uint32), tuple(odd), text)
