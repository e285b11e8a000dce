"""Steps of the complete search in native code."""

import numpy as np

from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.core.arrays import Array, Tick
from gpuqueens.method.branching import Lanes, Round, Tables


def play_round(
    tuning: Tuning, tables: Tables, lanes: Lanes, running: Array, steps: int, room: int, tick: Tick
) -> Round:
    count = len(running)
    met = Round(
        np.zeros((count, tables.width), np.uint16),
        np.zeros(count, np.uint32),
        np.empty((count, room, tables.words), np.uint64),
    )
    call = vars(tables) | vars(lanes) | vars(met) | {"running": running, "count": count, "steps": steps, "room": room}
    compiled().play_round(call, vars(tuning), tick)
    return met
