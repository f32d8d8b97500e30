# SPDX-License-Identifier: GPL-2.0
"""Code that is loaded, moved and replaced, in both byte orders."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "reader"))
from runtime_formats import code_load, code_move, jitdump_header  # noqa: E402

for name, order in ("little", "<"), ("big", ">"):
    Path(sys.argv[1], name).write_bytes(
        jitdump_header(order) + code_load(1, 0x1000, 8, 1, "first", order) +
        code_move(2, 0x1000, 0x2000, 8, 1, order) + code_load(3, 0x1000, 4, 2, "second", order))
