"""Counts n = 12, 13, ... against the published numbers, until one takes too long."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import common
from common import print_table

# OEIS A000170.
KNOWN = dict(enumerate([14200, 73712, 365596, 2279184, 14772512, 95815104, 666090624, 4968057848], 12))
KNOWN |= {20: 39029188884, 21: 314666222712, 22: 2691008701644, 23: 24233937684440}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seconds", type=float, default=100, help="start no count that would take longer")
    parser.add_argument("--json", type=Path, help="write the record here")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    records = []
    for n, known in KNOWN.items():
        command = [*common.COMMAND, "count", str(n), "--backend", options.backend, "--json", "-q"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        report, usage = json.loads(process.stdout.read()), os.wait4(process.pid, 0)[2]
        records.append({name: report[name] for name in ("n", "backend", "count", "seconds")})
        records[-1] |= {"peak_host_mb": usage.ru_maxrss // 1024, "right": report["count"] == known}
        common.save(options.json, records)
        if len(records) > 1 and report["seconds"] * 7 > options.seconds:  # the first also compiles
            break
    print_table(list(records[0]), [record.values() for record in records])
    return not all(record["right"] for record in records)


if __name__ == "__main__":
    sys.exit(main())
