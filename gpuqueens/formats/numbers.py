"""Finds boards that are written as numbers: bare, in brackets, numbered or wrapped over lines.

The numbers are scanned once, with what stands between them, and that cuts them into the lines of a table.
"""

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np

from gpuqueens.core.arrays import MAX_NARROW_N, Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.model import MIXED_SIZES, Reading, Request, Where, in_doubt
from gpuqueens.formats.named_squares import split_boards
from gpuqueens.formats.prose import LABEL_MARK, TITLE_MARK
from gpuqueens.formats.tables import Table, counts_up, read_pairs, read_subscripted, read_table, refuse_if_solution, whole_numbers
from gpuqueens.formats.text import Text, chunks, quote

MAX_DEPTH = 32  # how deep brackets may nest

# What stands between a number and the one before it.
NEWLINE, BRACKET, JOINED, SEMICOLON, TITLE, LABEL, TWO_CLOSED, INSIDE = (1 << bit for bit in range(8))
_MARKS = {"\n": NEWLINE, "()[]{}": BRACKET, ":=>/-": JOINED, ";|": SEMICOLON, TITLE_MARK: TITLE, LABEL_MARK: LABEL}
_GAPS = bytes(sum(flag for marks, flag in _MARKS.items() if chr(code) in marks) for code in range(256))
_STEPS = bytes(((chr(code) in "([{") - (chr(code) in ")]}")) % 256 for code in range(256))
_DIGITS = bytes(code if chr(code) in "0123456789" else ord(" ") for code in range(256))

