#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""v8_functions.py DIR: for each version, a source, a function in it, and its kinds of code."""

import sys
from pathlib import Path

FUNCTION, OPTIMIZED, BASELINE, TEXT = range(3, 7)
(OBJECT, NAME, INFERRED_NAME, FILE, SOURCE, NARROW_PIECE, WIDE_PIECE, START, END, LINES_BEFORE,
 POSITIONS, INLININGS, RELOCATIONS, SAFEPOINTS, BYTECODE) = range(15)
PARTS = 0xff


def described(key, kind, *fields):
    result = bytes([key, len(fields) + 1])
    for tag, value in (OBJECT, kind), *fields:
        data = value.to_bytes(8, "little") if isinstance(value, int) else value
        result += bytes([tag, len(data)]) + data
    return result


for version, first_exit in enumerate((14, 15, 17, 17)):
    table = bytes([2, 8, 4, 6, 8, 0x80, 0x80, 0x80, 0x80, 0x10])
    exits = bytes([first_exit << 2 | 3, 40, 3, 0, 0, 0, first_exit + 1 << 2 | 3, 0, 0, 0, 0, 0])
    safepoints = bytes([0] * 4 + [1, 0, 0, 0, 0x91] + [0] * 7 + [9, 1, 41, 0])
    inlinings = (INLININGS, bytes([4] + [0] * 15))
    Path(sys.argv[1], str(version)).write_bytes(
        bytes([version])
        + described(1, TEXT, (SOURCE, 8), (NARROW_PIECE, b"a\nb\r\nc"),
                    (WIDE_PIECE, "\u2028d".encode("utf-16-le")))
        + described(2, FUNCTION, (START, 1), (END, 7), (INFERRED_NAME, 0), (NAME, 0),
                    (POSITIONS, table), (LINES_BEFORE, 0), (FILE, 8), (NARROW_PIECE, b"file:///"),
                    (PARTS, b"\1"))
        + described(3, OPTIMIZED, (POSITIONS, table), inlinings, (PARTS, b"\2\2"))
        + described(4, OPTIMIZED, (RELOCATIONS, exits[::-1]), (SAFEPOINTS, safepoints), inlinings,
                    (PARTS, b"\2\2"))
        + described(5, BASELINE, (POSITIONS, b"\x14\4\4"), (BYTECODE, b"\0\5\0\0\x0a"),
                    (PARTS, b"\2"))
        # A function that takes code for the first part of its source.
        + described(6, BASELINE, (POSITIONS, b"\xff\xff\x7f\4"), (BYTECODE, b"\5\0"),
                    (PARTS, b"\2"))
        + described(7, FUNCTION, (START, 0), (END, 1 << 29), (NAME, 1), (NARROW_PIECE, b"f"),
                    (LINES_BEFORE, 0), (PARTS, b"\6\1")))
