"""Finds the lists of numbers among titles, labels and trailers, and blanks all the rest.

A dropped number could change a verdict, so a line that looks like damaged data is an error.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from gpuqueens.formats.limits import MAX_DEPTH
from gpuqueens.formats.sheet import NUMERIC, Sheet, quote
from gpuqueens.formats.tokens import NEVER_CLOSES, TITLE_MARK, TOO_DEEP

# What languages print around numbers. All of a match is blanked but its group, if it has one.
_DRESSING = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rb"\b(?:np|numpy)\.\w{1,12}\(([^()\n]{1,40})\)",  # np.int64(3)
        rb"\bdtype ?= ?[\w.<>|]{1,20}|\bshape ?= ?\([\d, ]{1,40}\)|\bdevice ?= ?[\w: ]{1,12}",
        rb"\barray\dd(\()(?: *\d{1,10} *\.\. *\d{1,10} *,)+",  # MiniZinc
        rb"\b(?:array|tensor|list)(?=\([\[(])",
        rb"(?<=\w)(?:\[\d{1,10}\])++(?= *= *\{)",  # the size of a C array
        rb"(?<=\d)(?:ul?l?|ll?)\b",  # 3L, 3u
        rb"\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|\b\d\d?[/.-]\d\d?[/.-]\d{4}\b",  # dates
        rb"(?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?![\d:])",
        rb"^[ \t]*+[-=+|:][-=+|: \t]++$",  # rules
        rb"^[ \t]*+(?:[-*>] )++(?=[\d\[(])",  # bullets
        rb"^ *+\[\d{1,10},?\] ++(?=\d)",  # R's index of the line's first value
        rb"^ *+\d{1,10}(?:[.:)] *+(?=[\[(])|[:)] ++(?=\d++[ ,]++\d++[ ,]++\d))",  # numbered solutions
        rb"(?<=[)\]])\.(?!\.)",
        rb"-(?=>)",
    )
]
_HYPHENATED = re.compile(rb"(?<![\d-])\d++(?:-\d++){3}")
_UNQUOTE = bytes.maketrans(b"\"'`", b"   ")
_TRUTH = re.compile(rb"(?i)\b(?:true|false)\b(?=[\s,;]++(?:true|false)\b|[\s,;]*+[\])}]|[ \t]*+$)", re.M)

_PLAIN = re.escape(NUMERIC)
_EXPONENT = rb"(?<=[\d.])[eE](?=[-+]?\d)"
_RUN = re.compile(rb"(?:[%s]++|%s)*+" % (_PLAIN, _EXPONENT))
_OPENER = re.compile(rb"[\[({]")
_NUMBER = re.compile(rb"\d[\d.]*+(?:[eE][-+]?\d++)?")
_FIELD = re.compile(rb"[^\s,;|:=<>()\[\]{}]++")
_TOKEN_IS_NUMBER = re.compile(rb"[-+]?[\d.]++(?:[eE][-+]?\d++)?")
_BOARD_LABEL = re.compile(
    rb"(?i)(?<![a-z])(?:board|solution|sol|queen|q|x|col|column|row|pos|position|placement|perm|permutation"
    rb"|result|answer|output)s?(?: ?#?\d{1,10}| ?\[\d{0,10}\])?[ \t:=,;(>-]*+$"
)
_LABELLED = re.compile(rb"(?:[^:=\n]*+[:=])++|[^\d\n]*?[A-Za-z][ \t,;]++(?=\d)")
_MISSING = rb"(?:nan|-?inf(?:inity)?|#?n/?a|null|none|\?|#\S{4,7})"
_BROKEN_LINE = re.compile(  # "5o", "NaN", "3,x", "NaN,3"
    rb"(?i)\s*+(?:\d++(?![mnu]?s\b|x\d)[^\s,;\d.-]\w{0,2}|\d++[,;\t][^\s,;]{1,12}|%s(?:[,;\t ]\d++)?)[\s,;]*+"
    % _MISSING
)
_SPACED_NUMBERS = re.compile(rb"\d[ \t,]++\d++[ \t,:=]")
_BROKEN_LIST = re.compile(rb"(?:[ ,]++\d++){3} *+\]")


class _Block(NamedTuple):
    start: int
    end: int
    size: int  # its numbers, counted up to _MANY
    bracketed: bool
    alone: bool  # no words share its lines
    named: bool  # it follows a label such as "board ="


_MANY = 50


class Layout(NamedTuple):
    """What the blanked words said."""

    header: bytes  # the line of words just above the numbers
    notes: tuple[str, ...]


def isolate_numbers(sheet: Sheet) -> Layout | None:
    """Leaves only the board's numbers on the sheet, and TITLE_MARK for a line of words. None if none."""
    _undress(sheet)
    text = sheet.text
    groups = list(_bracketed(sheet))
    blocks, titles, done = list(groups), [], 0
    for start, end in [*((group.start, group.end) for group in groups), (len(text), len(text))]:
        for found in _unbracketed(sheet, done, start):
            if isinstance(found, _Block):
                blocks.append(found)
            else:
                titles.append(found)
        done = end
    kept = _choose(sorted(blocks))
    if not kept:
        return None
    skipped = [block for block in sorted(set(blocks) - set(kept)) if block.size >= 4][:3]
    notes = [f"the numbers on line {sheet.line(block.start)} were not taken as a board" for block in skipped]
    above = max((title for title in titles if title < kept[0].start), default=None)
    header = b"" if above is None else bytes(text[above : sheet.line_end(above)][:1000])
    done = 0
    for block in kept:
        sheet.blank(done, block.start)
        done = block.end
    sheet.blank(done, len(text))
    for title in titles:
        text[title] = TITLE_MARK
    return Layout(header, tuple(notes))


