#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_sampling.py [GUEST...] [CASE...]: instructions for a sample, the recorder's own included,
beside perf's and bpftrace's in the same guest. docs/performance.md has the method."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

import builds
from debian import tree
from guest import Guest
from machines import FOREIGN_ROOT, TOOLS_SUITE

SHARE = builds.BUILD / "bench-sampling"
# In instructions. The difference between the two runs leaves out what starting costs.
FIRST_RUN, SHORT_RUN, LONG_RUN = 20_000_000, 300_000_000, 1_300_000_000
# For cheap cases on x86-64, since the reader drains only once a second.
LONGER_RUN = 6_300_000_000
TIP = r"(;twig_left|;twig_right){1,8};spin"


@dataclass
class Case:
    name: str
    command: str
    depth: int
    stated: dict[str, float]  # ratios to perf that docs/performance.md has stated, by column
    frequency: int = 4000
    round_instructions: int = 12_000
    peers: tuple[str, ...] = ()  # besides perf -g, on 6.12
    long_run: int = LONG_RUN

    def is_true_chain(self, stack: str) -> bool:
        if self.command.startswith("turns"):
            return stack.count(";step_") == self.depth and "[" not in stack
        rungs = ";".join(("rung_a", "rung_b", "rung_c")[i % 3] for i in range(self.depth))
        root, _, tip = stack.partition(f";main;{rungs};work")
        return root.endswith(";_start;__libc_start_main;__libc_start_call_main") and bool(
            re.fullmatch(TIP, tip))


# Each guest's columns, with their recorders.
GUESTS = {"6.12": {"6.12": "tables", "deferred": "deferred"}, "6.1": {"6.1": "tables"},
          "arm64": {"arm64": "tables"}}
