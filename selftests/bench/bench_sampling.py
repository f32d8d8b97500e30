#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_sampling.py [CASE...]: instructions for a sample, the recorder's own included, beside
perf's and bpftrace's in the same guest. docs/performance.md has the method."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import builds
from guest import Guest

SHARE = builds.BUILD / "bench-sampling"
# In instructions. The difference between the two runs leaves out what starting costs.
SHORT_RUN, LONG_RUN = 300_000_000, 1_300_000_000
TIP = r"(;twig_left|;twig_right){1,8};spin"


@dataclass
class Case:
    name: str
    command: str
    depth: int
    goal: float  # of perf's cost
    frequency: int = 4000
    round_instructions: int = 12_000
    peers: tuple[str, ...] = ("perf",)

    def is_true_chain(self, stack: str) -> bool:
        if self.command.startswith("turns"):
            return stack.count(";step_") == self.depth and "[" not in stack
        rungs = ";".join(("rung_a", "rung_b", "rung_c")[i % 3] for i in range(self.depth))
        root, _, tip = stack.partition(f";main;{rungs};work")
        return root.endswith(";_start;__libc_start_main;__libc_start_call_main") and bool(
            re.fullmatch(TIP, tip))


CASES = [
    Case("10", "ladder{}", 10, 1),
    Case("100", "ladder{}", 100, 0.6, peers=("perf", "bpftrace", "dwarf")),
    Case("1000", "ladder{}", 1000, 0.25, peers=("perf", "dwarf")),
    Case("7900", "ladder{}", 7900, 0.2, frequency=1000),
    Case("threads", "turns{} threads", 1000, 0.35, round_instructions=240_000),
    Case("cold", "turns{} cold", 1000, 1, round_instructions=260_000),
]

PERF = "perf record -q -B -N --synth=no -e cpu-clock -F {frequency} -o {file}"
RECORDERS = {
    "alone": "{command}",
    "perf": PERF + " -g -- {command}",
    "dwarf": PERF + " --call-graph dwarf,65528 -m 1024 -- {command}",
    "bpftrace": "bpftrace -o {file} -c \"$STACKWELL_WORKLOADS/{command}\" -e "
                "'profile:hz:{frequency} /pid == cpid/ {{ @[ustack] = count() }}'",
    "fp": "stackwell record -v -e cpu-clock -F {frequency} -o {file} -- {command} 2>{file}.log",
}
RECORDERS["tables"] = RECORDERS["fp"]
PROLOGUE = """
modprobe stackwell max_cpu_percent=100; cd /tmp
sysctl -q kernel.perf_event_max_stack=8100 kernel.perf_cpu_time_max_percent=0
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
        build = "" if self.recorder in ("tables", "alone-tables", "dwarf") else "-fp"
        rounds = self.instructions // self.case.round_instructions
        command = f"{self.case.command.format(build)} {self.case.depth} {rounds}"
        line = RECORDERS[self.recorder.split("-")[0]].format(
            command=command, file=self.file,
            frequency=self.case.frequency)
        keep = f"ls -l {self.file} >/share/{self.file}.size; rm {self.file}"
        if self.recorder in ("fp", "tables"):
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
        if self.recorder not in ("fp", "tables"):
            return
        assert " 100.00% whole, 0 lost" in (SHARE / f"{self.file}.log").read_text(), self.file
        folded = subprocess.run([os.environ["STACKWELL"], "export", "--format", "folded",
                                 "--user-only", "-i", SHARE / self.file],
                                check=True, text=True, stdout=subprocess.PIPE).stdout
        stacks = re.findall(r"^(.*;spin) \d+$", folded, re.M)
        assert stacks and all(map(self.case.is_true_chain, stacks)), self.file


def runs(case: Case, recorder: str) -> tuple[Run, Run]:
    # A copy of 64 KB for each sample would fill the guest's memory.
    share = 5 if recorder == "dwarf" else 1
    return Run(case, recorder, SHORT_RUN // share), Run(case, recorder, LONG_RUN // share)


def recorders(case: Case) -> list[str]:
    return ["alone", "alone-tables", *case.peers, "fp", "tables"]


def cost(case: Case, recorder: str) -> tuple[float, float]:
    """For a sample: the whole cost, and the part that is Stackwell's reader's."""
    short, long = runs(case, recorder)
    alone = runs(case, "alone-tables" if recorder in ("tables", "dwarf") else "alone")
    work = (alone[1].elapsed() - alone[0].elapsed()) * long.instructions / LONG_RUN
    elapsed = long.elapsed() - short.elapsed()
    short.check()
    long.check()
    if recorder not in ("fp", "tables"):
        # A peer's own process is not sampled, so this overcounts, which favours the peer.
        return (elapsed - work) / (elapsed * case.frequency / 1e9), 0
    samples, reader = (long.logged(what) - short.logged(what)
                       for what in (r"(\d+) taken", r"reader: (\d+) ns"))
    return (elapsed - work) / samples, reader / samples


def report(case: Case) -> bool:
    peers = {name: cost(case, name)[0] for name in case.peers}
    line, reached = f"{case.name:8}{peers['perf']:9.0f}", True
    for recorder in ("fp", "tables"):
        whole, reader = cost(case, recorder)
        ratio = (whole - reader if case.name == "cold" else whole) / peers["perf"]
        line += f"{whole:10.0f}{reader:8.0f}{ratio:7.2f}"
        reached &= ratio <= case.goal
    others = "".join(f"  {name} {value:.0f}" for name, value in peers.items() if name != "perf")
    print(f"{line}{case.goal:7.2f}{'' if reached else ' MISSED'}{others}")
    return reached


def main() -> int:
    cases = [case for case in CASES if case.name in sys.argv[1:] or not sys.argv[1:]]
    shutil.rmtree(SHARE, ignore_errors=True)
    script = "".join(run.script() for case in cases for recorder in recorders(case)
                     for run in runs(case, recorder))
    if Guest(icount=True, memory="2G", share=SHARE, timeout=3600).run(
            ["bash", "-ec", PROLOGUE + script]):
        return 1
    print(f"{'':17}{'frame pointers':>25}{'none':>25}")
    print(f"{'case':8}{'perf -g':>9}" + f"{'all':>10}{'reader':>8}{'ratio':>7}" * 2 + "   goal")
    return 0 if all([report(case) for case in cases]) else 1


if __name__ == "__main__":
    sys.exit(main())
