"""Runs the public constrained instances, with CP-SAT beside the search, and checks the targets.

The folder holds answers.tsv, blocked/, completion/, diagonals/ and minizinc/, from CSPLib and MiniZinc.
"""

import argparse
import contextlib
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

STATUS = {"solvable": "solved", "impossible": "impossible", "unknown": "impossible"}  # the open one has no board
LIMIT = 120  # seconds for one instance

# (must reach, aim) for the native back end on two cores
HARD_OVER_CP_SAT = 1 / 40, 1 / 200  # the twelve blocked instances of n = 48 to 56, in all
DIAGONAL_SECONDS = 2, 0.2  # each side of the threshold at n = 21
PUZZLE_SECONDS = 10  # for 10,000 unique puzzles of n = 12
SCORING_SECONDS = 1  # for 100,000 boards of n = 12
COMPLETION_OVER_PLAIN = 3  # on NumPy


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def ours(problem, backend, limit, seed=1):
    began = time.perf_counter()
    result = gpuqueens.solve(problem, seed=seed, backend=backend, time_limit=limit)
    seconds = time.perf_counter() - began
    assert result.board is None or gpuqueens.verify(result.board, problem).valid
    return result, seconds


def cp_sat(problem):
    """Seconds for the model that --prove uses, on one worker. At the limit, the limit."""
    clock = Clock(Limits(LIMIT))
    with contextlib.suppress(Stop), clock.phase("search"):
        assert gpuqueens.verify(settle(FreeSpace(problem), 1, workers=1), problem).valid
    return round(clock.seconds()["search"], 2)


def answers(folder, backend, hard_only, seeds, rival):
    """Yields a record for each instance of answers.tsv."""
    for row in rows_of(folder / "answers.tsv"):
        hard = "blockedqueens" in row["file"] and int(row["n"]) >= 48
        if hard_only and not hard:
            continue
        first = None if row["first_diagonals"] == "-" else int(row["first_diagonals"])
        problem = gpuqueens.load_problem(folder / row["file"], first_diagonals=first)
        runs = [ours(problem, backend, LIMIT, seed) for seed in range(1, 1 + seeds)]
        statuses = {result.status for result, _ in runs}
        yield {
            "instance": Path(row["file"]).stem + ("" if first is None else f", d = {first}"),
            "hard": hard,
            "ours": f"{'/'.join(sorted(statuses))} ({runs[0][0].engine})",
            "mean_seconds": round(statistics.mean(seconds for _, seconds in runs), 3),
            "max_seconds": round(max(seconds for _, seconds in runs), 3),
            "cp_sat_seconds": cp_sat(problem) if rival and hard else "",
            "ok": statuses == {STATUS[row["answer"]]},
        }


def diagonal_threshold(folder, backend):
    """The slowest answer for n = 21, from two diagonals before the first impossible number of them to two after."""
    path, seconds, past = folder / "diagonals" / "diag-21-4-1.param", [], 0
    for first in itertools.count():
        result, taken = ours(gpuqueens.load_problem(path, first_diagonals=first), backend, LIMIT)
        seconds.append(taken)
        if (past := past + (result.status != "solved")) == 3:
            return max(seconds[-5:])


def threshold_is_right(path, row, backend):
    """Whether one file is solved up to its threshold, and proven impossible just past it."""

    def prefix(first):
        return gpuqueens.load_problem(path, first_diagonals=first)

    def status(first):
        return ours(prefix(first), backend, LIMIT)[0].status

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


def puzzles(backend):
    def making(n, count):
        began, made = time.perf_counter(), gpuqueens.generate(n, count, unique=True, seed=1, backend=backend)
        assert made.status == "solved"
        return time.perf_counter() - began, (made.puzzles >= 0).sum(axis=1).mean()

    small, large = making(12, 10_000), making(50, 10 if backend != "numpy" else 1)
    presets, boards = gpuqueens.generate(12, 100_000, seed=1, backend=backend)
    scoring = seconds_of(lambda: gpuqueens.verify_many(boards, presets))
    return {
        "10,000 unique puzzles of n = 12: {:.2f} s, {:.1f} presets".format(*small): small[0] <= PUZZLE_SECONDS,
        "10 unique puzzles of n = 50 (1 on NumPy): {:.2f} s, {:.1f} presets".format(*large): large[0] <= LIMIT,
        f"scoring 100,000 boards: {scoring:.3f} s": scoring <= SCORING_SECONDS,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", default="native")
    parser.add_argument("--seeds", type=int, default=5, help="for each instance")
    parser.add_argument("--hard-only", action="store_true", help="only the twelve instances of n = 48 to 56")
    parser.add_argument("--no-cp-sat", action="store_true", help="time only gpuqueens")
    parser.add_argument("--json", type=Path, help="write the record here")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    ours(gpuqueens.Problem(12, blocked=[(row, row * 5 % 12) for row in range(12)]), options.backend, None)  # warms up
    records, rival = [], rivals.HAS_CP_SAT and not options.no_cp_sat
    for record in answers(options.folder, options.backend, options.hard_only, options.seeds, rival):
        records.append(record)
        common.save(options.json, {"instances": records})
    print_table(list(records[0]), [record.values() for record in records])
    checks = {"every instance decided, and rightly": all(record["ok"] for record in records)}
    hard = [record for record in records if record["hard"]]
    total, native = sum(record["mean_seconds"] for record in hard), options.backend == "native"
    print(f"the twelve of n = 48 to 56: {total:.2f} s in all\n")
    if rival:
        theirs, (must, aim) = sum(record["cp_sat_seconds"] for record in hard), HARD_OVER_CP_SAT
        name = f"1/{theirs / total:.0f} of CP-SAT's {theirs:.0f} s (native: must 1/{1 / must:.0f}, aim 1/{1 / aim:.0f})"
        checks[name] = total / theirs <= must or not native
    if not options.hard_only:
        slowest, (must, aim) = diagonal_threshold(options.folder, options.backend), DIAGONAL_SECONDS
        checks[f"n = 21 at the threshold: {slowest:.2f} s (native: must {must}, aim {aim})"] = (
            slowest <= must or not native
        )
        began, (right, asked) = time.perf_counter(), thresholds(options.folder, options.backend)
        checks[f"diag-10: {right} of {asked} thresholds right, in {time.perf_counter() - began:.0f} s"] = right == asked
        for share, ratio in completions(options.backend).items():
            met = ratio <= COMPLETION_OVER_PLAIN or options.backend != "numpy"
            name = f"n = 1e6 with {share:.0%} preset: {ratio:.2f} x a plain solve"
            checks[f"{name} (only NumPy must reach {COMPLETION_OVER_PLAIN})"] = met
        checks |= puzzles(options.backend)
    print_table(["target", ""], [[name, verdict(met)] for name, met in checks.items()])
    common.save(options.json, {"instances": records, "checks": checks})
    if not all(met for name, met in checks.items() if "right" in name):
        return common.WRONG
    return 0 if all(checks.values()) else common.TOO_SLOW


if __name__ == "__main__":
    sys.exit(main())
