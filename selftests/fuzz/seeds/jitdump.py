# SPDX-License-Identifier: GPL-2.0
"""Code that is loaded, moved and replaced, in both byte orders."""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "reader"))
from runtime_formats import code_load, code_move, jitdump_header, jitdump_record  # noqa: E402

# A function of 8 bytes, which has no frame pointer.
EH_FRAME = bytes.fromhex("14000000 00000000 017a5200 01781001 1b0c0708 90010000"
                         "10000000 1c000000 d8ffffff 08000000 00440e20")
Path(sys.argv[1], "unwinding").write_bytes(
    jitdump_header() + jitdump_record(4, 1, struct.pack("<3Q", len(EH_FRAME), 0, 0) + EH_FRAME) +
    code_load(1, 0x1000, 8, 1, "first"))
for name, order in ("little", "<"), ("big", ">"):
    Path(sys.argv[1], name).write_bytes(
        jitdump_header(order) + code_load(1, 0x1000, 8, 1, "first", order) +
        code_move(2, 0x1000, 0x2000, 8, 1, order) + code_load(3, 0x1000, 4, 2, "second", order))
