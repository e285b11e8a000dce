"""Whether uniform boards are uniform.

It takes chi-square over all solutions of small boards, and compares the density of large plain boards with a published
one. On large problems, it compares the share of each square and region with that from belief propagation.
"""

import argparse
import math
import sys
import time
from pathlib import Path

import beliefs
import common
import families
import numpy as np
from common import print_table, verdict

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.sampling.uniform import UniformSearch
from gpuqueens.search import stream
from gpuqueens.search.search import Search
from gpuqueens.search.spec import BoardSpec

LEAST_P = 0.001  # of a chi-square test that passes
MOST_DENSITY_GAP = 0.02
MOST_ERRORS = 4.5  # at the worst of up to a hundred squares and regions, which chance passes once in 1500 runs
FEW_SQUARES = 8  # a line with no more is compared square by square
FAMILIES = (
    families.corner_or_middle,
    families.tight_rows,
    families.tight_columns,
    families.blocked_regions,
    families.excluded_diagonals,
)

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
    "n = 13, tight lines": gpuqueens.Problem(
        13, blocked=[(0, c) for c in range(13) if c not in (0, 6)] + [(r, 3) for r in range(13) if r not in (5, 9, 12)]
    ),
}


def sampled(problem, count, backend, method="uniform", sweeps=None):
    """The boards of seed 1, and the engine. The method is "uniform", "annealed" (with no listing) or "default"."""
    job = BoardSpec(problem, 1)
    if method == "default":
        source = Search(job, backend, Clock())
    else:
        source = UniformSearch(
            BoardSpec(problem, 1, uniform=True, sweeps=sweeps), backend, Clock(), listing=method == "uniform"
        )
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


def tight_gaps(problem, boards, chances):
    """For each square of a line with few squares: its share of the boards less its chance, and the standard error."""
    usable = beliefs.usable_squares(problem)
    few = (usable.sum(axis=0) <= FEW_SQUARES) | (usable.sum(axis=1, keepdims=True) <= FEW_SQUARES)
    rows, columns = np.nonzero(usable & few)
    expected = chances[rows, columns]
    # A square that is expected only a few times would have a longer tail than its standard error allows for.
    errors = np.sqrt(np.maximum(expected * (1 - expected), 5 / len(boards)) / len(boards))
    return (boards[:, rows] == columns).mean(axis=0) - expected, errors


def region_gaps(boards, chances):
    """For each cell of an 8 x 8 grid: its mean number of queens less the expected one, and the standard error."""
    count, n = boards.shape
    band = np.arange(n) * 8 // n
    cells = np.array([np.bincount(band * 8 + band[board], minlength=64) for board in boards])
    expected = np.bincount((band[:, None] * 8 + band).ravel(), chances.ravel())
    return cells.mean(axis=0) - expected, np.sqrt(np.maximum(cells.var(axis=0), 5 / count) / count)


def errors_off(*gaps):
    """The largest of any gaps, in standard errors."""
    return max(float(abs(gap / error).max(initial=0)) for gap, error in gaps)


def small(options, backend):
    print(f"Chi-square over all solutions. The default search must fail, and the others pass, at p = {LEAST_P}:\n")
    plain = {f"n = {n}": gpuqueens.Problem(n) for n in range(4, 13)}
    cases = [(name, "uniform") for name in plain | CONSTRAINED]
    cases += [(name, "annealed") for name in [*list(plain)[: options.annealed_to - 3], *CONSTRAINED]]
    for name, method in [*cases, ("n = 8", "default")]:
        problem = (plain | CONSTRAINED)[name]
        solutions = gpuqueens.count(problem)
        boards, engine = sampled(problem, options.each * solutions, backend, method)
        ratio, p, bound = chi_square(boards, solutions)
        row = {"board": name, "engine": engine, "solutions": solutions, "chi_square": ratio, "p": p}
        yield row | {"unevenness_under": bound, "met": (p >= LEAST_P) == (method != "default")}


