"""Puts every number in one block, and finds what looks like a board, or like damage to one."""

import re
from typing import NamedTuple

from gpuqueens.core.errors import InputError
from gpuqueens.formats.tokens import PLAIN, Tokens, quote, worded

MAX_DEPTH = 32  # how deep brackets may nest
_FIRST = rb"""["'`<|]?\d"""  # R's index, a solution's number, or a line's as `cat -n` prints it:
SERIAL = rb"(?:\[\d,?\] ++(?=%s)|\d[.:)][ \t]++(?=%s(?:[ \t,;|]++\d){2})" % (_FIRST, _FIRST)
SERIAL += rb"|\d\t(?=%s(?:[ ,;]++\d){3}))" % _FIRST
_INLINE = re.escape(PLAIN.translate(None, b"\n()[]{}"))
_GROUP = rb"[\[({][%s\n]*+[\])}]" % _INLINE
for _ in range(4):
    _GROUP = rb"[\[({](?:[%s\n]++|%s)*+[\])}]" % (_INLINE, _GROUP)
_AROUND = rb"""[ \t,;."'`*|-]*+"""
_DRAWN = rb"""[][ \t\d,;|.:_"'-]"""
_BLOCK = re.compile(
    rb"(?m)(?P<bare>^(?:(?:[ \t]*+%s)?[%s\n]*\n)++)|^(?:%s(?:%s%s)++\n++)++"
    % (SERIAL, _INLINE, _AROUND, _GROUP, _AROUND)
    + rb"|(?:%s[ \t,;]*+)++|(?P<run>[-+]?\d(?:[%s]*\d)?,?)" % (_GROUP, _INLINE.replace(b":=", b""))
)
_BOARD_LABEL = re.compile(
    rb"(?i)(?<![a-z])(?:board|solution|sol|queen|q|x|v|col|column|row|pos|position|placement|perm|permutation"
    rb"|result|answer|output)s?(?: ?#?\d| ?\[\d?\])?[ \t\"'`:=,;(>-]*+$"
)
_FIELD = re.compile(rb"""[^\s,;|:=<>()\[\]{}"']++""")
_BROKEN_LINE = re.compile(  # "5o", "3,x", "#N/A", "NaN,3"
    rb"""(?im)^[ \t"]*+(?:\d(?![mnu]?s\b|x\d)[^\s,;\d.-]\w{0,2}|\d[,;\t][^\s,;]{1,12}"""
    rb"""|(?:nan|-?inf(?:inity)?|#?n/?a|null|none|\?|#\S{4,7})(?:[,;\t ]\d)?)[ \t,;"]*+$"""
)
_QUEEN_LINE = re.compile(
    rb"""(?im)^(?:[|"]? ?[a-z]{3,12}+ ?\d)?(?=(?:[^\n.|_-]*+[.|_-]){2})%s*+[qx](?:[qx]|%s)*+$""" % (_DRAWN, _DRAWN)
)
_STRAY = re.compile(  # a square on its own, a number just behind the board (~), a list that is cut off, or a first pair
    rb"(?im)^[ \t~.,]*+(?:(?:q ?)?(?:\(0, ?0\)|\[0\] ?= ?0)|[a-h]0)[ .]*+$|^[ \t]*+~[ \t,;]*+0[ ,]*+$|0,\s*+\Z"
    rb"|(?:solution|queen|answer|position|placement|result)s? ?[:=][^\w\n]*+0[^\w\n]++0[^\w\n]*+\n ~"
)


class Stretch(NamedTuple):
    """Lines of bare numbers, balanced brackets with only numbers in them, or a run of numbers among words."""

    start: int
    end: int
    size: int  # its numbers
    bracketed: bool
    alone: bool  # no words share its lines
    named: bool  # it follows a word such as "board"
    listed: bool  # it could be a list: it is no subscript, and no part of a sentence


