"""Reads boards that are written as numbers in a row: bare, in brackets, labelled, numbered or wrapped."""

import re
from dataclasses import replace

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import InputError
from gpuqueens.formats.blocks import SERIAL, Stretch, blocks
from gpuqueens.formats.model import Claim, Reading, Request, Rival, noted
from gpuqueens.formats.tables import LABELLED, Table, counts_up, read_table
from gpuqueens.formats.tokens import BRACKET, INSIDE, JOINED, LABEL, NEWLINE, SEMICOLON, TITLE, Tokens, quote

_STRAY = re.compile(  # the group is a mark that is no rule, bullet, arrow, sign or full stop
    rb"(?m)^[ \t\f]*+(?:[-=+|:*][-=+|:* \t]++$|(?:[-*] )++)|->|[-+]\d|/(?<=\d/)\d|(?<=[\d)\]])\.(?![.\d])"
    rb"|(\.\.\.|[-.+*/])"
)
_SERIAL = re.compile(rb"(?m)^[ \t\f]*+(%s)" % SERIAL)
_WORDED_PAIR = re.compile(rb"(?im)^(?:[a-z]++ ?\d[,;\t]\d|\d[,;\t][a-z]++ \d|\d[,;\t]\d ?[a-z]++)$")
_NEXT_WORD = re.compile(rb"(?im)\s*+^(?!done|ok|yes|true|s[at]|v\b|end|valid|solved|finished|success)([a-z]++) *+$")
_SHORTENED = "Prolog or NumPy shortened this printout with '...', so part of the board is missing; print it whole, "
_SHORTENED += "or save it with numpy.save('board.npy', board)"
_AXIS = re.compile(rb"\b(row|col)[\w ]{0,12}[^\w\n]*+\Z")
_VARIABLES = re.compile(rb"(?:\b\w++\[0\]\s++){3,}+")  # XCSP3 names those that its values belong to
_NONZERO = re.compile(rb"\s*+\(\s*+\(\[")  # a tuple of arrays


def read_sequences(tokens: Tokens, request: Request) -> Claim | None:
    if not (kept := _choose(tokens, [block for block in blocks(tokens) if block.listed])):
        return None
    board = tokens.only(spans := [(block.start, block.end) for block in kept])
    if not kept[0].bracketed and _SERIAL.search(board.shape, 0, 4096):
        board = board.without((match.span(1) for match in _SERIAL.finditer(board.shape)), b"\v")
    for stray in _STRAY.finditer(board.shape) if any(mark in board.shape for mark in b"-.+*/") else ():
        if stray[1]:
            raise board.error(stray.start(), _SHORTENED if stray[1] == b"..." else f"{quote(stray[1])} is not a number")
    if digits := _digits(tokens, board, request):
        return digits, spans
    values, gaps = board.signed() if request.lenient else board.whole(), board.gaps()
    above = tokens.shape[max(0, kept[0].start - 1000) : kept[0].start]
    header = None if kept[0].bracketed else above.rstrip(b" \t\n,;|=+:-").rpartition(b"\n")[2]
    header = LABELLED if header and not kept[0].alone and re.search(rb"[:=>\t]\W*+\Z", above) else header
    if request.format == "auto" and re.search(rb'"boards"\s*+:\s*+\[', above + board.shape[:99].lstrip()):  # ours
        plain = _width(_line_starts(values, gaps)) != 2 and (values.max() > 1 or request.base is not None)
        request = request._replace(format="boards") if plain or request.n == 2 else request
    labels = (_AXIS.search(tokens.shape[max(0, block.start - 40) : block.start].lower()) for block in kept[:3])
    paired = {(b"row", b"col"): 1, (b"col", b"row"): -1}.get(tuple(label and label[1] for label in labels), 0)  # type: ignore[arg-type]
    paired = paired or int(bool(_NONZERO.match(board.shape) and counts_up(values[:3])))
    reading = _read(board, gaps, Table(values[None], board.where, header=header, paired=paired), request)
    for names in tokens.find(_VARIABLES):
        if len(order := tokens.only([names.span()]).values) != reading.n or not counts_up(order):
            raise tokens.error(names.start(), f"these variables are not those of {reading.n} rows, in order")
    if reading.count == 1 and not kept[-1].bracketed and (word := _NEXT_WORD.match(tokens.shape, kept[-1].end)):
        reading = noted(reading, f"{quote(word[1])} on line {tokens.line(word.start(1))} was not taken as a number")
    for line in [*tokens.find(_WORDED_PAIR)][:1] if "pairs" in reading.form and header is not None else ():
        reading = noted(reading, f"the numbers on line {tokens.line(line.start())} were not taken as a queen")
    if kept[0].bracketed and len(tokens.values) >= 2 * len(values) == 2 * len(kept) > 2 * reading.count:
        raise tokens.error(kept[0].start, "the numbers in brackets may be subscripts; write `q[0] = 1`, or one list")
    return reading, spans