def _undress(sheet: Sheet) -> None:
    sheet.translate(_UNQUOTE)
    for match in sheet.find(_TRUTH):
        # The last of a line has no neighbour after it, so look for one before it.
        before = sheet.text[max(0, match.start() - 12) : match.start()]
        after = sheet.text[match.end() : match.end() + 8].lstrip(b" \t,;").lower()
        if re.search(rb"[01] {3,}[,;\t ]+$", before) or after.startswith((b"true", b"false")):
            sheet.text[match.start() : match.end()] = (b"1    " if len(match[0]) == 4 else b"0    ")[: len(match[0])]
    for pattern in _DRESSING:
        # What is found near the top of a long list may run all through it.
        if len(list(itertools.islice(sheet.find(pattern), _MANY))) == _MANY:
            matches = pattern.finditer(sheet.text)
        else:
            matches = sheet.find(pattern)
        for match in matches:
            low, high = match.span(1) if pattern.groups else (match.end(), match.end())
            sheet.blank(match.start(), low)
            sheet.blank(high, match.end())
    if sheet.has(_HYPHENATED):
        for match in re.finditer(rb"(?<=\d)-(?=\d)", sheet.text):
            sheet.text[match.start()] = ord(" ")


def _run_end(text: bytearray, start: int, end: int) -> int:
    """Where the numbers and punctuation that begin at `start` give way to a word."""
    match = _RUN.match(text, start, end)
    return match.end() if match else start


def _size(text: bytearray, start: int, end: int) -> int:
    return sum(1 for _ in itertools.islice(_NUMBER.finditer(text, start, end), _MANY))


def _unclosed(text: bytearray, start: int, end: int) -> int:
    return sum(text.count(a, start, end) - text.count(b, start, end) for a, b in (b"[]", b"()", b"{}"))


def _last_closer(text: bytearray, start: int, end: int) -> int:
    return max(text.rfind(closer, start, end) for closer in b"])}")


def _label(text: bytearray, offset: int) -> bytes:
    """What stands before this offset on its line."""
    return bytes(text[max(0, offset - 80) : offset]).rpartition(b"\n")[2]


def _not_a_number(sheet: Sheet, offset: int) -> Exception:
    low = max(0, offset - 30)
    fields = _FIELD.finditer(sheet.text, low, offset + 200)
    word = next((field[0] for field in fields if field.end() > offset), b"")
    return sheet.error(offset, f"{quote(word)} stands among the numbers of the board, and is not a number")


def _bracketed(sheet: Sheet) -> Iterator[_Block]:
    """Stretches of balanced brackets with only numbers in and between them."""
    text, done, stop = sheet.text, 0, 0
    while opener := _OPENER.search(text, done):
        start = opener.start()
        if start >= stop:
            stop = _run_end(text, start, len(text))
        label = _label(text, start)
        worded = bool(label.translate(None, NUMERIC))
        # A line that it shares with words is a stretch of its own, if the brackets allow.
        cuts = [text.find(b"\n", start, stop) if worded else -1]
        cuts.append(text.rfind(b"\n", start, stop) if stop < len(text) else -1)
        limit = next((cut for cut in cuts if cut > 0 and not _unclosed(text, start, cut)), stop)
        unclosed = _unclosed(text, start, limit)
        if unclosed > MAX_DEPTH:
            raise sheet.error(start, TOO_DEEP)
        size = _size(text, start, limit)
        if unclosed > 0 and size and limit == len(text):
            raise sheet.error(start, NEVER_CLOSES)
        end = _last_closer(text, start, limit) + 1
        if not end:
            if size >= (2 if opener[0] == b"[" else 3):
                raise _not_a_number(sheet, stop)
            done = limit
            continue
        done = end
        start, end = _balance(sheet, start, end)
        if size := _size(text, start, end):
            alone = not worded and (stop == len(text) or text.find(b"\n", end, stop) >= 0)
            yield _Block(start, end, size, True, alone, bool(_BOARD_LABEL.search(label)))


