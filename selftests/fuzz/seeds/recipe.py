#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""recipe.py DIR: a linked list, which changes at its leaf, within, and in an object."""

import struct
import sys
from pathlib import Path

GO_ON, END, LOAD, TRY_LOAD, JUMP_IF_EQUAL = 0, 1, 2, 3, 10
MIX_BYTES, EMIT, COPY, PUT = 14, 15, 16, 17
BASE, WHOLE, START, DEPTH = 6, 1, 2048, 40


def op(code: int, a: int = 0, b: int = 0, c: int = 0, target: int = 0, value: int = 0) -> bytes:
    return struct.pack("=4BIq", code, a, b, c, target, value)


def address(frame: int) -> int:
    return START + 64 * frame if frame else 0


WORDS = [address(DEPTH), 8, 9, 10, 0, 0, 0, 0]
for frame in range(1, DEPTH + 1):
    WORDS += [address(frame - 1), START + 8 + frame % 3 * 8, frame, 0, 0, 0, 0, 0]

for name, load in ("loads", LOAD), ("tries", TRY_LOAD):
    ops = [op(LOAD, 1, BASE, 8), op(GO_ON),
           op(JUMP_IF_EQUAL, 1, target=8), op(load, 7, 1, 8, value=8), op(load, 8, 1, 2, value=16),
           op(EMIT, 7, 0, 8), op(load, 1, 1, 8), op(GO_ON), op(END, value=WHOLE),
           op(load, 7, 1, 1), op(MIX_BYTES, 3, 1, 7), op(GO_ON),
           op(load, 7, 1, 4), op(PUT, 0, 7), op(COPY, 0, 1, 7, target=1), op(GO_ON)]
    header = bytes([63, 100, 0, 0, 2, 9, 12, 8])
    changes = struct.pack("=8H", 0, address(DEPTH - 2), 0, address(DEPTH), 82, 99, 1, 16)
    (Path(sys.argv[1]) / name).write_bytes(header + changes + b"".join(ops).ljust(512, b"\0") +
                                           struct.pack(f"={len(WORDS)}h", *WORDS))
