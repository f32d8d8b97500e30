# SPDX-License-Identifier: GPL-2.0
"""Writes the perf.data that `perf record -g ladder` would, had its depth no limit.

Recording one takes a sysctl, which a benchmark must leave alone.
"""

import random
import struct
import subprocess
from pathlib import Path

PID = 100
BASE = 0x555500000000
PERIOD = 1_000_000
RECORD_MMAP, RECORD_COMM, RECORD_SAMPLE = 1, 3, 9
MISC_USER = 2
CONTEXT_USER = 2**64 - 512
# IP, TID, TIME, CALLCHAIN and PERIOD, of the software event cpu-clock.
ATTRIBUTE = struct.pack("<IIQQQ", 1, 64, 0, PERIOD, 1 | 2 | 4 | 32 | 256).ljust(64 + 16, b"\0")
HEADER_SIZE = 104


def record(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, MISC_USER, 8 + len(body)) + body


def chains(ladder: Path, depth: int) -> list[list[int]]:
    """One for each way through the twigs, from the leaf."""
    lines = subprocess.run(["nm", "--defined-only", ladder], check=True, text=True,
                           stdout=subprocess.PIPE).stdout.splitlines()
    address = {name: BASE + int(value, 16) + 8 for value, _, name in map(str.split, lines)}
    trunk = ["_start", "main", *(f"rung_{'abc'[n % 3]}" for n in range(depth)), "work", "twig_left"]
    twigs = ([("twig_left", "twig_right")[int(bit)] for bit in f"{path:b}"[:0:-1]]
             for path in range(256))
    return [[address[name] for name in reversed([*trunk, *tip, "spin"])] for tip in twigs]


def write_ladder(path: Path, ladder: Path, samples: int, depth: int) -> None:
    stacks = [(chain[0], struct.pack(f"<{len(chain) + 2}Q", len(chain) + 1, CONTEXT_USER, *chain))
              for chain in chains(ladder, depth)]
    start = HEADER_SIZE + len(ATTRIBUTE)
    choose = random.Random(1).choice
    with path.open("wb") as file:
        file.seek(start)
        file.write(record(RECORD_COMM, struct.pack("<II", PID, PID) + b"ladder\0"))
        file.write(record(RECORD_MMAP, struct.pack("<IIQQQ", PID, PID, BASE, 1 << 20, 0)
                          + bytes(ladder) + b"\0"))
        for n in range(1, samples + 1):
            leaf, chain = choose(stacks)
            file.write(record(RECORD_SAMPLE,
                              struct.pack("<QIIQQ", leaf, PID, PID, n * PERIOD, PERIOD) + chain))
        size = file.tell() - start
        file.seek(0)
        file.write(struct.pack("<8s6Q", b"PERFILE2", HEADER_SIZE, len(ATTRIBUTE), HEADER_SIZE,
                               len(ATTRIBUTE), start, size).ljust(HEADER_SIZE, b"\0") + ATTRIBUTE)
