import pytest

from gpuqueens.core.growth import GrowingSize


@pytest.mark.parametrize(
    ("seconds_for", "flat_seconds", "last"),
    [
        (lambda size: size / 100, 0, 64),
        (lambda size: 1 + size / 100, 0, 1),
        (lambda size: 1 + size / 100, 4, 256),
        (lambda size: size, 4, 4),
        (lambda size: 5 * size, 4, 1),
    ],
)
def test_a_step_grows_while_it_is_quick_or_its_cost_is_fixed(seconds_for, flat_seconds, last):
    growing = GrowingSize(flat_seconds=flat_seconds)
    for _ in range(10):
        growing.record(growing.size, seconds_for(growing.size))
    assert growing.size == last
