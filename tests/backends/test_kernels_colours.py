"""The count of each split, against the boards that backtracking lists. These also run under the sanitizers."""

import dataclasses
import functools
import time

import numpy as np
import pytest
from helpers import list_solutions, planted

from gpuqueens import Problem
from gpuqueens.backends.choice import host_backend
from gpuqueens.backends.native.backend import NativeBackend
from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.backends.numpy import colours as numpy_colours
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.structs import splits_struct
from gpuqueens.core.ticks import tick, watched_by
from gpuqueens.exact.parts import CountPlan, plan_count
from gpuqueens.method import tree
from gpuqueens.method.colours import Colouring


def with_free_rows(n, free):
    queens = planted(n, 1, presets=1).queens
    return Problem(n, queens=np.random.default_rng(n).permutation(queens)[free:])


PROBLEMS = {
    **{f"plain {n}": lambda n=n: Problem(n) for n in (2, 3, 4, 5, 8, 9, 12, 13)},
    "blocked": lambda: planted(11, 1, blocked=0.2),
    "excluded": lambda: planted(12, 2, excluded=0.2),
    "32 columns": lambda: with_free_rows(32, 13),
    "31 columns": lambda: with_free_rows(31, 14),
    "no free row": lambda: with_free_rows(9, 0),
    "mirror image": lambda: Problem(11, queens=[(2, 5)], blocked=[(4, 1), (4, 9)]),
}


@functools.cache
def case(name):
    """All splits of a problem, and their solutions."""
    problem = PROBLEMS[name]()
    colouring, rows = Colouring(tree.usable_squares(problem)), np.arange(problem.n)
    whites = colouring.whites(np.arange(colouring.count))
    free, expected = np.bitwise_or.reduce(whites), dict.fromkeys(whites.tolist(), 0)
    for boards in list_solutions(problem, False, NumpyBackend()):
        for white in (((rows + boards) % 2 == 0) @ (1 << rows) & free).tolist():
            expected[white] += 1
    assert problem.n < 4 or any(expected.values())
    return colouring.splits(whites), np.array(list(expected.values()))


def busiest(name, count):
    """Some splits with many solutions, and the first and last, in which one colour has the fewest rows."""
    splits, expected = case(name)
    some = np.unique([0, len(splits) - 1, *np.argsort(expected)[-count:]])
    return splits[some], expected[some]


def joined(counter, splits):
    fractions = [0]
    with watched_by(fractions.append):
        counts = counter.join(splits)
    assert counts.dtype == np.uint64
    assert fractions == sorted(fractions)
    assert fractions[-1] <= 1
    return counts.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_numpy_joins_each_split(name, monkeypatch):
    splits, expected = case(name)
    assert joined(NumpyBackend().counter, splits) == expected.tolist()
    monkeypatch.setattr(numpy_colours, "_CHUNK", 50)
    monkeypatch.setattr(numpy_colours, "_ENTRIES", 100)
    splits, expected = busiest(name, 20)
    assert joined(NumpyBackend().counter, splits) == expected.tolist()


@pytest.fixture(params=[True, False], ids=["best", "portable"])
def native(request, native_built):
    compiled().allow_avx2(request.param)
    yield NativeBackend(Tuning(3))
    compiled().allow_avx2(True)


@pytest.mark.parametrize("name", PROBLEMS)
def test_native_joins_each_split(native, name):
    splits, expected = case(name)
    assert joined(native.counter, splits) == expected.tolist()
    splits, expected = busiest(name, 20)
    for depth in (1, 3, 4):
        counts = compiled().join_splits(splits_struct(splits, depth), vars(native.tuning), tick)
        assert counts.tolist() == expected.tolist()


def test_native_stacks_that_fill_up(native):
    """Only a larger board has more nodes in a row than one pass takes."""
    splits = Colouring(np.ones((20, 20), bool)).splits(np.array([0x003FF, 0x33333, 0x0F0F3, 0x3FFF0], np.uint32))
    expected = joined(NumpyBackend().counter, splits)
    assert joined(native.counter, splits) == expected
    assert max(expected) > 10**5


TUNINGS = {
    "default": {},
    "parked": {"join_warps": 2, "join_depth": 1, "join_steps": 3, "join_bytes": 0},
    "one warp": {"join_warps": 1, "join_depth": 0, "join_bytes": 1 << 14},
    "deep prefixes": {"join_warps": 4, "join_depth": 3, "join_steps": 20},
}


def gpu_counter(cuda, tuning):
    counter = cuda().counter
    counter.tuning = dataclasses.replace(counter.tuning, **tuning)
    return counter


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("name", ["plain 2", "plain 5", "plain 12", "plain 13", "32 columns", "mirror image"])
def test_gpu_joins_each_split(cuda, name, tuning):
    splits, expected = busiest(name, 4)
    assert joined(gpu_counter(cuda, TUNINGS[tuning]), splits) == expected.tolist()


def test_gpu_backtracks_in_parts(cuda):
    problem = planted(12, 1, blocked=0.3)
    job, expected = (
        CountPlan(problem, "backtracking", 2),
        sum(map(len, list_solutions(problem, False, NumpyBackend()))),
    )
    assert sum(job.count_part(part, cuda(bursts=3)) for part in range(2)) == expected > 0


@pytest.mark.slow
@pytest.mark.parametrize("n", [26, 32])
@pytest.mark.parametrize("kind", ["numpy", "host", "gpu"])
def test_a_part_of_a_huge_count_reports_and_stops(cuda, kind, n):
    """One split of n = 32 is minutes of work."""
    backend = {"numpy": NumpyBackend, "host": lambda: host_backend(2)[0], "gpu": cuda}[kind]()
    if kind == "gpu":
        backend.counter.tuning = dataclasses.replace(backend.tuning, join_warps=1, join_steps=200)
    fractions, began = [], time.monotonic()

    def watch(fraction):
        fractions.append(fraction)
        if fraction > 0 or time.monotonic() > began + 60:
            raise TimeoutError

    with pytest.raises(TimeoutError), watched_by(watch):
        plan_count(Problem(n)).count_part(0, backend)
    assert 0 < fractions[-1] < 0.01