def density(options, backend):
    measured = f"{options.density} boards of n = {options.density_n}"
    print(f"The density of {measured} must be within {MOST_DENSITY_GAP} if annealed only:\n")
    for method in ("uniform", "default"):
        began = time.perf_counter()
        boards, engine = sampled(gpuqueens.Problem(options.density_n), options.density, backend, method)
        seconds, gap = (time.perf_counter() - began) / len(boards), density_gap(boards)
        row = {"engine": engine, "seconds_a_board": seconds, "largest_gap": gap}
        yield row | {"met": (gap <= MOST_DENSITY_GAP) == (method == "uniform")}


def problems(options, backend):
    print(
        f"Against belief propagation, {options.boards} uniform boards must be within {MOST_ERRORS} standard errors on "
        "every square of a tight line and in every region. The default search, at the first size, must not be:\n"
    )
    for family in FAMILIES:
        for n in options.sizes:
            problem = family(n)
            chances = beliefs.chances(problem)
            for uniform in (True, False) if n == options.sizes[0] else (True,):
                boards, row = _drawn(family.__name__, problem, options.boards, backend, uniform)
                off = math.inf if boards is None else errors_on(problem, boards, chances)
                yield row | {"errors_off": off, "met": boards is not None and (off <= MOST_ERRORS) == uniform}


def bottlenecks(options, backend):
    print(f"Where tight lines hold each other up, a run must give up or be within {MOST_ERRORS} standard errors:\n")
    for name, problem in {
        "5 rows in 5 columns": families.confined_rows(500),
        "a ring of 3 rows": families.ring_of_rows(500, 3),
        "a ring of 30 rows": families.ring_of_rows(500, 30),
        "a ring of 6 groups": families.ring_of_groups(300, 6, 50),
    }.items():
        boards, row = _drawn(name, problem, options.boards, backend, uniform=True)
        if boards is None:
            yield row | {"errors_off": "gave up", "met": True}
            continue
        if "groups" in name:
            off = errors_on(problem, boards, beliefs.chances(problem))
        else:
            off = errors_off(tight_gaps(problem, boards, beliefs.chances_of_few_rows(problem)))
        yield row | {"errors_off": off, "met": off <= MOST_ERRORS}


def errors_on(problem, boards, chances):
    return errors_off(tight_gaps(problem, boards, chances), region_gaps(boards, chances))


def _drawn(name, problem, count, backend, uniform):
    """The boards of seed 1 as a user would get them, or None if the run gives up; and the facts of the run."""
    job, began, used = BoardSpec(problem, 1, uniform=uniform), time.perf_counter(), time.process_time()
    source = (UniformSearch if uniform else Search)(job, backend, Clock())
    try:
        blocks = list(stream.delivered(source, [range(count)], count))
        boards, sweeps = np.concatenate([block.boards for block in blocks]), blocks[0].sweeps
    except Stop as stop:
        if stop.status != "gave_up":
            raise
        print(f"{name}: {stop.reason}\n", flush=True)
        boards = sweeps = None
    row = {"problem": name, "n": problem.n, "method": "uniform" if uniform else "default", "sweeps": sweeps or "-"}
    return boards, row | {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - used}


def main():
    parts = {part.__name__: part for part in (small, density, problems, bottlenecks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--each", type=int, default=100, help="small boards for each solution")
    parser.add_argument("--annealed-to", type=int, default=10, help="the largest n, up to 12, that is also annealed")
    parser.add_argument("--density", type=int, default=32, help="boards whose density is measured")
    parser.add_argument("--density-n", type=int, default=10**5, help="their size")
    parser.add_argument("--boards", type=int, default=500, help="of each problem and bottleneck")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 1000, 2000], help="of the problems")
    parser.add_argument("--json", type=Path, help="write the record here, after each result")
    options = parser.parse_args()
    backend = choose_backend(options.backend)[0]
    print(f"{common.machine()}; back end {backend.name}\n")
    record, missed = common.Record(options.json, backend=backend.name), False
    for name in options.only:
        rows = []
        for row in parts[name](options, backend):
            rows.append(row)
            record.note(**{name: rows})
            missed |= not row["met"]
        _print(rows)
    return missed


def _print(rows):
    def text(value):
        return verdict(value) if isinstance(value, bool) else f"{value:.3g}" if isinstance(value, float) else value

    print_table(list(rows[0]), [map(text, row.values()) for row in rows])


if __name__ == "__main__":
    sys.exit(main())
