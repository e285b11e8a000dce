"""Times the scoring of replies and the solving of a batch, and checks the targets."""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common

import gpuqueens
from gpuqueens.diagnostics.timing import seconds_of

# (must reach, aim) on two cores
REPLY_MILLISECONDS = 0.5, 0.1  # for a reply of 2 kB
GROWTH = 2, 1.2  # the time for a byte of a reply of 1 MB, over that for one of 20 kB
BATCH_SECONDS = 2, 1  # for 10,000 puzzles of n = 12, the whole command

THINKING = "Row 3 can take column 5, as (3, 5) is safe. The used columns are 0, 4, 7, so row 4 has two squares left.\n"
NOISE = ["<answer>", "\\boxed{", "Q . ", "1, ", "(1, 2) ", "row 1 ", "\n", " ", "| ", "9", "a1 ", "\\", "no ", "[", ":"]


def grid(board):
    return "\n".join(" ".join("Q" if column == queen else "_" for column in range(len(board))) for queen in board)


def replies(puzzle, solution):
    """Right replies of 2 kB, which reason in prose with a draft and then answer."""
    endings = {
        "a grid in tags": f"<answer>\n{grid(solution)}\n</answer>",
        "a boxed list": f"$\\boxed{{{solution}}}$",
        "an unmarked grid": grid(solution),
        "an unmarked list": str(solution),
        "an unmarked list and a long check": f"{solution}\n\n{THINKING * 16}",
        "unmarked pairs": f"So the final queens must be as follows:\n\n{list(enumerate(solution))}",
    }
    for name, ending in endings.items():
        draft = f"{grid(puzzle)}\n\n"
        yield name, f"{draft}{(THINKING * 20)[: 2000 - len(draft) - len(ending)]}\n\n{ending}"


def scoring(record):
    cases = list(zip(*(each.tolist() for each in gpuqueens.generate(8, 200, seed=1)), strict=True))
    times = {}
    for puzzle, solution in cases:
        for name, reply in replies(puzzle, solution):
            began, found = time.perf_counter(), gpuqueens.score(reply, puzzle)
            times.setdefault(name, []).append(time.perf_counter() - began)
            assert found.valid, reply
    for name, seconds in times.items():
        record.target(f"ms for 2 kB that end in {name}", 1000 * statistics.median(seconds), *REPLY_MILLISECONDS)

    def for_a_byte(word, size):
        reply = word * (size // len(word))
        return min(seconds_of(lambda: gpuqueens.score(reply, cases[0][0])) for _ in range(3)) / size

    growth, word = max((for_a_byte(word, 10**6) / for_a_byte(word, 20_000), word) for word in [THINKING, *NOISE])
    record.target(f"growth of the time for a byte, at worst ({word[:10]!r} repeated)", growth, *GROWTH)


def batch(record):
    with tempfile.TemporaryDirectory() as folder:

        def run(line):
            return seconds_of(lambda: subprocess.run([*common.COMMAND, *line.split(), "-q"], cwd=folder, check=True))

        run("generate 12 --count 10000 --unique --unsolvable 0.2 --seed 1 -o p.jsonl")
        seconds = statistics.median(run("solve --problem p.jsonl -o table.csv") for _ in range(5))
        with open(Path(folder, "table.csv")) as file:
            assert [row["status"] for row in csv.DictReader(file)].count("solved") == 8000
    record.target("seconds for a batch of 10,000 puzzles of n = 12", seconds, *BATCH_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="write the record here")
    record = common.Record(parser.parse_args().json, machine=common.machine())
    print(common.machine(), end="\n\n")
    scoring(record)
    batch(record)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
