"""Where the parts of a restart lie in its work memory. `Work` in `kernels/descent.cu` reads them."""

from gpuqueens.method.plans import Descent

_BYTE_COUNTS = 1 << 13  # up to this n, a byte for each diagonal barely reduces the blocks that run at once
_ALIGNMENT = 16


def module_of(plan: Descent) -> str:
    """Chooses the build of the kernels. The builds differ in their histograms, and in whether they have constraints."""
    if plan.space is not None:
        return "constrained"
    return "small" if plan.classic or plan.n <= _BYTE_COUNTS else "large"


def layout(plan: Descent) -> dict[str, int]:
    """The byte offsets of the arrays in a restart's work memory, which `Work` in `kernels/descent.cu` reads.

    The bits of the diagonals come first, at offset 0.
    """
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
    """The memory that a restart's queue needs in addition to its work memory."""
    return 4 * plan.free if module_of(plan) == "large" else 0
