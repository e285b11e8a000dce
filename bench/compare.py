"""Times gpuqueens side by side with the baselines, and checks the speed targets.

Rivals take turns within each repeat, so that a noisy machine slows them alike. Figures are medians.
"""

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import rivals
from common import print_table, verdict

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.diagnostics import timing

NAMES = {"numpy": "gpuqueens, NumPy", "cuda": "gpuqueens, CUDA", "qs4": "plain C++ QS4", "tuned": "tuned C++"}
NAMES |= {"textbook": "textbook C++", "cp-sat": "CP-SAT"}
LARGEST = {"textbook": 1000, "cp-sat": 100}


def side_by_side(work, repeats):
    """{name: median} of functions from a seed to seconds."""
    turns = [{name: run(seed) for name, run in work.items()} for seed in range(1, repeats + 1)]
    return {name: statistics.median(turn[name] for turn in turns) for name in work}


def one_board(searches, sizes, repeats):
    return {
        n: side_by_side(
            {
                name: lambda seed, n=n, run=run: run(n, 1, seed)
                for name, run in searches.items()
                if n <= LARGEST.get(name, n)
            },
            repeats if n < 10**8 else min(repeats, 3),
        )
        for n in sizes
    }


def many_boards(searches, repeats):
    """{n: {name: boards a second}}"""
    rates = {}
    for n in (100, 1000, 100_000):
        counts = {
            name: (1 << (30 if name == "cuda" else 22)) // max(n, 256) for name in searches if name not in LARGEST
        }
        work = {name: lambda seed, n=n, name=name, k=k: searches[name](n, k, seed) for name, k in counts.items()}
        rates[n] = {name: counts[name] / seconds for name, seconds in side_by_side(work, repeats).items()}
    return rates


def text_share(folder, repeats):
    command = [*common.COMMAND, "solve", "1e7", "--backend", "numpy", "--json", "-q", "-o", Path(folder, "board.txt")]
    phases = [json.loads(subprocess.check_output(command))["seconds"] for _ in range(repeats)]
    return statistics.median(seconds["write"] / seconds["search"] for seconds in phases)


def start_up_ratio():
    compileall.compile_dir(common.ROOT / "gpuqueens", quiet=1)  # as an install does

    def process(*command):
        return lambda seed: timing.seconds_of(lambda: subprocess.run(command, capture_output=True, check=True))

    ours = process(*common.COMMAND, "solve", "8", "--backend", "numpy")
    seconds = side_by_side({"ours": ours, "numpy": process(sys.executable, "-c", "import numpy")}, 31)
    return seconds["ours"] / seconds["numpy"]


def numpy_targets(single, rates, folder, repeats):
    """(work, figure, must, aim), where less is better."""
    for n in sorted({10**7, 10**8} & single.keys()):
        yield f"NumPy, one board, n = {n:.0e}: time over plain QS4's", single[n]["numpy"] / single[n]["qs4"], 1, 0.5
    for n in (100, 1000):
        yield f"NumPy, many boards, n = {n}: time over plain QS4's", rates[n]["qs4"] / rates[n]["numpy"], 30, 10
    yield "NumPy, text output, n = 1e7: time over the search's", text_share(folder, repeats), 1, 0.25
    yield "`solve 8 --backend numpy`: time over `import numpy`'s", start_up_ratio(), 2, 1.5
    small = timing.seconds_of(lambda: [gpuqueens.solve(n, backend="numpy") for n in timing.SMALL_SIZES])
    yield "NumPy, n = 50 to 3000, eight boards together: seconds", small, 1, 1


def cuda_targets(rates, record):
    import rates as card

    record["card"] = card.card_rates()
    for n in (1000, 100_000):
        yield f"CUDA, many boards, n = {n}: time over plain QS4's", rates[n]["qs4"] / rates[n]["cuda"], 0.01, 0.002
    for work, n, on_device, must, aim in (
        ("1e9, on the device", 10**9, True, 1, 0.1),
        ("2^32 - 1, on the host", 2**32 - 1, False, 10, 2),
    ):

        def run(seed, n=n, on_device=on_device):
            return timing.seconds_of(lambda: gpuqueens.solve(n, seed=seed, backend="cuda", device_array=on_device))

        try:
            seconds = side_by_side({"cuda": run}, 3)["cuda"]
        except gpuqueens.UnavailableError as error:
            print(f"skipped: {error}")
            continue
        if on_device:
            record["distance"] = card.distances(record["card"], seconds / n * 1e9, 1e9 / (rates[1000]["cuda"] * 1000))
        yield f"CUDA, one board, n = {work}: seconds", seconds, must, aim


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
    parser.add_argument("--largest", type=float, default=1e8, help="the largest n for the one-core searches")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--json", type=Path, help="write the record here")
    parser.add_argument("--plot", type=Path, help="write a log-log plot here; needs matplotlib")
    options = parser.parse_args()
    backend = choose_backend("auto")[0]
    record = {"machine": common.machine() + (f", {backend.device.name}" if backend.name == "cuda" else "")}
    print(record["machine"], end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        searches = {}
        for name in dict.fromkeys(("numpy", backend.name)):
            timing.stream_seconds(10_000, 2, name)  # compiles, and warms up
            searches[name] = lambda n, count, seed, name=name: timing.stream_seconds(n, count, name, seed)
        searches |= rivals.compiled(folder) | ({"cp-sat": rivals.cp_sat} if rivals.HAS_CP_SAT else {})
        sizes = [n for n in (50, *(10**power for power in range(2, 10))) if n <= options.largest]
        single = record["seconds"] = one_board(searches, sizes, options.repeats)
        print_table(
            ["n", *(f"{NAMES[name]}, ms" for name in searches)],
            [
                [f"{n:,}", *(f"{times[name] * 1e3:,.2f}" if name in times else "" for name in searches)]
                for n, times in single.items()
            ],
        )
        rates = record["boards_per_second"] = many_boards(searches, options.repeats)
        print_table(
            ["n", *(f"{NAMES[name]}, boards/s" for name in rates[100])],
            [[f"{n:,}", *(f"{rate:,.0f}" for rate in row.values())] for n, row in rates.items()],
        )
        targets = list(numpy_targets(single, rates, folder, options.repeats))
    if backend.name == "cuda":
        targets += cuda_targets(rates, record)
        print_table(
            ["the card, per second, and our distance from it", ""],
            [[name, f"{value:.3g}"] for name, value in (record["card"] | record.get("distance", {})).items()],
        )
    record["targets"] = [dict(zip(("work", "figure", "must", "aim"), target, strict=True)) for target in targets]
    print_table(
        ["work", "figure", "must reach", "aim"],
        [
            [work, f"{figure:.3g}", f"{must}: {verdict(figure <= must)}", f"{aim}: {verdict(figure <= aim).lower()}"]
            for work, figure, must, aim in targets
        ],
    )
    if options.json:
        options.json.write_text(json.dumps(record, indent=1))
    if options.plot:
        plot(single, options.plot, record["machine"])
    return any(figure > must for _, figure, must, _ in targets)


if __name__ == "__main__":
    sys.exit(main())
