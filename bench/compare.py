"""Times gpuqueens side by side with the baselines, and checks the speed targets.

Rivals take turns within each repeat, so that a noisy machine slows them alike. Figures are medians.
Only work that does not fit memory is skipped: any other fault ends the run.
"""

import argparse
import compileall
import functools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import rivals
from common import print_table

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.diagnostics import timing

NAMES = {"native": "gpuqueens, native", "numpy": "gpuqueens, NumPy", "cuda": "gpuqueens, CUDA"}
NAMES |= {"qs4": "plain C++ QS4", "tuned": "tuned C++", "textbook": "textbook C++", "cp-sat": "CP-SAT"}
LARGEST = {"textbook": 1000, "cp-sat": 100, "numpy": 10**8, "qs4": 10**8}
STREAM_QUEENS = {"cuda": 1 << 30, "native": 1 << 25, "numpy": 1 << 22, "qs4": 1 << 23, "tuned": 1 << 23}


def side_by_side(work, repeats):
    """{name: median} of functions from a seed to seconds."""
    turns = [{name: run(seed) for name, run in work.items()} for seed in range(1, repeats + 1)]
    return {name: statistics.median(turn[name] for turn in turns) for name in work}


def one_board(searches, n, repeats):
    work = {name: functools.partial(run, n, 1) for name, run in searches.items() if n <= LARGEST.get(name, n)}
    return side_by_side(work, min(repeats, {10**8: 3, 10**9: 1}.get(n, repeats)))


def many_boards(searches, n, repeats):
    """{name: boards a second}"""
    counts = {name: STREAM_QUEENS[name] // max(n, 256) for name in searches if name in STREAM_QUEENS}
    work = {name: functools.partial(searches[name], n, count) for name, count in counts.items()}
    return {name: counts[name] / seconds for name, seconds in side_by_side(work, repeats).items()}


def text_share(folder, repeats):
    command = [*common.COMMAND, "solve", "1e7", "--backend", "numpy", "--json", "-q", "-o", Path(folder, "board.txt")]
    phases = [json.loads(subprocess.check_output(command))["seconds"] for _ in range(repeats)]
    return statistics.median(seconds["write"] / seconds["search"] for seconds in phases)


def start_up_ratio(backend):
    compileall.compile_dir(common.ROOT / "gpuqueens", quiet=1)  # as an install does

    def process(*command):
        return lambda seed: timing.seconds_of(lambda: subprocess.run(command, capture_output=True, check=True))

    ours = process(*common.COMMAND, "solve", "8", "--backend", backend)
    seconds = side_by_side({"ours": ours, "numpy": process(sys.executable, "-c", "import numpy")}, 31)
    return seconds["ours"] / seconds["numpy"]


def small_sizes(backend, seed=None, start="greedy"):
    options = {"backend": backend, "seed": seed, "start": start}
    return timing.seconds_of(lambda: [gpuqueens.solve(n, **options) for n in timing.SMALL_SIZES])


def native_targets(record, single, rates):
    for n, must, aim in ((10**7, 0.5, 0.25), (10**8, 0.35, 0.15), (10**9, 0.35, 0.15)):
        if n in single:
            ratio = single[n]["native"] / single[n]["tuned"]
            record.target(f"native, one board, n = {n:.0e}: time over tuned C++'s", ratio, must, aim)
    for n, rate in rates.items():
        work = f"native, boards a second, n = {n}: over plain C++'s"
        record.target(work, rate["native"] / rate["qs4"], 2, 6, more_is_better=True)
    calls = [timing.seconds_of(lambda: gpuqueens.solve(1000)) for _ in range(501)]
    record.target("one `gpuqueens.solve(1000)` call: ms", statistics.median(calls) * 1e3, 1, 0.2)
    classic = side_by_side(
        {name: functools.partial(small_sizes, name, start="random") for name in ("native", "numpy")}, 1
    )
    record.note(classic_seconds=classic)
    record.target(
        "native, `--start random`, n = 50 to 3000: time over NumPy's", classic["native"] / classic["numpy"], 0.15, 0.03
    )
    record.target("`solve 8 --backend native`: time over `import numpy`'s", start_up_ratio("native"), 2, 1.5)


def numpy_targets(record, single, rates, folder, repeats):
    for n in sorted({10**7, 10**8} & single.keys()):
        record.target(
            f"NumPy, one board, n = {n:.0e}: time over plain C++'s", single[n]["numpy"] / single[n]["qs4"], 1, 0.5
        )
    for n in (100, 1000):
        record.target(
            f"NumPy, many boards, n = {n}: time over plain C++'s", rates[n]["qs4"] / rates[n]["numpy"], 30, 10
        )
    record.target("NumPy, text output, n = 1e7: time over the search's", text_share(folder, repeats), 1, 0.25)
    record.target("`solve 8 --backend numpy`: time over `import numpy`'s", start_up_ratio("numpy"), 2, 1.5)
    record.target("NumPy, n = 50 to 3000, eight boards together: seconds", small_sizes("numpy"), 1, 1)


def on_the_host(record, backends, baselines, folder, options):
    searches = {}
    for name in backends:
        timing.stream_seconds(10_000, 2, name)  # compiles, and warms up
        searches[name] = lambda n, count, seed, name=name: timing.stream_seconds(n, count, name, seed)
    searches |= baselines | ({"cp-sat": rivals.cp_sat} if rivals.HAS_CP_SAT else {})
    single, rates = {}, {}
    for n in (50, *(10**power for power in range(2, 10))):
        if n <= options.largest:
            single[n] = one_board(searches, n, options.repeats)
            record.note(seconds=single)
    print_table(
        ["n", *(f"{NAMES[name]}, ms" for name in searches)],
        [
            [f"{n:,}", *(f"{row[name] * 1e3:,.2f}" if name in row else "" for name in searches)]
            for n, row in single.items()
        ],
    )
    for n in (100, 1000, 100_000):
        rates[n] = many_boards(searches, n, options.repeats)
        record.note(boards_per_second=rates)
    print_table(
        ["n", *(f"{NAMES[name]}, boards/s" for name in rates[100])],
        [[f"{n:,}", *(f"{rate:,.0f}" for rate in row.values())] for n, row in rates.items()],
    )
    native_targets(record, single, rates)
    numpy_targets(record, single, rates, folder, options.repeats)
    if options.plot:
        plot(single, options.plot, record.data["machine"])


def plot(single, path, title):
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7.5, 4.5), layout="constrained")
    for name, label in NAMES.items():
        if points := [(n, times[name]) for n, times in single.items() if name in times]:
            axes.loglog(
                *zip(*points, strict=True), marker="o", label=label, linewidth=2.5 if "gpuqueens" in label else 1
            )
    axes.set(xlabel="n", ylabel="seconds for one verified board")
    axes.set_title(title, fontsize="medium")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=float, default=1e8, help="the largest n on the host; 1e9 needs 13 GB")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    parser.add_argument("--plot", type=Path, help="write a log-log plot here; needs matplotlib")
    options = parser.parse_args()
    backend = choose_backend("auto")[0]
    choose_backend("native")  # says how to build it, before any long work
    gpu = [backend.device.name] if backend.name == "cuda" else []
    record = common.Record(options.json, machine=", ".join([common.machine(), *gpu]))
    print(record.data["machine"], end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        on_the_host(record, ["native", "numpy", *["cuda"] * len(gpu)], rivals.compiled(folder), folder, options)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