_NUMBER = re.compile(r"(?:(?<![\d-])-)?\d++(?:\.\d++)?")
_SERIAL = re.compile(  # R's index, a solution's number, or a line's as `cat -n` prints it
    r"""(?m)^[ \t\f]*+(?:(?P<index>\[\d++,?\]) ++(?=["']?\d)|\d++[.:)][ \t]++(?=["'`<|\[({]*+\d++(?:[ \t,;|]++\d++){2})"""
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
_INDEX_NAME = re.compile(r"""(?i)[\s"|]*+(?:no|nr|id|idx|index|unnamed)\b(?:\.|  |[": 0]*+[,;|\t])""")


@dataclass(frozen=True, eq=False)
class _Numbers:
    values: Array
    gaps: Array  # the flags of each
    where: Where

    def only(self, kept: Array | slice) -> "_Numbers":
        def where(index: int) -> str:
            return self.where(int(np.arange(len(self.values))[kept][index]))

        return _Numbers(self.values[kept], self.gaps[kept], where)

    def table(self, width: int) -> Table:
        return Table(self.values.reshape(-1, width), self.where, bracketed=bool(self.gaps[0] & INSIDE))


def read_numbers(text: Text, request: Request, heading: str = "") -> Reading:
    """The boards in a text that has no words. `heading` is the line above them."""
    text = _undressed(text)
    numbers = _scan(text)
    if request.format != "list":
        numbers, request = _without_headings(numbers, request)
    numbers = replace(numbers, values=whole_numbers(numbers.values, numbers.where, request))
    if request.format == "list":
        return read_table(numbers.table(len(numbers.values)), request)
    values, gaps, where = numbers.values, numbers.gaps, numbers.where
    starts = _line_starts(numbers)
    width, joined = _width(starts), gaps[1:] & JOINED > 0
    if request.format != "boards" and joined.any() and (width == 2 or not (joined | starts[1:]).all()):  # not 2-4-1-3
        if (wrong := np.flatnonzero(np.append(joined, False) != np.resize([True, False], len(values)))).size:
            raise InputError(f"{where(int(wrong[0]))}: expected `row: column`")
        return _pairs(numbers, request, NEWLINE | BRACKET, subscripts=False)
    if request.format == "auto" and not gaps[0] & INSIDE and starts[1:].any():
        first = int(starts[1:].argmax()) + 1
        if _width(starts[first:]) == first + 1 and counts_up(values[:first]) and (first > 2 or values[0] == 0):
            return _indexed(numbers.only(slice(first, None)), first + 1, request)  # pandas's header has no corner
        if width != 2 and not _names_an_index(heading, width) and (size := _wrapped(numbers, starts, width)):
            return _unwrapped(numbers, starts, size, request, text)
    if not width:
        raise _ragged(starts, where)
    if width in (1, len(values)):
        _require_unbroken(numbers, len(values) if width > 1 or values.min() != values.max() else 1)
    if request.listed or (request.format != "auto" and (width != 2 or request.format != "pairs")):
        return read_table(numbers.table(width), request)
    if not gaps[0] & INSIDE and (reading := _numbered(numbers, width, request, heading, "," in text.chars[:4096])):
        return reading
    if width == 2 and _pair_boards(numbers, NEWLINE) is not None:
        return _pairs(numbers, request, NEWLINE, subscripts=False)
    if re.match(r"\s*+\(\s*+\(\[", text.chars) and len(values) == 2 * width and (np.diff(values[:width].astype(int)) >= 0).all():
        request = request._replace(format="pairs")  # from numpy.nonzero
    return read_table(numbers.table(width), request)


def _undressed(text: Text) -> Text:
    """Without serial numbers, and with brackets around the groups that only their spelling shows."""
    chars = text.chars
    if _SERIAL.search(chars, 0, 4096):
        chars = _SERIAL.sub(lambda serial: " " if serial["index"] else LABEL_MARK, chars)
    if _DIGIT_STRINGS.fullmatch(chars):
        chars = re.sub(r"\d++", lambda digits: " ".join(digits[0]), re.sub(r"[][(){},;\"']", "\v", chars))
    if _COMMA_PAIRS.search(chars, 0, 1 << 16):
        chars = re.sub(r"\d++,\d++", r"(\g<0>)", chars)
    text = Text(chars)
    for stray in _STRAY.finditer(chars) if any(mark in chars for mark in "-.+*/") else ():
        if stray[1]:
            raise text.error(stray.start(), _SHORTENED if stray[1] == "..." else f"{quote(stray[1])} is not a number")
    for gap in re.finditer(r"\d *+([,;]) *+\1[ ,;]*+\d", chars) if any(two in chars for two in (",,", ", ,", ";;")) else ():
        raise text.error(gap.start(), f"a value is missing between two {gap[1]!r}")
    return text


def _scan(text: Text) -> _Numbers:
    """In chunks, so that a long list takes little more memory than its values."""
    chars, values, gaps, depth, done = text.chars, [], [], 0, 0
    for _, end in chunks(chars):
        chunk = chars[done:end].encode()
        digits = np.frombuffer(chunk.translate(_DIGITS), np.uint8) != ord(" ")
        if signed := (b"-" in chunk or b"." in chunk):
            found = list(_NUMBER.finditer(chars, done, end))
            ends = np.array([number.end() - done for number in found], np.int64)
            chunk = _NUMBER.sub(lambda number: "0" * len(number[0]), chars[done:end]).encode()
        else:
            ends = np.flatnonzero(digits & ~np.append(digits[1:], False)) + 1
        depths = np.cumsum(np.frombuffer(chunk.translate(_STEPS), np.int8), dtype=np.int32) + depth
        if depths.min() < 0:
            raise text.error(done + int(depths.argmin()), "this bracket was never opened")
        if depths.max() > MAX_DEPTH:
            raise text.error(done + int(depths.argmax()), f"brackets nest more than {MAX_DEPTH} deep")
        if end == len(chars) and depths[-1]:
            raise text.error(len(chars.rstrip()), "the list never closes; the file may be cut short")
        if not ends.size:
            continue
        firsts, last = np.append(0, ends[:-1]), ends[-1]
        flags = np.bitwise_or.reduceat(np.frombuffer(chunk.translate(_GAPS), np.uint8)[:last], firsts)
        flags[depths[ends - 1] - np.minimum.reduceat(depths[:last], firsts) > 1] |= TWO_CLOSED
        flags[depths[ends - 1] > 0] |= INSIDE
        flags[flags & (NEWLINE | BRACKET) > 0] &= 255 - JOINED  # a break outranks it
        part = np.array([float(n[0]) for n in found]) if signed else np.fromstring(chunk.translate(_DIGITS), int, sep=" ")
        narrow = part.min() >= 0 and part.max() <= MAX_NARROW_N and not (part % 1).any()
        values.append(part.astype(np.uint32 if narrow else float))
        gaps.append(flags)
        done, depth = done + int(last), int(depths[last - 1])

    def where(index: int) -> str:
        offset = next(itertools.islice(_NUMBER.finditer(chars), index, None)).start()
        before = sum(1 for _ in _NUMBER.finditer(chars, chars.rfind("\n", 0, offset) + 1, offset))
        return f"line {text.line(offset)}" + (f", number {before + 1}" if before else "")

    return _Numbers(np.concatenate(values), np.concatenate(gaps), where)


def _line_starts(numbers: _Numbers) -> Array:
    """Which numbers start a line: after a bracket or a label, on a new line outside brackets, or as in `[1 0; 0 1]`."""
    gaps = numbers.gaps
    starts: Array = (gaps & (BRACKET | LABEL) > 0) | (gaps & (NEWLINE | INSIDE) == NEWLINE)
    starts[0] = True
    for flag in (SEMICOLON, NEWLINE) if gaps[0] & INSIDE or not starts[1:].any() else ():
        width = _width(finer := starts | (gaps & flag > 0))
        is_matrix = width**2 == _width(starts) and numbers.values.max() <= 2 < width
        if 1 < width < _width(starts) and (flag == SEMICOLON or is_matrix):
            return np.asarray(finer)
    return starts


def _width(starts: Array) -> int:
    """The length that all lines share, or 0."""
    width, extra = divmod(len(starts), max(1, int(np.count_nonzero(starts))))
    return width if width and not extra and starts[::width].all() else 0


def _without_headings(numbers: _Numbers, request: Request) -> tuple[_Numbers, Request]:
    """Drops the numbers that stand alone on their lines and are sizes, counts, serial numbers or times."""
    values, gaps, starts = numbers.values, numbers.gaps, _line_starts(numbers)
    if starts.all() or not (alone := starts & np.append(starts[1:], True) & (gaps & INSIDE == 0)).any():
        return numbers, request
    at, lines = np.flatnonzero(alone), np.count_nonzero(starts & ~alone)
    below, width = np.diff(at, append=len(values)) - 1, _width(starts[~alone])
    if not at[0] and (values[at] > 0).all():
        sizes = values[at].astype(float)
        if ((below == sizes) | ((below == sizes * width) & ((width == 2) | (width == sizes)))).all():
            declared = int(sizes[0]) if (sizes == sizes[0]).all() and request.n is None else request.n
            rest = numbers.only(~alone)
            rest.gaps[at - np.arange(len(at))] |= TITLE | LABEL
            return rest, request._replace(n=declared)
        if width > 3 and (sizes.tolist() == [lines] or (counts_up(values[at]) and (below == width).all())):
            return numbers.only(~alone), request
    beside_brackets = (gaps[~alone] & INSIDE).all() and (gaps[at[at > 0]] & NEWLINE).all() and len(at) < 4 + lines
    last = values[-1]
    is_total = at.tolist() == [len(values) - 1] and width > 3 and (last % 1 or (lines > 1 and last > width * (lines > 1)))
    if beside_brackets or (is_total and values[:-1].max() <= width):
        return numbers.only(~alone), request
    return numbers, request


def _wrapped(numbers: _Numbers, starts: Array, width: int) -> int:
    """The length of the lists, if each takes several lines; else 0. Boards a line would repeat each other's values."""
    values, labels = numbers.values, numbers.gaps & LABEL > 0
    high, labelled = int(values.max()), _width(labels)
    for size in (labelled, len(values), high + int(values.min() == 0)) if width != 1 and high > width else ():
        fits = size // 2 + 1 < high <= size and len(values) % size == 0 and values.min() >= 0
        if fits and starts[::size].all() and not labels.reshape(-1, size)[:, 1:].any():
            seen = np.zeros((len(values) // size, size + 1), bool)
            seen[np.arange(len(seen))[:, None], values.reshape(-1, size)] = True
            if size == labelled or 4 * np.count_nonzero(seen) > 3 * len(values):
                return size
    return 0


def _unwrapped(numbers: _Numbers, starts: Array, size: int, request: Request, text: Text) -> Reading:
    _require_unbroken(numbers, size)
    reading = read_table(numbers.table(size), request)
    last = len(numbers.values) - 1
    if starts[last] and reading.count == 1 and not re.search(r",\s*+\d++\W*+\Z", text.chars[-200:]):
        advice = "remove the last number if it is a count, or else give --input-format list"
        refuse_if_solution(reading, numbers.only(slice(last)).table(last), request, advice)
    return replace(reading, form=f"{reading.form} over {starts.sum()} lines")


def _require_unbroken(numbers: _Numbers, size: int) -> None:
    """No list of this size may have a line of words in it."""
    for board, index in np.argwhere(numbers.gaps.reshape(-1, size)[:, 1:] & TITLE)[:1].tolist():
        cause = "the text just above this breaks the list in two; remove it, or give --input-format list to skip it"
        raise InputError(f"{numbers.where(board * size + index + 1)}: {cause}")


def _ragged(starts: Array, where: Where) -> InputError:
    lengths = np.diff(firsts := np.flatnonzero(starts), append=len(starts))
    usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
    odd = int((lengths != usual).argmax())
    count = f"{lengths[odd]} number" if lengths[odd] == 1 else f"{lengths[odd]} numbers"
    return InputError(f"{where(int(firsts[odd]))}: {count} here, where other lines have {usual}; {MIXED_SIZES}")


def _pair_boards(numbers: _Numbers, breaks: int) -> Array | None:
    gaps = numbers.gaps[::2]
    return split_boards(numbers.values[::2], gaps & (TITLE | TWO_CLOSED) > 0, gaps & breaks > 0, lambda i: numbers.where(2 * i))


def _pairs(numbers: _Numbers, request: Request, breaks: int, subscripts: bool) -> Reading:
    read = read_subscripted if subscripts else read_pairs
    rows, columns = numbers.values.reshape(-1, 2).T
    return read(rows, columns, _pair_boards(numbers, breaks), request, lambda index: numbers.where(2 * index))


def _indexed(numbers: _Numbers, width: int, request: Request) -> Reading:
    """A table whose first column numbers its lines."""
    if width == 2:
        return _pairs(numbers, request, 0, subscripts=True)
    table = numbers.table(width)
    index, rest = table.values[:, 0], table.part(0, 1)
    if rest.has_two_values and len(index) == width - 1 and counts_up(np.sort(index)):
        return read_table(replace(rest, values=rest.values[index.argsort()]), request)  # the rows of a matrix
    reading = read_table(rest, request)
    return replace(reading, labels=index) if reading.count == len(index) else reading


def _names_an_index(heading: str, width: int) -> bool:
    """Whether the first cell of a table's header is empty, or a word such as `id`."""
    cells = re.split("[,;\t]", heading)
    return bool(_INDEX_NAME.match(heading)) or (len(cells) >= max(2, width) and not cells[0].strip(' "'))


def _numbered(numbers: _Numbers, width: int, request: Request, heading: str, commas: bool) -> Reading | None:
    """The reading, if the first line numbers the columns or the first column numbers the lines."""
    table = numbers.table(width)
    values, height, named = table.values, len(table.values), _names_an_index(heading, width)
    index, body = values[:, 0], numbers.only(slice(width, None))
    if width == 2 and named and counts_up(np.sort(index)):
        return _indexed(numbers, width, request)
    if width < 4 or request.format != "auto":
        return None
    if height > 1 and counts_up(values[0, 1:]):
        if height > 3 and table.part(1, 1).has_two_values:  # a matrix, with or without an index
            return _numbered(body, width, request, heading, commas) or read_table(body.table(width), request)
        if commas and not heading and counts_up(values[0]) and (rest := read_table(body.table(width), request)).is_valid():
            advice = "remove this line if it is a header, or else give --input-format boards"
            raise in_doubt(numbers.where(0), rest, read_table(table, request), advice)
    if not named and not (height > 1 and (counts_up(index) or counts_up(index[::-1]))):
        return None
    (low, high), rest = table.part(0, 1).extent, table.part(0, 1)
    if not rest.has_two_values and not (low < 2 and (high - low == width - 2 or (named and high - low < width - 2))):
        return None
    if named or height > 2:
        return _indexed(numbers, width, request)
    advice = "remove the first column if it numbers the lines, or else give --input-format boards"
    refuse_if_solution(reading := read_table(table, request), rest, request, advice)
    return reading
