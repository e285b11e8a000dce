"""The manifest of a folder of boards: the job, and how its boards are cut into parts."""

import bisect
import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from gpuqueens.core.arrays import Boards, column_type
from gpuqueens.core.errors import InputError
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.folder.parts import FORMAT_VERSION, Fields, Folder, Part, problem_checksum
from gpuqueens.search.spec import BoardSpec

_PART_QUEENS = 1 << 24  # 64 MB
_TIMED_PARTS = 10**8  # with their bands, their numbers fit the twelve digits of a name
NPY_HEADER_BYTES = 128
_FEWEST_PARTS = 64  # so that a small job can be sharded too


@dataclass(frozen=True)
class Manifest:
    search_version: int
    n: int
    problem_sha256: str | None  # of problem.json; None for a plain board
    seed: int
    count: int
    start: str
    distinct: bool
    prove: bool
    boards_per_part: int
    # A folder of an earlier format may lack the rest.
    engine: str = "auto"
    up_to_symmetry: bool = False
    sweeps: int | None = None  # the least that each board gets, if they are uniform
    extensions: Sequence[Sequence[int]] = ()  # each count that the job has outgrown, and boards_per_part from there on
    # If this is set, each part is one band of a board, with this many rows unless it is the last.
    band_rows: int | None = None
    timed: bool = False  # it has whatever boards its runs had time for, and `count` is only a bound

    @classmethod
    def of(cls, spec: BoardSpec) -> Self:
        names = ("seed", "start", "distinct", "prove", "engine", "up_to_symmetry", "sweeps")
        n, count, options = spec.problem.n, spec.count or 1, {name: getattr(spec, name) for name in names}
        checksum = problem_checksum(spec.problem)
        count = _TIMED_PARTS * _per_part(n, count) if spec.is_open_ended else count
        sizes: dict[str, Any] = {"count": count, "boards_per_part": _per_part(n, count), "timed": spec.is_open_ended}
        manifest = cls(SEARCH_VERSION, n, checksum, **sizes | options)
        if not spec.in_bands or spec.distinct or (count > 1 and n <= _PART_QUEENS):
            return manifest
        from gpuqueens.method.bands import bands

        return dataclasses.replace(manifest, band_rows=bands(n).height)

    @classmethod
    def read(cls, folder: Folder, fields: Fields | None = None) -> Self:
        fields = fields or folder.required_manifest()
        if "job" in fields:
            raise InputError(f"{folder.path} holds another job (it is of {fields['job']}, not of boards)")
        try:
            manifest = cls(**{name: value for name, value in fields.items() if name != "format_version"})
            sizes = [manifest.n, manifest.seed + 1, manifest.count, manifest.boards_per_part]
            sizes += itertools.chain(*manifest.extensions, [] if manifest.band_rows is None else [manifest.band_rows])
            if not all(type(size) is int and size > 0 for size in sizes) or not all(manifest._stages):
                raise ValueError("a size is not a positive whole number")
        except (ValueError, TypeError) as error:
            raise folder.damaged(error) from None
        return manifest

    def fields(self) -> Fields:
        return {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}

    def extended(self, count: int) -> Self:
        """The boards added get parts of their own, of a size that suits them, so no stored part changes."""
        if self.band_rows is not None:
            return dataclasses.replace(self, count=count)
        extension = self.count, _per_part(self.n, count - self.count)
        return dataclasses.replace(self, count=count, extensions=(*self.extensions, extension))

    @cached_property
    def _stages(self) -> list[range]:
        """The first board of every part, for the original job and for each extension."""
        starts = [(0, self.boards_per_part), *self.extensions, (self.count, 0)]
        return [range(first, end, step) for (first, step), (end, _) in itertools.pairwise(starts)]

    @cached_property
    def _first_parts(self) -> list[int]:
        return [0, *itertools.accumulate(map(len, self._stages))]

    @property
    def parts(self) -> int:
        return self._first_parts[-1] * self.bands

    @property
    def bands(self) -> int:
        """The parts of one board."""
        return 1 if self.band_rows is None else -(-self.n // self.band_rows)

    def band(self, part: Part) -> Boards | None:
        """None unless the file is an intact array that fits its place."""
        assert self.band_rows is not None
        columns, rows = part.array(), min(self.band_rows, self.n - part.number % self.bands * self.band_rows)
        sound = columns is not None and columns.dtype == column_type(self.n) and columns.shape == (rows,)
        return columns if sound else None

    def span(self, part: int) -> range:
        """The places, in the job's whole sequence, of a part's boards."""
        if part >= self.parts:
            return range(self.count, self.count)
        stage = bisect.bisect_right(self._first_parts, part) - 1
        firsts = self._stages[stage]
        first = firsts[part - self._first_parts[stage]]
        return range(first, min(firsts.stop, first + firsts.step))

    def boards_in(self, parts: range) -> int:
        total = 0
        for stage, (first, end) in zip(self._stages, itertools.pairwise(self._first_parts), strict=True):
            total += stage.step * (bisect.bisect_left(parts, end) - bisect.bisect_left(parts, first))
            total -= (end - 1 in parts) * (stage.step - len(self.span(end - 1)))
        return total

    @property
    def board_bytes(self) -> int:
        return self.n * column_type(self.n)().itemsize

    def boards_by_size(self, part: Part) -> int:
        """How many boards a part holds, if it is intact. This reads nothing."""
        return min(max(0, part.size - NPY_HEADER_BYTES) // self.board_bytes, len(self.span(part.number)))

    def boards(self, part: Part) -> Boards | None:
        """None unless the file is an intact (k, n) array that fits its place."""
        boards = part.array()
        sound = boards is not None and boards.dtype == column_type(self.n) and boards.shape[1:] == (self.n,)
        return boards if boards is not None and sound and len(boards) <= len(self.span(part.number)) else None


def _per_part(n: int, count: int) -> int:
    return max(1, min(_PART_QUEENS // n, -(-count // _FEWEST_PARTS)))
