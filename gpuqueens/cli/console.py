"""Makes the standard streams safe: stdout delivers every byte or fails, and stderr never changes an answer."""

import contextlib
import io
import os
import sys
from typing import Any

from gpuqueens.formats.files import Outlet


class _Forgiving(Outlet):
    def write(self, data: Any, /) -> int:
        with contextlib.suppress(Exception):
            super().write(data)
        return len(data)


def install() -> None:
    # A closed stream's number would go to the next file opened, which would then get that stream's text.
    # So it gets a stand-in, open in the direction that makes any use of it fail.
    for descriptor, mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, mode), True)
    sys.stdout = _text(Outlet(1, "stdout", closefd=False), sys.stdout)
    sys.stderr = _text(_Forgiving(2, "stderr", closefd=False), sys.stderr)


def _text(outlet: Outlet, replaced: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(outlet, getattr(replaced, "encoding", None), "backslashreplace", write_through=True)
