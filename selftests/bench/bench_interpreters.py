#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What recording with names adds to Python and Ruby programs, beside py-spy and rbspy at the same
rate; and the bytes of a steady, deep stack. docs/performance.md has the method."""

import re
import shutil
import sys

from bench_programs import PROLOGUE, SHARE, SOURCES, Program
from debian import TOP, capture
from guest import Guest

MOST_ADDED = 5
MOST_BYTES = 64
REPEATS = 5
SPIES = capture(TOP / "selftests/guest/fetch", "conda", "py-spy", "rbspy").strip() + "/bin"
CASES = [
    (Program("python", f"/usr/bin/python3 {SOURCES}/documents.py 30", MOST_ADDED, repeats=REPEATS),
     "py-spy", "--format raw --output spied", f"/usr/bin/python3 -S {SOURCES}/chain.py"),
    (Program("ruby", f"/usr/bin/ruby {SOURCES}/busy.rb 20", MOST_ADDED, repeats=REPEATS), "rbspy",
     "--silent --raw-file raw --format collapsed --file spied",
     f"/usr/bin/ruby --disable-gems {SOURCES}/chain.rb"),
]


def script(program: Program, spy: str, options: str, chain: str) -> str:
    name = program.name
    return f"""{program.script(with_perf=False)}
{SPIES}/{spy} --version >/dev/null
timed {name}-spy-empty {SPIES}/{spy} --version
spy() {{ {SPIES}/{spy} record --rate 999 {options} -- {program.command} || [ -s spied ]; }}
timed {name}-spy spy
mkfifo ready; {chain} 1000 >ready & read -r _ <ready
ours -p $! --duration 1 2>/share/{name}-steady.log
cp /share/stackwell.data /share/{name}-steady.data
kill $!; rm ready spied
"""


def report(program: Program, spy: str) -> bool:
    summary = (SHARE / f"{program.name}-steady.log").read_text()
    samples = int(re.findall(r"([\d,]+) samples, 100.00% whole", summary)[0].replace(",", ""))
    size = (SHARE / f"{program.name}-steady.data").stat().st_size / samples
    added, theirs, whole = program.added("ours"), program.added("spy"), program.whole()
    holds = added <= min(MOST_ADDED, theirs) and size <= MOST_BYTES and whole >= 99
    print(f"{program.name:8}{program.took('alone') / 1e9:7.2f}{added:9.1f}%{whole:8.2f}%"
          f"{spy:>8}{theirs:7.1f}%{size:10.1f}", "" if holds else " MISSED")
    return holds


def main() -> int:
    shutil.rmtree(SHARE, ignore_errors=True)
    guest = Guest(icount=True, memory="2G", share=SHARE, timeout=3600)
    if guest.run(["bash", "-ec", PROLOGUE + "".join(script(*case) for case in CASES)]):
        return 1
    print(f"{'program':8}{'alone':>7}{'adds':>10}{'whole':>9}{'peer':>8}{'adds':>8}{'bytes':>10}")
    return 0 if all([report(program, spy) for program, spy, _, _ in CASES]) else 1


if __name__ == "__main__":
    sys.exit(main())
