"""Finds the final answer in a reply, in time linear in its length.

Which answer is judged depends only on where the answers stand and on their shape, and never on whether they are right.
So a reply cannot gain by offering several. Unlike the reader of files, this never refuses: any text has an answer or
none.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpuqueens.scoring.puzzle import Puzzle, Square


class Answer(NamedTuple):
    end: int  # where it ends in the text
    queens: frozenset[Square] | None  # 0-based; None for the claim that there is no solution
    is_whole: bool = True  # whether it speaks of every row, and so is surely meant as a board
    are_added: bool = False  # whether the presets go without saying


_TAG = re.compile(r"<(/?)(?:final[_ ])?answer>", re.IGNORECASE)
_BRACE = re.compile(r"\\boxed\s{0,3}\{|[{}]")
# What stands between the tags when a reply only speaks of them, or in a box that only says that it is done.
_NO_ANSWER = re.compile(r"\s*+(?:[`'\"]?+\s*+(?:and|\.\.\.|…|yes|solved|done)?+\s*+[`'\"]?+\s*+)", re.IGNORECASE)
_LIKE_A_BOARD = re.compile(r"\d\W{1,3}\d\W{1,3}\d|[q._] ?[._] ?[q._] ?[._]")
_FINAL = re.compile(r"final answer(?: is)?\W{0,4}:")
_LATEX = re.compile(
    r"\\(?:begin\{\w{1,12}\}(?:\{[lcr| ]{1,300}\})?|end\{\w{1,12}\}"
    r"|(\\?n(?![a-z])|\\)|(cdot|square)|[a-z]{2,12}|[,;! ])"
)
_CLAIM = re.compile(
    r"(?:impossible|unsolvable|infeasible|unsat(?:isfiable)?|n[o']t (?:possible|solvable)|no way"
    r"|no (?:valid |possible )?(?:solution|completion)s?|can ?(?:not|'t) be (?:completed|solved))"
    r"(?=[*_`\"'}$ ]{0,9}(?:[.!:;,(\n]|\Z|exists?\b|because|since|is possible|for th[ie]s? [pgb]"
    r"|to (?:complete|solve|this|(?:place|add) (?:all|the remaining|\d))))"
)
_CLAIM_STEMS = ("possible", "solv", "feasible", "unsat", "no ", "complet")  # each claim has one
# With these before it, a claim is denied, or is about one step of the reasoning and not about the puzzle.
_NOT_MEANT = re.compile(
    r"\b(?:if|whether|branch|path|option|choice|case|placing|row \d+|column \d+)\b[^.!?:;,\n]*\Z|n[o']t \Z"
)

_MARKS = "q1x"  # what stands for a queen, in order of preference
_SQUARES = "q1x0._-*#o"
_IN_ROW = str.maketrans("♛♕👑·•□■⬜⬛", "qqq......", " \t\r,;|[]{}\"'`&\\$/")
_COMMENT = re.compile(r"[(←<]|//| # [a-z]")
_WORDS = re.compile(r"[^(←<#/]{0,40}?[a-npstuvyz]")
_ROW_LABEL = re.compile(r"(?:row|r)?\d{1,3}[.)]?")
_BLANK_CELL = re.compile(r"\| ++(?=\|)")
_BOLD_CELL = re.compile(r"\*\*(q|♛|\d{1,3})\*\*")
_TABLE_OF_PAIRS = re.compile(r"\| *+row[a-z ]{0,12}\| *+col[a-z ]{0,20}\|.{0,200}\n((?:\|.*+\n?)++)")
_PAIR_IN_TABLE = re.compile(r"(?m)^\| *+(\d++) *+\| *+(\d++) *+\|.*")

# These patterns look behind only after their first character, which lets the search skip to that character.
_NUMBERS = re.compile(
    r"[-0-9](?<![\w.-].)\d{0,6}+(?<=\d)(?:(?:[,;]\s*+|[ \t]++(?:[&,] *+)?|&)-?\d{1,7}+(?![\w]|\.\d))++"
)
# Numbers that follow one of these labels are not the columns of a board.
_NOT_COLUMNS = re.compile(r"diag|sum|diff|[rw] ?[-+] ?c|rows\W*+$|used|sorted|free|avail|remain")
_PAIR_FORMS = [
    re.compile(r"[(\[] ?(?:row\W{0,3})?(\d{1,7}) ?, ?(?:col[a-z]{0,3}\W{0,3})?(\d{1,7}) ?[)\]]"),
    re.compile(r"row\W{0,4}+(\d{1,7}+)[^\d\n]{0,24}?col[a-z]{0,3}\W{0,4}(\d{1,7})\b"),
    re.compile(r"[{,] ?+\"?+(\d{1,7}+)\"? ?: ?(\d{1,7})\b"),
]
_CHESS_RANK = re.compile(r"[0-9](?<=[a-z].)(?:(?<=\b..)|(?<=\bq..))\d?\b")  # it follows the letter of a file
_NEW_LIST = re.compile(r"\n\s*\n|\].*\[", re.DOTALL)
_NEW_HEADING = re.compile(r"\n\W*+(?!queen|row|q\d)[a-z][^\n]*:")
_MOST_BETWEEN_PAIRS = 32


def final_answer(reply: str, puzzle: Puzzle) -> Answer | None:
    """What follows a `<think>` element comes first. A reply that is cut off inside one has not concluded anything."""
    thoughts, closed, rest = reply.rpartition("</think>")
    if closed:
        return _final_in(rest, puzzle) or _final_in(thoughts, puzzle)
    answer = _final_in(reply, puzzle)
    is_cut_off = "<think>" in reply and not reply.rstrip().endswith(("answer>", "}", "$"))
    return None if is_cut_off and answer and answer.queens is None else answer


def _final_in(reply: str, puzzle: Puzzle) -> Answer | None:
    """The last answer within the last part that is marked as the answer, or else within all the text."""
    marked, unclosed = _marked_parts(reply)
    if unclosed and (answer := _last_in(unclosed.lower(), puzzle)):
        return answer
    text = (reply if marked is None else marked).lower()
    *_, last = _FINAL.split(text)  # a broken final answer must not let a draft stand in for it
    return _last_in(last if _LIKE_A_BOARD.search(last) else text, puzzle)


def _last_in(text: str, puzzle: Puzzle) -> Answer | None:
    text = _without_markup(text)
    grid = _last_grid(text, puzzle.n)
    rest = 0 if grid is None else grid.end  # nothing before it can be the last
    boards = [*filter(None, [grid]), *_lists(text, rest, puzzle), *_runs_of_pairs(text, rest, puzzle)]
    board = max(boards, key=lambda each: (each.is_whole, each.end), default=None) or _bare_list(text, puzzle)
    is_offer = board is not None and board.is_whole and board.queens != puzzle.presets
    start = board.end if board and is_offer else 0
    stems = [place for stem in _CLAIM_STEMS if (place := text.find(stem, start)) >= 0]
    for claim in _CLAIM.finditer(text, max(start, min(stems) - 16)) if stems else ():
        if not _NOT_MEANT.search(text, max(0, claim.start() - 60), claim.start()):
            return Answer(claim.end(), None)
    return board


def _without_markup(text: str) -> str:
    if "\\" in text:
        text = _LATEX.sub(lambda match: "\n" if match[1] else "." if match[2] else " ", text)
    if "|" in text:
        text = _TABLE_OF_PAIRS.sub(lambda table: _PAIR_IN_TABLE.sub(r"(\1, \2)", table[1]), text)
    return _BOLD_CELL.sub(r"\1", text.replace("<br>", "\n").replace("\N{FULLWIDTH COMMA}", ","))


def _marked_parts(reply: str) -> tuple[str | None, str | None]:
    """The contents of the `<answer>` element or `\\boxed{}` that closes last, and of a later one that never closes."""
    spans, opened = list[tuple[int, int]](), None
    for tag in _TAG.finditer(reply):
        if tag[1] and opened is not None:
            spans.append((opened, tag.start()))
        opened = None if tag[1] else tag.end()
    if (first := reply.find("\\boxed")) >= 0:
        starts: list[int | None] = []
        for brace in _BRACE.finditer(reply, first):
            if brace[0] != "}":
                starts.append(None if brace[0] == "{" else brace.end())
            elif starts and (start := starts.pop()) is not None:
                spans.append((start, brace.start()))
    start, end = max(
        (span for span in spans if not _NO_ANSWER.fullmatch(reply, *span)), key=lambda span: span[1], default=(0, 0)
    )
    is_open = (
        opened is not None and opened > end and not reply[opened : opened + 8].lstrip("` ").startswith(("tag", "and"))
    )
    return reply[start:end] or None, reply[opened:] if is_open else None


def _last_grid(text: str, n: int) -> Answer | None:
    """Reads upwards from the end. Blank lines and rules may stand between the rows of a grid."""
    rows: list[str] = []  # from the bottom up
    position = end = len(text)
    for line in reversed(text.split("\n")):
        if (found := None if _is_prose(line) else _rows_on(line, n)) is None:
            if rows and len(rows) % n == 0:
                break
            rows = []
        elif found:
            end = end if rows else position
            rows += reversed(found)
        elif not line.strip() and len(rows) == n:
            break
        position -= len(line) + 1
    if not rows or len(rows) % n:
        return None
    rows = rows[n - 1 :: -1]
    mark = next((mark for mark in _MARKS if any(mark in row for row in rows)), "q")
    return Answer(end, frozenset((r, c) for r, row in enumerate(rows) for c, each in enumerate(row) if each == mark))


def _is_prose(line: str) -> bool:
    """A quick test for most lines of a reply. A row may have words only before a colon or a tag, or in a comment."""
    return ":" not in line and ">" not in line and "--" not in line and _WORDS.match(line) is not None


def _rows_on(line: str, n: int) -> list[str] | None:
    """The rows of n squares on this line of text. A blank line or a rule has none, and other text gives None."""
    if line.count("&") == n - 1 > 0:  # LaTeX, whose cells may be blank
        line = " ".join(cell.strip() or "." for cell in line.split("&"))
    if comment := _COMMENT.search(line, 1):
        line = line[: comment.start()]
    if "|" in line:
        if "--" in line:
            return []
        line = _BLANK_CELL.sub("|.", line)
    squares = line.rpartition(":")[2].rpartition(">")[2].translate(_IN_ROW)
    if not squares.strip("-+=") and len(squares) != n:
        return None if ":" in line else []
    label = _ROW_LABEL.match(squares)
    tries = [squares, squares.removesuffix(".")]
    if label:  # its digits may run on into a row of 0 and 1
        is_labelled = 0 < len(squares) - n <= label.end()
        tries.insert(2 if squares[:-1].isdigit() else 1, squares[-n:] if is_labelled else squares)
    for each in tries:
        if len(each) in (n, n * n) and not each.strip(_SQUARES) and not ("1" in each and "-" in each):
            return [each[first : first + n] for first in range(0, len(each), n)]
    return None


def _lists(text: str, start: int, puzzle: Puzzle) -> Iterator[Answer]:
    """Lists of n columns. A check of the answer lists rows and diagonals too, and those are not meant as boards."""
    for match in _NUMBERS.finditer(text, start):
        words = match[0].replace(",", " ").replace(";", " ").replace("&", " ").split()
        if len(words) == puzzle.n and (queens := _of_columns(columns := list(map(int, words)), puzzle)) is not None:
            label = text[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
            counts_up = columns == list(range(columns[0], columns[0] + puzzle.n)) and not label.rstrip().endswith("[")
            yield Answer(match.end(), queens, not (counts_up or _NOT_COLUMNS.search(label)))


def _of_columns(columns: list[int], puzzle: Puzzle) -> frozenset[Square] | None:
    """A -1 or a 0 makes a list 0-based, and an n makes it 1-based. Otherwise the presets decide."""
    low, high, n = min(columns), max(columns), puzzle.n
    if low < -1 or high > n or (low < 0 and high == n):
        return None
    by_base = [frozenset((row, each - base) for row, each in enumerate(columns) if each >= base) for base in (0, 1)]
    if low < 0 or high == n:
        return by_base[high == n]
    return by_base[len(by_base[1] & puzzle.presets) > len(by_base[0] & puzzle.presets) and columns.count(0) != 1]


def _bare_list(text: str, puzzle: Puzzle) -> Answer | None:
    """An answer that is nothing but numbers may have one on each line, no commas, or only the empty rows' columns."""
    if len(text) > 20 * puzzle.n + 20 or not re.fullmatch(r"[\d\s,;()\[\]{}`]+", text) or re.search(r"\d{11}", text):
        return None
    words = re.findall(r"\d+", text)
    columns = list(map(int, words[0] if len(words) == 1 and len(words[0]) == puzzle.n else words))
    empty_rows = sorted(set(range(puzzle.n)) - puzzle.preset_rows)
    if len(columns) == puzzle.n:
        queens = _of_columns(columns, puzzle)
    elif columns and len(columns) == len(empty_rows):
        taken = {column for _, column in puzzle.presets}
        base = min(
            (0, 1), key=lambda base: sum(each - base in taken or not 0 <= each - base < puzzle.n for each in columns)
        )
        queens = puzzle.presets | {(row, each - base) for row, each in zip(empty_rows, columns, strict=True)}
    else:
        return None
    return None if queens is None else Answer(len(text), queens)


