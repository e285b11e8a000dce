"""Two one-thread workers that fill a folder, against two independent shards: whole commands, start-up included.

It also measures what each part costs the commanding process, and from that, how many GPUs one command could feed.
"""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import psutil

N, BOARDS_A_PART = 1000, (1 << 24) // 1000
H100_BOARDS_A_SECOND = 4e6  # our target for one card at this n, which no card has yet been measured to reach


def command(count, folder, *more):
    job = ["solve", str(N), "--count", str(count), "--seed", "1", "--backend", "native", "--threads", "1", "-q"]
    return [*common.COMMAND, *job, "-o", f"{folder}/", *more]


def with_shards(count, folder):
    began = time.perf_counter()
    shards = [subprocess.Popen(command(count, folder, "--shard", f"{number}/2")) for number in range(2)]
    assert [shard.wait() for shard in shards] == [0, 0]
    return time.perf_counter() - began


def with_workers(count, folder):
    """The seconds in all; and the commanding process's share of a core and its seconds a part, while parts arrive."""
    began, samples = time.perf_counter(), []
    with subprocess.Popen(command(count, folder, "--workers", "2")) as process:
        commander = psutil.Process(process.pid)
        while process.poll() is None:
            parts = len(list(folder.glob("part-*")))
            if parts > (samples[-1][0] if samples else 0):
                with contextlib.suppress(psutil.Error):
                    samples.append((parts, time.perf_counter(), sum(commander.cpu_times()[:2])))
            time.sleep(0.1)
    assert process.returncode == 0
    parts, seconds, used = (last - first for first, last in zip(samples[0], samples[-2], strict=True))
    return time.perf_counter() - began, used / seconds, used / parts


def seconds_a_part(folder, parts=6000):
    """What a part costs the commanding process when parts come as fast as a GPU's would. They hold four boards each."""
    subprocess.run(command(1, folder), check=True)
    next(folder.glob("part-*")).unlink()
    manifest = json.loads((folder / "manifest.json").read_text()) | {"count": 4 * parts, "boards_per_part": 4}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return with_workers(4 * parts, folder)[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=200, help="of 64 MB each; at least 64")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where to write; by default the temporary folder")
    parser.add_argument("--json", type=Path, help="write the record here")
    options = parser.parse_args()
    count, record, runs = options.parts * BOARDS_A_PART, common.Record(options.json), []
    print(f"{common.machine()}\n\n{count} boards of n = {N}")
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
            folder = Path(scratch, "boards")
            shards, names = with_shards(count, folder), sorted(each.name for each in folder.iterdir())
            shutil.rmtree(folder)
            workers, cores, _ = with_workers(count, folder)
            assert sorted(each.name for each in folder.iterdir()) == names  # a part's name holds its checksum
            each = seconds_a_part(Path(scratch, "tiny"))
        runs.append((shards / workers, cores, each))
        print(f"two shards {shards:.1f} s, two workers {workers:.1f} s", flush=True)
    ratio, cores, each = map(statistics.median, zip(*runs, strict=True))
    cards = BOARDS_A_PART / each / H100_BOARDS_A_SECOND
    print(
        f"A part costs the commanding process {each * 1e3:.2f} ms, so it takes {1 / each:.0f} parts a second at most."
    )
    print(f"That is {cards:.0f} H100s at {H100_BOARDS_A_SECOND:.0e} boards a second each.\n")
    record.target("rate of two workers over that of two shards", ratio, 0.8, 0.95, more_is_better=True)
    record.target("cores of the commanding process", cores, 0.1, 0.1)
    return record.finish()


if __name__ == "__main__":
    sys.exit(main())
