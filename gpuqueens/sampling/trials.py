"""Chooses the sweeps and the temperature for a problem's boards, by trial restarts that are not counted.

Half of a trial's restarts cool as counted ones do. The other half begin at boards of the default search, which has
biases of its own, so that a class of solutions that cooling never reaches still shows. All are then held at the last
temperature for the rest of the sweeps, and looked at several times.

The trials have a seed of their own. So the choice depends on the problem and the least sweeps alone: every worker,
shard and resumed run makes the same one, and no seed can pass the test by luck where another fails it.
"""

from dataclasses import dataclass

import numpy as np

from gpuqueens.backends.protocol import Backend
from gpuqueens.core.arrays import Array
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.method import annealing, rng
from gpuqueens.method.annealing import Annealing
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import MAX_SWEEPS
from gpuqueens.sampling.batches import Batches
from gpuqueens.sampling.mixing import Correlation, correlations
from gpuqueens.search import stream
from gpuqueens.search.search import Search
from gpuqueens.search.spec import MAX_BOARDS, BoardSpec

# If the correlation falls off exponentially, this mean over all pairs of looks leaves e^-7 of it after the hold.
MOST_CORRELATION = 0.2

_SEED = 0
_RESTARTS, _LOOKS = 16, 16  # restarts of each half, and looks at each restart
# With fewer solutions among the looks, the test would say little about solutions, and most restarts would fail.
_LEAST_SOLVED = 0.25
# The sweeps may grow by this factor, or further while a restart costs no more than scoring this many swaps.
_GROWTH, _MOST_COST = 8, 1 << 26
_TIGHT_OFFER_COST = 8  # in swaps scored


@dataclass(frozen=True)
class Schedule:
    """The arguments of `annealing.for_boards`."""

    sweeps: int
    colder: int = 0


@dataclass(frozen=True)
class Trial:
    correlations: list[Correlation]
    solved: float  # the share of looks with no conflict, in the restarts that began at solutions

    @property
    def worst(self) -> float:
        return max(each.value for each in self.correlations)


def mixing_schedule(space: FreeSpace, least_sweeps: int, backend: Backend, clock: Clock, batch: int | None) -> Schedule:
    """The first schedule whose restarts forget where they stood. Raises Stop if there is none within the limit."""
    sweeps, colder = least_sweeps, 0
    try:
        trials = Trials(space, backend, clock, batch)
        while True:
            with clock.phase("search"):
                plan = annealing.for_boards(space.n, space, sweeps, colder)
            trial, most = trials.run(plan), _most_sweeps(plan, least_sweeps)
            if trial.solved < _LEAST_SOLVED and plan.odds[-1] > 0:
                colder += 1
            elif trial.worst <= MOST_CORRELATION:
                return Schedule(sweeps, colder)
            elif sweeps < most:
                sweeps = min(most, sweeps * (2 if trial.worst < 0.4 else 4 if trial.worst < 0.8 else 8))
            else:
                break
    except Stop as stop:
        raise Stop(stop.status, f"{stop.reason} (it was still measuring how well the problem mixes)") from None
    slow = next(each for each in trial.correlations if each.value > MOST_CORRELATION)
    remedy = "give more with --sweeps, or leave" if sweeps < MAX_SWEEPS else "leave"
    raise Stop(
        "gave_up",
        f"the problem mixes too slowly for uniform boards; with {sweeps} sweeps, trial restarts do not forget "
        f"{slow.of}: its correlation is {slow.value:.2f}, and the limit is {MOST_CORRELATION}; "
        f"{remedy} out --uniform",
    )


def _most_sweeps(plan: Annealing, least_sweeps: int) -> int:
    affordable = _MOST_COST // (plan.free + _TIGHT_OFFER_COST * plan.tight_offers)
    return min(MAX_SWEEPS, max(_GROWTH * least_sweeps, affordable))


class Trials:
    def __init__(self, space: FreeSpace, backend: Backend, clock: Clock, batch: int | None = None) -> None:
        self._space, self._clock, self._batches = space, clock, Batches(backend, clock, batch)
        search = Search(BoardSpec(space.problem, _SEED, batch=batch), backend, clock)
        pieces = stream.delivered(search, [range(_RESTARTS)], _RESTARTS)
        self._searched = np.concatenate([piece.boards.take(space.rows, axis=1) for piece in pieces])

    def run(self, plan: Annealing) -> Trial:
        numbers = MAX_BOARDS + np.arange(2 * _RESTARTS)  # which no counted board has
        first_keys, *later_keys = rng.restart_keys(_SEED, numbers, np.arange(1 + _LOOKS)[:, None])
        cooling = plan.cooling()
        cooled, _ = self._ends(cooling, first_keys[:_RESTARTS], None)
        warmed, _ = self._ends(plan.held(cooling.sweeps), first_keys[_RESTARTS:], self._searched)
        columns, step = np.concatenate([cooled, warmed]), plan.held(max(1, (plan.sweeps - cooling.sweeps) // _LOOKS))

        among_free = np.zeros(plan.n, np.min_scalar_type(plan.free))
        among_free[self._space.columns] = np.arange(plan.free)
        looks, conflicts = np.empty((_LOOKS, *columns.shape), among_free.dtype), np.empty((_LOOKS, len(columns)), int)
        for look, keys in enumerate(later_keys):
            columns, conflicts[look] = self._ends(step, keys, columns)
            looks[look] = among_free.take(columns)
        with self._clock.phase("search"):
            found = correlations(self._space, looks, conflicts)
        return Trial(found, float((conflicts[:, _RESTARTS:] == 0).mean()))

    def _ends(self, plan: Annealing, keys: Array, starts: Array | None) -> tuple[Array, Array]:
        """The columns and the conflicts that these restarts end with."""
        with self._clock.phase("search"):
            ended = self._batches.run(plan, keys, starts)
        self._clock.reset_stall()  # trials end by themselves, however slow the back end is
        return ended.columns, ended.conflicts
