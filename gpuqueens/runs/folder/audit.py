"""Checks a whole folder, of boards or of a count. It needs nothing of the search, so it reads any release's folder."""

import itertools
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpuqueens.backends.choice import choose_backend, choose_verifier
from gpuqueens.backends.protocol import Backend
from gpuqueens.check import fingerprint
from gpuqueens.check.constraints import obeys
from gpuqueens.check.validity import Verifier
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import Problem, is_plain
from gpuqueens.core.ticks import share, standing_at
from gpuqueens.core.words import first_few
from gpuqueens.exact.rotations import WrongCountError, checked_total
from gpuqueens.runs.folder.bands import BandFiles
from gpuqueens.runs.folder.counts import CountFolder
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder
from gpuqueens.runs.folder.reading import StoredBoards
from gpuqueens.runs.settings import BackendOptions
from gpuqueens.search.distinct import Distinct

MOST_LISTED = 10_000  # missing parts
SAMPLE_SECONDS = 10.0  # after this long, no further part of a count is counted again


class Fault(NamedTuple):
    """The parts, files or boards that have one kind of fault."""

    key: str  # in the JSON
    words: str
    items: list[Any]
    total: int | None = None  # if not all of them are listed


@dataclass
class Audit:
    """What a check has found. A folder is valid if it has no fault and no other complaint."""

    facts: str = ""  # what the folder holds, in words
    if_valid: str = "no conflicts"
    faults: list[Fault] = field(default_factory=list)
    complaint: str | None = None
    fields: dict[str, object] = field(default_factory=dict)

    @property
    def valid(self) -> bool:
        return not (self.complaint or any(fault.items for fault in self.faults))

    def lines(self) -> Iterator[str]:
        yield f"valid: {self.if_valid} ({self.facts})" if self.valid else f"invalid: {self.facts}"
        yield from (f"  {fault.words}: {first_few(fault.items, fault.total)}" for fault in self.faults if fault.items)
        if self.complaint:
            yield f"  {self.complaint}"

    def json(self) -> dict[str, object]:
        return {"valid": self.valid, **self.fields, **{fault.key: fault.items for fault in self.faults}}


def size_of(path: str) -> int:
    """The n of the folder's job."""
    is_count = "job" in Folder(path).required_manifest()
    return CountFolder.read(path).plan.problem.n if is_count else Manifest.read(Folder(path)).n


def audit(path: str, asked: Problem, options: BackendOptions) -> Audit:
    """Boards must keep the constraints of `asked` as well as their job's own."""
    folder, choice = Folder(path), (options.backend, options.device, options.threads)
    if "job" not in folder.required_manifest():
        manifest = Manifest.read(folder)
        return _BoardCheck(folder, manifest, asked, choose_verifier(*choice, manifest.n, manifest.count)).audit()
    counts = CountFolder.read(path)
    if not is_plain(asked) and asked != counts.plan.problem:
        raise InputError(f"{path} holds the count of other constraints; leave them out to check it against its own")
    return _audit_count(counts, choose_backend(*choice)[0])


