"""The steps of the complete search, on all stacks at once. `native/branch.cpp` is the twin."""

import numpy as np

from gpuqueens.core.arrays import Array
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.branching import FILLED, Round, Stacks, Tables, bit_of, set_bits


def play_round(tables: Tables, stacks: Stacks, running: Array, steps: int, room: int) -> Round:
    count = len(running)
    result = Round.empty(tables, count, room)
    all_bitsets, all_entries = stacks.bitsets.reshape(-1, tables.words), stacks.entries.reshape(-1, tables.width)
    places, slots = np.arange(count), running.astype(np.intp)
    for _ in range(steps):
        tick()
        frames = slots * (tables.rows + 1) + stacks.top.take(slots) - 1
        entries = all_entries.take(frames, axis=0)
        least = entries.min(axis=1)
        dead, solved = least < 256, least == FILLED
        going = np.flatnonzero(~(dead | solved))
        bitsets, entries = all_bitsets.take(frames[going], axis=0), entries.take(going, axis=0)
        squares, choosing = _choose(tables, stacks, slots[going], bitsets, entries, least[going])
        if len(choosing):
            struck, at = squares[choosing], frames[going[choosing]]
            all_bitsets[at, struck >> 6] ^= bit_of(struck)
            all_entries[at[:, None], tables.lines[struck, :2]] -= 256
            frames[going[choosing]] += 1
            stacks.top[slots[going[choosing]]] += 1
        all_bitsets[frames[going]], all_entries[frames[going]] = _placed(tables, bitsets, entries, squares)
        if len(going) == len(slots):
            continue
        result.dead_ends[places[dead], least[dead]] += 1
        if solved.any():
            if room:
                result.solutions[places[solved], result.found[places[solved]]] = all_bitsets[frames[solved]]
            result.found[places[solved]] += 1
        stacks.top[slots] -= dead | solved
        staying = stacks.top.take(slots) > stacks.bottom.take(slots)
        if room:
            staying &= result.found.take(places) < room
        places, slots = places[staying], slots[staying]
        if not len(slots):
            break
    return result


def _choose(
    tables: Tables, stacks: Stacks, slots: Array, bitsets: Array, entries: Array, least: Array
) -> tuple[Array, Array]:
    """Returns the square to try in each frame, and the indices of the frames that had more than one to choose from."""
    lines, counts = (least & 255).astype(np.intp), (least >> 8).astype(np.intp)
    choosing, picks = np.flatnonzero(counts > 1), np.zeros(len(slots), np.intp)
    if len(choosing):
        slots, left = slots[choosing], entries.take(choosing, axis=0) >> 8
        scores = stacks.weights.take(stacks.search.take(slots), axis=0) / (left * left) * (left != 255)
        # The low byte is ignored, as in the native code, which keeps the line's number there.
        lines[choosing] = best = (scores.view(np.int32) >> 8).argmax(axis=1)
        counts[choosing] = left[np.arange(len(best)), best]
        stacks.bits[slots] = bits = rng.mix64(stacks.bits.take(slots) + np.uint64(1))
        picks[choosing] = rng.below(bits, counts[choosing])
    options = set_bits(bitsets & tables.masks.take(lines, axis=0))[1]
    return options.take(np.cumsum(counts) - counts + picks), choosing


def _placed(tables: Tables, bitsets: Array, entries: Array, squares: Array) -> tuple[Array, Array]:
    lines, index = tables.lines.take(squares, axis=0), np.arange(len(squares))
    lost = np.bitwise_or.reduce(tables.masks.take(lines.T, axis=0)) & bitsets
    lost[index, squares >> 6] ^= bit_of(squares)
    owners, gone = set_bits(lost)
    crossed = tables.lines.take(gone, axis=0)[:, :2].T + owners * tables.width
    np.subtract.at(entries.reshape(-1), crossed.ravel(), np.uint16(256))
    entries[index[:, None], lines[:, :2]] = FILLED
    return bitsets ^ lost, entries
