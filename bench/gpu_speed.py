"""The GPU's targets: huge boards, streams of small ones, and the card's own rates."""

import argparse
import statistics
import sys
from pathlib import Path

import common

import gpuqueens
from gpuqueens.backends.choice import choose_backend, host_backend
from gpuqueens.check.fingerprint import spelt
from gpuqueens.core.errors import OutOfMemoryError
from gpuqueens.diagnostics.timing import seconds_of, stream_seconds
from gpuqueens.jobs.boards import BoardJob
from gpuqueens.method.bands import bands
from gpuqueens.method.plans import SEARCH_VERSION
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings
from gpuqueens.runs.sinks import BoardSink
from gpuqueens.search.spec import BoardSpec

PAST_32_BITS = 2**32 + 1001
# What the native back end gives for seed 1, by search version and n: `gpuqueens solve N --seed 1 --format none`.
FINGERPRINTS = {(3, 10**9): "c1cc1ed0056d289a", (3, PAST_32_BITS): "5b4278f1d29731ac", (3, 10**10): "057896d25606d7f4"}


def require_known(n, fingerprint):
    assert fingerprint == FINGERPRINTS[SEARCH_VERSION, n], f"the board of n = {n} is not the native back end's"


def on_device(n):
    results = []
    options = {"seed": 1, "backend": "cuda", "device_array": True}
    seconds = seconds_of(lambda: results.append(gpuqueens.solve(n, **options)))
    require_known(n, results[0].fingerprint)
    return seconds


def kept_nowhere(n):
    """As `--format none`."""
    job = BoardJob(BoardSpec(gpuqueens.Problem(n), 1))
    run = Run(job, Settings(backend="cuda"), lambda: BoardSink(1, needs_boards=False))
    seconds = seconds_of(run.finish)
    assert run.status == "solved"
    if (SEARCH_VERSION, n) in FINGERPRINTS:
        require_known(n, job.fingerprint)
    return seconds


def check_on_host(n):
    """The host's verifier, native or NumPy, would see a fault in the device's verifier or in the copy."""
    marks, pieces = (
        host_backend()[0].verifier.marks(n, 0, bands(n).height),
        gpuqueens.solve_bands(n, seed=1, backend="cuda"),
    )
    for _, columns in pieces:
        marks.add(columns)
        assert marks.sound, f"the host finds an attack above row {marks.rows}"
    assert (marks.rows, spelt(marks.fingerprint)) == (n, pieces.fingerprint), "the host has not got the device's board"
    return pieces.fingerprint


def measure(record):
    stream_seconds(10**6, 2, "cuda")  # compiles, and warms up
    timed = {}
    for n, where, work, repeats, bounds in (
        (10**9, "on the device", on_device, 3, (0.3, 0.1)),
        (10**10, "kept nowhere", kept_nowhere, 1, (8, 2)),
        (5 * 10**10, "kept nowhere", kept_nowhere, 1, (40, 10)),
    ):
        try:
            timed[n] = statistics.median(work(n) for _ in range(repeats))
        except OutOfMemoryError as error:
            record.skip(f"CUDA, one board, n = {n:.0e}, {where}", error)
            continue
        record.target(f"CUDA, one board, n = {n:.0e}, {where}: seconds", timed[n], *bounds)
    rates = {}
    for n, queens in ((1000, 1 << 31), (10**5, 1 << 30), (10**6, 1 << 28), (10**7, 1 << 28)):
        rates[n] = queens // n / statistics.median(stream_seconds(n, queens // n, "cuda", seed) for seed in range(3))
        record.note(cuda_boards_per_second=rates)
    record.target("CUDA, n = 1000: boards a second on the host", rates[1000], 4e6, 1e7, more_is_better=True)

    import rates as card

    record.note(card=(measured := card.card_rates()))
    if 10**9 in timed:
        record.note(distance=card.distances(measured, timed[10**9], 1e9 / (rates[1000] * 1000)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on-host", action="store_true", help="only check a board past 2^32 rows on the host")
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    options = parser.parse_args()
    record = common.Record(options.json, machine=f"{common.machine()}, {choose_backend('cuda')[0].device.name}")
    if options.on_host:
        record.note(n=PAST_32_BITS, verifier=host_backend()[0].name)
        record.note(fingerprint=check_on_host(PAST_32_BITS))
        require_known(PAST_32_BITS, record.data["fingerprint"])
    else:
        measure(record)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
