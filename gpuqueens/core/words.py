"""Numbers and lists as they are put in messages."""

from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as `1 board` or `5 boards`."""
    return f"{count} {plural(count, noun)}"


def first_few(items: Sequence[object], total: int | None = None, most: int = 20) -> str:
    """`total` is how many there are, if `items` holds only the first ones."""
    named, others = ", ".join(map(str, items[:most])), (len(items) if total is None else total) - most
    return f"{named} and {others} more" if others > 0 else named