def _runs_of_pairs(text: str, start: int, puzzle: Puzzle) -> Iterator[Answer]:
    """Squares that are named one after another: as (row, column) pairs, in words, as a mapping or as in chess."""
    for form in _PAIR_FORMS:
        named = [(match.span(), (int(match[1]), int(match[2]))) for match in form.finditer(text, start)]
        yield from _last_runs(text, named, puzzle, is_chess=False)
    named = [
        (match.span(), (int(match[0]), ord(text[match.start() - 1]) - ord("a") + 1))
        for match in _CHESS_RANK.finditer(text, start)
    ]
    on_board = [(span, square) for span, square in named if square[0] > 0 and max(square) <= puzzle.n]
    yield from _last_runs(text, on_board, puzzle, is_chess=True)


def _last_runs(
    text: str, named: list[tuple[tuple[int, int], Square]], puzzle: Puzzle, is_chess: bool
) -> Iterator[Answer]:
    """The last run of these squares, and each earlier one that is long enough to fill the board."""
    run, end, empty_rows = set[Square](), 0, puzzle.n - len(puzzle.presets)
    for (begin, next_end), square in named:
        is_enough = len(run) >= empty_rows
        if run and (
            begin - end > _MOST_BETWEEN_PAIRS
            or _NEW_LIST.search(text, end, begin)
            or (is_enough and _NEW_HEADING.search(text, end, begin))
        ):
            if is_enough:
                yield _of_pairs(run, end, puzzle, is_chess)
            run = set()
        run.add(square)
        end = next_end
    if run:
        yield _of_pairs(run, end, puzzle, is_chess)


def _of_pairs(pairs: set[Square], end: int, puzzle: Puzzle, is_chess: bool) -> Answer:
    """They may leave out the presets.

    Numbers may count from 0 or 1, and ranks from the top or the bottom. The reading that holds is the one under which
    more of them are presets or in empty rows.
    """
    n, taken_rows = puzzle.n, puzzle.preset_rows

    def fitting(squares: frozenset[Square]) -> int:
        return sum((r, c) in puzzle.presets or (0 <= r < n and 0 <= c < n and r not in taken_rows) for r, c in squares)

    from_1 = frozenset((row - 1, column - 1) for row, column in pairs)
    readings = (from_1, frozenset((n - 1 - r, c) for r, c in from_1)) if is_chess else (frozenset(pairs), from_1)
    queens = max(readings, key=fitting)
    added_rows = {row for row, _ in queens if 0 <= row < n and row not in taken_rows}
    return Answer(end, queens, is_whole=len(added_rows) == n - len(taken_rows), are_added=True)
