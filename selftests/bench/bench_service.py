#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""bench_service.py [cost|memory]: what the two units' commands add to a busy machine that has a
week of pieces, and the recorder's memory over 2,000. docs/performance.md has the method."""

import re
import shutil
import sys

from bench_programs import ONE_C_FILE, PROLOGUE, SHARE, SOURCES
from debian import TOP, capture
from guest import Guest

MOST_ADDED = 1
MOST_GROWTH = 1.05
ROUNDS = 4  # of the work, in just under a minute
WEEK = 7 * 24 * 60
UNIT = (TOP / "systemd/stackwell.service").read_text().replace("\\\n", "")
RECORD = "stackwell " + re.findall(r"^ExecStart=\S+ (.*) \$", UNIT, re.M)[0]
FOLDER = "/var/lib/stackwell"
PREPARE = f"groupadd stackwell; install -d -g stackwell -m 750 {FOLDER}\n"
# The pieces of the week have been sent already.
COST = f"""
work() {{
    for i in 1 2 3 4 5; do gcc {ONE_C_FILE}; done
    /usr/bin/python3 -S {SOURCES}/busy.py 40; head -c 4M /usr/bin/perl | xz >/dev/null
    for i in $(seq 300); do ls /usr >/dev/null; done
}}
push() {{ setpriv --reuid nobody --regid stackwell --clear-groups stackwell push \\
    --state /tmp/state --otlp http://127.0.0.1:4318 "$@" {FOLDER}; }}
work; timed alone work
{{receiver}} '{{"endpoint": "127.0.0.1:4318"}}' >/share/received & receiver=$!
until [ -s /share/received ]; do sleep 1; done
{RECORD} -- true; push
/usr/bin/python3 -c "
import glob, os, time
[done], [piece] = glob.glob('/tmp/state/*/done'), glob.glob('{FOLDER}/*')
for minute in range(1, {WEEK} - 60):
    name = time.strftime('stackwell.data.%Y%m%d%H%M%S00', time.gmtime(time.time() - 60 * minute))
    os.link(piece, f'{FOLDER}/{{name}}'); open(f'{{done}}/{{name}}', 'w').close()"
start() {{ {RECORD} --switch-output signal & recorder=$!; push --follow & sleep 20; }}
minute() {{ for round in $(seq {ROUNDS}); do work; done; kill -USR2 $recorder; sleep 3; }}
received() {{ awk '{{ n += $1 }} END {{ printf "%.0f", n }}' /proc/$receiver/task/*/schedstat; }}
timed start start
for run in first second; do
    before=$(received); timed $run minute; echo $(($(received) - before)) >/share/$run-receiver.ns
done
stackwell report -i {FOLDER} --no-idle --time -10m >/share/report 2>/dev/null
"""
# Each job is a new file in a new cgroup. The module's memory is charged to the recorder's.
MEMORY = f"""
modprobe stackwell; cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir recorder
(echo 0 >recorder/cgroup.procs; exec {RECORD} -F 199 --switch-output 150ms --switch-max-size 1M) &
job() {{ mkdir job$1; cp $(type -p ladder) /tmp/job$1
    (echo 0 >job$1/cgroup.procs; exec /tmp/job$1 $(($1 % 500)) 30ms >/dev/null)
    rm /tmp/job$1; rmdir job$1; }}
serial() {{ stackwell dump --header -i $(printf '%s\\n' {FOLDER}/*.*.* | tail -n 1) |
    sed -n 's/^# piece: *//p'; }}
for pieces in 1000 2000; do
    until [ $((++jobs % 20)) = 0 ] && [ $(serial) -ge $pieces ]; do job $jobs; done
    for i in 1 2 3 4 5 6 7 8 9; do
        job $((++jobs)); awk '/^(anon|kernel) / {{ n += $2 }} /^slab_reclaimable/ {{ n -= $2 }}
            END {{ print n }}' recorder/memory.stat
    done | sort -n | sed -n 5p
done >/share/bytes
echo $jobs >/share/jobs
"""


def took(run: str) -> int:
    return int((SHARE / f"{run}.ns").read_text())


def report_cost() -> bool:
    """The receiver stands for another machine. In the first minute, all files are new."""
    first, second = (100 * ((took(run) - took(f"{run}-receiver")) / (ROUNDS * took("alone")) - 1)
                     for run in ("first", "second"))
    is_sent = '"cc1"' in (SHARE / "received").read_text()
    whole = float(re.findall(r"whole \(([\d.]+)%", (SHARE / "report").read_text())[0])
    holds = max(first, second) < MOST_ADDED and whole >= 99 and is_sent
    print(f"{first:.2f}% added to the first minute, {second:.2f}% to the second; {whole}% whole.",
          f"Starting takes {took('start') / 1e9:.2f} G.", "" if holds else " MISSED")
    return holds


def report_memory() -> bool:
    early, late = map(int, (SHARE / "bytes").read_text().split())
    holds = late <= MOST_GROWTH * early
    print(f"{early / 2**20:.1f} MiB after 1,000 pieces, {late / 2**20:.1f} after 2,000, with",
          f"{int((SHARE / 'jobs').read_text())} jobs", "" if holds else " MISSED")
    return holds


def main() -> int:
    cost = PROLOGUE + COST.replace("{receiver}",
                                   capture(TOP / "selftests/guest/fetch", "collector").strip())
    holds = True
    for name, script, report in ("cost", cost, report_cost), ("memory", MEMORY, report_memory):
        if name in (sys.argv[1:] or [name]):
            shutil.rmtree(SHARE, ignore_errors=True)
            guest = Guest(icount=name == "cost", memory="2G", share=SHARE, timeout=1800)
            holds &= not guest.run(["bash", "-ec", PREPARE + script]) and report()
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
