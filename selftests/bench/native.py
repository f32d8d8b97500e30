# SPDX-License-Identifier: GPL-2.0
"""Builds a benchmark's C program against the optimized reader."""

import os
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
READER = Path(os.environ["STACKWELL"]).parent


def build(source: str) -> Path:
    """SOURCE is relative to selftests/."""
    program = READER / "bench" / Path(source).with_suffix("")
    subprocess.run(["make", "-s", "-f", TOP / "selftests/bench/Makefile", f"O={READER}", program],
                   check=True)
    return program


def measure(*command: str | Path) -> dict[str, float]:
    """The NAME=NUMBER fields that the command prints."""
    text = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    fields = (field.partition("=") for field in text.split())
    return {name: float(value) for name, _, value in fields if value}
