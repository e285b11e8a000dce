"""`gpuqueens verify DIR` on the folder of a count."""

from collections.abc import Iterator
from typing import Any

import click

from gpuqueens.backends.choice import choose_backend
from gpuqueens.cli.constraints import read_problem
from gpuqueens.cli.invocation import print_json
from gpuqueens.cli.progress import Progress
from gpuqueens.cli.verify_folder import first_few
from gpuqueens.core.clock import Clock
from gpuqueens.core.errors import InputError
from gpuqueens.core.problem import is_plain
from gpuqueens.runs.folder.count_audit import CountAudit, audit_count
from gpuqueens.runs.folder.counts import CountFolder
from gpuqueens.runs.folder.parts import problem_checksum


def verify_count(
    path: str, backend: str, device: int | None, threads: int | None, as_json: bool, stated: dict[str, Any]
) -> int:
    folder = CountFolder.read(path)
    asked = read_problem(folder.job.problem.n, **stated)
    if not is_plain(asked) and problem_checksum(asked) != problem_checksum(folder.job.problem):
        raise InputError(f"{path} holds the count of other constraints; leave them out to check it against its own")
    with Progress() as progress:
        audit = audit_count(folder, choose_backend(backend, device, threads)[0], Clock(observer=progress))
    if as_json:
        print_json({"valid": audit.valid, **vars(audit)})
    else:
        click.echo("\n".join(_describe(audit)))
    return 0 if audit.valid else 1


def _describe(audit: CountAudit) -> Iterator[str]:
    there = audit.parts - len(audit.missing_parts)
    facts = f"{there} of {audit.parts} parts of a count of n = {audit.n}, {len(audit.recounted_parts)} counted again"
    yield f"valid: {audit.count} solutions ({facts})" if audit.valid else f"invalid: {facts}"
    for what, items in (
        ("missing parts (run the job again to count them)", audit.missing_parts),
        ("damaged files (run the job again to replace them)", audit.damaged_parts),
        ("files of another job or part (move them away)", audit.foreign_parts),
        ("files that differ on one part (delete them, and run the job again)", audit.repeated_parts),
        ("parts that count differently here (try another back end, and delete those at fault)", audit.wrong_parts),
    ):
        if items:
            yield f"  {what}: {first_few(items, len(items))}"
    if audit.wrong_total:
        yield "  the total fails the check modulo 8, so some part is wrong; each verify counts another sample again"
