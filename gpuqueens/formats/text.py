"""Text made plain, so that the finders of boards meet one spelling of each symbol and of each number."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpuqueens.core.errors import InputError

Span = tuple[int, int]
WORDLESS = r"""\d \t,;|:=<>()\[\]{}.+*/&\\"'`-"""  # for a character class: all that is no part of a word or a line end
TAKEN = "~"  # stands where a finder has taken something out
WHOLE_WITHIN = 1e-5  # a solver's value this close to a whole number is that number

_CHUNK = 1 << 16
_CHUNK_END = re.compile(r"[^\n]{0,4096}+[^\s,;]*+")
_WORDLESS_BYTES = bytes(code for code in range(128) if re.match(f"[\n{WORDLESS}]", chr(code)))
_LOOKALIKES = {
    "Q": "♛♕👑👸🜲",
    ".": "·•∙⋅◦○□☐■▢▪▫◻◼◽◾⬜⬛░▒▓█",
    "x": "×✗✕❌",
    "|": "│┃║╎┆",
    "-": "─━═−–—‐‑",
    "+": "".join(map(chr, range(0x2500, 0x2580))),  # the rest of a drawn box
    "->": "→↦",
    '"': "“”„«»",
    "'": "‘’",
    ",": "、",
    "[": "【⟨",
    "]": "】⟩",
    " ": "\f\v\x1a",
    "\n": "\x85\u2028\u2029",
    "": "\ufe0e\ufe0f",
}
_DECIMAL = re.compile(r"(?i)(?<![\w.])\d++(?:\.\d++(?:e[-+]?\d{1,2})?|\.?e[-+]?\d{1,2})(?!\.?\d)")
_TRUTHS = re.compile(r"""(?i)\b(?:true|false)(?:[][\s,;|(){}"']++(?:true|false))++\b""")
_PAIR_IN_ANGLES = re.compile(r"<(\d++[, ]++\d++)>")
_DRESSING = re.compile(  # what terminals, languages and logs print around numbers; a group stays
    r"""(?imx) (?=[adilnstu<\d\x1b]) (?:
      \x1b\[[0-9;?]*+[a-z]                                      # a colour
    | </?[a-z_]{2,}+\ ?/?>                                      # an XML tag
    | \b(?:np|numpy)\.\w{1,12}\(([^()\n]{1,40})\)               # np.int64(3)
    | \b(?:dtype|device)\ ?=\ ?['"]?[\w.:<>|]{1,20}['"]? | \bshape\ ?=\ ?\([\d,\ ]{1,40}\)
    | \b(?:array|tensor|list)(?=\([\[(])
    | \barray\dd(\()(?:\ *+\d++\ *+\.\.\ *+\w++\ *+,)++         # MiniZinc's array1d(1..8, [...])
    | (?<=\[)[ui]\w+;\ ?\d+ | (?<=\d)(?:ul?l?|ll?)\b            # Rust's [u8; 8] and C's 3L
    | ^\d++\ ?\*\ ?\d++$                                        # 8 * 8
    | \b\d{4}[-/]\d\d[-/]\d\d(?:T|\b) | \b\d\d?[/.-]\d\d?[/.-]\d{4}\b  # a date
    | (?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d++)?(?![\d:])           # a time
    )"""
)
_COMMENT = re.compile(  # not "#1", "#const", a spreadsheet's "#N/A" and "#REF!", or the slashes of a FEN
    r"#(?!\d|const |N/A|[A-Z/0]{3,6}[!?]).*+|/(?<![Qq\d]/)/.*+|%(?<!\d%).*+|/\*(?s:.*?)(\*/|\Z)|<!--(?s:.*?)(-->|\Z)"
)


