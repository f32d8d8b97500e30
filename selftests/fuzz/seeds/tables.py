#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""tables.py DIR: small programs with each kind of call frame information, and with none."""

import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "reader" / "unwind"
NO_EH_FRAME = "-fno-asynchronous-unwind-tables"
BUILDS = {
    "eh_frame": ["-s", str(SOURCES / "assembly.S")],
    "debug_frame": ["-g1", NO_EH_FRAME],
    "none": ["-s", NO_EH_FRAME],
    "i386": ["-s", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"],
}

for name, flags in BUILDS.items():
    subprocess.run(["gcc", "-O2", "-Wl,-z,noseparate-code,-z,norelro", *flags,
                    SOURCES / "cases.c", "-o", Path(sys.argv[1]) / name], check=True)

subprocess.run(["clang", "--target=armv7-linux-gnueabihf", "-fuse-ld=lld", "-nostdlib", "-shared",
                "-s", "-Wa,--no-warn", "-Wl,--no-rosegment,-z,norelro", SOURCES / "arm.S",
                "-o", Path(sys.argv[1]) / "arm"], check=True)
