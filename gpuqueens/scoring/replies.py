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
_LATEX = re.compile(
    r"\\(?:begin\{\w{1,12}\}(?:\{[lcr| ]{1,300}\})?|end\{\w{1,12}\}"
    r"|(n(?![a-z]))|(cdot|square)|[a-z]{2,12}|[,;! ])"
)
_CLAIM = re.compile(
    r"(?<!not )(?<!n't )(?:impossible|unsolvable|infeasible|unsatisfiable|not (?:possible|solvable)"
    r"|no (?:valid |possible )?(?:solution|completion)s?|can ?(?:not|'t) be (?:completed|solved))"
    r"(?=[*_`\"'}$ ]{0,9}(?:[.!:;,(\n]|\Z|exists?\b|because|since"
    r"|is possible|to (?:complete|solve|this)|for th[ie]s? (?:p|g|b)))"
)

_MARKS = "q1x"  # what stands for a queen, in order of preference
_SQUARES = "q1x0._-*#o"
_IN_ROW = str.maketrans("♛♕·•□■⬜⬛", "qq......", " \t\r,;|[]{}\"'`&\\$/")
_COMMENT = re.compile(r"[(←<]|//| # [a-z]")
_ROW_LABEL = re.compile(r"(?:row|r)?\d{1,3}[.)]?")
_BLANK_CELL = re.compile(r"\| ++(?=\|)")

_NUMBERS = re.compile(r"(?<![\w.-])-?\d{1,7}+(?:(?:[,;]\s*+|[ \t]++(?:[&,] *+)?|&)-?\d{1,7}+(?![\w]|\.\d))++")
# Numbers that follow one of these labels are not the columns of a board.
_NOT_COLUMNS = re.compile(r"diag|sum|diff|[rw] ?[-+] ?c|rows\W*+$|used|sorted|free|avail|remain")
_PAIR = re.compile(
    r"[(\[] ?(?:row\W{0,3})?(\d{1,7}) ?, ?(?:col[a-z]{0,3}\W{0,3})?(\d{1,7}) ?[)\]]"
    r"|row\W{0,4}(\d{1,7})[^\d\n]{0,24}?col[a-z]{0,3}\W{0,4}(\d{1,7})\b"
    r"|[{,] ?\"?(\d{1,7})\"? ?: ?(\d{1,7})\b"
    r"|\bq?([a-z])(\d\d?)\b"
)
_NEW_LIST = re.compile(r"\n\s*\n|\].*\[", re.DOTALL)
_MOST_BETWEEN_PAIRS = 32


def final_answer(reply: str, puzzle: Puzzle) -> Answer | None:
    """The last answer within the last part that is marked as the answer, or else within the whole reply."""
    marked = _marked_part(reply)
    text = (reply if marked is None else marked).lower()
    if "\\" in text:
        text = _LATEX.sub(lambda match: "\n" if match[1] else "." if match[2] else " ", text)
    grid = _last_grid(text, puzzle.n)
    rest = 0 if grid is None else grid.end  # nothing before it can be the last
    boards = [*filter(None, [grid]), *_lists(text, rest, puzzle), *_runs_of_pairs(text, rest, puzzle)]
    board = max(boards, key=lambda each: (each.is_whole, each.end), default=None) or _bare_list(text, puzzle)
    is_offer = board is not None and board.is_whole and board.queens != puzzle.presets
    if claim := _CLAIM.search(text, board.end if board and is_offer else 0):
        return Answer(claim.end(), None)
    return board


def _marked_part(reply: str) -> str | None:
    """The contents of the `<answer>` element or `\\boxed{}` that closes last and is not empty."""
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
    for start, end in sorted(spans, key=lambda span: -span[1]):
        if (part := reply[start:end]).strip():
            return part
    return None


def _last_grid(text: str, n: int) -> Answer | None:
    """Reads upwards from the end. Blank lines and rules may stand between the rows of a grid."""
    rows: list[str] = []  # from the bottom up
    position = end = len(text)
    for line in reversed(text.split("\n")):
        if (found := _rows_on(line, n)) is None:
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


def _rows_on(line: str, n: int) -> list[str] | None:
    """The rows of n squares on this line of text. A blank line or a rule has none, and other text gives None."""
    if "**q**" in line:
        line = line.replace("**q**", "q")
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
        tries += [squares[-n:]] if 0 < len(squares) - n <= label.end() else []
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
    """Squares that are named one after another, as (row, column) pairs, in words or as in chess."""
    run, end, kind, empty_rows = set[Square](), start, 0, puzzle.n - len(puzzle.presets)
    for match in _PAIR.finditer(text, start):
        last = match.lastindex or 0
        first, second = match[last - 1], int(match[last])
        if not first.isdigit() and (ord(first) - ord("a") >= puzzle.n or not 0 < second <= puzzle.n):
            continue
        if run:
            between = text[end : match.start()]
            is_retold = len(run) >= empty_rows and re.search(r"\n\W*+(?!queen|row|q\d)[a-z][^\n]*:", between[:64])
            if len(between) > _MOST_BETWEEN_PAIRS or last != kind or is_retold or _NEW_LIST.search(between):
                yield _of_pairs(run, end, puzzle, is_chess=kind == _PAIR.groups)
                run = set()
        run.add((int(first), second) if first.isdigit() else (second, ord(first) - ord("a") + 1))
        end, kind = match.end(), last
    if run:
        yield _of_pairs(run, end, puzzle, is_chess=kind == _PAIR.groups)


def _of_pairs(pairs: set[Square], end: int, puzzle: Puzzle, is_chess: bool) -> Answer:
    """They may leave out the presets. Their base is the one under which more of them are presets or in empty rows."""
    n, taken_rows = puzzle.n, puzzle.preset_rows

    def fitting(base: int) -> int:
        squares = ((row - base, column - base) for row, column in pairs)
        return sum((r, c) in puzzle.presets or (0 <= r < n and 0 <= c < n and r not in taken_rows) for r, c in squares)

    base = 1 if is_chess else max((0, 1), key=fitting)
    queens = frozenset((row - base, column - base) for row, column in pairs)
    added_rows = {row for row, _ in queens if 0 <= row < n and row not in taken_rows}
    return Answer(end, queens, is_whole=len(added_rows) == n - len(taken_rows), are_added=True)
