"""Converts plans to the structs of `kernels/*.h`, which the native code and the CUDA kernels both take.

In Python a struct is a dict of its members: numbers, contiguous arrays on the host, and None for a null pointer.
"""

import functools
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.method.plans import Descent, Plan, Weighted

if TYPE_CHECKING:
    from gpuqueens.method.annealing import Annealing
    from gpuqueens.method.bands import Bands
    from gpuqueens.method.colours import Splits
    from gpuqueens.method.tree import Prefixes

Struct = dict[str, Any]
AnyPlan = TypeVar("AnyPlan")
Value = TypeVar("Value")

_DESCENT_NUMBERS = ["n", "free", "words", "word_width", "wave_slots", "idle_rounds", "most_left", "classic"]
_DESCENT_NUMBERS += ["stages", "partners", "idle_steps", "step_budget", "suspect_capacity", "taken_words"]
_DESCENT_ARRAYS = ("preset_board", "preset_taken", "free_rows", "word_firsts", "word_columns", "blocked")
_SPACE_ARRAYS = ("free_rows", "free_columns", "taken", "blocked_starts", "blocked_columns")
_TIGHT_ARRAYS = ("tight_lines", "tight_starts", "tight_crossings")


def per_plan(make: Callable[[AnyPlan], Value]) -> Callable[[AnyPlan], Value]:
    """A decorator that caches each result for as long as its plan lives."""
    made: weakref.WeakKeyDictionary[AnyPlan, Value] = weakref.WeakKeyDictionary()

    @functools.wraps(make)
    def cached(plan: AnyPlan) -> Value:
        if plan not in made:
            made[plan] = make(plan)
        return made[plan]

    return cached


@per_plan
def plan_struct(plan: Plan) -> Struct:
    return _weighted(plan) if isinstance(plan, Weighted) else _descent(plan)


def bands_struct(plan: "Bands") -> Struct:
    """The `Bands` struct, without the arrays that change as the bands are placed."""
    numbers = {name: getattr(plan, name) for name in ("n", "wide_words", "first_difference", "count", "zones")}
    arrays = {"zone_words": plan.zone_words.astype(np.uint64), "shares": plan.shares}
    return {"plan": plan_struct(plan.last), **numbers, **arrays}


def forest_struct(prefixes: "Prefixes") -> Struct:
    forest = prefixes.forest
    arrays = {"allowed": forest.allowed, "weights": forest.weights, "prefixes": prefixes.nodes}
    numbers = {"count": len(prefixes), "depth": prefixes.depth, "rows": forest.rows}
    return {name: _words(array) for name, array in arrays.items()} | numbers


def splits_struct(splits: "Splits", depth: int) -> Struct:
    numbers = {"count": len(splits), "free": splits.free, "sets": splits.ranks.shape[1], "depth": depth}
    return {name: _words(array) for name, array in vars(splits).items()} | numbers


def restart_words(plan: "Annealing") -> int:
    """The size, in 32-bit words, of a restart's memory in `kernels/anneal.h`."""
    holders = plan.n if plan.tight_offers else 0
    return plan.free + holders + plan.n + (0 if plan.space is None else -(-plan.free // 4))


@per_plan
def annealing_struct(plan: "Annealing") -> Struct:
    struct = {name: getattr(plan, name) for name in ("rises", "odds", "sweeps", "n", "free")} | _tight_members(plan)
    struct["words"], space = restart_words(plan), plan.space
    if space is None:
        return struct | dict.fromkeys(_SPACE_ARRAYS)
    rows = space.blocked >> np.uint64(32)
    free = np.isin(rows, space.rows)
    starts = np.searchsorted(rows[free], np.append(space.rows, plan.n).astype(np.uint64)).astype(np.uint32)
    arrays = (space.rows, space.columns, space.taken, starts, space.blocked[free].astype(np.uint32))
    return struct | dict(zip(_SPACE_ARRAYS, arrays, strict=True))


def _tight_members(plan: "Annealing") -> Struct:
    tight = plan.tight
    if not tight:
        return {"tight_offers": 0, "tight_rows": 0, "tight_count": 0} | dict.fromkeys(_TIGHT_ARRAYS)
    numbers = {"tight_offers": plan.tight_offers, "tight_rows": tight.rows, "tight_count": len(tight)}
    return numbers | dict(zip(_TIGHT_ARRAYS, (tight.lines, tight.starts, tight.crossings), strict=True))


def _descent(plan: Descent) -> Struct:
    struct, space = {name: getattr(plan, name) for name in _DESCENT_NUMBERS}, plan.space
    if space is None:
        return struct | dict.fromkeys(_DESCENT_ARRAYS) | {"blocked_count": 0}
    arrays = (space.board, space.taken_bits, space.rows, *space.words, space.blocked)
    return struct | dict(zip(_DESCENT_ARRAYS, arrays, strict=True)) | {"blocked_count": len(space.blocked)}


def _weighted(plan: Weighted) -> Struct:
    squares = plan.space.squares
    rows = np.repeat(np.arange(plan.free), np.diff(squares.starts))
    return {
        "starts": _words(squares.starts),
        "squares": _words(np.column_stack([*squares.lines, rows])),
        "line_count": squares.line_count,
        **{name: getattr(plan, name) for name in ("free", "step_budget", "decay_period", "rows_per_step")},
    }


def _words(array: Array) -> Array:
    return np.ascontiguousarray(array, np.uint32)
