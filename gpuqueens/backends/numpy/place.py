"""Greedy placement on NumPy. `kernels/place.h` is the twin, and explains words, rounds, slots and waves.

Many queues play at once: those of a batch of boards, or those of the zones of a band. Their slots are concatenated, so
a wave takes a fixed number of NumPy calls, however many queues there are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gpuqueens.backends.numpy import few_slots
from gpuqueens.backends.numpy.taken import Taken
from gpuqueens.core.arrays import Array, ranks, slices, wrap
from gpuqueens.core.ticks import tick
from gpuqueens.method import rng
from gpuqueens.method.plans import RUN_PATIENCE, Descent

_SLOTS = 1 << 15  # at a time, so that temporaries stay in cache
_FEW_SLOTS = 100  # Plain Python is quicker up to this many slots in a round, where each queue counts as four more.
# These are 0-d arrays, which NumPy accepts faster than scalars.
_ONE, _MANTISSA_BITS, _LOW, _WORD = (np.array(value, np.uint32) for value in (1, 23, 31, 32))


@dataclass
class Words:
    """The words of several queues. Queue i has the `live[i]` words from index `starts[i]` on."""

    columns: Array  # for each word, a bit for each free column
    # The first column of each word: an array for listed words, or a function for a run of words.
    firsts: Array | Callable[[Array], Array]
    starts: Array
    live: Array

    @property
    def listed(self) -> bool:
        return not callable(self.firsts)

    def first_columns(self, words: Array) -> Array:
        return self.firsts(words) if callable(self.firsts) else self.firsts.take(words, mode="wrap")

    def drop_full(self, queues: Array) -> None:
        """Removes the words with no free column from the lists of these queues."""
        assert not callable(self.firsts)
        if len(queues) == 1:  # the same in fewer calls
            start, end = self.starts[queues[0]], self.starts[queues[0]] + self.live[queues[0]]
            kept = self.columns[start:end].nonzero()[0]
            for values in (self.columns, self.firsts):
                values[start : start + len(kept)] = values[start:end].take(kept)
            self.live[queues] = len(kept)
            return
        starts, live = self.starts[queues], self.live[queues]
        places = ranks(live, starts)
        kept = np.flatnonzero(self.columns.take(places))
        self.live[queues] = live = _counts(kept, np.cumsum(live))
        kept, places = places.take(kept), ranks(live, starts)
        self.columns[places], self.firsts[places] = self.columns.take(kept), self.firsts.take(kept)

    def free_columns(self, queues: Array) -> Array:
        """The free columns of these queues, in order."""
        places = ranks(self.live[queues], self.starts[queues])
        free = np.flatnonzero(np.unpackbits(self.columns[places].astype("<u4").view(np.uint8), bitorder="little"))
        columns: Array = self.first_columns(places.take(free >> 5)) + (free & 31)
        return columns


@dataclass
class Queues:
    """Several queues of rows. Queue i has the `waiting[i]` rows from index `starts[i]` on."""

    rows: Array
    starts: Array
    waiting: Array
    keys: Array
    # An origin is added to a row to find its diagonals. All zones of a band share one. In a batch, each board has its
    # own, which is twice the index of its first row in the output.
    origins: Array
    spared: int = 0  # how many rows each queue may leave for a later placement

    def leftovers(self, queues: Array) -> Array:
        return self.rows.take(ranks(self.waiting[queues], self.starts[queues]))


class Placement:
    def __init__(self, plan: Descent, taken: Taken, queues: Queues, words: Words, output: Array) -> None:
        self._plan, self._output = plan, output
        self.taken, self.queues, self.words = taken, queues, words
        self.rounds, self._idle = 0, np.zeros(len(queues.keys), np.int64)
        self._rows = int(queues.waiting.sum())
        self.playing = self._still_placing(np.arange(len(queues.keys)))

    @property
    def placed(self) -> float:
        """The fraction of all rows that are placed."""
        return 1 - int(self.queues.waiting.sum()) / self._rows

    def finish(self) -> None:
        while len(self.playing):
            self.play_round()

    def play_round(self) -> int:
        """Plays one round of every queue that is still placing. Returns the number of slots."""
        queues, playing = self.queues, self.playing
        waiting, live = queues.waiting[playing], self.words.live[playing]
        slots, bits = np.minimum(waiting, live), rng.draw(queues.keys[playing], self.rounds, rng.SHIFT)
        total, space = int(slots.sum()), self._plan.space
        few = total + 4 * len(playing) <= min(_FEW_SLOTS, self._plan.wave_slots) and not (space and len(space.blocked))
        placed = (self._play_few if few else self._play_many)(waiting, live, slots, bits)
        queues.waiting[playing] = waiting - placed
        self.rounds += 1
        self._idle[playing] = (self._idle[playing] + 1) * (placed == 0)
        self.playing = self._still_placing(playing)
        return total

    def _play_few(self, waiting: Array, live: Array, slots: Array, bits: Array) -> Array:
        """The same as `_play_many`, in plain Python and one queue at a time."""
        queues, words, counts, filled = self.queues, self.words, [], []
        values = self.playing, queues.starts[self.playing] + waiting, live, slots, bits, words.starts[self.playing]
        for queue, end, own_live, size, own_bits, base in zip(*(each.tolist() for each in values), strict=True):
            origin, rows = int(queues.origins[queue % len(queues.origins)]), queues.rows[end - size : end].tolist()
            met = [base + word for word in few_slots.words_met(own_bits, size, own_live)]
            firsts = words.first_columns(np.array(met)).tolist()
            pick = few_slots.picker(own_bits, self._plan.word_width)
            columns = few_slots.play_wave(self.taken, origin, rows, met, firsts, words.columns, pick)
            output = self._output[origin // 2 if len(queues.origins) > 1 else 0 :].data
            lost = [row for row, column in zip(rows, columns, strict=True) if column is None]
            for row, column in zip(rows, columns, strict=True):
                if column is not None:
                    output[row] = column
            queues.rows[end - size :][: len(lost)] = lost
            counts.append(size - len(lost))
            if words.listed and counts[-1] and not words.columns[base : base + own_live].all():
                filled.append(queue)
        if filled:
            words.drop_full(np.array(filled))
        return np.array(counts)

    def _play_many(self, waiting: Array, live: Array, slots: Array, bits: Array) -> Array:
        """Returns the number of rows that each playing queue has placed."""
        queues, words, playing, most = self.queues, self.words, self.playing, int(slots.max())
        fronts = queues.starts[playing] + waiting - slots
        # The table holds the values that a slot needs from its queue. The last is the origin in a batch, and otherwise
        # the stride, which only a run of words uses.
        values = [fronts, rng.below(bits, live), live, words.starts[playing], bits.astype(np.uint32)]
        values.append(queues.origins[playing] if len(queues.origins) > 1 else (live << few_slots.FRACTION) // slots)
        table, losers, filled = np.array(values, self.taken.index), [], np.zeros(len(playing), bool)
        for chunk, firsts, counts in self._chunks(slots, most):
            lost, full = self._play_waves(table[:, chunk], firsts, counts)
            losers.append(lost)
            filled[chunk][full] = True
        # The rows that were not placed move to the front of their queue's slots, in their order.
        lost = losers[0] if len(losers) == 1 else np.concatenate(losers)
        if len(playing) > 1 and most > self._plan.wave_slots:
            lost.sort(kind="stable")  # the stable sort is quick on runs that are in order already
        counts = _counts(lost, fronts + slots)
        queues.rows[ranks(counts, fronts)] = queues.rows.take(lost)
        if filled.any():
            words.drop_full(playing[filled])
        placed: Array = slots - counts
        return placed

    def _still_placing(self, queues: Array) -> Array:
        patience = np.minimum(self._plan.idle_rounds, self.words.live[queues]) if self.words.listed else RUN_PATIENCE
        going: Array = queues[(self.queues.waiting[queues] > self.queues.spared) & (self._idle[queues] < patience)]
        return going

    def _chunks(self, slots: Array, most: int) -> Iterator[tuple[slice, Array, Array]]:
        """Cuts a round into chunks that fit the cache.

        Yields a slice of the queues, the first slot of each of some waves, and a (waves, queues) array of slot counts.
        """
        size = self._plan.wave_slots
        queues = max(1, _SLOTS // min(size, most))
        step = max(1, queues // len(slots)) * size
        for first in range(0, most, step):
            firsts = np.arange(first, min(most, first + step), size)
            for chunk in slices(len(slots), queues):
                if first:
                    tick(self.placed)
                yield chunk, firsts, np.maximum(np.minimum(slots[chunk] - firsts[:, None], size), 0)

    def _play_waves(self, table: Array, first_slots: Array, counts: Array) -> tuple[Array, Array]:
        """Returns the indices in `queues.rows` of the rows that were not placed, and the queues that filled a word."""
        plan, words, queues, index = self._plan, self.words, self.queues, self.taken.index
        waves, sizes = len(counts), counts.ravel()
        ends = sizes.cumsum()
        if counts.shape[1] == 1:
            slots = np.arange(first_slots[0], first_slots[0] + ends[-1], dtype=index)
        else:
            shifts = first_slots.repeat(counts.shape[1]) - ends + sizes
            table = np.concatenate([np.concatenate([table] * waves, axis=1), shifts[None].astype(index)])
            if ends[-1] > 64 * len(sizes):
                table = table.repeat(sizes, axis=1)
            else:  # np.repeat is slow where each count is small
                table = table.take(np.repeat(np.arange(len(sizes)), sizes), axis=1, mode="wrap")
            slots = table[-1] + np.arange(ends[-1], dtype=index)
        fronts, starts, live, bases, salts, stride_or_origins = table[:6]
        waiting = (fronts + slots).astype(np.intp)
        rows = queues.rows.take(waiting, mode="wrap")
        places = starts + (slots if words.listed else slots * stride_or_origins >> few_slots.FRACTION)
        wrap(places, live)
        places += bases
        at = places.astype(np.intp)
        firsts, columns = words.first_columns(at if words.listed else places), words.columns.take(at, mode="wrap")
        origins: Array = stride_or_origins if len(queues.origins) > 1 else queues.origins.astype(index)
        lines = self.taken.lines(origins + rows, firsts)
        picks = rng.scaled((rows ^ salts.astype(np.uint32, copy=False)) * rng.MIX_FIRST, plan.word_width)
        usable = columns
        if plan.space is not None and len(plan.space.blocked):
            usable = columns & ~plan.space.blocked_bits(rows, firsts)

        placed, edges = np.empty(len(rows), bool), [0, *ends[counts.shape[1] - 1 :: counts.shape[1]].tolist()]
        for wave in map(slice, edges, edges[1:]):
            self._play_wave(lines[:, wave], usable[wave], picks[wave], placed[wave])

        columns ^= np.left_shift(placed, picks, dtype=np.uint32)
        words.columns[at] = columns
        # A row that was not placed gets a value off the board, which is quicker than leaving it out.
        outputs = rows + (origins >> 1) if len(queues.origins) > 1 else rows
        self._output[outputs.astype(np.intp)] = (firsts + picks).astype(self._output.dtype, copy=False) | (
            placed.astype(self._output.dtype) - 1
        )
        full = np.searchsorted(ends, np.flatnonzero(columns == 0), "right") % counts.shape[1] if words.listed else []
        return waiting.take((~placed).nonzero()[0]), np.asarray(full, np.intp)

    def _play_wave(self, lines: Array, usable: Array, picks: Array, placed: Array) -> None:
        """Plays one wave. It overwrites `picks` with the columns picked, and sets `placed` for the rows that won."""
        attacked = self.taken.bits_from(lines)
        options = attacked[0] | attacked[1]
        np.invert(options, out=options)
        options &= usable
        placed[:] = options  # true for each row that has an option
        claims = placed.nonzero()[0]
        lines += _pick(options, picks)
        placed[claims.take(self.taken.claim(lines.take(claims, axis=1, mode="wrap")))] = False


def _pick(options: Array, start: Array) -> Array:
    """The first set bit of each word at or after bit `start`, wrapping round. The result overwrites `start`."""
    shifted = options >> start
    shifted |= options << (_WORD - start)
    shifted &= -shifted  # keeps only the lowest set bit
    # As a float, bit i has the exponent i + 127. Adding 1 makes that i + 128, which is i modulo 32.
    start += shifted.view(np.int32).astype(np.float32).view(np.uint32) >> _MANTISSA_BITS
    start += _ONE
    start &= _LOW
    return start


def _counts(places: Array, ends: Array) -> Array:
    """How many of these sorted places each queue has."""
    counts = places.searchsorted(ends)
    counts[1:] -= counts[:-1].copy()
    return counts
