#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""How often diff --fail-above fails between real runs, with this machine's own noise.

A guest's times say little of a machine's, so perf takes the samples, natively.
"""

import os
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import native

STACKWELL = os.environ["STACKWELL"]
PAIRS = 100
LIMIT = "10"
BEFORE = "50 35 15"
# The later run's work, and how many of the pairs may fail.
CASES = {"the same": (BEFORE, range(PAIRS // 20 + 1)),
         "one function tripled": ("50 35 45", range(PAIRS, PAIRS + 1)),
         "all doubled": ("100 70 30", range(PAIRS, PAIRS + 1))}


def sample_runs(folder: Path, works: list[str]) -> list[list[str]]:
    """The function of each sample, for each run."""
    chores = Path(os.environ["STACKWELL_WORKLOADS"]) / "chores"
    data = folder / "perf.data"  # Unless it is named, perf takes a pipe in its place.
    subprocess.run(["perf", "record", "-q", "-o", data, "-e", "cpu-clock", "-F", "4999", "--", "sh",
                    "-c", ";".join(f"{chores} {work}" for work in works)], check=True)
    text = subprocess.run(["perf", "script", "-i", data, "--comms", "chores", "-F", "pid,ip,sym"],
                          check=True, text=True, stdout=subprocess.PIPE).stdout
    runs = [[function.partition("@")[0] for _, _, function, *_ in samples] for _, samples
            in groupby(map(str.split, text.splitlines()), key=lambda words: words[0])]
    assert len(runs) == len(works)
    return runs


def main() -> int:
    tool = native.build("reader/tools/mkrecording.c")
    works = [BEFORE, *(work for work, _ in CASES.values())]
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        runs = sample_runs(Path(folder), works * PAIRS)
        for n, run in enumerate(runs):
            subprocess.run([tool, f"{folder}/{n}"], check=True, text=True,
                           input="".join(f"sample user={function}\n" for function in run))
        sizes = sorted(map(len, runs[::len(works)]))
        print(f"Earlier runs have {sizes[0]} to {sizes[-1]} samples, median {sizes[PAIRS // 2]}")
        for n, (name, (_, allowed)) in enumerate(CASES.items(), 1):
            failures = sum(subprocess.run(
                [STACKWELL, "diff", "--fail-above", LIMIT, str(first), str(first + n)],
                cwd=folder, capture_output=True).returncode == 3
                for first in range(0, len(runs), len(works)))
            missed |= failures not in allowed
            print(f"{name}: --fail-above {LIMIT} fails {failures} of {PAIRS} pairs"
                  f"{'' if failures in allowed else '  MISSED'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
