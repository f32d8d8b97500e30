# SPDX-License-Identifier: GPL-2.0
"""Builds the targets of selftests/fuzz/, and gathers their seeds."""

import os
import shutil
import subprocess
import unittest
from collections.abc import Callable
from pathlib import Path

FUZZ = Path(__file__).resolve().parents[1] / "fuzz"
SANITIZED = Path(os.environ["STACKWELL_TOOLS"]).parent


def build(name: str, folder: Path, *variables: str) -> Path:
    program = folder / "fuzz" / f"fuzz_{name}"
    subprocess.run(["make", "-s", "-j2", "-f", FUZZ / "Makefile", f"O={folder}", *variables,
                    program], check=True, env=os.environ | {"MAKEFLAGS": ""})
    return program


def write_seeds(name: str, folder: Path) -> list[Path]:
    """Copies seeds/NAME/, and lets seeds/NAME.py add more."""
    folder.mkdir(parents=True, exist_ok=True)
    if (FUZZ / "seeds" / name).is_dir():
        shutil.copytree(FUZZ / "seeds" / name, folder, dirs_exist_ok=True)
    script = FUZZ / "seeds" / f"{name}.py"
    if script.exists():
        subprocess.run(["/usr/bin/python3", "-B", script, folder], check=True)
    return sorted(folder.iterdir())


def add_cases(suite: type[unittest.TestCase], run: Callable[..., None]) -> None:
    """Gives the suite a test_NAME for each target, which calls run(self, NAME)."""
    for source in FUZZ.glob("fuzz_*.c"):
        name = source.stem.removeprefix("fuzz_")
        setattr(suite, f"test_{name}", lambda self, name=name: run(self, name))
