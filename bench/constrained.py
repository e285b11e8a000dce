"""Runs the public constrained instances, with CP-SAT beside the search, and checks the targets.

The folder holds answers.tsv, blocked/, completion/, diagonals/ and minizinc/, from CSPLib and MiniZinc.
"""

import argparse
import csv
import itertools
import statistics
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import common
import numpy as np
import rivals
from common import print_table, verdict

import gpuqueens
from gpuqueens.core.clock import Clock, Limits
from gpuqueens.core.outcome import Stop
from gpuqueens.diagnostics.timing import seconds_of
from gpuqueens.exact.cp_sat import settle
from gpuqueens.method.free_space import FreeSpace

STATUS = {"solvable": "solved", "impossible": "impossible", "unknown": None}
OTHERS_LIMIT = 20  # seconds for an instance with no target


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def ours(problem, backend, limit, seed=1):
    began = time.perf_counter()
    result = gpuqueens.solve(problem, seed=seed, backend=backend, time_limit=limit)
    seconds = time.perf_counter() - began
    assert result.board is None or gpuqueens.verify(result.board, problem).valid
    return result, seconds


def cp_sat(problem, limit):
    """The model that --prove uses, on one worker."""
    if not rivals.HAS_CP_SAT:
        return "not installed"
    clock = Clock(Limits(limit))
    try:
        with clock.phase("search") as tick:
            board = settle(FreeSpace(problem), 1, tick, workers=1)
        assert gpuqueens.verify(board, problem).valid
        status = "solved"
    except Stop as stop:
        status = stop.status
    return f"{status}, {clock.seconds()['search']:.2f} s"


def answers(folder, backend, hard_only, seeds, rival):
    """Yields a record for each instance of answers.tsv."""
    for row in rows_of(folder / "answers.tsv"):
        n, expected = int(row["n"]), STATUS[row["answer"]]
        targeted = expected == "solved" and "blockedqueens" in row["file"]
        if hard_only and not (targeted and n >= 50):
            continue
        limit = (10 if n == 28 else 120) if targeted else OTHERS_LIMIT
        first = None if row["first_diagonals"] == "-" else int(row["first_diagonals"])
        problem = gpuqueens.load_problem(folder / row["file"], first_diagonals=first)
        runs = [ours(problem, backend, limit, seed) for seed in range(1, 1 + (seeds if targeted else 1))]
        statuses = {result.status for result, _ in runs}
        yield {
            "instance": Path(row["file"]).stem + ("" if first is None else f", d = {first}"),
            "answer": row["answer"],
            "ours": f"{'/'.join(sorted(statuses))} ({runs[0][0].engine})",
            "median_seconds": round(statistics.median(seconds for _, seconds in runs), 3),
            "max_seconds": round(max(seconds for _, seconds in runs), 3),
            "cp_sat": cp_sat(problem, max(limit, OTHERS_LIMIT)) if rival and n <= 100 else "",
            "ok": statuses == {"solved"} if targeted else expected is None or statuses <= {expected, "gave_up"},
        }


def threshold_is_right(path, row, backend):
    """Whether one file is solved up to its threshold, and proven impossible just past it."""

    def prefix(first):
        return gpuqueens.load_problem(path, first_diagonals=first)

    def status(first):
        return ours(prefix(first), backend, OTHERS_LIMIT)[0].status

    solvable = int(row["largest_sat_d"])
    if row["smallest_unsat_d"] != "-":
        return status(solvable) == "solved" and status(int(row["smallest_unsat_d"])) == "impossible"
    # No impossible side was published: walk up to it, and have the counter confirm it.
    first = next(first for first in itertools.count(solvable) if status(first) != "solved")
    return first > solvable and status(first) == "impossible" and gpuqueens.count(prefix(first), backend=backend) == 0


def thresholds(folder, backend):
    """Both sides of the threshold of every file of diag-10. Returns (files decided rightly, files)."""
    right = []
    with tarfile.open(folder / "diagonals" / "diag-10.tar.gz") as archive, tempfile.NamedTemporaryFile() as file:
        texts = {Path(member.name).name: archive.extractfile(member).read() for member in archive if member.isfile()}
        for row in rows_of(folder / "diagonals" / "diag-10-verdicts.tsv"):
            Path(file.name).write_bytes(texts[f"diag-10-4-{row['id']}.param"])
            right.append(threshold_is_right(file.name, row, backend))
    return sum(right), len(right)


def completions(backend):
    """{share preset: time over a plain solve's} at n = 1e6. Building the Problem is timed too."""
    n, ratios = 10**6, {}
    queens = np.column_stack([np.arange(n), gpuqueens.solve(n, seed=0, backend=backend).board])
    for share in (0.1, 0.5, 0.99):
        preset = queens[np.random.default_rng(0).random(n) < share]
        turns = [
            seconds_of(lambda preset=preset, seed=seed: ours(gpuqueens.Problem(n, queens=preset), backend, None, seed))
            / seconds_of(lambda seed=seed: ours(gpuqueens.Problem(n), backend, None, seed))
            for seed in range(1, 8)
        ]
        ratios[share] = statistics.median(turns)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", default="numpy")
    parser.add_argument("--seeds", type=int, default=5, help="for each instance that has a target")
    parser.add_argument("--hard-only", action="store_true", help="only the four solvable instances of n = 50 and 56")
    parser.add_argument("--no-cp-sat", action="store_true", help="time only gpuqueens")
    parser.add_argument("--json", type=Path, help="write the record here")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    ours(gpuqueens.Problem(12, blocked=[(row, row * 5 % 12) for row in range(12)]), options.backend, None)  # warms up
    records = []
    for record in answers(options.folder, options.backend, options.hard_only, options.seeds, not options.no_cp_sat):
        records.append(record)
        common.save(options.json, {"instances": records})
    print_table(list(records[0]), [record.values() for record in records])
    checks = {"no wrong answer, and every target instance solved in time": all(record["ok"] for record in records)}
    if not options.hard_only:
        began, (right, asked) = time.perf_counter(), thresholds(options.folder, options.backend)
        checks[f"diag-10: {right} of {asked} thresholds right, in {time.perf_counter() - began:.0f} s"] = right == asked
        for share, ratio in completions(options.backend).items():
            checks[f"n = 1e6 with {share:.0%} preset: {ratio:.2f} x a plain solve"] = ratio <= 3
    print_table(["target", ""], [[name, verdict(met)] for name, met in checks.items()])
    common.save(options.json, {"instances": records, "checks": checks})
    return not all(checks.values())


if __name__ == "__main__":
    sys.exit(main())
