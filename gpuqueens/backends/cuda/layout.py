"""Where the parts of a restart lie in its work memory. `Work` in `kernels/descent.cu` reads them."""

from gpuqueens.method.plans import Descent

_BYTE_COUNTS = 1 << 13  # up to this n, a byte for each diagonal costs a multiprocessor few blocks
_ALIGNMENT = 16


def module_of(plan: Descent) -> str:
    """The build of the kernels, which differ in their histograms and in knowing constraints."""
    if plan.space is not None:
        return "constrained"
    return "small" if plan.classic or plan.n <= _BYTE_COUNTS else "large"


def layout(plan: Descent) -> dict[str, int]:
    """The layout members of a `Batch`. The bits of the diagonals come first."""
    sizes = {
        "at_counts": 8 * (2 * plan.suspect_capacity + 8) if module_of(plan) == "large" else 32 * plan.taken_words,
        "at_suspects": 4 * plan.suspect_capacity,
        "at_words": 8 * plan.words,
    }
    members, end = {}, 4 * plan.taken_words
    for name, size in {**sizes, "work_bytes": 0}.items():
        members[name] = end = -(-end // _ALIGNMENT) * _ALIGNMENT
        end += size
    return members


def queue_bytes(plan: Descent) -> int:
    """Beside the work memory."""
    return 4 * plan.free if module_of(plan) == "large" else 0