CASES = [
    Case("10", "ladder{}", 10, {"6.12": 1.57, "deferred": 1.68, "6.1": 1.78, "arm64": 1.25},
         long_run=LONGER_RUN),
    Case("100", "ladder{}", 100, {"6.12": 0.72, "deferred": 0.78, "6.1": 0.73, "arm64": 0.56},
         peers=("bpftrace", "dwarf"), long_run=LONGER_RUN),
    Case("1000", "ladder{}", 1000, {"6.12": 0.21, "deferred": 0.24, "6.1": 0.23, "arm64": 0.15}),
    Case("7900", "ladder{}", 7900, {"6.12": 0.12}, frequency=1000, long_run=LONGER_RUN // 2),
    Case("threads", "turns{} threads", 1000, {"6.12": 0.23}, round_instructions=240_000),
    Case("cold", "turns{} cold", 1000, {"6.12": 2.86, "deferred": 2.60, "6.1": 2.48, "arm64": 1.84},
         round_instructions=260_000),
]

PERF = "perf record -q -B -N --synth=no -e cpu-clock -F {frequency} -o {file}"
# Tables are made during a first run. Their workers would share the CPU with the timed one, by a
# varying number of the scheduler's slices.
OURS = ("stackwell record -v -e cpu-clock -F {frequency} -o {file} -- "
        "sh -c '{first} >/dev/null; sleep 1; exec {command}' 2>{file}.log")
OUR_RECORDERS = ("tables", "deferred")
RECORDERS = {
    "alone": "{command}",
    "perf": PERF + " -g -- {command}",
    "dwarf": PERF + " --call-graph dwarf,65528 -m 1024 -- {command}",
    "bpftrace": "bpftrace -o {file} -c \"$STACKWELL_WORKLOADS/{command}\" -e "
                "'profile:hz:{frequency} /pid == cpid/ {{ @[ustack] = count() }}'",
    "tables": "echo 0 >$DEFER; " + OURS,
    "deferred": "echo 1 >$DEFER; " + OURS,
}
PROLOGUE = """
modprobe stackwell max_cpu_percent=100; cd /tmp; DEFER=/sys/module/stackwell/parameters/always_defer
echo 8100 >/proc/sys/kernel/perf_event_max_stack; echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
ladder-fp 1 1 >/dev/null
"""


@dataclass
class Run:
    case: Case
    recorder: str
    instructions: int

    @property
    def file(self) -> str:
        return f"{self.case.name}-{self.recorder}-{self.instructions}"

    def script(self) -> str:
        build = "-fp" if self.recorder in ("alone", "perf", "bpftrace") else ""
        rounds = self.instructions // self.case.round_instructions
        program = f"{self.case.command.format(build)} {self.case.depth}"
        line = RECORDERS[self.recorder.split("-")[0]].format(
            command=f"{program} {rounds}", file=self.file, frequency=self.case.frequency,
            first=f"{program} {FIRST_RUN // self.case.round_instructions}")
        keep = f"ls -l {self.file} >/share/{self.file}.size; rm {self.file}"
        if self.recorder in OUR_RECORDERS:
            keep = f"mv {self.file} {self.file}.log /share"
        elif "alone" in self.recorder:
            keep = ""
        return f"{line} >/share/{self.file}.ns\n{keep}\n"

    def elapsed(self) -> int:
        return int((SHARE / f"{self.file}.ns").read_text().split()[-1])

    def logged(self, what: str) -> int:
        return int(re.findall(what, (SHARE / f"{self.file}.log").read_text())[0])

    def check(self) -> None:
        """Nothing was lost, and each chain is the true one; for perf, it has its length."""
        if self.recorder == "perf":
            size = int((SHARE / f"{self.file}.size").read_text().split()[4])
            assert size > 0.85 * 8 * self.case.depth * self.elapsed() * self.case.frequency / 1e9
        if self.recorder not in OUR_RECORDERS:
            return
        assert " 100.00% whole, 0 lost" in (SHARE / f"{self.file}.log").read_text(), self.file
        folded = subprocess.run([os.environ["STACKWELL"], "export", "--format", "folded",
                                 "--user-only", "-i", SHARE / self.file],
                                check=True, text=True, stdout=subprocess.PIPE).stdout
        stacks = re.findall(r"^(.*;spin) \d+$", folded, re.M)
        assert stacks and all(map(self.case.is_true_chain, stacks)), self.file


def runs(case: Case, recorder: str) -> tuple[Run, Run]:
    # A copy of 64 KB for each sample would fill the guest's memory.
    if recorder == "dwarf":
        return Run(case, recorder, SHORT_RUN // 5), Run(case, recorder, LONG_RUN // 5)
    return Run(case, recorder, SHORT_RUN), Run(case, recorder, case.long_run)


def cost(case: Case, recorder: str) -> tuple[float, float]:
    """For a sample: the whole cost, and the part that is Stackwell's reader's."""
    short, long = runs(case, recorder)
    alone = runs(case, "alone" if recorder in ("perf", "bpftrace") else "alone-tables")
    share = (long.instructions - short.instructions) / (case.long_run - SHORT_RUN)
    work = (alone[1].elapsed() - alone[0].elapsed()) * share
    elapsed = long.elapsed() - short.elapsed()
    short.check()
    long.check()
    if recorder not in OUR_RECORDERS:
        # A peer's own process is not sampled, so this overcounts, which favours the peer.
        return (elapsed - work) / (elapsed * case.frequency / 1e9), 0
    samples, reader = (long.logged(what) - short.logged(what)
                       for what in (r"(\d+) taken", r"reader: (\d+) ns"))
    return (elapsed - work) / samples, reader / samples


def peers(case: Case, guest: str) -> tuple[str, ...]:
    return case.peers if guest == "6.12" else ()


def report(case: Case, guest: str, column: str) -> bool:
    perf = cost(case, "perf")[0]
    whole, reader = cost(case, GUESTS[guest][column])
    holds = whole / perf <= 1.1 * case.stated[column]
    print(f"{column:10}{case.name:8}{perf:9.0f}{whole:10.0f}{reader:8.0f}{whole / perf:7.2f}",
          *(f" {peer} {cost(case, peer)[0]:.0f}" for peer in peers(case, column)),
          "" if holds else f" REGRESSED from {case.stated[column]}", flush=True)
    return holds


def measure(name: str, cases: list[Case]) -> bool:
    guest = Guest(icount=True, memory="2G", share=SHARE, timeout=3600)
    if name == "arm64":
        cases = [replace(case, long_run=LONG_RUN) for case in cases]
        guest.arch = name
        guest.root = tree("root", TOOLS_SUITE, name, [*FOREIGN_ROOT, "linux-perf"])
    else:
        guest.kernel = name
    columns = [(case, column) for case in cases for column in GUESTS[name] if column in case.stated]
    planned = [(case, recorder) for case in cases if name in case.stated
               for recorder in ("alone", "alone-tables", "perf", *peers(case, name))]
    planned += [(case, GUESTS[name][column]) for case, column in columns]
    shutil.rmtree(SHARE, ignore_errors=True)
    script = "".join(run.script() for case, recorder in planned for run in runs(case, recorder))
    return not guest.run(["bash", "-ec", PROLOGUE + script]) and all(
        [report(case, name, column) for case, column in columns])


def main() -> int:
    cases = [case for case in CASES if case.name in sys.argv] or CASES
    guests = [name for name in GUESTS if name in sys.argv] or list(GUESTS)
    print(f"{'':10}{'case':8}{'perf -g':>9}{'Stackwell':>10}{'reader':>8}{'ratio':>7}")
    return 0 if all([measure(name, cases) for name in guests]) else 1


if __name__ == "__main__":
    sys.exit(main())
