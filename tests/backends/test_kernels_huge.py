"""Indices past 32 bits: a few threads of a huge team, at the far end of boards whose memory is only mapped."""

import dataclasses

import numpy as np
import pytest

from gpuqueens.backends.cuda.layout import layout
from gpuqueens.backends.structs import plan_struct
from gpuqueens.core.arrays import MAX_N
from gpuqueens.method import plans, rng
from gpuqueens.method.plans import PLACED, REPAIRING

pytestmark = pytest.mark.slow

KEY = np.array([9], np.uint64)


@pytest.mark.parametrize("n", [2**31 + 1000, MAX_N])
def test_a_round_and_the_repair_after_it(huge_cuda, n):
    backend, live = huge_cuda, 64
    plan = dataclasses.replace(plans.descent(n), idle_rounds=1)
    restarts = backend.searcher.start(plan, KEY)
    batch, state = restarts.batch, restarts.batch["states"].memory.view(backend.device.load("large").dtype("State"))
    board, work = batch["boards"].memory[0], batch["work"].memory[0]
    slots = work[batch["at_slots"] :].view(np.uint32)[: 6 * plan.words].reshape(2, 3, -1)
    rows = [n - 1 - 1000 * slot if slot % 3 else 1000 * slot for slot in range(live)]
    columns = [37 * slot if slot < 32 else n - 1 - 37 * (63 - slot) for slot in range(live)]
    slots[0, :, :live] = np.array(columns) - np.arange(live) % 32, 1 << np.arange(live) % 32, rows
    turn = int(rng.below(rng.draw(KEY, 0, rng.TURN), live)[0])
    pairs = [(rows[(slot + turn) % live], column) for slot, column in enumerate(columns)]

    def diagonals(row, column):
        return row + column, 3 * n - 1 + column - row

    def taken(at):
        return work[at // 8] >> at % 8 & 1

    assert max(diagonals(*pair)[0] for pair in pairs) > 2**31
    winners, losers = pairs[:-4], pairs[-4:]
    busy = [diagonals(*pair)[slot % 2] for slot, pair in enumerate(losers)]
    for at in busy:
        work[at // 8] |= 1 << at % 8
    state[...] = (plans.PLACING, 0, live, live, 0, 0, 0, plans.UNKNOWN, 0, 0)
    backend.device.queue(restarts.wide_round(live))
    assert (state["waiting"], state["live"]) == (4, 4)
    assert [int(board[row]) for row, _ in winners] == [column for _, column in winners]
    assert all(taken(at) for pair in winners for at in diagonals(*pair))
    assert slots[1, 2, :4].tolist() == [row for row, _ in losers]

    state["idle"] = 1
    backend.device.launch("large", "finish_placing", 1, 32, batch=batch, budget=1)
    assert state["phase"] == PLACED
    backend.device.launch("large", "repair_boards", 1, 32, batch=batch, budget=1)
    assert [int(board[row]) for row, _ in losers] == [column for _, column in losers]
    assert (state["phase"], state["conflicts"]) == (REPAIRING, 4)
    crowded = work[batch["at_counts"] :].view(np.uint64)
    assert crowded[:5].tolist() == [4, *busy]
    origin = int(rng.below(rng.draw(KEY, 0, rng.ORIGIN), n)[0])
    board[origin] = n - 12345  # the one partner with a queen, and so the one swap that helps
    for at in diagonals(origin, n - 12345):
        work[at // 8] |= 1 << at % 8
    backend.device.launch("large", "repair_boards", 1, 32, batch=batch, budget=1)
    assert (state["swaps"], state["conflicts"], crowded[0]) == (1, 3, 3)
    assert (board[losers[0][0]], board[origin]) == (n - 12345, losers[0][1])
    assert [taken(at) for at in diagonals(*losers[0])] == [1, 0]


def test_loops_over_rows_end_after_the_last(huge_cuda):
    """A team of 2^32 - 32 threads, of which one warp runs. It strides to the last rows, then past 2^32."""
    device, n = huge_cuda.device, MAX_N
    team, ends = {"blocks": 2**27 - 1}, np.r_[0:32, n - 31 : n]
    source, into, zero = device.empty((1, n)), device.empty((1, n)), device.zeros(1)
    source.memory[0, ends] = expected = np.r_[0:64:2, n - 93 : n : 3]

    def copies(module, kernel, **values):
        into.memory[0, ends] = 0
        device.launch(module, kernel, 1, 32, **team, **values)
        return into.memory[0, ends].tolist() == expected.tolist()

    plan, members = plans.descent(n), layout(plans.descent(n), False)
    presets = {name: device.empty(2**29 + 2) for name in ("preset_taken", "free_rows", "word_firsts", "word_columns")}
    batch = {
        "plan": plan_struct(plan) | presets | {"preset_board": source},
        "keys": device.upload(KEY, np.uint64),
        "states": device.empty((1, 10)),
        "frozen": None,
        "boards": into,
        "work": device.empty(members["work_bytes"], np.uint8),
        **members,
    }
    assert copies("constrained", "deal_boards", batch=batch)
    assert copies("large", "collect_boards", into=into, slots=zero, places=zero, n=n, **{"from": source})
    assert copies("weighted", "preset_boards", into=into, preset=source, places=zero, n=n)
    marks, faults = device.empty(-(-5 * n // 32)), device.zeros(1)
    device.launch("verify", "mark_lines", 1, 32, boards=source, n=n, words=0, marks=marks, faults=faults, **team)
    assert marks.memory[(n + 2 * n - 4) // 32] >> (n + 2 * n - 4) % 32 & 1, "the last queen's rising diagonal"


@pytest.mark.parametrize("room", [0, 64])
@pytest.mark.parametrize(
    ("columns", "fault"),
    [((-1, -3), 0), ((-2, -1), 1), ((-1, -2), 1), ((-1, -1), 1), ((-3, 0), 1), ((-1, 1 - MAX_N), 0)],
)
def test_the_last_band_of_the_verifier(huge_cuda, columns, fault, room):
    """The columns of the last two rows, counted back from n."""
    device, n = huge_cuda.device, MAX_N
    board, marks = device.empty(n), device.empty(-(-5 * n // 32))
    board.memory[-2:] = queens = [n + column for column in columns]
    band = {"board": board, "marks": marks, "fault": device.zeros(1), "sizes": device.zeros(256)}
    band |= {"queens": device.empty((256, 64, 2)), "n": n, "top": n - 2, "height": 2, "shift": 24, "room": room}
    device.launch("verify", "sort_band", 1, 32, band=band)
    device.launch("verify", "mark_band", 256, 32, band=band, blocks=1)
    assert device.download(band["fault"]).tolist() == [fault]
    for line in (queens[0], n + queens[0] + n - 2, 4 * n - 1 + queens[0] - (n - 2)):
        assert marks.memory[line // 32] >> line % 32 & 1
