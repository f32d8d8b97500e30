#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""ring.py DIR: records of each kind, with chains that are sent as changes and as stack copies."""

import struct
import sys
from collections.abc import Sequence
from pathlib import Path

SAMPLE = struct.Struct("=IHH5Q2I16s5IH5B5x2Q")
EVENT, SLEEP, LOCK, WAKER = 0, 1, 4, 6
STACK_COPY, UNFINISHED, NO_SLOT, WHOLE = 4, 16, 0xff, 1
CGROUP = 9
INTERRUPT, SIGNAL, KERNEL, IN_FILE = 2**64 - 1, 2**64 - 2, 2**64 - 2**31, 2**63 + 2**34


def sample(kind: int, kernel: Sequence[int], user: Sequence[int] = (), keep: int = 0,
           slot: int = NO_SLOT, flags: int = 0, rest: bytes = b"") -> bytes:
    body = struct.pack(f"={len(kernel) + len(user)}Q", *kernel, *user) + rest
    return SAMPLE.pack(SAMPLE.size + len(body), 1, SAMPLE.size, 1000, 10, KERNEL,
                       1000 if kind == WAKER else KERNEL + 64,
                       kind == SLEEP, 0, 0, b"app", 1, 0, len(kernel), len(user), keep, flags,
                       kind, slot, WHOLE, WHOLE, 1, 7, CGROUP) + body


REGISTERS = struct.pack("=36Q", 0x1000, 0, 2**64 - 1, 0xffff, *range(0x7000, 0x7100, 8))
SEGMENTS = struct.pack("=QIIQQII", 0x7000, 8, 1, 0x1234, 0x7000, 4096, 0) + bytes(4096)
OBJECT, RUNTIME, THREAD_POINTER, RESUME, THROTTLED = 5, 6, 7, 8, 10
IN_LOOP, RUBY = 2**62 + 0x110, 2**52


def segment(kind: int, address: int, body: bytes = b"") -> bytes:
    return struct.pack("=QII", address, len(body), kind) + body


def runtime(number: int, keep: int, *words: int) -> bytes:
    return segment(RUNTIME, 0, struct.pack(f"=IIBB6x{len(words)}Q", number, keep, 1, WHOLE, *words))


FIELDS = b"".join(struct.pack("=IB3xQ", 8, tag, value)
                  for tag, value in enumerate([0x66, 1, 0x67, 1, 0xd880, 5]))
SEEDS = {
    "runtimes": [sample(EVENT, [], [IN_LOOP, IN_FILE + 1], slot=1,
                        rest=segment(OBJECT, 9, FIELDS) + runtime(0, 0, 4, 9, 16, 0)),
                 sample(EVENT, [], keep=2, slot=1, rest=runtime(0, 4, 2, 9)),
                 sample(EVENT, [], [0x1000, IN_LOOP + RUBY], slot=2,
                        rest=segment(OBJECT, 11, FIELDS) + runtime(1, 0, 8, 11, 0, 0))],
    "resumed": [sample(EVENT, [], [IN_LOOP, IN_FILE + 1], flags=STACK_COPY,
                       rest=REGISTERS + segment(RESUME, 0x7000, struct.pack("=Q32x", 0x1234)) +
                       SEGMENTS + runtime(0, 0, 4, 9, 16, 0)),
                sample(SLEEP, [], flags=STACK_COPY | UNFINISHED,
                       rest=REGISTERS + segment(THREAD_POINTER, 0x7000))],
    "changes": [sample(EVENT, [], [0x1000, SIGNAL, IN_FILE + 1, IN_FILE + 2], slot=1),
                sample(SLEEP, [KERNEL, INTERRUPT, KERNEL + 1], [IN_FILE + 3], keep=3, slot=1),
                struct.pack("=IHHQ", 16, 99, 8, 0),
                sample(LOCK, [KERNEL], keep=1, slot=1)],
    "wakers": [struct.pack("=IHHQ8s", 24, 2, 16, CGROUP, b"/a/b"),
               sample(WAKER, [KERNEL], [IN_FILE + 1]),
               sample(SLEEP, [KERNEL], [IN_FILE + 2], rest=segment(THROTTLED, 1010))],
    "copies": [sample(EVENT, [KERNEL], flags=STACK_COPY, rest=REGISTERS + SEGMENTS),
               sample(SLEEP, [], flags=STACK_COPY | UNFINISHED, rest=REGISTERS)],
}

for name, records in SEEDS.items():
    (Path(sys.argv[1]) / name).write_bytes(b"".join(records))
