"""What the engines work on for one problem. Each is made when it is first needed, and serves every board."""

from functools import cached_property

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.errors import InputError
from gpuqueens.exact.inspection import inspected, with_forced_queens
from gpuqueens.method import plans
from gpuqueens.method.branching import MAX_COMPLETE_ROWS, Tables
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.search.spec import BoardSpec
from gpuqueens.search.tight import TightLines


class Prepared:
    """Any of these may raise Stop, if it shows the problem to be impossible."""

    def __init__(self, spec: BoardSpec, backend: Backend) -> None:
        self._spec, self._backend = spec, backend

    @cached_property
    def stated(self) -> FreeSpace:
        return inspected(self._spec.problem)

    @cached_property
    def space(self) -> FreeSpace:
        return with_forced_queens(self.stated)

    @cached_property
    def first_plan(self) -> plans.Descent:
        """To look for forced queens on a large, loose board takes longer than to solve it, so that waits."""
        space = self.stated
        loose = len(space.rows) > max(1 << 12, 2 * len(space.blocked))
        return plans.descent(space.n, self._spec.start, space) if loose else self.descent

    @cached_property
    def descent(self) -> plans.Descent:
        return plans.descent(self.space.n, self._spec.start, self.space)

    @cached_property
    def weighted(self) -> plans.Weighted | None:
        return plans.weighted(self.space) if plans.suits_weighted(self.space) else None

    @cached_property
    def tight(self) -> TightLines | None:
        return TightLines(self.space, self._backend) or None

    @cached_property
    def tables(self) -> Tables | None:
        if (rows := len(self.space.rows)) > MAX_COMPLETE_ROWS and self._spec.engine == "complete":
            raise InputError(
                f"the complete search takes up to {MAX_COMPLETE_ROWS} free rows, and this problem has {rows}"
            )
        return Tables(self.space) if rows <= MAX_COMPLETE_ROWS and self._spec.engine in ("auto", "complete") else None
