"""Indices past 32 bits: a few rows at the far corner of boards whose memory is mostly only mapped."""

import dataclasses

import numpy as np
import pytest
from band_checks import PLANS, numpy_history
from helpers import plain_fingerprint

from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.arrays import MAX_NARROW_N, column_type
from gpuqueens.method.bands import Bands, band_keys

pytestmark = pytest.mark.slow


@pytest.fixture(params=["cuda", "native", "numpy"])
def backend(request):
    if request.param == "native":
        request.getfixturevalue("native_built")
    return request.getfixturevalue("huge_cuda") if request.param == "cuda" else choose_backend(request.param)[0]


@dataclasses.dataclass(frozen=True, eq=False)
class FarCorner(Bands):
    """The bands of a small board, moved to the last columns of a huge one and far down its frame."""

    small: Bands = None
    frame = 2**32 + 2**13

    def __post_init__(self):
        zone_words = self.small.zone_words + (self.words - self.small.words)
        vars(self).update(height=self.small.height, shares=self.small.shares, zone_words=zone_words)

    def offset(self, band):
        return 2**32 + band * self.height


@pytest.mark.parametrize("n", [2**32 - 32, 2**32 + 1024])
def test_bands_at_the_far_corner_are_those_of_a_small_board(backend, n):
    name = "one wave a round"
    small = PLANS[name]
    placer = backend.searcher.band_placer(FarCorner(n, small.count, small.count, small.last, small))
    for band, (key, (expected, swaps, _)) in enumerate(zip(band_keys(1, 0, 0, 4), numpy_history(name), strict=True)):
        if band == 1:
            placer.adopt(band, backend.memory.from_host(np.array(expected, column_type(n)) + (n - small.n)))
            continue
        columns, made = placer.place(band, key)
        columns = backend.memory.fetch(columns)
        assert (columns.dtype, (columns - (n - small.n)).tolist(), made) == (column_type(n), expected, swaps)


@pytest.mark.parametrize("n", [MAX_NARROW_N, 2**32 + 1000])
def test_the_marks_of_the_last_rows(backend, n):
    """The first four queens are at peace, though two of their columns are alike in their low 32 bits."""
    columns = [n - 1, (n - 1) % 2**32 - (n < 2**32) * 7, 5, n - 9, n - 9, n - 6, 9, n]
    marks = backend.verifier.marks(n, 3, 64)
    top = marks.rows = n - len(columns)
    marks.add(np.array(columns[:4], np.uint64))
    assert (marks.sound, marks.fingerprint) == (True, plain_fingerprint([columns[:4]], 3, n, top))
    marks.add(np.array(columns[4:], np.uint64))
    rising, falling = n + top + n - 1, 4 * n - 1 + (top + 2) - 5
    assert (marks.sound, sorted(marks.repeated().tolist())) == (False, [n - 9, rising, falling])


def test_loops_over_rows_end_after_the_last(huge_cuda):
    """A team of 2^32 - 32 threads, of which one warp runs. It strides to the last rows, then past 2^32."""
    device, n = huge_cuda.device, MAX_NARROW_N
    source, into, zero = device.empty(n), device.empty(n), device.zeros(1)
    ends, expected = (slice(0, 32), slice(n - 31, n)), np.arange(1, 64, dtype=np.uint32)

    def copies(module, kernel, **values):
        for end, part in zip(ends, np.split(expected, [32]), strict=True):
            device.copy(source[end], device.upload(part))
            device.fill(into[end], 0)
        device.launch(module, kernel, 1, 32, into=into, places=zero, n=n, blocks=2**27 - 1, **values)
        return np.concatenate([device.download(into[end]) for end in ends]).tolist() == expected.tolist()

    assert copies("large", "collect_boards", slots=zero, **{"from": source})
    assert copies("weighted", "preset_boards", preset=source)
