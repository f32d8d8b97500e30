# SPDX-License-Identifier: GPL-2.0
"""Compares the rules for a stripped file of 32-bit arm with what readelf says of .debug_frame."""

import bisect
import re
import subprocess
from collections import Counter
from pathlib import Path

from unwind.support import TOOLS, output

TOP = Path(__file__).resolve().parents[3]
TRACKED = ("ra", "r11", "r7")
RULE_OFFSET, UNCHANGED, AT_CFA = 1, 0, 1
# Code with tables, variable frames, variadic functions and floating point.
SOURCES = [*sorted((TOP / "userspace/base").glob("[abcmst]*.c")),
           TOP / "selftests/workloads/shapes.c", TOP / "userspace/unwind/x86_decode.c"]
FLAGS = ["-g", "-w", "-shared", "-fPIC", "-nostdlib", "-D_GNU_SOURCE", f"-I{TOP}/userspace",
         f"-I{TOP}/include", f"-I{TOP}/include/uapi"]


def readelf(*arguments):
    """Its status tells nothing: it fails over the empty interpreter of a debug file."""
    return subprocess.run(["readelf", "-W", "--debug-dump=no-follow-links", *arguments], text=True,
                          capture_output=True).stdout


class Rules:
    """Of a library, whose code has its offset for its address."""

    def __init__(self, path):
        self.rows = [[int(field, 0) for field in row.split()]
                     for row in output(TOOLS / "tables", "rules", path).splitlines()]
        self.starts = [row[0] for row in self.rows]

    def at(self, address):
        """The frame's base and size, and (how, where) for each of TRACKED; or None."""
        _, kind, base, size, *saved = self.rows[bisect.bisect(self.starts, address) - 1]
        return (base, size, list(zip(saved[::2], saved[1::2]))) if kind == RULE_OFFSET else None


def described_rows(path):
    """Each row's bounds, base and size, and the slot of each of TRACKED or None."""
    for end, names, text in re.findall(r"FDE cie=\w+ pc=\w+\.\.(\w+)\n +LOC +CFA(.*)\n((?:.+\n)+)",
                                       readelf("--debug-dump=frames-interp", path)):
        rows = [re.sub(r" \(\w+\)", "", line).split() for line in text.splitlines()]
        for (start, cfa, *places), (stop, *_) in zip(rows, [*rows[1:], [end]]):
            saved = {name: int(place[1:]) for name, place in zip(names.split(), places)
                     if place[0] == "c"}
            if frame := re.fullmatch(r"r(\d+)([-+]\d+)", cfa):
                yield (int(start, 16), int(stop, 16), int(frame[1]), int(frame[2]),
                       [saved.get(name) for name in TRACKED])


def is_code(path):
    """By the mapping symbols, as a function of an address."""
    marks = sorted((int(address, 16), kind) for address, kind in
                   re.findall(r"(?m)^ *\d+: (\w+) .* \$([atd])(?:\.\d+)?$", readelf("-s", path)))
    return lambda address: marks[bisect.bisect(marks, (address, "z")) - 1][1] != "d"


def contradicts(rule, base, size, slots):
    """Compilers may name a slot after it is given up, or only some time after it is filled."""
    if rule[0] == base and rule[1] != size:
        return True
    return any(slot is not None and (where != slot if how == AT_CFA else
                                     how == UNCHANGED and rule[0] == 13 and rule[1] + slot >= 0)
               for slot, (how, where) in zip(slots, rule[2]))


def compare(described, stripped, wanted=None):
    """Counts bytes of code, at the addresses that `wanted` accepts. Also gives the wrong ones."""
    rules, wanted = Rules(stripped), wanted or is_code(described)
    counts, wrong = Counter(described=0, found=0, wrong=0), []
    for start, stop, *frame in described_rows(described):
        for address in filter(wanted, range(start, stop, 2)):
            rule = rules.at(address)
            counts.update(described=2, found=2 * bool(rule))
            if rule and contradicts(rule, *frame):
                counts.update(wrong=2)
                wrong.append(hex(address))
    return counts, wrong
