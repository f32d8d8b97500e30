#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""step.py DIR: for each instruction set, a recursion by table beside rules of other kinds."""

import struct
import sys
from pathlib import Path

# The instruction set's number, and its stack pointer's.
STACK_POINTERS = {1: 7, 2: 4, 3: 31, 4: 13, 5: 2, 6: 1, 7: 15}
OFFSET, INDIRECT, INDEXED, PLT, CLONE, SIGNAL, FRAME_POINTER, OUTERMOST = 1, 2, 3, 4, 5, 6, 7, 9

for isa, sp in STACK_POINTERS.items():
    header = bytes([isa, 200, 4, 0, 20, 100, 1, 255, 5, 5]) + bytes([4] * 32) + bytes(2)
    rules = b"".join(struct.pack("=6Bh4i", kind, sp, 0, 1, 1, 0, 0, 16, -8, -16, 0) for kind in
                     (OFFSET, INDIRECT, INDEXED, PLT, CLONE, SIGNAL, FRAME_POINTER, OUTERMOST))
    words = struct.pack("=104H", *[8] * 100, *[120] * 4)
    (Path(sys.argv[1]) / f"isa{isa}").write_bytes(header + rules + words)
