# SPDX-License-Identifier: GPL-2.0
"""A small table of each version, in both byte orders."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "reader"))
from runtime_formats import GO_MAGIC, go_table  # noqa: E402

for version in GO_MAGIC:
    for name, order in ("little", "<"), ("big", ">"):
        Path(sys.argv[1], f"{version}-{name}").write_bytes(
            go_table(version, 0x401000, ["runtime.main", "main.(*T).f", "main.main"], order))
