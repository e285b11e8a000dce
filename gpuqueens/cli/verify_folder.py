"""`gpuqueens verify DIR`: the report on a folder of parts."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpuqueens.runs.folder.audit import Audit

_NAMED = 20


def describe(audit: Audit) -> Iterator[str]:
    manifest = audit.manifest
    facts = f"{audit.boards} of {manifest.count} boards of n = {manifest.n} in {manifest.parts} parts"
    yield f"valid: no conflicts ({facts})" if audit.valid else f"invalid: {facts}"
    for what, items, total in (
        ("missing parts (run the job again to write them)", audit.missing_parts, audit.missing),
        ("unfinished parts (run the job again to finish them)", audit.short_parts, len(audit.short_parts)),
        ("damaged parts (delete them, and run the job again)", audit.damaged_parts, len(audit.damaged_parts)),
        ("boards that are not solutions, counting from 0", audit.invalid_boards, len(audit.invalid_boards)),
    ):
        if total:
            yield f"  {what}: {_some(items, total)}"
    if audit.repeats:
        yield f"  {audit.repeats} boards are repeats, in a job of distinct boards"


def _some(items: Sequence[object], total: int) -> str:
    return ", ".join(map(str, items[:_NAMED])) + f" and {total - _NAMED} more" * (total > _NAMED)


def to_json(audit: Audit) -> dict[str, Any]:
    manifest = audit.manifest
    found = {name: value for name, value in vars(audit).items() if name != "manifest"}
    return {
        "valid": audit.valid,
        "n": manifest.n,
        "requested": manifest.count,
        "parts": manifest.parts,
        **found,
    }
