"""Parts the lists of numbers in a text from the words around them, and sorts the lists by their labels."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gpuqueens.formats.text import TAKEN, WORDLESS, Text, has_words, quote

TITLE_MARK, LABEL_MARK = "\f", "\v"  # left where a line of words stood, and where a label did

_WORDED_LINE = re.compile(rf"(?m)^[{WORDLESS}]*+[^\n].*+")
_RUN = re.compile(f"[{WORDLESS}]++")
_WORD = re.compile(f"[^\n{WORDLESS}]++")
_NUMBER = re.compile(r"\d++(?:\.\d++)?")
_LABEL_END = re.compile(r"""\d*+(?:\[[\d ]*+\])*+(?P<colon>[ #]*+\d*+["'\]>) ]*+(?::|=>?|<-|->))?""")  # `[8] =`, ` 2:`
_SENTENCE_GOES_ON = re.compile(r""".?[,;.|"'`(]|..\S++\W++\w""")  # after a list: punctuation, or two words
_BRACKET = re.compile(r"[][(){}]")
_BROKEN_LINE = re.compile(  # "5o", "3,x", "#N/A", "NaN,3"
    r"""(?i)[ \t"]*+(?:\d++(?![mnu]?s\b|x\d)[^\s,;\d.~-]\w{0,2}|\d++[,;\t][^\s,;]{1,12}|[a-z]++ \d++[,;\t]\d++"""
    r"""|(?:nan|-?inf(?:inity)?|#?n/?a|null|none|\?|#\S{4,7})(?:[,;\t ]\d++)?)[ \t,;"]*+"""
)
_PANEL = re.compile(  # MATLAB, Octave and R print a wide matrix a few columns at a time
    r"(?m)^ *+(?P<heading>Columns? \d++(?: (?:through|and) \d++)?:?|(?:\[,\d++\] *+)++) *+$"
    r"(?P<rows>(?:\s++(?:\[\d++,\])?[ \t\d]++$)++)"
)


def labelled_lists(text: Text) -> dict[str, Text]:
    """For each label, the text with only its numbers left. Lists with no label come under ""."""
    chars = (text := _joined_panels(text)).chars
    if not has_words(chars):
        return {"": text}
    parts: dict[str, list[str]] = defaultdict(list)
    reached: dict[str, int] = defaultdict(int)  # the line that each label's parts end on

    def keep(label: str, piece: str, line: int) -> None:
        parts[label] += ["\n" * (line - reached[label]), piece]
        reached[label] = line + piece.count("\n")

    label = previous = ""  # of the list that may go on below its line, and of the last list of all
    line = done = unclosed = 0
    for match in _WORDED_LINE.finditer(chars):
        between = chars[done : match.start()]
        keep(label, between, line)
        line, (start, done) = line + between.count("\n"), match.span()
        if _NUMBER.search(between) or unclosed:
            previous, unclosed = label, max(0, unclosed + _depth(between))
        run = _RUN.match(chars, start, done)
        if _BROKEN_LINE.fullmatch(match[0]) or (unclosed and not (run and _depth(run[0]) < 0)):
            raise _not_a_number(text, start, start)
        if unclosed and run:  # the list ends on this line
            keep(label, _balanced(run[0], unclosed), line)
            start = run.end()
        lists = list(_lists_on_line(text, start, done, previous))
        label, unclosed = "", 0
        if not lists:
            keep(previous, TITLE_MARK, line)
        for previous, numbers, goes_on in lists:
            keep(previous, LABEL_MARK + numbers, line)
            label, unclosed = (previous, max(0, _depth(numbers))) if goes_on else ("", 0)
    keep(label, chars[done:], line)
    return {label: Text("".join(pieces)) for label, pieces in parts.items()}


def _lists_on_line(text: Text, start: int, end: int, previous: str) -> Iterator[tuple[str, str, bool]]:
    """Each list's label and numbers, and whether it may go on below. The numbers of a sentence make no list."""
    chars, label, stray, done = text.chars, "", 0, start
    words = len(_WORD.findall(chars, start, end))
    for run in _RUN.finditer(chars, start, end):
        label, done = chars[done : run.start()].lower() or label, run.end()
        ending = _LABEL_END.match(chars, run.start(), done) if label else None
        numbers, after_colon = chars[ending.end() if ending else run.start() : done], bool(ending and ending["colon"])
        count, ends_line = _count(numbers), done == end
        if (opener := re.search(r"[\[({]", numbers)) and _count(numbers[: opener.start()]) < 3:
            inside = _balanced(numbers[opener.start() :], 0)
            is_open = _depth(inside) > 0
            if is_open and not ends_line and _count(inside) > 1:
                raise _not_a_number(text, start, done)
            if ends_line if is_open else _count(inside) > (not after_colon):
                yield label, inside, is_open
                continue
        if count > 1 and "]" in numbers and _depth(numbers) < 0:
            raise _not_a_number(text, start, run.start() - 1)
        # A bare list needs four numbers, or else a sign that it is one. A word that ends its line may belong to it.
        as_before = label == previous != "" and (count > 1 or numbers.rstrip().endswith(","))
        least = 4 if not ends_line else 1 if as_before else 2 if after_colon else 4
        if count >= least and (ends_line or _SENTENCE_GOES_ON.match(chars, done - 2, end)):
            yield label, numbers.rstrip("([{ ").strip("\"'` "), ends_line
        elif count > after_colon:
            stray += count
    if stray > max(2, 2 * words) and TAKEN not in chars[start:end]:
        raise _not_a_number(text, start, start)


def _count(chars: str) -> int:
    """Its numbers, as far as that matters."""
    return len(_NUMBER.findall(chars, 0, 1000))


def _depth(chars: str) -> int:
    """How many more brackets it opens than it closes."""
    return sum(chars.count(opener) - chars.count(closer) for opener, closer in ("[]", "()", "{}"))


def _balanced(chars: str, depth: int) -> str:
    """Up to the last bracket that closes all that are open, or else all of it."""
    end = len(chars)
    for bracket in _BRACKET.finditer(chars):
        depth += 1 if bracket[0] in "[({" else -1
        if depth < 0:
            break
        end = bracket.end() if depth == 0 else end
    return chars[:end]


def _not_a_number(text: Text, line_start: int, offset: int) -> Exception:
    """About the first word that ends after this offset."""
    fields = re.compile(r"""[^\s,;|:=<>()\[\]{}"']++""").finditer(text.chars, max(line_start, offset - 30))
    word = next((field[0] for field in fields if field.end() > offset and _WORD.search(field[0])), "")
    return text.error(line_start, f"{quote(word)} stands among the numbers of the board, and is not a number")


def _joined_panels(text: Text) -> Text:
    """With each matrix that is printed a few columns at a time put together again."""
    panels = list(_PANEL.finditer(text.chars)) if "Column" in text.chars or "[,1]" in text.chars else []
    matrices: list[tuple[int, int, list[list[str]]]] = []  # where each starts and ends, and its rows
    for panel in panels:
        columns = [int(number) for number in _NUMBER.findall(panel["heading"])]
        rows = [line.rpartition("]")[2].split() for line in panel["rows"].split("\n") if line.strip()]
        start, _, left = matrices.pop() if matrices and columns[0] != 1 else (panel.start(), 0, [[] for _ in rows])
        spans = {(len(before) + 1, len(before) + len(row)) for before, row in zip(left, rows, strict=False)}
        if len(left) != len(rows) or spans != {(columns[0], columns[-1])}:
            cause = f"the lines below are not columns {columns[0]} to {columns[-1]} of one matrix"
            raise text.error(panel.start(), cause)
        for joined, row in zip(left, rows, strict=True):
            joined += row
        matrices.append((start, panel.end(), left))
    return text.edited((start, end, "\n".join(map(" ".join, rows))) for start, end, rows in matrices)
