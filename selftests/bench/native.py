# SPDX-License-Identifier: GPL-2.0
"""Builds a benchmark's C program against the optimized reader."""

import os
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
READER = Path(os.environ["STACKWELL"]).parent


def build(source: str, *flags: str) -> Path:
    """SOURCE is relative to selftests/."""
    program = READER / Path(source).stem
    includes = [f"-I{TOP / name}" for name in ("userspace", "include", "include/uapi", "selftests")]
    subprocess.run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", *includes,
                    TOP / "selftests" / source, READER / "libstackwell.a", *flags,
                    "-ldw", "-lelf", "-lz", "-o", program], check=True)
    return program


def measure(*command: str | Path) -> dict[str, float]:
    """The NAME=NUMBER fields that the command prints."""
    text = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    fields = (field.partition("=") for field in text.split())
    return {name: float(value) for name, _, value in fields if value}
