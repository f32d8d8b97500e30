#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The time and memory of each view, and the time of a report beside perf's of the same stacks.

Times are CPU time, user and system.
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import native
import perf_data

sys.path.append(str(native.TOP / "selftests/reader"))
from browser import Browser  # type: ignore[import]  # noqa: E402

STACKWELL = os.environ["STACKWELL"]
MAX_SECONDS = 2
MAX_MIB = 256
MAX_GROWTH = 20  # for ten times the samples; quadratic growth would be 100
MIN_SPEEDUP = 50
MAX_COST_OF_DEPTH = 2
MAX_OPENING_SECONDS = 2
MILLION = 1_000_000

# For mkrecording.
SHAPES = {
    "100,000 distinct stacks of depth 64": "random {samples} 100000 64",
    "the ladder at depth 100,000": "ladder {samples} 100000",
}
VIEWS = ["report", "report --no-children", "top", "diff", "export -f flamegraph",
         "export -f folded --fold-recursion", "export -f pprof", "export -f firefox"]


@dataclass(order=True)
class Cost:
    seconds: float
    mib: float


def cost_of(process: "subprocess.Popen[bytes]") -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{process.args!r} ended with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


@dataclass
class Recording:
    path: Path
    samples: int


def make_recording(tool: Path, folder: Path, shape: str, samples: int) -> Recording:
    description = shape.format(samples=samples)
    subprocess.run([tool, folder / description], input=description, text=True, check=True)
    return Recording(folder / description, samples)


def run_top(recording: Recording) -> Cost:
    """Quits once all samples are on the screen. Ctrl-L has that drawn whole."""
    ours, its = pty.openpty()
    process = subprocess.Popen([STACKWELL, "top", "-i", recording.path], stdin=its, stdout=its,
                               env=os.environ | {"TERM": "vt100"})
    os.close(its)
    screen = b""
    while f"Samples: {recording.samples:,} of".encode() not in screen:
        if select.select([ours], [], [], 0.3)[0]:
            screen += os.read(ours, 65536)
        else:
            os.write(ours, b"\f")
    os.write(ours, b"q")
    cost = cost_of(process)
    os.close(ours)
    return cost


def run_view(view: str, recording: Recording) -> Cost:
    if view == "top":
        return run_top(recording)
    inputs = ["-i", str(recording.path)] * (2 if view.startswith("diff") else 1)
    return cost_of(subprocess.Popen([STACKWELL, *view.split(), *inputs], stdout=subprocess.DEVNULL))


def measure_opening(recording: Recording) -> Iterator[str]:
    page = recording.path.with_suffix(".html")
    subprocess.run([STACKWELL, "export", "-f", "flamegraph", "-i", recording.path, "-o", page],
                   check=True)
    browser = Browser(recording.path.with_suffix(".browser"))
    browser.open(page.as_uri())
    seconds = next(metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]
                   if metric["name"] == "ProcessTime")
    browser.close()
    print(f"Chromium opens its flame graph of {page.stat().st_size / 2**20:.1f} MiB in"
          f" {seconds:.2f} s, its renderer's start included", flush=True)
    if seconds > MAX_OPENING_SECONDS:
        yield f"the flame graph of {recording.path.name} opens in over {MAX_OPENING_SECONDS} s"


def measure_views(tool: Path, folder: Path) -> Iterator[str]:
    """Yields the goals that are missed. diff reads its recording twice, and has twice the time."""
    for name, shape in SHAPES.items():
        files = [make_recording(tool, folder, shape, n * MILLION) for n in (1, 10)]
        print(f"\n{name:36}{'1M: s':>8}{'MiB':>6}{'10M: s':>9}{'MiB':>6}")
        for view in VIEWS:
            small, large = (run_view(view, file) for file in files)
            print(f"{view:36}{small.seconds:8.2f}{small.mib:6.0f}{large.seconds:9.2f}"
                  f"{large.mib:6.0f}", flush=True)
            if small.seconds > MAX_SECONDS * (1 + view.startswith("diff")) or small.mib > MAX_MIB:
                yield f"{view} of {name} takes too long or over {MAX_MIB} MiB"
            if large.seconds > MAX_GROWTH * small.seconds or large.mib > MAX_GROWTH * small.mib:
                yield f"{view} of {name} does not grow linearly"
        yield from measure_opening(files[0])


def perf_seconds(folder: Path, samples: int, depth: int) -> float:
    data, report = folder / "perf.data", folder / "perf.txt"
    perf_data.write_ladder(data, Path(os.environ["STACKWELL_WORKLOADS"]) / "ladder-fp", samples,
                           depth)
    with report.open("w") as text:
        cost = cost_of(subprocess.Popen(["perf", "report", "-i", str(data), "--stdio", "--children",
                                         "-g", "none", "--max-stack", str(2 * depth)], stdout=text))
    if not re.search(r"100\.00% +0\.00% .* main$", report.read_text(), re.M):
        sys.exit(f"perf did not follow the stacks to main:\n{report.read_text()}")
    return cost.seconds


def compare_with_perf(tool: Path, folder: Path) -> Iterator[str]:
    samples = 100_000
    files = [make_recording(tool, folder, f"ladder {{samples}} {depth}", samples)
             for depth in (100, 1000)]
    shallow, deep = (min(run_view("report -g none", file) for _ in range(9)).seconds
                     for file in files)
    perf = perf_seconds(folder, samples, 1000)
    print(f"report -g none of {samples:,} samples: {shallow:.3f} s at depth 100, {deep:.3f} s at"
          f" 1,000 ({deep / shallow:.2f} times)\nperf report --children -g none at depth 1,000:"
          f" {perf:.2f} s ({perf / deep:.0f} times)", flush=True)
    if perf < MIN_SPEEDUP * deep:
        yield f"report is not {MIN_SPEEDUP} times as fast as perf's"
    if deep > MAX_COST_OF_DEPTH * shallow:
        yield f"depth 1,000 takes over {MAX_COST_OF_DEPTH} times the time of depth 100"


def main() -> int:
    tool = native.build("reader/tools/mkrecording.c")
    with tempfile.TemporaryDirectory() as folder:
        missed = [*compare_with_perf(tool, Path(folder)), *measure_views(tool, Path(folder))]
    for goal in missed:
        print(f"MISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
