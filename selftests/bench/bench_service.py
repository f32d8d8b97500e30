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
MINUTE, WEEK = 60e9, 7 * 24 * 60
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
push() {{ setpriv --reuid nobody --regid stackwell --clear-groups stackwell push --state /tmp/state \\
    --otlp http://127.0.0.1:4318 "$@" {FOLDER}; }}
work; timed alone work
{{receiver}} '{{"endpoint": "127.0.0.1:4318"}}' >/share/received &
until [ -s /share/received ]; do sleep 1; done
{RECORD} -- true; push
/usr/bin/python3 -c "
import glob, os, time
[done], [piece] = glob.glob('/tmp/state/*/done'), glob.glob('{FOLDER}/*')
for minute in range(1, {WEEK} - 60):
    name = time.strftime('stackwell.data.%Y%m%d%H%M%S00', time.gmtime(time.time() - 60 * minute))
    os.link(piece, f'{FOLDER}/{{name}}'); open(f'{{done}}/{{name}}', 'w').close()"
start() {{ {RECORD} --switch-output signal & recorder=$!; push --follow & sleep 20; }}
piece() {{ kill -USR2 $recorder; sleep 3; }}
timed start start; timed first work; timed again work; timed piece piece; timed idle piece
stackwell report -i {FOLDER} --no-idle --time -10m >/share/report 2>/dev/null
"""
# Each job is a new file in a new cgroup. The module's memory is charged to the recorder's.
MEMORY = f"""
modprobe stackwell; cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir recorder
(echo 0 >recorder/cgroup.procs; exec {RECORD} -F 199 --switch-output 150ms --switch-max-size 1M) &
job() {{ mkdir job$1; cp $(type -p ladder) /tmp/job$1
    (echo 0 >job$1/cgroup.procs; exec /tmp/job$1 $(($1 % 500)) 30ms >/dev/null)
    rm /tmp/job$1; rmdir job$1; }}
serial() {{ stackwell dump --header -i $(ls {FOLDER}/*.*.* | tail -n 1) | sed -n 's/^# piece: *//p'; }}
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
    """A minute has one piece, and in the worst case all the files are new to the recorder."""
    alone, first, again = took("alone"), took("first"), took("again")
    piece = took("idle") + (took("piece") - took("idle")) * MINUTE / (first + again)
    steady = 100 * ((again - alone) / alone + piece / MINUTE)
    fresh = steady + 100 * (first - again) / MINUTE
    sent = (SHARE / "received").read_text().count('"cc1"')
    whole = float(re.findall(r"([\d.]+)%\)? whole", (SHARE / "report").read_text())[0])
    holds = max(steady, fresh) < MOST_ADDED and whole >= 99 and sent > 0
    print(f"Of a busy minute, {steady:.2f}% is added; {fresh:.2f}% where all its files are new.",
          f"A piece takes {100 * piece / MINUTE:.2f}%, and starting {took('start') / 1e9:.2f} G.",
          f"{whole}% whole.", "" if holds else " MISSED")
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
