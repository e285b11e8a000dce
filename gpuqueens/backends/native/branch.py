"""Steps of the complete search in native code."""

from gpuqueens.backends.native.startup import compiled
from gpuqueens.backends.native.tuning import Tuning
from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method.branching import Round, Stacks, Tables


def play_round(tuning: Tuning, tables: Tables, stacks: Stacks, running: Array, steps: int, room: int) -> Round:
    count = len(running)
    result = Round.empty(tables, count, room)
    call = vars(tables) | vars(stacks) | vars(result)
    call |= {"running": running, "count": count, "steps": steps, "room": room}
    compiled().play_round(call, vars(tuning), tick)
    return result
