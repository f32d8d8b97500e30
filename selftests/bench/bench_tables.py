#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The size of unwind tables and the time to compile them, beside readelf's for the same rows."""

import resource
import subprocess
import sys
from pathlib import Path

import native

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
MAX_BYTES_A_ROW = 8
MAX_SECONDS = 1
MAX_SPREAD = 3  # between the dearest row and the cheapest, if time is linear in rows


def readelf_seconds(path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["readelf", "--debug-dump=frames-interp,no-follow-links", path], check=True,
                   stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    tool = native.build("reader/tools/tables.c")
    paths = [LIBRARIES / "libc.so.6", LIBRARIES / "libcrypto.so.3",
             max(Path("/usr/lib/gcc/x86_64-linux-gnu").glob("*/cc1plus")),
             min(LIBRARIES.glob("libLLVM-*.so.1"))]
    costs = []
    missed = []
    print(f"{'file':18}{'rows':>9}{'bytes a row':>13}{'ms':>7}{'ns a row':>10}{'of readelf':>12}")
    for path in paths:
        result = min((native.measure(tool, "count", path) for _ in range(3)),
                     key=lambda run: run["microseconds"])
        rows, seconds = result["rows"], result["microseconds"] / 1e6
        costs.append(seconds / rows * 1e9)
        print(f"{path.name:18}{rows:9.0f}{result['bytes'] / rows:13.2f}{seconds * 1e3:7.0f}"
              f"{costs[-1]:10.0f}{seconds / readelf_seconds(path):12.2f}")
        if result["bytes"] > MAX_BYTES_A_ROW * rows:
            missed.append(f"{path.name} takes over {MAX_BYTES_A_ROW} bytes a row")
        if seconds > MAX_SECONDS:
            missed.append(f"{path.name} takes over {MAX_SECONDS} s")
    if max(costs) > MAX_SPREAD * min(costs):
        missed.append("the time is not linear in rows")
    for goal in missed:
        print(f"MISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
