#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""frame_section.py DIR: sections of each kind and machine, after the byte that says which."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

KINDS = [".eh_frame", ".debug_frame"]
FOREIGN = {2: "aarch64", 4: "riscv64", 5: "powerpc64le", 6: "s390x"}
MAX_BYTES = 2048


def add_seed(path, machine, kind):
    sections = subprocess.check_output(["readelf", "-SW", path], text=True)
    offset, size = re.findall(rf" {KINDS[kind]} +\w+ +\w+ (\w+) (\w+)", sections)[0]
    contents = Path(path).read_bytes()[int(offset, 16):][:min(int(size, 16), MAX_BYTES)]
    seed = Path(sys.argv[1]) / f"{machine}{KINDS[kind]}"
    seed.write_bytes(bytes([machine * len(KINDS) + kind]) + contents)


with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, Path(__file__).with_name("tables.py"), folder], check=True)
    add_seed(f"{folder}/eh_frame", 0, 0)
    add_seed(f"{folder}/debug_frame", 0, 1)
    add_seed(f"{folder}/i386", 1, 0)
for number, name in FOREIGN.items():
    add_seed(f"/usr/{name}-linux-gnu/lib/libc.so.6", number, 0)
