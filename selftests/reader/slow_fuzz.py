# SPDX-License-Identifier: GPL-2.0
# packages: check-all-fuzz
"""Each fuzz target under libFuzzer, for FUZZ_SECONDS (600). The corpus stays in build/."""

import os
import re
import subprocess
import unittest

import fuzzing

FOLDER = fuzzing.SANITIZED.with_name("libfuzzer")


class LibFuzzer(unittest.TestCase):
    def survives(self, name):
        program = fuzzing.build(name, FOLDER, "ENGINE=libfuzzer")
        corpus = FOLDER / "corpus" / name
        fuzzing.write_seeds(name, corpus)
        result = subprocess.run(
            [program, corpus, f"-max_total_time={os.environ.get('FUZZ_SECONDS', 600)}",
             "-timeout=60", "-rss_limit_mb=2048", "-close_fd_mask=2",
             f"-artifact_prefix={program}."],
            stderr=subprocess.PIPE, text=True, errors="replace")
        self.assertEqual(result.returncode, 0, result.stderr[-8000:])
        done = re.search(r"DONE +(cov: \d+).*\n(?:.*\n)*Done (\d+ runs in \d+)", result.stderr)
        self.assertTrue(done, result.stderr[-2000:])
        print(f"# {name}: {done[2]} s, {done[1]}")


fuzzing.add_cases(LibFuzzer, LibFuzzer.survives)
