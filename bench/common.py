"""What the benchmark scripts share. Import it first: it lets them run from a bare checkout."""

import json
import os
import platform
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))

COMMAND = [sys.executable, "-m", "gpuqueens"]
WRONG, TOO_SLOW = 1, 3  # the exit codes of a benchmark with a wrong result, and of one that only misses a speed


def machine():
    import numpy

    lines = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    processor = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, NumPy {numpy.__version__}"


def verdict(met):
    return "met" if met else "MISSED"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def save(path, data):
    """Replaces the file whole, so that a run that is killed leaves its last results readable."""
    if path:
        Path(f"{path}.new").write_text(json.dumps(data, indent=1) + "\n")
        os.replace(f"{path}.new", path)


class Record:
    """The results of a benchmark, each saved as it arrives."""

    def __init__(self, path, **facts):
        self.path, self.data = path, {**facts, "targets": [], "skipped": []}

    def note(self, **results):
        self.data |= results
        save(self.path, self.data)

    def skip(self, work, error):
        print(f"skipped {work}: {error}", flush=True)
        self.note(skipped=[*self.data["skipped"], {"work": work, "reason": str(error)}])

    def target(self, work, figure, must, aim, more_is_better=False, of_speed=True):
        met, aim_met = (bool(figure >= bound if more_is_better else figure <= bound) for bound in (must, aim))
        target = {"work": work, "figure": figure, "must": must, "met": met, "aim": aim, "aim_met": aim_met}
        target["of_speed"] = of_speed
        self.note(targets=[*self.data["targets"], target])

    def finish(self):
        """Prints the targets, and returns the exit code."""
        rows = [
            [
                t["work"],
                f"{t['figure']:.3g}",
                f"{t['must']}: {verdict(t['met'])}",
                f"{t['aim']}: {verdict(t['aim_met']).lower()}",
            ]
            for t in self.data["targets"]
        ]
        print_table(["work", "figure", "must reach", "aim"], rows)
        missed = [target["of_speed"] for target in self.data["targets"] if not target["met"]]
        return 0 if not missed else TOO_SLOW if all(missed) else WRONG
