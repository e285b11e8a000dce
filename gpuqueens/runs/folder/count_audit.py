"""Checks a folder of a count: that each part is there once, and that a sample has the right values."""

import random
import time
from dataclasses import dataclass

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.clock import Clock
from gpuqueens.exact.counting import WrongCountError, checked_total
from gpuqueens.runs.folder.counts import CountFolder

SAMPLE_SECONDS = 10.0  # after which no further part is begun


@dataclass(frozen=True)
class CountAudit:
    n: int
    parts: int
    missing_parts: list[int]
    damaged_parts: list[str]
    foreign_parts: list[str]
    repeated_parts: list[str]
    recounted_parts: list[int]
    wrong_parts: list[int]
    wrong_total: bool  # it fails the check modulo 8
    count: int | None  # None unless all is well

    @property
    def valid(self) -> bool:
        return self.count is not None


def audit_count(folder: CountFolder, backend: Backend, clock: Clock) -> CountAudit:
    """Each call draws another sample, of one part at least."""
    job = folder.job
    with clock.phase("read") as tick:
        found = folder.stored(tick)
    recounted, wrong, began = [], [], time.monotonic()
    job.require_memory(backend)
    for part in random.sample(sorted(found.values), len(found.values)):
        with clock.phase(f"recount part {part}") as tick:
            if job.count_part(part, backend, tick) != found.values[part]:
                wrong.append(part)
        recounted.append(part)
        if time.monotonic() - began >= SAMPLE_SECONDS:
            break
    missing, total, wrong_total = [part for part in range(job.parts) if part not in found.values], None, False
    if not (missing or wrong or found.damaged or found.foreign):
        try:
            with clock.phase("check") as tick:
                total = checked_total(job.problem, sum(found.values.values()), False, tick)
        except WrongCountError:
            wrong_total = True
    files = found.damaged, found.foreign, found.repeated
    return CountAudit(job.problem.n, job.parts, missing, *files, sorted(recounted), sorted(wrong), wrong_total, total)
