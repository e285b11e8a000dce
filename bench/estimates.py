"""Whether estimates are right, whether their errors are honest, and how small the error is after a minute."""

import argparse
import math
import sys
from pathlib import Path

import common
import numpy as np
from common import print_table, verdict

import gpuqueens

# OEIS A000170; for n = 28, the count on which ColorSplit and pnqueens agree.
KNOWN = {1: 1} | dict(enumerate([2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512], 4))
KNOWN |= dict(enumerate([95815104, 666090624, 4968057848, 39029188884, 314666222712, 2691008701644], 17))
KNOWN |= dict(enumerate([24233937684440, 227514171973736, 2207893435808352, 22317699616364044], 23))
KNOWN |= {27: 234907967154122528, 28: 2564269152506723832}

CONSTRAINED = {
    "n = 14, every kind": gpuqueens.Problem(14, queens=[(0, 3), (6, 8)], blocked=[(1, 0), (5, 5)], excluded_sums=[13]),
    "n = 18, half blocked": gpuqueens.Problem(18, blocked=np.argwhere(np.random.default_rng(1).random((18, 18)) < 0.5)),
}

MOST_ERRORS = 4  # between an estimate and the truth
FORMULA_ERROR = 0.003
COVERAGE = 0.90, 0.99  # of the 95% interval
# The standard error after a minute: must reach, the aim on two cores, and the aim on an H100.
AFTER_A_MINUTE = {27: (0.003, 0.001, 0.0001), 100: (0.015, 0.004, 0.0005), 1000: (0.15, 0.03, 0.005)}


def formula(n):
    """Close to ln Q(n). The slope is Nobel, Agrawal and Boyd's, the constant Mejia's, and the last term a fit."""
    return math.lgamma(n + 1) - 0.944001 * n + 0.940144 - 0.30 / n


def errors_off(result):
    """From the exact count, or else the formula."""
    if result.n in KNOWN:
        return (result.ln_count - math.log(KNOWN[result.n])) / max(result.standard_error, 1e-12)
    return (result.ln_count - formula(result.n)) / math.hypot(result.standard_error, FORMULA_ERROR)


def coverage(problem, count, seeds, **options):
    """How often the 95% interval holds the count."""
    results = [gpuqueens.estimate(problem, seed=seed, **options) for seed in range(seeds)]
    return sum(abs(each.ln_count - math.log(count)) <= 1.96 * each.standard_error for each in results) / seeds


def exact(record, options):
    results = [gpuqueens.estimate(n, error=0.01, seed=n, backend=options.backend) for n in KNOWN]
    print_table(
        ["n", "estimate", "exact", "errors off"], [[r.n, r, KNOWN[r.n], f"{errors_off(r):.1f}"] for r in results]
    )
    worst = max(abs(errors_off(result)) for result in results)
    record.target("errors from the exact count, at worst", worst, MOST_ERRORS, MOST_ERRORS, of_speed=False)


def honesty(record, options):
    """An error of 1 ends a run with the fewest effective restarts that are given an error at all."""
    cases = [(f"n = {n}", n, KNOWN[n], error) for n in (12, 20, 27) for error in (1, 0.06)]
    cases += [(name, problem, gpuqueens.count(problem), 1) for name, problem in CONSTRAINED.items()]
    rows = []
    for name, problem, count, error in cases:
        share = coverage(problem, count, 200, error=error, backend=options.backend)
        rows.append([name, error, share, verdict(COVERAGE[0] <= share <= COVERAGE[1])])
        record.note(coverage=rows)
    print_table(["200 seeds", "error asked", "share held by the 95% interval", f"within {COVERAGE}"], rows)
    record.target("cases with dishonest errors", sum(row[-1] != verdict(True) for row in rows), 0, 0, of_speed=False)


def speed(record, options):
    gpuqueens.estimate(8, error=1, backend=options.backend)  # compiles
    for n, (must, aim, gpu_aim) in AFTER_A_MINUTE.items():
        result = gpuqueens.estimate(n, error=1e-9, time_limit=options.seconds, seed=1, backend=options.backend)
        print(f"{result!r}\n", flush=True)
        error = (result.standard_error or math.inf) * math.sqrt(options.seconds / 60)
        record.target(
            f"n = {n}: error after a minute", min(error, 1), must, gpu_aim if result.backend == "cuda" else aim
        )
        if result.standard_error:
            record.target(
                f"n = {n}: errors from the truth", abs(errors_off(result)), MOST_ERRORS, MOST_ERRORS, of_speed=False
            )


def main():
    parts = {part.__name__: part for part in (exact, honesty, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=float, default=60, help="for each speed; its error is scaled to a minute")
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    record = common.Record(options.json)
    for name in options.only:
        parts[name](record, options)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
