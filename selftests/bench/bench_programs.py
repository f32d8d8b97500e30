#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_programs.py [--no-perf] [PROGRAM...]: what recording adds to real programs at default
settings, beside perf's DWARF mode in the same guest. docs/performance.md has the method."""

import math
import re
import shutil
import statistics
import sys
from dataclasses import dataclass

import builds
from debian import TOP
from guest import Guest

SHARE = builds.BUILD / "bench-programs"
SOURCES = TOP / "selftests/workloads"
TEMPLATES = f"-ftemplate-depth=3000 -fsyntax-only {SOURCES}/templates.cc"
ONE_C_FILE = f"-D_GNU_SOURCE -O2 -S {SOURCES}/server.c"
LEAST_WHOLE = 99
# A figure has regressed once it is above the stated one by a tenth, and by this many points.
SLACK = 1.5
ROOTS = re.compile(r"_start\b|__libc_start_(call_)?main|clone3?\b")

# The guest's clock jumps while it is idle, so only the rest counts. A compiler's own work varies by
# a hundredth with its addresses, and Python's with its hashes.
PROLOGUE = """
modprobe stackwell; cd /tmp; sysctl -q kernel.randomize_va_space=0; export PYTHONHASHSEED=0
busy() { awk '/^now at/ { n += $3 } /_sleeptime/ { n -= $3 } END { printf "%.0f", n }' \\
    /proc/timer_list; }
timed() { local before=$(busy); "${@:2}" >$1.out 2>>/share/$1.log; echo $(($(busy) - before)) \\
    >>/share/$1.ns; }
ours() { stackwell record -v -o /share/stackwell.data "$@"; }
theirs() { perf record -q -B -N -F 999 --call-graph dwarf "$@"; }
"""
POSTGRES = """
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin); install -d -o nobody database
server() { setpriv --reuid nobody --regid nogroup --clear-groups "$@" -D database >/dev/null; }
server initdb --no-sync -U root; server pg_ctl start -o '-k /tmp'
export PGHOST=127.0.0.1 PGUSER=root PGDATABASE=postgres; pgbench -i -q 2>/dev/null
"""


@dataclass
class Program:
    name: str
    command: str
    stated: float  # the least percentage that docs/performance.md has said Stackwell adds
    options: str = ""
    before: str = ""
    after: str = ""
    target: float = math.inf  # what it may not pass, however near the stated figure that is
    repeats: int = 1  # of a recording, whose cost varies with the files that its samples meet

    def script(self, with_perf: bool) -> str:
        """The first run of each command only brings its files into memory."""
        name, command = self.name, self.command
        lines = [self.before, f"{command} >/dev/null", f"timed {name}-alone {command}"]
        for recorder in ("ours", "theirs")[:1 + with_perf]:
            record = f"{recorder} {self.options} --"
            lines += [f"[ -e {recorder} ] || {record} true >{recorder} 2>&1"]
            timings = [f"timed {name}-{recorder}-empty {record} true",
                       f"timed {name}-{recorder} {record} {command}"]
            lines += timings * (self.repeats if recorder == "ours" else 1)
        if with_perf:
            lines += [f"timed {name}-script perf script --no-inline -F tid,ip,sym",
                      f"mv {name}-script.out /share; rm perf.data*"]
        return "\n".join([*lines, self.after, ""])

    def took(self, run: str) -> float:
        return statistics.fmean(map(int, (SHARE / f"{self.name}-{run}.ns").read_text().split()))

    def added(self, recorder: str) -> float:
        recorded = self.took(recorder) - self.took(f"{recorder}-empty")
        return 100 * (recorded / self.took("alone") - 1)

    def whole(self) -> float:
        summary = (SHARE / f"{self.name}-ours.log").read_text()
        shares = re.findall(r"([\d.]+)% whole, 0 lost", summary)
        return min(map(float, shares)) if len(shares) == self.repeats else 0

    def whole_for_perf(self) -> float:
        stacks = (SHARE / f"{self.name}-script.out").read_text().strip().split("\n\n")
        return 100 * sum(bool(ROOTS.search(stack)) for stack in stacks) / len(stacks)


PROGRAMS = [
    Program("python3", f"/usr/bin/python3 -S {SOURCES}/busy.py 20", 4.1, target=5, repeats=5),
    Program("gcc", f"sh -c 'for i in 1 2 3 4 5; do gcc {ONE_C_FILE}; done'", 13.2, target=15,
            repeats=3),
    Program("g++", f"g++ {TEMPLATES}", 21.7, target=25),
    Program("clang++", f"clang++ -w {TEMPLATES}", 67.2),
    Program("postgres", "pgbench -n -c 4 -t 250", 19.9, "-a", POSTGRES, "server pg_ctl stop"),
]


def report(program: Program, with_perf: bool) -> bool:
    added, whole = program.added("ours"), program.whole()
    line = f"{program.name:10}{program.took('alone') / 1e9:7.2f}{added:9.1f}%{whole:8.2f}%"
    if with_perf:
        line += (f"{program.added('theirs'):9.1f}%"
                 f"{100 * program.took('script') / program.took('alone'):8.0f}%"
                 f"{program.whole_for_perf():8.1f}%")
    holds = added <= min(1.1 * program.stated + SLACK, program.target) and whole >= LEAST_WHOLE
    print(line if holds else f"{line}  REGRESSED from {program.stated}%, {LEAST_WHOLE}% whole")
    return holds


def main() -> int:
    with_perf = "--no-perf" not in sys.argv
    programs = [program for program in PROGRAMS if program.name in sys.argv] or PROGRAMS
    shutil.rmtree(SHARE, ignore_errors=True)
    script = PROLOGUE + "".join(program.script(with_perf) for program in programs)
    if Guest(icount=True, memory="2G", share=SHARE, timeout=3600).run(["bash", "-ec", script]):
        return 1
    print(f"{'':10}{'alone':>7}{'Stackwell':>19}" + with_perf * f"{'perf --call-graph dwarf':>28}")
    print(f"{'program':10}{'G':>7}{'adds':>10}{'whole':>9}" +
          with_perf * f"{'adds':>10}{'script':>9}{'whole':>9}")
    return 0 if all([report(program, with_perf) for program in programs]) else 1


if __name__ == "__main__":
    sys.exit(main())
