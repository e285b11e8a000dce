"""A folder of the finished parts of a count. docs/counting.md describes it, and every later release must read it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem
from gpuqueens.core.ticks import tick, unwatched
from gpuqueens.exact.parts import COUNT_VERSION, MOST_PARTS, CountPlan, plan_count
from gpuqueens.method.tree import MAX_COUNTED_N
from gpuqueens.runs.folder.parts import Fields, Folder, Part, problem_checksum
from gpuqueens.runs.folder.shards import Shard
from gpuqueens.runs.job import Sink

_READ_AT_ONCE = 256
_IDENTITY = ("count_version", "n", "problem_sha256", "method", "parts")


@dataclass
class Stored:
    """What a folder holds. Files go by their names."""

    values: dict[int, int] = field(default_factory=dict)  # of the parts that are there once
    damaged: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # whole, but of another job or under another part's name
    repeated: list[str] = field(default_factory=list)  # whole, but a part has several, which so differ


class CountFolder:
    def __init__(self, folder: Folder, fields: Fields, problem: Problem) -> None:
        if fields.get("count_version") != COUNT_VERSION:
            raise InputError(
                f"{folder.path} holds a count of version {fields.get('count_version')}, and this gpuqueens knows "
                f"version {COUNT_VERSION}; upgrade it"
            )
        method, parts = fields.get("method"), fields.get("parts")
        if not (isinstance(method, str) and type(parts) is int and 1 <= parts <= MOST_PARTS.get(method, 0)):
            raise folder.damaged(f"there is no count by {method} in {parts} parts")
        if problem.n > MAX_COUNTED_N and (method, parts) != ("backtracking", 1):
            raise folder.damaged(f"there is no count of n = {problem.n} by {method} in {parts} parts")
        self._folder, self.plan = folder, CountPlan(problem, fields["method"], parts)
        identity = " ".join(str(fields.get(name) or "null") for name in _IDENTITY)
        self._key = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8], "little")

    @classmethod
    def begin(cls, path: str, problem: Problem, shard: Shard) -> Self:
        """A folder that is begun already keeps its own method and parts. The shard is this run's until `close`."""
        folder, plan = Folder(path), plan_count(problem)
        values = (COUNT_VERSION, problem.n, problem_checksum(problem), plan.method, plan.parts)
        wanted = {"format_version": 2, "job": "counts", **dict(zip(_IDENTITY, values, strict=True))}
        with folder.begin(wanted, problem, shard, ("count_version", "method", "parts")) as fields:
            return cls(folder, fields, problem)

    def close(self) -> None:
        self._folder.close()

    @classmethod
    def read(cls, path: str) -> Self:
        folder = Folder(path)
        fields = folder.required_manifest()
        if fields.get("job") != "counts":
            raise InputError(f"{path} holds a job of {fields.get('job', 'boards')}, not a count; upgrade gpuqueens")
        if type(fields.get("n")) is not int or fields["n"] < 1:
            raise folder.damaged("n is not a positive whole number")
        return cls(folder, fields, folder.problem(fields["n"], fields.get("problem_sha256")))

    def stored(self) -> Stored:
        found, parts = Stored(), sorted(self._folder.parts().items())
        for done, (number, files) in enumerate(parts):
            if done % _READ_AT_ONCE == 0:  # an object store answers many small requests no slower than one
                tick(done / len(parts))
                coming = [part for _, files in parts[done : done + _READ_AT_ONCE] for part in files]
                with ThreadPoolExecutor(1 if self._folder.directory.has_locks else 16) as pool:
                    read = dict(zip((part.name for part in coming), pool.map(_words, coming), strict=True))
            values = {}
            for part in files:
                name, words = part.name, read[part.name]
                if words is None:
                    found.damaged.append(name)
                elif words[:2] != [self._key, number] or number >= self.plan.parts:
                    found.foreign.append(name)
                else:
                    values[name] = words[2] + (words[3] << 64)
            if len(values) == 1:
                (found.values[number],) = values.values()
            else:
                found.repeated += sorted(values)
        return found

    def resume(self, shard: Shard) -> tuple[dict[int, int], str | None]:
        """The values to go on from, and any note for the user. The shard's damaged parts are removed."""
        found = self.stored()
        for names, fault in ((found.foreign, "is no part of this job"), (found.repeated, "differs from a second file")):
            if names:
                raise InputError(f"{self._folder.file(names[0])} {fault}; see `gpuqueens verify {self._folder.path}`")
        damaged = set[int]()
        for name in found.damaged:
            if (number := int(name.split("-")[1])) % shard.total == shard.number:
                self._folder.directory.remove(name)
                damaged.add(number)
        return found.values, self._folder.remaking(damaged - found.values.keys())

    def store(self, number: int, value: int) -> None:
        with unwatched():  # a part may have taken hours
            self._folder.store(number, np.array([self._key, number, value % 2**64, value >> 64], np.uint64))


class PartValue(NamedTuple):
    part: int
    value: int


class CountSink(Sink[PartValue]):
    """Keeps the values of a count's parts in memory."""

    def __init__(self, plan: CountPlan, shard: Shard | None = None, values: dict[int, int] | None = None) -> None:
        super().__init__()
        self.plan, self.parts, self.values = plan, (shard or Shard()).parts(plan.parts), values or {}
        self.written = self.resumed = sum(part in self.values for part in self.parts)

    def write(self, piece: PartValue) -> None:
        self.values[piece.part] = piece.value
        self.written += 1


class CountFolderSink(CountSink):
    """Keeps them in a folder too. Other runs are kept from this shard's parts until it is closed."""

    def __init__(self, path: str, problem: Problem, shard: Shard) -> None:
        self._folder = CountFolder.begin(path, problem, shard)
        try:
            values, note = self._folder.resume(shard)
        except BaseException:
            self.close()
            raise
        super().__init__(self._folder.plan, shard, values)
        self.note = note

    def write(self, piece: PartValue) -> None:
        self._folder.store(*piece)
        super().write(piece)

    def close(self) -> None:
        self._folder.close()


def _words(part: Part) -> list[int] | None:
    """None if the file is damaged, or another shard has just removed it as that."""
    if (array := part.array()) is None:
        return None
    return array.tolist() if (array.dtype.str, array.shape) == ("<u8", (4,)) else []