class _BoardCheck:
    def __init__(self, folder: Folder, manifest: Manifest, asked: Problem, verifier: Verifier) -> None:
        self._folder, self._manifest, self._asked, self._verifier = folder, manifest, asked, verifier
        self._short, self._damaged, self._invalid = list[int](), list[str](), list[int]()
        self._boards = self._fingerprint = 0  # the fingerprint is that of the boards that are solutions
        self._repeats: int | None = 0 if manifest.distinct else None

    def audit(self) -> Audit:
        manifest, parts = self._manifest, self._folder.parts()
        expected = 0 if manifest.timed else manifest.parts
        missing = expected - sum(number < expected for number in parts)
        absent = list(itertools.islice((number for number in range(expected) if number not in parts), MOST_LISTED))
        if manifest.band_rows is None:
            self._check_whole_boards()
        else:
            self._check_bands()
        unless = ", unless it found that there are no more" if manifest.distinct else ""
        return Audit(
            facts=f"{self._boards}{'' if manifest.timed else f' of {manifest.count}'} boards of n = {manifest.n} "
            f"in {expected or len(parts)} parts",
            faults=[
                Fault("missing_parts", f"missing parts (run the job again to write them{unless})", absent, missing),
                Fault("short_parts", f"unfinished parts (run the job again to finish them{unless})", self._short),
                Fault("damaged_parts", "damaged parts (run the job again to make them anew)", self._damaged),
                Fault("invalid_boards", "boards that are not solutions, counting from 0", self._invalid),
            ],
            complaint=f"{self._repeats} boards are repeats, in a job of distinct boards" if self._repeats else None,
            fields={
                "n": manifest.n,
                "requested": None if manifest.timed else manifest.count,
                "parts": expected or len(parts),
                "boards": self._boards,
                "missing": missing,
                "repeats": self._repeats,
                "fingerprint": fingerprint.spelt(self._fingerprint) if self._boards > len(self._invalid) else None,
            },
        )

    def _check_whole_boards(self) -> None:
        manifest, parts = self._manifest, self._folder.parts()
        problem, seen = self._folder.problem(manifest.n, manifest.problem_sha256), Distinct(manifest.up_to_symmetry)
        for done, (number, (part, *_)) in enumerate(sorted(parts.items())):
            with share(done, 1, len(parts)):
                span, boards = manifest.span(number), manifest.boards(part)
                if boards is None:
                    self._damaged.append(part.name)
                    continue
                good, fingerprints = self._verifier.check(boards, span.start)
            if len(boards) < len(span) and not manifest.timed:
                self._short.append(number)
            good &= obeys(problem, boards) & obeys(self._asked, boards)
            self._boards += len(boards)
            self._invalid += (span.start + np.flatnonzero(~good)).tolist()
            self._fingerprint = fingerprint.total(fingerprints[good], self._fingerprint)
            if manifest.distinct:
                seen.remember(boards[good])
                self._repeats = self._boards - len(self._invalid) - len(seen)

    def _check_bands(self) -> None:
        """After a gap, the bands of a board can only be checked against their checksums."""
        manifest, files = self._manifest, BandFiles(self._folder, self._manifest)
        for done, board in enumerate(begun := files.begun()):
            marks, unbroken = self._verifier.checked_marks(manifest.n, board, manifest.band_rows), True
            for band, number in enumerate(files.numbers(board)):
                with standing_at((done + band / manifest.bands) / len(begun)):
                    columns = files.band(number)
                    unbroken &= columns is not None
                    if columns is None:
                        self._damaged += [part.name for part in files.parts.get(number, ())]
                    elif unbroken:
                        marks.add(columns)
            sound, terms = marks.sound, marks.fingerprint
            del marks
            if unbroken and sound and not is_plain(self._asked):
                sound = bool(obeys(self._asked, StoredBoards(self._folder.path).board(board)[1][None])[0])
            self._boards += unbroken
            if not sound:
                self._invalid.append(board)
            elif unbroken:
                self._fingerprint = fingerprint.total(terms, self._fingerprint)


def _audit_count(folder: CountFolder, backend: Backend) -> Audit:
    """Each part must be there once. Each call counts another random sample again, of one part at least."""
    plan, found = folder.plan, folder.stored()
    recounted, wrong, began = list[int](), list[int](), time.monotonic()
    plan.require_memory(backend)
    for part in random.sample(sorted(found.values), len(found.values)):
        if plan.count_part(part, backend) != found.values[part]:
            wrong.append(part)
        recounted.append(part)
        if time.monotonic() - began >= SAMPLE_SECONDS:
            break
    missing = [part for part in range(plan.parts) if part not in found.values]
    result = Audit(
        facts=f"{len(found.values)} of {plan.parts} parts of a count of n = {plan.problem.n}, "
        f"{len(recounted)} counted again",
        faults=[
            Fault("missing_parts", "missing parts (run the job again to count them)", missing),
            Fault("damaged_parts", "damaged files (run the job again to replace them)", found.damaged),
            Fault("foreign_parts", "files of another job or part (move them away)", found.foreign),
            Fault(
                "repeated_parts", "files that differ on one part (delete them, and run the job again)", found.repeated
            ),
            Fault(
                "wrong_parts",
                "parts that count differently here (try another back end, and delete those at fault)",
                sorted(wrong),
            ),
        ],
    )
    total = None
    try:
        total = checked_total(plan.problem, sum(found.values.values()), False) if result.valid else None
    except WrongCountError:
        result.complaint = (
            "the total fails the check modulo 8, so some part is wrong; each verify counts another sample again"
        )
    result.if_valid = f"{total} solutions"
    result.fields = {
        "n": plan.problem.n,
        "parts": plan.parts,
        "count": total,
        "recounted_parts": sorted(recounted),
        "wrong_total": result.complaint is not None,
    }
    return result
