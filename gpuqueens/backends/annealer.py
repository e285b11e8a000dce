"""What uniform boards and estimates ask of a back end."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gpuqueens.backends.structs import Struct, per_plan
from gpuqueens.core.arrays import Array
from gpuqueens.method.annealing import Annealing

_SPACE_ARRAYS = ("free_rows", "free_columns", "taken", "blocked_starts", "blocked_columns")
_TIGHT_ARRAYS = ("tight_lines", "tight_starts", "tight_crossings")


@dataclass(frozen=True)
class Annealed:
    """How each annealed restart of a batch ended. The arrays are on the host."""

    columns: Array  # (restarts, free rows) uint32
    weight_loss: Array  # minus the log weight, in fixed point: the weight is exp(-weight_loss / annealing.UNIT)
    swaps: Array
    conflicts: Array


class Annealer(Protocol):
    def prepare(self) -> None:
        """Compiles what annealing needs."""

    def restart_bytes(self, plan: Annealing) -> int: ...

    def spare_batch(self, plan: Annealing) -> int:
        """How many restarts take hardly longer than one."""

    def best_batch(self, plan: Annealing) -> int:
        """The size of batch beyond which a larger one is no faster."""

    def anneal(self, plan: Annealing, keys: Array, starts: Array | None = None) -> Annealed:
        """Runs a restart for each key to its end. Restart i begins from starts[i], or else a random permutation."""


def restart_words(plan: Annealing) -> int:
    """The size, in 32-bit words, of a restart's memory in `kernels/anneal.h`."""
    holders = plan.n if plan.tight_offers else 0
    return plan.free + holders + plan.n + (0 if plan.space is None else -(-plan.free // 4))


@per_plan
def annealing_struct(plan: Annealing) -> Struct:
    struct = {name: getattr(plan, name) for name in ("rises", "odds", "sweeps", "n", "free")} | _tight_members(plan)
    struct["words"], space = restart_words(plan), plan.space
    if space is None:
        return struct | dict.fromkeys(_SPACE_ARRAYS)
    rows = space.blocked >> np.uint64(32)
    free = np.isin(rows, space.rows)
    starts = np.searchsorted(rows[free], np.append(space.rows, plan.n).astype(np.uint64)).astype(np.uint32)
    arrays = (space.rows, space.columns, space.taken, starts, space.blocked[free].astype(np.uint32))
    return struct | dict(zip(_SPACE_ARRAYS, arrays, strict=True))


def _tight_members(plan: Annealing) -> Struct:
    tight = plan.tight
    if not tight:
        return {"tight_offers": 0, "tight_rows": 0, "tight_count": 0} | dict.fromkeys(_TIGHT_ARRAYS)
    numbers = {"tight_offers": plan.tight_offers, "tight_rows": tight.rows, "tight_count": len(tight)}
    return numbers | dict(zip(_TIGHT_ARRAYS, (tight.lines, tight.starts, tight.crossings), strict=True))
