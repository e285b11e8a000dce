"""What a search returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuqueens.core.outcome import Status
from gpuqueens.core.problem import Problem

_MOST_FETCHED = 1 << 20  # queens copied from a GPU, unasked, to draw a picture


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The outcome of `solve`. It is true only if it is solved. In Jupyter it displays as a picture.

    Attributes:
        status: "solved"; "impossible", which is proven; or "gave_up" at a limit.
        board: `board[row]` is the queen's column, 0-based and verified; uint32, or uint64 from n = 2**32 on.
            None unless solved.
        problem: what was asked; `n` is its size.
        seed: give it again for the same board.
        backend: "cuda", "native" or "numpy".
        restarts: attempts that failed before the one that won, or before the search ended.
        swaps: swaps or moves that the winning attempt made.
        seconds: time by phase: compile, search, copy, verify and write.
        engine: what answered: "search", "complete" or "cp-sat"; for uniform boards "listing" or "annealing";
            for a proof "inspection" or "exhaustive".
        sweeps: how long the run chose to mix an annealed board. None for other boards.
        reason: why there is no board, in words.
        fewest_conflicts: the closest that a constrained search came, if it gave up.
        fallback: why `backend="auto"` passed over CUDA, and over the native code if it did.
        fingerprint: 16 hex digits that the verifier computes from the board, to compare runs by. None unless solved.
    """

    status: Status
    board: Any
    problem: Problem
    seed: int
    backend: str
    restarts: int
    swaps: int
    seconds: dict[str, float]
    engine: str
    sweeps: int | None
    reason: str | None
    fewest_conflicts: int | None
    fallback: str | None
    fingerprint: str | None

    @property
    def n(self) -> int:
        return self.problem.n

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __repr__(self) -> str:
        if self.board is None:
            detail = f"reason={self.reason!r}"
        else:  # CuPy would download all of an array to print its two ends
            detail = f"board={self.board!r}" if isinstance(self.board, np.ndarray) else "board=<on the GPU>"
        return f"Result(status={self.status!r}, n={self.n}, seed={self.seed}, backend={self.backend!r}, {detail})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        if self.board is None or (self.n > _MOST_FETCHED and not isinstance(self.board, np.ndarray)):
            return {}
        from gpuqueens.picture import show

        return show(self)._repr_mimebundle_()
