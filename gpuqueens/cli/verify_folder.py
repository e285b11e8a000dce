"""`gpuqueens verify DIR`: checks a folder of boards."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from gpuqueens.backends.choice import choose_verifier
from gpuqueens.check import fingerprint
from gpuqueens.cli.constraints import read_problem
from gpuqueens.cli.invocation import print_json
from gpuqueens.cli.progress import Progress
from gpuqueens.runs.folder.audit import Audit, audit_boards
from gpuqueens.runs.folder.manifest import Manifest
from gpuqueens.runs.folder.parts import Folder

_NAMED = 20


def verify_boards(
    path: str, backend: str, device: int | None, threads: int | None, as_json: bool, stated: dict[str, Any]
) -> int:
    manifest = Manifest.read(Folder(path))
    asked = read_problem(manifest.n, **stated)
    verifier = choose_verifier(backend, device, threads, manifest.n, manifest.count)
    with Progress() as progress:
        found = audit_boards(Folder(path), manifest, asked, verifier, lambda fraction: progress("verify", fraction))
    if as_json:
        print_json(_to_json(found))
    else:
        click.echo("\n".join(_describe(found)))
    return 0 if found.valid else 1


def _describe(audit: Audit) -> Iterator[str]:
    manifest = audit.manifest
    facts = f"{audit.boards} of {manifest.count} boards of n = {manifest.n} in {manifest.parts} parts"
    yield f"valid: no conflicts ({facts})" if audit.valid else f"invalid: {facts}"
    unless = ", unless it found that there are no more" * manifest.distinct
    for what, items, total in (
        (f"missing parts (run the job again to write them{unless})", audit.missing_parts, audit.missing),
        (f"unfinished parts (run the job again to finish them{unless})", audit.short_parts, len(audit.short_parts)),
        ("damaged parts (run the job again to make them anew)", audit.damaged_parts, len(audit.damaged_parts)),
        ("boards that are not solutions, counting from 0", audit.invalid_boards, len(audit.invalid_boards)),
    ):
        if total:
            yield f"  {what}: {first_few(items, total)}"
    if audit.repeats:
        yield f"  {audit.repeats} boards are repeats, in a job of distinct boards"


def first_few(items: Sequence[object], total: int) -> str:
    return ", ".join(map(str, items[:_NAMED])) + f" and {total - _NAMED} more" * (total > _NAMED)


def _to_json(audit: Audit) -> dict[str, Any]:
    manifest = audit.manifest
    found = {name: value for name, value in vars(audit).items() if name != "manifest"}
    return {
        "valid": audit.valid,
        "n": manifest.n,
        "requested": manifest.count,
        "parts": manifest.parts,
        **found,
        "fingerprint": fingerprint.spelt(audit.fingerprint) if audit.boards > len(audit.invalid_boards) else None,
    }
