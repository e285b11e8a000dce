"""Which boards of a folder an earlier version of the search made.

A seed gives other boards under another version. So before a later one adds to a folder, it writes
`search-VERSION.json`, which lists the boards that it found there.
"""

import json
import os
from collections.abc import Iterable

from gpuqueens.core.errors import InputError
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder


def take_over(folder: Folder, manifest: Manifest, kept: Iterable[range]) -> str:
    """Records that today's search goes on after these boards, unless a run has before. Returns a note that says so."""
    runs: list[list[int]] = []
    for span in kept:
        if runs and runs[-1][1] == span.start:
            runs[-1][1] = span.stop
        elif span:
            runs.append([span.start, span.stop])
    name = f"search-{SEARCH_VERSION}.json"
    if not os.path.exists(folder.file(name)):
        folder.write_once(name, json.dumps({"search_version": SEARCH_VERSION, "earlier_boards": runs}).encode() + b"\n")
    return (
        f"{folder.path} was begun with search version {manifest.search_version}. Its boards are kept, and {name} lists "
        f"them; the missing ones come from search version {SEARCH_VERSION}, which gives other boards for a seed"
    )


def require_known(folder: Folder, manifest: Manifest) -> None:
    if manifest.search_version not in range(1, SEARCH_VERSION + 1):
        raise InputError(
            f"{folder.path} holds a job of search version {manifest.search_version}, and this release has "
            f"{SEARCH_VERSION}; upgrade gpuqueens, or choose another folder"
        )