def blocks(tokens: Tokens) -> list[Stretch]:
    """Raises InputError where a word or the file's end breaks into numbers that could be a board."""
    shape, found = tokens.shape, []
    for match in tokens.find(re.compile(rb"[\[({](?: *+[\[({]){%d}" % MAX_DEPTH)):
        raise tokens.error(match.start(), f"brackets nest more than {MAX_DEPTH} deep")
    tail = len(shape.rstrip(PLAIN)) if any(opener in shape for opener in b"[({") else len(shape)  # after the last word
    at = min(shape.find(opener, tail) % (len(shape) + 1) for opener in b"[({")  # its first bracket, or the end
    if sum(shape.count(a, at) - shape.count(b, at) for a, b in (b"[]", b"()", b"{}")) > 0 < shape.count(b"0", at):
        raise tokens.error(at, "the list never closes; the file may be cut short")
    for match in (match for match in tokens.find(_BROKEN_LINE) if worded(match[0])):
        raise _not_a_number(tokens, match.start())
    for match in _BLOCK.finditer(shape):
        (start, end), bracketed = match.span(), match.lastgroup is None
        if not (size := tokens.count(start, end)):
            continue
        before, behind = shape[max(0, start - 80) : start], shape[end : end + 80]
        label, after = before.rpartition(b"\n")[2], b"" if shape[end - 1] == ord("\n") else behind.partition(b"\n")[0]
        alone = not worded(label + after) and (size > 1 or bracketed or not re.search(rb"[\[({]", label + after))
        named = bool(_BOARD_LABEL.search(label))
        listed = size > 2 or not label[-1:].isalpha() if bracketed else _is_labelled(label, after, size, named)
        found.append(Stretch(start, end, size, bracketed, alone, named, listed or alone))
        if not bracketed and alone and re.search(rb"\A[^\d\[({]*[\])}]", label + after):
            raise tokens.error(end, "this bracket was never opened")
        if bracketed or size < 2 or (size == 2 and b"/" in match[0]):
            continue
        opened = before.rstrip(b" \t\n\"'|")[-1:]
        closed = behind.lstrip(b" \t\n\"'|.,")[:1] == b"]" and (size > 2 or b"[0" in label)
        fields = [worded(field) for field in _FIELD.findall(label + b" " + after)]
        crowded = not listed and any(fields) and size + fields.count(False) > max(2, 2 * sum(fields))
        if closed or crowded or opened == b"[" or (opened in (b"(", b"{") and size > 2):
            cut_off = worded(after) or not (closed or crowded)
            raise _not_a_number(tokens, end if cut_off else start - 1 - len(label) + len(label.rstrip(PLAIN)))
    return found


def _is_labelled(label: bytes, after: bytes, size: int, named: bool) -> bool:
    """Whether these are the numbers of a line such as `Solution 3: 2 4 1 3` or `queens 2 4 1 3`."""
    if size < 2 or after.translate(None, b" \t,;.|>\"'`") or re.search(rb"\d[ \t,]++\d[ \t,:=]", label):
        return False
    return label.rstrip(b" \t<|\"'`").endswith((b":", b"=")) or (named and size > 3 and label.strip(b" \t,;") != b"x")


def _not_a_number(tokens: Tokens, offset: int) -> InputError:
    """About the first word that ends after this offset."""
    fields = _FIELD.finditer(tokens.shape, max(0, offset - 30))
    start, end = next((field.span() for field in fields if field.end() > offset and worded(field[0])), (offset,) * 2)
    word = quote(tokens.spell(start, end))
    return tokens.error(start, f"{word} stands among the numbers of the board, and is not a number")


def passed_over(rest: Tokens) -> list[str]:
    """Notes on the first things that a reading left unexplained and that could belong to a board."""
    try:
        left = [block for block in blocks(rest) if block.size > 3 or (block.size > 1 and block.alone)]
    except InputError as error:
        return [f"part of the file was passed over: {error}"]
    firsts = (rest.shape.find(b"0", block.start, block.end) for block in left[:3])
    notes = [f"the numbers on line {rest.line(first)} were not taken as a board" for first in firsts if first > 0]
    queens, strays = list(rest.find(_QUEEN_LINE))[:1], [] if notes else list(rest.find(_STRAY))[:1]
    notes += [f"the numbers on line {rest.line(stray.start())} are not part of the board" for stray in strays]
    return notes + [f"the queen on line {rest.line(line.start())} is not part of the board" for line in queens]
