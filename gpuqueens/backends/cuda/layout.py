"""Where the parts of a restart lie in its work memory. `Board` in `kernels/board.cuh` reads them."""

from gpuqueens.method.plans import Descent


def layout(plan: Descent, in_shared: bool, warps: int = 32) -> dict[str, int]:
    """The layout members of a `Batch`. In shared memory, rows are 16 bits and the board comes first."""
    line = 2 if in_shared else 4
    words = -(-4 * plan.n // 32)
    slots = min(plan.window, plan.free) if plan.patience else 0
    sizes = {
        "at_ring": 32 * words,  # the ring, then a byte for each diagonal
        "at_taken": 4 * words,
        "at_clashed": 4 * words,
        "at_order": line * plan.order_size,
        "at_rows": line * plan.suspect_capacity,
        "at_pairs": 2 * line * slots,
        "at_marks": slots,
        "at_wins": 4 * (warps + -(-warps // 32)),
    }
    alignment = 16 if in_shared else 128
    members = {"words": words, "warps": warps}
    end = line * plan.n if in_shared else 0
    for name, size in {**sizes, "work_bytes": 0}.items():
        members[name] = end = -(-end // alignment) * alignment
        end += size
    return members
