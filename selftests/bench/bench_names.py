#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What inline frames and lines cost, beside perf's time for the same samples.

The program is OpenJDK's virtual machine, a million lines of C++, as it runs javac. perf samples it
on this machine, and its samples are copied into a recording of ours. Reading debug information
costs the same for a short recording as for a long one, so both are timed: the long one is the
short one over and over, up to a million samples."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import native
from debian import CACHE, TOP, capture

PACKAGES = ["openjdk-21-jdk-headless", "openjdk-21-dbg"]
CLASSES = 1500
PERF_PATIENCE = 2  # in multiples of our time
MAX_RATIO = 3
RUNS = 3
LONG_RECORDING = 1_000_000  # samples

Command = list[str | Path]


class Cost(NamedTuple):
    processor: float
    elapsed: float


def sample_javac(root: Path, folder: Path) -> None:
    (folder / "Many.java").write_text("".join(
        f"class C{i} {{ Object f(java.util.List<String> l) {{ return l.stream()"
        f".map(s -> s + {i}).filter(s -> s.isEmpty()).toList(); }} }}\n" for i in range(CLASSES)))
    capture("perf", "record", "-N", "-g", "-e", "cpu-clock:u", "-F", "4000",
            "-o", folder / "perf.data", TOP / "selftests/guest/enter.sh", root, TOP, CACHE,
            "/usr/lib/jvm/java-21-openjdk-amd64/bin/javac", folder / "Many.java")


def copy_samples(root: Path, folder: Path) -> int:
    """Returns how many there are."""
    listing = capture("perf", "script", "-i", folder / "perf.data", "--no-inline", "-F", "ip,dso")
    sources: dict[str, int] = {}
    lines = []
    addresses = set()
    for sample in listing.split("\n\n"):
        frames = [f"{sources.setdefault(path, len(sources))} 0x{offset}"
                  for offset, path in re.findall(r"(\w+) \((/usr/.*)\)", sample)]
        addresses.update(frames)
        lines += [f"caller {frame}" for frame in frames[:0:-1]]
        lines += [f"sample {frame} 0 0" for frame in frames[:1]]
    tool = native.build("reader/tools/name_addresses.c")
    subprocess.run([tool, folder / "stackwell.data"], check=True, text=True, input="\n".join(
        [*(f"file 0 {root}{path}" for path in sources), *lines, ""]))
    print(f"{len(addresses)} distinct addresses")
    return sum(line.startswith("sample") for line in lines)


def measure(command: Command, patience: float | None = None) -> Cost | None:
    """None if it takes longer than `patience`. perf's helpers are ended with it."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          process_group=0) as process:
        try:
            if process.wait(patience):
                raise SystemExit(f"{command} failed")
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
                time.monotonic() - began)


def least_seconds(command: Command) -> Cost:
    """A virtual machine's neighbours only ever add time."""
    costs = filter(None, (measure(command) for _ in range(RUNS)))
    return min(costs, key=lambda cost: cost.processor)


def compare(root: Path, folder: Path, samples: int) -> list[str]:
    """Returns the goals that were missed."""
    missed = []
    print(f"{'seconds':16}{'samples':>9}{'plain':>8}{'--inline --lines':>20}")
    for copies in -(-LONG_RECORDING // samples), 1:
        dump: Command = [os.environ["STACKWELL"], "dump", "--debug-dir", root / "usr/lib/debug",
                         *copies * [f"--input={folder}/stackwell.data"]]
        plain, full = least_seconds(dump), least_seconds([*dump, "--inline", "--lines"])
        ratio = full.processor / plain.processor
        print(f"{'stackwell dump':16}{copies * samples:9}{plain.processor:8.2f}"
              f"{full.processor:20.2f}  ({ratio:.1f} times)")
        if ratio > MAX_RATIO and copies > 1:
            missed.append(f"inline frames and lines take over {MAX_RATIO} times the plain time")

    script: Command = ["perf", "script", "-i", folder / "perf.data", "--symfs", root]
    perf_plain = measure([*script, "--no-inline"])
    assert perf_plain
    perf_full = measure([*script, "--inline", "-F", "+srcline"], PERF_PATIENCE * full.elapsed)
    print(f"{'perf script':16}{samples:9}{perf_plain.processor:8.2f}  " + (
        f"{perf_full.elapsed / full.elapsed:.1f} times ours" if perf_full else
        f"stopped at {PERF_PATIENCE} times ours"))
    if perf_full and perf_full.elapsed < full.elapsed:
        missed.append("perf finds inline frames and lines sooner")
    return missed


def main() -> int:
    root = Path(capture(TOP / "selftests/guest/fetch", "debian", *PACKAGES).strip())
    # Inside the tree, javac sees the cache but not /tmp.
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        sample_javac(root, Path(folder))
        missed = compare(root, Path(folder), copy_samples(root, Path(folder)))
    for goal in missed:
        print(f"MISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
