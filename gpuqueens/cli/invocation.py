"""What a command and the code around it share about one command line: its start, and its one JSON object."""

import time
from collections.abc import Callable, Mapping

import click

Fields = Mapping[str, object]


class Invocation:
    def __init__(self) -> None:
        self.began = time.monotonic()  # --time-limit counts from here
        self.known: Fields = {}  # what the JSON of an error can say of the run that it ended
        self.end_json: Callable[[Fields], None] | None = None  # set if the object begins with boards
        self._has_printed = False

    def print_json(self, fields: Fields) -> None:
        """Prints the object, or ends it. Only the first call does anything."""
        import json

        if self._has_printed:
            return
        self._has_printed = True
        if self.end_json is not None:
            self.end_json(fields)
        else:
            click.echo(json.dumps(fields, separators=(",", ":")))


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def print_json(fields: Fields) -> None:
    invocation().print_json(fields)


def note(text: str, kind: str = "note") -> None:
    click.echo(f"{kind}: {text}", err=True)
