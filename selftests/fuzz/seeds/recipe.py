#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""recipe.py DIR: a linked list and a native stack, which change near the leaf and beyond."""

import struct
import sys
from pathlib import Path

GO_ON, END, LOAD, TRY_LOAD, ADD, JUMP_IF_EQUAL = 0, 1, 2, 3, 4, 10
MIX, MIX_BYTES, EMIT, COPY, PUT, PEEK, REGISTER, FORGET = range(13, 21)
BASE, WHOLE, START, DEPTH = 6, 1, 2048, 40


def op(code: int, a: int = 0, b: int = 0, c: int = 0, target: int = 0, value: int = 0) -> bytes:
    return struct.pack("=4BIq", code, a, b, c, target, value)


def address(frame: int) -> int:
    return START + 64 * frame if frame else 0


def write(name: str, entries: list[int], changes: list[int], ops: list[bytes],
          words: list[int]) -> None:
    (Path(sys.argv[1]) / name).write_bytes(
        bytes([63, 100, 0, *entries]) + struct.pack("=8H", *changes) +
        b"".join(ops).ljust(512, b"\0") + struct.pack(f"={len(words)}h", *words))


WORDS = [address(DEPTH), 8, 9, 10, 0, 0, 0, 0]
for frame in range(1, DEPTH + 1):
    WORDS += [address(frame - 1), START + 8 + frame % 3 * 8, frame, 0, 0, 0, 0, 0]

for name, load in ("loads", LOAD), ("tries", TRY_LOAD):
    ops = [op(LOAD, 1, BASE, 8), op(GO_ON),
           op(JUMP_IF_EQUAL, 1, target=8), op(load, 7, 1, 8, value=8), op(load, 8, 1, 2, value=16),
           op(EMIT, 7, 0, 8), op(load, 1, 1, 8), op(GO_ON), op(END, value=WHOLE),
           op(load, 7, 1, 1), op(MIX_BYTES, 3, 1, 7), op(GO_ON),
           op(load, 7, 1, 4), op(PUT, 0, 7), op(COPY, 0, 1, 7, target=1), op(GO_ON)]
    write(name, [0, 2, 9, 12, 8],
          [0, address(DEPTH - 2), 0, address(DEPTH), 82, 99, 1, 16], ops, WORDS)

# An address is an object: a stamp, a frame size or 0, and a part. The stack begins at word 7.
CODE = [START + 8 * word for word in (400, 404, 408)]
STACK = [0] * 7 + [word for frame in range(DEPTH) for word in (CODE[2], frame, 0, CODE[frame % 2])]
STACK = STACK[:-4] + [0] * (404 - len(STACK)) + [1, 32, CODE[2], 0, 2, 0, CODE[0], 0, 3, 0, CODE[1]]
for name, last in ("named", op(ADD, 9)), ("forgetful", op(FORGET)):
    ops = [op(END, value=WHOLE),
           op(JUMP_IF_EQUAL, 2, target=6, value=2), op(LOAD, 7, 1, 8, value=8), last,
           op(PEEK, 4, 1), op(MIX, 3, 4), op(GO_ON),
           op(LOAD, 7, 1, 8, value=16), op(EMIT, 7, 0, 4), op(EMIT, 1), op(COPY, 0, 1, 4),
           op(GO_ON),
           op(JUMP_IF_EQUAL, 11, target=14), op(REGISTER, 12, value=3), op(LOAD, 7, 2, 8),
           op(LOAD, 8, 2, 8, value=8), op(LOAD, 1, 2, 8, value=24), op(JUMP_IF_EQUAL, 1),
           op(ADD, 2, 2, value=32), op(EMIT, 7, 0, 8), op(GO_ON)]
    write(name, [0, 0, 1, 7, 12], [8, 5, 80, 7, 408, 4, 405, 32], ops, STACK)
