"""Plants a fault in C++ or CUDA source, so that a test can show that some check would catch it.

A fault is a pair (old, new). `old` is matched as a sequence of whole tokens, without regard to white space or comments,
so that a fault survives a reformatting of the source. It must occur exactly once in all the sources.
"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNEL_SOURCES = ("kernels/*",)
NATIVE_SOURCES = ("native/*", "kernels/*.h")

_TOKEN = re.compile(r"//.*|/\*[\s\S]*?\*/|\\\n|(\w+|\S)")  # only the group is a token


def _tokens(text):
    return [match for match in _TOKEN.finditer(text) if match[1]]


def occurrences(text, old):
    """The start and the end of each place where the tokens of `old` stand in the text."""
    tokens, wanted = _tokens(text), [token[1] for token in _tokens(old)]
    words, size = [token[1] for token in tokens], len(wanted)
    firsts = (at for at in range(len(words)) if words[at : at + size] == wanted)
    return [(tokens[at].start(), tokens[at + size - 1].end()) for at in firsts]


def require_one_occurrence(old, sources):
    """`sources` are glob patterns, relative to the repository."""
    paths = [path for pattern in sources for path in ROOT.glob(pattern)]
    found = [path.name for path in paths for _ in occurrences(path.read_text(), old)]
    if len(found) != 1:
        raise LookupError(f"a planted fault must match exactly once, but {old!r} matches {len(found)} times: {found}")


def planted(text, edit):
    """The text with the fault in it. It is unchanged if `edit` is None, or if the fault is in another file."""
    if edit is None:
        return text
    old, new = edit
    for start, end in reversed(occurrences(text, old)):
        text = text[:start] + new + text[end:]
    return text
