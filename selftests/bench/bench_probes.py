#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Instructions added at depth 100: to a uprobe's hit, beside those of `perf record -g`, and to a
context switch by --wakers, beside --off-cpu alone. The recorders' own work is included."""

import re
import sys

from bench_waits import ALL_WHOLE, DEPTH, PERF, PROLOGUE
from guest import Guest

CALLS, ROUNDS = 30000, 10000
PROBE = "stackwell record -e uprobe:$(type -p {}):probed"
SWITCHES = "'chrt --batch 0 churn switch'"
SCRIPT = f"""
program=$(type -p culprits-fp)
echo "p:peer/it $program:0x$(nm $program | sed -n 's/ t probed$//p') arg1=%di:s64" \\
    > /sys/kernel/tracing/dynamic_events
cost call '' 'culprits-fp calls' {CALLS}
cost counted 'perf stat -e peer:it' 'culprits-fp calls' {CALLS}
cost perf '{PERF} peer:it' 'culprits-fp calls' {CALLS}
cost fp "{PROBE.format("culprits-fp")}" 'culprits-fp calls' {CALLS}; whole fp
cost tables "{PROBE.format("culprits")}" 'culprits calls' {CALLS}; whole tables
cost filtered "{PROBE.format("culprits")} --filter arg1<0" 'culprits calls' {CALLS}
cost switch '' {SWITCHES} {ROUNDS}
cost off-cpu 'stackwell record --off-cpu' {SWITCHES} {ROUNDS}
cost wakers 'stackwell record --off-cpu --wakers' {SWITCHES} {ROUNDS}
stackwell export --format folded | awk '{{ all += $NF }}
    gsub(/;descend/, "") == {2 * DEPTH} && !/\\[(broken|truncated)/ {{ n += $NF }}
    /\\[not seen]/ {{ unseen += $NF }} END {{ exit !(n > 0 && unseen < all / 100) }}'
"""
# What is measured, what it is added to, how often a round has it, its peer, and the goal.
ROWS = [
    ("uprobe, only counted", "counted", "call", 1, "perf", None),
    ("uprobe, perf record -g", "perf", "call", 1, "perf", None),
    ("uprobe, frame pointers", "fp", "call", 1, "perf", 1.0),
    ("uprobe, tables", "tables", "call", 1, "perf", 1.0),
    ("uprobe, dropped by a filter", "filtered", "call", 1, "perf", None),
    ("switch, --off-cpu", "off-cpu", "switch", 2, "off-cpu", None),
    ("switch, --off-cpu --wakers", "wakers", "switch", 2, "off-cpu", 2.0),
]


def main() -> int:
    chunks: list[bytes] = []
    status = Guest(icount=True, timeout=900).run(["bash", "-ec", PROLOGUE + SCRIPT], chunks.append)
    output = b"".join(chunks).decode()
    if status:
        print(output)
        return 1
    costs = {name: int(value) for name, value in re.findall(r"^cost (\S+) (-?\d+)", output, re.M)}
    missed = [f"not every stack is whole: {line}" for line in output.splitlines()
              if line.startswith("check") and not ALL_WHOLE.search(line)]
    for title, label, alone, each, peer, goal in ROWS:
        added = costs[label] - costs[alone]
        ratio = added / (costs[peer] - costs[alone])
        print(f"{title:30}{added / each:9.0f} ({ratio:.2f} of {peer})")
        if goal and not 0 < ratio <= goal:
            missed.append(f"{title} costs over {goal} of {peer}")
    for line in missed:
        print(f"MISSED: {line}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
