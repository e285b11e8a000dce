"""What every back end must do with bands. The plans are small, so that an emulator can play them."""

import collections
import dataclasses
import functools

import numpy as np
from helpers import faulty_boards, plain_fingerprint

from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.check.validity import valid_boards
from gpuqueens.method.bands import Bands, band_keys

PLANS = {
    "one wave a round": Bands.of(2048, 4),
    "many waves, narrow words, a frame of one band": Bands.of(6001, 8, 1, wave_slots=20, most_left=64),
    "several warps, a frame of three bands": Bands.of(20_003, 8, 3, wave_slots=70),
}


def kept(placer):
    return tuple(placer.memory.fetch(array).tobytes() for array in (placer.taken, placer.free_columns))


def band_history(backend, plan, seed=1):
    """For each band: its columns, its swaps, and all that outlives it."""
    placer, history = backend.searcher.band_placer(plan), []
    for band, key in enumerate(band_keys(seed, 0, 0, plan.count)):
        columns, swaps = placer.place(band, key)
        history.append((backend.memory.fetch(columns).tolist(), swaps, kept(placer)))
    return history


@functools.cache
def numpy_history(name):
    history = band_history(NumpyBackend(), PLANS[name])
    assert valid_boards(np.concatenate([columns for columns, *_ in history])[None]).all()
    return history


def check_adoption(backend):
    name = list(PLANS)[1]
    plan, history = PLANS[name], numpy_history(name)
    placer = backend.searcher.band_placer(plan)
    for band, (columns, _, after) in enumerate(history[:-1]):
        assert not placer.can_go_on(band + 1)
        placer.adopt(band, backend.memory.from_host(np.array(columns, np.uint32)))
        assert (kept(placer), placer.can_go_on(band + 1)) == (after, True)
    columns, _ = placer.place(plan.count - 1, band_keys(1, 0, 0, plan.count)[-1])
    assert backend.memory.fetch(columns).tolist() == history[-1][0]


def check_taking_back(backend):
    """The last band sticks in its zones, in what they leave, and in its repair. No bit may remember that."""
    name = list(PLANS)[1]
    plan, history = PLANS[name], numpy_history(name)
    for limits in ({"most_left": 0, "idle_rounds": 1}, {"idle_rounds": 0}, {"most_left": 6}, {"step_budget": 2}):
        placer = backend.searcher.band_placer(dataclasses.replace(plan, last=dataclasses.replace(plan.last, **limits)))
        for band, (columns, *_) in enumerate(history[:-1]):
            placer.adopt(band, backend.memory.from_host(np.array(columns, np.uint32)))
        assert placer.place(plan.count - 1, 5) is None, limits
        assert kept(placer) == history[-2][2], limits
        assert not backend.memory.fetch(placer.crowded)[0]


def check_marks(verifier, n, height):
    boards, expected = faulty_boards(n)
    for place, (board, valid) in enumerate(zip(boards[:14], expected, strict=False)):
        marks = verifier.marks(n, place, height)
        for part in np.split(board, [1, n // 3]):
            marks.add(part)
        queens = [(row, column) for row, column in enumerate(board.tolist()) if column < n]
        lines = collections.Counter(
            line for row, column in queens for line in (column, n + row + column, 4 * n - 1 + row - column)
        )
        assert marks.sound == valid
        assert collections.Counter(marks.repeated().tolist()) == lines - collections.Counter(set(lines))
        assert len(queens) < n or marks.fingerprint == plain_fingerprint([board], place)
