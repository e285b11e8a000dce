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
        keep(label, between := chars[done : match.start()], line)
        line, (start, done) = line + between.count("\n"), match.span()
        previous = label if _NUMBER.search(between) else previous
        unclosed = unclosed + _depth(between) if unclosed else max(0, _depth(between)) * bool(_NUMBER.search(between))
        if _BROKEN_LINE.fullmatch(match[0]):
            raise _not_a_number(text, match.start(), match.start())
        if unclosed > 0:
            run = _RUN.match(chars, match.start(), done)
            if not run or _depth(run[0]) >= 0:
                raise _not_a_number(text, match.start(), match.start())
            keep(label, _balanced(run[0], unclosed), line)
            start = run.end()
        lists = list(_lists_on_line(text, start, done, previous))
        if not lists:
            keep(previous, TITLE_MARK, line)
        label, unclosed = "", 0
        for name, numbers, goes_on in lists:
            keep(name, LABEL_MARK + numbers, line)
            previous = name
            label, unclosed = (name, _depth(numbers)) if goes_on else ("", 0)
    keep(label, chars[done:], line)
    return {label: Text("".join(pieces)) for label, pieces in parts.items()}


def _lists_on_line(text: Text, start: int, end: int, previous: str) -> Iterator[tuple[str, str, bool]]:
    """Each list's label and numbers, and whether it may go on below. The numbers of a sentence make no list."""
    chars, label, stray, done = text.chars, "", 0, start
    for run in _RUN.finditer(chars, start, end):
        label, done = chars[done : run.start()].lower() or label, run.end()
        ending = _LABEL_END.match(chars, run.start(), done) if label else None
        first, last = ending.end() if ending else run.start(), done == end
        numbers = chars[first:done]
        if opener := re.search(r"[\[({]", numbers):
            before = len(_NUMBER.findall(numbers[: opener.start()]))
            inside = _balanced(numbers[opener.start() :], 0)
            count = len(_NUMBER.findall(inside[:1000]))
            if _depth(inside) and not last and count > 1:
                raise _not_a_number(text, start, done)
            if before < 3 and (last if _depth(inside) else count > 1 or (count and ending and ending["colon"])):
                yield label, inside, bool(_depth(inside))
                continue
        count = len(_NUMBER.findall(numbers[:1000]))
        if count > 1 and _depth(numbers) < 0 and "]" in numbers and not (label == "" and start):
            raise _not_a_number(text, start, run.start() - 1)
        ends_well = last or re.search(r"""[,;.|"'`(]\s*+$""", numbers[-20:]) or len(_WORD.findall(chars, done, end)) > 1
        after_colon = bool(ending and ending["colon"])
        as_before = bool(label) and label == previous and (count > 1 or numbers.rstrip().endswith(","))
        if ends_well and count > (3 if not last else 0 if as_before else 1 if after_colon else 3) and (label or not _depth(numbers) < 0):
            yield label, numbers.rstrip("([{ ").strip("\"'` "), last
        elif not after_colon or count > 1:
            stray += count
    if stray > max(2, 2 * len(_WORD.findall(chars, start, end))) and TAKEN not in chars[start:end]:
        raise _not_a_number(text, start, start)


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
        if len(left) != len(rows) or {(len(a), len(a + b)) for a, b in zip(left, rows, strict=True)} != {
            (columns[0] - 1, columns[-1])
        }:
            cause = f"the lines below are not columns {columns[0]} to {columns[-1]} of one matrix"
            raise text.error(panel.start(), cause)
        for joined, row in zip(left, rows, strict=True):
            joined += row
        matrices.append((start, panel.end(), left))
    return text.edited((start, end, "\n".join(map(" ".join, rows))) for start, end, rows in matrices)
