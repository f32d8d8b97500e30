# SPDX-License-Identifier: GPL-2.0
"""Each fuzz target on its seeds and on mutations of them, the same ones every time."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import fuzzing

RUNS = 2000


class Seeded(unittest.TestCase):
    def survives(self, name):
        program = fuzzing.build(name, fuzzing.SANITIZED)
        last = program.with_suffix(".last")
        with tempfile.TemporaryDirectory() as folder:
            seeds = fuzzing.write_seeds(name, Path(folder))
            result = subprocess.run([program, str(RUNS), last, *seeds], capture_output=True,
                                    text=True, errors="replace", timeout=600)
        self.assertEqual(result.returncode, 0, f"{result.stderr}\nThe input is in {last}")
        self.assertIn(f"Done {RUNS} runs", result.stdout)


fuzzing.add_cases(Seeded, Seeded.survives)