@dataclass(frozen=True, eq=False)
class Text:
    """A finder takes its notation out of the text, and passes the rest on. Lines keep their numbers."""

    chars: str

    @functools.cached_property
    def near_words(self) -> list[Span]:
        """All but the insides of long lists of numbers, which would be slow to search and hold nothing else."""
        edges = [0]
        for start, end in chunks(self.chars):
            if _is_inside_list(self.chars, start, end):
                edges[-1:] = [end] if edges[-1] == start else [edges[-1], start, end]
        edges.append(len(self.chars))
        return list(zip(edges[::2], edges[1::2], strict=True))

    def find(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        for start, end in self.near_words:
            yield from pattern.finditer(self.chars, start, end)

    def line(self, offset: int) -> int:
        return self.chars.count("\n", 0, offset) + 1

    def error(self, offset: int, cause: str) -> InputError:
        return InputError(f"line {self.line(offset)}: {cause}")

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Text":
        """With new text in these ascending spans, and newlines behind it that keep the later lines in place."""
        parts, done = [], 0
        for start, end, new in edits:
            parts += [self.chars[done:start], new, "\n" * (self.chars.count("\n", start, end) - new.count("\n"))]
            done = end
        return Text("".join([*parts, self.chars[done:]])) if parts else self

    def without(self, spans: Iterable[Span], filler: str = f" {TAKEN} ") -> "Text":
        return self.edited((start, end, filler) for start, end in spans)

    def uncommented(self) -> "Text":
        comments = list(_COMMENT.finditer(self.chars)) if any(mark in self.chars for mark in "#%/!") else []
        if comments and "" in comments[-1].groups():
            raise self.error(comments[-1].start(), "this comment never closes")
        return self.without((comment.span() for comment in comments), "")


def quote(token: str) -> str:
    """A piece of the input, fit for an error message."""
    token = token[:200].strip()
    return repr(token if len(token) <= 24 else token[:24] + "...")


def has_words(chars: str) -> bool:
    return not all(_holds_only(chars[start:end], _WORDLESS_BYTES) for start, end in chunks(chars))


def chunks(chars: str) -> Iterator[Span]:
    """Pieces that end at a line's end, or in a long line between two numbers."""
    start = 0
    while start < len(chars):
        end = _CHUNK_END.match(chars, min(start + _CHUNK, len(chars))).end()  # type: ignore[union-attr]
        yield start, end
        start = end


def plain_text(chars: str) -> Text:
    """ASCII for each symbol that has a meaning, 3 for 3.0 and 2.9999999, 1 for true, and no dressing."""
    edits = []
    for start, end in chunks(chars):
        chunk = chars[start:end]
        if _holds_only(chunk, b"Q.:_|+- \n"):  # a drawing, and already plain
            continue
        if not chunk.isascii() or any(space in chunk for space in _LOOKALIKES[" "]):
            chunk = chunk.translate({ord(character): _lookalike(character) for character in set(chunk)})
        if any(mark in chunk for mark in ".eE"):
            chunk = _DECIMAL.sub(_plain_number, chunk)
        if not start or end == len(chars) or "<" in chunk or has_words(chunk):
            chunk = _TRUTHS.sub(lambda run: run[0].lower().replace("true", "1").replace("false", "0"), chunk)
            chunk = _DRESSING.sub(lambda match: match[1] or match[2] or " ", _PAIR_IN_ANGLES.sub(r"(\1)", chunk))
        if chunk != chars[start:end]:
            edits.append((start, end, chunk))
    return Text(chars).edited(edits)


def _is_inside_list(chars: str, start: int, end: int) -> bool:
    around = chars[max(0, start - 1000) : end + 1000]
    is_dense = len(around.encode().translate(None, b"23456789")) < 0.85 * len(around)
    is_matrix = not is_dense and _holds_only(around, b"01[], \t\n") and 5 * around.count("0") > len(around)
    return start > 0 and end < len(chars) - 1000 and (is_dense or is_matrix) and not has_words(around)


def _holds_only(chars: str, allowed: bytes) -> bool:
    return not chars.encode().translate(None, allowed)


@functools.lru_cache(maxsize=4096)
def _lookalike(character: str) -> str:
    if (category := unicodedata.category(character)) in ("Cf", "Nd"):  # invisible, or a digit
        return str(unicodedata.digit(character, ""))
    usual = character if category == "No" else unicodedata.normalize("NFKC", character)
    return next((plain for plain, others in _LOOKALIKES.items() if character in others), usual)


def _plain_number(match: re.Match[str]) -> str:
    value = min(float(match[0]), 1e30)
    return str(round(value)) if abs(value - round(value)) <= WHOLE_WITHIN else f"{value:f}".rstrip("0")
