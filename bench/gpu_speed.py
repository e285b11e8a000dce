"""The GPU's part of compare.py: huge boards, streams of small ones, and the card's own rates."""

import statistics

import numpy as np

import gpuqueens
from gpuqueens.backends.choice import host_backend
from gpuqueens.core.arrays import MAX_N, no_tick
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.diagnostics.timing import seconds_of, stream_seconds


def check_on_host(board):
    """The device has verified it. This would also see a faulty verifier, or a faulty copy."""
    backend, n = host_backend()[0], len(board)
    assert int(board.sum(dtype=np.uint64)) == n * (n - 1) // 2, "the columns on the host are not each used once"
    assert backend.name == "numpy" or backend.verifier.valid(board[None], no_tick)[0], "the host finds an attack"


def huge_board(n, on_device, repeats):
    times = []
    for seed in range(repeats):
        results = []
        options = {"seed": seed, "backend": "cuda", "device_array": on_device}
        times.append(seconds_of(lambda: results.append(gpuqueens.solve(n, **options))))  # noqa: B023
        assert results[0].status == "solved"
    if not on_device:
        check_on_host(results[0].board)
    return statistics.median(times)


def measure(record, plain):
    """`plain` gives the baseline, which is built only when the GPU's own work is done."""
    stream_seconds(10_000, 2, "cuda")  # compiles, and warms up
    on_device = None
    for n, stays, repeats, work, bounds in (
        (10**9, True, 3, "1e9, on the device", (0.3, 0.1)),
        (2**31 + 1001, False, 1, "2^31 + 1001, on the host", (4, 1.5)),
        (MAX_N, False, 2, "2^32 - 1, on the host", (4, 1.5)),
    ):
        try:
            seconds = huge_board(n, stays, repeats)
        except OutOfMemoryError as error:
            record.skip(f"CUDA, one board, n = {work}", error)
            continue
        record.target(f"CUDA, one board, n = {work}: seconds", seconds, *bounds)
        on_device = seconds if stays else on_device
    rates = {}
    for n in (1000, 100_000):
        count = (1 << 30) // n
        rates[n] = count / statistics.median(stream_seconds(n, count, "cuda", seed) for seed in range(3))
        record.note(cuda_boards_per_second=rates)
    qs4 = plain()
    for n, rate in rates.items():
        count = (1 << 22) // n
        ratio = rate / (count / statistics.median(qs4(n, count, seed) for seed in range(1, 4)))
        record.target(f"CUDA, boards a second, n = {n}: over plain C++'s", ratio, 100, 500, more_is_better=True)

    import rates as card

    record.note(card=(measured := card.card_rates()))
    if on_device:
        record.note(distance=card.distances(measured, on_device, 1e9 / (rates[1000] * 1000)))
