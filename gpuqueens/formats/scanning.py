"""Scans a text that has no words into its numbers, each with flags for what stands between it and the one before."""

import itertools
import re
from dataclasses import dataclass

import numpy as np

from gpuqueens.core.arrays import MAX_NARROW_N, Array
from gpuqueens.formats.model import Where
from gpuqueens.formats.prose import LABEL_MARK, TITLE_MARK
from gpuqueens.formats.tables import Table
from gpuqueens.formats.text import Text, chunks, quote

MAX_DEPTH = 32  # how deep brackets may nest

# JOINED is a mark such as : or ->. TWO_CLOSED is the end of a list of lists, and INSIDE means within brackets.
NEWLINE, BRACKET, JOINED, SEMICOLON, TITLE, LABEL, TWO_CLOSED, INSIDE = (1 << bit for bit in range(8))
_MARKS = {"\n": NEWLINE, "()[]{}": BRACKET, ":=>/-": JOINED, ";|": SEMICOLON, TITLE_MARK: TITLE, LABEL_MARK: LABEL}
_GAPS = bytes(sum(flag for marks, flag in _MARKS.items() if chr(code) in marks) for code in range(256))
_STEPS = bytes(((chr(code) in "([{") - (chr(code) in ")]}")) % 256 for code in range(256))
_DIGITS = bytes(code if chr(code) in "0123456789" else ord(" ") for code in range(256))

_NUMBER = re.compile(r"(?:(?<![\d-])-)?\d++(?:\.\d++)?")
_SERIAL = re.compile(  # R's index, a solution's number, or a line's as `cat -n` prints it
    r"""(?m)^[ \t\f]*+(?:(?P<index>\[\d++,?\]) ++(?=["']?\d)"""
    r"""|\d++[.:)][ \t]++(?=["'`<|\[({]*+\d++(?:[ \t,;|]++\d++){2})"""
    r"|\d++\t(?=\d++(?:[ ,;]++\d++){3}))"
)
_STRAY = re.compile(  # the group is a mark that is no rule, bullet, arrow, sign, point or full stop
    r"(?m)^[ \t\f]*+(?:[-=+|:*][-=+|:* \t\f]++$|(?:[-*] )++)|->|[-+]\d|/(?<=\d/)\d|(?<=[\d)\]])\.(?!\.)|\.[ \t]*+$"
    r"|(\.\.\.|[-.+*/])"
)
_SHORTENED = (
    "Prolog or NumPy shortened this printout with '...', so part of the board is missing; print it whole, "
    "or save it with numpy.save('board.npy', board)"
)
_DIGIT_STRINGS = re.compile(r"(?:[^\d.]*+\d{3,}+)++\D*+")  # 2413, or a digit for each square
_COMMA_PAIRS = re.compile(r"(?m)(?:^|\v)[ \t]*+(?:\d++,\d++[ \t;]++){2,}+\d++,\d++[ \t;]*+$")  # 1,2 2,4 3,1


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array
    gaps: Array  # the flags of each
    where: Where

    def only(self, kept: Array | slice) -> "Numbers":
        def where(index: int) -> str:
            return self.where(int(np.arange(len(self.values))[kept][index]))

        return Numbers(self.values[kept], self.gaps[kept], where)

    def table(self, width: int) -> Table:
        return Table(self.values.reshape(-1, width), self.where, bracketed=bool(self.gaps[0] & INSIDE))


def scan(text: Text) -> Numbers:
    """In chunks, so that a long list takes little more memory than its values."""
    text = _regular(text)
    chars, values, gaps, depth, done = text.chars, [], [], 0, 0
    for _, end in chunks(chars):
        part, ends, chunk = _numbers_in(chars[done:end])
        depths = np.cumsum(np.frombuffer(chunk.translate(_STEPS), np.int8), dtype=np.int32) + depth
        if depths.min() < 0:
            raise text.error(done + int(depths.argmin()), "this bracket was never opened")
        if depths.max() > MAX_DEPTH:
            raise text.error(done + int(depths.argmax()), f"brackets nest more than {MAX_DEPTH} deep")
        if end == len(chars) and depths[-1]:
            raise text.error(len(chars.rstrip()), "the list never closes; the file may be cut short")
        if ends.size:
            firsts, last = np.append(0, ends[:-1]), int(ends[-1])
            flags = np.bitwise_or.reduceat(np.frombuffer(chunk.translate(_GAPS), np.uint8)[:last], firsts)
            flags[depths[ends - 1] - np.minimum.reduceat(depths[:last], firsts) > 1] |= TWO_CLOSED
            flags[depths[ends - 1] > 0] |= INSIDE
            flags[flags & (NEWLINE | BRACKET) > 0] &= 255 - JOINED  # a break outranks it
            narrow = part.min() >= 0 and part.max() <= MAX_NARROW_N and (part == part.astype(np.uint32)).all()
            values.append(part.astype(np.uint32 if narrow else float))
            gaps.append(flags)
            done, depth = done + last, int(depths[last - 1])

    def where(index: int) -> str:
        offset = next(itertools.islice(_NUMBER.finditer(chars), index, None)).start()
        before = sum(1 for _ in _NUMBER.finditer(chars, chars.rfind("\n", 0, offset) + 1, offset))
        return f"line {text.line(offset)}" + (f", number {before + 1}" if before else "")

    return Numbers(np.concatenate(values), np.concatenate(gaps), where)


def _numbers_in(chars: str) -> tuple[Array, Array, bytes]:
    """The values, where each ends, and the bytes without their signs and points."""
    if "-" in chars or "." in chars:
        found = list(_NUMBER.finditer(chars))
        unsigned = _NUMBER.sub(lambda number: "0" * len(number[0]), chars).encode()
        return np.array([float(each[0]) for each in found]), np.array([each.end() for each in found]), unsigned
    spaced = chars.encode().translate(_DIGITS)
    digits = np.frombuffer(spaced, np.uint8) != ord(" ")
    ends = np.flatnonzero(digits & ~np.append(digits[1:], False)) + 1
    return np.fromstring(spaced, np.int64, sep=" "), ends, chars.encode()


def _regular(text: Text) -> Text:
    """Without serial numbers, and with marks around the groups that only their spelling shows."""
    chars = text.chars
    if _SERIAL.search(chars, 0, 4096):
        chars = _SERIAL.sub(lambda serial: " " if serial["index"] else LABEL_MARK, chars)
    if _DIGIT_STRINGS.fullmatch(chars):
        chars = re.sub(r"\d++", lambda digits: " ".join(digits[0]), re.sub(r"[][(){},;\"']", LABEL_MARK, chars))
    if _COMMA_PAIRS.search(chars, 0, 1 << 16):
        chars = re.sub(r"\d++,\d++", r"(\g<0>)", chars)
    text = Text(chars)
    for stray in _STRAY.finditer(chars) if any(mark in chars for mark in "-.+*/") else ():
        if stray[1]:
            raise text.error(stray.start(), _SHORTENED if stray[1] == "..." else f"{quote(stray[1])} is not a number")
    if any(two in chars for two in (",,", ", ,", ";;")) and (gap := re.search(r"\d *+([,;]) *+\1[ ,;]*+\d", chars)):
        raise text.error(gap.start(), f"a value is missing between two {gap[1]!r}")
    return text
