"""The type of every path on the command line. It refuses a bad URL, and an output that is one of the inputs."""

import os
import stat
from typing import Any

import click

from gpuqueens.core.arguments import STORE_EXTRAS, is_url, path_of
from gpuqueens.core.errors import InputError

_STDIN, _STDOUT = 0, 1
_WRITTEN = ("output", "metrics", "trace")


class _Path(click.Path):
    """Shell completion offers file names for it. Whoever opens it says what else is wrong with it.

    The parameters in `_WRITTEN` are written, and all others are read. Each is compared with those that were parsed
    before it, so no command has to ask for the check.
    """

    envvar_list_splitter = "\0"  # a variable holds one path

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        path = path_of(value)
        if ctx is not None and param is not None and not ctx.resilient_parsing:
            inputs, outputs = ctx.meta.setdefault(__name__, ([], ["-"]))
            if param.name == "metrics" and path == "-":
                return path
            if param.name in _WRITTEN and path != "-" and _identity(path) in map(_identity, outputs):
                raise InputError(f"{path} is given for two outputs; choose another name for one")
            (outputs if param.name in _WRITTEN else inputs).append(path)
            for source in inputs:
                for output in outputs:
                    refuse_if_same(source, output)
        return path


PATH = _Path()


def _identity(path: str) -> str:
    """Two schemes may name one store."""
    scheme, _, rest = path.partition("://")
    return f"{STORE_EXTRAS[scheme]}://{rest.rstrip('/')}" if is_url(path) else os.path.realpath(path)


def refuse_if_same(source: str, output: str) -> None:
    if is_url(source) or is_url(output):
        from gpuqueens.runs.folder.parts import is_job_file

        folder, _, name = _identity(output).rpartition("/")
        if _identity(source) == _identity(output) or (_identity(source) == folder and is_job_file(name)):
            raise InputError(
                f"the output {output} would replace the input {source}; choose another name for the output"
            )
        return
    target, written = "stdout" if output == "-" else f"the output {output}", _regular_file(output, _STDOUT)
    if source != "-" and os.path.isdir(source):
        if _is_of_folder(source, output, written):
            raise InputError(f"{target} is a file of the input folder {source}; choose another name for the output")
    elif written is not None and written == _regular_file(source, _STDIN):
        name = "on stdin" if source == "-" else source
        raise InputError(f"{target} is the same file as the input {name}; choose another name for the output")


def _regular_file(path: str, standard_stream: int) -> tuple[int, int] | None:
    """What all names of a file share. None for a terminal, pipe or device, which may well be both read and written."""
    try:
        status = os.stat(standard_stream if path == "-" else path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _is_of_folder(folder: str, output: str, written: tuple[int, int] | None) -> bool:
    """Whether the output is, or would become, a file of that folder's job. A picture or a log may lie beside those."""
    from gpuqueens.runs.folder.parts import is_job_file

    parent, name = os.path.split(os.path.realpath(output))
    try:
        if is_job_file(name) and os.path.samefile(parent, folder):
            return True
        if written is None:
            return False
        files = (entry.path for entry in os.scandir(folder) if is_job_file(entry.name))
        return written in [_regular_file(file, _STDIN) for file in files]
    except OSError:
        return False
