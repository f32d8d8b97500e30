#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_mappings.py [KERNEL...]: instructions that recording adds to each millisecond of a JIT that
maps a page of code in it, beside those that `perf record -g` adds. The recorders' own work is
included, and the brake is at its default."""

import re
import sys

from guest import Guest

KERNELS = ("6.1", "6.12")
FEW, MANY = 6000, 60000
# Pages of code. The first ones share the CPU with the recorder's start, by a varying number of the
# scheduler's slices. So they are left out of the run itself: a shorter run cannot be subtracted.
UNTIMED, PAGES = 500, 2500
# The least counts. A run may meet a new file, and the clock jumps while the host reads that.
REPEATS = 3
GOAL = 2  # of perf's cost
# A lookup among ten times the mappings descends one more level of their tree.
MOST_GROWTH = 1.1
RECORDERS = {
    "alone": "",
    "perf": "perf record -q -g -B -N --synth=no -e cpu-clock -F 999 -o perf.data --",
    "stackwell": "stackwell record -e cpu-clock -F 999 --",
}


def script() -> str:
    # The clock jumps while the guest waits for the host's files, so a first run reads them.
    lines = ["modprobe stackwell; cd /tmp",
             *(f"{recorder} server-fp -j 2 -n 50 >/dev/null 2>&1"
               for recorder in RECORDERS.values())]
    lines += [f"echo run {name} {mappings} $({recorder} server-fp -j {mappings} -n {PAGES}"
              f" -u {UNTIMED} 2>summary) $(head -n 1 summary)"
              for name, recorder in RECORDERS.items() for mappings in (FEW, MANY)
              for _ in range(REPEATS if recorder else 1)]
    return "\n".join(lines)


def measure(kernel: str) -> list[str]:
    """Prints the figures, and returns the goals that were missed."""
    chunks: list[bytes] = []
    status = Guest(kernel, icount=True, timeout=1500).run(["bash", "-ec", script()], chunks.append)
    output = b"".join(chunks).decode()
    runs = re.findall(rf"^run (\w+) (\d+) ready {PAGES} (\d+)(.*)", output, re.M)
    if status or len(runs) != 2 + 2 * REPEATS * (len(RECORDERS) - 1):
        return [f"a run failed:\n{output}"]
    missed = [f"not 99% whole, or samples lost:{summary}" for name, *_, summary in runs
              if name == "stackwell" and not re.search(r" (99|100)\.\d+% whole, 0 lost", summary)]

    def per_page(name: str, mappings: int) -> float:
        times = [int(ns) for *case, ns, _ in runs if case == [name, str(mappings)]]
        return min(times) / (PAGES - UNTIMED)

    ours = {}
    for mappings in FEW, MANY:
        alone = per_page("alone", mappings)
        perfs, ours[mappings] = (per_page(name, mappings) - alone for name in ("perf", "stackwell"))
        print(f"{kernel:8}{mappings:9}{alone:10.0f}{perfs:10.0f}{ours[mappings]:11.0f}"
              f"{ours[mappings] / perfs:7.2f}")
        if not 0 < ours[mappings] <= GOAL * perfs:
            missed.append(f"beside {mappings} mappings, the cost is over {GOAL} times perf's")
    if ours[MANY] > MOST_GROWTH * ours[FEW]:
        missed.append("the cost grows with the mappings")
    return missed


def main() -> int:
    print(f"{'kernel':8}{'mappings':>9}{'alone':>10}{'perf -g':>10}{'stackwell':>11}{'ratio':>7}")
    missed = [f"{kernel}: {goal}" for kernel in sys.argv[1:] or KERNELS for goal in measure(kernel)]
    for goal in missed:
        print(f"MISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
