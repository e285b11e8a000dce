"""Opens a folder for a job of boards. It begins the job, or checks and extends the one that is there."""

import hashlib
import math
import os
from pathlib import Path

import numpy as np

from gpuqueens.backends.choice import host_backend
from gpuqueens.core.arguments import is_url
from gpuqueens.core.errors import InputError
from gpuqueens.formats.files import require_disk
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.bands import BandSink
from gpuqueens.runs.folder.manifest import NPY_HEADER_BYTES, Manifest
from gpuqueens.runs.folder.parts import Folder
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.folder.whole import FolderSink
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.spec import BoardPiece, BoardSpec


def seed_for(path: str | os.PathLike[str], seed: int | None, shard: object, distinct: bool) -> int | None:
    """The seed given, or else the one that the folder's job has."""
    if shard is not None and seed is None:
        raise InputError("--shard needs --seed, so that all shards do one job")
    if shard is not None and distinct:
        raise InputError("--shard cannot be --distinct: a shard does not see the others")
    return Manifest.read(Folder(path)).seed if seed is None and Folder(path).manifest() else seed


def open_folder(
    path: str, spec: BoardSpec, shard: Shard | None, threads: int | None, must_fit: bool = False
) -> "FolderSink | BandSink":
    """Whatever the folder holds of the job is verified before it is adopted. The sink's `note` is for the user.

    Other runs are kept from these parts until the sink is closed. `must_fit` says that all the boards are sure to come.
    """
    folder, shard = Folder(path), shard or Shard()
    if must_fit and not is_url(path):
        nearest = next(each for each in (Path(path).absolute(), *Path(path).absolute().parents) if each.exists())
        require_disk(path, str(nearest), int(boards_to_make(folder, spec, shard) * Manifest.of(spec).board_bytes))
    with folder.closed_on_failure():
        manifest, verifier = _begin(folder, spec, shard), host_backend(threads)[0].verifier
        if manifest.band_rows is None:
            return FolderSink(folder, manifest, spec.problem, shard, verifier)
        return BandSink(folder, manifest, shard, verifier)


def boards_to_make(folder: Folder, spec: BoardSpec, shard: Shard) -> float:
    """About how many boards the shard still lacks, by the sizes of the files alone. A band counts as a fraction."""
    manifest, parts = Manifest.of(spec), folder.parts()
    wanted = len(shard.parts(manifest.count)) if manifest.band_rows else manifest.boards_in(shard.parts(manifest.parts))
    mine = (files[0] for number, files in parts.items() if number // manifest.bands % shard.total == shard.number)
    return max(0, wanted - sum(max(0, part.size - NPY_HEADER_BYTES) for part in mine) / manifest.board_bytes)


class FolderRehearsal(BoardSink):
    """For a dry run. It stands for the boards that the folder lacks, and hashes them as the real sink would."""

    def __init__(self, path: str, spec: BoardSpec, shard: Shard) -> None:
        manifest, lacking = Manifest.of(spec), boards_to_make(Folder(path), spec, shard)
        super().__init__(math.ceil(lacking), takes_bands=manifest.band_rows is not None)
        self.expected_bytes = round(lacking * manifest.board_bytes)
        self.buffer_bytes = 0 if manifest.band_rows else 2 * manifest.boards_per_part * manifest.board_bytes

    def write(self, piece: BoardPiece) -> None:
        hashlib.sha256(np.ascontiguousarray(piece.boards).data)
        super().write(piece)


def _begin(folder: Folder, spec: BoardSpec, shard: Shard) -> Manifest:
    """The folder's manifest, extended if it has this job with a smaller count."""
    may_differ = ("search_version", "boards_per_part", "count", "extensions", "band_rows")
    wanted, earlier = Manifest.of(spec), folder.manifest()
    count = wanted.count
    bands = (Manifest.read(folder) if earlier and "job" not in earlier else wanted).bands
    with folder.begin(wanted.fields(), spec.problem, shard, may_differ, bands):
        while True:
            last_part = max(folder.parts(), default=0)  # before the manifest, which a run extends before it adds parts
            stored = Manifest.read(folder, fields := folder.required_manifest())
            _require_known(folder, stored)
            if count < stored.count:
                raise folder.other_job("count", stored.count, f"{count}, and a job can only grow")
            manifest = stored.extended(count) if count > stored.count else stored
            if last_part >= manifest.parts:
                raise InputError(
                    f"{folder.path} holds part {last_part}, but a job of {count} boards ends with part "
                    f"{manifest.parts - 1}; restore the manifest that the later parts came with, or move them away"
                )
            if manifest is stored:
                return manifest
            folder.extend(fields, manifest.fields())


def _require_known(folder: Folder, manifest: Manifest) -> None:
    if manifest.search_version not in range(1, SEARCH_VERSION + 1):
        raise InputError(
            f"{folder.path} holds a job of search version {manifest.search_version}, and this release has "
            f"{SEARCH_VERSION}; upgrade gpuqueens, or choose another folder"
        )
