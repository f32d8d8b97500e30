#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""program_frames.py DIR: for each interpreter, a function, and two runs that grow and shrink."""

import struct
import sys
from pathlib import Path

DESCRIBE, NATIVE, RUNTIME, MERGE, SWEEP = range(5)
LOOP, HELPER, FOREIGN, GENERATED = range(4)
BROKEN = 6
RUBY, ANCHORS, FILLS_FILE, MINOR = 1, 2, 4, 8


def describe(*values: bytes | int, key: int = 1, parts: bytes = b"") -> bytes:
    fields = b""
    for tag, value in [*enumerate(values), (0xff, parts)]:
        data = struct.pack("=Q", value) if isinstance(value, int) else value
        fields += struct.pack("=IB3x", len(data), tag) + data + bytes(-len(data) % 8)
    return bytes([DESCRIBE, key, len(fields) // 8]) + fields


OF_PYTHON = describe(b"main", 1, "é.py".encode("utf-16-le"), 2, b"\x80\x01\xe9\x02\xd8\x00", 10, 1)
OF_RUBY = describe(b"block in buy", 0, b"a.rb", 0, b"Shop", 0, 0, 8, 60,
                   struct.pack("=2I", 3, 4), 4,
                   struct.pack("=Q", 1 | 2 << 7).ljust(128, b"\0"))
BOTH = [MERGE, 1, 200, 1, 1]
CHAINS = bytes([NATIVE, 0, 6, FOREIGN, HELPER, LOOP, HELPER, LOOP, HELPER,
                RUNTIME, 0, 5, 0, 2, 1, 4, 1, 8, 0, 4, 1, 16, *BOTH,
                RUNTIME, 1, 2, 1, 6, 2, 6, NATIVE, 1, 1, GENERATED, *BOTH, SWEEP,
                RUNTIME, 3, 0, NATIVE, 3, 0, *BOTH, MERGE, 1, 0, 1, 1,
                RUNTIME, 9, 2, 0, 0, 0, 2, *BOTH, MERGE, 1, 200, BROKEN, 1])

for kind in 0, MINOR, 2 * MINOR + ANCHORS + FILLS_FILE, RUBY + FILLS_FILE:
    (Path(sys.argv[1]) / f"kind{kind}").write_bytes(
        bytes([kind]) + (OF_RUBY if kind & RUBY else OF_PYTHON) + CHAINS)

JAVA, SITE, LEAF_CALL = 0x80, 5, 7
METHOD = describe(b"buy\xed\xa0\xbd\xed\xb8\x80", b"a/Shop+0x1", b"Shop.java",
                  b"\xff\x00\xc1\x02\x11\x00", 16, 8)
PART = struct.pack("=Q", 1 << 61 | 1 << 29 | 2)
SITES = b"".join(describe(b"", b"", b"", b"", 0, 0, 0, role, key=key, parts=2 * PART)
                 for key, role in ((2, SITE), (3, LEAF_CALL)))
(Path(sys.argv[1]) / "java").write_bytes(
    bytes([JAVA]) + METHOD + SITES +
    bytes([NATIVE, 0, 5, FOREIGN, HELPER, 14, 18, 22, 0, 30, 0, *BOTH, NATIVE, 0, 2, 22, 0, HELPER,
           *BOTH, NATIVE, 3, 1, 14, 99, *BOTH, MERGE, 1, 200, BROKEN, 1, SWEEP, *BOTH]))
(Path(sys.argv[1]) / "recipe_then_none").write_bytes(
    bytes([JAVA, NATIVE, 0, 1, GENERATED, *BOTH, MERGE, 0, 200, 1, 1]))