def _choose(tokens: Tokens, found: list[Stretch]) -> list[Stretch]:
    """The blocks that make up the boards. The others are sizes, counts, times and serial numbers."""
    sure = [block for block in found if (block.alone and block.size > 1) or (block.named and block.size > 2)]
    sure = sure or [block for block in found if block.size > 3]
    sure = sure or [block for block in found if block.bracketed and block.size > 1]
    sure = sure or [block for block in found if block.alone or (block.bracketed and block.named)]
    chosen, sizes, kept = set(sure), {block.size for block in sure}, list[Stretch]()
    bare, labelled = any(block.alone and not block.bracketed for block in sure), any(block.named for block in sure)
    for block in found:
        if not block.alone:
            belongs = block.size > 3 and (block.size in sizes or (block.bracketed and not labelled and not bare))
        elif block.bracketed or not kept or kept[-1].bracketed:
            belongs = bare or (block.bracketed and 1 in sizes)
        else:  # a lone number carries on a list that has no closing bracket
            belongs = bare or bool(re.fullmatch(rb"[\s,]*+0[\s,]*+", tokens.shape[kept[-1].end : block.end]))
        kept += [block] * (belongs or block in chosen)
    return kept


def _digits(tokens: Tokens, board: Tokens, request: Request) -> Reading | None:
    """Boards of one digit a queen, such as 2413, where the numbers are too large to be one list."""
    if re.search(rb"\d.*\d", board.shape[:999]) or (board.values.max() <= len(board.values) and not board.odd[1:]):
        return None
    rows = re.findall(rb"""(?m)^[ \t"']*+(\d{4,10})[ \t"',]*+$""", tokens.text)
    if len(rows) != len(board.values) or len(set(map(len, rows))) > 1:
        return None
    digits = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1) - ord("0")
    table = Table(digits, lambda index: board.where(index // digits.shape[1]), listed=True)
    return read_table(table, request) if digits.max() <= digits.shape[1] else None


def _read(board: Tokens, gaps: Array, flat: Table, request: Request) -> Reading:
    """Cuts a table of one line into the lines that its gaps show."""
    if request.format == "list":
        return read_table(flat, request)
    values, where, starts = flat.values[0], flat.where, _line_starts(flat.values, gaps)
    width, joined = _width(starts), gaps[1:] & JOINED > 0
    if request.format != "boards" and joined.any() and (width == 2 or not (joined | starts[1:]).all()):  # not 2-4-1-3
        if (wrong := np.flatnonzero(np.append(joined, False) != np.resize([True, False], len(values)))).size:
            raise InputError(f"{where(int(wrong[0]))}: expected `row: column`")
        pairs = Table(values.reshape(-1, 2), where, gaps=gaps[::2] | (gaps[::2] & BRACKET > 0) * np.uint8(NEWLINE))
        return read_table(pairs, request._replace(format="pairs"))
    if not gaps[0] & INSIDE and request.format == "auto" and starts[1:].any():
        first, last = int(starts[1:].argmax()) + 1, len(values) - 1
        below, above = _width(starts[first:]), _width(starts[:-1]) * starts[-1]
        if first == 1 and last > 2 and below != 1 and values[0] in (below, last // 2 if below == 2 else last):
            return _read(board, gaps[1:], flat.part(0, 1), request._replace(n=int(values[0])))  # under its size
        if below == first + 1 and counts_up(values[:first]) and (first > 2 or values[0] == 0):  # as pandas prints it
            return _read(board, gaps[first:], replace(flat.part(0, first), header=b","), request)
        if first == 1 and below > 3 and int(values[0]) * below == last:
            return _read(board, gaps[1:], flat.part(0, 1), request)  # under the number of boards
        counted = above > 3 and not re.search(rb",\s*+\d\W*+\Z", board.shape[-200:])
        advice = f"if the {values[-1]} on {where(last) if counted else ''} is a count, remove it"
        short = Rival(advice, lambda: _read(board, gaps[:-1], replace(flat, values=values[None, :-1]), request))
        if width != 2 and flat.header != b"," and (size := _wrapped(values, gaps, starts, width)):
            reading = read_table(Table(_unbroken(flat, gaps, size), where), request)
            return noted(replace(reading, form=f"{reading.form} over {starts.sum()} lines"), *[short] * int(counted))
        if counted and (values[-1] > above + 1 or int(values[-1]) * above == last):
            return noted(short.read(), f"the {values[-1]} on {where(last)} was taken as a count, not as a column")
    if not width:
        lengths = np.diff(firsts := np.flatnonzero(starts), append=len(starts))
        usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
        odd = int((lengths != usual).argmax())
        raise InputError(
            f"{where(int(firsts[odd]))}: {lengths[odd]} number{'s' * int(lengths[odd] != 1)} here, where other "
            f"lines have {usual}; if they all make one list, give --input-format list"
        )
    listed = bool(re.match(rb"\s*+\[\s*+\d", board.shape) and (gaps[width::width] & NEWLINE).all())
    if width in (1, len(values)) and not listed:
        _unbroken(flat, gaps, len(values))
    if width == len(values) and any(pair in board.shape for pair in (b",,", b", ,", b";;")):
        for match in re.finditer(rb"\d *+([,;]) *+\1[ ,;]*+\d", board.shape):
            raise board.error(match.start(), f"a value is missing between two {match[1].decode()!r}")
    table = replace(flat, values=values.reshape(-1, width), listed=listed, commas=b"," in board.shape)
    return read_table(replace(table, gaps=gaps[::width]), request)


def _line_starts(values: Array, gaps: Array) -> Array:
    """Which numbers start a line: after a bracket, after a newline outside brackets, or as in `[1 0; 0 1]`."""
    starts: Array = (gaps & BRACKET > 0) | (gaps & (NEWLINE | INSIDE) == NEWLINE)
    starts[0] = True
    for flag in (SEMICOLON, NEWLINE) if gaps[0] & INSIDE or not starts[1:].any() else ():
        width = _width(finer := starts | (gaps & flag > 0))
        if 1 < width < _width(starts) and (flag == SEMICOLON or (width**2 == _width(starts) and values.max() == 1)):
            return np.asarray(finer)
    return starts


def _width(starts: Array) -> int:
    """The length that all lines share, or 0."""
    width, extra = divmod(len(starts), max(1, int(np.count_nonzero(starts))))
    return width if width and not extra and starts[::width].all() else 0


def _wrapped(values: Array, gaps: Array, starts: Array, width: int) -> int:
    """The length of the lists, if each takes several lines; else 0. Boards a line would repeat each other's values."""
    high, labelled = int(values.max()), _width(gaps & LABEL > 0)
    for size in (labelled, len(values), high + int(values.min() == 0)) if width != 1 and high > width else ():
        if size // 2 + 1 < high <= size and len(values) % size == 0 and starts[::size].all():
            seen = np.zeros((len(values) // size, size + 1), bool)
            seen[np.arange(len(seen))[:, None], values.reshape(-1, size)] = True
            if size == labelled or 4 * np.count_nonzero(seen) > 3 * len(values):
                return size
    return 0


def _unbroken(flat: Table, gaps: Array, size: int) -> Array:
    """The values as lists of this size, none of which may have a line of words in it."""
    for at, index in np.argwhere(gaps.reshape(-1, size)[:, 1:] & TITLE)[:1].tolist():
        cause = "the text just above this breaks the list in two; remove it, or give --input-format list to skip it"
        raise InputError(f"{flat.where(at * size + index + 1)}: {cause}")
    return flat.values.reshape(-1, size)
