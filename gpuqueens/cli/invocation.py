"""What a command and the code around it both need to know of one command line."""

import time
from collections.abc import Callable, Mapping

import click


class Invocation:
    def __init__(self) -> None:
        self.began = time.monotonic()  # --time-limit counts from here
        self.json_begun = False  # once it is, an error cannot print an object of its own
        self.end_json: Callable[[Mapping[str, object]], None] | None = None  # while that object is open


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def print_json(fields: Mapping[str, object]) -> None:
    """The command's one JSON object."""
    import json

    invocation().json_begun = True
    click.echo(json.dumps(fields))


def note(text: str, kind: str = "note") -> None:
    click.echo(f"{kind}: {text}", err=True)