def _balance(sheet: Sheet, start: int, end: int) -> tuple[int, int]:
    """Drops outer brackets that belong to the words around, as in `{"board": [...]}`."""
    text = sheet.text
    unclosed = _unclosed(text, start, end)
    if -unclosed > MAX_DEPTH:
        raise sheet.error(end - 1, "this bracket was never opened")
    for _ in range(unclosed):
        inner = _OPENER.search(text, start + 1, end)
        if not inner or _size(text, start, inner.start()):
            raise sheet.error(start, NEVER_CLOSES)
        start = inner.start()
    for _ in range(-unclosed):
        inner_end = _last_closer(text, start, end - 1) + 1
        if _size(text, inner_end, end):
            raise sheet.error(end - 1, "this bracket was never opened")
        end = inner_end
    return start, end


def _unbracketed(sheet: Sheet, done: int, end: int) -> Iterator[_Block | int]:
    """Between two bracketed stretches: lines of numbers, and the offsets of lines of words."""
    text = sheet.text
    while done < end:
        word = _run_end(text, done, end)
        start = max(done, text.rfind(b"\n", done, word) + 1)
        plain_end = word if word == len(text) else start
        if size := _size(text, done, plain_end):
            yield _Block(done, plain_end, size, False, True, False)
        if word == len(text):
            return
        stop = text.find(b"\n", word, end)
        stop = end if stop < 0 else stop
        whole = (start == 0 or text[start - 1] == ord("\n")) and (stop == len(text) or stop < end)
        if word == end:  # numbers on the line of a bracket
            if size := _size(text, start, end):
                yield _Block(start, end, size, False, size > 1, False)
        elif block := _after_label(text, start, stop):
            yield block
        else:
            _refuse_damaged(sheet, start, word, stop)
            if whole:
                yield start
        done = stop + 1


def _after_label(text: bytearray, start: int, stop: int) -> _Block | None:
    """The numbers in a line such as `Solution 3: 2 4 1 3`."""
    label = _LABELLED.match(text, start, stop)
    if not label or _run_end(text, label.end(), stop) < stop or _unclosed(text, label.end(), stop):
        return None
    if _SPACED_NUMBERS.search(label[0]):  # a stray colon among the numbers
        return None
    named = bool(_BOARD_LABEL.search(_label(text, label.end())))
    size = _size(text, label.end(), stop)
    if text[label.end() - 1] not in b":=" and not (named and size > 3 and len(label[0].strip(b" \t,;")) > 1):
        return None
    return _Block(label.end(), stop, size, False, False, named) if size > 1 else None


def _refuse_damaged(sheet: Sheet, start: int, word: int, stop: int) -> None:
    fields = _FIELD.findall(sheet.text, max(start, word - 1000), min(stop, word + 1000))
    numbers = sum(bool(_TOKEN_IS_NUMBER.fullmatch(field)) for field in fields)
    if numbers > max(2, 2 * (len(fields) - numbers)) or _BROKEN_LINE.fullmatch(sheet.text, start, stop):
        raise _not_a_number(sheet, word)
    if rest := _BROKEN_LIST.search(sheet.text, word, min(stop, word + 1000)):
        raise _not_a_number(sheet, rest.start() - 1)
    for field in _FIELD.finditer(sheet.text, word, stop) if stop - word > 1000 else ():
        if _run_end(sheet.text, field.end(), min(stop, field.end() + 500)) == field.end() + 500:
            raise _not_a_number(sheet, field.start())


def _choose(blocks: list[_Block]) -> list[_Block]:
    """The blocks that make up the board, leaving out counts, times and sizes."""
    sure = [block for block in blocks if (block.alone and block.size > 1) or (block.named and block.size > 2)]
    sure = sure or [block for block in blocks if block.size > 3]
    sure = sure or [block for block in blocks if block.bracketed and block.size > 1]
    sure = sure or [block for block in blocks if block.bracketed and (block.alone or block.named)]
    sure = sure or [block for block in blocks if block.alone]
    chosen, sizes = set(sure), {block.size for block in sure}
    shortest = min(sizes, default=0)
    bare = any(block.alone and not block.bracketed for block in sure)
    labelled = any(block.named for block in sure)

    def belongs(block: _Block) -> bool:
        if block.alone:  # a lone number, which is a count or a time unless the board is as bare
            return bare or (block.bracketed and shortest == 1)
        return block.size > 3 and (block.size in sizes or (block.bracketed and not labelled and not bare))

    return [block for block in blocks if block in chosen or belongs(block)]
