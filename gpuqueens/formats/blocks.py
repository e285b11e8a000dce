"""Puts every number in one block, and finds the blocks and words that look like a board or like damage to one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpuqueens.core.errors import InputError
from gpuqueens.formats.limits import MAX_DEPTH
from gpuqueens.formats.tokens import PLAIN, Tokens, quote

SERIAL = rb"[ \t]*+(?:\[\d,?\] ++(?=\d)|\d[.:)] ++(?=\d[ ,]++\d[ ,]++\d))"
"""R's index of a line's first value, or the number of a solution."""

_INLINE = re.escape(PLAIN.translate(None, b"\n()[]{}"))
_GROUP = rb"[\[({][%s\n]*+[\])}]" % _INLINE
for _ in range(4):
    _GROUP = rb"[\[({](?:[%s\n]++|%s)*+[\])}]" % (_INLINE, _GROUP)
_BETWEEN = rb"""[ \t,;."'`*|-]*+"""
_BLOCK = re.compile(
    rb"(?m)(?P<bare>^(?:(?:%s)?[%s\n]*\n)++)|(?P<lines>^(?:%s(?:%s%s)++\n++)++)|(?P<group>(?:%s[ \t,;]*+)++)"
    rb"|[-+]?\d(?:[%s]*\d)?" % (SERIAL, _INLINE, _BETWEEN, _GROUP, _BETWEEN, _GROUP, _INLINE.replace(b":=", b""))
)
_BOARD_LABEL = re.compile(
    rb"(?i)(?<![a-z])(?:board|solution|sol|queen|q|x|v|col|column|row|pos|position|placement|perm|permutation"
    rb"|result|answer|output)s?(?: ?#?\d| ?\[\d?\])?[ \t\"':=,;(>-]*+$"
)
_FIELD = re.compile(rb"""[^\s,;|:=<>()\[\]{}"']++""")
_MISSING = rb"(?:nan|-?inf(?:inity)?|#?n/?a|null|none|\?|#\S{4,7}|zero|one|two|three|four|five|six|seven|eight|nine|ten"
_MISSING += rb"|eleven|twelve|[a-z]{3,5}teen|twenty)"
_BROKEN_LINE = re.compile(  # "5o", "five", "3,x", "NaN,3"
    rb"(?im)^[ \t\"]*+(?:\d(?![mnu]?s\b|x\d)[^\s,;\d.\"'&()\[\]{}|:>-]\w{0,2}|\d[,;\t][^\s,;]{1,12}|%s(?:[,;\t ]\d)?)[ \t,;\"]*+$"
    % _MISSING
)
_NEVER_CLOSES = "the list never closes; the file may be cut short"


class Block(NamedTuple):
    """Lines of bare numbers, balanced brackets with only numbers in them, or a run of numbers among words."""

    start: int
    end: int
    size: int  # its numbers
    bracketed: bool
    alone: bool  # no words share its lines
    label: bytes  # what stands before it on its line
    after: bytes  # and behind it

    @property
    def named(self) -> bool:
        return bool(_BOARD_LABEL.search(self.label))


def blocks(tokens: Tokens) -> Iterator[Block]:
    shape = tokens.shape
    for match in _BLOCK.finditer(shape):
        start, end = match.span()
        if size := tokens.count(start, end):
            label = shape[max(0, start - 80) : start].rpartition(b"\n")[2]
            after = b"" if shape[end - 1] == ord("\n") else shape[end : end + 80].partition(b"\n")[0]
            bracketed = match.lastgroup in ("lines", "group")
            alone = not (label + after).translate(None, PLAIN) and (bracketed or match.lastgroup == "bare" or size > 1)
            yield Block(start, end, size, bracketed, alone, label, after)


def _not_a_number(tokens: Tokens, offset: int) -> InputError:
    """About the first word that ends after this offset."""
    fields = _FIELD.finditer(tokens.shape, max(0, offset - 30))
    start, end = next((f.span() for f in fields if f.end() > offset and f[0].translate(None, PLAIN)), (offset, offset))
    word = quote(tokens.spell(start, end))
    return tokens.error(start, f"{word} stands among the numbers of the board, and is not a number")


def refuse_damage(tokens: Tokens, found: list[Block]) -> None:
    """Raises InputError where a word or the file's end breaks into numbers that could be a board."""
    shape = tokens.shape
    for match in tokens.find(re.compile(rb"[\[({](?: *+[\[({]){%d}" % MAX_DEPTH)):
        raise tokens.error(match.start(), f"brackets nest more than {MAX_DEPTH} deep")
    tail = len(shape.rstrip(PLAIN))
    if opener := re.compile(rb"[\[({]").search(shape, tail):
        unclosed = sum(
            shape.count(a, opener.start()) - shape.count(b, opener.start()) for a, b in (b"[]", b"()", b"{}")
        )
        if unclosed > 0 and tokens.count(opener.start(), len(shape)):
            raise tokens.error(opener.start(), _NEVER_CLOSES)
    for match in tokens.find(_BROKEN_LINE):
        if match[0].translate(None, PLAIN):
            raise _not_a_number(tokens, match.start())
    for block in found:
        if block.bracketed or block.size < 2:
            continue
        opened = shape[max(0, block.start - 80) : block.start].rstrip(b" \t\n\"'|")[-1:]
        closed = shape[block.end : block.end + 80].lstrip(b" \t\n\"'|.,")[:1]
        if opened == b"[" or (opened in (b"(", b"{") and block.size > 2):
            raise _not_a_number(tokens, block.end) if block.end < tail else tokens.error(block.start, _NEVER_CLOSES)
        if closed == b"]" and block.alone and not block.label:
            raise tokens.error(block.end, "this bracket was never opened")
        fields = _FIELD.findall(block.label + b" " + block.after)
        words = sum(bool(field.translate(None, PLAIN)) for field in fields)
        labelled = not block.after.translate(None, PLAIN) and is_labelled(block)
        if closed == b"]" or (words and not labelled and block.size + len(fields) - words > max(2, 2 * words)):
            before = block.label.translate(None, PLAIN) and not block.after.translate(None, PLAIN)
            raise _not_a_number(
                tokens, block.start - len(block.label) + len(block.label.rstrip(PLAIN)) - 1 if before else block.end
            )


def is_labelled(block: Block) -> bool:
    """Whether these are the numbers of a line such as `Solution 3: 2 4 1 3` or `queens 2 4 1 3`."""
    if block.after.translate(None, b" \t,;.|>\"'`") or re.search(rb"\d[ \t,]++\d[ \t,:=]", block.label):
        return False
    label = block.label.rstrip(b" \t<|\"'`")
    return block.size > 1 and (label.endswith((b":", b"=")) or (block.named and block.size > 3 and label != b"x"))


def passed_over(rest: Tokens) -> Iterator[str]:
    """A note for everything that a reading left unexplained and that could belong to a board."""
    for block in blocks(rest):
        if block.size > 3 or (block.size > 1 and block.alone):
            first = re.compile(rb"\d").search(rest.shape, block.start)
            yield f"the numbers on line {rest.line(first.start() if first else 0)} were not taken as a board"
    for line in rest.find(re.compile(rb"(?im)^(?=.*?[.|_-].*?[.|_-])[][ \t\d,|.:_\"'-]*+q[][ \tq\d,|.:_\"'-]*+$")):
        yield f"the queen on line {rest.line(line.start())} was not taken as part of a board"
