"""Text of numbers and punctuation to arrays, in vectorised chunks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuqueens.core.arrays import MAX_N, Array, Tick
from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_DEPTH
from gpuqueens.formats.sheet import Sheet, quote

# What stands between a number and the one before it, and whether it is in brackets.
NEWLINE, BRACKET, COLON, SEMICOLON, TITLE, TWO_CLOSED, INSIDE = (1 << bit for bit in range(7))
TITLE_MARK = ord("\f")
TOO_DEEP = f"brackets nest more than {MAX_DEPTH} deep"
NEVER_CLOSES = "the list never closes; the file may be cut short"

_CHUNK = 1 << 18
_NUMBER = b"0123456789.+-eE"
_TOKEN = re.compile(rb"[0-9.+\-eE]*+")
_SPACED = bytes(byte if byte in _NUMBER else ord(" ") for byte in range(256))
_MARKS = {b"\n": NEWLINE, b"()[]{}": BRACKET, b":=": COLON, b";|": SEMICOLON, b"\f": TITLE}
_GAPS = bytes(sum(flag for marks, flag in _MARKS.items() if byte in marks) for byte in range(256))
_STEPS = np.array([(byte in b"([{") - (byte in b")]}") for byte in range(256)], np.int64)


class Tokens(NamedTuple):
    values: Array  # uint32
    gaps: Array  # uint8, of the flags above


def _chunks(text: bytearray) -> Iterator[tuple[int, bytes, bytes, Array]]:
    """Its offset, its bytes, the same with spaces between numbers, and where each number starts."""
    start = 0
    while start < len(text):
        rest = _TOKEN.match(text, min(len(text), start + _CHUNK))
        end = rest.end() if rest else len(text)
        chunk = b" " + text[start:end]
        spaced = chunk.translate(_SPACED)
        inside = np.frombuffer(spaced, np.uint8) != ord(" ")
        yield start - 1, chunk, spaced, np.flatnonzero(inside[1:] > inside[:-1]) + 1
        start = end


def locate(sheet: Sheet, index: int) -> str:
    """Where the sheet's number of this index stands."""
    for offset, _, _, starts in _chunks(sheet.text):
        if index < len(starts):
            return _place(sheet, offset + int(starts[index]))
        index -= len(starts)
    raise IndexError(index)


def _place(sheet: Sheet, offset: int) -> str:
    before = sheet.text[sheet.text.rfind(b"\n", 0, offset) + 1 : offset]
    count = sum(len(starts) for *_, starts in _chunks(before))
    return f"line {sheet.line(offset)}" + (f", number {count + 1}" if count else "")


def tokenize(sheet: Sheet, tick: Tick) -> Tokens:
    """Every number on a sheet that holds nothing else. Refuses fractions and unbalanced brackets."""
    values, gaps = bytearray(), bytearray()  # these grow in place
    depth = closed = pending = 0
    for offset, chunk, spaced, starts in _chunks(sheet.text):
        tick(max(0, offset) / len(sheet.text))
        marks = np.frombuffer(chunk.translate(_GAPS), np.uint8)
        flags = np.bitwise_or.reduceat(marks, np.concatenate([[0], starts]))
        flags[0] |= pending
        brackets = np.flatnonzero(marks == BRACKET)
        if brackets.size or closed:
            steps = _STEPS[np.frombuffer(chunk, np.uint8)[brackets]]
            depths = np.concatenate([[depth], depth + np.cumsum(steps)])
            if (wrong := np.flatnonzero((depths < 0) | (depths > MAX_DEPTH))).size:
                cause = "this bracket was never opened" if depths[wrong[0]] < 0 else TOO_DEEP
                raise sheet.error(offset + int(brackets[wrong[0] - 1]), cause)
            owners = np.searchsorted(starts, brackets)
            closers = np.bincount(owners[steps < 0], minlength=len(flags))
            closers[0] += closed
            flags[closers > 1] |= TWO_CLOSED
            flags[:-1][depths[np.cumsum(np.bincount(owners, minlength=len(flags)))[:-1]] > 0] |= INSIDE
            depth, closed = int(depths[-1]), int(closers[-1])
        elif depth:
            flags[:-1] |= INSIDE
        pending = int(flags[-1])
        gaps += flags[:-1].tobytes()
        if starts.size:
            values += _values(sheet, offset + starts, spaced).astype(np.uint32).tobytes()
    if depth:
        raise sheet.error(len(sheet.text.rstrip()), NEVER_CLOSES)
    return Tokens(np.frombuffer(values, np.uint32), np.frombuffer(gaps, np.uint8))


def _values(sheet: Sheet, offsets: Array, spaced: bytes) -> Array:
    values: Array
    if not spaced.translate(None, b"0123456789 "):
        values = np.fromstring(spaced, np.int64, sep=" ")  # saturates
    else:
        values = np.array([_float(token) for token in spaced.split()])
    wrong = np.flatnonzero((values < 0) | (values > MAX_N) | (values != np.floor(values)))
    if not wrong.size:
        return values
    token, value = spaced.split()[wrong[0]], values[wrong[0]]
    if b"..." in token:
        cause = (
            "NumPy shortened this printout with '...', so most of the board is missing; "
            "save it whole with numpy.save('board.npy', board) or print(board.tolist())"
        )
    elif np.isnan(value):
        cause = f"{quote(token)} is not a number"
    elif value != np.floor(value):
        cause = f"{quote(token)[1:-1]} is not a whole number"
    else:
        cause = f"{quote(token)[1:-1]} is off any board"
    raise InputError(f"{_place(sheet, int(offsets[wrong[0]]))}: {cause}")


def _float(token: bytes) -> float:
    try:
        return float(token)
    except ValueError:
        return float("nan")
