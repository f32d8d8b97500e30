#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_recording.py [bytes|programs|memory|start|idle]...: what a recording costs besides its
samples' instructions. docs/performance.md has the method."""

import re
import shutil
import subprocess
import sys

import builds
from debian import TOP
from guest import Guest

SHARE = builds.BUILD / "bench-recording"
SOURCES = TOP / "selftests/workloads"
PROLOGUE = """
modprobe stackwell max_stack=131072 max_cpu_percent=100; cd /tmp; ulimit -s 65536
record() { stackwell record -v -o "/share/$1" "${@:2}" >/dev/null 2>"/share/$1.log"; }
"""
PROGRAMS = {
    "python3": f"/usr/bin/python3 {SOURCES}/nested_lists.py",
    "ruby": f"ruby {SOURCES}/blocks.rb",
    "g++": f"g++ -ftemplate-depth=3000 -c {SOURCES}/templates.cc",
    "node": f"node --perf-basic-prof {SOURCES}/recurse.js",
    "java": f"java -XX:+PreserveFramePointer -cp {SHARE} Recurse",
}
RING_KIB = 8192


def in_guest(script: str, icount: bool = False) -> None:
    if Guest(icount=icount, memory="2G", share=SHARE, timeout=1800).run(
            ["bash", "-ec", PROLOGUE + script]):
        sys.exit("a command failed in the guest")


def logged(name: str, pattern: str) -> int:
    return int(re.findall(pattern, (SHARE / f"{name}.log").read_text())[0])


def bytes_per_sample(name: str) -> float:
    return (SHARE / name).stat().st_size / logged(name, r"(\d+) delivered")


def verdict(text: str, reached: bool) -> bool:
    print(text if reached else f"{text}: MISSED")
    return reached


def ladder_bytes() -> list[bool]:
    in_guest("record 1000 -F 999 --duration 12 ladder 1000 1000000000\n"
             "record 100000 -F 199 --duration 55 ladder 100000 1000000000\n")
    return [verdict(f"ladder at depth {depth}: {bytes_per_sample(depth):.1f} bytes a sample, over "
                    f"{(count := logged(depth, '([0-9]+) delivered'))} samples",
                    bytes_per_sample(depth) <= 32 and count >= 10000)
            for depth in ("1000", "100000")]


def program_bytes() -> list[bool]:
    subprocess.run(["javac", "-d", SHARE, SOURCES / "Recurse.java"], check=True)
    # perf writes the same number of bytes for every sample, so a part of the run shows it.
    in_guest("".join(
        f"record {name} {command}\n"
        f"perf record -q -B -N -F 499 -m 1024 --call-graph dwarf,65528 -o perf.data "
        f"timeout -s KILL 0.3 {command} >/dev/null || true; mv perf.data /share/{name}.perf\n"
        for name, command in PROGRAMS.items()), icount=True)
    results = []
    for name in PROGRAMS:
        file = SHARE / f"{name}.perf"
        events = subprocess.run(["perf", "report", "--stats", "-i", file], check=True, text=True,
                                capture_output=True).stdout
        theirs = file.stat().st_size / int(re.findall(r"SAMPLE events: +(\d+)", events)[0])
        ours = bytes_per_sample(name)
        results.append(verdict(f"{name}: {ours:.0f} bytes a sample, perf's DWARF mode {theirs:.0f}"
                               f" (1/{theirs / ours:.0f})", 100 * ours <= theirs))
    return results


def memory() -> list[bool]:
    in_guest(f"while :; do /bin/echo; ls -l /usr; done >/dev/null &\n"
             f"while :; do {PROGRAMS['python3']}; done &\n" +
             "".join(f"record {seconds}s -a -F 99 -m {RING_KIB}K --duration {seconds}\n"
                     for seconds in (8, 80)))
    results = []
    for name in ("8s", "80s"):
        # Each of the two rings is mapped twice.
        rest = (logged(name, r"(\d+) KiB resident") - 4 * RING_KIB
                - logged(name, r"(\d+) bytes of tables") / 1024) / 1024
        results.append(verdict(f"record -a for {name}: {rest:.1f} MiB besides rings and tables",
                               rest < 64))
    return results


def start() -> list[bool]:
    in_guest("TIMEFORMAT=%R\nfor i in 1 2; do\n"
             "{ time stackwell record -q -- /bin/true; } 2>>/share/ours\n"
             "{ time perf record -q -g -- /bin/true; } 2>>/share/perf\ndone\n", icount=True)
    ours, theirs = ([float(time) for time in (SHARE / name).read_text().split()]
                    for name in ("ours", "perf"))
    return [verdict(f"record -- /bin/true, {run} run: {ours[i]:.3f} s, perf record -g "
                    f"{theirs[i]:.3f} s ({ours[i] / theirs[i]:.2f})", ours[i] <= theirs[i])
            for i, run in enumerate(("first", "second"))]


def idle() -> list[bool]:
    work = "for i in 1 2 3; do turns threads 10 400; done >/share/"
    in_guest(f"{work}loaded; rmmod stackwell; {work}unloaded\n", icount=True)
    loaded, unloaded = (min(map(int, (SHARE / name).read_text().split()))
                        for name in ("loaded", "unloaded"))
    return [verdict(f"threads taking turns, with the module loaded and idle: "
                    f"{loaded / unloaded:.4f} of the time without it", loaded < 1.001 * unloaded)]


def main() -> int:
    parts = {"bytes": ladder_bytes, "programs": program_bytes, "memory": memory, "start": start,
             "idle": idle}
    shutil.rmtree(SHARE, ignore_errors=True)
    return 0 if all([reached for name in sys.argv[1:] or parts for reached in parts[name]()]) else 1


if __name__ == "__main__":
    sys.exit(main())
