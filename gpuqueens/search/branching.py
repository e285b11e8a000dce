"""The complete search as an engine: it looks for each wanted board with that board's own key."""

import numpy as np

from gpuqueens.backends.protocol import Brancher
from gpuqueens.core.arrays import Array, Boards, slices
from gpuqueens.core.outcome import Stop
from gpuqueens.exact.complete import Exploration, stacks_that_fit
from gpuqueens.method import rng
from gpuqueens.method.branching import Tables

GLANCE_ROUNDS = 11  # about a thousand steps


class BranchRunner:
    """Runs the complete searches of one `Wanted`. Both calls return places and their boards."""

    def __init__(self, tables: Tables, brancher: Brancher, seed: int, numbers: Array) -> None:
        self._tables, self._brancher = tables, brancher
        self._keys = rng.restart_keys(seed, numbers, np.array([-1]))
        self._weights: dict[int, Array] = {}
        self._searches: dict[int, Exploration] = {}

    def glance(self, places: Array) -> tuple[Array, Boards]:
        """A short search in one stack for each board, all at once. The long one starts from its weights."""
        found = []
        for part in slices(len(places), stacks_that_fit(self._tables, 1 << 14)):
            group = places[part]
            search, solved = Exploration(self._tables, self._brancher, self._keys[group]), 0
            while not search.finished and search.rounds < GLANCE_ROUNDS:
                findings = search.play(1, first_only=True)
                found.append((group[findings.searches], findings.solutions))
                solved += findings.total
            unfinished = search.unfinished()
            if solved + len(unfinished) < len(group):
                raise self._exhausted()
            self._weights |= zip(group[unfinished].tolist(), search.weights[unfinished, None], strict=True)
        return self._boards(found)

    def explore(self, rounds: int, places: Array) -> tuple[Array, Boards]:
        """Goes on with each board's search, on many stacks, until it has had so many rounds."""
        found, going = [], {}
        for place in places.tolist():
            search = self._searches.pop(place, None) or Exploration(
                self._tables,
                self._brancher,
                self._keys[place, None],
                spare=stacks_that_fit(self._tables) - 1,
                weights=self._weights[place],
            )
            while search.rounds < rounds:
                if (findings := search.play(1)).total:
                    found.append((np.array([place]), findings.solutions[:1]))
                    break
                if search.finished:
                    raise self._exhausted()
            else:
                going[place] = search
        self._searches = going
        return self._boards(found)

    def _boards(self, found: list[tuple[Array, Array]]) -> tuple[Array, Boards]:
        none = np.empty(0, np.intp), np.empty((0, self._tables.words), np.uint64)
        places, solutions = map(np.concatenate, zip(none, *found, strict=True))
        return places, self._tables.boards(solutions)

    def _exhausted(self) -> Stop:
        reason = f"an exhaustive search of the {self._tables.rows} free rows found no board"
        return Stop("impossible", reason, "exhaustive")
