"""Whether uniform boards are uniform: chi-square over all solutions of small boards, and the density of large ones."""

import argparse
import math
import sys
import time
from pathlib import Path

import common
import numpy as np
from common import print_table, verdict

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.clock import Clock
from gpuqueens.sampling.uniform import UniformSource
from gpuqueens.search import stream
from gpuqueens.search.job import Job
from gpuqueens.search.search import Search

LEAST_P = 0.001  # of a chi-square test that passes
MOST_DENSITY_GAP = 0.02

# The density of a large uniform solution (Simkin's queenon) as means over an 8 x 8 grid, computed from the
# solution that Nobel, Agrawal and Boyd published. This is the top left quarter.
_QUARTER = [
    [0.6757, 0.9232, 1.1413, 1.2598],
    [0.9232, 0.9850, 1.0368, 1.0550],
    [1.1413, 1.0368, 0.9290, 0.8929],
    [1.2598, 1.0550, 0.8929, 0.7923],
]
QUEENON = np.pad(_QUARTER, (0, 4), "symmetric")

_SQUARES = np.indices((16, 16)).reshape(2, -1).T
CONSTRAINED = {
    "n = 16, 45% blocked": gpuqueens.Problem(16, blocked=_SQUARES[(_SQUARES**2 @ [7, 3] + _SQUARES.prod(1)) % 11 < 5]),
    "n = 14, every kind": gpuqueens.Problem(
        14, queens=[(0, 3), (6, 8)], blocked=[(1, 0), (5, 5), (9, 2)], excluded_sums=[13], excluded_differences=[0, 4]
    ),
}


def sampled(problem, count, backend, method="uniform", sweeps=None):
    """The boards of seed 1, and the engine. The method is "uniform", "annealed" (with no listing) or "default"."""
    job = Job(problem, 1)
    if method == "default":
        source = Search(job, backend, Clock())
    else:
        source = UniformSource(job, backend, Clock(), sweeps, listing=method == "uniform")
    blocks = list(stream.delivered(source, [range(count)], count))
    return np.concatenate([block.boards for block in blocks]), blocks[0].engine


def chi_square(boards, solutions):
    """Chi-square a degree of freedom; the chance of one as large from even shares; and how uneven they can be.

    The last is a bound, at about 95%, on the root mean square of (share / even share - 1).
    """
    counts = np.unique(boards.astype(np.uint8).view(f"V{boards.shape[1]}"), return_counts=True)[1]
    assert len(counts) <= solutions
    mean, freedom = len(boards) / solutions, solutions - 1
    ratio = (((counts - mean) ** 2).sum() / mean + (solutions - len(counts)) * mean) / freedom
    spread = math.sqrt(2 / (9 * freedom))  # the cube root is close to normal (Wilson and Hilferty)
    p = math.erfc((ratio ** (1 / 3) - 1 + spread**2) / spread / math.sqrt(2)) / 2
    low = (1 - spread**2 - 1.645 * spread) ** 3  # chance exceeds this 95% of the time
    return float(ratio), p, min(math.sqrt(freedom), math.sqrt((max(1, ratio) / low - 1) / mean))


def density_gap(boards):
    """The largest gap between the boards' mean density and the queenon, in any cell."""
    count, n = boards.shape
    cells = np.arange(n) * 8 // n * 8 + boards.astype(np.int64) * 8 // n
    return float(abs(np.bincount(cells.ravel(), minlength=64) * 64 / (count * n) - QUEENON.ravel()).max())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--each", type=int, default=100, help="boards for each solution")
    parser.add_argument("--annealed-to", type=int, default=10, help="the largest n, up to 12, that is also annealed")
    parser.add_argument("--density", type=int, default=32, help="boards whose density is measured")
    parser.add_argument("--density-n", type=int, default=10**5, help="their size")
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    options = parser.parse_args()
    backend = choose_backend(options.backend)[0]
    print(f"{common.machine()}; back end {backend.name}\n")
    record, tests, densities = common.Record(options.json, backend=backend.name), [], []

    plain = {f"n = {n}": gpuqueens.Problem(n) for n in range(4, 13)}
    cases = [(name, "uniform") for name in plain | CONSTRAINED]
    cases += [(name, "annealed") for name in [*list(plain)[: options.annealed_to - 3], *CONSTRAINED]]
    for name, method in [*cases, ("n = 8", "default")]:
        problem = (plain | CONSTRAINED)[name]
        solutions = gpuqueens.count(problem)
        boards, engine = sampled(problem, options.each * solutions, backend, method)
        ratio, p, bound = chi_square(boards, solutions)
        tests.append({"board": name, "engine": engine, "solutions": solutions, "chi_square": ratio, "p": p})
        tests[-1] |= {"unevenness_under": bound, "met": (p >= LEAST_P) == (method != "default")}
        record.note(chi_square=tests)
    print(f"The default search must fail, and the others pass, at p = {LEAST_P}:\n")
    _print(tests)

    for method in ("uniform", "default"):
        began = time.perf_counter()
        boards, engine = sampled(gpuqueens.Problem(options.density_n), options.density, backend, method)
        seconds, gap = (time.perf_counter() - began) / len(boards), density_gap(boards)
        densities.append({"engine": engine, "seconds_a_board": seconds, "largest_gap": gap})
        densities[-1]["met"] = (gap <= MOST_DENSITY_GAP) == (method == "uniform")
        record.note(density=densities)
    measured = f"{options.density} boards of n = {options.density_n}"
    print(f"The density of {measured} must be within {MOST_DENSITY_GAP} if annealed only:\n")
    _print(densities)
    return not all(row["met"] for row in tests + densities)


def _print(rows):
    def text(value):
        return verdict(value) if isinstance(value, bool) else f"{value:.3g}" if isinstance(value, float) else value

    print_table(list(rows[0]), [map(text, row.values()) for row in rows])


if __name__ == "__main__":
    sys.exit(main())
