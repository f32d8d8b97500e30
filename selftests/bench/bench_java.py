#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_java.py [cost|memory]: what recording with names adds to javac, beside perf's frame
pointers; and the recorder's memory while a JVM keeps compiling and unloading. docs/performance.md
has the method."""

import re
import shutil
import sys

from bench_programs import PROLOGUE, SHARE
from debian import TOP, capture
from guest import Guest

MOST_ADDED = 5
# The small program's cost is mostly that of reading the JVM's file. It may not regress from this.
MOST_ADDED_TO_SMALL = 7.5
MOST_GROWTH = 1.15
CLASSES, SOURCES = (capture(TOP / "selftests/guest/fetch", what).strip()
                    for what in ("java", "java-sources"))
# At this rate, what an interrupt costs stands out of the noise.
FAST = 20000
STEADY = "awk 'BEGIN { while (i++ < 4000000) x += i }'"
COST = f"""
javac -version; {STEADY}; ours -- true 2>/dev/null
timed empty ours -- true
timed steady-alone {STEADY}
timed steady ours -F {FAST} -- {STEADY}
timed small ours -- javac -nowarn -d classes {SOURCES}/*.java
timed large ours -- javac -nowarn -d classes $(find {SOURCES} -name '*.java')
theirs() {{ perf record -q -B -N -F {FAST} -g "$@"; }}
theirs -- true
timed perf-empty theirs -- true
timed perf theirs -- {STEADY}
"""
MEMORY = f"""
modprobe stackwell; echo 100 >/sys/module/stackwell/parameters/max_cpu_percent
mkfifo /tmp/ready; java -cp {CLASSES} shop.Remade 602 >/tmp/ready & exec </tmp/ready; read -r _
stackwell record -F 199 -o /share/stackwell.data -p $! 2>/share/memory.log &
for wait in 60 540; do sleep $wait; awk '/^VmRSS/ {{ print $2 }}' /proc/$!/status; done >/share/kib
cat >/share/unloaded; wait
"""


def took(run: str) -> int:
    return int((SHARE / f"{run}.ns").read_text())


def account(run: str) -> tuple[int, int]:
    """The samples, and what the module and the reader say that they have spent."""
    log = (SHARE / f"{run}.log").read_text()
    return int(re.findall(r"(\d+) taken", log)[0]), sum(map(int, re.findall(r"(\d+) ns busy", log)))


def report_cost() -> bool:
    """A JVM's own work varies by more than recording adds, so no run is taken from another."""
    samples, spent = account("steady")
    start = took("empty") - account("empty")[1]
    interrupt = (took("steady") - took("steady-alone") - start - spent) / samples
    theirs = (took("perf") - took("perf-empty") - took("steady-alone")) / samples
    print(f"An interrupt costs {interrupt:.0f} besides. A sample of perf -g costs {theirs:.0f}.")
    print(f"{'javac':8}{'alone':>7}{'adds':>10}{'whole':>9}{'to perf':>9}")
    holds = True
    for run, most in ("large", MOST_ADDED), ("small", MOST_ADDED_TO_SMALL):
        samples, spent = account(run)
        cost = spent - account("empty")[1] + samples * max(interrupt, 0)
        alone = took(run) - took("empty") - cost
        whole = float(re.findall(r"([\d.]+)% whole, 0 lost", (SHARE / f"{run}.log").read_text())[0])
        met = 100 * cost / alone <= most and whole >= 99
        print(f"{run:8}{alone / 1e9:7.2f}{100 * cost / alone:9.2f}%{whole:8.2f}%"
              f"{cost / samples / theirs:9.1f}", "" if met else " MISSED")
        holds &= met
    return holds


def report_memory() -> bool:
    early, late = map(int, (SHARE / "kib").read_text().split())
    unloaded = int((SHARE / "unloaded").read_text())
    holds = late <= MOST_GROWTH * early and unloaded > 1000
    print(f"{early / 1024:.1f} MiB after a minute, {late / 1024:.1f} after ten; {unloaded} classes",
          "were unloaded", "" if holds else " MISSED")
    return holds


def main() -> int:
    holds = True
    for name, script, report in ("cost", PROLOGUE + COST, report_cost), ("memory", MEMORY,
                                                                         report_memory):
        if name in (sys.argv[1:] or [name]):
            shutil.rmtree(SHARE, ignore_errors=True)
            guest = Guest(icount=name == "cost", memory="3G", share=SHARE, timeout=3600)
            holds &= not guest.run(["bash", "-ec", script]) and report()
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
