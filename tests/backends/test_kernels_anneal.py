"""Annealing on every back end, against one swap after another in plain Python. These also run under the sanitizers."""

import dataclasses

import numpy as np
import pytest
from helpers import keys_of, planted

from gpuqueens import Problem
from gpuqueens.backends.choice import host_backend
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy.annealer import luck
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.core.ticks import watched_by
from gpuqueens.method import annealing, rng
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.method.plans import MAX_SWEEPS

MIXED = {"presets": 0.2, "blocked": 0.3, "excluded": 0.1}


def with_tight_lines(n):
    """Two tight rows and two tight columns, which the preset queen and the diagonal make tighter."""
    rows = [(row, column) for row in (0, 4) for column in range(n) if column % (n // 3)]
    columns = [(row, column) for column in (2, n - 1) for row in range(n) if row % (n // 4) != 1]
    return Problem(n, queens=[(2, 1)], blocked=rows + columns, excluded_sums=[4])


PROBLEMS = {
    **{str(n): lambda n=n: n for n in (1, 2, 5, 32, 33, 70, 300)},
    "mixed": lambda: planted(45, 1, **MIXED),
    "diagonals": lambda: planted(12, 2, excluded=0.5),
    "one row": lambda: planted(9, 3, presets=1.0, blocked=0.5),
    "tight lines": lambda: with_tight_lines(80),
    "all tight": lambda: planted(14, 4, blocked=0.9),
}


def plan_of(problem, sweeps):
    if isinstance(problem, Problem):
        return annealing.for_weights(problem.n, FreeSpace(problem), sweeps)
    return annealing.for_weights(problem, None, sweeps)


def hot(plan):
    """Here large changes are accepted too, but not all."""
    return dataclasses.replace(plan, odds=np.full(plan.sweeps, 0.8 * 2**32, np.uint32))


def endings(backend, plan, count, starts=None):
    ended = backend.annealer.anneal(plan, keys_of(count), starts)
    assert ended.columns.dtype == np.uint32
    return list(zip(*(values.tolist() for values in vars(ended).values()), strict=True))


def by_definition(problem, plan, key):
    """Counts the conflicts afresh for each move. Also returns the largest change that was accepted."""
    key, presets, blocked = np.array([key]), problem.queens.tolist(), set(map(tuple, problem.blocked.tolist()))
    rows = sorted(set(range(problem.n)) - {row for row, _ in presets})

    def conflicts(columns):
        queens = list(zip(rows, columns, strict=True))
        sums = [r + c for r, c in queens] + list({r + c for r, c in presets} | {*problem.excluded_sums.tolist()})
        others = [r - c for r, c in queens] + list({r - c for r, c in presets} | {*problem.excluded_differences})
        pairs = sum(lines.count(line) - 1 for lines in (sums, others) for line in lines) // 2
        return pairs + len(blocked.intersection(queens))

    def usable(index, column):
        row = rows[index]
        clear = all(abs(row - r) != abs(column - c) for r, c in presets) and (row, column) not in blocked
        return clear and row + column not in problem.excluded_sums and row - column not in problem.excluded_differences

    def tight_move(salt, offer):
        """The columns after it, its luck, and how much more often its reverse is offered."""
        line_bits, square_bits, third_bits = (
            int(rng.draw(salt, offer, p)[0]) for p in (rng.PICK, rng.JOIN, rng.ORIGIN)
        )
        at = (line_bits >> 32) * len(plan.tight) >> 32
        line, is_row = int(plan.tight.lines[at]), at < plan.tight.rows
        squares = [(line, column) for column in free_columns] if is_row else [(i, line) for i in range(len(rows))]
        listed = [square for square in squares if usable(*square)]
        choices = listed if square_bits & 3 else squares
        a, column = choices[(square_bits >> 32) * len(choices) >> 32]
        b, c, tried = columns.index(column), (third_bits >> 32) * len(rows) >> 32, list(columns)
        if a == b:
            return tried, np.inf, 1
        tried[a], tried[b] = tried[b], tried[a]
        if offer % 2 and c != a:
            tried[b], tried[c] = tried[c], tried[b]
        held = (a, columns[a]) if is_row else (b, column)
        forth, back = (0.75 * (square in listed) / len(listed) + 0.25 / len(rows) for square in ((a, column), held))
        return tried, line_bits % 2**32, back / forth

    free_columns = sorted(set(range(problem.n)) - {column for _, column in presets})
    columns, weight_loss, swaps, largest = [], 0, 0, 0
    for index, column in enumerate(free_columns):
        other = int(rng.below(rng.draw(key, index, rng.SHUFFLE), index + 1)[0])
        columns.append(column)
        columns[index], columns[other] = columns[other], column
    for number, (rise, odds) in enumerate(zip(plan.rises.tolist(), plan.odds.tolist(), strict=True)):
        weight_loss += rise * conflicts(columns)
        shift = 1 + int(rng.below(rng.draw(key, number, rng.SHIFT), len(rows) - 1)[0])
        for a, chance in enumerate(luck(np.arange(len(rows)), rng.draw(key, number, rng.TIE)).tolist()):
            b, tried = (a + shift) % len(rows), list(columns)
            tried[a], tried[b] = tried[b], tried[a]
            change = conflicts(tried) - conflicts(columns)
            if chance / 2**32 < (odds / 2**32) ** change:
                columns, swaps, largest = tried, swaps + 1, max(largest, change)
        for offer in range(plan.tight_offers):
            tried, chance, ratio = tight_move(rng.draw(key, number, rng.TIE), offer)
            if chance / 2**32 < ratio * (odds / 2**32) ** (conflicts(tried) - conflicts(columns)):
                columns, swaps = tried, swaps + 1
    return (columns, weight_loss, swaps, conflicts(columns)), largest


@pytest.mark.slow
@pytest.mark.usefixtures("native_built")
@pytest.mark.parametrize("count", [1, 3, 300])
def test_numpy_follows_the_definition(count):
    largest = 0
    for problem in (Problem(4), Problem(40), planted(24, 1, **MIXED), with_tight_lines(24), PROBLEMS["all tight"]()):
        for plan in (plan_of(problem, 25), hot(plan_of(problem, 25))):
            expected, change = by_definition(problem, plan, keys_of(count)[-1])
            assert endings(NumpyBackend(), plan, count)[-1] == expected
            largest = max(largest, change)
    assert largest >= 6


@pytest.mark.usefixtures("native_built")
@pytest.mark.parametrize("name", PROBLEMS)
def test_native_matches_numpy(name):
    cooled = plan_of(PROBLEMS[name](), 60)
    for plan, count in ((cooled, 1), (cooled, 40), (hot(cooled), 5)):
        expected = endings(NumpyBackend(), plan, count)
        try:
            for threads, vectors in ((1, False), (1, True), (3, True)):
                compiled().allow_avx2(vectors)
                assert endings(NativeBackend(Tuning(threads)), plan, count) == expected
        finally:
            compiled().allow_avx2(True)


@pytest.mark.slow
@pytest.mark.usefixtures("native_built")
def test_native_matches_numpy_on_a_large_board():
    """Here NumPy scores hundreds of a restart's swaps at once, and the native code reports between sweeps."""
    plan = plan_of(20_000, 20)
    assert endings(NativeBackend(Tuning(2)), plan, 2) == endings(NumpyBackend(), plan, 2)


@pytest.mark.parametrize("shared_bytes", [None, 0])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_kernel_matches_numpy(cuda, name, shared_bytes):
    cooled = plan_of(PROBLEMS[name](), 4 if name == "300" else 14)
    for plan, offers in ((cooled, 1 << 19), (cooled, 100), (hot(cooled), 1)):
        backend = cuda(shared_bytes=shared_bytes, anneal_offers=offers, order=offers)
        assert endings(backend, plan, 2) == endings(NumpyBackend(), plan, 2)


def test_tight_rows_and_columns_are_found():
    plan = plan_of(with_tight_lines(80), 1)
    rows, columns = np.split(plan.tight.lines, [plan.tight.rows])
    assert (sorted(plan.space.rows[rows]), sorted(columns), plan.tight_offers) == ([0, 4], [2, 79], 39)
    assert plan_of(Problem(80, queens=[(0, 0)]), 1).tight_offers == 0


@pytest.mark.usefixtures("native_built")
@pytest.mark.parametrize("name", ["33", "tight lines"])
def test_a_restart_goes_on_from_given_columns(cuda, name):
    plan = plan_of(PROBLEMS[name](), 8)
    first = NumpyBackend().annealer.anneal(plan, keys_of(2, seed=1))
    frozen = dataclasses.replace(plan.held(2), odds=np.zeros(2, np.uint32))
    expected = endings(NumpyBackend(), frozen, 2, first.columns)
    assert all(conflicts <= before for (*_, conflicts), before in zip(expected, first.conflicts, strict=True))
    assert expected != endings(NumpyBackend(), frozen, 2)
    for backend in (NativeBackend(Tuning(2)), cuda(), cuda(shared_bytes=0, anneal_offers=1)):
        assert endings(backend, frozen, 2, first.columns) == expected


@pytest.mark.usefixtures("native_code")
def test_a_tick_stops_a_long_restart(cuda):
    class Stopped(Exception):
        pass

    def tick(fraction):
        assert 0 <= fraction <= 1
        if fraction:
            raise Stopped

    plan = plan_of(2000, MAX_SWEEPS)
    for backend in (NumpyBackend(), host_backend(2)[0], cuda(anneal_offers=1)):
        with pytest.raises(Stopped), watched_by(tick):
            backend.annealer.anneal(plan, keys_of(2))
