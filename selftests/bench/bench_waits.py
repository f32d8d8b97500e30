#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Instructions added to a context switch and to a contended lock at depth 100, beside those of
`perf record -g` on the same tracepoints. The recorders' own work is included."""

import re
import sys
from dataclasses import dataclass

from guest import Guest

DEPTH = 100
GOAL = 0.5
ALL_WHOLE = re.compile(r"\((99\.\d+|100\.00)%\).* 0 lost")
PERF = "perf record -q -g -B -N --synth=no -c 1 -m 8M -o perf.data -e"


@dataclass
class Case:
    name: str
    mode: str  # of workloads/churn.c
    policy: str  # for chrt
    count: int
    waits_each: int
    ours: str
    tracepoints: str


# The policies fix the order in which threads run, so that each recorder meets the same work.
CASES = [
    Case("context switch", "switch", "--batch 0", 15000, 2, "stackwell record --off-cpu",
         "sched:sched_switch,sched:sched_wakeup"),
    Case("contended lock", "lock", "--fifo 1", 5000, 1, "stackwell lock record",
         "lock:contention_begin,lock:contention_end"),
]

# The difference between a long run and a short one leaves out what starting costs. That varies by
# ten million, so the runs differ by ten thousand waits or more.
PROLOGUE = f"""
modprobe stackwell max_cpu_percent=100; modprobe stackwell_test; cd /tmp
busy_ns() {{
    awk '/^now at/ {{ ns += $3 }} /_sleeptime/ {{ ns -= $3 }} END {{ printf "%.0f", ns }}' \\
        /proc/timer_list
}}
cost() {{
    label=$1 recorder=$2 program=$3 count=$4
    for n in 10 $count $((3 * count)); do
        start=$(busy_ns)
        $recorder $program $n {DEPTH} >/dev/null 2>messages || {{ cat messages; exit 1; }}
        short=$long long=$(($(busy_ns) - start))
    done
    echo "cost $label $(((long - short) / (2 * count)))"
}}
whole() {{
    stackwell export --format folded |
        awk -F';' '{{ n = gsub(/;descend/, "") }} n == {DEPTH} && !/\\[(broken|truncated)/' |
        grep -q .
    echo "check $1 $(stackwell report --stdio -g none | grep Stacks:)"
}}
"""


def script(case: Case) -> str:
    def cost(label: str, recorder: str, program: str) -> str:
        return (f"cost {case.mode}/{label} '{recorder}' "
                f"'chrt {case.policy} {program} {case.mode}' {case.count}")

    return "\n".join([
        cost("alone", "", "churn-fp"), cost("perf", f"{PERF} {case.tracepoints}", "churn-fp"),
        cost("fp", case.ours, "churn-fp"), f"whole {case.mode}",
        cost("tables", case.ours, "churn"), f"whole {case.mode}", ""])


def main() -> int:
    chunks: list[bytes] = []
    status = Guest(icount=True, timeout=1500).run(
        ["bash", "-ec", PROLOGUE + "".join(map(script, CASES))], chunks.append)
    output = b"".join(chunks).decode()
    if status:
        print(output)
        return 1
    costs = {name: int(value) for name, value in re.findall(r"^cost (\S+) (\d+)", output, re.M)}
    missed = [f"not every stack is whole: {line}" for line in output.splitlines()
              if line.startswith("check") and not ALL_WHOLE.search(line)]
    print(f"{'instructions added to a':25}{'perf -g':>9}{'frame pointers':>22}{'tables':>16}")
    for case in CASES:
        perf, *ours = ((costs[f"{case.mode}/{label}"] - costs[f"{case.mode}/alone"])
                       / case.waits_each for label in ("perf", "fp", "tables"))
        print(f"{case.name:25}{perf:9.0f}      "
              + "".join(f"{cost:9.0f} ({cost / perf:.2f})" for cost in ours))
        if not 0 < min(ours) <= max(ours) <= GOAL * perf:
            missed.append(f"a {case.name} costs over {GOAL} of perf's")
    for goal in missed:
        print(f"MISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
